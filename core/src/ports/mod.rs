//! What integrations implement, and the neutral values that cross to them.

pub mod brain;
pub mod git;
pub mod runner;
pub mod surface;
