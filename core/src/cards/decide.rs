//! A person's decision on a card. The first one wins, because each runs in a write transaction of its project.

use super::{Subject, end, get, proposals};
use crate::{
    budget,
    change::{
        self, OnItem, Step,
        gate::{self, Asker, Verdict},
        within,
    },
    ctx::Ctx,
    error::{Result, refuse},
    ids::{CardRef, ItemRef, Thing},
    inbox, stalls,
    store::{
        Packed,
        cards::{Card, CardState},
        items::{Approval, Errand, Item, ItemState},
        journal::COMMENT,
        people::{Person, Role},
    },
    turns,
    views::{joined, quote},
    wakes::{self, Cause},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// Approve or Continue.
    Yes,
    /// Reject, Send back or Stop, with what the person had to say.
    No(String),
    Answer(String),
}

/// Returns how the card ended, and the outcome as the card now shows it.
pub async fn decide(ctx: &mut Ctx, person: &Person, id: CardRef, decision: Decision) -> Result<(CardState, String)> {
    let card = get(ctx, id).await?;
    if let Verdict::Refuse(why) = gate::decide(Asker::Decider(person), &card.effects) {
        refuse!("You cannot decide {id}. {why}");
    }
    if card.state != CardState::Open {
        refuse!("{id} is decided already. {}", card.outcome);
    }
    let (who, place) = (person.name.capitalised(), card.place.as_deref().cloned());
    let direct = match &place {
        Some(place) => place.channel.terminal_of().is_none() && ctx.db.channel(&place.channel).await?.is_none(),
        None => false,
    };
    let (state, outcome) = match (&decision, &*card.subject) {
        (Decision::Answer(text), Subject::Question { about, .. }) => {
            let text = within(text, "An answer", 4000)?;
            if !direct {
                ctx.note(about, COMMENT, format!("Answer to {id}: {text}").into()).await?;
            }
            (CardState::Accepted, format!("Answered by {who}:\n{}", quote(&text)))
        }
        (Decision::Answer(_), _) => refuse!("{id} is not a question. Use `approve {id}` or `reject {id}`."),
        (Decision::Yes, _) => accept(ctx, person, &card).await?,
        (Decision::No(text), _) => {
            let text = within(text, "A reason", 4000)?;
            let verb = decline(ctx, person, &card, &text).await?;
            let reason = if text.is_empty() { ".".into() } else { format!(":\n{}", quote(&text)) };
            (CardState::Declined, format!("{verb} by {who}{reason}"))
        }
    };
    if matches!(*card.subject, Subject::Change(_) | Subject::Question { .. }) {
        let cause = Cause::CardDecided {
            card: id,
            by: person.name.clone(),
            place,
            direct,
            answered: matches!(decision, Decision::Answer(_)),
        };
        let agent = ctx.team.agent_or_lead(Some(&card.agent)).name.clone();
        wakes::add(ctx, &agent, cause).await?;
    }
    let drops_wakes = state == CardState::Declined && matches!(*card.subject, Subject::Chain | Subject::FailingTurns);
    let agent = card.agent.clone();
    end(ctx, card, state, outcome.clone()).await?;
    if drops_wakes {
        // A reminder would start the very turn that was just stopped.
        stalls::check(ctx, Some(stalls::Ended { agent: &agent, was_reminded: true, spoke: false })).await?;
    }
    Ok((state, outcome))
}

