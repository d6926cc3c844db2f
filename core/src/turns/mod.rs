//! An agent's turn: it takes a batch of wakes, thinks with Minga's tools, and finishes the wakes only if it ends well.

mod ending;
mod telling;
mod trouble;

use std::sync::Arc;

pub use ending::recover;
use serde::{Deserialize, Serialize};
pub use telling::speak;
use tokio_util::sync::CancellationToken;
pub use trouble::no_model;

use crate::{
    Engine,
    budget::{self, Tab},
    change::{Proposer, gate::Origin},
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::{Name, ProjectId, Seq, WakeId},
    journal::{Actor, Delta},
    ports::{
        brain::{Brain, BrainKind, Turn},
        surface::Place,
    },
    prompts::{self, Standing},
    scheduler::{
        Start,
        start::{self, Hold},
    },
    store::{
        Packed,
        agents::{Agent, Level},
        leases::Lease,
        wakes::Wake,
    },
    time::Time,
    tools::Tools,
    wakes::Cause,
};

const MOST_STEPS: u32 = 40;

/// What a turn is about and what it has done. It is saved with each of the turn's acts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnState {
    pub origin: Origin,
    pub proposer: Proposer,
    pub began: Seq,
    /// Whether it is about a direct conversation.
    pub private: bool,
    /// In the order in which the prompt numbers them.
    pub wakes: Vec<Taken>,
    /// Those of a broken turn that this one takes up come first.
    pub deeds: Vec<Deed>,
    /// Whether this turn itself has called `say`.
    pub spoke: bool,
    pub silent: bool,
    /// What it has applied and nobody has been told of yet.
    pub untold: Vec<String>,
    pub undoable: Vec<(Seq, Delta)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Taken {
    pub id: WakeId,
    pub place: Option<Place>,
    /// Whether it is a person's message that has had no answer yet.
    pub awaits_answer: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deed {
    /// Equal for equal tool calls.
    pub fingerprint: u64,
    pub summary: String,
    pub inherited: bool,
}

impl TurnState {
    /// The thread that started the turn, if exactly one did.
    pub fn home(&self) -> Option<Place> {
        sole(self.wakes.iter().filter_map(|wake| wake.place.as_ref())).or_else(|| {
            // Nothing of a direct conversation may fall back to a channel.
            self.wakes.last().filter(|_| self.private)?.place.clone()
        })
    }
}

fn sole<'a>(mut places: impl Iterator<Item = &'a Place>) -> Option<Place> {
    places.next().filter(|first| places.all(|place| place == *first)).cloned()
}

pub async fn begin(engine: &Arc<Engine>, project: ProjectId, name: &Name, stop: CancellationToken) -> Result<Start> {
    let mut ctx = Ctx::write(engine, project, Actor::Minga).await?;
    let agent = ctx.team.agent(name)?.clone();
    let (waiting, dropped) = standing_wakes(&ctx, name).await?;
    if waiting.is_empty() {
        return ctx.commit().await.map(|()| Start::Later(None));
    }
    let (mut lease, brain) = match clearance(&ctx, &agent).await? {
        Ok(clear) => clear,
        Err((trouble, until)) => {
            if let Some(trouble) = trouble {
                trouble::tell(&mut ctx, name, &waiting, &trouble).await?;
            }
            if dropped || ctx.db.has_posted() {
                ctx.commit().await?;
            }
            return Ok(Start::Later(until));
        }
    };

    let mut batch = batch(&agent, &waiting);
    let broken = broken_turns(&ctx, &batch).await?;
    let prompt = prompts::turn(&ctx, &agent, &mut batch, &broken).await?;
    lease.turn = Packed(state(&ctx, &agent, &batch, &broken));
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
    Ok(Start::Now(lease.id, Box::pin(think(engine.clone(), lease, brain, (standing, prompt, model), stop))))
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
        tools: Tools::new(&engine, &lease),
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

/// Drops the wakes that are handled already. Returns the others, and whether any was dropped.
async fn standing_wakes(ctx: &Ctx, agent: &Name) -> Result<(Vec<Wake>, bool)> {
    let (mut standing, mut handled) = (Vec::new(), Vec::new());
    for wake in ctx.db.wakes(ctx.id(), agent).await?.into_iter().filter(|wake| !wake.held) {
        if wake.cause.stands(ctx, agent).await? { standing.push(wake) } else { handled.push(wake) }
    }
    for lease in handled.iter().filter_map(|wake| wake.lease) {
        if standing.iter().all(|wake| wake.lease != Some(lease)) && ctx.db.broken_lease(lease).await?.is_some() {
            ctx.db.end_lease(lease).await?;
        }
    }
    ctx.db.drop_wakes(handled.iter().map(|wake| wake.id).collect()).await?;
    Ok((standing, !handled.is_empty()))
}

/// What to tell people, if anything, and when to try again.
type Obstacle = (Option<String>, Option<Time>);

async fn clearance(ctx: &Ctx, agent: &Agent) -> Result<Result<(Lease, Arc<dyn Brain>), Obstacle>> {
    let (name, zone) = (&agent.name, ctx.project.timezone);
    let lease = match start::check(ctx, agent, None).await? {
        Ok(lease) => lease,
        Err(Hold::Budget) => {
            budget::ask_for_more(ctx).await?;
            let trouble =
                format!("Today's budget is used up, so @{name} waits for an owner or for midnight. Nothing is lost.");
            return Ok(Err((Some(trouble), Some(zone.midnight_after(ctx.now)))));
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
            (Some(trouble), Some(rest.until))
        }
        None => (Some(format!("{} What was sent to @{name} waits until then.", no_model(&ctx.engine, agent))), None),
    }))
}

