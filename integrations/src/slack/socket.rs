//! One Socket Mode connection: read, store, and only then acknowledge.
//!
//! Reading goes on while a commit is in flight, and all that arrives meanwhile shares the next one. The library's
//! listener cannot do that, and it acknowledges envelopes that it failed to parse.

use std::{
    mem,
    sync::{Arc, atomic::Ordering},
};

use anyhow::{Context, ensure};
use futures_util::{FutureExt, SinkExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use minga_core::ports::surface::{Inbound, Inbox};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    net::TcpStream,
    sync::oneshot,
    time::{Instant, MissedTickBehavior, interval_at, timeout},
};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, tungstenite::Message};
use tokio_util::sync::CancellationToken;

use super::{Slack, api::Identity, events};

/// Reading pauses at this many events, which bounds both memory and the size of a commit.
const LARGEST_BATCH: usize = 512;
const MOST_UNANSWERED_PINGS: u8 = 2;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// Slack's notice that it is about to close the socket.
#[derive(Debug, PartialEq, Eq)]
pub enum Farewell {
    Refresh,
    SocketModeOff,
}

pub struct Connection {
    slack: Arc<Slack>,
    bot: Identity,
    inbox: Arc<dyn Inbox>,
    follows_another: bool,
    /// Sent or dropped when a new connection is needed.
    farewell: Option<oneshot::Sender<Farewell>>,
    waiting: Batch,
    /// At most one, so that events are stored in order. It yields the acknowledgements that it earned.
    commit: FuturesUnordered<BoxFuture<'static, Vec<Message>>>,
    outgoing: Vec<Message>,
    unanswered_pings: u8,
}

#[derive(Default)]
struct Batch {
    events: Vec<Inbound>,
    acks: Vec<Message>,
}

#[derive(Deserialize)]
struct Frame {
    #[serde(rename = "type")]
    kind: String,
    envelope_id: Option<String>,
    #[serde(default)]
    payload: Value,
    reason: Option<String>,
    num_connections: Option<usize>,
}

impl Connection {
    pub fn new(
        slack: Arc<Slack>,
        bot: Identity,
        inbox: Arc<dyn Inbox>,
        follows_another: bool,
        farewell: oneshot::Sender<Farewell>,
    ) -> Self {
        slack.open_sockets.fetch_add(1, Ordering::Relaxed);
        Self {
            slack,
            bot,
            inbox,
            follows_another,
            farewell: Some(farewell),
            waiting: Batch::default(),
            commit: FuturesUnordered::new(),
            outgoing: Vec::new(),
            unanswered_pings: 0,
        }
    }

    pub async fn serve(mut self, mut socket: Socket, close: CancellationToken) {
        let outcome = self.exchange(&mut socket, &close).await;
        // Slack does not send commands and presses again, so what has been read is stored even if the socket is gone.
        self.start_commit();
        while let Some(acks) = self.commit.next().await {
            self.outgoing.extend(acks);
            self.start_commit();
        }
        match outcome {
            Ok(()) => {
                self.outgoing.push(Message::Close(None));
                // If this fails, Slack sends the events again and the inbox skips them.
                let _ = self.flush(&mut socket).await;
            }
            Err(error) if self.farewell.is_some() => tracing::warn!("Lost the connection to Slack: {error:#}"),
            Err(_) => tracing::debug!("Slack closed the socket, as it had announced"),
        }
    }

    async fn exchange(&mut self, socket: &mut Socket, close: &CancellationToken) -> anyhow::Result<()> {
        let mut frames = socket.ready_chunks(LARGEST_BATCH / 4);
        let period = self.slack.timing.ping;
        let mut pings = interval_at(Instant::now() + period, period);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let reading = self.waiting.events.len() < LARGEST_BATCH;
            tokio::select! {
                biased;
                () = close.cancelled() => return Ok(()),
                Some(acks) = self.commit.next() => self.outgoing.extend(acks),
                ready = frames.next(), if reading => {
                    self.unanswered_pings = 0;
                    for frame in ready.context("Slack closed the socket")? {
                        self.receive(frame?);
                    }
                }
                _ = pings.tick(), if reading => self.ping()?,
            }
            self.start_commit();
            self.flush(frames.get_mut()).await?;
        }
    }

    fn receive(&mut self, message: Message) {
        let Message::Text(text) = message else { return };
        let frame: Frame = match serde_json::from_str(&text) {
            Ok(frame) => frame,
            Err(error) => return tracing::warn!(%error, "Skipped a frame from Slack that could not be read"),
        };
        match (frame.kind.as_str(), &frame.envelope_id) {
            (kind, Some(id)) => self.accept(kind, id, &frame.payload),
            ("hello", _) => self.count_others(frame.num_connections.unwrap_or(1)),
            ("disconnect", _) => self.take_leave(frame.reason.as_deref()),
            _ => {}
        }
    }

    fn accept(&mut self, kind: &str, envelope_id: &str, payload: &Value) {
        let ack = Message::text(json!({ "envelope_id": envelope_id }).to_string());
        match events::translate(kind, envelope_id, payload, &self.bot) {
            Ok(Some(event)) => {
                self.waiting.events.push(event);
                self.waiting.acks.push(ack);
            }
            Ok(None) => self.outgoing.push(ack),
            Err(error) => {
                // It would be just as unreadable if Slack sent it again.
                tracing::warn!(envelope.id = envelope_id, %error, "Skipped an event from Slack that could not be read");
                self.outgoing.push(ack);
            }
        }
    }

    fn start_commit(&mut self) {
        if !self.commit.is_empty() || self.waiting.events.is_empty() {
            return;
        }
        let (inbox, Batch { events, acks }) = (self.inbox.clone(), mem::take(&mut self.waiting));
        let commit = async move {
            let stored = inbox.store(events).await;
            stored.map(|()| acks).unwrap_or_else(|error| {
                tracing::error!(%error, "Left Slack's events unacknowledged, so that it sends them again");
                Vec::new()
            })
        };
        self.commit.push(commit.boxed());
    }

    async fn flush(&mut self, socket: &mut Socket) -> anyhow::Result<()> {
        if !self.outgoing.is_empty() {
            let mut messages = futures_util::stream::iter(mem::take(&mut self.outgoing)).map(Ok);
            timeout(self.slack.timing.request, socket.send_all(&mut messages)).await.context("a write stalled")??;
        }
        Ok(())
    }

    fn ping(&mut self) -> anyhow::Result<()> {
        ensure!(self.unanswered_pings < MOST_UNANSWERED_PINGS, "Slack stopped answering pings");
        self.unanswered_pings += 1;
        self.outgoing.push(Message::Ping(Default::default()));
        Ok(())
    }

    fn count_others(&self, connections: usize) {
        // Slack may still count the socket that this one replaces.
        let others = connections.saturating_sub(1 + usize::from(self.follows_another));
        self.slack.other_connections.store(others, Ordering::Relaxed);
        if others > 0 {
            tracing::warn!(
                others,
                "Another program is connected as this Slack app, and Slack gives each event to only one of them. Stop \
                 the other program, or give it an app of its own."
            );
        }
    }

    fn take_leave(&mut self, reason: Option<&str>) {
        let Some(farewell) = self.farewell.take() else { return };
        // Nobody hears it if the bot is stopping.
        let _ =
            farewell.send(if reason == Some("link_disabled") { Farewell::SocketModeOff } else { Farewell::Refresh });
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.slack.open_sockets.fetch_sub(1, Ordering::Relaxed);
    }
}
