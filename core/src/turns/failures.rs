//! When an agent cannot answer: people are told once, Minga backs off, and in the end a person decides.

use std::time::Duration;

use crate::{
    Engine,
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::{Name, SurfaceKind},
    outbox::Draft,
    ports::{
        brain::{BrainKind, Failure},
        surface::Place,
    },
    store::{
        Packed,
        agents::{Agent, Trouble},
        leases::Lease,
        wakes::Wake,
    },
    time::{HOUR, Time, backoff},
};

/// After this many failed turns in a row, the agent's keeper gets a card.
const FAILURES_FOR_A_CARD: i64 = 5;

/// Counts a failed turn against its agent and its wakes.
pub(super) async fn record(ctx: &mut Ctx, lease: &Lease, brain: Option<BrainKind>, failure: Failure) -> Result<()> {
    let Some(mut agent) = ctx.team.find_agent(&lease.agent).cloned() else { return Ok(()) };
    let (name, cause) = (&lease.agent, ctx.engine.parts.secrets.clean(&failure.to_string()));
    // Trying again would spend as much once more, so that is for a person to ask for.
    let held = failure == Failure::OutOfSteps;
    let mut wakes = ctx.db.wakes(ctx.id(), name).await?;
    wakes.retain(|wake| wake.lease == Some(lease.id));
    for wake in &mut wakes {
        (wake.failures, wake.held) = (wake.failures + 1, held);
        wake.suspect = matches!(failure, Failure::Unfit(_));
        ctx.db.save(wake.clone()).await?;
    }
    agent.failures += 1;
    let failures = wakes.iter().map(|wake| wake.failures).fold(agent.failures, i64::max);
    let (is_news, retry_at) = (failures == agent.failures, ctx.now + backoff(failures, Duration::from_secs(2), HOUR));

    match (failure, brain) {
        // The next turn's start tells of it, if no other brain takes over.
        (Failure::Limit { until, .. }, Some(brain)) => {
            let until = until.map(|until| Time::from(until).max(retry_at).into());
            ctx.engine.rest(
                Provider::Brain(brain),
                until.or((failures > FAILURES_FOR_A_CARD).then(|| retry_at.into())),
                cause.clone(),
            );
            ctx.put(agent).await?;
        }
        _ if held => ctx.put(agent).await?,
        _ => {
            ctx.put(Agent { retry_at: Some(retry_at), ..agent }).await?;
            let text = format!("@{name} could not finish a turn. {cause} Nothing is lost: Minga tries again.");
            tell(ctx, name, if is_news { &wakes } else { &[] }, Trouble::Failure, &text).await?;
        }
    }
    let (title, meanwhile) = match failures {
        _ if held => (format!("@{name} did not finish a turn"), "What it did so far stands."),
        FAILURES_FOR_A_CARD.. => {
            (format!("{failures} turns of @{name} have failed in a row"), "Minga keeps trying, less and less often.")
        }
        _ => return Ok(()),
    };
    let body = format!(
        "{cause}\n\n{meanwhile} Continue tries again now. Stop drops the messages and other wakes that it failed on."
    );
    let card = cards::Request::new(name, title, body, Subject::FailingTurns, Effect::Brake);
    cards::Request { place: lease.turn.home(), ..card }.open(ctx).await.map(drop)
}

/// After a turn that ended well.
pub(super) async fn recovered(ctx: &mut Ctx, name: &Name) -> Result<()> {
    let Some(agent) = ctx.team.find_agent(name).cloned() else { return Ok(()) };
    if ctx.db.wakes(ctx.id(), name).await?.iter().all(|wake| wake.failures == 0) {
        cards::close(ctx, "a turn has ended well", |card| {
            *card.subject == Subject::FailingTurns && card.agent == *name
        })
        .await?;
    }
    let well = Agent { resumed: false, failures: 0, retry_at: None, told: Packed::default(), ..agent.clone() };
    if well == agent { Ok(()) } else { ctx.put(well).await }
}

/// A person's decision on the wakes that turns have failed on.
pub async fn settle_failures(ctx: &mut Ctx, name: &Name, try_again: bool) -> Result<()> {
    let agent = ctx.team.agent_or_lead(Some(name)).clone();
    for wake in ctx.db.wakes(ctx.id(), &agent.name).await?.into_iter().filter(|wake| wake.failures > 0) {
        if try_again {
            ctx.db.save(Wake { held: false, failures: 0, ..wake }).await?
        } else {
            ctx.db.drop_wakes(vec![wake.id]).await?
        }
    }
    ctx.put(Agent { failures: 0, retry_at: None, told: Packed::default(), ..agent }).await
}

/// A person waits, so there is no more backing off. They are told of trouble anew if they are in a terminal, which
/// shows no history, or if the trouble is a missing model, which stays missing until someone acts.
pub async fn someone_waits(ctx: &mut Ctx, name: &Name, place: Option<&Place>) -> Result<()> {
    let mut agent = ctx.team.agent(name)?.clone();
    if agent.retry_at.take().is_none() && agent.told.is_empty() {
        return Ok(());
    }
    let in_terminal = ctx.actor.via() == Some(SurfaceKind::Terminal);
    agent.told.retain(|(channel, trouble)| match channel.surface {
        SurfaceKind::Terminal => !in_terminal,
        _ => *trouble != Trouble::NoModel || place.is_none_or(|place| place.channel != *channel),
    });
    ctx.put(agent).await
}

/// Tells each channel that waits for the agent, unless it has been told of such trouble since the last good turn.
pub(super) async fn tell(ctx: &mut Ctx, name: &Name, waiting: &[Wake], trouble: Trouble, text: &str) -> Result<()> {
    let mut places: Vec<_> = waiting.iter().rev().filter_map(|wake| wake.cause.place()).cloned().collect();
    if waiting.iter().any(|wake| wake.cause.place().is_none()) {
        places.extend(ctx.chat_of(name).await?);
    }
    let mut agent = ctx.team.agent(name)?.clone();
    for place in places {
        let notice = (place.channel.clone(), trouble);
        if !agent.told.contains(&notice) {
            ctx.post(&place, Draft::new(text)).await?;
            agent.told.push(notice);
        }
    }
    ctx.put(agent).await
}

/// Why an agent has nowhere to run, and how to give it a place.
pub fn no_model(engine: &Engine, agent: &Agent) -> String {
    let (name, file) = (&agent.name, &engine.parts.secrets_file);
    let fix = match agent.runs_on.first() {
        None => format!("Install Claude Code and log in, or put `ANTHROPIC_API_KEY` or `OPENAI_API_KEY` in `{file}`."),
        Some(BrainKind::Claude) => "It is set to run in Claude Code: install that and log in.".into(),
        Some(BrainKind::Codex) => {
            format!("This Minga cannot run Codex: choose another with `agent set {name} --runs-on`.")
        }
        Some(BrainKind::Anthropic) => format!("It is set to use Anthropic's API: put `ANTHROPIC_API_KEY` in `{file}`."),
        Some(BrainKind::Openai) => format!("It is set to use OpenAI's API: put `OPENAI_API_KEY` in `{file}`."),
    };
    format!("@{name} has no model to run on. {fix} Then start Minga again.")
}
