//! The Web API, and the `response_url` of commands and presses.

use std::collections::HashMap;

use axum::{
    Json,
    body::Bytes,
    extract::{self, Path, Query},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{
    APP_TOKEN, BOT_ID, BOT_TOKEN, BOT_USER, Channel, Fault, Workspace, blocks, history,
    state::{Code, State},
};

pub async fn call(
    extract::State(workspace): extract::State<Workspace>,
    Path(method): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let fault = workspace.change(|state| {
        state.calls.push(method.clone());
        state.faults.get_mut(&method).and_then(|faults| faults.pop_front())
    });
    // Only the methods that write read a JSON body.
    let args =
        if method.starts_with("chat.") { serde_json::from_slice(&body).unwrap_or_default() } else { json!(query) };
    let run = || authorise(&method, &headers).and_then(|()| workspace.change(|state| dispatch(state, &method, &args)));
    match fault.unwrap_or(Fault::None) {
        Fault::None => reply(run()),
        Fault::Error(code) => reply(Err(code)),
        Fault::Unavailable => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Fault::RateLimit(seconds) => {
            let wait = [(header::RETRY_AFTER, seconds.to_string())];
            (StatusCode::TOO_MANY_REQUESTS, wait, reply(Err("ratelimited"))).into_response()
        }
        Fault::Withhold => {
            drop(run());
            workspace.change(|state| state.withheld += 1);
            std::future::pending().await
        }
    }
}

pub async fn respond(
    extract::State(workspace): extract::State<Workspace>,
    Path(id): Path<String>,
    Json(args): Json<Value>,
) -> (StatusCode, &'static str) {
    workspace.change(|state| {
        let Some(hook) = state.hooks.get_mut(&id).filter(|hook| hook.uses_left > 0) else {
            return (StatusCode::NOT_FOUND, "used_url");
        };
        hook.uses_left -= 1;
        if blocks::has_markdown(&args) {
            return (StatusCode::INTERNAL_SERVER_ERROR, "");
        }
        let (channel, reader) =
            (hook.channel.clone(), (args["response_type"] != "in_channel").then(|| hook.user.clone()));
        match from_app(&args, &["text", "blocks"]) {
            Ok(raw) => {
                state.add(&channel, raw, reader);
                (StatusCode::OK, "ok")
            }
            Err(code) => (StatusCode::BAD_REQUEST, code),
        }
    })
}

fn reply(outcome: Result<Value, Code>) -> Response {
    let ok = outcome.is_ok();
    let mut body = outcome.unwrap_or_else(|code| json!({ "error": code }));
    body["ok"] = ok.into();
    Json(body).into_response()
}

fn authorise(method: &str, headers: &HeaderMap) -> Result<(), Code> {
    let header = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let needed = if method == "apps.connections.open" { APP_TOKEN } else { BOT_TOKEN };
    match header.and_then(|value| value.strip_prefix("Bearer ")) {
        Some(token) if token == needed => Ok(()),
        Some(APP_TOKEN | BOT_TOKEN) => Err("not_allowed_token_type"),
        Some(_) => Err("invalid_auth"),
        None => Err("not_authed"),
    }
}

fn dispatch(state: &mut State, method: &str, args: &Value) -> Result<Value, Code> {
    if args.as_object().is_none_or(|fields| fields.values().any(Value::is_null)) {
        return Err("invalid_arguments");
    }
    match method {
        "auth.test" => Ok(json!({ "team": "Fake", "team_id": "T0FAKE", "user_id": BOT_USER, "bot_id": BOT_ID })),
        "apps.connections.open" => Ok(issue_ticket(state)),
        "chat.postMessage" => post_message(state, args),
        "chat.postEphemeral" => post_ephemeral(state, args),
        "chat.update" => update(state, args),
        "conversations.history" => history::history(state, args),
        "conversations.replies" => history::replies(state, args),
        "users.info" => user_info(state, args),
        _ => Err("unknown_method"),
    }
}

fn issue_ticket(state: &mut State) -> Value {
    let ticket = uuid::Uuid::new_v4().to_string();
    state.link.tickets.insert(ticket.clone());
    json!({ "url": format!("ws://{}/socket/{ticket}", state.address) })
}

const APPEARANCE: [&str; 5] = ["text", "blocks", "username", "icon_url", "icon_emoji"];

fn post_message(state: &mut State, args: &Value) -> Result<Value, Code> {
    let channel = state.joined_channel(args)?;
    let mut raw = from_app(args, &APPEARANCE)?;
    // Slack ignores ill-named metadata, and only warns.
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if args["metadata"]["event_type"].as_str().is_some_and(is_name) {
        raw["metadata"] = args["metadata"].clone();
    }
    if let Some(thread) = thread_of(state, &channel, args) {
        raw["thread_ts"] = thread.into();
    }
    Ok(json!({ "channel": channel.id, "ts": state.add(&channel, raw, None) }))
}

fn post_ephemeral(state: &mut State, args: &Value) -> Result<Value, Code> {
    let channel = state.joined_channel(args)?;
    let reader = args["user"].as_str().and_then(|id| state.users.get(id)).ok_or("user_not_in_channel")?.clone();
    let mut raw = from_app(args, &APPEARANCE)?;
    if let Some(thread) = args["thread_ts"].as_str() {
        if !state.history(&channel).any(|message| message.thread.as_deref() == Some(thread)) {
            // Slack accepts it, but a thread with no replies shows it to nobody.
            return Ok(json!({ "message_ts": state.next_ts() }));
        }
        raw["thread_ts"] = thread.into();
    }
    Ok(json!({ "message_ts": state.add(&channel, raw, Some(reader)) }))
}

fn update(state: &mut State, args: &Value) -> Result<Value, Code> {
    let channel = state.joined_channel(args)?;
    let old = state.history(&channel).find(|message| args["ts"] == message.ts).ok_or("message_not_found")?;
    if old.raw["bot_id"] != BOT_ID {
        return Err("cant_update_message");
    }
    let ts = old.ts.clone();
    blocks::check(args)?;
    state.update(&channel, &ts, &["text", "blocks"].map(|field| (field, args[field].clone())))?;
    Ok(json!({ "channel": channel.id, "ts": ts }))
}

fn user_info(state: &State, args: &Value) -> Result<Value, Code> {
    let user = args["user"].as_str().and_then(|id| state.users.get(id)).ok_or("user_not_found")?;
    // The display name is empty until a person sets one.
    let profile = json!({ "display_name": "", "real_name": user.name });
    Ok(json!({ "user": { "id": user.id, "name": user.id.to_lowercase(), "real_name": user.name, "profile": profile } }))
}

/// A reply to a reply joins that reply's thread. One to a message that is gone lands in the channel.
fn thread_of(state: &State, channel: &Channel, args: &Value) -> Option<String> {
    let ts = args["thread_ts"].as_str()?;
    let member = state.history(channel).find(|message| message.ts == ts || message.thread.as_deref() == Some(ts))?;
    Some(member.thread.clone().unwrap_or_else(|| ts.into()))
}

fn from_app(args: &Value, fields: &[&str]) -> Result<Value, Code> {
    blocks::check(args)?;
    let given = fields.iter().filter_map(|field| Some((*field, args.get(field)?.clone())));
    Ok(given.chain([("user", BOT_USER.into()), ("bot_id", BOT_ID.into())]).collect())
}
