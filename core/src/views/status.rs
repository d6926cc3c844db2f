//! The team, what it is doing, and what it has done.

use serde_json::{Value, json};

use super::{View, joined, listed, paragraphs, titled};
use crate::{
    cards,
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::Name,
    ports::surface::Button,
    store::{
        agents::Agent,
        inbox::EventState,
        items::{Item, ItemState},
        leases::{Job, Lease},
        people::Person,
        workers::Worker,
    },
    text::{escape, plain},
    turns,
};

/// The most things that one message has buttons for.
const MOST_WITH_BUTTONS: usize = 10;

pub async fn status(ctx: &Ctx) -> Result<View> {
    let leases = ctx.db.held_leases().await?;
    let (mut agent_lines, mut agents) = (Vec::new(), Vec::new());
    for agent in &ctx.team.agents {
        let (line, json) = agent_status(ctx, agent, &leases).await?;
        agent_lines.push(line);
        agents.push(json);
    }
    let workers = running(ctx, |_| true).await?;
    let surfaces = ctx.engine.parts.surfaces.iter().map(|surface| (surface.kind(), surface.connected()));
    let (unsent, parked) = (ctx.db.unsent_posts(ctx.id()).await?, ctx.db.count_events(EventState::Parked).await?);
    let open_cards = cards::open(ctx).await?;

    let runner = match (ctx.engine.parts.runner.describe(), ctx.engine.rest_of(Provider::Workers)) {
        (Err(fix), _) => fix,
        (Ok(what), Some(rest)) => {
            format!("Workers run in {what}. A usage limit holds them until {}.", ctx.project.timezone.show(rest.until))
        }
        (Ok(what), None) => format!("Workers run in {what}."),
    };
    let stuck = unsent.iter().find_map(|post| post.error.as_ref()).map(|why| format!(" {why}")).unwrap_or_default();
    let facts = [
        Some(format!("Repository: {}.", ctx.project.repo.as_deref().map_or("none".into(), escape))),
        Some(runner),
        Some(joined(
            surfaces.clone().map(|(kind, up)| format!("{kind} is {}", if up { "connected" } else { "not connected" })),
        ))
        .map(|surfaces| format!("Surfaces: {surfaces}.")),
        (!open_cards.is_empty())
            .then(|| format!("Waiting for people: {}.", joined(open_cards.iter().map(|card| card.id)))),
        (!unsent.is_empty()).then(|| format!("Posts not delivered yet: {}.{stuck}", unsent.len())),
        (parked > 0).then(|| format!("Events that could not be applied: {parked}. The log has the causes.")),
    ];
    let text = paragraphs([
        listed(ctx.project.name.as_str(), facts.into_iter().flatten()),
        listed("Agents", agent_lines),
        workers.text,
    ]);
    let json = json!({
        "project": ctx.project.name,
        "agents": agents,
        "workers": workers.json,
        "surfaces": surfaces.map(|(name, connected)| json!({ "name": name, "connected": connected })).collect::<Vec<_>>(),
        "unsent": unsent.len(),
        "unread": ctx.db.count_events(EventState::Waiting).await?,
        "parked": parked,
    });
    Ok(View { text, buttons: workers.buttons, json })
}

async fn agent_status(ctx: &Ctx, agent: &Agent, leases: &[Lease]) -> Result<(String, Value)> {
    let turn = leases.iter().find(|lease| lease.is_turn_of(ctx.id(), &agent.name));
    let taken = turn.map_or(0, |turn| turn.turn.wakes.len() as u64);
    let waiting = ctx.db.count_wakes(ctx.id(), &agent.name).await?.saturating_sub(taken);
    let doing = match (agent.paused, turn, agent.failures) {
        (true, ..) => "paused".into(),
        (_, Some(_), _) => "in a turn".into(),
        (_, _, 0) => "idle".into(),
        (_, _, failures) => format!("failed turns in a row: {failures}"),
    };
    let waits = if waiting == 0 { String::new() } else { format!(", wakes waiting: {waiting}") };
    let brain = ctx.engine.brains_of(agent).first().copied();
    let json = json!({
        "name": agent.name, "level": agent.level, "paused": agent.paused, "waiting_wakes": waiting,
        "in_turn": turn.is_some(), "runs_on": brain.map(|brain| brain.kind()), "paid_by": brain.map(|brain| brain.paid_by()),
    });
    Ok((format!("@{}: {}, {doing}{waits}. {}", agent.name, agent.level.title(), runs_on(ctx, agent)), json))
}

