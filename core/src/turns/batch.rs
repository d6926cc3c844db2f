//! Which wakes make the next turn.

use crate::{
    ctx::Ctx,
    error::Result,
    ids::Name,
    store::{
        agents::{Agent, Level},
        leases::Lease,
        wakes::Wake,
    },
};

/// Drops the wakes that are handled already. Returns the others.
pub(super) async fn standing(ctx: &Ctx, agent: &Name) -> Result<Vec<Wake>> {
    let (mut standing, mut handled) = (Vec::new(), Vec::new());
    for wake in ctx.db.wakes(ctx.id(), agent).await?.into_iter().filter(|wake| !wake.held) {
        if wake.cause.stands(ctx, agent, wake.lease.map(|_| wake.seq)).await? {
            standing.push(wake)
        } else {
            handled.push(wake)
        }
    }
    for lease in handled.iter().filter_map(|wake| wake.lease) {
        if standing.iter().all(|wake| wake.lease != Some(lease)) && ctx.db.broken_lease(lease).await?.is_some() {
            ctx.db.end_lease(lease).await?;
        }
    }
    ctx.db.drop_wakes(handled.iter().map(|wake| wake.id).collect()).await?;
    Ok(standing)
}

/// People come first, and a direct conversation has a turn of its own.
pub(super) fn next(agent: &Agent, waiting: &[Wake]) -> Vec<Wake> {
    // A wake that has broken a turn must not take new ones down with it.
    let sound: Vec<&Wake> = waiting.iter().filter(|wake| !wake.suspect).collect();
    let waiting = if sound.is_empty() { waiting.iter().collect() } else { sound };
    let Some(first) = waiting.iter().find(|wake| wake.by_person).or(waiting.first()) else { return Vec::new() };
    // Below the highest level, a person's passing word must not lift the level for whatever else is waiting.
    let people_only = first.by_person && agent.level != Level::Act && !agent.resumed;
    let belongs =
        |wake: &&Wake| wake.cause.in_private() == first.cause.in_private() && (wake.by_person || !people_only);
    waiting.iter().copied().filter(belongs).cloned().collect()
}

/// The earlier turns that took these wakes. `None` while one of them, a retired agent's, has yet to end.
pub(super) async fn broken_turns(ctx: &Ctx, batch: &[Wake]) -> Result<Option<Vec<Lease>>> {
    let mut ids: Vec<_> = batch.iter().filter_map(|wake| wake.lease).collect();
    ids.sort();
    ids.dedup();
    let mut broken = Vec::new();
    for id in ids {
        if ctx.db.held_lease(id).await?.is_some() {
            return Ok(None);
        }
        broken.extend(ctx.db.broken_lease(id).await?);
    }
    Ok(Some(broken))
}
