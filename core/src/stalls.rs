//! Nothing stalls silently. An item in Now or in triage that nothing will move on earns its agent one reminder, and
//! then its agent's keeper a card.

use crate::{
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    error::Result,
    ids::{ItemRef, Name, Thing},
    store::{
        agents::{Agent, Level},
        cards::Card,
        items::{Item, ItemState},
        milestones::Lane,
    },
    views::titled,
    wakes::{self, Cause},
};

const MOST_ON_A_CARD: usize = 20;

/// The turn that has just ended well.
pub struct Ended<'a> {
    pub agent: &'a Name,
    pub was_reminded: bool,
    /// Whether it posted a message.
    pub spoke: bool,
}

/// Runs whenever an agent may have run out of wakes.
pub async fn check(ctx: &mut Ctx, ended: Option<Ended<'_>>) -> Result<()> {
    let (cards, mut stalled) = (cards::open(ctx).await?, Vec::new());
    for item in ctx.db.items_that_may_stall(ctx.id()).await? {
        stalled.extend(needs(ctx, &item, &cards).await?.map(|need| (item, need)));
    }
    let is_stalled = |id: &ItemRef| stalled.iter().any(|(item, _)| item.id == *id);
    let is_over = |card: &Card| matches!(&*card.subject, Subject::Stalled { items } if !items.iter().any(is_stalled));
    if cards.iter().any(is_over) {
        cards::close(ctx, "things are moving again", is_over).await?;
    }
    stalled.retain(|(item, _)| cards.iter().all(|card| !card.subject.concerns(&Thing::Item(item.id))));

    for agent in ctx.team.agents.clone() {
        let its_own = stalled.iter().filter(|(item, _)| ctx.team.agent_of(item).name == agent.name).cloned().collect();
        escalate(ctx, &agent, its_own, ended.as_ref().filter(|ended| *ended.agent == agent.name)).await?;
    }
    Ok(())
}

async fn escalate(
    ctx: &mut Ctx,
    agent: &Agent,
    mut stalled: Vec<(Item, String)>,
    ended: Option<&Ended<'_>>,
) -> Result<()> {
    if stalled.is_empty() {
        return Ok(());
    }
    let wakes = ctx.db.wakes(ctx.id(), &agent.name).await?;
    // An agent with a turn under way or to come is checked when that ends.
    if ended.is_none() && wakes.iter().any(|wake| !wake.held) {
        return Ok(());
    }
    stalled.retain(|(item, _)| wakes.iter().all(|wake| !wake.cause.is_about(item.id)));
    if agent.level == Level::Suggest && ended.is_some_and(|ended| ended.spoke) {
        for (item, _) in stalled.extract_if(.., |(item, _)| item.state != ItemState::Review).collect::<Vec<_>>() {
            ctx.update(item.id, |item| item.suggested = true).await?;
        }
    }
    let items: Vec<ItemRef> = stalled.iter().map(|(item, _)| item.id).collect();
    if items.is_empty() {
        return Ok(());
    }
    // Whatever a reminded turn leaves goes to a person, so that reminders can never follow each other.
    if !ended.is_some_and(|ended| ended.was_reminded) {
        return wakes::add(ctx, &agent.name, Cause::Stalled { items }).await;
    }
    let lines = stalled
        .iter()
        .take(MOST_ON_A_CARD)
        .map(|(item, need)| format!("- {} needs {need}.\n", titled(item.id, &item.title)));
    let more = stalled.len().checked_sub(MOST_ON_A_CARD + 1).map(|more| format!("- And {} more.\n", more + 1));
    let body = format!(
        "{}\nContinue reminds @{}. Stop pauses these items.",
        lines.chain(more).collect::<String>(),
        agent.name
    );
    let title = format!("Nothing is moving: {}", crate::views::joined(&items));
    cards::Request::new(&agent.name, title, body, Subject::Stalled { items }, Effect::Plan).open(ctx).await.map(drop)
}

/// What an item needs from its agent, if it waits for nothing and nobody else. Whether it has a wake is not looked at.
pub async fn needs(ctx: &Ctx, item: &Item, cards: &[Card]) -> Result<Option<String>> {
    let (agent, thing) = (ctx.team.agent_of(item), Thing::Item(item.id));
    let lineage = ctx.lineage(item.clone()).await?;
    let on_a_card =
        cards.iter().any(|card| card.subject.concerns(&thing) && !matches!(*card.subject, Subject::Stalled { .. }));
    let suggested = item.suggested && agent.level == Level::Suggest;
    let is_a_persons = ctx.team.colleagues_on(item).next().is_some();
    if on_a_card
        || suggested
        || is_a_persons
        || agent.paused
        || lineage.iter().any(|item| item.paused)
        || !is_current(ctx, item).await?
    {
        return Ok(None);
    }
    Ok(match item.state {
        ItemState::Triage => Some("a milestone".into()),
        ItemState::Review => Some("a review".into()),
        ItemState::Blocked => {
            let stopped = ctx.db.latest(ctx.id(), Some(&thing), Some("state"), 1).await?;
            let by_person = stopped.iter().any(|entry| entry.by_person() && *entry.before == "running");
            let waits = by_person || item.errand.is_some() || item.attempts.exhausted().is_some();
            (!waits).then(|| "a retry, a change or a question to a person".into())
        }
        ItemState::Ready
            if item.container && ctx.descendants(item).await?.iter().all(|child| !child.state.is_open()) =>
        {
            Some("closing, or more children".into())
        }
        ItemState::Ready => {
            out_of_reach(ctx, item).await?.map(|earlier| format!("{earlier}, which it comes after, to be in Now"))
        }
        _ => None,
    })
}

async fn is_current(ctx: &Ctx, item: &Item) -> Result<bool> {
    match item.milestone {
        // Finished work is worth its review wherever its milestone has gone, and other items may wait for it.
        _ if item.state == ItemState::Review => Ok(true),
        Some(milestone) => Ok(ctx.get(milestone).await?.lane == Lane::Now),
        None => Ok(item.state == ItemState::Triage),
    }
}

/// An item that this one comes after, and that no worker or person is going to do.
async fn out_of_reach(ctx: &Ctx, item: &Item) -> Result<Option<ItemRef>> {
    for &id in item.after.iter() {
        let earlier = ctx.get(id).await?;
        let idle = matches!(earlier.state, ItemState::Ready | ItemState::Blocked) && earlier.assignee.is_none();
        if idle && !is_current(ctx, &earlier).await? {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
