//! A project's settings, channels and people.

use super::{Audience, Caller, Reply, Run, grammar::*, new_code, projects};
use crate::{
    budget,
    change::within,
    ctx::Ctx,
    error::{Error, Result, refusal, refuse},
    ids::{AccountId, ChannelId, Name, SurfaceKind},
    journal::{Edit, summary},
    levels,
    ports::surface::Place,
    store::{
        agents::Agent,
        channels::{Channel, Purpose},
        codes::Code,
        people::{Person, Role},
        projects::Project,
    },
    time::{MINUTE, Zone},
    views::View,
};

impl Run<'_> {
    pub(super) async fn set_up(&mut self, command: Setup) -> Result<Reply> {
        let start = self.ctx.edit_count();
        match command {
            Setup::Project(ProjectAction::Set { repo, setup, timezone }) => {
                self.set_project(repo, setup, timezone).await?
            }
            Setup::Here { agent, mentions_only } => {
                let channel = projects::chat_channel(self.caller)
                    .ok_or_else(|| refusal!("Type that in a channel, or use `channel add slack:ID`."))?;
                add_channel(&mut self.ctx, channel, agent, purpose(mentions_only, false)).await?;
            }
            Setup::Channel(ChannelAction::Add { channel, agent, mentions_only, public }) => {
                add_channel(&mut self.ctx, checked(channel)?, agent, purpose(mentions_only, public)).await?;
            }
            Setup::Channel(ChannelAction::Remove { channel }) => self.remove_channel(checked(channel)?).await?,
            Setup::Invite(invitation) => self.invite(&invitation).await?,
            Setup::Remove { who } => self.remove(&who).await?,
            Setup::Link { .. } => return self.offer_link().await,
            Setup::Budget { dollars, tokens } => return self.budget(dollars, tokens).await,
            Setup::Project(ProjectAction::New { .. }) | Setup::Claim { .. } => {
                return Err(Error::fault("a command that needs no project was given one"));
            }
        }
        let deltas: Vec<_> = self.ctx.edits_from(start).iter().map(Edit::delta).collect();
        Ok(Reply::done(summary(&deltas)))
    }

    async fn set_project(&mut self, repo: Option<String>, setup: Option<String>, timezone: Option<Zone>) -> Result<()> {
        let (mut project, from_shell) = (self.ctx.project.clone(), matches!(self.caller, Caller::Shell(_)));
        let given =
            |text: String| Some(text).filter(|text| !text.trim().is_empty() && !text.eq_ignore_ascii_case("none"));
        if let Some(repo) = repo {
            project.repo = given(repo);
            if let Some(repo) = &project.repo
                && !projects::is_remote(repo)?
                && !from_shell
            {
                refuse!(
                    "From chat, give an https:// or ssh URL. A path reaches the host, so set it in a shell: `minga project set --repo PATH`."
                );
            }
        }
        if let Some(setup) = setup {
            if !from_shell {
                refuse!(
                    "A set-up command runs on the host, so set it in a shell: `minga project set --setup COMMAND`."
                );
            }
            project.setup = given(setup).map(|setup| within(&setup, "A set-up command", 4000)).transpose()?;
        }
        self.ctx.put(Project { timezone: timezone.unwrap_or(project.timezone), ..project }).await
    }

    async fn remove_channel(&mut self, id: ChannelId) -> Result<()> {
        let channel = self.ctx.db.channel(&id).await?.filter(|channel| channel.project == self.ctx.id());
        let channel =
            channel.ok_or_else(|| refusal!("{id} is not one of this project's channels. `team` lists them."))?;
        self.ctx.put(Channel { purpose: Purpose::Removed, ..channel }).await
    }

    async fn invite(&mut self, invitation: &Invitation) -> Result<()> {
        let given = [
            (SurfaceKind::Slack, &invitation.slack),
            (SurfaceKind::Discord, &invitation.discord),
            (SurfaceKind::Github, &invitation.github),
        ];
        let given = given
            .into_iter()
            .filter_map(|(surface, id)| Some(platform_id(surface, id.as_ref()?).map(|id| AccountId::new(surface, id))));
        let given: Vec<AccountId> = given.collect::<Result<_>>()?;
        if !given.is_empty() && invitation.who.len() > 1 {
            refuse!("An account belongs to one person. Invite them one at a time.");
        }
        for who in &invitation.who {
            let mention = mentioned(who, self.caller);
            let name = match (&mention, self.caller) {
                (Some(account), Caller::Chat { names, .. }) => {
                    let known_as = names.get(account).and_then(|name| Name::from_words(name.as_ref()?));
                    self.ctx.team.free_name(known_as.map_or_else(|| account.id.parse(), Ok)?)
                }
                _ => who.parse()?,
            };
            self.admit(name, invitation.role, given.iter().chain(&mention)).await?;
        }
        Ok(())
    }

    async fn admit<'a>(
        &mut self,
        name: Name,
        role: Option<Role>,
        accounts: impl Iterator<Item = &'a AccountId>,
    ) -> Result<()> {
        let team = &self.ctx.team;
        let mut person = match team.find_person(&name) {
            Some(person) => person.clone(),
            None if team.is_taken(&name) => refuse!("The name @{name} is taken. Choose another."),
            None => Person { project: self.ctx.id(), name, role: Role::Member, ..Default::default() },
        };
        person.role = role.unwrap_or(person.role);
        if person.shell && person.role != Role::Owner {
            refuse!("@{} is the shell's user, who is always an owner.", person.name);
        }
        for account in accounts {
            if let Some(other) = team.holder_of(account).filter(|other| other.name != person.name) {
                refuse!("{account} belongs to @{} already.", other.name);
            }
            person.link(account);
        }
        self.ctx.put(person).await
    }

    /// What the person held passes to the owner who removes them or, if they remove themselves, to the shell's user.
    async fn remove(&mut self, name: &Name) -> Result<()> {
        let (ctx, person) = (&mut self.ctx, &self.person);
        let leaver = ctx.team.person(name)?.clone();
        let heir = ctx
            .team
            .owners()
            .filter(|owner| owner.name != *name)
            .max_by_key(|owner| (owner.name == person.name, owner.shell));
        let heir = heir
            .filter(|_| !leaver.shell)
            .ok_or_else(|| refusal!("@{name} is the shell's user, who is always an owner."))?
            .name
            .clone();
        ctx.put(Person { removed: true, ..leaver }).await?;
        for mut item in ctx.db.open_items(ctx.id()).await? {
            if item.owner == *name || item.assignee.as_ref() == Some(name) {
                [Some(&mut item.owner), item.assignee.as_mut()]
                    .into_iter()
                    .flatten()
                    .filter(|holder| *holder == name)
                    .for_each(|holder| *holder = heir.clone());
                ctx.put(item).await?;
            }
        }
        for agent in ctx.team.agents.clone().into_iter().filter(|agent| agent.keeper == *name) {
            ctx.put(Agent { keeper: heir.clone(), ..agent }).await?;
        }
        for card in crate::cards::open(ctx).await?.into_iter().filter(|card| card.waits_for == *name) {
            ctx.db.save(crate::store::cards::Card { waits_for: heir.clone(), ..card }).await?;
        }
        Ok(())
    }

    async fn offer_link(&self) -> Result<Reply> {
        let code = Code {
            project: self.ctx.id(),
            code: new_code(),
            person: self.person.name.clone(),
            expires: self.ctx.now + 15 * MINUTE,
        };
        self.ctx.db.insert(code.clone()).await?;
        let text = format!(
            "Within 15 minutes, type `/minga link {}` from your other account. Whoever does so becomes @{}.",
            code.code, code.person
        );
        Ok(Reply::to(Audience::Caller, View::new(text, serde_json::json!({ "code": code.code }))))
    }

    async fn budget(&mut self, dollars: Option<f64>, tokens: Option<f64>) -> Result<Reply> {
        if dollars.into_iter().chain(tokens).any(|cap| cap < 0.0) {
            refuse!("A cap cannot be less than 0.");
        }
        let project = self.ctx.project.clone();
        let budget_dollars = dollars.unwrap_or(project.budget_dollars);
        let budget_tokens = tokens.map_or(project.budget_tokens, |tokens| tokens as i64);
        self.ctx.put(Project { budget_dollars, budget_tokens, ..project }).await?;
        let view = View::new(
            budget::summary(&self.ctx).await?,
            serde_json::json!({ "dollars": budget_dollars, "tokens": budget_tokens }),
        );
        Ok(Reply::to(if dollars.or(tokens).is_some() { Audience::Channel } else { Audience::Asker }, view))
    }
}

