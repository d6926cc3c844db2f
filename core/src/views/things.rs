//! One thing in full.

use serde_json::{Value, json};

use super::{
    View, inline, item_line, joined, listed, paragraphs,
    plan::{goal_line, milestone_line, with_ref},
    quote, titled,
};
use crate::{
    cards,
    ctx::Ctx,
    error::{Result, refusal, refuse},
    ids::{Thing, WorkerRef},
    journal::shown,
    ports::surface::Button,
    store::{
        items::{CheckResult, Item, ItemState},
        journal::COMMENT,
        workers::Worker,
    },
    text::escape,
    workers::{self, Wait},
};

const MOST_COMMENTS: u64 = 50;

/// An item, milestone or goal with its title. These are what can be commented on.
pub async fn label(ctx: &Ctx, thing: &Thing) -> Result<String> {
    let title = title(ctx, thing).await?;
    title
        .map(|title| titled(thing, &title))
        .ok_or_else(|| refusal!("That takes an item, a milestone or a goal, and {thing} is none of them."))
}

pub(super) async fn title(ctx: &Ctx, thing: &Thing) -> Result<Option<String>> {
    Ok(match *thing {
        Thing::Item(id) => Some(ctx.get(id).await?.title),
        Thing::Milestone(id) => Some(ctx.get(id).await?.title),
        Thing::Goal(id) => Some(ctx.get(id).await?.title),
        _ => None,
    })
}

pub async fn worker(ctx: &Ctx, id: WorkerRef) -> Result<Worker> {
    ctx.db
        .worker(ctx.id(), id)
        .await?
        .ok_or_else(|| refusal!("There is no {id} in {}. `status` lists the workers.", ctx.project.name))
}

/// An item, or a worker's item.
pub async fn item_of(ctx: &Ctx, thing: &Thing) -> Result<Item> {
    match *thing {
        Thing::Item(id) => ctx.get(id).await,
        Thing::Worker(id) => ctx.get(worker(ctx, id).await?.item).await,
        _ => refuse!("That takes an item or a worker, and {thing} is neither."),
    }
}

pub async fn show(ctx: &Ctx, thing: &Thing) -> Result<View> {
    let (text, json) = match *thing {
        Thing::Item(_) | Thing::Worker(_) => return show_item(ctx, &item_of(ctx, thing).await?).await,
        Thing::Card(id) => {
            let card = cards::get(ctx, id).await?;
            let json = json!({
                "ref": id, "kind": card.subject.kind(), "title": crate::text::plain(&card.title), "body": card.body,
                "state": card.state, "waits_for": card.waits_for, "outcome": card.outcome,
            });
            return Ok(View { buttons: cards::buttons(&card), ..View::new(cards::whole(&card), json) });
        }
        Thing::Milestone(id) => {
            let (milestone, items) = (ctx.get(id).await?, ctx.db.items_in(ctx.id(), id).await?);
            let text = paragraphs([
                format!("**{}**", milestone_line(&milestone)),
                listed("Items", items.iter().map(item_line)),
            ]);
            (text, with_ref(id, milestone))
        }
        Thing::Goal(id) => {
            let (goal, milestones) = (ctx.get(id).await?, ctx.db.milestones(ctx.id()).await?);
            let milestones = milestones.iter().filter(|milestone| milestone.goal == Some(id)).map(milestone_line);
            (
                paragraphs([format!("**{}**", goal_line(ctx, &goal).await?), listed("Milestones", milestones)]),
                with_ref(id, goal),
            )
        }
        _ => refuse!("{thing} has nothing to show. Try an item, milestone, goal, worker or card."),
    };
    with_comments(ctx, thing, View::new(text, json)).await
}

async fn show_item(ctx: &Ctx, item: &Item) -> Result<View> {
    let (worker, outputs) = (ctx.db.worker_of(ctx.id(), item.id).await?, ctx.db.output_names(ctx.id(), item.id).await?);
    let waits_for = waits_for(ctx, item).await?;
    let facts = [
        Some(format!("Owner: @{}.", item.owner)),
        item.area.as_ref().map(|area| format!("Area: {area}.")),
        item.publishes.then(|| "Meant for the public.".into()),
        worker
            .as_ref()
            .map(|worker| format!("Worker: {}, on `{}`. Attempts: {}.", worker.id, worker.branch, item.attempts.total)),
        waits_for.as_ref().map(|what| format!("It waits for {what}.")),
    ];
    let text = paragraphs([
        format!("**{}**", item_line(item)),
        facts.into_iter().flatten().collect::<Vec<_>>().join(" "),
        item.blocker.as_ref().map(|why| format!("**Blocked**\n{}", quote(why))).unwrap_or_default(),
        if item.spec.is_empty() { String::new() } else { format!("**Spec**\n{}", quote(&item.spec)) },
        listed("Checks", findings(item).into_iter().map(|(_, line)| line)),
        listed("Inside", ctx.db.children(ctx.id(), item.id).await?.iter().map(item_line)),
        listed("Inputs", item.inputs.iter().map(|name| escape(name))),
        listed("Outputs", outputs.iter().map(|name| escape(name))),
    ]);

    let mut json = with_ref(item.id, item);
    json["attempts"] = item.attempts.total.into();
    json["waits_for"] = json!(waits_for);
    json["worker"] = json!(worker.as_ref().map(|worker| worker.id));
    json["branch"] = json!(worker.as_ref().map(|worker| &worker.branch));
    json["outputs"] = outputs.iter().map(|name| json!({ "name": name })).collect();
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|name, _| !["approval", "errand", "behind"].contains(&name.as_str()));
    }
    let stop = worker
        .filter(|_| item.state == ItemState::Running)
        .map(|worker| Button::danger("Stop", format!("stop {}", worker.id)));
    with_comments(ctx, &Thing::Item(item.id), View { buttons: Vec::from_iter(stop), ..View::new(text, json) }).await
}

