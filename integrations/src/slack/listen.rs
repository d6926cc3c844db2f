//! Keeping one Socket Mode connection open.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use minga_core::ports::surface::Inbox;
use tokio::sync::oneshot;
use tokio_tungstenite::{connect_async_tls_with_config, tungstenite::protocol::WebSocketConfig};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Error, Slack,
    api::Identity,
    faults::Fault,
    socket::{Connection, Farewell, Socket},
};

const FIRST_DELAY: Duration = Duration::from_millis(250);
/// Jitter can double it.
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// A socket that ends sooner counts as a failed attempt, so that one which is closed at once causes no storm.
const STEADY: Duration = Duration::from_secs(10);

impl Slack {
    /// Stores events in the inbox until `stop`. It fails only for what connecting again cannot fix.
    pub async fn listen(self: Arc<Self>, inbox: Arc<dyn Inbox>, stop: CancellationToken) -> Result<(), Error> {
        let connections = TaskTracker::new();
        let outcome = stop.run_until_cancelled(self.stay_connected(inbox, &connections)).await;
        connections.close();
        connections.wait().await;
        outcome.unwrap_or(Ok(()))
    }

    async fn stay_connected(self: Arc<Self>, inbox: Arc<dyn Inbox>, connections: &TaskTracker) -> Result<(), Error> {
        let mut delays = backoff();
        // Dropping this guard closes its connection, which serves on until its successor is open.
        let mut current = None;
        loop {
            let least_delay = match self.connect().await {
                Ok((bot, socket)) => {
                    let (close, opened) = (CancellationToken::new(), Instant::now());
                    let follows_another = current.replace(close.clone().drop_guard()).is_some();
                    let (farewell, ending) = oneshot::channel();
                    let connection = Connection::new(self.clone(), bot, inbox.clone(), follows_another, farewell);
                    connections.spawn(connection.serve(socket, close));
                    if ending.await == Ok(Farewell::SocketModeOff) {
                        return Err(Error("Socket Mode is off. Switch it on in the Slack app's settings.".into()));
                    }
                    if opened.elapsed() >= STEADY {
                        delays = backoff();
                        continue;
                    }
                    Duration::ZERO
                }
                Err(fault) => delay_after(fault)?,
            };
            tokio::time::sleep(delays.next().unwrap_or(LONGEST_DELAY).max(least_delay)).await;
        }
    }

    async fn connect(&self) -> Result<(Identity, Socket), Fault> {
        let (bot, socket) = tokio::try_join!(self.api.identity(), self.dial())?;
        Ok((bot.clone(), socket))
    }

    async fn dial(&self) -> Result<Socket, Fault> {
        let url = self.api.socket_url().await?;
        // The default buffer is eight times this size, and is cleared before every read.
        let config = WebSocketConfig::default().read_buffer_size(16 * 1024);
        let send_at_once = true;
        let handshake = connect_async_tls_with_config(url, Some(config), send_at_once, self.api.socket_connector());
        let (socket, _) = tokio::time::timeout(self.timing.request, handshake).await??;
        Ok(socket)
    }
}

/// The least wait before the next attempt, if another attempt could succeed.
fn delay_after(fault: Fault) -> Result<Duration, Error> {
    let (cause, delay) = match fault {
        Fault::Wait(wait) => ("rate limited".to_owned(), wait),
        Fault::Unknown(cause) => (cause, Duration::ZERO),
        Fault::Refused(refusal) => match refusal.about_token() {
            Some(cause_and_fix) => return Err(Error(cause_and_fix)),
            None => (refusal.code().to_owned(), Duration::ZERO),
        },
    };
    tracing::warn!(cause, "Could not connect to Slack; trying again");
    Ok(delay)
}

fn backoff() -> ExponentialBackoff {
    let delays = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_delay(LONGEST_DELAY);
    delays.with_jitter().without_max_times().build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_grow_to_a_cap_and_vary() {
        let delays: Vec<_> = backoff().take(40).collect();
        assert!(delays[0] <= 2 * FIRST_DELAY);
        assert!(delays[10..].iter().all(|delay| (LONGEST_DELAY..=2 * LONGEST_DELAY).contains(delay)), "{delays:?}");
        assert!(delays[10..].iter().any(|delay| *delay != delays[39]));
    }
}
