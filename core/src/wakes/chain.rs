//! The chain breaker: agents may wake each other only so often before a person has a say.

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

/// Wakes an agent on behalf of the agent whose turn this is.
pub(super) async fn wake(ctx: &mut Ctx, agent: &Name, cause: Cause) -> Result<()> {
    if let Some(id) = ctx.actor.lease()
        && let Some(mut lease) = ctx.db.held_lease(id).await?
        && !lease.woke.contains(agent)
    {
        lease.woke.push(agent.clone());
        ctx.db.save(lease).await?;
        ctx.put(Project { chain: ctx.project.chain + 1, ..ctx.project.clone() }).await?;
    }
    let held = ctx.project.chain >= FIRST_HELD;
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

pub async fn person_acted(ctx: &mut Ctx) -> Result<()> {
    if ctx.project.chain == 0 {
        return Ok(());
    }
    ctx.put(Project { chain: 0, ..ctx.project.clone() }).await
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
