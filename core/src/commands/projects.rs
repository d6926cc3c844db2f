//! Making a project, choosing one, and joining one with a code.

use std::{path::Path, sync::Arc};

use super::{Audience, Caller, Reply, Request, grammar::*, setup};
use crate::{
    Engine, budget,
    ctx::Ctx,
    error::{Result, refusal, refuse},
    ids::{AccountId, ChannelId, Name, ProjectId, SurfaceKind},
    journal::Actor,
    store::{
        Db,
        agents::{Agent, Level},
        channels::Purpose,
        people::{Person, Role},
        projects::Project,
    },
    text::escape,
    views::{View, joined},
};

impl Engine {
    /// The code for `claim`, while no chat account is linked to anyone.
    pub async fn claim_code(&self) -> Result<Option<&str>> {
        Ok((!self.store.read().await?.anyone_in_chat().await?).then_some(&self.claim_code))
    }
}

pub fn new_code() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..10].to_uppercase()
}

pub(super) async fn new(engine: &Arc<Engine>, db: &Db, caller: &Caller<'_>, name: &Name, lead: &Name) -> Result<Reply> {
    let account = caller.account();
    let founder = db.memberships(&account).await?.into_iter().find(|person| person.role == Role::Owner);
    if founder.is_none() && account != AccountId::shell() {
        refuse!("Only an owner of a project can make another.");
    }
    let ctx = create(engine, db, name, lead, founder, account.surface).await?;
    let text = format!("Made the project {name}, led by @{lead}.");
    let reply = Reply {
        project: Some(ctx.id()),
        ..Reply::to(Audience::Caller, View::new(text, serde_json::json!({ "name": name })))
    };
    ctx.finish().await.map(|_| reply)
}

/// The shell's user is an owner of every project, and so is whoever makes it.
async fn create(
    engine: &Arc<Engine>,
    db: &Db,
    name: &Name,
    lead: &Name,
    founder: Option<Person>,
    via: SurfaceKind,
) -> Result<Ctx> {
    if db.project_named(name).await?.is_some() {
        refuse!("There is a project called {name} already.");
    }
    if *lead == Name::default() {
        refuse!("The name @{lead} is taken. Choose another.");
    }
    let shell = db.memberships(&AccountId::shell()).await?.into_iter().next();
    let shell = shell.unwrap_or_else(|| Person {
        name: engine.parts.shell_user.clone(),
        role: Role::Owner,
        shell: true,
        ..Default::default()
    });
    let mut owners: Vec<Person> = founder.filter(|founder| !founder.shell).into_iter().chain([shell]).collect();
    for index in 0..owners.len() {
        // Agents and people share one set of names, and the shell's user may well be called lea or minga.
        if [lead, &Name::default()].contains(&&owners[index].name)
            || owners[..index].iter().any(|other| other.name == owners[index].name)
        {
            owners[index].name = owners[index].name.numbered(index as u32 + 2);
        }
    }

    let project = Project {
        name: name.clone(),
        budget_dollars: budget::DEFAULT_DOLLARS,
        budget_tokens: budget::DEFAULT_TOKENS,
        ..Default::default()
    };
    let id = db.insert(project.clone()).await?;
    let keeper = owners[0].name.clone();
    let lead = Agent {
        project: id,
        name: lead.clone(),
        lead: true,
        level: Level::Act,
        keeper: keeper.clone(),
        ..Default::default()
    };
    db.insert(lead.clone()).await?;
    let mut ctx = Ctx::enter(engine, db, id, Actor::Person { name: keeper, via }).await?;
    ctx.note_creation(project).await?;
    ctx.note_creation(lead).await?;
    for owner in owners {
        ctx.put(Person { project: id, ..owner }).await?;
    }
    Ok(ctx)
}