/// The account that a surface wrote as `<@ID>`.
pub(super) fn mentioned(word: &str, caller: &Caller) -> Option<AccountId> {
    let id = word.trim_end_matches(',').strip_prefix("<@")?.strip_suffix('>')?;
    Some(AccountId::new(caller.inbound()?.from.surface, id))
}

fn purpose(mentions_only: bool, public: bool) -> Purpose {
    match (mentions_only, public) {
        (_, true) => Purpose::Public,
        (true, _) => Purpose::MentionsOnly,
        _ => Purpose::Chat,
    }
}

fn checked(channel: ChannelId) -> Result<ChannelId> {
    if !matches!(channel.surface, SurfaceKind::Slack | SurfaceKind::Discord) {
        refuse!("A channel is slack:ID or discord:ID.");
    }
    Ok(ChannelId::new(channel.surface, platform_id(channel.surface, &channel.id)?))
}

/// An id in the letter case that its platform sends.
fn platform_id(surface: SurfaceKind, id: &str) -> Result<String> {
    let id = id.trim().trim_start_matches('@');
    match surface {
        SurfaceKind::Github if !id.is_empty() => Ok(id.to_lowercase()),
        _ if !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => Ok(id.to_uppercase()),
        _ => refuse!(
            "\"{id}\" is not an id. Slack shows ids, such as C0123456789, at the foot of a channel's details and in a profile's menu."
        ),
    }
}

/// A channel that becomes an agent's chat gets that agent's control message.
pub(super) async fn add_channel(ctx: &mut Ctx, id: ChannelId, agent: Option<Name>, purpose: Purpose) -> Result<()> {
    let before = ctx.db.channel(&id).await?;
    if before.as_ref().is_some_and(|before| before.project != ctx.id()) {
        refuse!("{id} belongs to another project. An owner of that one frees it with `channel remove {id}`.");
    }
    let agent = agent.map(|name| ctx.team.agent(&name).map(|agent| agent.name.clone())).transpose()?;
    let channel = Channel { project: ctx.id(), id: id.clone(), purpose, agent };
    if purpose == Purpose::Chat && before.as_ref() != Some(&channel) {
        let control = levels::control(ctx.team.agent_or_lead(channel.agent.as_ref()));
        ctx.post(&Place { channel: id.clone(), thread: None }, control).await?;
    }
    if purpose != Purpose::Public || before.is_some_and(|before| before.purpose == purpose) {
        ctx.db.retry_posts(&id).await?;
    }
    ctx.put(channel).await
}
