//! Serves a turn's tools to its CLI over MCP's streamable HTTP. A bearer token says which turn is calling.

mod tools;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::any,
};
use minga_core::ports::brain::Toolbox;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use tools::Tools;

/// A CLI offers the tool `change` to its model as `mcp__minga__change`.
pub const SERVER_NAME: &str = "minga";
const PATH: &str = "/mcp";

type Service = StreamableHttpService<Arc<Tools>, NeverSessionManager>;

/// Clones share their grants.
#[derive(Clone)]
pub struct Mcp {
    url: Arc<str>,
    by_token: Arc<Mutex<HashMap<String, Service>>>,
}

/// Access to one toolbox. Dropping it revokes the token and cancels the calls under way.
pub struct Grant {
    mcp: Mcp,
    token: String,
    tools: Arc<Tools>,
}

impl Mcp {
    /// `base_url` is where a CLI reaches the server that holds [`Mcp::router`], such as `http://127.0.0.1:8340`.
    pub fn new(base_url: impl AsRef<str>) -> Self {
        let url = format!("{}{PATH}", base_url.as_ref().trim_end_matches('/'));
        Self { url: url.into(), by_token: Arc::default() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn router(&self) -> Router {
        Router::new().route(PATH, any(serve)).with_state(self.clone())
    }

    pub fn grant(&self, toolbox: Arc<dyn Toolbox>) -> Grant {
        let tools = Arc::new(Tools::new(toolbox));
        // The check of `Host` is for servers without tokens, and would refuse any address but loopback.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        let handler = tools.clone();
        let service = Service::new(move || Ok(handler.clone()), Arc::default(), config);
        let token = uuid::Uuid::new_v4().simple().to_string();
        self.services().insert(token.clone(), service);
        Grant { mcp: self.clone(), token, tools }
    }

    fn services(&self) -> MutexGuard<'_, HashMap<String, Service>> {
        self.by_token.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Grant {
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Whether a tool has said that the turn ended well.
    pub fn turn_ended(&self) -> bool {
        self.tools.turn_ended()
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.mcp.services().remove(&self.token);
        self.tools.revoke();
    }
}

async fn serve(State(mcp): State<Mcp>, request: Request) -> Response {
    let authorization = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = authorization.and_then(|value| value.strip_prefix("Bearer "));
    match token.and_then(|token| mcp.services().get(token).cloned()) {
        Some(service) => service.handle(request).await.into_response(),
        None => (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response(),
    }
}
