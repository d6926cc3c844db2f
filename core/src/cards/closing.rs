//! What happens to a card that nobody decides: it closes when its subject is gone, and is recalled until then.

use super::{Subject, end, items, messages, open};
use crate::{
    ctx::Ctx,
    error::Result,
    journal::Edit,
    outbox::Draft,
    store::{
        cards::{Card, CardState},
        items::ItemState,
    },
    time::DAY,
};

/// Closes the open cards that match, because there is nothing left to decide.
pub async fn close(ctx: &Ctx, why: &str, matches: impl Fn(&Card) -> bool) -> Result<()> {
    close_for(ctx, |card| matches(card).then(|| why.into())).await
}

/// Closes the cards whose subject these edits took away.
pub async fn close_outdated(ctx: &Ctx, edits: &[Edit]) -> Result<()> {
    close_for(ctx, |card| edits.iter().find_map(|edit| outdated_by(card, edit))).await
}

async fn close_for(ctx: &Ctx, reason: impl Fn(&Card) -> Option<String>) -> Result<()> {
    for card in open(ctx).await? {
        if let Some(why) = reason(&card) {
            end(ctx, card, CardState::Closed, format!("Closed: {why}.")).await?;
        }
    }
    Ok(())
}

fn outdated_by(card: &Card, edit: &Edit) -> Option<String> {
    let thing = edit.thing();
    match (edit, &*card.subject) {
        (Edit::Agent(versions), subject) if versions.after.retired => {
            let its_own = card.agent == versions.after.name && matches!(subject, Subject::FailingTurns);
            (its_own || subject.concerns(&thing)).then(|| format!("@{} was retired", versions.after.name))
        }
        (Edit::Person(versions), Subject::Newcomer { account, .. }) => {
            (versions.after.account(account.surface).as_ref() == Some(account)).then(|| "they were invited".into())
        }
        (Edit::Project(versions), Subject::Budget { .. }) => {
            let changed = versions.changed(|project| &project.budget_dollars)
                || versions.changed(|project| &project.budget_tokens);
            changed.then(|| "the budget was changed".into())
        }
        (_, subject) if !subject.concerns(&thing) => None,
        (Edit::Milestone(versions), _) => versions.after.closed.then(|| format!("{thing} was closed")),
        (Edit::Goal(versions), _) => {
            (versions.changed(|goal| &goal.active) && !versions.after.active).then(|| format!("{thing} was closed"))
        }
        (Edit::Item(versions), subject) => {
            let (item, moved) = (&versions.after, versions.changed(|item| &item.state));
            let gone = match subject {
                Subject::Approval { .. } => item.state != ItemState::Approval || *subject != items::approval_of(item),
                Subject::Push { .. } | Subject::Attempts { .. } => item.state != ItemState::Blocked,
                Subject::Stalled { items } => moved && items.len() == 1,
                _ => moved && !item.state.is_open(),
            };
            gone.then(|| if moved { format!("{thing} is now {}", item.state) } else { format!("{thing} has changed") })
        }
        _ => None,
    }
}

/// Reminds people, in one message a day, of the cards that are older than a day.
pub async fn recall(ctx: &Ctx) -> Result<()> {
    let lapses = |card: &Card| matches!(*card.subject, Subject::Budget { .. });
    close(ctx, "a new day has begun", |card| lapses(card) && card.recall_at <= ctx.now).await?;
    let cards = open(ctx).await?;
    let due: Vec<&Card> = cards.iter().filter(|card| card.recall_at <= ctx.now).collect();
    if due.is_empty() {
        return Ok(());
    }
    let pings = ctx.team.pings(due.iter().map(|card| &card.waits_for));
    ctx.tell(&ctx.team.lead().name, Draft { pings, ..Draft::new(messages::reminder(&due)) }).await?;
    for card in cards.into_iter().filter(|card| !lapses(card)) {
        ctx.db.save(Card { recall_at: ctx.now + DAY, ..card }).await?;
    }
    Ok(())
}
