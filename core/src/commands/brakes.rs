//! Pause, levels, Stop, cards and Undo.

use super::{Audience, Reply, Run, grammar::*};
use crate::{
    cards::{self, Decision},
    change::{self, AgentFields, AgentSettings, OnItem, Step},
    error::{Result, refuse},
    ids::{CardRef, ItemRef, Name, Thing},
    levels,
    store::{agents::Level, cards::CardState},
    undo,
    views::{self, View, joined, paragraphs, titled},
};

/// `level ask` names a level, and `level lea` an agent.
pub(super) fn level_arguments<'a>(
    first: &'a Option<String>,
    second: &'a Option<String>,
) -> (Option<&'a str>, Option<&'a str>) {
    match (first.as_deref(), second.as_deref()) {
        (Some(only), None) if only.parse::<Level>().is_ok() => (None, Some(only)),
        both => both,
    }
}

impl Run<'_> {
    pub(super) async fn brake(&mut self, brake: Brakes) -> Result<Reply> {
        match brake {
            Brakes::Pause(target) => self.pause(target, true).await,
            Brakes::Resume(target) => self.pause(target, false).await,
            Brakes::Level { agent, level } => self.level(level_arguments(&agent, &level)).await,
            Brakes::Stop { thing: Thing::Card(card) } => self.decide(card, Decision::No(String::new())).await,
            Brakes::Stop { thing } => self.stop(&thing).await,
        }
    }

    pub(super) async fn card(&mut self, command: Cards) -> Result<Reply> {
        match command {
            Cards::Approve { card } | Cards::Continue { card } => self.decide(card, Decision::Yes).await,
            Cards::Reject { card, text } => self.decide(card, Decision::No(text.unwrap_or_default())).await,
            Cards::Answer { card, text } => self.decide(card, Decision::Answer(text)).await,
            Cards::Undo { undo } => {
                Ok(Reply::to(Audience::Channel, undo::undo(&mut self.ctx, &self.person, undo).await?))
            }
        }
    }

    async fn pause(&mut self, target: Target, paused: bool) -> Result<Reply> {
        let item = target.target.as_deref().and_then(|text| text.parse::<ItemRef>().ok());
        let named_all = target
            .target
            .as_ref()
            .and_then(|name| name.parse::<Name>().ok())
            .is_some_and(|name| name.as_str() == "all" && self.ctx.team.find_agent(&name).is_none());
        let agents: Vec<Name> = match item {
            Some(_) => Vec::new(),
            None if target.all || named_all => self.ctx.team.agents.iter().map(|agent| agent.name.clone()).collect(),
            None => vec![self.agent_or_default(target.target.map(|name| name.parse()).transpose()?).await?],
        };
        let item_step = item.map(|item| if paused { Step::PauseItem } else { Step::ResumeItem }(OnItem::new(item, "")));
        let agent_steps =
            agents.iter().map(|agent| AgentSettings { paused: Some(paused), ..Default::default() }.step(agent));
        change::by_person(&mut self.ctx, &self.person, &item_step.into_iter().chain(agent_steps).collect::<Vec<_>>())
            .await?;

        let whom = joined(item.iter().map(ItemRef::to_string).chain(agents.iter().map(|agent| format!("@{agent}"))));
        if !paused {
            crate::stalls::check(&mut self.ctx, None).await?;
            return Ok(Reply::done(format!("Resumed {whom}.")));
        }
        let team = &self.ctx.team;
        let workers = views::running(&self.ctx, |running| {
            Some(running.id) == item || agents.contains(&team.agent_of(running).name)
        })
        .await?;
        let note = if workers.text.is_empty() { "" } else { " Workers that are running go on." };
        let view = View::message(paragraphs([format!("Paused {whom}.{note}"), workers.text]));
        Ok(Reply::to(Audience::Channel, View { buttons: workers.buttons, ..view }))
    }

    async fn level(&mut self, (agent, level): (Option<&str>, Option<&str>)) -> Result<Reply> {
        let name = match agent.map(str::parse).transpose()? {
            Some(name) if level.is_none() && self.ctx.team.find_agent(&name).is_none() => {
                refuse!("\"{name}\" is neither an agent nor a level. The levels are suggest, ask and act.")
            }
            name => self.agent_or_default(name).await?,
        };
        let Some(level) = level.map(str::parse::<Level>).transpose()? else {
            let agent = self.ctx.team.agent(&name)?;
            let (control, json) = (
                levels::control(agent),
                serde_json::json!({ "name": name, "level": agent.level, "paused": agent.paused }),
            );
            let view = View { text: control.text, buttons: control.buttons, json };
            return Ok(Reply { subject: control.subject, ..Reply::to(Audience::Channel, view) });
        };
        let step = Step::EditAgent(AgentFields { agent: name.to_string(), level: Some(level), ..Default::default() });
        change::by_person(&mut self.ctx, &self.person, &[step]).await?;
        Ok(Reply::to(Audience::Shown, View::message(format!("@{name} is now set to **{}**.", level.title()))))
    }

    async fn stop(&mut self, thing: &Thing) -> Result<Reply> {
        let item = views::item_of(&self.ctx, thing).await?;
        change::by_person(&mut self.ctx, &self.person, &[Step::StopItem(OnItem::new(item.id, ""))]).await?;
        let label = titled(item.id, &item.title);
        Ok(Reply::done(format!(
            "Stopped the worker of {label}. Its work is kept, and `retry {}` lets it go on.",
            item.id
        )))
    }

    pub(super) async fn decide(&mut self, card: CardRef, decision: Decision) -> Result<Reply> {
        let (state, outcome) = cards::decide(&mut self.ctx, &self.person, card, decision).await?;
        let json = serde_json::json!({ "ref": card, "state": state, "outcome": outcome });
        // Whoever approved something that did not happen must not have to notice it on the card.
        let audience = if state == CardState::Closed { Audience::Caller } else { Audience::Shown };
        Ok(Reply::to(audience, View::new(format!("{card}: {outcome}"), json)))
    }
}