fn runs_on(ctx: &Ctx, agent: &Agent) -> String {
    let Some(brain) = ctx.engine.brains_of(agent).first().copied() else { return turns::no_model(&ctx.engine, agent) };
    let model = agent.model.as_ref().map(|model| format!(" ({})", escape(model))).unwrap_or_default();
    let rest = ctx.engine.rest_of(Provider::Brain(brain.kind()));
    let rest = rest
        .map(|rest| format!(" At a usage limit until {}.", ctx.project.timezone.show(rest.until)))
        .unwrap_or_default();
    format!("Runs on {}{model}, paid by {}.{rest}", brain.kind(), escape(&brain.paid_by()))
}

/// The workers that are running on items that match, with their Stop buttons.
pub async fn running(ctx: &Ctx, matches: impl Fn(&Item) -> bool) -> Result<View> {
    let mut runs: Vec<(Worker, Item)> = Vec::new();
    for lease in
        ctx.db.held_leases().await?.into_iter().filter(|lease| lease.project == ctx.id() && lease.job == Job::Run)
    {
        let Some(item) = lease.item else { continue };
        let (worker, item) = (ctx.db.worker_of(ctx.id(), item).await?, ctx.get(item).await?);
        runs.extend(worker.filter(|_| matches(&item)).map(|worker| (worker, item)));
    }
    let state = |item: &Item| if item.state == ItemState::Running { "running" } else { "stopping" };
    let lines = runs
        .iter()
        .map(|(worker, item)| format!("{} is {} on {}", worker.id, state(item), titled(item.id, &item.title)));
    let stoppable = runs.iter().filter(|(_, item)| item.state == ItemState::Running).take(MOST_WITH_BUTTONS);
    Ok(View {
        text: listed("Workers", lines),
        buttons: stoppable
            .map(|(worker, _)| Button::danger(format!("Stop {}", worker.id), format!("stop {}", worker.id)))
            .collect(),
        json: runs
            .iter()
            .map(|(worker, item)| json!({ "ref": worker.id, "item": item.id, "state": state(item) }))
            .collect(),
    })
}

pub async fn greeting(ctx: &Ctx) -> Result<String> {
    let lead = ctx.team.lead();
    let open = cards::open(ctx).await?;
    let cards = if open.is_empty() {
        String::new()
    } else {
        format!("\nWaiting for you: {}.", joined(open.iter().map(|card| card.id)))
    };
    let (name, project, runs_on) = (lead.name.capitalised(), &ctx.project.name, runs_on(ctx, lead));
    Ok(format!("You are talking to {name}, who leads {project}. {runs_on}\n`/minga help` lists the commands.{cards}"))
}

pub async fn needs(ctx: &Ctx, person: &Person) -> Result<View> {
    let mut cards = cards::open(ctx).await?;
    cards.retain(|card| cards::may_decide(person, &card.effects));
    let lines = cards.iter().map(|card| format!("{} · {}", card.id, card.title));
    let buttons = cards
        .iter()
        .take(MOST_WITH_BUTTONS)
        .map(|card| Button::new(format!("Open {}", card.id), format!("show {}", card.id)));
    Ok(View {
        text: if cards.is_empty() { "Nothing needs you.".into() } else { listed("Needs you", lines) },
        buttons: buttons.collect(),
        json: cards
            .iter()
            .map(|card| json!({ "ref": card.id, "kind": card.subject.kind(), "title": plain(&card.title) }))
            .collect(),
    })
}

/// Who is in the team, one to a line.
pub fn roster(ctx: &Ctx) -> String {
    let agents = ctx.team.agents.iter().map(|agent| {
        let job = agent.area.as_ref().map_or("lead agent".into(), |area| format!("agent for {area}"));
        format!("- @{}: {job}, kept by @{}", agent.name, agent.keeper)
    });
    agents
        .chain(ctx.team.people.iter().map(|person| format!("- @{}: {}", person.name, person.role)))
        .collect::<Vec<_>>()
        .join("\n")
}

pub async fn team(ctx: &Ctx) -> Result<View> {
    let named = |name: &Name, mut fields: Value| {
        fields["name"] = json!(name);
        fields
    };
    let channels = ctx.db.channels(ctx.id()).await?;
    let lines = channels.iter().map(|channel| {
        let agent = &ctx.team.agent_or_lead(channel.agent.as_ref()).name;
        format!("{}: {}, @{agent}", escape(&channel.id.to_string()), channel.purpose.to_string().replace('_', " "))
    });
    let json = json!({
        "agents": ctx.team.agents.iter().map(|agent| named(&agent.name, json!(agent))).collect::<Vec<_>>(),
        "people": ctx.team.people.iter().map(|person| named(&person.name, json!(person))).collect::<Vec<_>>(),
        "channels": channels.iter().map(|channel| json!({ "id": channel.id, "purpose": channel.purpose, "agent": channel.agent })).collect::<Vec<_>>(),
    });
    Ok(View::new(paragraphs([format!("**Team**\n{}", roster(ctx)), listed("Channels", lines)]), json))
}
