//! Cards: decisions that wait for a person. A card is a stored record, and its messages only show it.

mod closing;
mod decide;
mod items;
mod messages;
mod proposals;

pub use closing::{close, close_outdated, recall};
pub use decide::{Decision, decide};
pub use items::{ask_approval, ask_to_continue, ask_to_push, awaits_push};
pub use messages::{buttons, whole};
pub use proposals::{Proposal, propose};
use serde::{Deserialize, Serialize};

use crate::{
    change::gate::{self, Asker, Effect, Verdict},
    ctx::Ctx,
    error::{Result, refusal},
    ids::{AccountId, CardRef, ItemRef, Name, Thing},
    ports::{
        git::Commit,
        surface::{Inbound, Place},
    },
    store::{
        Packed,
        cards::{Card, CardState},
        people::Person,
    },
    time::DAY,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Change(Box<Proposal>),
    Question {
        about: Thing,
        options: Vec<String>,
    },
    /// With all that the card shows or depends on, so that a change to any of it makes a new card.
    Approval {
        item: ItemRef,
        head: Option<Commit>,
        owner: Name,
        title: String,
        spec: String,
        checks: Vec<String>,
    },
    /// Work that changes CI definitions, which would run as soon as it is pushed.
    Push {
        item: ItemRef,
        commit: Commit,
    },
    Attempts {
        item: ItemRef,
    },
    Chain,
    Stalled {
        items: Vec<ItemRef>,
    },
    FailingTurns,
    NoRunner {
        day: chrono::NaiveDate,
    },
    /// The allowance that ran out.
    Budget {
        day: chrono::NaiveDate,
        dollars: f64,
        tokens: i64,
    },
    Newcomer {
        account: AccountId,
        name: Name,
        held: Vec<Inbound>,
    },
}

impl Subject {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Change(_) => "change",
            Self::Question { .. } => "question",
            Self::Approval { .. } => "approval",
            Self::Push { .. } => "push",
            Self::Attempts { .. } => "attempts",
            Self::Chain => "chain",
            Self::Stalled { .. } | Self::FailingTurns | Self::NoRunner { .. } => "stall",
            Self::Budget { .. } => "budget",
            Self::Newcomer { .. } => "newcomer",
        }
    }

    pub fn concerns(&self, thing: &Thing) -> bool {
        match self {
            Self::Change(proposal) => proposal.touched.iter().any(|(touched, _)| touched == thing),
            Self::Question { about, .. } => about == thing,
            Self::Stalled { items } => items.iter().any(|item| Thing::Item(*item) == *thing),
            Self::Approval { item, .. } | Self::Push { item, .. } | Self::Attempts { item } => {
                Thing::Item(*item) == *thing
            }
            _ => false,
        }
    }
}

/// A card that is about to be opened.
pub struct Request {
    pub agent: Name,
    pub title: String,
    pub body: String,
    pub reason: String,
    pub subject: Subject,
    pub effects: Vec<Effect>,
    /// Whom to ask, if they have the right.
    pub starters: Vec<Name>,
    /// Where to show it, in place of the agent's chat.
    pub place: Option<Place>,
}

impl Request {
    pub fn new(agent: &Name, title: impl Into<String>, body: String, subject: Subject, effect: Effect) -> Self {
        let (agent, title) = (agent.clone(), title.into());
        Self {
            agent,
            title,
            body,
            reason: String::new(),
            subject,
            effects: vec![effect],
            starters: Vec::new(),
            place: None,
        }
    }

    /// Opens the card, unless an equal one is open. Returns the one that is.
    pub async fn open(self, ctx: &Ctx) -> Result<Card> {
        if let Some(twin) = open(ctx).await?.into_iter().find(|card| self.equals(card)) {
            return Ok(twin);
        }
        let card = Card {
            project: ctx.id(),
            id: ctx.db.next_card(ctx.id()).await?,
            waits_for: self.decider(ctx),
            recall_at: match self.subject {
                Subject::Budget { .. } => ctx.project.timezone.midnight_after(ctx.now),
                _ => ctx.now + DAY,
            },
            agent: self.agent,
            title: self.title,
            body: self.body,
            reason: self.reason,
            subject: Packed(self.subject),
            effects: Packed(self.effects),
            place: self.place.map(Packed),
            state: CardState::Open,
            outcome: String::new(),
            seq: ctx.seq(),
        };
        ctx.db.insert(card.clone()).await?;
        ctx.db.has_work();
        for place in places(ctx, &card, self.starters.contains(&card.waits_for)).await? {
            ctx.post(&place, messages::draft(ctx, &card)).await?;
        }
        Ok(card)
    }

