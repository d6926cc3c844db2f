//! Commands. Chat, buttons and the shell take one path: find the project, check the right, run, reply.

mod brakes;
mod chat;
mod grammar;
mod help;
mod plan;
mod projects;
mod routines;
mod setup;
mod words;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use chat::{from_chat, line_of};
use grammar::*;
pub use grammar::{Command, Options};
pub(crate) use projects::{first_project, new_code, project_for_shell};
use serde::{Deserialize, Serialize};
pub use words::from_shell as shape_arguments;

pub use crate::views::View;
use crate::{
    Engine,
    ctx::Ctx,
    error::{Result, refusal, refuse},
    ids::{AccountId, Name, ProjectId, Thing},
    inbox::Names,
    journal::Actor,
    ports::surface::{Event, Inbound},
    store::{
        Db,
        people::{Person, Role},
    },
    text::fenced,
    views, wakes,
};

/// A command from the shell.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub command: Command,
    pub project: Option<Name>,
    /// Where it was typed.
    pub folder: PathBuf,
}

impl Engine {
    /// Runs a command as the shell's user, who owns every project.
    pub async fn command(self: &Arc<Self>, mut request: Request) -> Result<View> {
        projects::resolve_repo(self, &mut request).await?;
        let (secrets, mut command) = (&self.parts.secrets, serde_json::to_value(&request.command)?);
        secrets.clean_all(&mut command);
        let (command, Request { project, folder, .. }) = (serde_json::from_value(command)?, request);
        let looks = needs(&command) == Role::Viewer && !matches!(command, Command::Setup(_));
        let db = if looks { self.store.read().await? } else { self.store.write().await? };
        let mut reply = run(self, &db, &Caller::Shell(&folder), command, project.as_ref()).await?;
        if !looks {
            db.commit().await?;
        }
        secrets.clean_all(&mut reply.view.json);
        Ok(View { text: secrets.clean(&reply.view.text), ..reply.view })
    }
}

#[cfg(test)]
pub(crate) fn parse(line: &str) -> Command {
    chat::parse(line).unwrap().0
}

enum Caller<'a> {
    Shell(&'a Path),
    Chat { inbound: &'a Inbound, names: &'a Names },
}

impl Caller<'_> {
    fn account(&self) -> AccountId {
        self.inbound().map_or_else(AccountId::shell, |inbound| inbound.from.clone())
    }

    fn inbound(&self) -> Option<&Inbound> {
        if let Self::Chat { inbound, .. } = self { Some(inbound) } else { None }
    }
}

/// Who gets to see a reply in chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Audience {
    Caller,
    /// Whoever saw the command being typed.
    Asker,
    Channel,
    /// The channel, unless a button was pressed: then the message that it is on shows the result.
    Shown,
}

struct Reply {
    view: View,
    audience: Audience,
    /// What it shows, if it is to be kept up to date.
    subject: Option<Thing>,
    project: Option<ProjectId>,
    by: Option<Name>,
}

impl Reply {
    fn to(audience: Audience, view: View) -> Self {
        Self { view, audience, subject: None, project: None, by: None }
    }

    fn done(text: impl Into<String>) -> Self {
        Self::to(Audience::Channel, View::message(text))
    }
}

/// The least role that may give a command. The gate asks more of some changes.
fn needs(command: &Command) -> Role {
    match command {
        Command::Look(_)
        | Command::Agents(Agents::Routine(RoutineAction::List))
        | Command::Plan(Plan::Brief { action: None } | Plan::Kpi(KpiAction::Show { .. }))
        | Command::Setup(Setup::Link { .. } | Setup::Claim { .. } | Setup::Budget { dollars: None, tokens: None }) => {
            Role::Viewer
        }
        Command::Brakes(Brakes::Level { agent, level }) if brakes::level_arguments(agent, level).1.is_none() => {
            Role::Viewer
        }
        Command::Brakes(_) | Command::Cards(_) | Command::Items(_) | Command::Plan(_) => Role::Member,
        Command::Agents(_) | Command::Setup(_) => Role::Owner,
    }
}

