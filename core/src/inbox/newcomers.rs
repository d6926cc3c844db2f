//! Nobody is let in by default. What an unknown account writes to an agent waits on a card, and reaches no prompt.

use super::Names;
use crate::{
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    error::Result,
    ids::{AccountId, Name},
    outbox::Draft,
    ports::surface::Inbound,
    store::cards::{Card, CardState},
    text::{clip, escape},
};

/// The most messages of one newcomer that wait.
const MOST_HELD: usize = 10;

/// Holds the message or, having changed nothing, returns the account whose name it needs first.
pub(super) async fn hold(ctx: Ctx, inbound: Inbound, agent: &Name, names: &Names) -> Result<Option<AccountId>> {
    let from = inbound.from.clone();
    let is_theirs = |card: &Card| matches!(&*card.subject, Subject::Newcomer { account, .. } if *account == from);
    if ctx.db.cards(ctx.id(), CardState::Declined).await?.iter().any(is_theirs) {
        return Ok(None);
    }
    if let Some(mut card) = cards::open(&ctx).await?.into_iter().find(is_theirs) {
        if let Subject::Newcomer { held, .. } = &mut *card.subject
            && held.len() < MOST_HELD
        {
            held.push(inbound);
        }
        return ctx.db.save(card).await.map(|()| None);
    }

    let Some(known_as) = names.get(&from) else { return Ok(Some(from)) };
    let known_as = known_as.as_deref().unwrap_or(&from.id);
    let name = Name::from_words(known_as).map_or_else(|| "guest".parse(), Ok)?;
    let notice = format!(
        "@{agent} only listens to this project's people. An owner has been asked to let you in, and your message waits."
    );
    ctx.post(&inbound.place, Draft::only_for(&from, notice)).await?;

    let known_as = escape(&clip(known_as, 80));
    let body = format!(
        "{known_as} ({}) wrote to @{agent}. A member can talk to agents and edit the plan, which runs code and spends money.",
        escape(&from.to_string())
    );
    let subject = Subject::Newcomer { account: from, name, held: vec![inbound] };
    cards::Request::new(agent, format!("Let {known_as} in?"), body, subject, Effect::Team)
        .open(&ctx)
        .await
        .map(|_| None)
}