    /// Opens the card, unless someone has pressed Stop on an equal one.
    pub async fn open_once(self, ctx: &Ctx) -> Result<()> {
        if ctx.db.cards(ctx.id(), CardState::Declined).await?.iter().any(|card| *card.subject == self.subject) {
            return Ok(());
        }
        self.open(ctx).await.map(drop)
    }

    fn equals(&self, card: &Card) -> bool {
        match (&self.subject, &*card.subject) {
            (Subject::Change(_), Subject::Change(_)) => self.body == card.body,
            (Subject::NoRunner { .. }, Subject::NoRunner { .. }) => true,
            (Subject::Chain | Subject::FailingTurns, other) => self.subject == *other && self.agent == card.agent,
            (Subject::Question { .. }, other) => {
                self.subject == *other && self.body == card.body && self.effects == *card.effects
            }
            (subject, other) => subject == other,
        }
    }

    /// The nearest person who has the right, and whom chat can reach if anyone with the right is in chat.
    fn decider(&self, ctx: &Ctx) -> Name {
        let colleagues = self
            .effects
            .iter()
            .filter_map(|effect| if let Effect::Colleague(name) = effect { Some(name) } else { None });
        let keeper = &ctx.team.agent_or_lead(Some(&self.agent)).keeper;
        let entitled = |name: &Name| ctx.team.find_person(name).filter(|person| may_decide(person, &self.effects));
        let involved = colleagues.chain(&self.starters).find_map(entitled);
        let others = [keeper].into_iter().chain(ctx.team.owners().chain(&ctx.team.people).map(|person| &person.name));
        let others: Vec<&Person> = others.filter_map(entitled).collect();
        let decider = involved.or(others.iter().copied().find(|person| person.in_chat())).or(others.first().copied());
        decider.map_or(keeper, |person| &person.name).clone()
    }
}

pub fn may_decide(person: &Person, effects: &[Effect]) -> bool {
    gate::decide(Asker::Decider(person), effects) == Verdict::Apply
}

pub async fn get(ctx: &Ctx, id: CardRef) -> Result<Card> {
    ctx.db
        .card(ctx.id(), id)
        .await?
        .ok_or_else(|| refusal!("There is no {id} in {}. `needs` lists the open cards.", ctx.project.name))
}

pub async fn open(ctx: &Ctx) -> Result<Vec<Card>> {
    ctx.db.cards(ctx.id(), CardState::Open).await
}

async fn places(ctx: &Ctx, card: &Card, for_a_starter: bool) -> Result<Vec<Place>> {
    let mut places = Vec::from_iter(card.place.as_deref().cloned());
    // Only the person who started the turn can see a direct conversation, or the terminal.
    let seen = match places.first() {
        Some(place) => for_a_starter || ctx.db.channel(&place.channel).await?.is_some(),
        None => false,
    };
    if !seen {
        let chat = ctx.chat_of(&card.agent).await?;
        places.extend(chat.into_iter().filter(|place| Some(place) != card.place.as_deref()));
    }
    Ok(places)
}

/// Ends a card, and updates every copy of it.
async fn end(ctx: &Ctx, card: Card, state: CardState, outcome: String) -> Result<()> {
    let card = Card { state, outcome, seq: ctx.seq(), ..card };
    let (thing, shown) = (Thing::Card(card.id), messages::draft(ctx, &card));
    ctx.note(&thing, crate::store::journal::OUTCOME, card.outcome.clone().into()).await?;
    ctx.db.revise_posts(ctx.id(), &thing, |draft| *draft = shown.clone()).await?;
    ctx.db.save(card).await
}
