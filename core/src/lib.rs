//! Minga's rules and store. This crate knows no chat platform, model vendor or process: see [`ports`].

pub mod commands;
pub mod ids;
pub mod ports;
pub mod secrets;
pub mod text;
pub mod time;

mod budget;
mod cards;
mod change;
mod consequences;
mod ctx;
mod dates;
mod engine;
mod error;
mod family;
mod inbox;
mod journal;
mod levels;
mod outbox;
mod prompts;
mod schedule;
mod scheduler;
#[cfg(test)]
mod simulation;
mod stalls;
mod store;
mod team;
mod tools;
mod turns;
mod undo;
mod views;
mod wakes;
mod workers;

pub use engine::{Batching, Engine, Parts};
pub use error::Error;
pub use store::{Location, Store};
