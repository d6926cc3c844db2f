//! `LocalGit` against real repositories.

mod merging;
mod reading;
mod remotes;
pub mod scene;
