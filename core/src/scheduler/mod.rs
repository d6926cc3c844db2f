//! Starts what is due and stops what should stop.
//!
//! Each pass compares the database with the tasks of this process, and remembers nothing else. So a lease that no task
//! holds is recovered in the same way after a crash, a panic or a failed write.

pub mod start;

use std::{collections::HashMap, pin::Pin, sync::Arc, time::Duration};

use tokio::task::{self, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Engine, cards,
    ctx::Ctx,
    error::Result,
    ids::LeaseId,
    journal::Actor,
    store::{
        leases::{Job, Lease},
        wakes::Queue,
    },
    time::Time,
    turns,
    wakes::timers,
    workers,
};

/// How long a stop waits for turns and runs to save their work. What takes longer is recovered at the next start.
const GRACE: Duration = Duration::from_secs(15);

pub type Work = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

/// What came of trying to start something.
pub enum Start {
    Now(Box<Lease>, Work),
    /// Without a time, only another change can let it start.
    Later(Option<Time>),
}

pub async fn run(engine: Arc<Engine>) {
    let mut scheduler = Scheduler {
        engine: engine.clone(),
        tasks: JoinSet::new(),
        holders: HashMap::new(),
        faults: HashMap::new(),
        next_pass: None,
    };
    loop {
        scheduler.next_pass = None;
        if let Err(fault) = scheduler.pass().await {
            scheduler.again_at(Some(engine.after_fault("scheduling", &fault)));
        }
        let deadline = scheduler.next_pass;
        let signal = async {
            tokio::select! {
                () = engine.store.signals.scheduler.notified() => {}
                Some(ended) = scheduler.tasks.join_next_with_id() => {
                    let (task, fault) = ended.unwrap_or_else(|panic| (panic.id(), None));
                    let lease = scheduler.holders.extract_if(|_, holder| holder.task == task).next();
                    scheduler.faults.extend(lease.map(|(lease, _)| lease).zip(fault));
                }
            }
        };
        if !engine.idle(signal, deadline).await {
            break;
        }
    }
    let _ = tokio::time::timeout(GRACE, async { while scheduler.tasks.join_next().await.is_some() {} }).await;
}

struct Scheduler {
    engine: Arc<Engine>,
    /// Each ends with what to tell people, if it met a fault.
    tasks: JoinSet<Option<String>>,
    holders: HashMap<LeaseId, Holder>,
    faults: HashMap<LeaseId, String>,
    next_pass: Option<Time>,
}

struct Holder {
    task: task::Id,
    stop: CancellationToken,
}

impl Scheduler {
    async fn pass(&mut self) -> Result<()> {
        let engine = self.engine.clone();
        let db = engine.store.read().await?;
        let (leases, queues) = (db.held_leases().await?, db.queues().await?);
        let mut free =
            engine.parts.runner.slots().saturating_sub(leases.iter().filter(|lease| lease.job == Job::Run).count());
        let ready = if free > 0 { db.items_for_workers().await? } else { Vec::new() };
        let (errands, recall) = (db.items_with_errands().await?, db.next_recall().await?);
        let timer = db.next_timer().await?;
        drop(db);

        leases.iter().for_each(|lease| self.supervise(lease));
        for queue in queues {
            let busy = leases.iter().any(|lease| lease.is_turn_of(queue.project, &queue.agent));
            if !busy && self.is_due(due(&engine, &queue)) {
                self.try_start(|stop| turns::begin(&engine, queue.project, &queue.agent, stop)).await;
            }
        }
        for (project, item) in errands {
            if !leases.iter().any(|lease| lease.project == project && lease.item == Some(item)) {
                self.try_start(|_| workers::begin_errand(&engine, project, item)).await;
            }
        }
        for (project, item) in ready {
            if free > 0 && self.try_start(|stop| workers::begin(&engine, project, item, stop)).await {
                free -= 1;
            }
        }
        if let Some(timer) = timer.filter(|timer| self.is_due(timer.at)) {
            let mut ctx = Ctx::write(&engine, timer.project, Actor::Minga).await?;
            timers::ring(&mut ctx).await?;
            ctx.commit().await?;
        }
        if let Some((project, _)) = recall.filter(|(_, time)| self.is_due(*time)) {
            let ctx = Ctx::write(&engine, project, Actor::Minga).await?;
            cards::recall(&ctx).await?;
            ctx.db.has_work();
            ctx.commit().await?;
        }
        Ok(())
    }

    fn supervise(&mut self, lease: &Lease) {
        let Some(holder) = self.holders.get(&lease.id) else {
            let (engine, lease) = (self.engine.clone(), lease.clone());
            let (id, fault) = (lease.id, self.faults.remove(&lease.id));
            let recovery: Work = match lease.job {
                Job::Turn => Box::pin(turns::recover(engine, lease, fault)),
                Job::Run | Job::Errand => Box::pin(workers::recover(engine, lease, fault)),
            };
            return self.hold(id, recovery, CancellationToken::new());
        };
        let stop = holder.stop.clone();
        if lease.stop.is_some() || self.is_due(lease.deadline) {
            stop.cancel();
        }
    }

    /// Whether a time has come. If not, there will be a pass when it does.
    fn is_due(&mut self, time: Time) -> bool {
        let due = time <= self.engine.clock.now();
        if !due {
            self.again_at(Some(time));
        }
        due
    }

    fn again_at(&mut self, time: Option<Time>) {
        self.next_pass = self.next_pass.into_iter().chain(time).min();
    }

    /// A fault in one start holds up no other.
    async fn try_start<F: Future<Output = Result<Start>>>(
        &mut self,
        begin: impl FnOnce(CancellationToken) -> F,
    ) -> bool {
        let stop = self.engine.stopping.child_token();
        let time = match begin(stop.clone()).await {
            Ok(Start::Now(lease, work)) => {
                self.hold(lease.id, work, stop);
                self.again_at(Some(lease.deadline));
                return true;
            }
            Ok(Start::Later(time)) => time,
            Err(fault) => Some(self.engine.after_fault("starting work", &fault)),
        };
        self.again_at(time);
        false
    }

    fn hold(&mut self, lease: LeaseId, work: Work, stop: CancellationToken) {
        let engine = self.engine.clone();
        let task = self.tasks.spawn(async move {
            let fault = tokio::spawn(work).await.map_err(Into::into).flatten().err()?.explain();
            engine.idle(std::future::pending::<()>(), Some(engine.clock.now() + Duration::from_secs(2))).await;
            Some(fault)
        });
        self.holders.insert(lease, Holder { task: task.id(), stop });
    }
}

/// When a queue's wakes have waited long enough for each other, and for the end of any back-off.
fn due(engine: &Engine, queue: &Queue) -> Time {
    let batching = engine.parts.batching;
    let quiet = queue.newest_by_person.map_or(queue.newest + batching.changes, |newest| newest + batching.people);
    quiet.min(queue.oldest + batching.longest).max(queue.retry_at.unwrap_or_default())
}
