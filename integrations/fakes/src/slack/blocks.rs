//! Which messages Slack accepts, and how it shows them.

use std::collections::{BTreeMap, HashSet};

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use super::{Button, User, state::Code};

const GROUPS: [&str; 3] = ["here", "channel", "everyone"];

pub fn check(message: &Value) -> Result<(), Code> {
    let blocks = list(&message["blocks"]);
    if blocks.is_empty() && length(&message["text"]) == 0 {
        return Err("no_text");
    }
    // Slack refuses an edit of this size, and breaks a new message into several.
    if length(&message["text"]) > 4_000 {
        return Err("msg_too_long");
    }
    if blocks.iter().map(size).sum::<usize>() > 50 || !blocks.iter().all(is_valid) {
        return Err("invalid_blocks");
    }
    let markdown: usize = blocks.iter().map(|block| length(&block["text"])).sum();
    if markdown > 12_000 { Err("msg_blocks_too_long") } else { Ok(()) }
}

pub fn has_markdown(message: &Value) -> bool {
    list(&message["blocks"]).iter().any(|block| block["type"] == "markdown")
}

/// Each heading and rule in Markdown becomes a block of its own.
fn size(block: &Value) -> usize {
    let events = Parser::new(string(&block["text"]));
    1 + events.filter(|event| matches!(event, Event::Rule | Event::Start(Tag::Heading { .. }))).count()
}

fn is_valid(block: &Value) -> bool {
    match string(&block["type"]) {
        "markdown" => length(&block["text"]) > 0,
        "section" => (1..=3_000).contains(&length(&block["text"]["text"])),
        "actions" => {
            let buttons = list(&block["elements"]);
            let ids: HashSet<_> = buttons.iter().map(|button| string(&button["action_id"])).collect();
            (1..=25).contains(&buttons.len()) && ids.len() == buttons.len() && buttons.iter().all(is_valid_button)
        }
        _ => false,
    }
}

fn is_valid_button(button: &Value) -> bool {
    button["type"] == "button"
        && button["text"]["type"] == "plain_text"
        && (1..=75).contains(&length(&button["text"]["text"]))
        && length(&button["value"]) <= 2_000
        && length(&button["action_id"]) <= 255
        && button.get("style").is_none_or(|style| style == "primary" || style == "danger")
}

pub struct Shown {
    pub text: String,
    pub pings: Vec<String>,
    pub buttons: Vec<Button>,
}

pub fn show(message: &Value, users: &BTreeMap<String, User>) -> Shown {
    let mut reader = Reader { users, pings: Vec::new() };
    let notification = reader.prose(string(&message["text"]));
    let blocks = list(&message["blocks"]);
    let parts = blocks.iter().filter_map(|block| match string(&block["type"]) {
        "markdown" => Some(reader.markdown(string(&block["text"]))),
        "section" => Some(reader.prose(string(&block["text"]["text"]))),
        _ => None,
    });
    let text = if blocks.is_empty() { notification } else { parts.collect::<Vec<_>>().join("\n") };
    let buttons = blocks.iter().flat_map(|block| list(&block["elements"])).map(|button| Button {
        label: string(&button["text"]["text"]).into(),
        style: button["style"].as_str().map(Into::into),
        action_id: string(&button["action_id"]).into(),
        value: string(&button["value"]).into(),
    });
    Shown { text, pings: reader.pings, buttons: buttons.collect() }
}

struct Reader<'a> {
    users: &'a BTreeMap<String, User>,
    pings: Vec<String>,
}

impl Reader<'_> {
    /// Code is shown as it was sent.
    fn markdown(&mut self, markdown: &str) -> String {
        let (mut shown, mut done) = (String::new(), 0);
        for (event, range) in Parser::new(markdown).into_offset_iter() {
            if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
                shown += &self.prose(&markdown[done..range.start]);
                done = range.end;
                shown += &markdown[range];
            }
        }
        shown + &self.prose(&markdown[done..])
    }

    fn prose(&mut self, text: &str) -> String {
        // Slack acts on a bare `@here` in some kinds of text. The fake assumes that it does in all.
        GROUPS.iter().filter(|group| text.contains(&format!("@{group}"))).for_each(|group| self.ping(group));
        let mut pieces = text.split('<');
        let mut shown = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            shown += &self.mention(piece).unwrap_or_else(|| format!("<{piece}"));
        }
        shown.replace('\u{2060}', "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    }

    /// `piece` is what follows a `<`.
    fn mention(&mut self, piece: &str) -> Option<String> {
        let (token, rest) = piece.strip_prefix(['@', '!'])?.split_once('>')?;
        let id = token.split('|').next()?;
        let name = self.users.get(id).map_or(id, |user| &user.name);
        self.ping(name);
        Some(format!("@{name}{rest}"))
    }

    fn ping(&mut self, name: &str) {
        if !self.pings.iter().any(|pinged| pinged == name) {
            self.pings.push(name.into());
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn length(value: &Value) -> usize {
    string(value).chars().count()
}