async fn waits_for(ctx: &Ctx, item: &Item) -> Result<Option<String>> {
    let agent = ctx.team.agent_of(item);
    let card = cards::open(ctx).await?.into_iter().find(|card| card.subject.concerns(&Thing::Item(item.id)));
    let agents_turn =
        |task: &str| format!("@{} to {}{task}", agent.name, if agent.paused { "be resumed and " } else { "" });
    Ok(Some(match (item.state, card) {
        (ItemState::Done | ItemState::Cancelled | ItemState::Running, _) => return Ok(None),
        _ if item.errand.is_some() => "Minga to push or merge it".into(),
        (ItemState::Approval | ItemState::Blocked | ItemState::Triage, Some(card)) => {
            format!("@{} to decide {}", card.waits_for, card.id)
        }
        _ if item.paused => format!("{} to be resumed", item.id),
        (ItemState::Approval | ItemState::Blocked, None) => "a retry".into(),
        (ItemState::Triage, None) => "a milestone".into(),
        (ItemState::Review, _) => agents_turn("review it"),
        (ItemState::Ready, _) => match workers::clearance(ctx, item).await? {
            Ok(_) => "Minga to start its worker".into(),
            Err(Wait::Plan(what)) => what,
            Err(Wait::Hold(hold)) => hold.to_string(),
            Err(Wait::NoRunner(_)) => "a coding agent to be set up: `status` says how".into(),
            Err(Wait::Limit(until)) => format!("a usage limit to lift, at {}", ctx.project.timezone.show(until)),
        },
    }))
}

/// Each check in the item's order, with what its review found if there has been one.
pub fn findings(item: &Item) -> Vec<(Option<CheckResult>, String)> {
    let line = |(index, check): (usize, &String)| match item.findings().get(index) {
        Some(finding) => {
            let result = crate::journal::shown(&finding.result.to_string());
            (Some(finding.result), format!("**{result}:** {} — {}", inline(check), inline(&finding.evidence)))
        }
        None => (None, inline(check)),
    };
    item.checks.iter().enumerate().map(line).collect()
}

/// The latest comments, the newest last.
pub async fn comments(ctx: &Ctx, thing: &Thing) -> Result<(String, Vec<Value>)> {
    let comments = ctx.db.latest(ctx.id(), Some(thing), Some(COMMENT), MOST_COMMENTS).await?;
    let text = comments
        .iter()
        .map(|comment| format!("{} ({}):\n{}", shown(&comment.actor), comment.actor_kind, quote(comment.text())));
    Ok((
        paragraphs(text),
        comments.iter().map(|comment| json!({ "author": comment.actor, "text": comment.text() })).collect(),
    ))
}

async fn with_comments(ctx: &Ctx, thing: &Thing, mut view: View) -> Result<View> {
    let (text, json) = comments(ctx, thing).await?;
    view.json["comments"] = json.into();
    if !text.is_empty() {
        view.text += &format!("\n\n**Comments**\n\n{text}");
    }
    Ok(view)
}

/// An item's diff, its worker's log, or one of its inputs or outputs.
pub async fn part(ctx: &Ctx, thing: &Thing, part: &str) -> Result<String> {
    let item = item_of(ctx, thing).await?;
    let worker = ctx.db.worker_of(ctx.id(), item.id).await?.unwrap_or_default();
    let or = |text: String, nothing: &str| if text.is_empty() { format!("[{} {nothing}]", item.id) } else { text };
    let input = item
        .inputs
        .iter()
        .filter_map(|input| input.split_once('/'))
        .find(|(source, name)| *name == part || format!("{source}/{name}") == part);
    let file = match (ctx.db.output(ctx.id(), item.id, part).await?, input) {
        (None, Some((source, name))) => ctx.db.output(ctx.id(), source.parse()?, name).await?,
        (output, _) => output,
    };
    match (part.to_lowercase().as_str(), file) {
        ("diff", _) => Ok(or(worker.patch, "has changed nothing in the repository.")),
        ("log", _) => Ok(or(worker.log, "has no log of a finished run.")),
        ("ci", _) => Ok("[Minga has no CI results for this repository.]".into()),
        (_, Some(file)) => Ok(String::from_utf8(file.content)
            .unwrap_or_else(|bytes| format!("[{} bytes that are not text.]", bytes.as_bytes().len()))),
        (_, None) => {
            let files = item.inputs.iter().cloned().chain(ctx.db.output_names(ctx.id(), item.id).await?);
            refuse!(
                "{} has no part \"{part}\". It has {}.",
                item.id,
                joined(["diff".into(), "log".into()].into_iter().chain(files))
            )
        }
    }
}
