//! Undo takes back what an agent created, moved or edited, as ordinary steps of the person who asks.

use serde_json::{Value, json};

use crate::{
    change::{self, GoalFields, OnItem, Step},
    ctx::Ctx,
    error::{Error, Result, refusal, refuse},
    ids::{Seq, Thing, UndoRef},
    journal::{Delta, Edit, FieldChange, Tense, bullets, describe, same, shown},
    store::{Packed, journal::Entry, people::Person, undos::Undo},
};

/// In the order in which they are restored: an item's parent decides its milestone.
const RESTORABLE: &[&str] = &[
    "parent",
    "milestone",
    "title",
    "spec",
    "checks",
    "after",
    "inputs",
    "owner",
    "assignee",
    "area",
    "due",
    "urgent",
    "publishes",
    "paused",
    "lane",
    "goal",
    "target",
];

/// The part of an agent's change that Undo covers. That is never a close or a cancel.
pub fn coverage(delta: &Delta) -> Option<Delta> {
    let fields = delta.fields.iter().filter(|change| !delta.created && RESTORABLE.contains(&change.field.as_str()));
    let delta = Delta { fields: fields.cloned().collect(), ..delta.clone() };
    (delta.created || !delta.fields.is_empty()).then_some(delta)
}

pub async fn offer(ctx: &Ctx, deltas: Vec<(Seq, Delta)>) -> Result<UndoRef> {
    let id = ctx.db.next_undo(ctx.id()).await?;
    ctx.db.insert(Undo { project: ctx.id(), id, deltas: Packed(deltas), used_by: None }).await?;
    Ok(id)
}

pub struct Undone {
    pub report: String,
    /// What changed.
    pub edits: Vec<Edit>,
}

pub async fn undo(ctx: &mut Ctx, person: &Person, id: UndoRef) -> Result<Undone> {
    let undo = ctx.db.undo(ctx.id(), id).await?.ok_or_else(|| refusal!("There is no {id} in {}.", ctx.project.name))?;
    if let Some(name) = &undo.used_by {
        refuse!("{} has used {id} already.", name.capitalised());
    }
    ctx.why = format!("Undo {id}");
    let start = ctx.edit_count();
    let own: Vec<Seq> = undo.deltas.iter().map(|(seq, _)| *seq).chain([ctx.seq()]).collect();
    let mut kept = Vec::new();
    // The last change goes first, and within a change the new things go last, when nothing points at them any more.
    for change in undo.deltas.chunk_by(|one, next| one.0 == next.0).rev() {
        let (new, edited): (Vec<_>, Vec<_>) = change.iter().partition(|(_, delta)| delta.created);
        for (seq, delta) in edited.into_iter().chain(new.into_iter().rev()) {
            let mut later = ctx.db.changes(ctx.id(), &delta.thing, None, *seq).await?;
            later.retain(|entry| !own.contains(&entry.seq));
            kept.extend(if delta.created {
                remove(ctx, person, delta, &later).await?
            } else {
                restore(ctx, person, delta, &later).await?
            });
        }
    }
    ctx.db.save(Undo { used_by: Some(person.name.clone()), ..undo }).await?;
    ctx.db.revise_posts(ctx.id(), &Thing::Undo(id), |draft| draft.buttons.clear()).await?;

    let edits = ctx.edits_from(start);
    let done = bullets(&describe(&edits.iter().map(Edit::delta).collect::<Vec<_>>(), Tense::Done));
    kept.dedup();
    let report = match (done.is_empty(), kept.is_empty()) {
        (true, true) => format!("There was nothing left for {id} to undo."),
        (true, false) => format!("Nothing was undone:\n{}", bullets(&kept)),
        (false, true) => format!("Undid {id}:\n{done}"),
        (false, false) => format!("Undid part of {id}:\n{done}\n\nNot undone:\n{}", bullets(&kept)),
    };
    Ok(Undone { report, edits })
}

