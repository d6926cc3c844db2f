//! Places where workers run, and the coding agents that they run.

mod coder;

pub use coder::{Coder, Ending, Job, Worked};
