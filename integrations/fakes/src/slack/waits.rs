//! Waiting for the app. A wait that is never met panics with the transcript.

use std::time::Duration;

use super::{FakeSlack, Message, state::State};

/// Generous, since tests share a busy machine. A passing test never waits it out.
const PATIENCE: Duration = Duration::from_secs(30);

impl FakeSlack {
    /// The first post whose text holds these words.
    pub async fn wait_for_text(&self, words: &str) -> Message {
        let found = || self.posts().into_iter().find(|post| post.text.contains(words));
        self.wait(&format!("a post with {words:?}"), found).await
    }

    /// The first post that passes the test.
    pub async fn wait_for_post(&self, test: impl Fn(&Message) -> bool) -> Message {
        self.wait("a certain post", || self.posts().into_iter().find(&test)).await
    }

    /// All the app's posts, once they pass the test.
    pub async fn wait_until(&self, test: impl Fn(&[Message]) -> bool) -> Vec<Message> {
        self.wait("certain posts", || Some(self.posts()).filter(|posts| test(posts))).await
    }

    pub async fn wait_for_connection(&self) {
        self.wait_for_state("an open socket", |state| !state.link.sockets.is_empty()).await;
    }

    /// Until the `nth` socket ever opened, counted from 1, is the only one that is open.
    pub async fn wait_for_socket(&self, nth: usize) {
        self.wait_for_state(&format!("socket {nth} alone"), |state| state.link.sockets.keys().eq([&nth])).await;
    }

    pub async fn wait_for_pings(&self, count: usize) {
        self.wait_for_state("pings", |state| state.link.pings >= count).await;
    }

    /// Until every envelope about this message, command or press is acknowledged.
    pub async fn wait_for_ack(&self, id: &str) {
        self.wait(&format!("the acknowledgement of {id}"), || self.is_acked(id).then_some(())).await;
    }

    /// Until every envelope so far is acknowledged.
    pub async fn wait_for_acks(&self) {
        self.wait_for_state("all acknowledgements", |state| state.link.envelopes.iter().all(|each| each.acked)).await;
    }

    pub fn is_acked(&self, id: &str) -> bool {
        let state = self.workspace.read();
        let mut envelopes = state.link.envelopes.iter().filter(|envelope| envelope.about == id).peekable();
        envelopes.peek().is_some() && envelopes.all(|envelope| envelope.acked)
    }

    /// Until a call has met [`Fault::Withhold`](super::Fault::Withhold): it has taken effect, and the app does not know.
    pub async fn wait_for_withheld(&self) {
        self.wait_for_state("a withheld response", |state| state.withheld > 0).await;
        self.workspace.change(|state| state.withheld -= 1);
    }

    async fn wait_for_state(&self, what: &str, test: impl Fn(&State) -> bool) {
        self.wait(what, || test(&self.workspace.read()).then_some(())).await;
    }

    async fn wait<T>(&self, what: &str, look: impl Fn() -> Option<T>) -> T {
        let mut changes = self.workspace.0.subscribe();
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            if let Some(found) = look() {
                return found;
            }
            let changed = tokio::time::timeout_at(deadline, changes.changed()).await;
            assert!(changed.is_ok(), "Waited in vain for {what}. Slack shows:\n{}", self.transcript());
        }
    }
}
