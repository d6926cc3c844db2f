//! Places where workers run, and the coding agents that they run.

mod coder;
mod command;
mod exchange;
mod folder;
mod local;
mod relay;
mod report;

pub use coder::{Coder, Ending, Job, Worked};
pub use command::CommandCoder;
pub use local::{LocalRunner, Settings};