/// Makes a project from a folder if there is none at all, and says so.
pub async fn first_project(engine: &Arc<Engine>, named: Option<&Name>, folder: &Path) -> Result<String> {
    if !engine.store.read().await?.projects().await?.is_empty() {
        return Ok(String::new());
    }
    let checkout = folder.ancestors().find(|folder| folder.join(".git").exists());
    let wish = checkout.unwrap_or(folder).file_name().and_then(|name| Name::from_words(&name.to_string_lossy()));
    let name = named.cloned().or(wish).map_or_else(|| "main".parse(), Ok)?;
    let repo = checkout.and_then(Path::to_str).map(str::to_owned);

    let db = engine.store.write().await?;
    let mut ctx = create(engine, &db, &name, &"lea".parse()?, None, SurfaceKind::Terminal).await?;
    ctx.put(Project { repo: repo.clone(), ..ctx.project.clone() }).await?;
    ctx.finish().await?;
    db.commit().await?;
    Ok(match repo {
        Some(repo) => format!("Made the project {name} from the repository {}.", escape(&repo)),
        None => format!(
            "Made the project {name}. This folder is no git checkout: `minga project set --repo PATH` adds one."
        ),
    })
}

/// The project that is named, or the only one, or the one whose checkout the shell is in.
pub async fn project_for_shell(db: &Db, named: Option<&Name>, folder: &Path) -> Result<ProjectId> {
    let projects = db.projects().await?;
    let mut here = projects.iter().filter(|project| project.repo.as_ref().is_some_and(|repo| folder.starts_with(repo)));
    match (named, here.next(), here.next()) {
        _ if projects.is_empty() => {
            refuse!("There is no project yet. Run `minga` in a repository, or `minga project new NAME`.")
        }
        (None, Some(project), None) => Ok(project.id),
        _ => choose(&projects, named),
    }
}

pub(super) fn choose(projects: &[Project], named: Option<&Name>) -> Result<ProjectId> {
    let names = joined(projects.iter().map(|project| &project.name));
    match (named, projects) {
        (Some(name), _) => {
            let project = projects.iter().find(|project| project.name == *name);
            project.map(|project| project.id).ok_or_else(|| refusal!("There is no project {name}. There is {names}."))
        }
        (None, [only]) => Ok(only.id),
        (None, _) => refuse!("Say which project with `--project NAME`. There is {names}."),
    }
}

/// Whether a repository is reached over the network, rather than on this host.
pub(super) fn is_remote(repo: &str) -> Result<bool> {
    match repo.split_once("://") {
        Some(("https" | "http", rest)) if rest.split('/').next().is_some_and(|host| host.contains('@')) => {
            refuse!(
                "Leave credentials out of the URL, where the journal would show them. Give them to git's credential helper."
            )
        }
        Some((scheme, _)) => Ok(["https", "http", "ssh", "git"].contains(&scheme)),
        None => Ok(repo.split_once(':').is_some_and(|(host, path)| {
            host.contains('@') && !host.contains('/') && !host.starts_with('-') && !path.starts_with(':')
        })),
    }
}

/// Makes a shell's `--repo` absolute, and checks that git can read it, before any transaction begins.
pub(super) async fn resolve_repo(engine: &Engine, request: &mut Request) -> Result<()> {
    let Command::Setup(Setup::Project(ProjectAction::Set { repo: Some(repo), .. })) = &mut request.command else {
        return Ok(());
    };
    if repo.is_empty() || repo.eq_ignore_ascii_case("none") {
        return Ok(());
    }
    let path = request.folder.join(&*repo).canonicalize().ok();
    match path.as_deref().and_then(Path::to_str) {
        Some(path) => *repo = path.into(),
        None if is_remote(repo)? || repo.contains(':') => {}
        None => refuse!(
            "There is no folder {repo}. Give the path of a repository, or its whole URL, such as git@github.com:OWNER/NAME.git."
        ),
    }
    Ok(engine.parts.git.probe(repo).await?)
}

/// The channel that a command was typed in, unless that is a direct conversation or no chat at all.
pub(super) fn chat_channel(caller: &Caller) -> Option<ChannelId> {
    let inbound =
        caller.inbound().filter(|inbound| !inbound.direct && inbound.from.surface != SurfaceKind::Terminal)?;
    Some(inbound.place.channel.clone())
}

