//! An agent's turn: it takes a batch of wakes, thinks with Minga's tools, and finishes the wakes only if it ends well.

mod batch;
mod ending;
mod failures;
mod state;
mod telling;

use std::sync::Arc;

pub use ending::recover;
pub use failures::{no_model, settle_failures, someone_waits};
pub use state::{Deed, TurnState, was_answered};
pub use telling::speak;
use tokio_util::sync::CancellationToken;

use crate::{
    Engine,
    budget::{self, Tab},
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::{Name, ProjectId},
    journal::Actor,
    ports::brain::{Brain, BrainKind, Turn},
    prompts::{self, Standing},
    scheduler::{
        Start,
        start::{self, Hold},
    },
    store::{
        Packed,
        agents::{Agent, Trouble},
        leases::Lease,
    },
    time::{MINUTE, Time},
};

const MOST_STEPS: u32 = 40;

pub async fn begin(engine: &Arc<Engine>, project: ProjectId, name: &Name, stop: CancellationToken) -> Result<Start> {
    let mut ctx = Ctx::write(engine, project, Actor::Minga).await?;
    let agent = ctx.team.agent(name)?.clone();
    let (mut lease, brain) = match clearance(&ctx, &agent).await? {
        Ok(clear) => clear,
        Err(obstacle) => return held_up(ctx, &agent, obstacle).await,
    };
    let waiting = batch::standing(&ctx, name).await?;
    if waiting.is_empty() {
        crate::stalls::check(&mut ctx, None).await?;
        return ctx.commit().await.map(|()| Start::Later(None));
    }

    let mut batch = batch::next(&agent, &waiting);
    let Some(broken) = batch::broken_turns(&ctx, &batch).await? else { return Ok(Start::Later(None)) };
    if !crate::wakes::admit(&mut ctx, name, &batch).await? {
        return ctx.commit().await.map(|()| Start::Later(None));
    }
    let prompt = prompts::turn(&ctx, &agent, &mut batch, &waiting, &broken).await?;
    lease.turn = Packed(state::opening(&ctx, &agent, &batch, &broken));
    lease.id = ctx.db.insert(lease.clone()).await?;
    ctx.db.take_wakes(batch.iter().map(|wake| wake.id), lease.id).await?;
    for old in broken.iter().filter(|old| waiting.iter().all(|wake| wake.lease != Some(old.id) || batch.contains(wake)))
    {
        ctx.db.end_lease(old.id).await?;
    }
    let standing = Standing::gather(&ctx, &agent).await?;
    ctx.commit().await?;

    let model =
        agent.model.clone().filter(|_| agent.runs_on.first().is_none_or(|first| same_vendor(*first, brain.kind())));
    Ok(Start::Now(
        Box::new(lease.clone()),
        Box::pin(think(engine.clone(), lease, brain, (standing, prompt, model), stop)),
    ))
}

/// This runs in every pass for as long as the obstacle lasts, so it reads no more wakes than it must.
async fn held_up(mut ctx: Ctx, agent: &Agent, (trouble, until): Obstacle) -> Result<Start> {
    if let Some((trouble, text)) = trouble {
        let waiting = ctx.db.wakes_to_answer(ctx.id(), &agent.name).await?;
        failures::tell(&mut ctx, &agent.name, &waiting, trouble, &text).await?;
    }
    if ctx.db.has_posted() {
        ctx.commit().await?;
    }
    Ok(Start::Later(until))
}

async fn think(
    engine: Arc<Engine>,
    lease: Lease,
    brain: Arc<dyn Brain>,
    (standing, prompt, model): (Standing, String, Option<String>),
    stop: CancellationToken,
) -> Result<()> {
    let secrets = &engine.parts.secrets;
    let turn = Turn {
        lease: lease.id,
        system: secrets.clean(&standing.render(&engine, &stop).await?),
        prompt: secrets.clean(&prompt),
        model,
        max_steps: MOST_STEPS,
        tools: crate::tools::Tools::new(&engine, &lease),
        meter: Tab::open(&engine, &lease),
        stop,
    };
    let result = brain.think(turn).await;
    ending::end(&engine, &lease, brain.kind(), result).await
}

/// A model's name means something only to its own vendor.
fn same_vendor(one: BrainKind, other: BrainKind) -> bool {
    let is_anthropic = |kind| matches!(kind, BrainKind::Claude | BrainKind::Anthropic);
    is_anthropic(one) == is_anthropic(other)
}

/// What to tell people, if anything, and when to try again.
type Obstacle = (Option<(Trouble, String)>, Option<Time>);

async fn clearance(ctx: &Ctx, agent: &Agent) -> Result<Result<(Lease, Arc<dyn Brain>), Obstacle>> {
    let (name, zone) = (&agent.name, ctx.project.timezone);
    let lease = match start::check(ctx, agent, None).await? {
        Ok(lease) => lease,
        Err(Hold::Budget) => {
            budget::ask_for_more(ctx).await?;
            let trouble =
                format!("Today's budget is used up, so @{name} waits for an owner or for midnight. Nothing is lost.");
            return Ok(Err((Some((Trouble::Budget, trouble)), Some(zone.midnight_after(ctx.now)))));
        }
        Err(_) => return Ok(Err((None, None))),
    };
    let brains = ctx.engine.brains_of(agent);
    let rest_of = |brain: &Arc<dyn Brain>| ctx.engine.rest_of(Provider::Brain(brain.kind()));
    if let Some(brain) = brains.iter().find(|brain| rest_of(brain).is_none()) {
        return Ok(Ok((lease, Arc::clone(brain))));
    }
    Ok(Err(match brains.into_iter().filter_map(rest_of).min_by_key(|rest| rest.until) {
        Some(rest) => {
            let trouble = format!(
                "@{name} has hit a usage limit, and goes on at {}. Nothing is lost. {}",
                zone.show(rest.until),
                rest.cause
            );
            let kind = if rest.until < ctx.now + 10 * MINUTE { Trouble::ShortLimit } else { Trouble::LongLimit };
            (Some((kind, trouble)), Some(rest.until))
        }
        None => (
            Some((
                Trouble::NoModel,
                format!("{} What was sent to @{name} waits until then.", no_model(&ctx.engine, agent)),
            )),
            None,
        ),
    }))
}