/// The wakes that make the next turn. People come first, and a direct conversation has a turn of its own.
fn batch(agent: &Agent, waiting: &[Wake]) -> Vec<Wake> {
    let Some(first) = waiting.iter().find(|wake| wake.by_person).or(waiting.first()) else { return Vec::new() };
    // Below the highest level, a person's passing word must not lift the level for whatever else is waiting.
    let people_only = first.by_person && agent.level != Level::Act && !agent.resumed;
    let belongs =
        |wake: &&Wake| wake.cause.in_private() == first.cause.in_private() && (wake.by_person || !people_only);
    waiting.iter().filter(belongs).cloned().collect()
}

async fn broken_turns(ctx: &Ctx, batch: &[Wake]) -> Result<Vec<Lease>> {
    let mut ids: Vec<_> = batch.iter().filter_map(|wake| wake.lease).collect();
    ids.sort();
    ids.dedup();
    let mut broken = Vec::new();
    for id in ids {
        broken.extend(ctx.db.broken_lease(id).await?);
    }
    Ok(broken)
}

/// Whether one of these turns has answered a wake already.
pub fn was_answered(broken: &[Lease], wake: &Wake) -> bool {
    broken.iter().flat_map(|lease| &lease.turn.wakes).any(|taken| taken.id == wake.id && !taken.awaits_answer)
}

fn state(ctx: &Ctx, agent: &Agent, batch: &[Wake], broken: &[Lease]) -> TurnState {
    let is_message = |wake: &Wake| matches!(*wake.cause, Cause::Message { .. });
    let from_people = batch.iter().filter(|wake| matches!(*wake.cause, Cause::Message { .. } | Cause::Mention { .. }));
    let starters: Vec<Name> = batch.iter().filter_map(|wake| wake.cause.starter()).cloned().collect();
    let taken = |wake: &Wake| Taken {
        id: wake.id,
        place: wake.cause.place().cloned(),
        awaits_answer: is_message(wake) && !was_answered(broken, wake),
    };
    TurnState {
        origin: if starters.is_empty() { Origin::Change } else { Origin::Person },
        proposer: Proposer {
            agent: agent.name.clone(),
            starters,
            told_at: from_people.map(|wake| wake.seq).max().unwrap_or_default(),
        },
        began: ctx.seq(),
        private: batch.iter().any(|wake| wake.cause.in_private().is_some()),
        wakes: batch.iter().map(taken).collect(),
        deeds: broken
            .iter()
            .flat_map(|lease| &lease.turn.deeds)
            .map(|deed| Deed { inherited: true, ..deed.clone() })
            .collect(),
        ..Default::default()
    }
}
