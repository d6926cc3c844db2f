//! What the two APIs have in common.

use std::collections::BTreeSet;

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use serde_json::Value;

/// One vendor's way of writing requests and answers.
pub(super) trait Api: Send + Sync {
    fn key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str>;
    /// The error is the reason for a 400.
    fn read(&self, headers: &HeaderMap, body: &Value) -> Result<Conversation, String>;
    fn answer(&self, request: &Value, answer: &Answer) -> Response;
    fn error_body(&self, status: u16, message: &str) -> Value;

    fn error(&self, status: u16, message: &str) -> Response {
        (StatusCode::from_u16(status).expect("an HTTP status"), Json(self.error_body(status, message))).into_response()
    }
}

pub(super) struct Request {
    pub headers: HeaderMap,
    pub raw: String,
    pub body: Value,
    pub conversation: Conversation,
}

#[derive(Default)]
pub(super) struct Conversation {
    pub system: String,
    pub prompt: String,
    pub results: Vec<String>,
    pub tools: Vec<String>,
}

pub(super) struct Answer {
    pub text: String,
    pub calls: Vec<ToolUse>,
    pub cut_off: bool,
    pub tokens: Tokens,
}

pub(super) struct ToolUse {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// The usage that an answer reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub output: u64,
}

impl Default for Tokens {
    fn default() -> Self {
        Self { input: 100, cache_write: 0, cache_read: 0, output: 10 }
    }
}

impl Request {
    pub fn parse(api: &dyn Api, headers: HeaderMap, bytes: &[u8]) -> Result<Self, String> {
        let body: Value = serde_json::from_slice(bytes).map_err(|error| format!("the body is not JSON: {error}"))?;
        require(!string(&body["model"]).is_empty(), "model: field required")?;
        require(!list(&body["messages"]).is_empty(), "messages: at least one message is required")?;
        let conversation = api.read(&headers, &body)?;
        Ok(Self { headers, raw: String::from_utf8_lossy(bytes).into_owned(), body, conversation })
    }
}

/// Checks tools, given as their names and schemas, and returns the names.
pub(super) fn tool_names<'a>(tools: impl Iterator<Item = (&'a Value, &'a Value)>) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for (name, schema) in tools {
        let name = string(name).to_owned();
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        require(plain && (1..=64).contains(&name.len()), format!("tools: `{name}` is not a valid name"))?;
        require(!names.contains(&name), format!("tools: `{name}` is there twice"))?;
        require(schema["type"] == "object", format!("tools: the schema of `{name}` must have the type object"))?;
        let combined = ["oneOf", "allOf", "anyOf"].iter().any(|key| schema.get(key).is_some());
        require(!combined, format!("tools: the schema of `{name}` has oneOf, allOf or anyOf at the top level"))?;
        check_schema(schema, schema).map_err(|reason| format!("tools: the schema of `{name}` {reason}"))?;
        names.push(name);
    }
    Ok(names)
}

fn check_schema(schema: &Value, root: &Value) -> Result<(), String> {
    const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
    let types = schema.get("type").map_or(&[][..], |one| one.as_array().map_or(std::slice::from_ref(one), |all| all));
    require(types.iter().all(|name| TYPES.contains(&string(name))), "has an unknown type")?;
    if let Some(target) = schema["$ref"].as_str() {
        require(root.pointer(target.trim_start_matches('#')).is_some(), format!("refers to the missing {target}"))?;
    }
    let named =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(|map| map.values());
    let listed = ["oneOf", "allOf", "anyOf"].into_iter().flat_map(|key| list(&schema[key]));
    named.chain(listed).chain(schema.get("items")).try_for_each(|inner| check_schema(inner, root))
}

/// Each tool call needs exactly one result, directly after it.
pub(super) fn check_results(calls: &[&str], results: &[&str]) -> Result<(), String> {
    let matched = calls.len() == results.len() && BTreeSet::from_iter(calls) == BTreeSet::from_iter(results);
    require(matched, format!("messages: the tool calls {calls:?} are followed by results for {results:?}"))
}

pub(super) fn require(holds: bool, reason: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(reason.into()) }
}

/// The text of content that is either a string or a list of blocks.
pub(super) fn text(content: &Value) -> String {
    let blocks = list(content).iter().map(|block| &block["text"]);
    blocks.chain([content]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
