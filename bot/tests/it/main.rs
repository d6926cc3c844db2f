//! Conversations with the built program, real git, and loopback fakes of Slack and the models.

#![cfg(test)]

mod brakes;
mod cards;
mod chat;
mod clock;
mod crashes;
mod job;
mod levels;
mod mistakes;
mod people;
mod plan;
mod real_claude;
mod scene;
mod terminal;
mod undo;
mod wakes;
mod workers;
