//! One call of the `git` program.

use std::{ffi::OsStr, io, path::Path, process::Stdio, time::Duration};

use minga_core::ports::git::GitError;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};

use super::Result;
use crate::process::{Environment, Group, Tail};

/// Who Minga's commits are by, whether or not the user has an identity.
pub(super) const NAME: &str = "Minga";
pub(super) const EMAIL: &str = "minga@localhost";

const MOST_OUTPUT: usize = 256 * 1024 * 1024;
const LONGEST_CAUSE: usize = 1500;
/// How long stderr is read after the exit. An ssh master connection or a credential cache may hold it open for hours.
const LINGER: Duration = Duration::from_millis(500);

const VARIABLES: &[(&str, &str)] = &[
    ("LC_ALL", "C"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_AUTHOR_NAME", NAME),
    ("GIT_AUTHOR_EMAIL", EMAIL),
    ("GIT_COMMITTER_NAME", NAME),
    ("GIT_COMMITTER_EMAIL", EMAIL),
    // Nobody is there to answer. These settle ssh's questions too, without replacing the user's ssh command.
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];
const SETTINGS: &[(&str, &str)] = &[
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    // A run's folder is removed as soon as its commit is made.
    ("core.fsync", "committed"),
    ("core.fsyncMethod", "batch"),
    // Housekeeping must be over when the write lock is given up.
    ("gc.autoDetach", "false"),
    ("maintenance.autoDetach", "false"),
];

pub(super) struct Program {
    pub env: Environment,
    pub network_timeout: Duration,
}

impl Program {
    /// With the user's own git settings, which hold their credentials, but with no hooks.
    pub fn as_user(&self, folder: &Path) -> Call {
        let mut command = Command::new("git");
        command.current_dir(folder).env_clear().envs(self.env.vars()).envs(VARIABLES.iter().copied());
        let call = Call { command, settings: 0, input: Vec::new(), timeout: None };
        SETTINGS.iter().fold(call, |call, (key, value)| call.setting(key, value))
    }

    /// With no setting from outside the repository: a worker that is not sandboxed can write the user's.
    pub fn isolated(&self, folder: &Path) -> Call {
        self.as_user(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .setting("core.excludesFile", "/dev/null")
            .setting("core.attributesFile", "/dev/null")
            .setting("core.quotePath", "false")
    }
}

#[must_use]
pub(super) struct Call {
    command: Command,
    settings: usize,
    input: Vec<u8>,
    timeout: Option<Duration>,
}

pub(super) struct Output {
    code: Option<i32>,
    pub stdout: Vec<u8>,
    /// There was more, and git was ended.
    pub cut: bool,
    stderr: Vec<u8>,
}

impl Call {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Passed in the environment, because any process can read arguments.
    pub fn setting(mut self, key: &str, value: &str) -> Self {
        let number = self.settings;
        self.settings += 1;
        self.env(&format!("GIT_CONFIG_KEY_{number}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{number}"), value)
            .env("GIT_CONFIG_COUNT", (number + 1).to_string())
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// All that it printed.
    pub async fn run(self) -> Result<Vec<u8>> {
        match self.answer().await? {
            (true, output) => Ok(output.stdout),
            (false, output) => Err(output.failure()),
        }
    }

    /// All that it printed, without the last line break.
    pub async fn text(self) -> Result<String> {
        Ok(text(&self.run().await?))
    }

    /// For a command whose exit code 1 means no.
    pub async fn ask(self) -> Result<Option<String>> {
        let (yes, output) = self.answer().await?;
        Ok(yes.then(|| text(&output.stdout)))
    }

    /// For a command that prints its result whether it exits with 0 or 1.
    pub async fn answer(self) -> Result<(bool, Output)> {
        let output = self.first(MOST_OUTPUT).await?;
        if output.cut {
            return Err(GitError(format!(
                "The change is larger than the {} MiB that Minga can check. Remove large files, or add them to .gitignore.",
                MOST_OUTPUT >> 20
            )));
        }
        Ok((output.code == Some(0), output))
    }

    /// The first `bytes` that it prints. Exit code 1 is no failure.
    pub async fn first(mut self, bytes: usize) -> Result<Output> {
        self.command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let process = self.command.spawn().map_err(|error| {
            GitError(format!("Minga could not run git: {error}. Install git 2.38 or later, on the PATH."))
        })?;
        // Only a call that can hang is killed when it is given up. Any other is left to finish what it is writing.
        let mut group = self.timeout.map(|_| Group::led_by(&process));
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        let output = tokio::time::timeout(timeout, converse(process, &self.input, bytes))
            .await
            .map_err(|_| GitError(format!("git had no answer within {timeout:?}. Check the address and the network.")))?
            .map_err(|error| GitError(format!("Minga could not read git's answer: {error}.")))?;
        if let Some(group) = &mut group {
            group.release();
        }
        if output.cut || matches!(output.code, Some(0 | 1)) { Ok(output) } else { Err(output.failure()) }
    }
}

impl Output {
    pub fn failure(&self) -> GitError {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
        let cause = Tail::of(&lines.collect::<Vec<_>>().join("\n"), LONGEST_CAUSE);
        GitError(if cause.is_empty() { "git failed without saying why.".into() } else { format!("git says: {cause}") })
    }
}

async fn converse(mut process: Child, input: &[u8], most: usize) -> io::Result<Output> {
    let (Some(mut stdin), Some(out), Some(mut err)) =
        (process.stdin.take(), process.stdout.take(), process.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = {
        // If git stops reading, its exit code says why.
        let write = async move { stdin.write_all(input).await.ok() };
        // Closing the pipe at the limit ends git.
        let read = async { out.take(most as u64 + 1).read_to_end(&mut stdout).await };
        let mut life = std::pin::pin!(async {
            tokio::join!(write, read).1?;
            process.wait().await
        });
        let mut complaints = std::pin::pin!(err.read_to_end(&mut stderr));
        tokio::select! {
            _ = &mut complaints => life.await?,
            status = &mut life => {
                let _ = tokio::time::timeout(LINGER, complaints).await;
                status?
            }
        }
    };
    let cut = stdout.len() > most;
    stdout.truncate(most);
    Ok(Output { code: status.code(), stdout, cut, stderr })
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

/// The fields of `-z` output.
pub(super) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}
