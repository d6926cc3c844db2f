//! Anthropic's Messages API, plain and streaming.

use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::wire::{Answer, Api, Conversation, check_results, fresh_id, list, require, string, text, tool_names};

pub(super) struct Anthropic;

impl Api for Anthropic {
    /// A Claude Code login comes as a bearer token.
    fn key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        match headers.get("x-api-key") {
            Some(key) => key.to_str().ok(),
            None => headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer "),
        }
    }

    fn read(&self, headers: &HeaderMap, body: &Value) -> Result<Conversation, String> {
        require(headers.contains_key("anthropic-version"), "anthropic-version: header is required")?;
        require(body["max_tokens"].as_u64().is_some_and(|most| most > 0), "max_tokens: field required")?;
        // Claude Code puts system messages between the others.
        let messages: Vec<_> = list(&body["messages"]).iter().filter(|message| message["role"] != "system").collect();
        check_order(&messages)?;
        check_blocks(body)?;
        let latest = messages.last().into_iter().flat_map(|message| blocks(message, "tool_result"));
        Ok(Conversation {
            system: text(&body["system"]),
            prompt: text(&messages[0]["content"]),
            results: latest.map(|result| text(&result["content"])).collect(),
            tools: tool_names(list(&body["tools"]).iter().map(|tool| (&tool["name"], &tool["input_schema"])))?,
        })
    }

    fn answer(&self, request: &Value, answer: &Answer) -> Response {
        let said = (!answer.text.is_empty()).then(|| json!({"type": "text", "text": answer.text}));
        let calls = answer.calls.iter();
        let calls =
            calls.map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}));
        let stop_reason = match (answer.cut_off, answer.calls.is_empty()) {
            (true, _) => "max_tokens",
            (false, true) => "end_turn",
            (false, false) => "tool_use",
        };
        let message = json!({
            "id": fresh_id("msg"), "type": "message", "role": "assistant", "model": request["model"],
            "content": said.into_iter().chain(calls).collect::<Vec<_>>(),
            "stop_reason": stop_reason, "stop_sequence": null,
            "usage": {
                "input_tokens": answer.tokens.input,
                "cache_creation_input_tokens": answer.tokens.cache_write,
                "cache_read_input_tokens": answer.tokens.cache_read,
                "output_tokens": answer.tokens.output,
            },
        });
        if request["stream"] != true {
            return Json(message).into_response();
        }
        let frames =
            events(&message).into_iter().map(|event| format!("event: {}\ndata: {event}\n\n", string(&event["type"])));
        ([("content-type", "text/event-stream")], frames.collect::<String>()).into_response()
    }

    fn error_body(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            400 => "invalid_request_error",
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }
}

fn check_order(messages: &[&Value]) -> Result<(), String> {
    let mut calls = Vec::new();
    for (message, role) in messages.iter().zip(["user", "assistant"].into_iter().cycle()) {
        require(message["role"] == role, "messages: roles must alternate between user and assistant")?;
        let content = &message["content"];
        require(!list(content).is_empty() || !string(content).trim().is_empty(), "messages: content is empty")?;
        let results: Vec<_> = blocks(message, "tool_result").map(|result| string(&result["tool_use_id"])).collect();
        check_results(&calls, &results)?;
        calls = blocks(message, "tool_use").map(|call| string(&call["id"])).collect();
    }
    require(messages.len() % 2 == 1, "messages: the conversation must end with a user message")
}

fn check_blocks(body: &Value) -> Result<(), String> {
    let contents = list(&body["messages"]).iter().flat_map(|message| list(&message["content"]));
    let all: Vec<_> = contents.chain(list(&body["system"])).chain(list(&body["tools"])).collect();
    let is_blank = |block: &&Value| block["type"] == "text" && string(&block["text"]).trim().is_empty();
    require(!all.iter().any(is_blank), "messages: text content blocks must be non-empty")?;
    let is_mute_error = |block: &&Value| block["is_error"] == true && text(&block["content"]).is_empty();
    require(!all.iter().any(is_mute_error), "messages: content cannot be empty if is_error is true")?;
    let breakpoints = all.iter().filter(|block| block["cache_control"].is_object()).count();
    require(breakpoints <= 4, format!("at most 4 blocks with cache_control may be provided, found {breakpoints}"))
}

fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

/// As in the real stream, the count of output tokens is only known at the end.
fn events(message: &Value) -> Vec<Value> {
    let mut opening = message.clone();
    opening["content"] = json!([]);
    opening["stop_reason"] = Value::Null;
    opening["usage"]["output_tokens"] = json!(1);
    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, block) in list(&message["content"]).iter().enumerate() {
        let mut empty = block.clone();
        let delta = match block.get("input") {
            Some(input) => {
                empty["input"] = json!({});
                json!({"type": "input_json_delta", "partial_json": input.to_string()})
            }
            None => {
                empty["text"] = json!("");
                json!({"type": "text_delta", "text": block["text"]})
            }
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let closing = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": closing, "usage": message["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}
