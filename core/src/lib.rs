//! Minga's rules and store. This crate knows no chat platform, model vendor or process: see [`ports`].

pub mod ids;
pub mod ports;
pub mod secrets;
pub mod text;
