//! An agent's change that waits for a person.

use serde::{Deserialize, Serialize};

use super::{Request, Subject};
use crate::{
    change::{self, Change, Proposer, Step, gate::Effect},
    ctx::Ctx,
    error::{Error, Result},
    ids::Thing,
    journal::{Tense, bullets, shown},
    ports::surface::Place,
    store::cards::Card,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub steps: Vec<Step>,
    pub proposer: Proposer,
    pub gist: Vec<String>,
    /// The fields of existing things that it would set.
    pub touched: Vec<(Thing, String)>,
}

/// Opens the card for steps that made `change` and were rewound.
pub async fn propose(
    ctx: &Ctx,
    proposer: &Proposer,
    steps: Vec<Step>,
    change: &Change,
    place: Option<Place>,
) -> Result<Card> {
    let blocks = change.describe(Tense::Proposed);
    let warnings = change.effects.iter().filter_map(Effect::warning).map(|warning| format!("**{warning}**\n\n"));
    let existing = change.deltas.iter().filter(|delta| !delta.created);
    let touched =
        existing.flat_map(|delta| delta.visible().map(|change| (delta.thing.clone(), change.field.clone()))).collect();
    let proposal = Proposal { steps, proposer: proposer.clone(), gist: change::gist(change), touched };
    let card = Request {
        agent: proposer.agent.clone(),
        title: title(&blocks),
        body: warnings.collect::<String>() + &bullets(&blocks),
        reason: ctx.why.clone(),
        subject: Subject::Change(Box::new(proposal)),
        effects: change.effects.clone(),
        starters: proposer.starters.clone(),
        place,
    };
    card.open(ctx).await
}

/// The first block's verb and what it acts on.
fn title(blocks: &[String]) -> String {
    let first = blocks.first().and_then(|block| block.lines().next()).unwrap_or_default();
    let mut ends = first.match_indices(": ").map(|(end, _)| &first[..end]);
    let deed = ends.find(|deed| deed.ends_with('”') || !deed.contains('“')).unwrap_or(first);
    match blocks.len() {
        0 | 1 => format!("{deed}?"),
        count => format!("{deed}, and {} more?", count - 1),
    }
}

/// Applies an approved proposal. If it would no longer do what its card said, this applies nothing and returns why.
pub(super) async fn carry_out(ctx: &mut Ctx, card: &Card, proposal: &Proposal) -> Result<Result<Change, String>> {
    for (thing, field) in &proposal.touched {
        if let Some(entry) = ctx.db.changes(ctx.id(), thing, Some(field), card.seq).await?.pop() {
            let of = if *thing == Thing::Project { String::new() } else { format!(" of {}", thing.shown()) };
            return Ok(Err(format!("{} has changed the {field}{of} since.", shown(&entry.actor))));
        }
    }
    let checkpoint = ctx.checkpoint().await?;
    (ctx.card, ctx.why) = (Some(card.id), card.reason.clone());
    let is_new =
        |effect: &&Effect| !matches!(effect, Effect::Plan | Effect::Overrides(_)) && !card.effects.contains(effect);
    let why = match change::apply(ctx, Some(&proposal.proposer), &proposal.steps).await {
        Ok(change) if change::gist(&change) != proposal.gist => "it would now change other things than it says.".into(),
        Ok(change) => match change.effects.iter().find(is_new) {
            None => return Ok(Ok(change)),
            Some(Effect::Forbidden(why)) => why.clone(),
            Some(effect) => effect.warning().unwrap_or_else(|| "it now takes other rights than it did.".into()),
        },
        Err(Error::Refused(why)) => why,
        Err(fault) => return Err(fault),
    };
    ctx.rewind(checkpoint).await?;
    Ok(Err(why))
}