/// Returns what could not be done, and why.
async fn remove(ctx: &mut Ctx, person: &Person, delta: &Delta, later: &[Entry]) -> Result<Vec<String>> {
    let (thing, id) = (&delta.thing, delta.thing.to_string());
    if let Some(act) = later.iter().rfind(|entry| entry.by_person()).filter(|_| matches!(thing, Thing::Item(_))) {
        return Ok(vec![format!("{thing} stays, because {} has acted on it since.", shown(&act.actor))]);
    }
    let step = match thing {
        Thing::Item(item) => {
            let children = ctx.db.children(ctx.id(), *item).await?;
            if let Some(child) = children.iter().find(|child| child.state.is_open()) {
                return Ok(vec![format!("{thing} stays, because it holds {}.", child.id)]);
            }
            Step::CancelItem(OnItem::new(*item, ""))
        }
        Thing::Milestone(_) => Step::CloseMilestone { milestone: id },
        Thing::Goal(_) => Step::EditGoal(GoalFields { goal: Some(id), active: Some(false), ..Default::default() }),
        Thing::Kpi(name) => Step::RemoveKpi(name.clone()),
        _ => return Ok(Vec::new()),
    };
    Ok(Vec::from_iter(attempt(ctx, person, step).await?.map(|why| format!("{thing} stays as it is. {why}"))))
}

/// Returns what could not be done, and why.
async fn restore(ctx: &mut Ctx, person: &Person, delta: &Delta, later: &[Entry]) -> Result<Vec<String>> {
    let mut kept = Vec::new();
    for change in RESTORABLE.iter().filter_map(|field| delta.field(field)) {
        let stays = format!("The {} of {} stays", change.field, delta.thing);
        let now = ctx.db.latest(ctx.id(), Some(&delta.thing), Some(&change.field), 1).await?;
        if let Some(act) = later.iter().rfind(|entry| entry.field == change.field) {
            kept.push(format!("{stays}, because {} has changed it since.", shown(&act.actor)));
        } else if !now.iter().any(|now| same(&now.after, &change.before))
            && let Some(step) = step_back(ctx, &delta.thing, change).await?
        {
            kept.extend(attempt(ctx, person, step).await?.map(|why| format!("{stays}. {why}")));
        }
    }
    Ok(kept)
}

/// A step's fields have the names of the fields that they set.
async fn step_back(ctx: &Ctx, thing: &Thing, change: &FieldChange) -> Result<Option<Step>> {
    let field = change.field.as_str();
    let value = if change.before.is_null() { Value::from("") } else { change.before.clone() };
    let step = match thing {
        Thing::Item(_) if field == "paused" => {
            json!({ if value == true { "pause_item" } else { "resume_item" }: { "item": thing } })
        }
        Thing::Item(_) => json!({ "edit_item": { "item": thing, field: value } }),
        Thing::Milestone(_) => json!({ "edit_milestone": { "milestone": thing, field: value } }),
        Thing::Goal(_) => json!({ "edit_goal": { "goal": thing, field: value } }),
        Thing::Kpi(name) => {
            let Some(kpi) = ctx.db.kpis(ctx.id()).await?.into_iter().find(|kpi| kpi.name == *name) else {
                return Ok(None);
            };
            let mut fields = json!({ "name": name, "goal": kpi.goal, "target": kpi.target });
            fields[field] = change.before.clone();
            json!({ "add_kpi": fields })
        }
        _ => return Ok(None),
    };
    Ok(Some(serde_json::from_value(step)?))
}

/// Takes one step, or returns why it was refused.
async fn attempt(ctx: &mut Ctx, person: &Person, step: Step) -> Result<Option<String>> {
    let checkpoint = ctx.checkpoint().await?;
    match change::by_person(ctx, person, &[step]).await {
        Err(Error::Refused(why)) => ctx.rewind(checkpoint).await.map(|()| Some(why)),
        other => other.map(|_| None),
    }
}
