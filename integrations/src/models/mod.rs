//! Turns that run in this process, on Anthropic's API or on any API that speaks OpenAI's chat completions.

mod conversation;
mod endpoint;
mod failure;
pub mod prices;
mod vendor;

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use genai::chat::{ChatResponse, StopReason};
use minga_core::ports::brain::{Brain, BrainKind, Failure, Turn, Usage};
use prices::Prices;
use secrecy::SecretString;

use conversation::Conversation;
use endpoint::Endpoint;
use vendor::Vendor;

/// Making one costs nothing: its HTTP client is built for its first turn.
pub struct ApiBrain {
    endpoint: Endpoint,
    prices: Prices,
}

impl ApiBrain {
    /// `api_url` stops before `/v1`.
    pub fn anthropic(api_url: impl AsRef<str>, key: impl Into<SecretString>) -> Self {
        Self { endpoint: Endpoint::new(Vendor::Anthropic, api_url.as_ref(), key.into()), prices: Prices::new() }
    }

    /// The use of a model that has no price here is reported in tokens alone.
    #[must_use]
    pub fn with_prices(self, prices: Prices) -> Self {
        Self { prices, ..self }
    }

    /// `api_url` includes `/v1`.
    pub fn openai(api_url: impl AsRef<str>, key: impl Into<SecretString>) -> Self {
        Self { endpoint: Endpoint::new(Vendor::Openai, api_url.as_ref(), key.into()), prices: Prices::new() }
    }
}

/// How many rate limits of up to a minute are waited out for one request, once a turn is under way.
const SHORT_WAITS: usize = 3;

impl ApiBrain {
    async fn ask(
        &self,
        model: &mut endpoint::Model<'_>,
        conversation: &Conversation,
        waits: usize,
    ) -> Result<ChatResponse, Failure> {
        for _ in 0..waits {
            match self.endpoint.ask(model, conversation).await {
                Err(Failure::Limit { until: Some(until), .. })
                    if until < SystemTime::now() + Duration::from_secs(61) =>
                {
                    tokio::time::sleep(until.duration_since(SystemTime::now()).unwrap_or_default()).await;
                }
                answer => return answer,
            }
        }
        self.endpoint.ask(model, conversation).await
    }
}

#[async_trait]
impl Brain for ApiBrain {
    fn kind(&self) -> BrainKind {
        self.endpoint.vendor.kind()
    }

    fn paid_by(&self) -> String {
        self.endpoint.vendor.key_variable().to_owned()
    }

    async fn think(&self, turn: Turn) -> Result<String, Failure> {
        let vendor = self.endpoint.vendor;
        let name = turn.model.as_deref().unwrap_or(vendor.default_model());
        let (mut model, price) = (endpoint::Model::named(name), self.prices.get(name));
        let mut conversation = Conversation::open(vendor, &turn);
        for step in 0..turn.max_steps {
            // Starting over would pay for the earlier steps again, and meet the same limit.
            let asked = self.ask(&mut model, &conversation, if step == 0 { 0 } else { SHORT_WAITS });
            let answer = turn.stop.run_until_cancelled(asked).await.ok_or(Failure::Stopped)??;
            // Not cancelled by a stop, since this has been spent either way.
            let usage = usage(&answer.usage);
            turn.meter.spent(Usage { dollars: price.map(|price| price.of(&usage)), ..usage }).await;
            check_whole(&answer)?;
            if !answer.content.contains_tool_call() {
                return Ok(answer.content.into_joined_texts().unwrap_or_default());
            }
            let mut replies = Vec::new();
            for call in answer.content.tool_calls() {
                let called = turn.tools.call(&call.fn_name, call.fn_arguments.clone());
                replies
                    .push((call.call_id.clone(), turn.stop.run_until_cancelled(called).await.ok_or(Failure::Stopped)?));
            }
            if replies.iter().any(|(_, reply)| reply.ends_turn) {
                return Ok(String::new());
            }
            conversation.extend(answer.content, replies);
        }
        Err(Failure::OutOfSteps)
    }
}

/// Part of an answer must not be acted on or posted as if it were all of it.
fn check_whole(answer: &ChatResponse) -> Result<(), Failure> {
    Err(match answer.stop_reason {
        Some(StopReason::MaxTokens(_)) => {
            Failure::Unfit("The model's answer was cut off at its length limit. Ask for less at a time.".into())
        }
        Some(StopReason::ContentFilter(_)) => {
            Failure::Unfit("The model's provider declined to answer. Reword the request.".into())
        }
        None if answer.content.is_empty() => {
            Failure::Broken("The model's API sent no answer. Check `api_url` in minga.toml.".into())
        }
        _ => return Ok(()),
    })
}

fn usage(reported: &genai::chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(0);
    let details = reported.prompt_tokens_details.clone().unwrap_or_default();
    let (cache_write, cache_read) = (count(details.cache_creation_tokens), count(details.cached_tokens));
    let input = count(reported.prompt_tokens).saturating_sub(cache_write + cache_read);
    Usage { input, cache_write, cache_read, output: count(reported.completion_tokens), dollars: None }
}
