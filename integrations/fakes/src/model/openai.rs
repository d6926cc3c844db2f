//! OpenAI's chat completions, without streaming.

use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::wire::{Answer, Api, Conversation, check_results, fresh_id, list, require, string, text, tool_names};

pub(super) struct Openai;

impl Api for Openai {
    fn key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")
    }

    fn read(&self, _: &HeaderMap, body: &Value) -> Result<Conversation, String> {
        require(body["stream"] != true, "stream: this fake does not stream chat completions")?;
        require(body["tools"] != json!([]), "tools: must not be an empty array")?;
        let mut conversation = Conversation::default();
        let mut calls = Vec::new();
        let mut rest = list(&body["messages"]);
        loop {
            let (results, after) = rest.split_at(rest.iter().take_while(|message| message["role"] == "tool").count());
            check_results(&calls, &results.iter().map(|result| string(&result["tool_call_id"])).collect::<Vec<_>>())?;
            conversation.results = results.iter().map(|result| text(&result["content"])).collect();
            let Some((message, after)) = after.split_first() else { break };
            match string(&message["role"]) {
                "system" | "developer" => conversation.system += &text(&message["content"]),
                "user" if conversation.prompt.is_empty() => conversation.prompt = text(&message["content"]),
                "user" | "assistant" => {}
                other => return Err(format!("messages: `{other}` is not a role")),
            }
            calls = list(&message["tool_calls"]).iter().map(|call| string(&call["id"])).collect();
            rest = after;
        }
        let functions = list(&body["tools"]).iter().map(|tool| &tool["function"]);
        conversation.tools = tool_names(functions.map(|function| (&function["name"], &function["parameters"])))?;
        Ok(conversation)
    }

    fn answer(&self, request: &Value, answer: &Answer) -> Response {
        let mut message = json!({"role": "assistant", "content": (!answer.text.is_empty()).then_some(&answer.text)});
        let mut finish_reason = "stop";
        if !answer.calls.is_empty() {
            finish_reason = "tool_calls";
            let calls = answer.calls.iter().map(|call| {
                let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
                json!({"id": call.id, "type": "function", "function": function})
            });
            message["tool_calls"] = calls.collect();
        }
        if answer.cut_off {
            finish_reason = "length";
        }
        let tokens = answer.tokens;
        let prompt_tokens = tokens.input + tokens.cache_write + tokens.cache_read;
        Json(json!({
            "id": fresh_id("chatcmpl"), "object": "chat.completion", "created": 0, "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": prompt_tokens,
                "prompt_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
                "completion_tokens": tokens.output,
                "total_tokens": prompt_tokens + tokens.output,
            },
        }))
        .into_response()
    }

    fn error_body(&self, status: u16, message: &str) -> Value {
        let code = match status {
            401 => Some("invalid_api_key"),
            404 => Some("model_not_found"),
            429 if message.contains("quota") => Some("insufficient_quota"),
            429 => Some("rate_limit_exceeded"),
            _ => None,
        };
        let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
        json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
    }
}
