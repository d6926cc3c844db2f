//! Telling people, once, why an agent cannot answer.

use crate::{
    Engine,
    ctx::Ctx,
    error::Result,
    ids::Name,
    outbox::Draft,
    ports::brain::BrainKind,
    store::{agents::Agent, wakes::Wake},
};

/// Tells each channel that waits for the agent, and has not been told since its last good turn.
pub(super) async fn tell(ctx: &mut Ctx, name: &Name, waiting: &[Wake], text: &str) -> Result<()> {
    let mut places: Vec<_> = waiting.iter().rev().filter_map(|wake| wake.cause.place()).cloned().collect();
    if waiting.iter().any(|wake| wake.cause.place().is_none()) {
        places.extend(ctx.chat_of(name).await?);
    }
    let mut agent = ctx.team.agent(name)?.clone();
    for place in places {
        if !agent.told.contains(&place.channel) {
            ctx.post(&place, Draft::new(text)).await?;
            agent.told.push(place.channel);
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
