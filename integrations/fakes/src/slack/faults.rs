//! Making things go wrong.

use serde_json::json;

use super::{FakeSlack, socket::Order};

/// What happens to one call of a Web API method.
#[derive(Debug, Clone, Copy)]
pub enum Fault {
    /// Nothing: it lets one call through ahead of the next fault.
    None,
    /// HTTP 429, asking for a wait of this many seconds.
    RateLimit(u64),
    /// `ok: false` with this error code.
    Error(&'static str),
    /// HTTP 503.
    Unavailable,
    /// The call takes effect and is never answered.
    Withhold,
}

impl FakeSlack {
    /// Spoils one call of a method such as `chat.postMessage`. Several faults for one method apply in turn.
    pub fn fail_once(&self, method: &str, fault: Fault) {
        self.workspace.change(|state| state.faults.entry(method.into()).or_default().push_back(fault));
    }

    /// Cuts every socket, with no close frame.
    pub fn drop_socket(&self) {
        self.workspace.change(|state| state.link.sockets.clear());
    }

    /// The socket stays open, but nothing more comes out of it, not even a pong.
    pub fn freeze_socket(&self) {
        self.workspace.read().link.order(Order::Freeze);
    }

    /// Sends a `disconnect` frame, with a reason such as `refresh_requested`, and leaves the socket open.
    pub fn announce_disconnect(&self, reason: &str) {
        self.workspace.read().link.order(Order::Send(json!({ "type": "disconnect", "reason": reason })));
    }

    /// Waits until the app has acknowledged this act and then forgets that it did, so the next socket gets it again.
    pub async fn lose_ack(&self, id: &str) {
        self.wait_for_ack(id).await;
        self.workspace.change(|state| {
            let envelopes = state.link.envelopes.iter_mut().filter(|envelope| envelope.about == id);
            envelopes.for_each(|envelope| envelope.acked = false);
        });
    }

    /// Sends every unacknowledged envelope again, as Slack does after a while.
    pub fn redeliver(&self) {
        self.workspace.change(|state| state.link.deliver_unacked());
    }
}
