//! A [`Post`] as Slack's text and blocks. Slack has no list of allowed mentions, so whatever could ping is defused.

use std::ops::Range;

use minga_core::{
    ids::{ProjectId, SurfaceKind},
    ports::surface::{Button, ButtonStyle, Ping, Post},
    text,
};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// Well under [`MARKDOWN_BLOCK`], because escapes and pings make text longer.
pub const POST_LIMIT: usize = 8_000;
const MARKDOWN_BLOCK: usize = 12_000;
const SECTION: usize = 3_000;
/// However it is counted, this many characters stay within the 4,000 that an edit allows.
const NOTIFICATION: usize = 1_000;
const BUTTON_LABEL: usize = 75;
const BUTTONS_IN_A_ROW: usize = 25;
/// Invisible, and keeps `@here` from being read as one word.
const WORD_JOINER: char = '\u{2060}';

#[derive(Clone, Copy)]
pub enum Format {
    Markdown,
    /// For where Slack does not take a Markdown block.
    Plain,
}

/// The fields that say what a message shows. Every way of sending and editing takes them.
pub fn content(post: &Post, format: Format) -> Value {
    let plain = plain(post);
    let mut blocks = match format {
        _ if post.text.trim().is_empty() => Vec::new(),
        Format::Markdown => vec![json!({ "type": "markdown", "text": markdown(post) })],
        Format::Plain => text::split(&plain, SECTION).iter().map(|text| section(text)).collect(),
    };
    blocks.extend(post.project.into_iter().flat_map(|project| button_rows(project, &post.buttons)));
    json!({ "text": text::clip(&plain, NOTIFICATION), "blocks": blocks, "parse": "none" })
}

pub fn parse_button_value(value: &str) -> Option<(ProjectId, &str)> {
    let (project, command) = value.split_once(':')?;
    Some((ProjectId(project.parse().ok()?), command))
}

fn button_rows(project: ProjectId, buttons: &[Button]) -> Vec<Value> {
    let elements: Vec<Value> = buttons.iter().enumerate().map(|(nth, each)| button(project, nth, each)).collect();
    elements.chunks(BUTTONS_IN_A_ROW).map(|row| json!({ "type": "actions", "elements": row })).collect()
}

fn button(project: ProjectId, nth: usize, button: &Button) -> Value {
    let mut element = json!({
        "type": "button",
        "action_id": format!("button-{nth}"),
        "text": { "type": "plain_text", "text": text::clip(&button.label, BUTTON_LABEL) },
        "value": format!("{project}:{}", button.command),
    });
    match button.style {
        ButtonStyle::Plain => {}
        ButtonStyle::Primary => element["style"] = "primary".into(),
        ButtonStyle::Danger => element["style"] = "danger".into(),
    }
    element
}

fn section(text: &str) -> Value {
    json!({ "type": "section", "text": { "type": "mrkdwn", "text": text, "verbatim": true } })
}

/// Outside a Markdown block, Slack acts on its tokens even in code.
fn plain(post: &Post) -> String {
    let escaped = text::plain(&post.text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    defuse(&escaped, &post.pings, &[], "&lt;")
}

fn markdown(post: &Post) -> String {
    let code = code_ranges(&post.text);
    let escaped = defuse(&post.text, &post.pings, &code, "&lt;");
    // Text that is mostly angle brackets outgrows the block when escaped. A look-alike takes no more room.
    if escaped.chars().count() > MARKDOWN_BLOCK { defuse(&post.text, &post.pings, &code, "‹") } else { escaped }
}

fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    let is_code =
        |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    events.filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}

/// Makes the listed pings live and everything else inert, leaving `code` as it is.
fn defuse(source: &str, pings: &[Ping], code: &[Range<usize>], angle: &str) -> String {
    let mut live = live_mentions(source, pings).into_iter().peekable();
    let mut out = String::with_capacity(source.len());
    let mut at = 0;
    while let Some(c) = source[at..].chars().next() {
        let (start, after) = (at, &source[at + c.len_utf8()..]);
        let mention = live.next_if(|(range, _)| range.start == start);
        at += c.len_utf8();
        match (c, mention) {
            ('<' | '@', _) if code.iter().any(|range| range.contains(&start)) => out.push(c),
            (_, Some((range, user))) => {
                out.push_str(&format!("<@{user}>"));
                at = range.end;
            }
            ('<', _) if could_open_token(after) => {
                // Markdown's own escape would now apply to the `&` of the entity.
                if out.chars().rev().take_while(|c| *c == '\\').count() % 2 == 1 {
                    out.pop();
                }
                out.push_str(angle);
            }
            ('@', _) if names_everyone(&out, after) => out.extend([c, WORD_JOINER]),
            _ => out.push(c),
        }
    }
    out
}

fn live_mentions<'a>(source: &str, pings: &'a [Ping]) -> Vec<(Range<usize>, &'a str)> {
    // An owner types an account's id, so it could hold anything.
    let is_user = |ping: &&Ping| {
        ping.account.surface == SurfaceKind::Slack && ping.account.id.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let user = |name| pings.iter().filter(is_user).find(|ping| ping.name == name).map(|ping| ping.account.id.as_str());
    text::mentions(source).into_iter().filter_map(|mention| Some((mention.range, user(mention.name)?))).collect()
}

/// Comparisons and links in angle brackets are harmless.
fn could_open_token(after: &str) -> bool {
    ![" ", "=", "https://", "http://"].iter().any(|harmless| after.starts_with(harmless))
}

fn names_everyone(before: &str, after: &str) -> bool {
    let in_address = before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || before.rsplit(char::is_whitespace).next().is_some_and(|word| word.contains("://") && word.ends_with('/'));
    let word = after.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    !in_address && ["here", "channel", "everyone"].iter().any(|group| word.eq_ignore_ascii_case(group))
}
