//! One request to the model, and the ways to answer it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::Value;
use tokio::sync::oneshot;

use super::wire::{Answer, Api, Request, Tokens, ToolUse, fresh_id, string};

/// Its client waits until it is answered. Dropping it answers 500, and an answer to a client that has gone is lost.
pub struct Call {
    api: &'static dyn Api,
    request: Request,
    tokens: Tokens,
    client: oneshot::Sender<Response>,
    _held: Arc<()>,
}

impl Call {
    pub(super) fn new(
        api: &'static dyn Api,
        request: Request,
        client: oneshot::Sender<Response>,
        held: Arc<()>,
    ) -> Self {
        Self { api, request, tokens: Tokens::default(), client, _held: held }
    }

    pub fn system(&self) -> &str {
        &self.request.conversation.system
    }

    /// The first user message.
    pub fn prompt(&self) -> &str {
        &self.request.conversation.prompt
    }

    /// The results of the tools that the previous answer called.
    pub fn results(&self) -> &[String] {
        &self.request.conversation.results
    }

    /// The result of the one tool that the previous answer called.
    #[track_caller]
    pub fn result(&self) -> &str {
        match self.results() {
            [only] => only,
            results => panic!("expected one tool result, found {results:#?}"),
        }
    }

    /// The names of the tools on offer, as the client gave them.
    pub fn tools(&self) -> &[String] {
        &self.request.conversation.tools
    }

    pub fn model(&self) -> &str {
        string(&self.request.body["model"])
    }

    /// The body as it was sent.
    pub fn raw(&self) -> &str {
        &self.request.raw
    }

    pub fn body(&self) -> &Value {
        &self.request.body
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name)?.to_str().ok()
    }

    /// Sets the usage that the answer reports.
    #[must_use]
    pub fn usage(self, tokens: Tokens) -> Self {
        Self { tokens, ..self }
    }

    /// Ends the model's work with `text`, which may be empty.
    pub fn say(self, text: &str) {
        self.say_and_call(text, []);
    }

    /// `name` also stands for a tool that is offered through MCP, as `mcp__server__name`.
    pub fn call(self, name: &str, arguments: Value) {
        self.calls([(name, arguments)]);
    }

    pub fn calls<'a>(self, calls: impl IntoIterator<Item = (&'a str, Value)>) {
        self.say_and_call("", calls);
    }

    pub fn say_and_call<'a>(self, text: &str, calls: impl IntoIterator<Item = (&'a str, Value)>) {
        let calls = calls.into_iter().map(|(name, arguments)| self.tool_use(name, arguments)).collect();
        let answer = Answer { text: text.to_owned(), calls, cut_off: false, tokens: self.tokens };
        self.answer(&answer);
    }

    /// Answers with `text` and says that it ran out of output tokens.
    pub fn cut_off(self, text: &str) {
        let answer = Answer { text: text.to_owned(), calls: Vec::new(), cut_off: true, tokens: self.tokens };
        self.answer(&answer);
    }

    pub fn fail(self, status: u16, message: &str) {
        self.fail_with(status, message, &[]);
    }

    /// An API key's rate limit: a 429 with `retry-after`.
    pub fn rate_limit(self, lifts_in: Duration) {
        self.fail_with(429, "Rate limit reached.", &[("retry-after", &lifts_in.as_secs().to_string())]);
    }

    /// A Claude subscription's usage limit.
    pub fn plan_limit(self, until: SystemTime) {
        let reset = until.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs().to_string();
        let headers = [
            ("anthropic-ratelimit-unified-status", "rejected"),
            ("anthropic-ratelimit-unified-reset", &reset),
            ("anthropic-ratelimit-unified-representative-claim", "five_hour"),
        ];
        self.fail_with(429, "This request would exceed your account's rate limit.", &headers);
    }

    pub fn fail_with(self, status: u16, message: &str, headers: &[(&str, &str)]) {
        let response = (AppendHeaders(headers.iter().copied()), self.api.error(status, message));
        let _ = self.client.send(response.into_response());
    }

    /// Waits until the client has given up on this call, as it does when it is stopped or killed.
    pub async fn hung_up(mut self) {
        tokio::time::timeout(super::PATIENCE, self.client.closed()).await.expect("the model's client still waits");
    }

    fn answer(self, answer: &Answer) {
        let _ = self.client.send(self.api.answer(&self.request.body, answer));
    }

    fn tool_use(&self, name: &str, arguments: Value) -> ToolUse {
        let is_it = |tool: &&String| tool.starts_with("mcp__") && tool.rsplit("__").next() == Some(name);
        let name = self.tools().iter().find(is_it).map_or(name, String::as_str).to_owned();
        ToolUse { id: fresh_id("toolu"), name, arguments }
    }
}
