//! The one check that every turn and run passes before it starts, whether it is new, retried or recovered.

use std::{fmt, time::Duration};

use crate::{
    budget,
    ctx::Ctx,
    error::Result,
    ids::Name,
    store::{
        agents::Agent,
        items::Item,
        leases::{Job, Lease},
    },
    time::{HOUR, MINUTE},
};

pub const LONGEST_TURN: Duration = MINUTE.saturating_mul(15);
pub const LONGEST_RUN: Duration = HOUR.saturating_mul(2);

/// Why something may not start now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hold {
    /// The agent has a turn already, or the item a run.
    Busy,
    Paused(Name),
    Attempts,
    Budget,
    NoSlot,
}

/// The lease that an agent's turn or, with an item, a run would get. The caller inserts it to claim the start.
pub async fn check(ctx: &Ctx, agent: &Agent, item: Option<&Item>) -> Result<Result<Lease, Hold>> {
    let held = ctx.db.held_leases().await?;
    let mut lease =
        Lease { project: ctx.id(), agent: agent.name.clone(), item: item.map(|item| item.id), ..Default::default() };
    (lease.job, lease.deadline) =
        if item.is_some() { (Job::Run, ctx.now + LONGEST_RUN) } else { (Job::Turn, ctx.now + LONGEST_TURN) };

    let is_twin = |other: &Lease| {
        other.project == lease.project && other.item == lease.item && (item.is_some() || other.agent == lease.agent)
    };
    let is_free = |slot: &i64| held.iter().all(|other| other.job != Job::Run || other.slot != *slot);
    let slot = (0..).take(ctx.engine.parts.runner.slots()).find(is_free);
    Ok(match slot {
        _ if held.iter().any(is_twin) => Err(Hold::Busy),
        _ if agent.paused => Err(Hold::Paused(agent.name.clone())),
        _ if item.is_some_and(|item| item.attempts.exhausted().is_some()) => Err(Hold::Attempts),
        _ if budget::is_used_up(ctx).await? => Err(Hold::Budget),
        None if item.is_some() => Err(Hold::NoSlot),
        slot => Ok(Lease { slot: slot.unwrap_or_default(), ..lease }),
    })
}

/// What it waits for.
impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Busy => f.write_str("its last run to end"),
            Self::Paused(agent) => write!(f, "@{agent} to be resumed"),
            Self::Attempts => f.write_str("a person, because it is out of attempts"),
            Self::Budget => f.write_str("more budget, or midnight"),
            Self::NoSlot => f.write_str("a free slot"),
        }
    }
}
