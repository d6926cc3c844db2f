//! Random people, workers and a careless agent against the real engine and store. `SEED=7 cargo test` replays a run.

mod invariants;
mod players;
mod scale;

use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use invariants::Auditor;
use players::{Careless, Chancy, NoGit};

use crate::{
    Batching, Engine, Location, Parts, Store, cards,
    commands::Request,
    ctx::Ctx,
    ids::{AccountId, ChannelId, ProjectId},
    inbox,
    journal::Actor,
    ports::{
        runner::Runner,
        surface::{Event, Inbound, Inbox, Place},
    },
    scheduler::{Start, Work},
    store::leases::{Job, Lease},
    turns, wakes, workers,
};

const PROJECT: ProjectId = ProjectId(1);
const STEPS: usize = 250;

struct World {
    engine: Arc<Engine>,
    /// Turns and runs that have begun. Anything may happen before one goes on.
    under_way: Vec<(Lease, Work)>,
    _home: tempfile::TempDir,
}

/// What a step was, for the auditor.
#[derive(Debug)]
enum Played {
    Person(String),
    Began(Option<Box<Lease>>),
    Ended(Box<Lease>),
    Other,
}

#[tokio::test]
async fn every_promise_holds_whatever_people_workers_and_agents_do() {
    let chosen = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    let mut turns = 0;
    for seed in chosen.map_or(0..3, |seed| seed..seed + 1) {
        let mut world = World::new(Arc::new(Chancy::new(seed)), seed).await;
        for line in [
            "hire rio --area release",
            "goal add Sell",
            "kpi add users --goal G-1",
            "milestone add One --lane now",
            "milestone add Two",
            "add First --milestone M-1",
            "add Second --milestone M-1 --area release --check It works",
        ] {
            world.command(line).await;
        }
        let (mut rng, mut auditor) = (Rng::with_seed(seed), Auditor::default());
        for step in 0..STEPS {
            // People are away for long stretches, which is when the brakes matter.
            let played = match step % 125 {
                30 => world.person("ANA", "!minga resume --all".into()).await,
                31 => world.wear_out().await,
                moment => world.play(&mut rng, moment < 30).await,
            };
            turns += usize::from(matches!(played, Played::Ended(_)));
            if let Err(broken) = auditor.check(&world.look().await, &played).await {
                panic!("SEED={seed}, step {step}, after {played:?}: {broken}");
            }
        }
    }
    assert!(turns > 0, "nothing ran");
}

impl World {
    async fn new(runner: Arc<dyn Runner>, seed: u64) -> Self {
        let home = tempfile::tempdir().unwrap();
        let parts = Parts {
            surfaces: Vec::new(),
            brains: vec![Arc::new(Careless::new(seed))],
            git: Arc::new(NoGit),
            runner,
            secrets: Default::default(),
            batching: Batching::default(),
            shell_user: "ana".parse().unwrap(),
            secrets_file: String::new(),
        };
        let engine = Engine::new(Store::open(&Location::Sqlite(home.path().join("db"))).await.unwrap(), parts);
        let world = Self { engine, under_way: Vec::new(), _home: home };
        for line in ["project new kiosk", "invite ana --slack ANA", "invite bo --slack BO", "channel add slack:CHAT"] {
            world.command(line).await;
        }
        world
    }

    async fn command(&self, line: &str) {
        let request = Request { command: crate::commands::parse(line), project: None, folder: "/".into() };
        self.engine.command(request).await.unwrap();
    }

    async fn write(&self, who: &str, text: &str) {
        let (key, channel) = (uuid::Uuid::new_v4().to_string(), "slack:CHAT".parse::<ChannelId>().unwrap());
        let (from, place) = (AccountId::new(channel.surface, who), Place { channel, thread: Some("1".into()) });
        let event = Event::Message { id: key.clone(), text: text.into() };
        self.engine.store(vec![Inbound { key, from, place, direct: false, event }]).await.unwrap();
        inbox::drain(&self.engine).await.unwrap();
    }

    async fn person(&self, who: &str, line: String) -> Played {
        self.write(who, &line).await;
        Played::Person(line)
    }

    async fn look(&self) -> Ctx {
        Ctx::read(&self.engine, PROJECT).await.unwrap()
    }

    async fn play(&mut self, rng: &mut Rng, people_are_there: bool) -> Played {
        let engine = &self.engine.clone();
        match rng.u8(if people_are_there { 0 } else { 45 }..100) {
            0..45 => {
                let line = players::persons_line(rng, &self.look().await).await;
                self.person(if rng.bool() { "ANA" } else { "BO" }, line).await
            }
            45..58 => {
                let agent = rng.choice(self.look().await.team.agents).unwrap().name;
                self.keep(turns::begin(engine, PROJECT, &agent, Default::default()).await.unwrap())
            }
            58..72 => match rng.choice(self.look().await.db.items_for_workers().await.unwrap()) {
                Some((_, item)) => self.keep(workers::begin(engine, PROJECT, item, Default::default()).await.unwrap()),
                None => Played::Other,
            },
            chance @ 72..97 if !self.under_way.is_empty() => {
                let (lease, work) = self.under_way.swap_remove(rng.usize(..self.under_way.len()));
                match (chance, lease.job) {
                    (72..95, _) => work.await,
                    // A crash.
                    (_, Job::Turn) => turns::recover(engine.clone(), lease.clone(), None).await,
                    _ => workers::recover(engine.clone(), lease.clone(), None).await,
                }
                .unwrap();
                Played::Ended(Box::new(lease))
            }
            _ => {
                engine.clock.advance(Duration::from_secs(rng.u64(..100_000)));
                let mut ctx = Ctx::write(engine, PROJECT, Actor::Minga).await.unwrap();
                wakes::timers::ring(&mut ctx).await.unwrap();
                cards::recall(&ctx).await.unwrap();
                ctx.commit().await.unwrap();
                Played::Other
            }
        }
    }

    /// Brings items to the edge of their attempts, which chance alone would take too long to do.
    async fn wear_out(&self) -> Played {
        let mut ctx = Ctx::write(&self.engine, PROJECT, Actor::Minga).await.unwrap();
        for item in ctx.db.open_items(PROJECT).await.unwrap() {
            ctx.update(item.id, |item| (item.attempts.idle, item.attempts.recent) = (item.attempts.idle.max(4), 18))
                .await
                .unwrap();
        }
        ctx.commit().await.map(|()| Played::Other).unwrap()
    }

    fn keep(&mut self, start: Start) -> Played {
        let Start::Now(lease, work) = start else { return Played::Began(None) };
        self.under_way.push((*lease.clone(), work));
        Played::Began(Some(lease))
    }
}
