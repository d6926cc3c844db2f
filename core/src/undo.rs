//! Undo takes back what an agent created, moved or edited, as ordinary steps of the person who asks.

use serde_json::{Value, json};

use crate::{
    change::{self, GoalFields, ItemFields, MilestoneFields, OnItem, Step},
    ctx::Ctx,
    error::{Error, Result, refusal, refuse},
    ids::{Seq, Thing, UndoRef},
    journal::{Delta, Edit, FieldChange, Tense, bullets, describe, same, shown},
    store::{
        Packed,
        items::{Item, ItemState},
        journal::Entry,
        milestones::Lane,
        people::Person,
        undos::Undo,
    },
    views::{self, View, paragraphs},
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

pub async fn undo(ctx: &mut Ctx, person: &Person, id: UndoRef) -> Result<View> {
    let undo = ctx.db.undo(ctx.id(), id).await?.ok_or_else(|| refusal!("There is no {id} in {}.", ctx.project.name))?;
    if let Some(name) = &undo.used_by {
        refuse!("{} has used {id} already.", name.capitalised());
    }
    (ctx.undo, ctx.why) = (Some(id), format!("Undo {id}"));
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
    let done = bullets(&describe(&ctx.edits_from(start).iter().map(Edit::delta).collect::<Vec<_>>(), Tense::Done));
    kept.dedup();
    let report = match (done.is_empty(), kept.is_empty()) {
        (true, true) => refuse!("There is nothing left for {id} to undo."),
        (true, false) => return Ok(View::message(format!("Nothing was undone:\n{}", bullets(&kept)))),
        (false, true) => format!("Undid {id}:\n{done}"),
        (false, false) => format!("Undid part of {id}:\n{done}\n\nNot undone:\n{}", bullets(&kept)),
    };
    let workers = still_running(ctx, &undo).await?;
    ctx.db.save(Undo { used_by: Some(person.name.clone()), ..undo }).await?;
    ctx.db.revise_posts(ctx.id(), &Thing::Undo(id), |draft| draft.buttons.clear()).await?;
    Ok(View { buttons: workers.buttons, ..View::message(paragraphs([report, workers.text])) })
}

/// The workers that go on although Undo has taken their items out of Now.
async fn still_running(ctx: &Ctx, undo: &Undo) -> Result<View> {
    let milestones = ctx.db.milestones(ctx.id()).await?;
    let covers = |thing: Thing| undo.deltas.iter().any(|(_, delta)| delta.thing == thing);
    let in_now = |item: &Item| {
        milestones
            .iter()
            .any(|milestone| Some(milestone.id) == item.milestone && milestone.lane == Lane::Now && !milestone.closed)
    };
    let moved =
        |item: &Item| covers(Thing::Item(item.id)) || item.milestone.is_some_and(|id| covers(Thing::Milestone(id)));
    views::running(ctx, |item| item.state == ItemState::Running && moved(item) && !in_now(item)).await
}

/// Returns what could not be done, and why.
async fn remove(ctx: &mut Ctx, person: &Person, delta: &Delta, later: &[Entry]) -> Result<Vec<String>> {
    let (thing, id) = (&delta.thing, Some(delta.thing.to_string()));
    let steps = match thing {
        Thing::Item(item) => {
            if let Some(act) = later.iter().rfind(|entry| entry.by_person() && entry.undo.is_none()) {
                return Ok(vec![format!("{thing} stays, because {} has acted on it since.", shown(&act.actor))]);
            }
            if let Some(child) = ctx.db.children(ctx.id(), *item).await?.iter().find(|child| child.state.is_open()) {
                return Ok(vec![format!("{thing} stays, because it holds {}.", child.id)]);
            }
            // An item that was split is a worker's again once it has no children.
            let detach = Step::EditItem(ItemFields { item: id, parent: Some(String::new()), ..Default::default() });
            let is_child = ctx.get(*item).await.is_ok_and(|item| item.parent.is_some() && item.state.is_open());
            is_child.then_some(detach).into_iter().chain([Step::CancelItem(OnItem::new(*item, ""))]).collect()
        }
        Thing::Milestone(_) => vec![Step::CloseMilestone { milestone: thing.to_string() }],
        Thing::Goal(_) => vec![Step::EditGoal(GoalFields { goal: id, active: Some(false), ..Default::default() })],
        Thing::Kpi(name) => vec![Step::RemoveKpi(name.clone())],
        _ => return Ok(Vec::new()),
    };
    let Some(why) = attempt(ctx, person, &steps).await? else { return Ok(Vec::new()) };
    // A milestone that has to stay need not stay started.
    if matches!(thing, Thing::Milestone(id) if ctx.get(*id).await?.lane == Lane::Now)
        && later.iter().all(|entry| entry.field != "lane")
    {
        let back = MilestoneFields { milestone: Some(thing.to_string()), lane: Some(Lane::Next), ..Default::default() };
        attempt(ctx, person, &[Step::EditMilestone(back)]).await?;
    }
    Ok(vec![format!("{thing} stays. {why}")])
}

/// Returns what could not be done, and why.
async fn restore(ctx: &mut Ctx, person: &Person, delta: &Delta, later: &[Entry]) -> Result<Vec<String>> {
    let mut kept = Vec::new();
    for change in RESTORABLE.iter().filter_map(|field| delta.field(field)) {
        // A child is in its parent's milestone, so that follows its parent or stays with it.
        let is_child = matches!(delta.thing, Thing::Item(id) if change.field == "milestone" && ctx.get(id).await?.parent.is_some());
        let last = later.iter().rfind(|entry| entry.field == change.field || is_child && entry.field == "parent");
        let stays = format!("The {} of {} stays", change.field, delta.thing.shown());
        // A later change that has itself been undone is no obstacle.
        if let Some(act) = last.filter(|act| act.undo.is_none() || !same(&act.after, &change.after)) {
            kept.push(format!("{stays}, because {} has changed it since.", shown(&act.actor)));
        } else if !is_child && let Some(step) = step_back(ctx, &delta.thing, change).await? {
            kept.extend(attempt(ctx, person, &[step]).await?.map(|why| format!("{stays}. {why}")));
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

/// Takes steps, or returns why they were refused.
async fn attempt(ctx: &mut Ctx, person: &Person, steps: &[Step]) -> Result<Option<String>> {
    let checkpoint = ctx.checkpoint().await?;
    match change::by_person(ctx, person, steps).await {
        Err(Error::Refused(why)) => ctx.rewind(checkpoint).await.map(|()| Some(why)),
        other => other.map(|_| None),
    }
}
