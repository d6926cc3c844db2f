//! How a turn ends: well, which finishes its wakes, or not, which keeps them for the next.

use std::{sync::Arc, time::Duration};

use super::{sole, speak, trouble};
use crate::{
    Engine,
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::Name,
    journal::Actor,
    outbox::Draft,
    ports::{
        brain::{BrainKind, Failure},
        runner::Site,
    },
    scheduler::start::LONGEST_TURN,
    store::{Packed, agents::Agent, leases::Lease, wakes::Wake},
    time::{HOUR, backoff},
};

/// After this many failed turns in a row, the agent's keeper gets a card.
const FAILURES_FOR_A_CARD: i64 = 5;

pub(super) async fn end(
    engine: &Arc<Engine>,
    lease: &Lease,
    brain: BrainKind,
    result: Result<String, Failure>,
) -> Result<()> {
    let Some((mut ctx, lease)) = resume(engine, lease).await? else { return Ok(()) };
    let agent = lease.agent.clone();
    let cause = match result {
        _ if lease.stop.is_some() => None,
        Ok(closing) => {
            finish(&mut ctx, lease, engine.parts.secrets.clean(&closing).trim()).await?;
            return ctx.commit().await;
        }
        Err(Failure::Limit { cause, until }) => {
            engine.rest(Provider::Brain(brain), until, cause);
            None
        }
        Err(Failure::Stopped) if ctx.now < lease.deadline => None,
        Err(Failure::Stopped) => Some(format!("The turn took longer than {} minutes.", LONGEST_TURN.as_secs() / 60)),
        Err(failure) => Some(engine.parts.secrets.clean(&failure.to_string())),
    };
    keep_wakes(&ctx, lease).await?;
    if let Some(cause) = cause {
        fail(&mut ctx, &agent, &cause).await?;
    }
    ctx.commit().await
}

/// Ends a turn that nothing runs any more.
pub async fn recover(engine: Arc<Engine>, lease: Lease) -> Result<()> {
    let site = Site { lease: lease.id, repo: None, branch: String::new(), commit_message: String::new() };
    if let Err(why) = engine.parts.runner.recover(&site).await {
        tracing::warn!(lease = %lease.id, "a lost turn's processes may still run: {why}");
    }
    let Some((ctx, lease)) = resume(&engine, &lease).await? else { return Ok(()) };
    keep_wakes(&ctx, lease).await?;
    ctx.commit().await
}

async fn resume(engine: &Arc<Engine>, lease: &Lease) -> Result<Option<(Ctx, Lease)>> {
    let ctx = Ctx::write(engine, lease.project, Actor::Minga).await?;
    Ok(ctx.db.held_lease(lease.id).await?.map(|lease| (ctx, lease)))
}

async fn keep_wakes(ctx: &Ctx, mut lease: Lease) -> Result<()> {
    let home = lease.turn.home();
    speak(ctx, &mut lease.turn, home.as_ref(), "").await?;
    ctx.db.save(Lease { broken: true, ..lease }).await
}

async fn finish(ctx: &mut Ctx, lease: Lease, closing: &str) -> Result<()> {
    let mut turn = lease.turn.0;
    let asked_in = sole(turn.wakes.iter().filter(|wake| wake.awaits_answer).filter_map(|wake| wake.place.as_ref()));
    let words = if asked_in.is_some() && !turn.spoke && !turn.silent { closing } else { "" };
    if !words.is_empty() || !turn.untold.is_empty() {
        let place = if words.is_empty() { turn.home() } else { asked_in };
        speak(ctx, &mut turn, place.as_ref(), words).await?;
        turn.answered(place.as_ref());
    }

    let (mut finished, mut given_up) = (Vec::new(), Vec::new());
    let unanswered = turn.wakes.iter().any(|wake| wake.awaits_answer) && !turn.silent;
    let wakes = if unanswered { ctx.db.wakes(ctx.id(), &lease.agent).await? } else { Vec::new() };
    for taken in turn.wakes {
        match wakes.iter().find(|wake| wake.id == taken.id && taken.awaits_answer) {
            Some(wake) if !wake.reminded => {
                ctx.db.save(Wake { reminded: true, lease: None, ..wake.clone() }).await?;
                continue;
            }
            Some(_) => given_up.extend(taken.place.filter(|place| !given_up.contains(place))),
            None => {}
        }
        finished.push(taken.id);
    }
    for place in given_up {
        ctx.post(
            &place,
            Draft::new(format!("@{} read this but gave no answer. Ask again if you need one.", lease.agent)),
        )
        .await?;
    }
    ctx.db.drop_wakes(finished).await?;
    ctx.db.end_lease(lease.id).await?;
    recovered(ctx, &lease.agent).await
}

async fn recovered(ctx: &mut Ctx, name: &Name) -> Result<()> {
    let Some(agent) = ctx.team.find_agent(name).cloned() else { return Ok(()) };
    let well = Agent { resumed: false, failures: 0, retry_at: None, told: Packed::default(), ..agent.clone() };
    if agent.failures >= FAILURES_FOR_A_CARD {
        cards::close(ctx, "a turn has ended well", |card| {
            *card.subject == Subject::FailingTurns && card.agent == *name
        })
        .await?;
    }
    if well == agent { Ok(()) } else { ctx.put(well).await }
}

async fn fail(ctx: &mut Ctx, name: &Name, cause: &str) -> Result<()> {
    let Some(agent) = ctx.team.find_agent(name).cloned() else { return Ok(()) };
    let failures = agent.failures + 1;
    let retry_at = Some(ctx.now + backoff(failures, Duration::from_secs(2), HOUR));
    ctx.put(Agent { failures, retry_at, ..agent }).await?;

    let mut wakes = ctx.db.wakes(ctx.id(), name).await?;
    wakes.retain(|wake| !wake.held);
    trouble::tell(
        ctx,
        name,
        &wakes,
        &format!("@{name} could not finish a turn. {cause} Nothing is lost: Minga tries again."),
    )
    .await?;
    if failures == FAILURES_FOR_A_CARD {
        let body = format!(
            "{cause}\n\nMinga keeps trying, less and less often. Continue tries again now. Stop pauses @{name}."
        );
        let title = format!("{failures} turns of @{name} have failed in a row");
        cards::Request::new(name, title, body, Subject::FailingTurns, Effect::Brake).open(ctx).await?;
    }
    Ok(())
}
