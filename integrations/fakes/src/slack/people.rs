//! What people do. Each act returns an id, by which a test can wait for its acknowledgement or lose it.

use serde_json::{Value, json};

use super::{BOT_USER, Channel, FakeSlack, Message, User, state::State};

impl FakeSlack {
    /// Returns the message's `ts`. Write the text as a person types it: `@minga` and users' names become mentions.
    pub fn say(&self, user: &User, channel: &Channel, text: &str) -> String {
        self.write(user, channel, None, text)
    }

    pub fn reply(&self, user: &User, channel: &Channel, thread: &str, text: &str) -> String {
        self.write(user, channel, Some(thread), text)
    }

    pub fn edit(&self, channel: &Channel, ts: &str, text: &str) {
        let edit = |state: &mut State| state.update(channel, ts, &[("text", encode(state, text).into())]);
        self.workspace.change(edit).expect("the message to edit");
    }

    pub fn delete(&self, channel: &Channel, ts: &str) {
        self.workspace.change(|state| state.remove(channel, ts)).expect("the message to delete");
    }

    /// Types `/minga` and this line. The line may also start with `/minga` itself.
    pub fn slash(&self, user: &User, channel: &Channel, line: &str) -> String {
        self.workspace.change(|state| {
            let id = state.next_ts();
            let payload = json!({
                "command": "/minga",
                "text": encode(state, line.strip_prefix("/minga").unwrap_or(line).trim()),
                "user_id": user.id,
                "channel_id": channel.id,
                "trigger_id": id,
                "response_url": state.new_response_url(user, channel),
            });
            state.link.send(&id, "slash_commands", payload);
            id
        })
    }

    /// Presses a button on this copy of a message, even if the message has changed since.
    #[track_caller]
    pub fn press(&self, user: &User, message: &Message, label: &str) -> String {
        let Some(button) = message.buttons.iter().find(|button| button.label == label) else {
            panic!("there is no button {label:?} on: {message}");
        };
        assert!(message.only_for.as_ref().is_none_or(|reader| reader == user), "{} cannot see: {message}", user.name);
        self.workspace.change(|state| {
            let id = state.next_ts();
            let has_replies = state.history(&message.channel).any(|other| other.thread.as_ref() == Some(&message.ts));
            let thread_ts = message.thread.as_ref().or(has_replies.then_some(&message.ts));
            let payload = json!({
                "type": "block_actions",
                "user": { "id": user.id },
                "channel": { "id": message.channel.id },
                "container": { "type": "message", "message_ts": message.ts, "thread_ts": thread_ts },
                "message": message.only_for.is_none().then_some(&message.raw),
                "actions": [{ "type": "button", "action_id": button.action_id, "value": button.value, "action_ts": id }],
                "trigger_id": id,
                "response_url": state.new_response_url(user, &message.channel),
            });
            state.link.send(&id, "interactive", payload);
            id
        })
    }

    /// A message from another app, with any further fields such as `metadata`.
    pub fn other_bot_says(&self, channel: &Channel, text: &str, mut fields: Value) -> String {
        fields["bot_id"] = "B0OTHER".into();
        fields["user"] = "U0OTHER".into();
        fields["username"] = "Other bot".into();
        self.workspace.change(|state| add_typed(state, channel, fields, text))
    }

    /// Sends any event, for the shapes that the methods above do not make.
    pub fn send_event(&self, channel: &Channel, event: Value) -> String {
        self.workspace.change(|state| {
            let id = state.next_ts();
            state.emit(channel, &id, event);
            id
        })
    }

    fn write(&self, user: &User, channel: &Channel, thread: Option<&str>, text: &str) -> String {
        let mut raw = json!({ "user": user.id });
        if let Some(thread) = thread {
            raw["thread_ts"] = thread.into();
        }
        self.workspace.change(|state| add_typed(state, channel, raw, text))
    }
}

fn add_typed(state: &mut State, channel: &Channel, mut raw: Value, typed: &str) -> String {
    let text = encode(state, typed);
    raw["text"] = text.as_str().into();
    let ts = state.add(channel, raw.clone(), None);
    if text.contains(&format!("<@{BOT_USER}>")) && !channel.is_direct() {
        raw["type"] = "app_mention".into();
        raw["ts"] = ts.as_str().into();
        state.emit(channel, &ts, raw);
    }
    ts
}

/// What Slack's composer makes of typed text.
fn encode(state: &State, typed: &str) -> String {
    let escaped = typed.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let words = escaped.split_inclusive(char::is_whitespace).map(|piece| {
        let word = piece.trim_end_matches(|c: char| c.is_whitespace() || ".,:!?".contains(c));
        let user = word.strip_prefix('@').and_then(|name| state.users.values().find(|user| user.name == name));
        match (user, &piece[word.len()..]) {
            (Some(user), rest) => format!("<@{}>{rest}", user.id),
            (None, rest) if word.starts_with("https://") || word.starts_with("http://") => format!("<{word}>{rest}"),
            (None, _) => piece.to_owned(),
        }
    });
    words.collect()
}
