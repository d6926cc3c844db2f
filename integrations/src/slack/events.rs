//! Slack's envelopes as [`Inbound`] events. Only the fields in use are read, so that no other can spoil an event.

use minga_core::{
    ids::{AccountId, ChannelId, SurfaceKind},
    ports::surface::{Event, Inbound, Place},
};
use serde::Deserialize;
use serde_json::Value;

use super::{api::Identity, mrkdwn::to_markdown, render::parse_button_value};

/// Slack's own assistant, which writes as a user and has no bot id.
const SLACKBOT: &str = "USLACKBOT";

/// `None` for whatever is not a person's message, command or press.
pub fn translate(kind: &str, envelope: &str, payload: &Value, bot: &Identity) -> serde_json::Result<Option<Inbound>> {
    let event = &payload["event"];
    Ok(match kind {
        "events_api" if event["type"] == "message" || event["type"] == "app_mention" => {
            MessageEvent::deserialize(event)?.translate(bot)
        }
        "slash_commands" => Some(SlashCommand::deserialize(payload)?.translate(envelope, bot)),
        "interactive" if payload["type"] == "block_actions" => BlockActions::deserialize(payload)?.translate(envelope),
        _ => None,
    })
}

#[derive(Deserialize)]
struct MessageEvent {
    channel: String,
    /// For an edit or a deletion, this describes the act and not the message.
    #[serde(flatten)]
    outer: Message,
    message: Option<Message>,
    previous_message: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    ts: String,
    thread_ts: Option<String>,
    subtype: Option<String>,
    user: Option<String>,
    bot_id: Option<String>,
    text: Option<String>,
}

impl MessageEvent {
    fn translate(self, bot: &Identity) -> Option<Inbound> {
        let subtype = self.outer.subtype.as_deref();
        // Deleting a message that has replies leaves a tombstone, and is reported as a change.
        let buried = self.message.as_ref().is_some_and(|message| message.subtype.as_deref() == Some("tombstone"));
        let (message, key, event) = if subtype == Some("message_deleted") || buried {
            let old = self.previous_message.as_ref()?;
            (old, format!("{}:deleted", old.ts), Event::Deleted { id: old.ts.clone() })
        } else if subtype == Some("message_changed") {
            // A link's preview or a new reply is also a change, but leaves the text as it was.
            let old_text = self.previous_message.as_ref().map(|old| &old.text);
            let new = self.message.as_ref().filter(|new| old_text != Some(&new.text))?;
            let event = Event::Edited { id: new.ts.clone(), text: new.markdown(bot) };
            (new, format!("{}:edited:{}", new.ts, self.outer.ts), event)
        } else {
            // A mention arrives as both `message` and `app_mention`, which share only their channel and `ts`.
            let new = &self.outer;
            (new, new.ts.clone(), Event::Message { id: new.ts.clone(), text: new.markdown(bot) })
        };
        let own_thread = (!is_direct(&self.channel)).then(|| message.ts.clone());
        let thread = parent(message.thread_ts.clone(), &message.ts).or(own_thread);
        Some(inbound(&key, message.person(bot)?, &self.channel, thread, event))
    }
}

impl Message {
    /// The author, unless a bot wrote it or it is a notice such as "joined the channel".
    fn person(&self, bot: &Identity) -> Option<&str> {
        let written = matches!(self.subtype.as_deref(), None | Some("file_share" | "thread_broadcast" | "me_message"));
        self.user.as_deref().filter(|user| written && self.bot_id.is_none() && ![SLACKBOT, &bot.user_id].contains(user))
    }

    fn markdown(&self, bot: &Identity) -> String {
        to_markdown(self.text.as_deref().unwrap_or_default(), &bot.user_id)
    }
}

#[derive(Deserialize)]
struct SlashCommand {
    channel_id: String,
    user_id: String,
    text: Option<String>,
    trigger_id: Option<String>,
    response_url: Option<String>,
}

impl SlashCommand {
    fn translate(self, envelope: &str, bot: &Identity) -> Inbound {
        let key = format!("command:{}", self.trigger_id.as_deref().unwrap_or(envelope));
        let line = to_markdown(self.text.as_deref().unwrap_or_default(), &bot.user_id);
        inbound(&key, &self.user_id, &self.channel_id, None, Event::Command { line, reply_token: self.response_url })
    }
}

#[derive(Deserialize)]
struct BlockActions {
    user: Id,
    channel: Id,
    #[serde(default)]
    container: Container,
    /// Absent if the button is on an ephemeral message.
    message: Option<PressedMessage>,
    actions: Vec<Action>,
    trigger_id: Option<String>,
    response_url: Option<String>,
}

#[derive(Deserialize)]
struct Id {
    id: String,
}

#[derive(Default, Deserialize)]
struct Container {
    message_ts: Option<String>,
    thread_ts: Option<String>,
}

#[derive(Deserialize)]
struct PressedMessage {
    thread_ts: Option<String>,
}

#[derive(Deserialize)]
struct Action {
    value: Option<String>,
}

impl BlockActions {
    fn translate(self, envelope: &str) -> Option<Inbound> {
        let (project, command) = parse_button_value(self.actions.first()?.value.as_deref()?)?;
        let key = format!("press:{}", self.trigger_id.as_deref().unwrap_or(envelope));
        let thread_ts = self.container.thread_ts.or(self.message.and_then(|message| message.thread_ts));
        let thread = parent(thread_ts, self.container.message_ts.as_deref().unwrap_or_default());
        let event = Event::Press { command: command.to_owned(), project, reply_token: self.response_url };
        Some(inbound(&key, &self.user.id, &self.channel.id, thread, event))
    }
}

fn inbound(key: &str, user: &str, channel: &str, thread: Option<String>, event: Event) -> Inbound {
    let place = Place { channel: ChannelId::new(SurfaceKind::Slack, channel), thread };
    let key = format!("{}:{key}", place.channel);
    Inbound { key, from: AccountId::new(SurfaceKind::Slack, user), place, direct: is_direct(channel), event }
}

/// A top-level message that has replies names itself as its thread.
fn parent(thread_ts: Option<String>, ts: &str) -> Option<String> {
    thread_ts.filter(|thread| thread != ts)
}

/// The id is the only sign that every kind of event carries.
fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}
