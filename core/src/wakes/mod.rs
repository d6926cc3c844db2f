//! What wakes an agent.

mod cause;
mod chain;
mod news;
pub mod timers;

pub use cause::Cause;
pub use chain::{admit, person_acted, release, work_was_done};
pub use news::spread_news;

use crate::{
    change::within,
    consequences::forgive,
    ctx::Ctx,
    error::{Result, refuse},
    ids::{Name, Thing},
    store::{
        Packed,
        journal::{COMMENT, NUMBER},
        wakes::Wake,
    },
    text::mentions,
    views,
};

/// An agent's own act wakes it only by closing the last of some children.
pub async fn add(ctx: &mut Ctx, agent: &Name, cause: Cause) -> Result<()> {
    if cause.starter().is_some() {
        crate::turns::someone_waits(ctx, agent, cause.place()).await?;
    }
    match ctx.actor.agent() {
        Some(actor) if actor == agent && !matches!(cause, Cause::ChildrenClosed { .. }) => Ok(()),
        Some(_) if cause.is_a_link() => chain::wake(ctx, agent, cause).await,
        _ => enqueue(ctx, agent, cause, false).await,
    }
}

async fn enqueue(ctx: &Ctx, agent: &Name, cause: Cause, held: bool) -> Result<()> {
    let is_twin = |wake: &Wake| wake.lease.is_none() && *wake.cause == cause;
    let repeatable = !cause.is_a_link() || matches!(cause, Cause::SpecChanged { .. });
    if repeatable && ctx.db.wakes(ctx.id(), agent).await?.iter().any(is_twin) {
        return Ok(());
    }
    let wake = Wake {
        id: Default::default(),
        project: ctx.id(),
        agent: agent.clone(),
        by_person: cause.starter().is_some(),
        cause: Packed(cause),
        at: ctx.now,
        seq: ctx.seq(),
        lease: None,
        reminded: false,
        held,
        failures: 0,
        suspect: false,
    };
    ctx.db.add_wake(wake).await
}

/// Adds a comment, and wakes the agents that it mentions.
pub async fn comment(ctx: &mut Ctx, about: &Thing, text: &str) -> Result<()> {
    let text = within(text, "A comment", 16_000)?;
    match *about {
        _ if text.is_empty() => refuse!("A comment needs a text."),
        Thing::Item(id) if ctx.actor.person().is_some() => drop(ctx.update(id, forgive).await?),
        _ => drop(views::label(ctx, about).await?),
    }
    ctx.note(about, COMMENT, text.clone().into()).await?;

    let mut mentioned: Vec<Name> = mentions(&text).into_iter().map(|mention| mention.name).collect();
    mentioned.sort();
    mentioned.dedup();
    mentioned.retain(|name| ctx.team.find_agent(name).is_some());
    for agent in mentioned {
        let (about, text) = (about.clone(), text.clone());
        if let Some(by) = ctx.actor.agent().cloned() {
            add(ctx, &agent, Cause::Ask { about, by, text }).await?;
        } else if let Some(by) = ctx.actor.person().filter(|_| ctx.card.is_none()).cloned() {
            add(ctx, &agent, Cause::Mention { about, by, text }).await?;
        }
    }
    Ok(())
}

/// Records a KPI's number, and wakes the lead if it is news to her.
pub async fn record_number(ctx: &mut Ctx, kpi: &str, value: f64, provisional: bool) -> Result<String> {
    let kpi = views::kpi_named(ctx, kpi).await?;
    if !value.is_finite() {
        refuse!("A KPI's value must be a number.");
    }
    ctx.note(&Thing::Kpi(kpi.name.clone()), NUMBER, serde_json::json!({ "value": value, "provisional": provisional }))
        .await?;
    let lead = ctx.team.lead().name.clone();
    if !provisional && ctx.get(kpi.goal).await?.active {
        add(ctx, &lead, Cause::Number { kpi: kpi.name.clone(), by: ctx.actor.shown() }).await?;
    }
    Ok(format!("Recorded {value} for {}.", views::titled("the KPI", &kpi.name)))
}
