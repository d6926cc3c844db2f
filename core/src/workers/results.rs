//! What the end of a run does to its item.

use std::sync::Arc;

use super::{
    delivery::{self, Branch, Delivery},
    site,
};
use crate::{
    Engine, cards,
    ctx::Ctx,
    engine::Provider,
    error::{Error, Result},
    ids::Thing,
    journal::Actor,
    outbox::Draft,
    ports::runner::{File, Outcome, Run, RunEnd},
    scheduler::start::LONGEST_RUN,
    store::{
        Packed,
        items::{Item, ItemState},
        journal::{COMMENT, OUTPUT},
        leases::{Job, Lease, Stop},
        outputs::Output,
        workers::Worker,
    },
    text::clip,
    views::{quote, titled},
};

pub(super) async fn work(engine: Arc<Engine>, lease: Lease, run: Run) -> Result<()> {
    let site = run.site.clone();
    let mut end = engine.parts.runner.run(run).await;
    let secrets = &engine.parts.secrets;
    (end.summary, end.log) = (clip(secrets.clean(&end.summary).trim(), 8000).into_owned(), secrets.clean(&end.log));
    // Unfinished work is safe in Minga's clone, so a stop need not wait for the network.
    let cut_short =
        end.outcome == Outcome::NotStarted || engine.stopping.is_cancelled() && end.outcome != Outcome::Finished;
    let delivery = if cut_short { None } else { Some(delivery::deliver(&engine, &site).await?) };

    let Some(mut ending) = Ending::open(&engine, &lease, Actor::Minga).await? else { return Ok(()) };
    ending.ctx.actor = Actor::Worker(ending.worker.id);
    ending.record(end, delivery).await?;
    ending.commit().await
}

/// Saves the work of a run that nothing watches any more, and lets it go on at no cost in attempts.
pub async fn recover(engine: Arc<Engine>, lease: Lease) -> Result<()> {
    let mut saved = Ok(());
    if lease.job == Job::Run {
        let ctx = Ctx::read(&engine, lease.project).await?;
        let (item, worker) = item_and_worker(&ctx, &lease).await?;
        let site = site(&ctx, &lease, &item, &worker);
        drop(ctx);
        saved = engine.parts.runner.recover(&site).await;
    }
    let Some(mut ending) = Ending::open(&engine, &lease, Actor::Minga).await? else { return Ok(()) };
    match saved {
        _ if ending.item.state != ItemState::Running => {}
        Ok(()) => ending.item.queue(),
        Err(why) => ending.setback(&why).await?,
    }
    ending.commit().await
}

pub(super) async fn item_and_worker(ctx: &Ctx, lease: &Lease) -> Result<(Item, Worker)> {
    let item = ctx.get(lease.item.ok_or_else(|| Error::fault("a run's lease names no item"))?).await?;
    let worker =
        ctx.db.worker_of(ctx.id(), item.id).await?.ok_or_else(|| Error::fault("a leased item has no worker"))?;
    Ok((item, worker))
}

/// The transaction in which a run or an errand gives up its lease.
pub(super) struct Ending {
    pub ctx: Ctx,
    pub lease: Lease,
    pub item: Item,
    pub worker: Worker,
}

impl Ending {
    /// `None` if the lease is gone, because a late result must change nothing.
    pub async fn open(engine: &Arc<Engine>, lease: &Lease, actor: Actor) -> Result<Option<Self>> {
        let ctx = Ctx::write(engine, lease.project, actor).await?;
        let Some(lease) = ctx.db.held_lease(lease.id).await? else { return Ok(None) };
        ctx.db.end_lease(lease.id).await?;
        let (item, worker) = item_and_worker(&ctx, &lease).await?;
        Ok(Some(Self { ctx, lease, item, worker }))
    }

    pub async fn commit(mut self) -> Result<()> {
        self.ctx.db.save(self.worker).await?;
        self.ctx.put(self.item).await?;
        self.ctx.commit().await
    }

    async fn record(&mut self, end: RunEnd, delivery: Option<Delivery>) -> Result<()> {
        let timed_out = self.lease.stop.is_none() && self.lease.deadline <= self.ctx.now;
        let mut changed = self.keep_outputs(end.outputs).await?;
        self.worker.log = end.log;
        let (mut refused, mut needs_card) = (None, None);
        match delivery {
            Some(Delivery::Complete { pushed, branch }) => {
                changed |= pushed;
                self.set_branch(branch);
            }
            Some(Delivery::NeedsCard { work, patch }) => {
                (changed, needs_card, self.worker.patch) = (true, Some(work), patch)
            }
            Some(Delivery::Refused(why)) => refused = Some(self.ctx.engine.parts.secrets.clean(&why)),
            None => {}
        }
        let interrupted = end.outcome == Outcome::Stopped && !timed_out && self.lease.stop != Some(Stop::Asked);
        if !interrupted && !matches!(end.outcome, Outcome::NotStarted | Outcome::Limit { .. }) {
            self.count_attempt(changed);
        }
        if matches!(end.outcome, Outcome::Finished | Outcome::Blocked | Outcome::Impossible | Outcome::Failed)
            && !end.summary.is_empty()
        {
            self.ctx.note(&Thing::Item(self.item.id), COMMENT, end.summary.clone().into()).await?;
        }
        // Whoever stopped the run has decided what becomes of the item.
        if self.item.state != ItemState::Running {
            return Ok(());
        }

        let summary = clip(&end.summary, 1000);
        let blocker = match (end.outcome, &refused, needs_card) {
            (Outcome::Finished, Some(why), _) => {
                return self.report(&format!("Its work could not be pushed. {why}")).await;
            }
            (Outcome::Finished, None, Some(work)) => {
                self.item.block("Its changes to CI wait for a person to allow the push.");
                return cards::ask_to_push(&self.ctx, &self.item, &work).await;
            }
            (Outcome::Finished, None, None) => {
                self.item.behind = false;
                self.hand_in();
                return Ok(());
            }
            (Outcome::NotStarted, ..) => return self.setback(&format!("Its worker could not start. {summary}")).await,
            (Outcome::Limit { until }, ..) => return self.rest(until, &summary).await,
            (Outcome::Stopped, ..) if interrupted => {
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

    pub fn set_branch(&mut self, branch: Option<Branch>) {
        (self.item.head, self.worker.changes, self.worker.patch) =
            branch.map(|branch| (Some(Packed(branch.head)), branch.changes, branch.patch)).unwrap_or_default();
    }

    /// Puts the item in review, which for a person's item is that person's approval.
    pub fn hand_in(&mut self) {
        (self.item.review, self.item.approval) = (None, None);
        let by_person = self.ctx.team.find_person(&self.item.owner).is_some();
        self.item.enter(if by_person { ItemState::Approval } else { ItemState::Review });
    }

    pub async fn setback(&mut self, why: &str) -> Result<()> {
        self.item.attempts.setbacks += 1;
        self.report(why).await
    }

    /// Blocks the item for something that usually takes a person to fix, so people hear of it whatever the agent does.
    async fn report(&mut self, why: &str) -> Result<()> {
        let why = self.ctx.engine.parts.secrets.clean(why);
        self.item.block(&why);
        let retry = crate::ports::surface::Button::new("Retry", format!("retry {}", self.item.id));
        let text = format!("{} is blocked:\n{}", titled(self.item.id, &self.item.title), quote(&why));
        self.tell(Draft { buttons: vec![retry], ..Draft::new(text) }).await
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

    pub async fn tell(&self, draft: Draft) -> Result<()> {
        self.ctx.tell(&self.ctx.team.agent_of(&self.item).name, draft).await
    }
}
