//! A project's daily cap on dollars and tokens.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    Engine,
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    error::Result,
    journal::Actor,
    ports::brain::{Meter, Usage},
    store::{
        leases::{Job, Lease, Stop},
        projects::Project,
        usage::Spending,
    },
};

pub const DEFAULT_DOLLARS: f64 = 50.0;
pub const DEFAULT_TOKENS: i64 = 20_000_000;

/// Today's dollars and tokens.
pub fn allowance(ctx: &Ctx) -> (f64, i64) {
    let project = &ctx.project;
    let days = 1 + if project.extended_on == Some(ctx.today()) { project.extensions } else { 0 };
    (project.budget_dollars * days as f64, project.budget_tokens.saturating_mul(days))
}

pub async fn spent(ctx: &Ctx) -> Result<Spending> {
    Ok(ctx.db.spending_since(ctx.id(), ctx.today()).await?.iter().fold(Spending::default(), Spending::plus))
}

pub async fn is_used_up(ctx: &Ctx) -> Result<bool> {
    let ((dollars, tokens), spent) = (allowance(ctx), spent(ctx).await?);
    // A cap of no dollars still lets a subscription, which bills none, be used.
    Ok(spent.tokens >= tokens || spent.dollars >= dollars && spent.dollars > 0.0)
}

pub async fn summary(ctx: &Ctx) -> Result<String> {
    let ((dollars, tokens), spent) = (allowance(ctx), spent(ctx).await?);
    let unknown = match spent.unpriced_tokens {
        0 => String::new(),
        count => format!(" The price of {count} of those tokens is unknown."),
    };
    Ok(format!(
        "Today: ${:.2} of ${dollars:.2} billed, and {} of {tokens} tokens.{unknown}",
        spent.dollars, spent.tokens
    ))
}

/// Opens the one card for the allowance that has run out.
pub async fn ask_for_more(ctx: &Ctx) -> Result<()> {
    let (dollars, tokens) = allowance(ctx);
    let subject = Subject::Budget { day: ctx.today(), dollars, tokens };
    let body = format!(
        "{} Nothing new starts, and running workers stop with their work kept. Continue grants one more day's \
         allowance. Stop waits until {}.",
        summary(ctx).await?,
        ctx.project.timezone.show(ctx.project.timezone.midnight_after(ctx.now)),
    );
    let card = cards::Request::new(&ctx.team.lead().name, "Today's budget is used up", body, subject, Effect::Team);
    card.open_once(ctx).await
}

pub async fn extend(ctx: &mut Ctx) -> Result<()> {
    let project = ctx.project.clone();
    let extensions = if project.extended_on == Some(ctx.today()) { project.extensions + 1 } else { 1 };
    ctx.put(Project { extended_on: Some(ctx.today()), extensions, ..project }).await
}

/// Counts what one turn or run spends.
pub struct Tab {
    engine: Arc<Engine>,
    account: Spending,
}

impl Tab {
    pub fn open(engine: &Arc<Engine>, lease: &Lease) -> Arc<Self> {
        let (agent, item) = (lease.agent.clone(), lease.item.unwrap_or_default());
        Arc::new(Self {
            engine: engine.clone(),
            account: Spending { project: lease.project, agent, item, ..Default::default() },
        })
    }
}

#[async_trait]
impl Meter for Tab {
    async fn spent(&self, usage: Usage) {
        let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
        let tokens = count(usage.input.saturating_add(usage.cache_write).saturating_add(usage.output));
        let spending = Spending {
            tokens,
            cache_reads: count(usage.cache_read),
            dollars: usage.dollars.unwrap_or(0.0),
            unpriced_tokens: if usage.dollars.is_none() { tokens } else { 0 },
            ..self.account.clone()
        };
        // In a task of its own, so that what was spent counts even if the spender is cut off just now.
        let recorded = tokio::spawn(record(self.engine.clone(), spending)).await;
        if let Err(fault) = recorded.map_err(Into::into).flatten() {
            tracing::error!("usage was not recorded: {fault}");
        }
    }
}

async fn record(engine: Arc<Engine>, spending: Spending) -> Result<()> {
    let ctx = Ctx::write(&engine, spending.project, Actor::Minga).await?;
    ctx.db.spend(Spending { day: ctx.today(), ..spending }).await?;
    if is_used_up(&ctx).await? {
        ctx.db.stop_leases(ctx.id(), Stop::Budget, |lease| lease.job == Job::Run).await?;
        ask_for_more(&ctx).await?;
    }
    ctx.commit().await
}
