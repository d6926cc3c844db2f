//! An agent's turn: Minga's prompt and Minga's tools, and nothing else.

use std::{io, path::Path};

use async_trait::async_trait;
use minga_core::ports::brain::{Brain, BrainKind, Failure, Turn};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::{ClaudeCode, isolated, payer, session::Session, trouble::Trouble};
use crate::{
    mcp::{Grant, SERVER_NAME},
    process::{Environment, Marker},
};

/// The CLI expands this variable in the server's header. Anyone on the machine can read a process's arguments.
const TOKEN: &str = "MINGA_MCP_TOKEN";
const RETRIES: &str = "CLAUDE_CODE_MAX_RETRIES";

#[async_trait]
impl Brain for ClaudeCode {
    fn kind(&self) -> BrainKind {
        BrainKind::Claude
    }

    fn paid_by(&self) -> String {
        payer(&self.settings.env).to_owned()
    }

    async fn think(&self, turn: Turn) -> Result<String, Failure> {
        // The CLI puts its folder's path into the prompt, so one folder for all turns keeps that cacheable.
        let folder = self.settings.home.join("turns");
        let system = write_system_prompt(&folder, &turn.system).map_err(|error| {
            Failure::Broken(format!("Minga could not write to {}: {error}. Check the disk.", folder.display()))
        })?;
        let grant = self.settings.mcp.grant(turn.tools.clone());
        let session = Session {
            command: self.turn_command(&folder, system.path(), &turn),
            env: self.turn_env(&grant),
            marker: &Marker::new(&self.settings.home, turn.lease),
            prompt: &turn.prompt,
            needs_server: Some(SERVER_NAME),
            longest_silence: self.longest_silence,
            meter: &*turn.meter,
            stop: &turn.stop,
        };
        match session.run().await.text {
            // Whatever the CLI did after that, repeating the turn would repeat finished work.
            _ if grant.turn_ended() => Ok(String::new()),
            Ok(text) => Ok(text),
            Err(Trouble::Stopped) => Err(Failure::Stopped),
            Err(Trouble::OutOfSteps) => Err(Failure::OutOfSteps),
            Err(Trouble::Limit { cause, until }) => Err(Failure::Limit { cause, until }),
            Err(Trouble::NotStarted(cause) | Trouble::Failed(cause)) => Err(Failure::Broken(cause)),
        }
    }
}

impl ClaudeCode {
    fn turn_command(&self, folder: &Path, system: &Path, turn: &Turn) -> Command {
        let headers = json!({"Authorization": format!("Bearer ${{{TOKEN}}}")});
        let server = json!({"type": "http", "url": self.settings.mcp.url(), "headers": headers});
        let mut command = self.command(folder);
        command.args(["--tools", "", "--permission-mode", "dontAsk"]);
        command.args(["--mcp-config", &json!({"mcpServers": {SERVER_NAME: server}}).to_string()]);
        command.args(["--allowedTools", &format!("mcp__{SERVER_NAME}")]);
        command.arg("--system-prompt-file").arg(system);
        command.args(["--max-turns", &turn.max_steps.to_string()]);
        // As one argument, so that a name which starts with a dash cannot become a flag.
        command.args(turn.model.iter().map(|model| format!("--model={model}")));
        command
    }

    fn turn_env(&self, grant: &Grant) -> Environment {
        let given = &self.settings.env;
        // Its own ten retries take minutes, in which nobody is told and no other brain takes over.
        let mut env =
            isolated(given.clone()).with(TOKEN, grant.token()).with(RETRIES, given.get(RETRIES).unwrap_or("2"));
        // A proxy could not reach Minga, and must not see the token.
        if let Some(host) = url::Url::parse(self.settings.mcp.url()).ok().as_ref().and_then(url::Url::host_str) {
            let others = given.get("no_proxy").or(given.get("NO_PROXY")).filter(|hosts| !hosts.is_empty());
            let direct = match others {
                Some("*") => "*".to_owned(),
                Some(others) => format!("{others},{host}"),
                None => host.to_owned(),
            };
            env = env.with("no_proxy", &direct).with("NO_PROXY", direct);
        }
        env
    }
}

/// The file is readable by this user alone, and goes when it is dropped.
fn write_system_prompt(folder: &Path, text: &str) -> io::Result<NamedTempFile> {
    std::fs::create_dir_all(folder)?;
    let file = NamedTempFile::new_in(folder)?;
    std::fs::write(file.path(), text)?;
    Ok(file)
}
