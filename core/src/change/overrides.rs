//! What a person changed, they changed on purpose. Only a newer message from a person lets an agent go against it.

use super::{Aside, Change, Proposer, gate::Effect};
use crate::{
    cards::Subject,
    ctx::Ctx,
    error::Result,
    ids::{Seq, Thing},
    journal::{Delta, FieldChange, Tense, bullets, same, shown},
    store::{
        cards::{Card, CardState},
        journal::{ActorKind, Entry},
    },
    text::clip,
};

/// The ways in which a change would go against people's acts.
pub(super) async fn find(ctx: &Ctx, proposer: &Proposer, change: &Change) -> Result<Vec<Effect>> {
    let since = proposer.told_at;
    let mut effects = Vec::from_iter(rejected_card(ctx, change, since).await?);
    for delta in &change.deltas {
        let act =
            if delta.created { made_again(ctx, delta, since).await? } else { put_back(ctx, delta, since).await? };
        effects.extend(act.map(on_purpose));
    }
    Ok(effects)
}

fn on_purpose(act: String) -> Effect {
    Effect::Overrides(format!(
        "{act} That was on purpose: plan around it, or use `say` to explain why you would do otherwise."
    ))
}

/// The facts of a change, however their details are worded. New things go by their titles, since the same proposal
/// would give them other refs on another day.
pub fn gist(change: &Change) -> Vec<String> {
    let is_new = |delta: &&Delta| delta.created && !delta.title.is_empty();
    let by_title = |fact: String, new: &Delta| fact.replace(&format!("\"{}\"", new.thing), &new.title.to_lowercase());
    let of_delta = |delta: &Delta| -> Vec<String> {
        if is_new(&delta) {
            return vec![format!("add {}", delta.title.to_lowercase())];
        }
        if let (Thing::Routine(_), Some(text)) = (&delta.thing, delta.field("text")) {
            return vec![format!("add routine {}", text.after)];
        }
        let facts = delta.visible().map(|change| format!("{} {} {}", delta.thing, change.field, change.after));
        facts.map(|fact| change.deltas.iter().filter(is_new).fold(fact, by_title)).collect()
    };
    let sent = change.asides.iter().filter_map(|aside| match aside {
        Aside::Announcement(text) => Some(text.clone()),
        Aside::Comment(_) => None,
    });
    change.deltas.iter().flat_map(of_delta).chain(sent).collect()
}

/// The same proposal is refused. A part or a variant of it may be what the person wants, and that is theirs to say.
async fn rejected_card(ctx: &Ctx, change: &Change, since: Seq) -> Result<Option<Effect>> {
    let (gist, steps) = (gist(change), bullets(&change.describe(Tense::Proposed)));
    let mut rejected = ctx.db.cards(ctx.id(), CardState::Declined).await?;
    rejected.retain(|card| card.seq > since && gist_of(card).iter().any(|fact| gist.contains(fact)));
    Ok(match rejected.iter().find(|card| gist_of(card) == gist && card.body.ends_with(&steps)) {
        Some(card) => Some(on_purpose(format!("This repeats {}. {}\n", card.id, card.outcome))),
        None => rejected
            .first()
            .map(|card| Effect::Bypass(format!("This repeats part of {}, which was rejected.", card.id))),
    })
}

fn gist_of(card: &Card) -> &[String] {
    if let Subject::Change(proposal) = &*card.subject { &proposal.gist } else { &[] }
}

async fn put_back(ctx: &Ctx, delta: &Delta, since: Seq) -> Result<Option<String>> {
    // Approving an agent's proposal does not stop that agent from proposing its sequel.
    let is_own_act = |entry: &&Entry| entry.by_person() && entry.card.is_none();
    for change in delta.visible() {
        let earlier = earlier_changes(ctx, &delta.thing, &change.field, since).await?;
        let act = if change.field == "state" {
            // A person's say in a state lasts until work has moved it on.
            let last = earlier.iter().rfind(|entry| entry.actor_kind != ActorKind::Agent);
            last.filter(is_own_act).filter(|act| reverses_state(act, change))
        } else {
            let left_behind = earlier.iter().filter(is_own_act).any(|act| same(&act.before, &change.after));
            earlier.iter().rfind(is_own_act).filter(|last| left_behind && !same(&last.after, &change.after))
        };
        if let Some(act) = act {
            let (who, value) = (shown(&act.actor), act.after.to_string());
            return Ok(Some(format!(
                "{who} set the {} of {} to {}.",
                change.field,
                delta.thing.shown(),
                clip(&value, 80)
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
