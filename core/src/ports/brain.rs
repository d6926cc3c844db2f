//! A place where an agent's turn runs: a model's API, or a coding CLI that is given only Minga's tools.

use std::{sync::Arc, time::SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::ids::{LeaseId, words};

words!(
    /// The values of `--runs-on`, in the order in which an agent without that setting tries them.
    BrainKind "a place to run" { Claude, Codex, Anthropic, Openai }
);

#[async_trait]
pub trait Brain: Send + Sync {
    fn kind(&self) -> BrainKind;

    /// What pays for a turn, to follow "paid by": "the Claude Code login", "ANTHROPIC_API_KEY".
    fn paid_by(&self) -> String;

    /// Runs one turn and returns the model's closing text, which may be empty.
    ///
    /// Once `turn.stop` is cancelled it returns [`Failure::Stopped`] promptly, with every process that it started gone.
    async fn think(&self, turn: Turn) -> Result<String, Failure>;
}

pub struct Turn {
    pub lease: LeaseId,
    /// The part of the prompt that rarely changes between a project's turns. It is worth caching.
    pub system: String,
    /// What woke the agent. It starts with Minga's own words.
    pub prompt: String,
    /// Passed on unchanged. Without it, the brain's default model runs.
    pub model: Option<String>,
    /// The most model calls that the turn may make.
    pub max_steps: u32,
    pub tools: Arc<dyn Toolbox>,
    pub meter: Arc<dyn Meter>,
    pub stop: CancellationToken,
}

/// The tools of one turn.
#[async_trait]
pub trait Toolbox: Send + Sync {
    /// The same for every turn, in the same order.
    fn specs(&self) -> &[ToolSpec];

    /// Never fails: an unknown tool, a bad argument or a refusal is a reply that says what to do instead.
    /// Safe to cancel. Calls that one model answer holds are made one after another, in their order.
    async fn call(&self, name: &str, arguments: Value) -> ToolReply;
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    /// The JSON Schema of the arguments: an object, with no references.
    pub schema: Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
    /// The turn has ended well, and the model need not be called again.
    pub ends_turn: bool,
}

/// Takes usage as soon as it is known, so that a budget can stop work that is under way.
#[async_trait]
pub trait Meter: Send + Sync {
    /// `usage` is what was spent since the last call.
    async fn spent(&self, usage: Usage);
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was neither read from the provider's cache nor written to it.
    pub input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub output: u64,
    /// What the provider says that it billed. A subscription bills nothing, and the APIs do not say.
    pub dollars: Option<f64>,
}

/// Why a turn did not end well. Each text is a sentence or two for people, with the cause and, if there is one, the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("The turn was stopped.")]
    Stopped,
    /// A rate or usage limit. Another brain may take over.
    #[error("{cause}")]
    Limit { cause: String, until: Option<SystemTime> },
    #[error("The turn used all of its model calls without finishing.")]
    OutOfSteps,
    /// The provider works, but not for this prompt: it is too long, filtered, or asks for too long an answer.
    #[error("{0}")]
    Unfit(String),
    #[error("{0}")]
    Broken(String),
}
