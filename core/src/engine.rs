//! The engine: the store, the ports that it drives, and its three loops.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, atomic::AtomicUsize},
    time::Duration,
};

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{
    Store,
    error::Result,
    ids::{Name, SurfaceKind},
    inbox, outbox,
    ports::{
        brain::{Brain, BrainKind},
        git::Git,
        runner::Runner,
        surface::Surface,
    },
    scheduler,
    secrets::Secrets,
    store::agents::Agent,
    time::{Clock, Time},
};

/// Everything outside the engine that it works with.
pub struct Parts {
    pub surfaces: Vec<Arc<dyn Surface>>,
    /// Those that were found, in the order of [`BrainKind`].
    pub brains: Vec<Arc<dyn Brain>>,
    pub git: Arc<dyn Git>,
    pub runner: Arc<dyn Runner>,
    pub secrets: Secrets,
    pub batching: Batching,
    /// What the shell's user is called in a new project.
    pub shell_user: Name,
    /// Where people put secrets, for messages that say how to add one.
    pub secrets_file: String,
}

/// How long wakes wait for each other before they make a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Batching {
    /// Quiet time after a person's message.
    pub people: Duration,
    /// Quiet time after any other wake.
    pub changes: Duration,
    /// The oldest wake never waits longer.
    pub longest: Duration,
}

impl Default for Batching {
    fn default() -> Self {
        Self { people: Duration::from_millis(100), changes: Duration::from_secs(2), longest: Duration::from_secs(10) }
    }
}

pub struct Engine {
    pub clock: Clock,
    pub(crate) store: Store,
    pub(crate) parts: Parts,
    pub(crate) stopping: CancellationToken,
    /// Good for as long as this process runs and no chat account is linked.
    pub(crate) claim_code: String,
    /// How many surfaces wait to store events that they have yet to acknowledge.
    pub(crate) arriving: AtomicUsize,
    /// Usage limits that have been hit. A restart forgets them, which costs one request.
    rests: Mutex<HashMap<Provider, Rest>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Provider {
    Brain(BrainKind),
    Workers,
}

#[derive(Debug, Clone)]
pub(crate) struct Rest {
    pub until: Time,
    pub cause: String,
}

impl Engine {
    pub fn new(store: Store, parts: Parts) -> Arc<Self> {
        Arc::new(Self {
            clock: Clock::default(),
            store,
            parts,
            stopping: CancellationToken::new(),
            claim_code: crate::commands::new_code(),
            arriving: AtomicUsize::new(0),
            rests: Mutex::default(),
        })
    }

    /// Applies events, starts turns and runs, and delivers posts, until [`Self::stop`]. One process at a time may do
    /// this for a database.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        let db = self.store.write().await?;
        db.end_backoffs().await?;
        let last_post = db.last_post().await?;
        db.commit().await?;

        let mut loops = JoinSet::new();
        loops.spawn(inbox::run(self.clone()));
        loops.spawn(scheduler::run(self.clone()));
        loops.spawn(outbox::run(self.clone(), last_post));
        let mut result = Ok(());
        while let Some(ended) = loops.join_next().await {
            // A loop that has panicked takes the others with it: a bot that is half alive stalls silently.
            self.stop();
            result = result.and(ended);
        }
        Ok(result?)
    }

    /// Has [`Self::run`] cut off turns and runs, save their work and return.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Has the loops look again, after something that they cannot know of, such as another process's write.
    pub fn nudge(&self) {
        self.store.signals.scheduler.notify_one();
        self.store.signals.outbox.notify_one();
        self.store.signals.inbox.notify_one();
    }

    pub async fn has_work_under_way(&self) -> Result<bool> {
        let db = self.store.read().await?;
        Ok(!db.held_leases().await?.is_empty() || !db.items_for_workers().await?.is_empty())
    }

    pub(crate) fn surface(&self, kind: SurfaceKind) -> Option<&Arc<dyn Surface>> {
        self.parts.surfaces.iter().find(|surface| surface.kind() == kind)
    }

    /// Where an agent's turns may run, in order of fallback. What pays never changes unless the agent's list says so.
    pub(crate) fn brains_of(&self, agent: &Agent) -> Vec<&Arc<dyn Brain>> {
        if agent.runs_on.is_empty() {
            return self.parts.brains.iter().take(1).collect();
        }
        agent.runs_on.iter().filter_map(|kind| self.parts.brains.iter().find(|brain| brain.kind() == *kind)).collect()
    }

    pub(crate) fn rest_of(&self, provider: Provider) -> Option<Rest> {
        let rests = self.rests.lock().unwrap_or_else(PoisonError::into_inner);
        rests.get(&provider).filter(|rest| self.clock.now() < rest.until).cloned()
    }

    /// Leaves a provider alone until its limit lifts or, if it did not say when, for a while.
    pub(crate) fn rest(&self, provider: Provider, until: Option<std::time::SystemTime>, cause: String) -> Time {
        let now = self.clock.now();
        let until = until.map_or(now + crate::time::MINUTE, Time::from).max(now + Duration::from_secs(1));
        self.rests.lock().unwrap_or_else(PoisonError::into_inner).insert(provider, Rest { until, cause });
        until
    }

    /// Waits for a loop's signal or its next deadline. Returns whether the loop should go on.
    pub(crate) async fn idle(&self, signal: impl Future, deadline: Option<Time>) -> bool {
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => false,
            _ = signal => true,
            () = self.clock.sleep_until(deadline) => true,
        }
    }

    /// Logs a fault that a loop can outlive, and says when to try again.
    pub(crate) fn after_fault(&self, doing: &str, fault: &crate::Error) -> Time {
        tracing::error!("{doing} failed, and will be tried again: {fault}");
        self.clock.now() + Duration::from_secs(2)
    }
}
