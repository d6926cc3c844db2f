//! A model that a test scripts one call at a time, behind Anthropic's Messages API and OpenAI's chat completions.
//!
//! ```no_run
//! # async fn script(model: minga_fakes::model::FakeModel) {
//! model.next().await.call("read", serde_json::json!({"ref": "I-1"}));
//! let call = model.next().await;
//! assert!(call.result().contains("I-1"));
//! call.say("It is ready.");
//! model.assert_idle();
//! # }
//! ```

mod anthropic;
mod call;
mod openai;
mod server;
mod wire;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, atomic::Ordering},
    time::Duration,
};

use tokio::{net::TcpSocket, sync::mpsc, task::JoinHandle};

pub use call::Call;
use server::{Arrival, Shared};
pub use wire::Tokens;

const PATIENCE: Duration = Duration::from_secs(60);

/// Dropping it stops the server.
pub struct FakeModel {
    address: SocketAddr,
    shared: Arc<Shared>,
    arrivals: tokio::sync::Mutex<mpsc::UnboundedReceiver<Arrival>>,
    server: Mutex<Option<JoinHandle<()>>>,
    /// Bound but not listening, so that the port is not handed to another test while the server is stopped.
    _port: TcpSocket,
}

impl FakeModel {
    /// The only key that it accepts.
    pub const KEY: &str = "sk-dummy-model-key";

    pub async fn start() -> Self {
        let port = bind((Ipv4Addr::LOCALHOST, 0).into());
        let address = port.local_addr().expect("a bound socket has an address");
        let (sender, arrivals) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared::new(sender));
        let model = Self { address, shared, arrivals: arrivals.into(), server: Mutex::default(), _port: port };
        model.restart().await;
        model
    }

    /// For `[anthropic] api_url` and `ANTHROPIC_BASE_URL`.
    pub fn anthropic_url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// For `[openai] api_url`.
    pub fn openai_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The oldest call that has not been read. Its client waits until it is answered.
    ///
    /// Panics if none comes within a minute, or if the request was one that the real service refuses.
    pub async fn next(&self) -> Call {
        match tokio::time::timeout(PATIENCE, async { self.arrivals.lock().await.recv().await }).await {
            Ok(Some(Ok(call))) => call,
            Ok(Some(Err(reason))) => panic!("the model refused an invalid request: {reason}"),
            _ => panic!("the model was not called within {PATIENCE:?}; it has had {} calls", self.count()),
        }
    }

    /// How many valid calls have arrived, whether read or not.
    pub fn count(&self) -> usize {
        self.shared.count.load(Ordering::SeqCst)
    }

    /// Like [`Self::next`], without waiting.
    #[track_caller]
    pub fn try_next(&self) -> Option<Call> {
        let arrival = self.arrivals.try_lock().expect("something still waits in `next`").try_recv().ok()?;
        Some(arrival.unwrap_or_else(|reason| panic!("the model refused an invalid request: {reason}")))
    }

    /// Panics if a request has not been read, or if a client still waits for an answer.
    #[track_caller]
    pub fn assert_idle(&self) {
        if let Some(call) = self.try_next() {
            panic!("a model call was never read. Its prompt:\n{}", call.prompt());
        }
        assert_eq!(self.shared.unanswered(), 0, "model calls were read but not answered");
    }

    /// Cuts every connection and refuses new ones.
    pub async fn stop(&self) {
        self.shared.stopped.send_replace(true);
        let server = self.server.lock().expect("not poisoned").take();
        if let Some(server) = server {
            server.await.expect("the server ends cleanly");
        }
    }

    /// Listens again on the same port.
    pub async fn restart(&self) {
        self.stop().await;
        self.shared.stopped.send_replace(false);
        let listener = bind(self.address).listen(1024).expect("the port is still free");
        *self.server.lock().expect("not poisoned") = Some(tokio::spawn(server::serve(listener, self.shared.clone())));
    }
}

impl Drop for FakeModel {
    fn drop(&mut self) {
        self.shared.stopped.send_replace(true);
    }
}

fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.set_reuseaddr(true).and_then(|()| socket.bind(address)).expect("a loopback port");
    socket
}
