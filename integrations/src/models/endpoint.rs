//! One model call.

use std::time::Duration;

use genai::{
    Client, ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::{ChatOptions, ChatResponse},
    resolver::{self, AuthData},
};
use minga_core::ports::brain::Failure;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::sync::OnceCell;

use super::{Conversation, Vendor, failure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// Anthropic requires a limit. This many tokens fit in the timeout.
const LONGEST_ANSWER: u32 = 16_000;

pub(super) struct Endpoint {
    pub vendor: Vendor,
    pub url: String,
    pub key: SecretString,
    client: OnceCell<Client>,
}

/// The model of one turn.
pub(super) struct Model<'a> {
    name: &'a str,
    may_reason: bool,
}

impl<'a> Model<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, may_reason: true }
    }
}

impl Endpoint {
    pub fn new(vendor: Vendor, url: &str, key: SecretString) -> Self {
        Self { vendor, url: url.trim_end_matches('/').to_owned(), key, client: OnceCell::new() }
    }

    /// Sends one request. The only one that it repeats is one that was refused for a setting, and so cost nothing.
    pub async fn ask(&self, model: &mut Model<'_>, conversation: &Conversation) -> Result<ChatResponse, Failure> {
        let client = self.client.get_or_try_init(|| async { self.build_client() }).await?;
        loop {
            match client.exec_chat(self.target(), conversation.request(), Some(&self.options(model))).await {
                Ok(answer) => return Ok(answer),
                Err(error) if model.may_reason && failure::forbids_reasoning(&error) => model.may_reason = false,
                Err(error) => return Err(failure::explain(self, model.name, &error)),
            }
        }
    }

    /// genai reads options out of a model's name, and would send `qwen3-max` as `qwen3` with the greatest effort.
    /// So it is given a stand-in here, and the real name goes straight into the body.
    fn target(&self) -> ServiceTarget {
        let (adapter, base) = match self.vendor {
            Vendor::Anthropic => (AdapterKind::Anthropic, format!("{}/v1/", self.url)),
            Vendor::Openai => (AdapterKind::OpenAI, format!("{}/", self.url)),
        };
        ServiceTarget {
            endpoint: resolver::Endpoint::from_owned(base),
            auth: AuthData::from_single(self.key.expose_secret()),
            model: ModelIden::new(adapter, "model"),
        }
    }

    fn options(&self, model: &Model) -> ChatOptions {
        let mut body = json!({"model": model.name});
        match self.vendor {
            Vendor::Anthropic => body["max_tokens"] = LONGEST_ANSWER.into(),
            Vendor::Openai if !model.may_reason => body["reasoning_effort"] = "none".into(),
            Vendor::Openai => {}
        }
        // Local models put their reasoning into the text, between `<think>` tags.
        ChatOptions::default().with_extra_body(body).with_normalize_reasoning_content(true)
    }

    fn build_client(&self) -> Result<Client, Failure> {
        crate::install_tls();
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(ANSWER_TIMEOUT)
            // A redirect would carry `x-api-key` to another host.
            .redirect(reqwest::redirect::Policy::none());
        if self.url.starts_with("http://") {
            // Loading the system's roots takes time and memory, and plain HTTP has no use for them.
            http = http.tls_certs_only([]);
        }
        let broken = |error: &dyn std::error::Error| {
            let cause = failure::root_cause(error);
            Failure::Broken(format!("HTTPS could not be set up ({cause}). Install the system's CA certificates."))
        };
        Client::builder()
            .with_reqwest(http.build().map_err(|error| broken(&error))?)
            .build()
            .map_err(|error| broken(&error))
    }
}
