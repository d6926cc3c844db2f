//! Claude Code: a brain that has only Minga's tools, and a worker in the CLI's own sandbox.

mod events;
mod log;
mod session;
mod spending;
mod trouble;
mod turn;
mod worker;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::process::Command;

use crate::{mcp::Mcp, process::Environment};

/// Longer than the ten minutes that the CLI allows a shell command or a model call.
const LONGEST_SILENCE: Duration = Duration::from_secs(15 * 60);

/// The variables that make the CLI bill a key in place of its login, in the order in which it prefers them.
const KEYS: [&str; 2] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"];

pub struct Settings {
    /// An absolute path.
    pub program: PathBuf,
    /// Minga's home folder, which workers must not read.
    pub home: PathBuf,
    /// All that a turn's CLI sees. A worker's comes with its job.
    pub env: Environment,
    pub mcp: Mcp,
    /// The hosts that a worker's shell may reach.
    pub network: Vec<String>,
}

/// Both a [`minga_core::ports::brain::Brain`] and a [`crate::runners::Coder`].
pub struct ClaudeCode {
    settings: Settings,
    longest_silence: Duration,
}

impl ClaudeCode {
    pub fn new(settings: Settings) -> Self {
        Self { settings, longest_silence: LONGEST_SILENCE }
    }

    /// Sets how long the CLI may print nothing before it is ended.
    #[must_use]
    pub fn with_longest_silence(self, longest_silence: Duration) -> Self {
        Self { longest_silence, ..self }
    }

    /// A run that prints its events as JSON, and loads no settings, hooks, skills or servers from this machine.
    fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.settings.program);
        command.current_dir(folder);
        command.args(["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
        command.args(["--restricted", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"]);
        command.arg("--no-session-persistence");
        command
    }
}

/// Without the first of these, `@/some/file` in a person's text puts that file into the prompt.
fn isolated(env: Environment) -> Environment {
    env.with("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .with("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
        .with("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
}

/// The variable whose key is billed, if any.
fn billed_key(env: &Environment) -> Option<&'static str> {
    KEYS.into_iter().find(|name| env.get(name).is_some_and(|key| !key.is_empty()))
}

fn payer(env: &Environment) -> &'static str {
    billed_key(env).unwrap_or("the Claude Code login")
}
