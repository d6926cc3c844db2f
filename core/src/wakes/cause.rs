//! The kinds of wake, and when each is handled already.

use serde::{Deserialize, Serialize};

use super::timers;
use crate::{
    cards,
    ctx::Ctx,
    error::Result,
    ids::{CardRef, ChannelId, ItemRef, MessageId, Name, RoutineRef, Seq, Thing},
    ports::surface::Place,
    stalls,
    store::{items::ItemState, journal::COMMENT},
    text::mentions,
    time::Time,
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

    /// A person or another agent changed the plan.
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
    SpecChanged {
        item: ItemRef,
    },
    Overdue {
        thing: Thing,
        date: chrono::NaiveDate,
    },
    Routine {
        routine: RoutineRef,
        due: Time,
        missed: usize,
        since: Seq,
        since_at: Time,
    },
    /// Its last turn left these with nothing to move them on.
    Stalled {
        items: Vec<ItemRef>,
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

    /// Whether it asks the agent to move this item on.
    pub fn is_about(&self, id: ItemRef) -> bool {
        match self {
            Self::Given { item, .. } | Self::Blocked { item } | Self::ReviewDue { item } | Self::Triage { item } => {
                *item == id
            }
            Self::ChildrenClosed { of } => *of == Thing::Item(id),
            Self::Stalled { items } => items.contains(&id),
            _ => false,
        }
    }

    /// Whether the chain breaker counts it, if an agent caused it.
    pub(super) fn is_a_link(&self) -> bool {
        !matches!(self, Self::Blocked { .. } | Self::ReviewDue { .. } | Self::ChildrenClosed { .. })
    }

    /// Whether there is still something for the agent to do about it. `taken` is when it came, if a turn has read it.
    pub async fn stands(&self, ctx: &Ctx, agent: &Name, taken: Option<Seq>) -> Result<bool> {
        let (item, state) = match self {
            Self::Message { message, .. } => return Ok(ctx.db.message(*message).await?.is_some()),
            Self::ChildrenClosed { of } => return is_finished(ctx, of).await,
            Self::Given { item, .. } => return Ok(ctx.get(*item).await?.owner == *agent),
            Self::Ask { about, by, .. } if let Some(since) = taken => {
                return Ok(!is_answered(ctx, about, (by, agent), since).await?);
            }
            Self::Overdue { thing, date } => {
                return Ok(timers::due(ctx, thing).await?.is_some_and(|(due, _)| due == *date));
            }
            Self::Routine { routine, .. } => return Ok(!ctx.get(*routine).await?.removed),
            Self::Stalled { items } => return any_stalled(ctx, items).await,
            Self::SpecChanged { item } => (item, ItemState::Running),
            Self::Blocked { item } => (item, ItemState::Blocked),
            Self::ReviewDue { item } => (item, ItemState::Review),
            Self::Triage { item } => (item, ItemState::Triage),
            _ => return Ok(true),
        };
        let item = ctx.get(*item).await?;
        Ok(item.state == state && ctx.team.agent_of(&item).name == *agent)
    }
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

async fn is_answered(ctx: &Ctx, about: &Thing, (asker, agent): (&Name, &Name), since: Seq) -> Result<bool> {
    let comments = ctx.db.changes(ctx.id(), about, Some(COMMENT), since).await?;
    let its_own = comments.iter().filter(|comment| comment.actor == agent.as_str());
    Ok(its_own.flat_map(|comment| mentions(comment.text())).any(|mention| mention.name == *asker))
}

async fn any_stalled(ctx: &Ctx, items: &[ItemRef]) -> Result<bool> {
    let cards = cards::open(ctx).await?;
    for &item in items {
        if stalls::needs(ctx, &ctx.get(item).await?, &cards).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
