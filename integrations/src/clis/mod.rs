//! Coding CLIs, as places for turns and as workers.

pub mod claude;
