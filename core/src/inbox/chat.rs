//! People's messages: whose they are, and which agents they wake.

use std::sync::Arc;

use super::{Names, newcomers};
use crate::{
    Engine,
    ctx::Ctx,
    error::Result,
    ids::{AccountId, Name, ProjectId},
    journal::Actor,
    outbox::{self, Draft},
    ports::surface::{BOT_MENTION, Event, Inbound},
    store::{
        Db,
        channels::{Channel, Purpose},
        messages::Message,
        people::Role,
    },
    text::mentions,
    wakes::{self, Cause},
};

const LONGEST_MESSAGE: usize = 40_000;

/// Applies a message, an edit or a deletion or, having changed nothing, returns the account whose name it needs first.
pub(super) async fn apply(engine: &Arc<Engine>, db: &Db, inbound: Inbound, names: &Names) -> Result<Option<AccountId>> {
    let (remote, text, is_new) = match &inbound.event {
        Event::Message { id, text } => (id, text, true),
        Event::Edited { id, text } => (id, text, false),
        Event::Deleted { id } => return forget(db, &inbound, id).await.map(|()| None),
        Event::Command { .. } | Event::Press { .. } => return Ok(None),
    };
    let channel = match channel_of(db, &inbound).await? {
        Ok(channel) if channel.purpose == Purpose::Public => return Ok(None),
        Ok(channel) => channel,
        Err(why) => {
            if is_new && (inbound.direct || mentions(text).iter().any(|mention| is_bot(&mention.name))) {
                outbox::enqueue(db, engine.clock.now(), None, &inbound.place, Draft::only_for(&inbound.from, why))
                    .await?;
            }
            return Ok(None);
        }
    };
    let mut ctx = Ctx::enter(engine, db, channel.project, Actor::Minga).await?;
    let text = ctx.team.with_names(text, &inbound.from);
    let agents = addressees(&ctx, &channel, &inbound, remote, &text).await?;

    match ctx.team.holder_of(&inbound.from).cloned() {
        Some(person) if person.role >= Role::Member && text.chars().count() <= LONGEST_MESSAGE => {
            ctx.actor = Actor::Person { name: person.name.clone(), via: inbound.from.surface };
            let message = Message {
                project: ctx.id(),
                channel: channel.id.clone(),
                thread: inbound.place.thread.clone(),
                remote: Some(remote.clone()),
                author: person.name,
                direct: inbound.direct,
                text,
                ..Default::default()
            };
            if is_new {
                receive(&mut ctx, message, agents).await?
            } else {
                revise(&mut ctx, &channel, remote, message.text).await?
            }
        }
        _ if agents.is_empty() || !is_new => {}
        Some(person) => {
            let why = match person.role {
                Role::Viewer => {
                    "Viewers can look, but only members can talk to agents. An owner can make you one.".into()
                }
                _ => format!(
                    "A message may hold {LONGEST_MESSAGE} characters. Put long text in the repository, and point to it."
                ),
            };
            ctx.post(&inbound.place, Draft::only_for(&inbound.from, why)).await?;
        }
        None => return newcomers::hold(ctx, inbound, &agents[0], names).await,
    }
    ctx.finish().await.map(|_| None)
}

async fn forget(db: &Db, inbound: &Inbound, remote: &str) -> Result<()> {
    match db.message_known_as(&inbound.place.channel, remote).await? {
        Some(message) => db.forget_message(message.id).await,
        None => Ok(()),
    }
}

