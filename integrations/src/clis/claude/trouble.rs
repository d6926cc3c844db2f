//! Why the CLI did not end well, in words for people.

use std::{
    ffi::OsStr,
    io,
    time::{Duration, SystemTime},
};

use super::events::Closing;
use crate::process::{Exit, Tail};

/// How many bytes of the CLI's own words are quoted.
const QUOTED: usize = 500;

pub(super) const NO_SANDBOX: &str = "Claude Code's sandbox is not available, so no worker starts. \
    On Linux, install bubblewrap and socat, and allow unprivileged user namespaces.";

pub(super) enum Trouble {
    Stopped,
    /// The program, its login or its sandbox is missing.
    NotStarted(String),
    Limit {
        cause: String,
        until: Option<SystemTime>,
    },
    OutOfSteps,
    Failed(String),
}

/// `key` is the variable whose key is billed. `until` is when a plan's limit lifts.
pub(super) fn of_closing(closing: &Closing, key: Option<&str>, until: Option<SystemTime>) -> Trouble {
    let said = quote(closing.result.as_deref().unwrap_or(&closing.errors.join(" ")));
    let limit = |cause: &str| Trouble::Limit { cause: cause.to_owned(), until };
    if closing.subtype == "error_max_turns" {
        return Trouble::OutOfSteps;
    }
    match closing.startup_failure_reason.as_deref() {
        Some(reason) if reason.starts_with("sandbox") => return Trouble::NotStarted(NO_SANDBOX.into()),
        Some(_) => return Trouble::NotStarted(format!("Claude Code could not start.{said}")),
        None => {}
    }
    match (closing.api_error.as_deref(), closing.api_error_status) {
        (Some("usage_limit_reached"), _) => limit("The Claude plan has reached its usage limit."),
        (_, Some(429)) => limit("Claude Code has reached a rate limit."),
        (_, Some(503 | 529)) => limit("Claude Code's model is overloaded."),
        (Some("no_credential"), _) | (_, Some(401)) => Trouble::NotStarted(match key {
            Some(key) => format!("Claude Code's {key} was rejected. Set a valid key, or take it out of `pass_env`."),
            None => "Claude Code is not logged in. Run `claude auth login` as the user that runs Minga.".into(),
        }),
        (_, Some(404)) => Trouble::Failed(
            "Claude Code cannot use that model. Choose another with `/minga agent set AGENT --model NAME`.".into(),
        ),
        _ => Trouble::Failed(format!("Claude Code failed.{said}")),
    }
}

pub(super) fn no_result(exit: &Exit, began: bool) -> Trouble {
    let how = exit.status.map(|status| format!(" ({status})")).unwrap_or_default();
    let said = quote(&exit.stderr);
    if began || exit.status.is_some_and(|status| status.success()) {
        return Trouble::Failed(format!("Claude Code ended without a result{how}.{said}"));
    }
    Trouble::NotStarted(format!("Claude Code could not start{how}. If it is old, run `claude update`.{said}"))
}

pub(super) fn no_program(program: &OsStr, error: &io::Error) -> Trouble {
    Trouble::NotStarted(format!("{} could not be run: {error}. Install Claude Code.", program.display()))
}

pub(super) fn no_tools() -> Trouble {
    Trouble::Failed(
        "Claude Code did not connect to Minga's tools. Check that it can reach the `[http] listen` address, \
         and that no managed setting blocks the MCP server `minga`."
            .into(),
    )
}

pub(super) fn silent(time: Duration) -> Trouble {
    Trouble::Failed(format!("Claude Code printed nothing for {} seconds, so it was ended.", time.as_secs_f32()))
}

fn quote(words: &str) -> String {
    if words.trim().is_empty() { String::new() } else { format!(" It said: {}", Tail::of(words.trim(), QUOTED)) }
}
