//! A place where workers run.

use std::{sync::Arc, time::SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{brain::Meter, git::Repo};
use crate::ids::LeaseId;

#[async_trait]
pub trait Runner: Send + Sync {
    /// How many runs it takes at once.
    fn slots(&self) -> usize;

    /// What its workers run in and what pays, for `status`; or why it cannot run any, with the fix.
    fn describe(&self) -> Result<String, String>;

    /// Runs one attempt. However that ends, when this returns the worker's processes are gone, its changes are
    /// committed to Minga's clone, where [`super::git::Git::unpushed`] finds them, and its worktree is removed.
    /// It never pushes.
    async fn run(&self, run: Run) -> RunEnd;

    /// Does that same clean-up for a run that nothing watches any more, as after a crash. Safe to repeat, and safe for
    /// a run that never began. The error says why the work could not be saved, and where it lies.
    async fn recover(&self, site: &Site) -> Result<(), String>;
}

/// Where a run works.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    pub lease: LeaseId,
    /// Without one, the worker gets an empty folder.
    pub repo: Option<Repo>,
    pub branch: String,
    /// For the commit that Minga makes of the worker's changes.
    pub commit_message: String,
}

pub struct Run {
    pub site: Site,
    /// From 0, and different from that of every other run under way.
    pub slot: usize,
    /// It starts with Minga's own words.
    pub prompt: String,
    pub inputs: Vec<File>,
    /// The project's set-up command, a line for `sh`.
    pub setup: Option<String>,
    /// Merge the base branch into the worktree first, leaving conflicts marked for the worker to resolve.
    pub merge_base: bool,
    pub meter: Arc<dyn Meter>,
    pub stop: CancellationToken,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub name: String,
    pub content: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunEnd {
    pub outcome: Outcome,
    /// The worker's own summary. Where it did not end by itself, the cause and the fix.
    pub summary: String,
    pub outputs: Vec<File>,
    /// What it ran, with exit codes, and the end of what it printed. At most 64 KiB.
    pub log: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finished,
    Blocked,
    Impossible,
    Failed,
    /// `stop` was cancelled.
    Stopped,
    /// The worker never began: the worktree, the set-up command or the sandbox failed. This is not an attempt.
    NotStarted,
    /// The provider's usage limit ended it. This is not an attempt.
    Limit {
        until: Option<SystemTime>,
    },
}
