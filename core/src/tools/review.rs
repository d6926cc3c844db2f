//! The first stage of review: the owning agent's.

use super::{
    acting::{Done, supervised},
    calls::{Review, Verdict},
};
use crate::{
    change::within,
    ctx::Ctx,
    error::{Result, refuse},
    ids::{ItemRef, Thing},
    store::{
        Packed,
        items::{CheckResult, Finding, Item, ItemState},
    },
    text::clip,
    turns::TurnState,
    views::{quote, titled},
    wakes,
};

pub async fn review(ctx: &mut Ctx, turn: &mut TurnState, review: Review) -> Result<Done> {
    let mut item = ctx.get(review.item.parse::<ItemRef>()?).await?;
    let (id, notes) = (item.id, review.notes.as_deref().unwrap_or_default().trim());
    supervised(ctx, turn, &item)?;
    if item.state != ItemState::Review {
        refuse!("{id} is not in review: its state is {}.", item.state);
    }
    if !ctx.db.changes(ctx.id(), &Thing::Item(id), Some("state"), turn.began).await?.is_empty() {
        refuse!("{id} came into review after this turn began. Its review is in your next turn.");
    }
    item.review = Some(Packed(checked(&item, &review)?));
    if !notes.is_empty() {
        wakes::comment(ctx, &Thing::Item(id), notes).await?;
    }

    let label = titled(id, &item.title);
    let done = match review.verdict {
        Verdict::SendBack if notes.is_empty() => refuse!("Say in `notes` what the worker must change."),
        Verdict::SendBack => {
            item.queue();
            turn.untold.push(format!("Sent back {label}\n{}", quote(&clip(notes, 400))));
            format!("Sent {id} back to its worker.").into()
        }
        // The card does the telling.
        Verdict::Approve if item.needs_approval() || item.assignee.is_some() => {
            item.enter(ItemState::Approval);
            let advice = " A card with your findings now asks a person to approve it, so there is nothing more to say.";
            Done { summary: format!("{id} has passed your review."), advice }
        }
        Verdict::Approve => {
            item.enter(ItemState::Done);
            turn.untold.push(format!("Reviewed and closed {label}"));
            format!("{id} is done.").into()
        }
    };
    ctx.put(item).await.map(|()| done)
}

fn checked(item: &Item, review: &Review) -> Result<Vec<Finding>> {
    if review.checks.len() != item.checks.len() {
        let checks: String =
            item.checks.iter().zip(1..).map(|(check, number)| format!("\n{number}. {check}")).collect();
        refuse!(
            "`checks` needs {} entries, one for each check of {} in this order:{checks}",
            item.checks.len(),
            item.id
        );
    }
    if review.verdict == Verdict::Approve && review.checks.iter().any(|finding| finding.result == CheckResult::Failed) {
        refuse!("An item with a failed check cannot be approved. Send it back.");
    }
    let checked = |finding: &Finding| match within(&finding.evidence, "A check's evidence", 1000)? {
        evidence if evidence.is_empty() => {
            refuse!("Each check needs `evidence`: what you saw, or why you could not verify it.")
        }
        evidence => Ok(Finding { result: finding.result, evidence }),
    };
    review.checks.iter().map(checked).collect()
}
