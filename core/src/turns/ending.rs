//! How a turn ends: well, which finishes its wakes, or not, which keeps them for the next.

use std::sync::Arc;

use super::{failures, speak, state::sole};
use crate::{
    Engine,
    ctx::Ctx,
    error::Result,
    journal::Actor,
    outbox::Draft,
    ports::{
        brain::{BrainKind, Failure},
        runner::Site,
    },
    scheduler::start::LONGEST_TURN,
    stalls::{self, Ended},
    store::{leases::Lease, wakes::Wake},
};

pub(super) async fn end(
    engine: &Arc<Engine>,
    lease: &Lease,
    brain: BrainKind,
    result: Result<String, Failure>,
) -> Result<()> {
    let Some((mut ctx, lease)) = resume(engine, lease).await? else { return Ok(()) };
    let failure = match result {
        _ if lease.stop.is_some() => None,
        Ok(closing) => {
            finish(&mut ctx, lease, engine.parts.secrets.clean(&closing).trim()).await?;
            return ctx.commit().await;
        }
        Err(Failure::Stopped) if ctx.now < lease.deadline => None,
        Err(Failure::Stopped) => {
            Some(Failure::Unfit(format!("The turn took longer than {} minutes.", LONGEST_TURN.as_secs() / 60)))
        }
        Err(failure) => Some(failure),
    };
    keep_wakes(ctx, lease, Some(brain), failure).await
}

/// Ends a turn that nothing runs any more. With a fault of Minga's own, it counts as failed.
pub async fn recover(engine: Arc<Engine>, lease: Lease, fault: Option<String>) -> Result<()> {
    let site = Site { lease: lease.id, repo: None, branch: String::new(), commit_message: String::new() };
    if let Err(why) = engine.parts.runner.recover(&site).await {
        tracing::warn!(lease = %lease.id, "a lost turn's processes may still run: {why}");
    }
    let Some((ctx, lease)) = resume(&engine, &lease).await? else { return Ok(()) };
    keep_wakes(ctx, lease, None, fault.map(Failure::Unfit)).await
}

async fn resume(engine: &Arc<Engine>, lease: &Lease) -> Result<Option<(Ctx, Lease)>> {
    let ctx = Ctx::write(engine, lease.project, Actor::Minga).await?;
    Ok(ctx.db.held_lease(lease.id).await?.map(|lease| (ctx, lease)))
}

async fn keep_wakes(mut ctx: Ctx, mut lease: Lease, brain: Option<BrainKind>, failure: Option<Failure>) -> Result<()> {
    let home = lease.turn.home();
    speak(&ctx, &mut lease.turn, home.as_ref(), "").await?;
    if let Some(failure) = failure {
        failures::record(&mut ctx, &lease, brain, failure).await?;
    }
    ctx.db.save(Lease { broken: true, ..lease }).await?;
    ctx.commit().await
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

    let ended = Ended { agent: &lease.agent, was_reminded: turn.reminded, spoke: turn.spoke || !words.is_empty() };
    let (mut finished, mut given_up) = (Vec::new(), Vec::new());
    let unanswered = turn.wakes.iter().any(|wake| wake.awaits_answer) && !turn.silent;
    let wakes = if unanswered { ctx.db.wakes(ctx.id(), &lease.agent).await? } else { Vec::new() };
    for taken in turn.wakes {
        match wakes.iter().find(|wake| wake.id == taken.id && taken.awaits_answer) {
            Some(wake) if !wake.reminded => {
                ctx.db.save(Wake { reminded: true, lease: None, failures: 0, suspect: false, ..wake.clone() }).await?;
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
    failures::recovered(ctx, &lease.agent).await?;
    stalls::check(ctx, Some(ended)).await
}
