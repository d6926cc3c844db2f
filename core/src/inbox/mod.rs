//! The one way in. Events are stored before they are acknowledged, and then applied in order, each once.

mod chat;
mod newcomers;
mod terminal;

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use async_trait::async_trait;

use crate::{
    Engine, commands,
    ctx::Ctx,
    error::{Error, Result},
    ids::{AccountId, SurfaceKind},
    outbox::{self, Draft},
    ports::surface::{Event, Inbound, Inbox, NotStored},
    store::{Db, inbox::EventState},
};

/// What the platforms call the accounts that have been looked up.
pub type Names = std::collections::HashMap<AccountId, Option<String>>;

/// The most events that share a commit.
const BATCH: u64 = 32;

#[async_trait]
impl Inbox for Engine {
    async fn store(&self, events: Vec<Inbound>) -> Result<(), NotStored> {
        let events = events.into_iter().map(|event| self.ranked(event)).collect();
        let _arriving = Arriving::new(self);
        self.store.add_events(events, self.clock.now()).await.map_err(|fault| NotStored(fault.to_string()))
    }
}

impl Engine {
    /// Commands and presses overtake messages, but a terminal's lines keep their order, which a script relies on.
    fn ranked(&self, mut inbound: Inbound) -> (i64, Inbound) {
        if let Event::Message { text, .. } | Event::Edited { text, .. } | Event::Command { line: text, .. } =
            &mut inbound.event
        {
            *text = self.parts.secrets.clean(text);
        }
        let overtakes = commands::line_of(&inbound.event).is_some() || inbound.from.surface == SurfaceKind::Terminal;
        (i64::from(!overtakes), inbound)
    }
}

/// Counts a surface as waiting to store events, for as long as it lives.
struct Arriving<'a>(&'a Engine);

impl<'a> Arriving<'a> {
    fn new(engine: &'a Engine) -> Self {
        engine.arriving.fetch_add(1, Relaxed);
        Self(engine)
    }
}

impl Drop for Arriving<'_> {
    fn drop(&mut self) {
        self.0.arriving.fetch_sub(1, Relaxed);
    }
}

/// Has events that were held back applied after all.
pub async fn replay(ctx: &Ctx, events: Vec<Inbound>) -> Result<()> {
    let again =
        events.into_iter().map(|event| ctx.engine.ranked(Inbound { key: format!("{} again", event.key), ..event }));
    ctx.db.add_events(again.collect(), ctx.now).await
}

pub async fn run(engine: Arc<Engine>) {
    loop {
        let deadline = drain(&engine).await.err().map(|fault| engine.after_fault("applying events", &fault));
        if !engine.idle(engine.store.signals.inbox.notified(), deadline).await {
            return;
        }
    }
}

pub async fn drain(engine: &Arc<Engine>) -> Result<()> {
    let (mut limit, mut known) = (BATCH, Names::new());
    while !engine.stopping.is_cancelled() {
        // In a task of its own, so that an event which causes a panic is parked like any other that cannot be applied.
        let batch =
            tokio::spawn(apply_batch(engine.clone(), limit, known.clone())).await.map_err(Error::from).flatten();
        match batch {
            Ok(Progress::Done) => break,
            Ok(Progress::More) => {}
            Ok(Progress::NeedsName(account)) => drop(known.insert(account.clone(), name_of(engine, &account).await)),
            Err(_) if limit > 1 => limit = 1,
            Err(fault) => {
                park(engine, &fault).await?;
                limit = BATCH;
            }
        }
    }
    Ok(())
}

async fn name_of(engine: &Engine, account: &AccountId) -> Option<String> {
    tokio::time::timeout(Duration::from_secs(2), engine.surface(account.surface)?.name_of(account)).await.ok()?
}

enum Progress {
    Done,
    More,
    /// The next event needs the platform's name for an account, and no transaction may wait for the network.
    NeedsName(AccountId),
}

async fn apply_batch(engine: Arc<Engine>, limit: u64, names: Names) -> Result<Progress> {
    let db = engine.store.write().await?;
    let events = db.waiting_events(limit).await?;
    let mut progress = if (events.len() as u64) < limit { Progress::Done } else { Progress::More };
    let mut applied = Vec::new();
    for (id, event) in events {
        if !applied.is_empty() && engine.arriving.load(Relaxed) > 0 {
            progress = Progress::More;
            break;
        }
        if let Some(account) = apply(&engine, &db, event, &names).await? {
            progress = Progress::NeedsName(account);
            break;
        }
        applied.push(id);
    }
    if !applied.is_empty() {
        db.settle_events(applied, EventState::Applied).await?;
        db.commit().await?;
    }
    Ok(progress)
}

/// Applies an event or, having changed nothing, returns the account whose name it needs first.
async fn apply(engine: &Arc<Engine>, db: &Db, event: Inbound, names: &Names) -> Result<Option<AccountId>> {
    match commands::line_of(&event.event) {
        Some(line) => commands::from_chat(engine, db, &event, line, names).await,
        None => chat::apply(engine, db, event, names).await,
    }
}

/// Sets the next event aside, and tells its sender.
async fn park(engine: &Engine, fault: &Error) -> Result<()> {
    let db = engine.store.write().await?;
    for (id, event) in db.waiting_events(1).await? {
        db.settle_events(vec![id], EventState::Parked).await?;
        let draft = Draft::only_for(&event.from, format!("That was not taken in. {}", fault.explain()));
        outbox::enqueue(&db, engine.clock.now(), None, &event.place, draft).await?;
    }
    db.commit().await
}
