//! Each adapter against a loopback fake or real git.

mod claude;
mod git;
mod mcp;
mod models;
mod runner;
mod slack;
