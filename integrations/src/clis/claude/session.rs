//! Follows one CLI process from its start until its whole tree has gone.

use std::time::{Duration, SystemTime};

use minga_core::ports::brain::Meter;
use tokio::{process::Command, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    billed_key,
    events::{Closing, Event, System},
    log::Log,
    spending::Spending,
    trouble::{self, Trouble},
};
use crate::process::{Child, Environment, Exit, Marker};

/// How long a CLI that has printed its result, or closed its output, is given to exit by itself.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Session<'a> {
    pub command: Command,
    pub env: Environment,
    pub marker: &'a Marker,
    pub prompt: &'a str,
    /// The MCP server without which the run has failed. The CLI itself would go on with no tools.
    pub needs_server: Option<&'a str>,
    pub longest_silence: Duration,
    pub meter: &'a dyn Meter,
    pub stop: &'a CancellationToken,
}

pub(super) struct Ended {
    /// The model's closing text.
    pub text: Result<String, Trouble>,
    pub log: String,
}

impl Session<'_> {
    pub async fn run(self) -> Ended {
        let program = self.command.as_std().get_program().to_owned();
        let mut child = match Child::spawn(self.command, &self.env, self.marker, self.prompt) {
            Ok(child) => child,
            Err(error) => return Ended { text: Err(trouble::no_program(&program, &error)), log: String::new() },
        };
        let key = billed_key(&self.env);
        let mut watch = Watch::new(self.needs_server, Spending::new(self.meter, key.is_some()));
        let closing = watch.follow(&mut child, self.longest_silence, self.stop).await;
        let exit = if closing.is_ok() { exit_within_grace(child, self.stop).await } else { child.end().await };
        let text = closing.and_then(|closing| match closing {
            None => Err(trouble::no_result(&exit, watch.began)),
            Some(closing) if closing.is_error || closing.subtype != "success" => {
                Err(trouble::of_closing(&closing, key, watch.limit_lifts))
            }
            Some(_) if !watch.began && self.needs_server.is_some() => Err(trouble::no_tools()),
            Some(closing) => Ok(closing.result.unwrap_or_default()),
        });
        Ended { text, log: watch.log.close(&exit.stderr) }
    }
}

async fn exit_within_grace(child: Child, stop: &CancellationToken) -> Exit {
    let overdue = stop.child_token();
    let mut exit = std::pin::pin!(child.finish(&overdue));
    if let Ok(exit) = timeout(GRACE, &mut exit).await {
        return exit;
    }
    overdue.cancel();
    exit.await
}

struct Watch<'a> {
    needs_server: Option<&'a str>,
    began: bool,
    limit_lifts: Option<SystemTime>,
    spending: Spending<'a>,
    log: Log,
}

impl<'a> Watch<'a> {
    fn new(needs_server: Option<&'a str>, spending: Spending<'a>) -> Self {
        Self { needs_server, began: false, limit_lifts: None, spending, log: Log::new() }
    }

    /// Reads up to the result. `None` means that the CLI exited without one.
    async fn follow(
        &mut self,
        child: &mut Child,
        longest_silence: Duration,
        stop: &CancellationToken,
    ) -> Result<Option<Closing>, Trouble> {
        loop {
            let line = stop.run_until_cancelled(timeout(longest_silence, child.next_line())).await;
            let line = line.ok_or(Trouble::Stopped)?.map_err(|_| trouble::silent(longest_silence))?;
            let Some(line) = line else { return Ok(None) };
            match serde_json::from_str(&line) {
                Ok(Event::System(system)) if system.subtype == "init" => self.begin(&system)?,
                Ok(Event::Stream { event }) => self.spending.streamed(event).await,
                Ok(Event::Assistant { message }) => self.log.add(message, &serde_json::Value::Null),
                Ok(Event::User { message, tool_use_result }) => self.log.add(message, &tool_use_result),
                Ok(Event::RateLimit { rate_limit_info: limit }) => {
                    let lifts = limit.resets_at.filter(|_| limit.status == "rejected").map(Duration::from_secs);
                    self.limit_lifts = lifts.and_then(|lifts| SystemTime::UNIX_EPOCH.checked_add(lifts));
                }
                Ok(Event::Closing(closing)) => {
                    self.spending.settle(&closing).await;
                    return Ok(Some(closing));
                }
                // Most lines are of kinds that Minga has no use for.
                Ok(Event::System(_)) | Err(_) => {}
            }
        }
    }

    fn begin(&mut self, init: &System) -> Result<(), Trouble> {
        self.began = true;
        // A Console login holds a key of its own.
        self.spending.billed |= init.api_key_source.as_deref().is_some_and(|source| source != "none");
        let connected =
            |name| init.mcp_servers.iter().any(|server| server.name == name && server.status == "connected");
        if self.needs_server.is_none_or(connected) { Ok(()) } else { Err(trouble::no_tools()) }
    }
}
