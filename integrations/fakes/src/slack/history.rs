//! `conversations.history` and `conversations.replies`.

use serde_json::{Value, json};

use super::{
    Message,
    state::{Code, State},
};

/// Slack may return fewer messages than were asked for, and for some apps it never returns more than this.
const LARGEST_PAGE: usize = 15;

/// Top-level messages, newest first.
pub fn history(state: &State, args: &Value) -> Result<Value, Code> {
    let channel = state.joined_channel(args)?;
    page(state.history(&channel).rev().filter(|message| message.thread.is_none() && is_recent(message, args)), args)
}

/// The parent whatever its age, then its replies, oldest first.
pub fn replies(state: &State, args: &Value) -> Result<Value, Code> {
    let channel = state.joined_channel(args)?;
    let parent = state.history(&channel).find(|message| args["ts"] == message.ts).ok_or("thread_not_found")?;
    let replies = state.history(&channel).filter(|message| message.thread.as_ref() == Some(&parent.ts));
    page([parent].into_iter().chain(replies.filter(|reply| is_recent(reply, args))), args)
}

fn is_recent(message: &Message, args: &Value) -> bool {
    let seconds = |ts: &str| ts.parse::<f64>().ok();
    seconds(&message.ts) > args["oldest"].as_str().and_then(seconds)
}

fn page<'a>(messages: impl Iterator<Item = &'a Message>, args: &Value) -> Result<Value, Code> {
    let number = |name: &str| args[name].as_str().map(str::parse::<usize>).transpose();
    let start = number("cursor").map_err(|_| "invalid_cursor")?.unwrap_or(0);
    let size = number("limit").map_err(|_| "invalid_limit")?.unwrap_or(100).min(LARGEST_PAGE);
    let mut rest = messages.skip(start);
    let page: Vec<Value> = rest.by_ref().take(size).map(|message| as_returned(message, args)).collect();
    let has_more = rest.next().is_some();
    let cursor = if has_more { (start + size).to_string() } else { String::new() };
    Ok(json!({ "messages": page, "has_more": has_more, "response_metadata": { "next_cursor": cursor } }))
}

fn as_returned(message: &Message, args: &Value) -> Value {
    let mut raw = message.raw.clone();
    let asked = args["include_all_metadata"] == "true" || args["include_all_metadata"] == "1";
    if let Some(Value::Object(metadata)) = raw.get_mut("metadata").filter(|_| !asked) {
        metadata.remove("event_payload");
    }
    raw
}