async fn accept(ctx: &mut Ctx, person: &Person, card: &Card) -> Result<(CardState, String)> {
    let (who, mut sequel) = (person.name.capitalised(), String::new());
    match &*card.subject {
        Subject::Question { .. } => refuse!("{0} is a question. Use `answer {0} YOUR ANSWER`.", card.id),
        Subject::Change(proposal) => match proposals::carry_out(ctx, card, proposal).await? {
            Err(why) => return Ok((CardState::Closed, format!("{who} approved, but nothing was applied: {why}"))),
            Ok(change) => {
                let mut made = change.deltas.iter().filter(|delta| delta.created && !delta.title.is_empty()).peekable();
                if made.peek().is_some() {
                    sequel = format!(" It added {}.", joined(made.map(|delta| &delta.thing)));
                }
            }
        },
        Subject::Approval { item, .. } => approve_item(ctx, person, *item).await?,
        Subject::Push { item, commit } => {
            drop(ctx.update(*item, |item| item.errand = Some(Packed(Errand::Push(commit.clone())))).await?)
        }
        Subject::Newcomer { account, name, held } => {
            let name = ctx.team.free_name(name.clone());
            sequel = format!(" @{name} is now a member.");
            let mut newcomer = Person { project: ctx.id(), name, role: Role::Member, ..Default::default() };
            newcomer.link(account);
            ctx.put(newcomer).await?;
            inbox::replay(ctx, held.clone()).await?;
        }
        Subject::Attempts { item } => {
            drop(change::by_person(ctx, person, &[Step::RetryItem(OnItem::new(*item, ""))]).await?)
        }
        Subject::Chain => wakes::release(ctx, &ctx.team.agent_or_lead(Some(&card.agent)).name, true).await?,
        Subject::Stalled { items } => {
            let agent = ctx.team.agent_or_lead(Some(&card.agent)).name.clone();
            wakes::add(ctx, &agent, Cause::Stalled { items: items.clone() }).await?;
        }
        Subject::FailingTurns => turns::settle_failures(ctx, &card.agent, true).await?,
        Subject::NoRunner { .. } => drop(ctx.engine.parts.runner.describe().map_err(crate::Error::Refused)?),
        Subject::Budget { .. } => budget::extend(ctx).await?,
    }
    let verb = match *card.subject {
        Subject::Change(_) | Subject::Approval { .. } | Subject::Push { .. } | Subject::Newcomer { .. } => "Approved",
        _ => "Continued",
    };
    Ok((CardState::Accepted, format!("{verb} by {who}.{sequel}")))
}

async fn approve_item(ctx: &mut Ctx, person: &Person, id: ItemRef) -> Result<()> {
    let (by, via) = (person.name.clone(), ctx.actor.via().unwrap_or_default());
    let approve = |item: &mut Item| match item.head.as_deref().cloned() {
        Some(commit) => {
            (item.approval, item.errand) = (Some(Packed(Approval { commit, by, via })), Some(Packed(Errand::Merge)))
        }
        None => item.enter(ItemState::Done),
    };
    ctx.update(id, approve).await.map(drop)
}

/// Returns the verb for the outcome.
async fn decline(ctx: &mut Ctx, person: &Person, card: &Card, text: &str) -> Result<&'static str> {
    ctx.why = text.into();
    match &*card.subject {
        Subject::Change(_) | Subject::Newcomer { .. } => Ok("Rejected"),
        Subject::Question { .. } => Ok("Dismissed"),
        Subject::Approval { item, .. } => {
            change::by_person(ctx, person, &[Step::SendBack(OnItem::new(*item, text))]).await.map(|_| "Sent back")
        }
        Subject::Push { item, .. } => {
            let why = format!("{} rejected pushing its changes to CI. {text}", person.name.capitalised());
            wakes::comment(ctx, &Thing::Item(*item), &why).await?;
            let item = ctx.update(*item, |item| item.block(why.trim())).await?;
            let agent = ctx.team.agent_of(&item).name.clone();
            wakes::add(ctx, &agent, Cause::Blocked { item: item.id }).await.map(|()| "Rejected")
        }
        Subject::Attempts { .. } | Subject::Budget { .. } | Subject::NoRunner { .. } => Ok("Stopped"),
        Subject::Chain => {
            wakes::release(ctx, &ctx.team.agent_or_lead(Some(&card.agent)).name, false).await.map(|()| "Stopped")
        }
        Subject::Stalled { items } => {
            for &item in items {
                if stalls::needs(ctx, &ctx.get(item).await?, &[]).await?.is_some() {
                    ctx.update(item, |item| item.paused = true).await?;
                }
            }
            Ok("Stopped")
        }
        Subject::FailingTurns => turns::settle_failures(ctx, &card.agent, false).await.map(|()| "Stopped"),
    }
}
