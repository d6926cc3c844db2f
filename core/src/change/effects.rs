//! What a step's edits amount to, for the gate.

use serde::{Deserialize, Serialize};

use super::{Step, gate::Effect};
use crate::{
    ctx::Ctx,
    error::Result,
    ids::{Name, Seq, Thing},
    journal::{Edit, Versions},
    store::{
        agents::Agent,
        items::{Item, ItemState},
    },
};

/// The agent whose change it is, and what its turn allows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposer {
    pub agent: Name,
    /// The people who started the turn.
    pub starters: Vec<Name>,
    /// When the turn's newest message from a person arrived.
    pub told_at: Seq,
}

pub(super) async fn of_step(
    ctx: &Ctx,
    proposer: Option<&Proposer>,
    step: &Step,
    edits: &[Edit],
) -> Result<Vec<Effect>> {
    let mut effects = of_edits(ctx, proposer, edits).await?;
    effects.extend(matches!(step, Step::Announce { .. }).then_some(Effect::Outward));
    // A step that needs a person anyway is that person's to allow, whatever the level.
    if effects.is_empty() {
        effects.push(Effect::Plan);
    }
    Ok(effects)
}

/// All but ordinary work on the plan.
pub(super) async fn of_edits(ctx: &Ctx, proposer: Option<&Proposer>, edits: &[Edit]) -> Result<Vec<Effect>> {
    let agent = proposer.map(|proposer| (proposer, ctx.team.agent_or_lead(Some(&proposer.agent))));
    let mut effects = Vec::new();
    for edit in edits {
        match (edit, agent) {
            (Edit::Project(_), _) => effects.push(Effect::Brief),
            (Edit::Routine(_), _) => effects.push(Effect::Team),
            (Edit::Agent(versions), _) => effects.extend(of_agent(edit, versions)),
            (Edit::Item(versions), Some((proposer, agent))) => {
                effects.extend(colleagues(ctx, proposer, agent, versions).await?.into_iter().map(Effect::Colleague));
                effects.extend(skipped_review(ctx, versions).await?);
                effects.extend(safeguards(versions));
            }
            _ => {}
        }
        if let Some((_, agent)) = agent
            && !in_area(agent, edit)
        {
            let (thing, lead) = (edit.thing().shown(), &ctx.team.lead().name);
            effects.push(Effect::Forbidden(format!("That changes {thing}, which is outside your area. Ask @{lead}.")));
        }
    }
    Ok(effects)
}

fn of_agent(edit: &Edit, versions: &Versions<Agent>) -> Vec<Effect> {
    let effect = |field: &str| match (field, &versions.before) {
        ("level", Some(before)) if before.level < versions.after.level => {
            Effect::RaisesLevel { keeper: before.keeper.clone() }
        }
        ("level" | "paused", Some(_)) => Effect::Brake,
        _ => Effect::Team,
    };
    edit.delta().visible().map(|change| effect(&change.field)).collect()
}

fn in_area(agent: &Agent, edit: &Edit) -> bool {
    match edit {
        _ if agent.lead => true,
        Edit::Item(versions) => {
            let blocked_by_a_cancel =
                versions.changed(|item| &item.state) && versions.after.state == ItemState::Blocked;
            let was_its_own =
                versions.before.as_ref().is_none_or(|item| item.area == agent.area || item.owner == agent.name);
            let keeps_its_area = versions.before.is_some() && !versions.changed(|item| &item.area);
            blocked_by_a_cancel || was_its_own && (keeps_its_area || versions.after.area == agent.area)
        }
        Edit::Agent(versions) => versions.after.name == agent.name,
        Edit::Routine(versions) => versions.after.agent == agent.name,
        _ => false,
    }
}

async fn colleagues(ctx: &Ctx, proposer: &Proposer, agent: &Agent, versions: &Versions<Item>) -> Result<Vec<Name>> {
    let item = &versions.after;
    let mut names: Vec<Name> = versions.both().flat_map(|item| ctx.team.colleagues_on(item)).cloned().collect();
    if let Some(parent) = item.parent.filter(|_| versions.before.is_none() || versions.changed(|item| &item.parent)) {
        names.extend(ctx.team.colleagues_on(&ctx.get(parent).await?).cloned());
    }
    // What holds up a container holds up all that is in it.
    if versions.changed(|item| &item.paused)
        || versions.changed(|item| &item.after)
        || versions.changed(|item| &item.state)
    {
        for child in ctx.descendants(item).await?.iter().filter(|child| child.state.is_open()) {
            names.extend(ctx.team.colleagues_on(child).cloned());
        }
    }
    if versions.changed(|item| &item.spec) {
        for version in ctx.db.changes(ctx.id(), &Thing::Item(item.id), Some("spec"), Seq(0)).await? {
            // Approving an agent's wording is not writing it, and neither is the present actor's own edit.
            let written = version.by_person() && version.card.is_none() && version.seq < ctx.seq();
            let author: Name = version.actor.parse()?;
            if written && author != agent.keeper && !proposer.starters.contains(&author) {
                names.push(author);
            }
        }
    }
    Ok(names)
}

/// An item needs a review once it has been worked on, or has ever had checks, unless reviewed children did its work.
async fn skipped_review(ctx: &Ctx, versions: &Versions<Item>) -> Result<Option<Effect>> {
    let closed =
        versions.before.as_ref().filter(|before| before.state.is_open() && versions.after.state == ItemState::Done);
    let Some(item) = closed else { return Ok(None) };
    let worked_on =
        item.attempts.total > 0 || matches!(item.state, ItemState::Running | ItemState::Review | ItemState::Approval);
    let had_checks = !ctx.db.changes(ctx.id(), &Thing::Item(item.id), Some("checks"), Seq(0)).await?.is_empty();
    let done_in_parts =
        ctx.descendants(item).await?.iter().any(|child| child.state == ItemState::Done && child.review.is_some());
    let needed =
        item.needs_approval() || item.attempts.exhausted().is_some() || (worked_on || had_checks) && !done_in_parts;
    let branch = if item.head.is_some() { " Its branch is not merged." } else { "" };
    Ok(needed.then(|| Effect::Bypass(format!("This closes {} without the review that it needs.{branch}", item.id))))
}

fn safeguards(versions: &Versions<Item>) -> Vec<Effect> {
    let (Some(before), after) = (&versions.before, &versions.after) else { return Vec::new() };
    let (id, mut effects) = (after.id, Vec::new());
    let became = |state| before.state != state && after.state == state;
    let in_review = matches!(before.state, ItemState::Review | ItemState::Approval);

    if before.publishes && !after.publishes {
        effects.push(Effect::Bypass(format!("{id} would no longer need a person's approval for being public.")));
    }
    if in_review && before.checks != after.checks {
        effects.push(Effect::Bypass(format!("This changes the checks of {id} while it is in review.")));
    }
    if let Some(why) = before.attempts.exhausted() {
        if became(ItemState::Cancelled) {
            effects.push(Effect::Bypass(format!("{id} waits for a person, because {why}.")));
        } else if before.state != after.state && after.state.is_open() && after.state != ItemState::Blocked {
            effects.push(Effect::Forbidden(format!("Only a person can continue {id}, because {why}.")));
        }
    }
    effects
}
