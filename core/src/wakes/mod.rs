//! What wakes an agent.

mod chain;

pub use chain::{person_acted, release};
use serde::{Deserialize, Serialize};

use crate::{
    change::within,
    consequences::forgive,
    ctx::Ctx,
    error::{Result, refuse},
    ids::{CardRef, ChannelId, ItemRef, MessageId, Name, Thing},
    ports::surface::Place,
    store::{
        Packed,
        items::ItemState,
        journal::{COMMENT, NUMBER},
        wakes::Wake,
    },
    text::mentions,
    views,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Message {
        message: MessageId,
        by: Name,
        place: Place,
        direct: bool,
    },
    /// A person mentioned the agent in a comment.
    Mention {
        about: Thing,
        by: Name,
        text: String,
    },
    CardDecided {
        card: CardRef,
        by: Name,
        place: Option<Place>,
        direct: bool,
        /// Whether the person answered a question, which counts as a message.
        answered: bool,
    },
    Given {
        item: ItemRef,
        by: Name,
    },

    /// A person changed the plan.
    Changed {
        by: Name,
        what: String,
        why: String,
    },
    Number {
        kpi: String,
        by: String,
    },
    Blocked {
        item: ItemRef,
    },
    ReviewDue {
        item: ItemRef,
    },
    ChildrenClosed {
        of: Thing,
    },
    Triage {
        item: ItemRef,
    },
    /// Another agent asked it, answered it or mentioned it.
    Ask {
        about: Thing,
        by: Name,
        text: String,
    },
}

impl Cause {
    /// The person who starts a turn with this.
    pub fn starter(&self) -> Option<&Name> {
        match self {
            Self::Message { by, .. }
            | Self::Mention { by, .. }
            | Self::CardDecided { by, .. }
            | Self::Given { by, .. } => Some(by),
            _ => None,
        }
    }

    /// Where an answer belongs.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Message { place, .. } => Some(place),
            Self::CardDecided { place, .. } => place.as_ref(),
            _ => None,
        }
    }

    /// The direct conversation that it is part of.
    pub fn in_private(&self) -> Option<&ChannelId> {
        let direct = matches!(self, Self::Message { direct: true, .. } | Self::CardDecided { direct: true, .. });
        self.place().filter(|_| direct).map(|place| &place.channel)
    }

    /// Whether it holds a person's own words.
    pub fn is_speech(&self) -> bool {
        matches!(self, Self::Message { .. } | Self::Mention { .. } | Self::CardDecided { answered: true, .. })
    }

    /// Whether there is still something for the agent to do about it.
    pub async fn stands(&self, ctx: &Ctx, agent: &Name) -> Result<bool> {
        let (item, state) = match self {
            Self::Message { message, .. } => return Ok(ctx.db.message(*message).await?.is_some()),
            Self::ChildrenClosed { of } => return is_finished(ctx, of).await,
            Self::Given { item, .. } => return Ok(ctx.get(*item).await?.owner == *agent),
            Self::Blocked { item } => (item, ItemState::Blocked),
            Self::ReviewDue { item } => (item, ItemState::Review),
            Self::Triage { item } => (item, ItemState::Triage),
            _ => return Ok(true),
        };
        let item = ctx.get(*item).await?;
        Ok(item.state == state && ctx.team.agent_of(&item).name == *agent)
    }
}

pub async fn add(ctx: &mut Ctx, agent: &Name, cause: Cause) -> Result<()> {
    if cause.starter().is_some() {
        crate::turns::someone_waits(ctx, agent, cause.place()).await?;
    }
    enqueue(ctx, agent, cause, false).await
}

async fn enqueue(ctx: &Ctx, agent: &Name, cause: Cause, held: bool) -> Result<()> {
    let is_twin = |wake: &Wake| wake.lease.is_none() && *wake.cause == cause;
    let repeatable = matches!(cause, Cause::Blocked { .. } | Cause::ReviewDue { .. } | Cause::ChildrenClosed { .. });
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

/// Whether a container or milestone is open although all in it is closed.
async fn is_finished(ctx: &Ctx, holder: &Thing) -> Result<bool> {
    let items = match *holder {
        Thing::Item(id) if ctx.get(id).await?.state.is_open() => ctx.db.children(ctx.id(), id).await?,
        Thing::Milestone(id) if !ctx.get(id).await?.closed => ctx.db.items_in(ctx.id(), id).await?,
        _ => return Ok(false),
    };
    Ok(items.iter().all(|item| !item.state.is_open()))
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
    mentioned.retain(|name| ctx.team.find_agent(name).is_some() && ctx.actor.agent() != Some(name));
    for agent in mentioned {
        let (about, text) = (about.clone(), text.clone());
        if let Some(by) = ctx.actor.agent().cloned() {
            chain::wake(ctx, &agent, Cause::Ask { about, by, text }).await?;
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
    if !provisional && ctx.actor.agent() != Some(&lead) && ctx.get(kpi.goal).await?.active {
        let cause = Cause::Number { kpi: kpi.name.clone(), by: ctx.actor.shown() };
        if ctx.actor.agent().is_some() { chain::wake(ctx, &lead, cause).await? } else { add(ctx, &lead, cause).await? }
    }
    Ok(format!("Recorded {value} for {}.", views::titled("the KPI", &kpi.name)))
}