pub(super) async fn claim(
    engine: &Arc<Engine>,
    db: &Db,
    caller: &Caller<'_>,
    code: &str,
    named: Option<&Name>,
) -> Result<Reply> {
    let account = caller.account();
    if account == AccountId::shell() {
        refuse!("Type that in Slack. In the shell and the terminal you are an owner already.");
    }
    if !code.trim().eq_ignore_ascii_case(&engine.claim_code) || db.anyone_in_chat().await? {
        refuse!(
            "That code is wrong or used. `minga serve` prints a new one at each start, until a chat account is linked."
        );
    }
    if db.projects().await?.is_empty() {
        let name = named.cloned().map_or_else(|| "main".parse(), Ok)?;
        create(engine, db, &name, &"lea".parse()?, None, account.surface).await?.finish().await?;
    }
    join(engine, db, db.memberships(&AccountId::shell()).await?, &account).await?;

    let (projects, channel) = (db.projects().await?, chat_channel(caller));
    let known = match &channel {
        Some(channel) => db.channel(channel).await?.map(|channel| channel.project),
        None => None,
    };
    let (Some(channel), Ok(project)) = (channel, known.map_or_else(|| choose(&projects, named), Ok)) else {
        let text = "You are now an owner. To give a project's lead a chat, type `/minga here` in a channel.";
        return Ok(Reply::to(Audience::Caller, View::message(text)));
    };
    let mut ctx = Ctx::enter(engine, db, project, Actor::Minga).await?;
    let owner = ctx.team.holder_of(&account).map(|owner| owner.name.clone()).unwrap_or_default();
    ctx.actor = Actor::Person { name: owner.clone(), via: account.surface };
    setup::add_channel(&mut ctx, channel, None, Purpose::Chat).await?;
    let (name, lead) = (&ctx.project.name, &ctx.team.lead().name);
    let repo = if ctx.project.repo.is_some() {
        ""
    } else {
        " It has no repository yet: `/minga project set --repo URL` adds one."
    };
    let text = format!(
        "You are now @{owner}, an owner of {name}, and this channel is @{lead}'s chat.{repo} `/minga invite @someone` lets others in."
    );
    ctx.finish().await.map(|_| Reply { project: Some(project), ..Reply::done(text) })
}

pub(super) async fn link(engine: &Arc<Engine>, db: &Db, caller: &Caller<'_>, code: &str) -> Result<Reply> {
    let (account, wrong) =
        (caller.account(), || refusal!("That code is wrong, used or too old. `link` gives you a new one."));
    if account == AccountId::shell() {
        refuse!("Run `minga link` here without a code, and type the code that it gives you in chat.");
    }
    let code = db.take_code(&code.trim().to_uppercase(), engine.clock.now()).await?.ok_or_else(wrong)?;
    let person =
        db.people(code.project).await?.into_iter().find(|person| person.name == code.person).ok_or_else(wrong)?;
    let people = if person.shell { db.memberships(&AccountId::shell()).await? } else { vec![person] };
    join(engine, db, people, &account).await?;
    Ok(Reply::to(Audience::Caller, View::message(format!("This account is now @{}'s.", code.person))))
}

/// Gives an account to the same person in several projects.
async fn join(engine: &Arc<Engine>, db: &Db, people: Vec<Person>, account: &AccountId) -> Result<()> {
    for mut person in people {
        let mut ctx =
            Ctx::enter(engine, db, person.project, Actor::Person { name: person.name.clone(), via: account.surface })
                .await?;
        if let Some(other) = ctx.team.holder_of(account).filter(|other| other.name != person.name) {
            refuse!(
                "This account is @{0}'s in {1}. An owner frees it with `remove {0}`.",
                other.name,
                ctx.project.name
            );
        }
        person.link(account);
        ctx.put(person).await?;
        ctx.finish().await?;
    }
    Ok(())
}
