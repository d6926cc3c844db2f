//! What the end of a run does to its item.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    delivery::{self, Delivery},
    ending::{Ending, item_and_worker},
    site,
};
use crate::{
    Engine, cards,
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::Thing,
    journal::Actor,
    outbox::Draft,
    ports::{
        git::Unpushed,
        runner::{File, Outcome, Run, Site},
    },
    scheduler::start::LONGEST_RUN,
    store::{
        Packed,
        items::ItemState,
        journal::{COMMENT, OUTPUT},
        leases::{Job, Lease, Stop},
        outputs::Output,
        workers::Worker,
    },
    text::clip,
};

/// How a run ended. It is stored before the push, so that a crash during the push costs neither its outputs nor another run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    outcome: Outcome,
    summary: String,
    new_outputs: bool,
    timed_out: bool,
}

pub(super) async fn work(engine: Arc<Engine>, lease: Lease, run: Run) -> Result<()> {
    let site = run.site.clone();
    let (end, secrets) = (engine.parts.runner.run(run).await, &engine.parts.secrets);
    let Some(mut ending) = Ending::open(&engine, &lease).await? else { return Ok(()) };
    ending.ctx.actor = Actor::Worker(ending.worker.id);
    let result = RunResult {
        outcome: end.outcome,
        summary: clip(secrets.clean(&end.summary).trim(), 8000).into(),
        new_outputs: ending.keep_outputs(end.outputs).await?,
        timed_out: ending.lease.stop.is_none() && ending.lease.deadline <= ending.ctx.now,
    };
    let by_itself = matches!(end.outcome, Outcome::Finished | Outcome::Blocked | Outcome::Impossible | Outcome::Failed);
    let Ending { ctx, lease: stored, item, worker } = ending;
    if by_itself && !result.summary.is_empty() {
        ctx.note(&Thing::Item(item.id), COMMENT, result.summary.clone().into()).await?;
    }
    ctx.db.save(Worker { log: secrets.clean(&end.log), ..worker }).await?;
    ctx.db.save(Lease { result: Some(Packed(result.clone())), ..stored }).await?;
    ctx.commit().await?;
    conclude(&engine, &lease, &site, result).await
}

/// Takes up a lease that nothing watches any more. A run's work is saved, and it goes on at no cost in attempts, unless
/// a fault of Minga's own ended it.
pub async fn recover(engine: Arc<Engine>, lease: Lease, fault: Option<String>) -> Result<()> {
    let mut trouble = fault;
    if lease.job == Job::Run {
        let ctx = Ctx::read(&engine, lease.project).await?;
        let (item, worker) = item_and_worker(&ctx, &lease).await?;
        let site = site(&ctx, &lease, &item, &worker);
        drop(ctx);
        if let Some(result) = lease.result.clone().filter(|_| trouble.is_none()) {
            return conclude(&engine, &lease, &site, result.0).await;
        }
        trouble = engine.parts.runner.recover(&site).await.err().or(trouble);
    }
    let Some(mut ending) = Ending::open(&engine, &lease).await? else { return Ok(()) };
    let running = ending.item.state == ItemState::Running;
    match trouble {
        Some(why) if running || ending.item.errand.is_some() => ending.setback(&why).await?,
        None if running => ending.item.queue(),
        _ => {}
    }
    ending.commit().await
}

async fn conclude(engine: &Arc<Engine>, lease: &Lease, site: &Site, result: RunResult) -> Result<()> {
    // Unfinished work is safe in Minga's clone, so a stop need not wait for the network.
    let cut_short =
        result.outcome == Outcome::NotStarted || engine.stopping.is_cancelled() && result.outcome != Outcome::Finished;
    let delivery = if cut_short { None } else { Some(delivery::deliver(engine, site).await?) };
    let Some(mut ending) = Ending::open(engine, lease).await? else { return Ok(()) };
    ending.ctx.actor = Actor::Worker(ending.worker.id);

    let head = ending.item.head.clone();
    let (mut refused, mut needs_card) = (None, None);
    match delivery {
        Some(Delivery::Complete(branch)) => ending.set_branch(branch),
        Some(Delivery::NeedsCard { work, patch }) => (needs_card, ending.worker.patch) = (Some(work), patch),
        Some(Delivery::Refused(why)) => refused = Some(engine.parts.secrets.clean(&why)),
        None => {}
    }
    let interrupted = result.outcome == Outcome::Stopped && !result.timed_out && ending.lease.stop != Some(Stop::Asked);
    if !interrupted && !matches!(result.outcome, Outcome::NotStarted | Outcome::Limit { .. }) {
        let changed = result.new_outputs || needs_card.is_some() || ending.item.head != head;
        ending.count_attempt(changed);
        if changed {
            crate::wakes::work_was_done(&mut ending.ctx).await?;
        }
    }
    // Whoever stopped the run has decided what becomes of the item.
    if ending.item.state == ItemState::Running {
        ending.move_on(&result, refused, needs_card).await?;
    }
    ending.commit().await
}

