//! The journal, act by act.

use serde_json::json;

use super::View;
use crate::{
    ctx::Ctx,
    error::Result,
    ids::{Seq, Thing},
    journal::{bullets, describe_entries, shown},
    store::journal::Entry,
    text::{clip, escape},
};

const MOST_ENTRIES: u64 = 200;
const MOST_ACTS: usize = 30;

pub async fn log(ctx: &Ctx, thing: Option<&Thing>) -> Result<View> {
    let entries = ctx.db.latest(ctx.id(), thing, None, MOST_ENTRIES).await?;
    let json = entries.iter().map(|entry| {
        json!({
            "seq": entry.seq, "at": entry.at.rfc3339(), "actor": entry.actor, "via": entry.via, "card": entry.card,
            "why": entry.why, "thing": entry.thing, "field": entry.field, "before": entry.before, "after": entry.after,
        })
    });
    Ok(View::new(acts(ctx, &entries, |block| block).await?, json.collect()))
}

/// What has happened after a point, one line for each act.
pub async fn digest(ctx: &Ctx, since: Seq) -> Result<String> {
    let mut entries = ctx.db.latest(ctx.id(), None, None, MOST_ENTRIES).await?;
    entries.retain(|entry| entry.seq > since && !matches!(entry.thing, Thing::Routine(_)));
    acts(ctx, &entries, |block| clip(&block.split_whitespace().collect::<Vec<_>>().join(" "), 250).into()).await
}

async fn acts(ctx: &Ctx, entries: &[Entry], shape: impl Fn(String) -> String) -> Result<String> {
    let by_act =
        entries.chunk_by(|one, next| (one.seq, &one.thing, &one.actor) == (next.seq, &next.thing, &next.actor));
    // The oldest act may be here only in part.
    let is_cut = entries.len() as u64 == MOST_ENTRIES;
    let acts: Vec<&[Entry]> = by_act.skip(is_cut.into()).collect();
    let mut blocks = Vec::new();
    for act in &acts[acts.len().saturating_sub(MOST_ACTS)..] {
        let first = &act[0];
        let via =
            first.via.map(|via| format!(" in {via}")).into_iter().chain(first.card.map(|card| format!(" by {card}")));
        let why = if first.why.is_empty() { String::new() } else { format!(" ({})", escape(&clip(&first.why, 200))) };
        let who =
            format!("{}, {}{}{why}", ctx.project.timezone.show(first.at), shown(&first.actor), via.collect::<String>());
        let title = super::things::title(ctx, &first.thing).await?.unwrap_or_default();
        blocks.extend(describe_entries(act, title).into_iter().map(|block| format!("{who}: {}", shape(block))));
    }
    let older = if is_cut || acts.len() > MOST_ACTS { "Older acts are left out.\n" } else { "" };
    Ok(if blocks.is_empty() { "Nothing has happened.".into() } else { format!("{older}{}", bullets(&blocks)) })
}
