//! Checks each request, hands it to the test, and holds it open until the test answers.

use std::{
    io,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::HeaderMap,
    response::Response,
    routing::post,
    serve::ListenerExt,
};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot, watch},
};

use super::{
    Call, FakeModel,
    anthropic::Anthropic,
    openai::Openai,
    wire::{Api, Request},
};

/// A call, or why its request was refused.
pub(super) type Arrival = Result<Call, String>;

pub(super) struct Shared {
    pub count: AtomicUsize,
    pub stopped: watch::Sender<bool>,
    arrivals: mpsc::UnboundedSender<Arrival>,
    /// One pair for each call. The first lives while the test holds the call, the second while its client waits.
    open: Mutex<Vec<[Weak<()>; 2]>>,
}

impl Shared {
    pub fn new(arrivals: mpsc::UnboundedSender<Arrival>) -> Self {
        Self { count: AtomicUsize::new(0), stopped: watch::Sender::new(false), arrivals, open: Mutex::default() }
    }

    pub fn unanswered(&self) -> usize {
        let open = self.open.lock().expect("not poisoned");
        open.iter().filter(|ends| ends.iter().all(|end| end.strong_count() > 0)).count()
    }

    async fn until_stopped(self: Arc<Self>) {
        let _ = self.stopped.subscribe().wait_for(|stopped| *stopped).await;
    }
}

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let router = Router::new()
        .route("/v1/messages", post(|State(shared), headers, body| complete(&Anthropic, shared, headers, body)))
        .route("/v1/chat/completions", post(|State(shared), headers, body| complete(&Openai, shared, headers, body)))
        .layer(DefaultBodyLimit::max(32 * 1024 * 1024))
        .with_state(shared.clone());
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router).with_graceful_shutdown(shared.until_stopped()).await.expect("serving never fails");
}

async fn complete(api: &'static dyn Api, shared: Arc<Shared>, headers: HeaderMap, body: Bytes) -> Response {
    if api.key(&headers) != Some(FakeModel::KEY) {
        return api.error(401, "invalid API key");
    }
    let request = match Request::parse(api, headers, &body) {
        Ok(request) => request,
        Err(reason) => {
            let response = api.error(400, &reason);
            let _ = shared.arrivals.send(Err(reason));
            return response;
        }
    };
    let (held, waiting) = (Arc::new(()), Arc::new(()));
    shared.open.lock().expect("not poisoned").push([Arc::downgrade(&held), Arc::downgrade(&waiting)]);
    shared.count.fetch_add(1, Ordering::SeqCst);
    let (sender, answer) = oneshot::channel();
    let _ = shared.arrivals.send(Ok(Call::new(api, request, sender, held)));
    tokio::select! {
        biased;
        answer = answer => answer.unwrap_or_else(|_| api.error(500, "the test dropped this call")),
        () = shared.until_stopped() => cut_connection(),
    }
}

fn cut_connection() -> Response {
    let error = Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset));
    Response::new(Body::from_stream(futures_util::stream::iter([error])))
}
