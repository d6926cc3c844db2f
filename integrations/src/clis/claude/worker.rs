//! A worker: a shell in the CLI's sandbox, and file tools that are confined to its folder.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    ClaudeCode, KEYS, isolated, payer,
    session::Session,
    trouble::{NO_SANDBOX, Trouble},
};
use crate::{
    process::Environment,
    runners::{Coder, Ending, Job, Worked},
};

/// Beside [`KEYS`], the credentials that a runner's environment may hold for a CLI, and that no shell needs.
const OTHER_CREDENTIALS: [&str; 4] =
    ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_API_KEY", "CODEX_API_KEY"];

#[async_trait]
impl Coder for ClaudeCode {
    fn describe(&self) -> Result<String, String> {
        let (program, env) = (&self.settings.program, &self.settings.env);
        let is_installed = |program: &Path| which::which_in(program, env.get("PATH"), "/").is_ok();
        if !is_installed(program) {
            return Err(format!("{} is not a program. Install Claude Code.", program.display()));
        }
        if cfg!(target_os = "linux") && !["bwrap", "socat"].map(Path::new).into_iter().all(is_installed) {
            return Err(NO_SANDBOX.into());
        }
        sandbox_path(&self.settings.home)?;
        Ok(format!("Claude Code, paid by {}", payer(env)))
    }

    async fn run(&self, job: Job) -> Worked {
        let settings = match self.confinement(&job) {
            Ok(settings) => settings,
            Err(text) => return Worked { ending: Ending::NotStarted, text, log: String::new() },
        };
        let mut command = self.command(&job.folder);
        command.args(["--tools", "Bash,Read,Edit,Write,Glob,Grep", "--settings", &settings.to_string()]);
        command.args(["--permission-mode", "acceptEdits", "--permission-prompts", "none"]);
        let session = Session {
            command,
            // A command in the background has no exit code for the log, and would outlast the result.
            env: isolated(job.env.clone()).with("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
            marker: &job.marker,
            prompt: &job.prompt,
            needs_server: None,
            longest_silence: self.longest_silence,
            meter: &*job.meter,
            stop: &job.stop,
        };
        let ended = session.run().await;
        let (ending, text) = match ended.text {
            Ok(text) => (Ending::Clean, text),
            Err(Trouble::Stopped) => (Ending::Stopped, "The run was stopped.".into()),
            Err(Trouble::NotStarted(cause)) => (Ending::NotStarted, cause),
            Err(Trouble::Limit { cause, until }) => (Ending::Limit { until }, cause),
            Err(Trouble::OutOfSteps) => (Ending::Failed, "Claude Code used all of its model calls.".into()),
            Err(Trouble::Failed(cause)) => (Ending::Failed, cause),
        };
        Worked { ending, text, log: ended.log }
    }
}

impl ClaudeCode {
    /// The sandbox holds the shell only. The file tools are held by `--restricted`.
    fn confinement(&self, job: &Job) -> Result<Value, String> {
        let mut hidden = vec![sandbox_path(&self.settings.home)?];
        hidden.extend(login_files(&job.env).iter().filter_map(|file| sandbox_path(file).ok()));
        let readable = [&job.folder].into_iter().chain(&job.git_objects).map(|folder| sandbox_path(folder));
        let variables = KEYS.iter().chain(&OTHER_CREDENTIALS).map(|name| json!({"name": name, "mode": "deny"}));
        Ok(json!({
            // The CLI silently ignores settings that it finds invalid. Allowing the shell here, and not by a flag,
            // means that it then loses the shell together with the sandbox.
            "permissions": {"allow": ["Bash"]},
            "sandbox": {
                "enabled": true,
                "failIfUnavailable": true,
                "autoAllowBashIfSandboxed": true,
                "allowUnsandboxedCommands": false,
                "filesystem": {"denyRead": hidden, "allowRead": readable.collect::<Result<Vec<_>, _>>()?},
                "network": {"allowedDomains": self.settings.network},
                "credentials": {"envVars": variables.collect::<Vec<_>>()},
            },
        }))
    }
}

fn login_files(env: &Environment) -> Vec<PathBuf> {
    let at_home = env.get("HOME").map(|home| [".claude/.credentials.json", ".claude.json"].map(|file| (home, file)));
    let moved = env.get("CLAUDE_CONFIG_DIR").map(|dir| [".credentials.json", ".claude.json"].map(|file| (dir, file)));
    at_home.into_iter().chain(moved).flatten().map(|(folder, file)| Path::new(folder).join(file)).collect()
}

/// The sandbox reads its paths as patterns, and a pattern that matches nothing would hide nothing.
fn sandbox_path(path: &Path) -> Result<String, String> {
    let real = path.canonicalize().map_err(|error| format!("{} cannot be read: {error}.", path.display()))?;
    real.to_str().filter(|text| !text.contains(['*', '?', '[', ']', '{', '}'])).map(str::to_owned).ok_or_else(|| {
        format!(
            "Claude Code's sandbox cannot name {}. Move MINGA_HOME to a path without * ? [ ] {{ }}.",
            real.display()
        )
    })
}
