//! What was spent.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{View, listed, paragraphs};
use crate::{budget, ctx::Ctx, error::Result, ids::ItemRef, store::usage::Spending};

const MOST_LISTED: usize = 10;

/// Today against the budget, and the last `days` days by day, agent and item.
pub async fn cost(ctx: &Ctx, days: u16) -> Result<View> {
    let first = ctx.today() - chrono::Days::new(days.saturating_sub(1).into());
    let (rows, today) = (ctx.db.spending_since(ctx.id(), first).await?, budget::spent(ctx).await?);
    let by_day = totals(&rows, |row| Some(row.day.to_string()));
    let [by_agent, by_item] = [
        totals(&rows, |row| Some(row.agent.to_string())),
        totals(&rows, |row| (row.item != ItemRef::default()).then(|| row.item.to_string())),
    ]
    .map(|mut totals| {
        totals
            .sort_by(|(_, one), (_, other)| other.dollars.total_cmp(&one.dollars).then(other.tokens.cmp(&one.tokens)));
        totals
    });

    let list = |heading: &str, totals: &[(String, Spending)], most| {
        listed(heading, totals.iter().take(most).map(|(name, spent)| format!("{name}: {}", amount(spent))))
    };
    let text = paragraphs([
        budget::summary(ctx).await?,
        list("By day", &by_day, usize::MAX),
        list(&format!("By agent, with its workers, since {first}"), &by_agent, MOST_LISTED),
        list(&format!("The costliest items since {first}"), &by_item, MOST_LISTED),
    ]);
    let mut json = as_json("day", &ctx.today().to_string(), &today);
    for (list, key, totals) in [("days", "day", by_day), ("agents", "name", by_agent), ("items", "ref", by_item)] {
        json[list] = totals.iter().map(|(name, spent)| as_json(key, name, spent)).collect();
    }
    Ok(View::new(text, json))
}

/// An unknown price is never shown as nothing.
pub fn amount(spent: &Spending) -> String {
    let Spending { tokens, dollars, unpriced_tokens, .. } = spent;
    match unpriced_tokens {
        0 => format!("${dollars:.2}, {tokens} tokens"),
        _ if *dollars == 0.0 => format!("price unknown, {tokens} tokens"),
        unpriced => format!("at least ${dollars:.2}, {tokens} tokens, of which {unpriced} have no known price"),
    }
}

fn totals(rows: &[Spending], key: impl Fn(&Spending) -> Option<String>) -> Vec<(String, Spending)> {
    let mut totals = BTreeMap::<String, Spending>::new();
    for (key, row) in rows.iter().filter_map(|row| Some((key(row)?, row))) {
        let total = totals.entry(key).or_default();
        *total = std::mem::take(total).plus(row);
    }
    totals.into_iter().collect()
}

fn as_json(key: &str, name: &str, spent: &Spending) -> Value {
    json!({
        key: name, "dollars": spent.dollars, "tokens": spent.tokens, "cache_reads": spent.cache_reads,
        "unpriced_tokens": spent.unpriced_tokens,
    })
}
