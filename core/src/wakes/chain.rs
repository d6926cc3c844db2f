//! The chain breaker: agents may wake each other, or turn on the spot, only so often before a person has a say.

use super::{Cause, enqueue};
use crate::{
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    error::Result,
    ids::Name,
    store::{projects::Project, wakes::Wake},
    text::{clip, escape},
};

const FIRST_HELD: i64 = 4;
const MOST_IDLE_TURNS: i64 = 20;

/// Wakes an agent on behalf of the agent whose turn this is.
pub(super) async fn wake(ctx: &mut Ctx, agent: &Name, cause: Cause) -> Result<()> {
    let held = count_link(ctx, agent).await?;
    if held {
        let last = match &cause {
            Cause::Ask { text, .. } => escape(&clip(text, 300)),
            Cause::Changed { what, .. } => what.lines().next().unwrap_or_default().trim_start_matches("- ").into(),
            Cause::Number { kpi, .. } => format!("a new number for {}", escape(kpi)),
            _ => "a change to an item".into(),
        };
        let (from, to, times) = (ctx.actor.shown(), agent.capitalised(), ctx.project.chain);
        let body = format!("{from} and {to} went back and forth {times} times without a person. Last: {last}");
        cards::Request::new(agent, "Should they go on?", body, Subject::Chain, Effect::Plan).open(ctx).await?;
    }
    enqueue(ctx, agent, cause, held).await
}

/// Returns whether the link is held. One turn waking one agent counts once.
async fn count_link(ctx: &mut Ctx, agent: &Name) -> Result<bool> {
    let Some(mut lease) = ctx.db.held_lease(ctx.actor.lease().unwrap_or_default()).await? else { return Ok(true) };
    if let Some((_, held)) = lease.woke.iter().find(|(woken, _)| woken == agent) {
        return Ok(*held);
    }
    ctx.put(Project { chain: ctx.project.chain + 1, ..ctx.project.clone() }).await?;
    let held = ctx.project.chain >= FIRST_HELD;
    lease.woke.push((agent.clone(), held));
    ctx.db.save(lease).await.map(|()| held)
}

/// Counts a turn that is about to begin, or holds its wakes and returns `false`.
///
/// An agent can keep itself busy with no other agent and no attempt to count: by adding and cancelling items, or by
/// setting dates that have passed.
pub async fn admit(ctx: &mut Ctx, agent: &Name, batch: &[Wake]) -> Result<bool> {
    let is_asked_for =
        |wake: &Wake| wake.by_person || wake.failures > 0 || matches!(*wake.cause, Cause::Routine { .. });
    if batch.iter().any(is_asked_for) {
        return Ok(true);
    }
    if ctx.project.idle_turns < MOST_IDLE_TURNS {
        return ctx.put(Project { idle_turns: ctx.project.idle_turns + 1, ..ctx.project.clone() }).await.map(|()| true);
    }
    for wake in batch {
        ctx.db.save(Wake { held: true, ..wake.clone() }).await?;
    }
    ctx.db.has_work();
    let body = format!(
        "Agents have taken {MOST_IDLE_TURNS} turns in a row with no person, and no worker has changed anything. `!minga log` \
         shows what they did. Continue lets @{agent} go on. Stop drops what would wake it."
    );
    cards::Request::new(agent, format!("Should @{agent} go on?"), body, Subject::Chain, Effect::Plan)
        .open(ctx)
        .await
        .map(|_| false)
}

pub async fn work_was_done(ctx: &mut Ctx) -> Result<()> {
    ctx.put(Project { idle_turns: 0, ..ctx.project.clone() }).await
}

pub async fn person_acted(ctx: &mut Ctx) -> Result<()> {
    if ctx.project.chain == 0 && ctx.project.idle_turns == 0 {
        return Ok(());
    }
    ctx.put(Project { chain: 0, idle_turns: 0, ..ctx.project.clone() }).await
}

/// Delivers the wakes that are held for an agent, or drops them.
pub async fn release(ctx: &Ctx, agent: &Name, deliver: bool) -> Result<()> {
    for wake in ctx.db.wakes(ctx.id(), agent).await?.into_iter().filter(|wake| wake.held && wake.failures == 0) {
        if deliver {
            ctx.db.save(Wake { held: false, ..wake }).await?
        } else {
            ctx.db.drop_wakes(vec![wake.id]).await?
        }
    }
    Ok(())
}
