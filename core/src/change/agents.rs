//! Steps on the team's agents and routines, and announcements.

use super::{AgentFields, Aside, Stepper, items::area, needed, set, within};
use crate::{
    error::{Result, refuse},
    ids::{ChannelId, Name},
    outbox::Draft,
    ports::surface::Place,
    schedule::Schedule,
    store::{
        Packed,
        agents::{Agent, Level},
        channels::Channel,
        routines::Routine,
        wakes::Wake,
    },
    text::escape,
    views::{joined, quote},
};

impl Stepper<'_> {
    pub(super) async fn hire_agent(&mut self, fields: &AgentFields) -> Result<()> {
        let (name, lead) = (fields.agent.parse::<Name>()?, self.ctx.team.lead());
        if self.ctx.team.is_taken(&name) {
            refuse!("The name @{name} is taken. Choose another.");
        }
        needed(&fields.area, "area")?;
        let agent = Agent {
            project: self.ctx.id(),
            name,
            level: Level::Act,
            keeper: self.ctx.actor.person().unwrap_or(&lead.keeper).clone(),
            runs_on: lead.runs_on.clone(),
            model: lead.model.clone(),
            ..Default::default()
        };
        self.put_agent(agent, fields).await
    }

    pub(super) async fn edit_agent(&mut self, fields: &AgentFields) -> Result<()> {
        self.put_agent(self.ctx.team.agent(&fields.agent.parse()?)?.clone(), fields).await
    }

    async fn put_agent(&mut self, mut agent: Agent, fields: &AgentFields) -> Result<()> {
        if let Some(text) = &fields.area {
            let area = area(text)?;
            if agent.lead {
                refuse!("The lead has no area: it looks after the whole plan.");
            }
            if let Some(other) =
                self.ctx.team.agents.iter().find(|other| other.area.as_ref() == Some(&area) && other.name != agent.name)
            {
                refuse!("@{} has the area {area} already. An area has one agent.", other.name);
            }
            agent.area = Some(area);
        }
        if let Some(text) = &fields.mission {
            agent.mission = within(text, "A mission", 2000)?;
        }
        if let Some(text) = &fields.instructions {
            agent.instructions = within(text, "An agent's instructions", 8000)?;
        }
        agent.level = fields.level.unwrap_or(agent.level);

        let settings = &fields.settings;
        agent.paused = settings.paused.unwrap_or(agent.paused);
        if let Some(keeper) = &settings.keeper {
            agent.keeper = self.ctx.team.person(keeper)?.name.clone();
        }
        if let Some(brains) = &settings.runs_on {
            agent.runs_on = Packed(brains.clone());
        }
        if let Some(model) = &settings.model {
            agent.model = set(model).map(|model| within(model, "A model's name", 200)).transpose()?;
        }
        if let Some(icon) = &settings.icon {
            agent.icon = match set(icon) {
                Some(url) if !url.starts_with("https://") => refuse!("An icon is the https:// address of an image."),
                url => url.map(|url| within(url, "An icon's address", 1000)).transpose()?,
            };
        }
        self.ctx.put(agent).await
    }

    /// What the agent held passes to the lead.
    pub(super) async fn retire_agent(&mut self, name: &str) -> Result<()> {
        let agent = self.ctx.team.agent(&name.parse()?)?.clone();
        if agent.lead {
            refuse!("The lead cannot be retired. To quiet it, use `pause`.");
        }
        let (project, name, lead) = (self.ctx.id(), agent.name.clone(), self.ctx.team.lead().name.clone());
        self.ctx.put(Agent { retired: true, ..agent }).await?;
        for item in self.ctx.db.open_items(project).await?.into_iter().filter(|item| item.owner == name) {
            self.ctx.update(item.id, |item| item.owner = lead.clone()).await?;
        }
        for channel in
            self.ctx.db.channels(project).await?.into_iter().filter(|channel| channel.agent.as_ref() == Some(&name))
        {
            self.ctx.put(Channel { agent: None, ..channel }).await?;
        }
        for routine in self.ctx.db.routines(project).await?.into_iter().filter(|routine| routine.agent == name) {
            self.ctx.put(Routine { agent: lead.clone(), ..routine }).await?;
        }
        for wake in self.ctx.db.wakes(project, &name).await? {
            self.ctx
                .db
                .save(Wake {
                    agent: lead.clone(),
                    held: wake.held && wake.failures == 0,
                    failures: 0,
                    suspect: false,
                    ..wake
                })
                .await?;
        }
        Ok(())
    }

    pub(super) async fn add_routine(&mut self, agent: Option<&str>, cron: &str, text: &str) -> Result<()> {
        let (ctx, text) = (&mut *self.ctx, within(text, "A routine's text", 4000)?);
        let agent = match agent.and_then(set) {
            Some(name) => ctx.team.agent(&name.parse()?)?,
            None => ctx.team.agent_for(self.area.as_ref()),
        };
        cron.parse::<Schedule>()?;
        if text.is_empty() {
            refuse!("A routine needs a text that says what to do.");
        }
        let (agent, cron) = (agent.name.clone(), cron.split_whitespace().collect::<Vec<_>>().join(" "));
        let id = ctx.db.next_routine(ctx.id()).await?;
        ctx.put(Routine {
            project: ctx.id(),
            id,
            agent,
            cron,
            text,
            removed: false,
            fired: ctx.seq(),
            fired_at: ctx.now,
        })
        .await
    }

    pub(super) async fn announce(&mut self, channel: &str, text: &str) -> Result<()> {
        let (channel, text) = (channel.parse::<ChannelId>()?, within(text, "An announcement", 8000)?);
        let known = self.ctx.db.channels(self.ctx.id()).await?;
        if !known.iter().any(|known| known.id == channel) {
            let known = joined(known.iter().map(|known| &known.id));
            refuse!("{channel} is not one of the project's channels ({known}). An owner adds one with `channel add`.");
        }
        if text.is_empty() {
            refuse!("An announcement needs a text.");
        }
        self.asides.push(Aside::Announcement(format!(
            "Announce in {}\n{}",
            escape(&channel.to_string()),
            quote(&text)
        )));
        let draft = Draft::by(self.ctx.team.agent_for(self.area.as_ref()), text);
        self.ctx.post(&Place { channel, thread: None }, draft).await
    }
}
