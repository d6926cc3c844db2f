//! The transaction in which a run or an errand gives up its lease.

use std::sync::Arc;

use super::delivery::Branch;
use crate::{
    Engine,
    ctx::Ctx,
    error::{Error, Result},
    journal::Actor,
    outbox::Draft,
    ports::surface::Button,
    store::{
        Packed,
        items::{Item, ItemState},
        leases::Lease,
        workers::Worker,
    },
    views::{quote, titled},
};

pub(super) async fn item_and_worker(ctx: &Ctx, lease: &Lease) -> Result<(Item, Worker)> {
    let item = ctx.get(lease.item.ok_or_else(|| Error::fault("a run's lease names no item"))?).await?;
    let worker =
        ctx.db.worker_of(ctx.id(), item.id).await?.ok_or_else(|| Error::fault("a leased item has no worker"))?;
    Ok((item, worker))
}

pub(super) struct Ending {
    pub ctx: Ctx,
    pub lease: Lease,
    pub item: Item,
    pub worker: Worker,
}

impl Ending {
    /// `None` if the lease is gone, because a late result must change nothing.
    pub async fn open(engine: &Arc<Engine>, lease: &Lease) -> Result<Option<Self>> {
        let ctx = Ctx::write(engine, lease.project, Actor::Minga).await?;
        let Some(lease) = ctx.db.held_lease(lease.id).await? else { return Ok(None) };
        let (item, worker) = item_and_worker(&ctx, &lease).await?;
        Ok(Some(Self { ctx, lease, item, worker }))
    }

    pub async fn commit(mut self) -> Result<()> {
        self.ctx.db.end_lease(self.lease.id).await?;
        self.ctx.db.save(self.worker).await?;
        self.ctx.put(self.item).await?;
        self.ctx.commit().await
    }

    pub fn set_branch(&mut self, branch: Option<Branch>) {
        (self.item.head, self.worker.changes, self.worker.patch) =
            branch.map(|branch| (Some(Packed(branch.head)), branch.changes, branch.patch)).unwrap_or_default();
    }

    /// Puts the item in review, which for a person's item is that person's approval.
    pub fn hand_in(&mut self) {
        (self.item.review, self.item.approval, self.item.behind) = (None, None, false);
        let by_person = self.ctx.team.find_person(&self.item.owner).is_some();
        self.item.enter(if by_person { ItemState::Approval } else { ItemState::Review });
    }

    pub async fn setback(&mut self, why: &str) -> Result<()> {
        self.item.attempts.setbacks += 1;
        self.report(why).await
    }

    /// Blocks the item for something that usually takes a person to fix, so people hear of it whatever the agent does.
    pub async fn report(&mut self, why: &str) -> Result<()> {
        let why = self.ctx.engine.parts.secrets.clean(why);
        self.item.block(&why);
        let retry = Button::new("Retry", format!("retry {}", self.item.id));
        let text = format!("{} is blocked:\n{}", titled(self.item.id, &self.item.title), quote(&why));
        self.tell(Draft { buttons: vec![retry], ..Draft::new(text) }).await
    }

    pub async fn tell(&self, draft: Draft) -> Result<()> {
        self.ctx.tell(&self.ctx.team.agent_of(&self.item).name, draft).await
    }
}
