//! Changes in words, for cards, receipts, wakes and the log.

use serde_json::Value;
use similar::TextDiff;

use super::{Delta, FieldChange};
use crate::{
    ids::Thing,
    store::journal::{COMMENT, CREATED, Entry, FIRED, NUMBER, OUTCOME, OUTPUT, OVERDUE},
    text::{escape, fenced},
    views::{quote, titled},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tense {
    /// With all that a new thing would hold. New things go by their titles, since they have no refs yet.
    Proposed,
    Done,
}

/// Fields that hold prose, which is shown as a quotation or a diff.
const PROSE: &[&str] = &["spec", "checks", "brief", "mission", "instructions", "text"];
const PEOPLE: &[&str] = &["owner", "assignee", "keeper", "agent"];
const REFS: &[&str] = &["milestone", "parent", "after", "goal"];

/// One block of Markdown for each thing that changed in a way that people care about.
pub fn describe(deltas: &[Delta], tense: Tense) -> Vec<String> {
    let unborn: Vec<&Delta> = deltas.iter().filter(|delta| delta.created && tense == Tense::Proposed).collect();
    deltas.iter().filter_map(|delta| block(delta, tense, &unborn)).collect()
}

/// The reply to a command that made these changes.
pub fn summary(deltas: &[Delta]) -> String {
    match &describe(deltas, Tense::Done)[..] {
        [] => "Nothing changed, because that is so already.".into(),
        [only] => only.clone(),
        several => bullets(several),
    }
}

/// The entries that one act wrote about one thing.
pub fn describe_entries(entries: &[Entry], title: String) -> Vec<String> {
    let Some(first) = entries.first() else { return Vec::new() };
    let mut delta = Delta { thing: first.thing.clone(), title, created: false, fields: Vec::new() };
    let mut notes = Vec::new();
    for entry in entries {
        let about = label(&delta, false);
        match entry.field.as_str() {
            CREATED => delta.created = true,
            COMMENT => notes.push(format!("Commented on {about}\n{}", quote(&crate::text::clip(entry.text(), 300)))),
            OUTPUT => notes.push(format!("Attached {} to {about}", escape(entry.text()))),
            NUMBER => notes.push(format!("Recorded {} for {about}", entry.after["value"])),
            OVERDUE => notes.push(format!("{about} has passed its due date, {}", entry.text())),
            FIRED if entry.after["skipped"] == 0 => notes.push(format!("{about} fired")),
            FIRED => notes.push(format!("{about} fired, and firings were skipped: {}", entry.after["skipped"])),
            OUTCOME => notes.push(format!("{about}: {}", entry.text())),
            field => delta.fields.push(FieldChange {
                field: field.into(),
                before: entry.before.0.clone(),
                after: entry.after.0.clone(),
            }),
        }
    }
    block(&delta, Tense::Done, &[]).into_iter().chain(notes).collect()
}

/// The blocks as a list. Quotations and diffs stand between its entries, where every surface can show them.
pub fn bullets(blocks: &[String]) -> String {
    let entries = blocks.iter().map(|block| format!("- {block}{}", if block.contains('\n') { "\n" } else { "" }));
    entries.collect::<Vec<_>>().join("\n").trim_end().into()
}

fn block(delta: &Delta, tense: Tense, unborn: &[&Delta]) -> Option<String> {
    let deed = deed(delta);
    let told = |change: &&FieldChange| match change.field.as_str() {
        "state" => delta.created && change.after == "triage",
        "title" | "active" | "keeper" if delta.created => false,
        field => deed.is_none_or(|deed| deed.field != field),
    };
    let (prose, short): (Vec<_>, Vec<_>) =
        delta.visible().filter(told).partition(|change| PROSE.contains(&&*change.field));
    if deed.is_none() && prose.is_empty() && short.is_empty() {
        return None;
    }

    let verbs = deed.map_or(("Edit", "Edited"), |deed| deed.verbs);
    let verb = if tense == Tense::Proposed { verbs.0 } else { verbs.1 };
    if let (Thing::Project, [brief], []) = (&delta.thing, &prose[..], &short[..]) {
        return Some(format!("{verb} the brief\n\n{}", diff(brief)));
    }
    let mut text = format!("{verb} {}", label(delta, delta.created && tense == Tense::Proposed));
    let details: Vec<String> = short.into_iter().map(|change| detail(change, delta.created, unborn)).collect();
    if !details.is_empty() {
        text += &format!(": {}", details.join(", "));
    }
    for change in prose {
        match (delta.created, tense) {
            (false, _) => text += &format!("\n\nThe {}:\n{}", change.field, diff(change)),
            (true, Tense::Proposed) => text += &format!("\n\nIts {}:\n{}", change.field, quote(&lines(&change.after))),
            (true, Tense::Done) => {}
        }
    }
    Some(text)
}

/// A change that has a verb of its own.
#[derive(Clone, Copy)]
struct Deed {
    /// The field that the verb speaks for.
    field: &'static str,
    verbs: (&'static str, &'static str),
}

fn deed(delta: &Delta) -> Option<Deed> {
    let deed = |field, proposed, done| Some(Deed { field, verbs: (proposed, done) });
    if delta.created {
        return if matches!(delta.thing, Thing::Agent(_)) {
            deed("", "Hire", "Hired")
        } else {
            deed("", "Add", "Added")
        };
    }
    let state = delta.field("state").and_then(|change| change.before.as_str().zip(change.after.as_str()));
    let became = |field, value: Value| delta.field(field).is_some_and(|change| change.after == value);
    match state {
        Some((_, "done")) => deed("state", "Close", "Closed"),
        Some((_, "cancelled")) => deed("state", "Cancel", "Cancelled"),
        Some(("done" | "cancelled", _)) => deed("state", "Reopen", "Reopened"),
        Some(("running", "blocked")) => deed("state", "Stop work on", "Stopped work on"),
        Some((_, "blocked")) => deed("state", "Block", "Blocked"),
        Some(("blocked", _)) => deed("state", "Unblock", "Unblocked"),
        Some(("review" | "approval", "ready" | "triage")) => deed("state", "Send back", "Sent back"),
        Some(("running", "ready" | "triage")) => deed("state", "Interrupt work on", "Interrupted work on"),
        Some((_, "running")) => deed("state", "Start work on", "Started work on"),
        Some(("running", _)) => deed("state", "Finish work on", "Finished work on"),
        Some((_, "approval")) => deed("state", "Pass", "Passed"),
        _ if became("closed", true.into()) => deed("closed", "Close", "Closed"),
        _ if became("active", false.into()) => deed("active", "Close", "Closed"),
        _ if became("active", true.into()) => deed("active", "Reopen", "Reopened"),
        _ if became("lane", "now".into()) => deed("", "Start", "Started"),
        _ if became("paused", true.into()) => deed("paused", "Pause", "Paused"),
        _ if became("paused", false.into()) => deed("paused", "Resume", "Resumed"),
        _ if became("retired", true.into()) => deed("retired", "Retire", "Retired"),
        _ if became("removed", true.into()) => deed("removed", "Remove", "Removed"),
        _ => None,
    }
}

fn label(delta: &Delta, unborn: bool) -> String {
    match &delta.thing {
        Thing::Routine(_) if unborn => "a routine".into(),
        Thing::Goal(_) if unborn => titled("the goal", &delta.title),
        Thing::Milestone(_) if unborn => titled("the milestone", &delta.title),
        Thing::Item(_) if unborn => titled("the item", &delta.title),
        thing if delta.title.is_empty() => thing.shown(),
        thing => titled(thing, &delta.title),
    }
}

fn detail(change: &FieldChange, created: bool, unborn: &[&Delta]) -> String {
    let field = change.field.replace('_', " ");
    let show = |value| shown(&change.field, value, unborn);
    match &change.after {
        _ if change.field == "state" => "in triage".into(),
        Value::Bool(true) => field,
        Value::Bool(false) => format!("no longer {field}"),
        after if created => format!("{field} {}", show(after)),
        after => format!("{field} {} → {}", show(&change.before), show(after)),
    }
}

fn shown(field: &str, value: &Value, unborn: &[&Delta]) -> String {
    match value {
        Value::Array(values) if !values.is_empty() => {
            values.iter().map(|value| shown(field, value, unborn)).collect::<Vec<_>>().join(" and ")
        }
        Value::Null | Value::Array(_) => "none".into(),
        Value::String(name) if PEOPLE.contains(&field) => format!("@{name}"),
        Value::String(text) => {
            match unborn.iter().find(|new| REFS.contains(&field) && new.thing.to_string() == *text) {
                Some(new) => format!("“{}”", escape(&new.title)),
                None if field == "cron" => format!("`{text}`"),
                None if field == "title" => format!("“{}”", escape(text)),
                None => escape(text),
            }
        }
        other => other.to_string(),
    }
}

fn lines(value: &Value) -> String {
    match value {
        Value::Array(checks) => checks.iter().filter_map(Value::as_str).map(|check| format!("- {check}\n")).collect(),
        Value::String(text) if !text.is_empty() => format!("{text}\n"),
        _ => String::new(),
    }
}

fn diff(change: &FieldChange) -> String {
    let (before, after) = (lines(&change.before), lines(&change.after));
    let hunks = TextDiff::from_lines(before.as_str(), after.as_str()).unified_diff().context_radius(1).to_string();
    let lines = hunks.lines().skip(1).map(|line| if line.starts_with("@@") { " …" } else { line });
    fenced("diff", &lines.collect::<Vec<_>>().join("\n"))
}