impl Ending {
    async fn move_on(
        &mut self,
        result: &RunResult,
        refused: Option<String>,
        needs_card: Option<Unpushed>,
    ) -> Result<()> {
        let summary = clip(&result.summary, 1000);
        let blocker = match (result.outcome, &refused, needs_card) {
            (Outcome::Finished, Some(why), _) => {
                return self.report(&format!("Its work could not be pushed. {why}")).await;
            }
            (Outcome::Finished, None, Some(work)) => {
                self.item.block("Its changes to CI wait for a person to allow the push.");
                return cards::ask_to_push(&self.ctx, &self.item, &work).await;
            }
            (Outcome::Finished, None, None) => {
                self.hand_in();
                return Ok(());
            }
            (Outcome::NotStarted, ..) => return self.setback(&format!("Its worker could not start. {summary}")).await,
            (Outcome::Limit { until }, ..) => return self.rest(until, &summary).await,
            (Outcome::Stopped, ..) if !result.timed_out => {
                self.item.queue();
                return Ok(());
            }
            (Outcome::Stopped, ..) => {
                format!("Its run took longer than {} hours. The work so far is kept.", LONGEST_RUN.as_secs() / 3600)
            }
            (Outcome::Blocked, ..) => format!("Its worker is blocked: {summary}"),
            (Outcome::Impossible, ..) => format!("Its worker says that it cannot be done: {summary}"),
            (Outcome::Failed, ..) => format!("Its run failed: {summary}"),
        };
        self.item.block(refused.map_or(blocker.clone(), |why| format!("{blocker} {why}")));
        Ok(())
    }

    /// Returns whether any has new content.
    async fn keep_outputs(&self, outputs: Vec<File>) -> Result<bool> {
        let mut changed = false;
        for File { name, mut content } in outputs {
            let (secrets, text) = (&self.ctx.engine.parts.secrets, String::from_utf8_lossy(&content));
            if secrets.found_in(&text) {
                content = secrets.mask(&text).as_bytes().to_vec();
            }
            let name = secrets.clean(&name);
            if self
                .ctx
                .db
                .put_output(Output { project: self.ctx.id(), item: self.item.id, name: name.clone(), content })
                .await?
            {
                self.ctx.note(&Thing::Item(self.item.id), OUTPUT, name.into()).await?;
                changed = true;
            }
        }
        Ok(changed)
    }

    fn count_attempt(&mut self, changed: bool) {
        let attempts = &mut self.item.attempts;
        attempts.total += 1;
        attempts.recent += 1;
        attempts.idle += u32::from(!changed);
    }

    async fn rest(&mut self, until: Option<std::time::SystemTime>, cause: &str) -> Result<()> {
        let engine = self.ctx.engine.clone();
        let known = engine.rest_of(Provider::Workers).is_some();
        let until = engine.rest(Provider::Workers, until, cause.into());
        self.item.queue();
        // A limit that names no end is met again after each short rest, and is news only the first time.
        let last = self.ctx.db.latest(self.ctx.id(), Some(&Thing::Item(self.item.id)), Some("state"), 2).await?;
        self.ctx.why = "A usage limit was hit.".into();
        if known || last.first().is_some_and(|entry| entry.why == self.ctx.why) {
            return Ok(());
        }
        let until = self.ctx.project.timezone.show(until);
        self.tell(Draft::new(format!(
            "Workers have hit a usage limit, and go on at {until}. Their work is kept. {cause}"
        )))
        .await
    }
}
