//! What the workspace holds.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    net::SocketAddr,
    time::{SystemTime, UNIX_EPOCH},
};

use serde_json::{Value, json};

use super::{BOT_USER, Channel, Fault, Message, User, blocks, socket::Link};

/// One of Slack's error codes.
pub type Code = &'static str;

pub struct State {
    pub address: SocketAddr,
    pub users: BTreeMap<String, User>,
    pub rooms: BTreeMap<String, Room>,
    pub messages: Vec<Message>,
    pub hooks: HashMap<String, Hook>,
    pub link: Link,
    pub calls: Vec<String>,
    pub faults: HashMap<String, VecDeque<Fault>>,
    /// Withheld responses that no test has waited for yet.
    pub withheld: usize,
    last_micros: u128,
}

pub struct Room {
    pub channel: Channel,
    pub has_app: bool,
}

/// What stands behind a `response_url`.
pub struct Hook {
    pub user: User,
    pub channel: Channel,
    pub uses_left: u8,
}

impl State {
    pub fn new(address: SocketAddr) -> Self {
        let bot = User { id: BOT_USER.into(), name: "minga".into() };
        Self {
            address,
            users: [(bot.id.clone(), bot)].into(),
            rooms: BTreeMap::new(),
            messages: Vec::new(),
            hooks: HashMap::new(),
            link: Link::default(),
            calls: Vec::new(),
            faults: HashMap::new(),
            withheld: 0,
            last_micros: 0,
        }
    }

    pub fn next_ts(&mut self) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        self.last_micros = now.max(self.last_micros + 1);
        format!("{}.{:06}", self.last_micros / 1_000_000, self.last_micros % 1_000_000)
    }

    /// The channel that a call names, if the app is in it.
    pub fn joined_channel(&self, args: &Value) -> Result<Channel, Code> {
        let room = args["channel"].as_str().and_then(|id| self.rooms.get(id)).ok_or("channel_not_found")?;
        room.has_app.then(|| room.channel.clone()).ok_or("not_in_channel")
    }

    /// Ephemeral messages have no place in a channel's history.
    pub fn history<'a>(&'a self, channel: &'a Channel) -> impl DoubleEndedIterator<Item = &'a Message> {
        self.messages.iter().filter(move |message| message.channel == *channel && message.only_for.is_none())
    }

    /// Stores a message under a new `ts`, which it returns, and tells the app.
    pub fn add(&mut self, channel: &Channel, mut raw: Value, only_for: Option<User>) -> String {
        let ts = self.next_ts();
        raw["type"] = "message".into();
        raw["ts"] = ts.as_str().into();
        if only_for.is_none() {
            self.emit(channel, &ts, raw.clone());
        }
        self.messages.push(Message { only_for, ..self.read(channel, raw) });
        ts
    }

    /// Replaces fields of a message, and tells the app.
    pub fn update(&mut self, channel: &Channel, ts: &str, fields: &[(&str, Value)]) -> Result<(), Code> {
        let at = self.position(channel, ts)?;
        let old = self.messages[at].clone();
        let mut raw = old.raw.clone();
        fields.iter().for_each(|(name, value)| raw[*name] = value.clone());
        self.messages[at] = Message { edits: old.edits + 1, ..self.read(channel, raw.clone()) };
        self.emit_change(&old, json!({ "subtype": "message_changed", "message": raw }));
        Ok(())
    }

    pub fn remove(&mut self, channel: &Channel, ts: &str) -> Result<(), Code> {
        let old = self.messages.remove(self.position(channel, ts)?);
        self.emit_change(&old, json!({ "subtype": "message_deleted", "deleted_ts": ts }));
        Ok(())
    }

    /// Sends an event, if the app is in the channel. `about` is the id by which a test waits for its acknowledgement.
    pub fn emit(&mut self, channel: &Channel, about: &str, mut event: Value) {
        if !self.rooms.get(&channel.id).is_some_and(|room| room.has_app) {
            return;
        }
        event["channel"] = channel.id.as_str().into();
        if event["type"] == "message" {
            event["channel_type"] = if channel.is_direct() { "im" } else { "channel" }.into();
        }
        let event_id = format!("Ev{}", uuid::Uuid::new_v4().simple());
        let payload = json!({ "type": "event_callback", "team_id": "T0FAKE", "event_id": event_id, "event": event });
        self.link.send(about, "events_api", payload);
    }

    pub fn new_response_url(&mut self, user: &User, channel: &Channel) -> String {
        let id = self.hooks.len().to_string();
        let url = format!("http://{}/hooks/{id}", self.address);
        self.hooks.insert(id, Hook { user: user.clone(), channel: channel.clone(), uses_left: 5 });
        url
    }

    fn emit_change(&mut self, old: &Message, mut event: Value) {
        event["type"] = "message".into();
        event["hidden"] = true.into();
        event["ts"] = self.next_ts().into();
        event["previous_message"] = old.raw.clone();
        self.emit(&old.channel, &old.ts, event);
    }

    fn position(&self, channel: &Channel, ts: &str) -> Result<usize, Code> {
        let is_it = |message: &Message| message.ts == ts && message.channel == *channel && message.only_for.is_none();
        self.messages.iter().position(is_it).ok_or("message_not_found")
    }

    fn read(&self, channel: &Channel, raw: Value) -> Message {
        let field = |name: &str| raw[name].as_str().map(String::from);
        let author = field("user").and_then(|id| self.users.get(&id)).filter(|user| user.id != BOT_USER);
        let blocks::Shown { text, pings, buttons } = blocks::show(&raw, &self.users);
        Message {
            channel: channel.clone(),
            thread: field("thread_ts"),
            ts: field("ts").unwrap_or_default(),
            username: field("username").or(author.map(|user| user.name.clone())).unwrap_or_else(|| "Minga".into()),
            icon: field("icon_url").or(field("icon_emoji")),
            text,
            buttons,
            pings,
            only_for: None,
            edits: 0,
            raw,
        }
    }
}
