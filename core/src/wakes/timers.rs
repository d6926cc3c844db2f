//! The wakes that time causes: due dates that pass, and routines.

use serde_json::json;

use super::{Cause, add};
use crate::{
    ctx::Ctx,
    error::Result,
    ids::{Name, RoutineRef, Seq, Thing},
    schedule::Schedule,
    store::{
        journal::{FIRED, OVERDUE},
        routines::Routine,
    },
    time::Time,
};

/// The most missed firings that are counted.
const MOST_MISSED: usize = 1000;

/// Sets a thing's timer from the thing as it is now.
pub async fn wind(ctx: &Ctx, thing: &Thing) -> Result<()> {
    let zone = ctx.project.timezone;
    let at = match *thing {
        Thing::Routine(id) => match ctx.get(id).await? {
            routine if routine.removed => None,
            routine => routine.cron.parse::<Schedule>()?.next(ctx.now, zone),
        },
        _ => due(ctx, thing).await?.map(|(date, _)| zone.end_of(date)),
    };
    ctx.db.set_timer(ctx.id(), thing, at).await
}

/// After a change of time zone.
pub async fn wind_all(ctx: &Ctx) -> Result<()> {
    for timer in ctx.db.timers(ctx.id(), Time(i64::MAX)).await?.iter().filter(|timer| timer.at > ctx.now) {
        wind(ctx, &timer.thing).await?;
    }
    Ok(())
}

/// The due date of a thing that is still open, and who hears when it passes.
pub(super) async fn due(ctx: &Ctx, thing: &Thing) -> Result<Option<(chrono::NaiveDate, Name)>> {
    let (date, agent) = match *thing {
        Thing::Item(id) => {
            ctx.get(id).await.map(|item| (item.due.filter(|_| item.state.is_open()), ctx.team.agent_of(&item)))?
        }
        Thing::Milestone(id) => {
            ctx.get(id).await.map(|milestone| (milestone.due.filter(|_| !milestone.closed), ctx.team.lead()))?
        }
        Thing::Goal(id) => ctx.get(id).await.map(|goal| (goal.due.filter(|_| goal.active), ctx.team.lead()))?,
        _ => return Ok(None),
    };
    Ok(date.map(|date| (date, agent.name.clone())))
}

pub async fn ring(ctx: &mut Ctx) -> Result<()> {
    for timer in ctx.db.timers(ctx.id(), ctx.now).await? {
        match timer.thing {
            Thing::Routine(id) => fire(ctx, id, timer.at).await?,
            thing => overdue(ctx, thing).await?,
        }
    }
    Ok(())
}

/// Once for each date.
async fn overdue(ctx: &mut Ctx, thing: Thing) -> Result<()> {
    ctx.db.set_timer(ctx.id(), &thing, None).await?;
    let Some((date, agent)) = due(ctx, &thing).await? else { return Ok(()) };
    if ctx.db.changes(ctx.id(), &thing, Some(OVERDUE), Seq(0)).await?.iter().any(|entry| *entry.after == json!(date)) {
        return Ok(());
    }
    ctx.note(&thing, OVERDUE, json!(date)).await?;
    add(ctx, &agent, Cause::Overdue { thing, date }).await
}

/// Firings that were missed, or that find the last one's wake still waiting, collapse into one.
async fn fire(ctx: &mut Ctx, id: RoutineRef, due: Time) -> Result<()> {
    let (routine, thing) = (ctx.get(id).await?, Thing::Routine(id));
    let schedule: Schedule = routine.cron.parse()?;
    let missed =
        schedule.firings(due, ctx.project.timezone).take_while(|time| *time <= ctx.now).take(MOST_MISSED).count();
    let agent = ctx.team.agent_or_lead(Some(&routine.agent)).name.clone();
    let wakes = ctx.db.wakes(ctx.id(), &agent).await?;
    let waits = wakes.iter().any(|wake| {
        let untaken = wake.lease.is_none() || wake.failures > 0;
        untaken && matches!(*wake.cause, Cause::Routine { routine, .. } if routine == id)
    });
    ctx.note(&thing, FIRED, json!({ "skipped": missed + usize::from(waits) })).await?;
    if !waits {
        add(ctx, &agent, Cause::Routine { routine: id, due, missed, since: routine.fired, since_at: routine.fired_at })
            .await?;
    }
    ctx.put(Routine { fired: ctx.seq(), fired_at: ctx.now, ..routine }).await?;
    wind(ctx, &thing).await
}
