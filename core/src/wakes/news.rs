//! Which agents hear that a person or another agent has changed the plan.

use std::collections::BTreeMap;

use super::{Cause, add};
use crate::{
    ctx::Ctx,
    error::Result,
    ids::Name,
    journal::{Delta, Edit, Tense, Versions, bullets, describe},
    store::items::{Item, ItemState},
};

pub async fn spread_news(ctx: &mut Ctx, edits: &[Edit]) -> Result<()> {
    let Some(by) = ctx.actor.person().or(ctx.actor.agent()).cloned() else { return Ok(()) };
    // The agent whose proposal this was has a wake of its own.
    let proposer = match ctx.card {
        Some(card) => Some(crate::cards::get(ctx, card).await?.agent),
        None => None,
    };
    let mut news = BTreeMap::<Name, Vec<Delta>>::new();
    for edit in edits {
        let mut listeners = listeners(ctx, edit).await?;
        listeners.sort();
        listeners.dedup();
        for listener in listeners.into_iter().filter(|name| Some(name) != proposer.as_ref()) {
            news.entry(listener).or_default().push(edit.delta());
        }
    }
    for (agent, deltas) in news {
        let what = bullets(&describe(&deltas, Tense::Done));
        if !what.is_empty() {
            add(ctx, &agent, Cause::Changed { by: by.clone(), what, why: ctx.why.clone() }).await?;
        }
    }
    Ok(())
}

async fn listeners(ctx: &Ctx, edit: &Edit) -> Result<Vec<Name>> {
    let (lead, by_agent) = (ctx.team.lead().name.clone(), ctx.actor.agent().is_some());
    let owners = |items: Vec<Item>| {
        items.iter().filter(|item| item.state.is_open()).map(|item| ctx.team.agent_of(item).name.clone()).collect()
    };
    Ok(match edit {
        _ if by_agent && ctx.team.agents.len() == 1 => Vec::new(),
        Edit::Item(versions) => {
            let mut agents = its_agents(ctx, versions);
            // A verdict is an agent's everyday work, and no news to anyone who is not the item's owner.
            if by_agent
                && versions
                    .before
                    .as_ref()
                    .is_none_or(|before| before.state != ItemState::Review || !versions.changed(|item| &item.state))
            {
                let waiting: Vec<Name> = owners(ctx.db.followers(ctx.id(), versions.after.id).await?);
                agents.extend(waiting.into_iter().chain([lead]));
            }
            agents
        }
        Edit::Milestone(versions) if by_agent => owners(ctx.db.items_in(ctx.id(), versions.after.id).await?),
        Edit::Goal(versions) if by_agent && versions.before.is_some() => {
            ctx.team.agents.iter().map(|agent| agent.name.clone()).collect()
        }
        Edit::Goal(_) | Edit::Milestone(_) | Edit::Kpi(_) => vec![lead],
        Edit::Project(versions) if versions.changed(|project| &project.brief) => vec![lead],
        _ => Vec::new(),
    })
}

/// Those who owned it before or after. A new item in triage has a wake of its own.
fn its_agents(ctx: &Ctx, versions: &Versions<Item>) -> Vec<Name> {
    let is_new_in_triage = versions.before.is_none() && versions.after.state == ItemState::Triage;
    versions.both().filter(|_| !is_new_in_triage).map(|item| ctx.team.agent_of(item).name.clone()).collect()
}