/// After a refusal the caller must rewind.
async fn run(
    engine: &Arc<Engine>,
    db: &Db,
    caller: &Caller<'_>,
    command: Command,
    named: Option<&Name>,
) -> Result<Reply> {
    // These need no project, or no place in one.
    match &command {
        Command::Look(Look::Help { command }) => return Ok(Reply::to(Audience::Asker, help::help(command)?)),
        Command::Setup(Setup::Project(ProjectAction::New { name, lead })) => {
            return projects::new(engine, db, caller, name, lead).await;
        }
        Command::Setup(Setup::Claim { code }) => return projects::claim(engine, db, caller, code, named).await,
        Command::Setup(Setup::Link { code: Some(code) }) => return projects::link(engine, db, caller, code).await,
        _ => {}
    }
    let (project, role) = (project_of(db, caller, named).await?, needs(&command));
    let mut ctx = if role == Role::Viewer {
        Ctx::look(engine, db, project).await?
    } else {
        Ctx::enter(engine, db, project, Actor::Minga).await?
    };
    let person = ctx.team.holder_of(&caller.account()).cloned().ok_or_else(stranger)?;
    if person.role < role {
        let whom = if role == Role::Owner { "an owner" } else { "a member or an owner" };
        refuse!("That takes {whom}, and you are a {}.", person.role);
    }
    ctx.actor = Actor::Person { name: person.name.clone(), via: caller.account().surface };
    if role > Role::Viewer {
        wakes::person_acted(&mut ctx).await?;
    }
    let mut run = Run { ctx, person, caller };
    let reply = run.dispatch(command).await?;
    run.ctx.finish().await?;
    Ok(Reply { project: Some(project), by: Some(run.person.name), ..reply })
}

fn stranger() -> crate::Error {
    refusal!("Only a project's people can do that. Ask an owner to invite you.")
}

async fn project_of(db: &Db, caller: &Caller<'_>, named: Option<&Name>) -> Result<ProjectId> {
    let inbound = match caller {
        Caller::Shell(folder) => return project_for_shell(db, named, folder).await,
        Caller::Chat { inbound, .. } => inbound,
    };
    let channel = db
        .channel(&inbound.place.channel)
        .await?
        .map(|channel| channel.project)
        .or(inbound.place.channel.terminal_of());
    match (&inbound.event, named, channel) {
        (Event::Press { project, .. }, ..) => Ok(*project),
        (_, None, Some(project)) => Ok(project),
        _ => {
            let memberships = db.memberships(&inbound.from).await?;
            let mut projects = db.projects().await?;
            projects.retain(|project| memberships.iter().any(|person| person.project == project.id));
            if projects.is_empty() { Err(stranger()) } else { projects::choose(&projects, named) }
        }
    }
}

/// A command that its person has the right to give.
struct Run<'a> {
    ctx: Ctx,
    person: Person,
    caller: &'a Caller<'a>,
}

impl Run<'_> {
    async fn dispatch(&mut self, command: Command) -> Result<Reply> {
        match command {
            Command::Look(look) => Ok(Reply::to(Audience::Asker, self.look(look).await?)),
            Command::Brakes(brake) => self.brake(brake).await,
            Command::Cards(command) => self.card(command).await,
            Command::Items(command) => self.item(*command).await,
            Command::Plan(command) => self.plan(command).await,
            Command::Agents(command) => self.agent(command).await,
            Command::Setup(command) => self.set_up(command).await,
        }
    }

    async fn look(&self, look: Look) -> Result<View> {
        let ctx = &self.ctx;
        match look {
            Look::Help { command } => help::help(&command),
            Look::Status => views::status(ctx).await,
            Look::Needs => views::needs(ctx, &self.person).await,
            Look::Plan => views::plan(ctx).await,
            Look::Show { thing, part: None, .. } => views::show(ctx, &thing).await,
            Look::Show { thing, part: Some(part), page } => self.part(&thing, &part, page).await,
            Look::Log { thing: Some(worker @ Thing::Worker(_)) } => self.part(&worker, "log", 1).await,
            Look::Log { thing } => {
                if let Some(thing @ (Thing::Item(_) | Thing::Milestone(_) | Thing::Goal(_) | Thing::Card(_))) = &thing {
                    views::show(ctx, thing).await?;
                }
                views::log(ctx, thing.as_ref()).await
            }
            Look::Team => views::team(ctx).await,
            Look::Cost { days } => views::cost(ctx, days).await,
        }
    }

    async fn part(&self, thing: &Thing, part: &str, page: usize) -> Result<View> {
        let whole = views::part(&self.ctx, thing, part).await?;
        let (text, footer) = views::page(&whole, page)?;
        let text = fenced(if part == "diff" { "diff" } else { "" }, text.trim_end()) + &footer;
        Ok(View::new(text, serde_json::json!({ "ref": thing, "part": part, "text": whole })))
    }

    /// The agent that is named, or else the channel's, or else the lead.
    async fn agent_or_default(&self, name: Option<Name>) -> Result<Name> {
        if let Some(name) = name {
            return Ok(self.ctx.team.agent(&name)?.name.clone());
        }
        let channel = match self.caller.inbound() {
            Some(inbound) => {
                self.ctx.db.channel(&inbound.place.channel).await?.filter(|channel| channel.project == self.ctx.id())
            }
            None => None,
        };
        Ok(self.ctx.team.agent_or_lead(channel.and_then(|channel| channel.agent).as_ref()).name.clone())
    }
}