/// The project's channel that a message is in, or why there is none. The terminal and a direct conversation are the
/// lead's chat.
async fn channel_of(db: &Db, inbound: &Inbound) -> Result<Result<Channel, &'static str>> {
    let id = &inbound.place.channel;
    let project = if inbound.direct {
        let projects: Vec<ProjectId> = match db.memberships(&inbound.from).await? {
            none if none.is_empty() => db.projects().await?.iter().map(|project| project.id).collect(),
            people => people.iter().map(|person| person.project).collect(),
        };
        match projects[..] {
            [only] => Some(only),
            _ => return Ok(Err("Minga cannot tell which project this is for. Write in that project's channel.")),
        }
    } else if let Some(channel) = db.channel(id).await? {
        return Ok(Ok(channel));
    } else {
        id.terminal_of()
    };
    let channel = project.map(|project| Channel { project, id: id.clone(), purpose: Purpose::Chat, agent: None });
    Ok(channel.ok_or("This channel belongs to no project yet. An owner adds it with `/minga here`."))
}

async fn addressees(ctx: &Ctx, channel: &Channel, inbound: &Inbound, remote: &str, text: &str) -> Result<Vec<Name>> {
    let (text, place) = (text.trim_start(), &inbound.place);
    let mut agents = mentioned_agents(ctx, channel, text);
    let opens_by_addressing =
        text.starts_with("<@") || mentions(text).first().is_some_and(|first| first.range.start == 0);
    let speaker = match channel.purpose {
        _ if opens_by_addressing => None,
        Purpose::Chat => Some(ctx.team.agent_or_lead(channel.agent.as_ref()).name.clone()),
        _ if place.thread.as_deref().is_none_or(|thread| thread == remote) => None,
        _ => ctx.db.last_agent_in(ctx.id(), place).await?.map(|name| ctx.team.agent_or_lead(Some(&name)).name.clone()),
    };
    agents.extend(speaker.filter(|speaker| !agents.contains(speaker)));
    Ok(agents)
}

fn mentioned_agents(ctx: &Ctx, channel: &Channel, text: &str) -> Vec<Name> {
    let host = &ctx.team.agent_or_lead(channel.agent.as_ref()).name;
    let names =
        mentions(text).into_iter().map(|mention| if is_bot(&mention.name) { host.clone() } else { mention.name });
    let mut agents: Vec<Name> = names.filter(|name| ctx.team.find_agent(name).is_some()).collect();
    agents.sort();
    agents.dedup();
    agents
}

fn is_bot(name: &Name) -> bool {
    name.as_str() == &BOT_MENTION[1..]
}

async fn receive(ctx: &mut Ctx, mut message: Message, agents: Vec<Name>) -> Result<()> {
    message.id = ctx.db.insert(message.clone()).await?;
    for name in agents {
        wake(ctx, &name, &message).await?;
    }
    Ok(())
}

/// An edit wakes the agents that it newly mentions. A wake that still waits reads the new text anyway.
async fn revise(ctx: &mut Ctx, channel: &Channel, remote: &str, text: String) -> Result<()> {
    let Some(old) = ctx.db.message_known_as(&channel.id, remote).await? else { return Ok(()) };
    let before = mentioned_agents(ctx, channel, &old.text);
    let message = Message { text, ..old };
    ctx.db.save(message.clone()).await?;
    for name in mentioned_agents(ctx, channel, &message.text).into_iter().filter(|name| !before.contains(name)) {
        if !ctx
            .db
            .wakes(ctx.id(), &name)
            .await?
            .iter()
            .any(|wake| wake.lease.is_none() && *wake.cause == cause(&message))
        {
            wake(ctx, &name, &message).await?;
        }
    }
    Ok(())
}

fn cause(message: &Message) -> Cause {
    Cause::Message { message: message.id, by: message.author.clone(), place: message.place(), direct: message.direct }
}

async fn wake(ctx: &mut Ctx, name: &Name, message: &Message) -> Result<()> {
    wakes::add(ctx, name, cause(message)).await?;
    wakes::person_acted(ctx).await?;

    if !ctx.team.agent(name)?.paused {
        return Ok(());
    }
    let notice = format!("@{name} is paused. Your message waits: @{name} reads it when resumed.");
    ctx.post(&message.place(), Draft::new(notice)).await
}
