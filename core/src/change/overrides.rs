//! What a person changed, they changed on purpose. Only a newer message from a person lets an agent go against it.

use super::{Aside, Change, Proposer};
use crate::{
    cards::Subject,
    ctx::Ctx,
    error::Result,
    ids::{Seq, Thing},
    journal::{Delta, FieldChange, same, shown},
    store::{cards::CardState, journal::Entry},
};

/// Why the change would go against a person's act, if it would.
pub(super) async fn find(ctx: &Ctx, proposer: &Proposer, change: &Change) -> Result<Option<String>> {
    let since = proposer.told_at;
    let mut reason = rejected_card(ctx, change, since).await?;
    for delta in &change.deltas {
        if reason.is_none() {
            reason =
                if delta.created { made_again(ctx, delta, since).await? } else { put_back(ctx, delta, since).await? };
        }
    }
    Ok(reason.map(|reason| {
        format!("{reason} That was on purpose: plan around it, or use `say` to explain why you would do otherwise.")
    }))
}

/// What makes two changes the same proposal, however their details are worded.
pub fn gist(change: &Change) -> Vec<String> {
    let of_delta = |delta: &Delta| -> Vec<String> {
        if delta.created && !delta.title.is_empty() {
            return vec![format!("add {}", delta.title.to_lowercase())];
        }
        delta.visible().map(|change| format!("{} {} {}", delta.thing, change.field, change.after)).collect()
    };
    let sent = change.asides.iter().filter_map(|aside| match aside {
        Aside::Announcement(text) => Some(text.clone()),
        Aside::Comment(_) => None,
    });
    change.deltas.iter().flat_map(of_delta).chain(sent).collect()
}

async fn rejected_card(ctx: &Ctx, change: &Change, since: Seq) -> Result<Option<String>> {
    let gist = gist(change);
    let rejected = ctx.db.cards(ctx.id(), CardState::Declined).await?.into_iter().find(|card| {
        card.seq > since
            && matches!(&*card.subject, Subject::Change(old) if old.gist.iter().all(|fact| gist.contains(fact)))
    });
    Ok(rejected.map(|card| format!("This repeats {}. {}", card.id, card.outcome)))
}

async fn put_back(ctx: &Ctx, delta: &Delta, since: Seq) -> Result<Option<String>> {
    for change in delta.visible() {
        let earlier = earlier_changes(ctx, &delta.thing, &change.field, since).await?;
        let act = match change.field.as_str() {
            // A state moves on by itself, and a person's say in it ends when it does.
            "state" => earlier.last().filter(|act| act.by_person() && reverses_state(act, change)),
            _ => earlier.iter().rfind(|act| act.by_person()).filter(|act| same(&act.before, &change.after)),
        };
        if let Some(act) = act {
            let value = crate::text::clip(&act.after.to_string(), 80).into_owned();
            return Ok(Some(format!(
                "{} set the {} of {} to {value}.",
                shown(&act.actor),
                change.field,
                delta.thing.shown()
            )));
        }
    }
    Ok(None)
}

fn reverses_state(act: &Entry, change: &FieldChange) -> bool {
    let is = |value: &serde_json::Value, states: &[&str]| states.iter().any(|state| value == state);
    let stopped = *act.before == "running" && *act.after == "blocked" || is(&act.after, &["done", "cancelled"]);
    let reopened = is(&act.before, &["done", "cancelled"]);
    stopped && is(&change.after, &["triage", "ready", "approval"]) || reopened && *act.before == change.after
}

/// A new thing with the title of one that a person cancelled, closed or undid.
async fn made_again(ctx: &Ctx, delta: &Delta, since: Seq) -> Result<Option<String>> {
    let (db, project) = (&ctx.db, ctx.id());
    let (field, ended): (_, Vec<(Thing, String)>) = match delta.thing {
        Thing::Item(_) => {
            let cancelled = db.cancelled_items(project, &delta.title).await?.into_iter();
            ("state", cancelled.map(|item| (Thing::Item(item.id), item.title)).collect())
        }
        Thing::Milestone(_) => {
            let closed = db.milestones(project).await?.into_iter().filter(|milestone| milestone.closed);
            ("closed", closed.map(|milestone| (Thing::Milestone(milestone.id), milestone.title)).collect())
        }
        Thing::Goal(_) => {
            let closed = db.goals(project).await?.into_iter().filter(|goal| !goal.active);
            ("active", closed.map(|goal| (Thing::Goal(goal.id), goal.title)).collect())
        }
        _ => return Ok(None),
    };
    for (thing, _) in ended.iter().filter(|(_, title)| title.to_lowercase() == delta.title.to_lowercase()) {
        if let Some(act) = earlier_changes(ctx, thing, field, since).await?.pop().filter(Entry::by_person) {
            return Ok(Some(format!("{} ended {thing}, which had this title.", shown(&act.actor))));
        }
    }
    Ok(None)
}

/// Without those of the change that is being judged, which are in the journal already.
async fn earlier_changes(ctx: &Ctx, thing: &Thing, field: &str, since: Seq) -> Result<Vec<Entry>> {
    let mut entries = ctx.db.changes(ctx.id(), thing, Some(field), since).await?;
    entries.retain(|entry| entry.seq < ctx.seq());
    Ok(entries)
}
