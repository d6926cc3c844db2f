//! Any program as a coding agent.

use std::time::Duration;

use async_trait::async_trait;
use tokio::process::Command;

use super::{Coder, Ending, Job, Worked};
use crate::process::{Child, Exit, Tail};

const SILENCE: Duration = Duration::from_secs(30 * 60);
const LONGEST_TEXT: usize = 4 * 1024;
const EMPTY: &str = "`command` under `[runner]` in minga.toml is empty. Give it a program and its arguments.";

/// Gets the prompt on stdin, and runs unconfined.
pub struct CommandCoder {
    argv: Vec<String>,
    silence: Duration,
}

impl CommandCoder {
    pub fn new(argv: Vec<String>) -> Self {
        Self { argv, silence: SILENCE }
    }

    /// How long it may print nothing before it is ended, in place of 30 minutes.
    #[must_use]
    pub fn with_silence_limit(self, silence: Duration) -> Self {
        Self { silence, ..self }
    }
}

#[async_trait]
impl Coder for CommandCoder {
    fn describe(&self) -> Result<String, String> {
        let program = self.argv.first().ok_or(EMPTY)?;
        Ok(format!("`{program}` with no sandbox, paid by whatever it logs in to"))
    }

    async fn run(&self, job: Job) -> Worked {
        let not_started = |text| Worked { ending: Ending::NotStarted, text, log: String::new() };
        let Some((program, arguments)) = self.argv.split_first() else { return not_started(EMPTY.into()) };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&job.folder);
        let child = match Child::spawn(command, &job.env, &job.marker, &job.prompt) {
            Ok(child) => child,
            Err(error) => {
                let fix = "Check `command` under `[runner]` in minga.toml.";
                return not_started(format!("`{program}` could not be started: {error}. {fix}"));
            }
        };
        let (end, silence) = (job.stop.child_token(), child.silence(self.silence));
        let mut finish = std::pin::pin!(child.finish(&end));
        let exit = tokio::select! {
            exit = &mut finish => exit,
            () = silence => {
                end.cancel();
                finish.await
            }
        };
        let (ending, text) = match exit.status {
            Some(status) if status.success() => (Ending::Clean, Tail::of(exit.stdout.trim(), LONGEST_TEXT)),
            Some(_) => (Ending::Failed, failure(&format!("`{program}`"), &exit)),
            None if job.stop.is_cancelled() => (Ending::Stopped, String::new()),
            None => {
                (Ending::Failed, format!("`{program}` printed nothing for {}, so it was ended.", span(self.silence)))
            }
        };
        // Its arguments stay out, since people put keys there.
        Worked { ending, text, log: transcript(program, &exit) }
    }
}

/// That `what` failed, with the end of what it printed.
pub(super) fn failure(what: &str, exit: &Exit) -> String {
    let printed = [&exit.stdout, &exit.stderr].map(|stream| Tail::of(stream.trim(), LONGEST_TEXT / 2)).join("\n");
    format!("{what} failed ({}).\n{}", how_it_ended(exit), printed.trim()).trim_end().to_owned()
}

pub(super) fn transcript(command: &str, exit: &Exit) -> String {
    let streams = [exit.stdout.trim_end(), exit.stderr.trim_end()];
    let printed: String = streams.into_iter().filter(|text| !text.is_empty()).flat_map(|text| [text, "\n"]).collect();
    format!("$ {command}\n{printed}[{}]\n", how_it_ended(exit))
}

fn how_it_ended(exit: &Exit) -> String {
    let Some(status) = exit.status else { return "ended by Minga".into() };
    status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"))
}

fn span(time: Duration) -> String {
    match time.as_secs() / 60 {
        0 | 1 => format!("{time:?}"),
        minutes => format!("{minutes} minutes"),
    }
}
