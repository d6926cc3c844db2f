//! What follows from a change, whoever made it and however: wakes, cards, stopped work and updated messages.
//! They are derived from the edits, so no command or tool has to remember them.

use crate::{
    cards,
    ctx::Ctx,
    error::Result,
    ids::Thing,
    journal::{Actor, Edit, Versions},
    levels,
    store::{
        Packed,
        agents::Agent,
        items::{Attempts, Item, ItemState},
        leases::Job,
        leases::Stop,
    },
    wakes::{self, Cause, timers},
};

pub async fn draw(ctx: &mut Ctx, edits: &[Edit]) -> Result<()> {
    for edit in edits {
        match edit {
            Edit::Item(versions) => of_item(ctx, versions).await?,
            Edit::Agent(versions) => of_agent(ctx, versions).await?,
            Edit::Project(versions) if versions.changed(|project| &project.timezone) => timers::wind_all(ctx).await?,
            _ => {}
        }
        if moves_timer(edit) {
            timers::wind(ctx, &edit.thing()).await?;
        }
    }
    cards::close_outdated(ctx, edits).await?;
    wakes::spread_news(ctx, edits).await
}

fn moves_timer(edit: &Edit) -> bool {
    match edit {
        Edit::Item(versions) => versions.both().any(|item| item.due.is_some()),
        Edit::Milestone(versions) => versions.both().any(|milestone| milestone.due.is_some()),
        Edit::Goal(versions) => versions.both().any(|goal| goal.due.is_some()),
        Edit::Routine(versions) => versions.before.is_none() || versions.after.removed,
        _ => false,
    }
}

async fn of_item(ctx: &mut Ctx, versions: &Versions<Item>) -> Result<()> {
    let mut item = versions.after.clone();
    if ctx.actor.person().is_some() {
        item = ctx.update(item.id, forgive).await?;
    }
    let was = versions.before.as_ref().map(|before| before.state);
    if was == Some(ItemState::Running) && item.state != ItemState::Running {
        ctx.db.stop_leases(ctx.id(), Stop::Asked, |lease| lease.job == Job::Run && lease.item == Some(item.id)).await?;
    }
    let ran_out = versions.changed(|item| &item.attempts) && item.attempts.exhausted().is_some();
    if was != Some(item.state) || ran_out {
        entered_state(ctx, &item).await?;
    } else if item.state == ItemState::Review && versions.changed(|item| &item.owner) {
        wakes::add(ctx, &item.owner, Cause::ReviewDue { item: item.id }).await?;
    }
    // A card is closed when what it showed has changed, and this puts a new one in its place.
    if item.state == ItemState::Approval && item.errand.is_none() {
        cards::ask_approval(ctx, &item).await?;
    }

    let agent = ctx.team.agent_of(&item).name.clone();
    let chosen = versions.changed(|item| &item.owner)
        || was.is_none() && item.owner != ctx.team.agent_for(item.area.as_ref()).name;
    let heir = versions.before.as_ref().is_some_and(|before| ctx.team.anyone(before.owner.clone()).is_err());
    if let Some(by) = ctx.actor.person().filter(|_| chosen && !heir && item.owner == agent && ctx.card.is_none()) {
        wakes::add(ctx, &agent, Cause::Given { item: item.id, by: by.clone() }).await?;
    }
    if item.state == ItemState::Running && versions.changed(|item| &item.spec) {
        wakes::add(ctx, &agent, Cause::SpecChanged { item: item.id }).await?;
    }
    Ok(())
}

/// A person's act gives an item its attempts back.
pub fn forgive(item: &mut Item) {
    item.attempts = Packed(Attempts { total: item.attempts.total, ..Default::default() });
    item.suggested = false;
}

async fn entered_state(ctx: &mut Ctx, item: &Item) -> Result<()> {
    let (id, agent) = (item.id, ctx.team.agent_of(item).name.clone());
    let unattended = matches!(ctx.actor, Actor::Minga | Actor::Worker(_));
    match (item.state, item.attempts.exhausted()) {
        (ItemState::Ready, Some(why)) => {
            ctx.update(id, |item| item.block(format!("It is out of attempts: {why}."))).await.map(drop)
        }
        (ItemState::Blocked, Some(why)) => cards::ask_to_continue(ctx, item, &why).await,
        (ItemState::Blocked, None) if unattended && !cards::awaits_push(ctx, id).await? => {
            wakes::add(ctx, &agent, Cause::Blocked { item: id }).await
        }
        (ItemState::Review, _) => wakes::add(ctx, &agent, Cause::ReviewDue { item: id }).await,
        (ItemState::Triage, _) => wakes::add(ctx, &agent, Cause::Triage { item: id }).await,
        (ItemState::Done | ItemState::Cancelled, _) => {
            let (holder, agent) = match (item.parent, item.milestone) {
                (Some(parent), _) => (Thing::Item(parent), ctx.team.agent_of(&ctx.get(parent).await?).name.clone()),
                (None, Some(milestone)) => (Thing::Milestone(milestone), ctx.team.lead().name.clone()),
                (None, None) => return Ok(()),
            };
            let cause = Cause::ChildrenClosed { of: holder };
            if cause.stands(ctx, &agent, None).await? { wakes::add(ctx, &agent, cause).await } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

async fn of_agent(ctx: &mut Ctx, versions: &Versions<Agent>) -> Result<()> {
    let agent = &versions.after;
    if agent.paused || agent.retired {
        ctx.db.stop_leases(ctx.id(), Stop::Asked, |lease| lease.is_turn_of(agent.project, &agent.name)).await?;
    }
    if versions.changed(|agent| &agent.paused) || versions.changed(|agent| &agent.level) {
        let control = levels::control(agent);
        ctx.db.revise_posts(ctx.id(), &Thing::Agent(agent.name.clone()), |draft| *draft = control.clone()).await?;
    }
    let Some(mut agent) = ctx.team.find_agent(&agent.name).cloned() else { return Ok(()) };
    if versions.changed(|agent| &agent.paused) {
        agent.resumed = !agent.paused && !ctx.db.wakes(ctx.id(), &agent.name).await?.is_empty();
        agent.told.clear();
    }
    // The change may be the fix that a failing turn waits for.
    if ctx.actor.person().is_some() {
        agent.retry_at = None;
    }
    ctx.put(agent).await
}
