//! The lines that the CLI prints, as far as Minga reads them. Every field is optional, since versions differ.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    System(System),
    /// The model's own stream, passed through.
    #[serde(rename = "stream_event")]
    Stream {
        event: Streamed,
    },
    Assistant {
        message: Message,
    },
    User {
        message: Message,
        #[serde(default)]
        tool_use_result: Value,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    #[serde(rename = "result")]
    Closing(Closing),
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct System {
    pub subtype: String,
    pub mcp_servers: Vec<Server>,
    #[serde(rename = "apiKeySource")]
    pub api_key_source: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Server {
    pub name: String,
    pub status: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Streamed {
    MessageStart { message: Message },
    MessageDelta { usage: Tokens },
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Message {
    pub content: Vec<Block>,
    pub usage: Tokens,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default)]
        content: Value,
        #[serde(default)]
        is_error: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Default, Clone, Copy)]
pub(super) struct Tokens {
    #[serde(alias = "inputTokens")]
    pub input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    pub cache_creation_input_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    pub cache_read_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    pub output_tokens: Option<u64>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RateLimit {
    pub status: String,
    pub resets_at: Option<u64>,
}

/// The last event. Its subtype is `success` even after an error of the API.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Closing {
    pub subtype: String,
    pub is_error: bool,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub api_error: Option<String>,
    pub api_error_status: Option<u16>,
    pub startup_failure_reason: Option<String>,
    pub total_cost_usd: Option<f64>,
    #[serde(rename = "modelUsage")]
    pub usage_by_model: BTreeMap<String, Tokens>,
}
