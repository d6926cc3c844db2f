//! A coding agent that works in a folder.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use async_trait::async_trait;
use minga_core::ports::brain::Meter;
use tokio_util::sync::CancellationToken;

use crate::process::{Environment, Marker};

/// It knows nothing of git or of `.minga`: the runner prepares the folder, reads the report and commits.
#[async_trait]
pub trait Coder: Send + Sync {
    /// What it is and what pays, as in "Claude Code, paid by the Claude Code login"; or why it cannot run, with the fix.
    fn describe(&self) -> Result<String, String>;

    /// Works until it is done or `job.stop` is cancelled. When this returns, every process that it started has gone.
    async fn run(&self, job: Job) -> Worked;
}

#[derive(Clone)]
pub struct Job {
    /// The working directory, and the only place that the agent needs to write to. Its `.git` is inside it.
    pub folder: PathBuf,
    /// A folder in Minga's home that git must be able to read for `folder`'s history. It holds no secret.
    pub git_objects: Option<PathBuf>,
    pub prompt: String,
    /// The runner's allow-listed environment with this run's additions, such as `MINGA_SLOT`.
    pub env: Environment,
    /// For [`crate::process::Child::spawn`].
    pub marker: Marker,
    pub meter: Arc<dyn Meter>,
    pub stop: CancellationToken,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worked {
    pub ending: Ending,
    /// After a clean end, the agent's closing text. Otherwise the cause and, if there is one, the fix.
    pub text: String,
    /// What it ran, with exit codes, and the end of what it printed. The runner keeps the end of a long one.
    pub log: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It ended by itself, without an error.
    Clean,
    Failed,
    /// `stop` was cancelled.
    Stopped,
    /// It never began: the program, its login or its sandbox is missing.
    NotStarted,
    /// The provider's usage limit ended it. The next coder may take over.
    Limit {
        until: Option<SystemTime>,
    },
}
