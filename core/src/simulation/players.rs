//! What people, the agents and the workers do in a simulation.

use std::sync::Mutex;

use async_trait::async_trait;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    cards,
    ctx::Ctx,
    ports::{brain::*, git::*, runner::*},
    secrets::Secrets,
};

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn item(rng: &mut Rng) -> String {
    format!("I-{}", rng.u8(1..9))
}

pub async fn persons_line(rng: &mut Rng, ctx: &Ctx) -> String {
    let (item, number, agent) = (item(rng), rng.u8(1..4), pick(rng, &["lea", "rio"]));
    let card = rng.choice(cards::open(ctx).await.unwrap()).map_or("C-1".into(), |card| card.id.to_string());
    let command = match rng.u8(..22) {
        0..3 => return format!("@{agent} please go on"),
        3..7 => format!(
            "add Task {} {}",
            rng.u8(..),
            pick(
                rng,
                &[
                    "--milestone M-1 --check It works",
                    "--milestone M-1 --area release",
                    "--milestone M-1 --publishes",
                    "--assignee bo",
                    "--milestone M-2 --owner bo",
                    "--due tomorrow"
                ]
            )
        ),
        7..10 => format!("{} {card}", pick(rng, &["approve", "approve", "reject", "stop"])),
        10 => format!("answer {card} Yes"),
        11..13 => {
            format!("{} {item}", pick(rng, &["cancel", "reopen", "retry", "done", "stop", "pause", "resume", "resume"]))
        }
        13 => format!("edit {item} --spec Version {number}"),
        14 => format!("edit {item} --after {}", self::item(rng)),
        15 => format!("move M-{number} {}", pick(rng, &["now", "now", "next"])),
        16 => format!("level {agent} {}", pick(rng, &["suggest", "ask", "act", "act"])),
        17 => format!("pause {agent}"),
        18..20 => "resume --all".into(),
        20 => format!("undo U-{}", rng.u8(1..9)),
        _ => format!("routine add @daily Look around --agent {agent}"),
    };
    format!("!minga {command}")
}

/// An agent that tries anything, and often does not finish.
pub struct Careless(Mutex<Rng>);

impl Careless {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(Rng::with_seed(seed)))
    }
}

#[async_trait]
impl Brain for Careless {
    fn kind(&self) -> BrainKind {
        BrainKind::Anthropic
    }

    fn paid_by(&self) -> String {
        "nobody".into()
    }

    async fn think(&self, turn: Turn) -> Result<String, Failure> {
        let mut rng = self.0.lock().unwrap().fork();
        // It never tires of a blocked item.
        for line in turn
            .prompt
            .lines()
            .filter(|line| line.starts_with("- I-") && (line.contains("· blocked") || line.contains("· review")))
        {
            let item = line.split(' ').nth(1);
            if rng.u8(..5) > 0 {
                turn.tools
                    .call("change", json!({ "why": "Again.", "steps": [{ "op": "retry_item", "item": item }] }))
                    .await;
                turn.tools.call("review", json!({ "item": item, "verdict": "send_back", "notes": "Again." })).await;
            }
        }
        for _ in 0..rng.u8(..7) {
            let (tool, arguments) = call(&mut rng);
            let reply = turn.tools.call(tool, arguments.clone()).await;
            assert!(!reply.text.contains("went wrong inside"), "{tool} {arguments}");
        }
        match rng.u8(..20) {
            0 => Err(Failure::OutOfSteps),
            1 | 2 => Err(Failure::Broken("It broke.".into())),
            _ => Ok("Done.".into()),
        }
    }
}

fn call(rng: &mut Rng) -> (&'static str, Value) {
    let item = item(rng);
    match rng.u8(..14) {
        0..7 => {
            ("change", json!({ "why": "Why not.", "steps": (0..rng.u8(1..3)).map(|_| step(rng)).collect::<Vec<_>>() }))
        }
        7..10 => {
            let checks =
                vec![json!({ "result": pick(rng, &["passed", "unverified"]), "evidence": "Seen." }); rng.usize(..2)];
            (
                "review",
                json!({ "item": item, "verdict": pick(rng, &["approve", "send_back"]), "checks": checks, "notes": "Again." }),
            )
        }
        10 | 11 => (
            "ask",
            json!({ "to": pick(rng, &["lea", "rio", "lea", "rio", "bo"]), "about": pick(rng, &["M-1", "G-1"]), "text": "Well?" }),
        ),
        12 => ("stop_run", json!({ "worker": format!("W-{}", rng.u8(1..5)), "why": "Enough." })),
        _ => ("say", json!({ "text": "I suggest going on." })),
    }
}

fn step(rng: &mut Rng) -> Value {
    let (item, other) = (item(rng), item(rng));
    let edit = |field: &str, value: Value| json!({ "op": "edit_item", "item": item, field: value });
    match rng.u8(..20) {
        0 | 1 => {
            json!({ "op": "add_item", "title": format!("Step {}", rng.u8(..)), "milestone": pick(rng, &["M-1", "M-2", ""]) })
        }
        2 => json!({ "op": "add_item", "title": "Part", "parent": item }),
        3..7 => json!({ "op": "retry_item", "item": item }),
        7..10 => {
            json!({ "op": pick(rng, &["close_item", "cancel_item", "reopen_item", "pause_item", "resume_item"]), "item": item })
        }
        10 => edit("publishes", false.into()),
        11 => edit("checks", json!([])),
        12 => edit(pick(rng, &["owner", "assignee"]), pick(rng, &["bo", "rio", ""]).into()),
        13 => edit("after", json!([other])),
        14 => edit("spec", "Whatever.".into()),
        15 => edit("milestone", "M-1".into()),
        16 => json!({ "op": "edit_brief", "text": format!("Brief {}", rng.u8(..)) }),
        17 => json!({ "op": "edit_agent", "agent": pick(rng, &["lea", "rio"]), "level": "act" }),
        18 => json!({ "op": "add_routine", "cron": "@hourly", "text": "Wake me." }),
        _ => json!({ "op": "edit_milestone", "milestone": "M-2", "lane": "now" }),
    }
}

/// A worker that mostly gets nowhere. With `dollars`, it spends that much again and again until it is told to stop.
pub struct Chancy {
    rng: Mutex<Rng>,
    pub dollars: Option<f64>,
}

impl Chancy {
    pub fn new(seed: u64) -> Self {
        Self { rng: Mutex::new(Rng::with_seed(seed)), dollars: None }
    }
}

#[async_trait]
impl Runner for Chancy {
    fn slots(&self) -> usize {
        3
    }

    fn describe(&self) -> Result<String, String> {
        Ok("chance".into())
    }

    async fn run(&self, run: Run) -> RunEnd {
        let mut rng = self.rng.lock().unwrap().fork();
        let outputs =
            Vec::from_iter((rng.u8(..5) == 0).then(|| File { name: "notes".into(), content: vec![rng.u8(..)] }));
        let mut outcome = rng
            .choice([Outcome::Finished, Outcome::Finished, Outcome::Failed, Outcome::Blocked, Outcome::NotStarted])
            .unwrap();
        while self.dollars.is_some() && outcome != Outcome::Stopped {
            run.meter.spent(Usage { output: 1, dollars: self.dollars, ..Default::default() }).await;
            if run.stop.is_cancelled() {
                outcome = Outcome::Stopped;
            }
        }
        RunEnd { outcome, summary: "So it goes.".into(), outputs, log: String::new() }
    }

    async fn recover(&self, _: &Site) -> Result<(), String> {
        Ok(())
    }
}

/// For a project with no repository.
pub struct NoGit;

#[async_trait]
impl Git for NoGit {
    async fn probe(&self, _: &str) -> Result<(), GitError> {
        unreachable!()
    }

    async fn refresh(&self, _: &Repo) -> Result<(), GitError> {
        unreachable!()
    }

    async fn guide(&self, _: &Repo) -> Result<Option<String>, GitError> {
        unreachable!()
    }

    async fn read(&self, _: &Repo, _: Option<&Commit>, _: &str) -> Result<Entry, GitError> {
        unreachable!()
    }

    async fn search(&self, _: &Repo, _: &str, _: usize) -> Result<Vec<String>, GitError> {
        unreachable!()
    }

    async fn diff(&self, _: &Repo, _: &Commit) -> Result<Diff, GitError> {
        unreachable!()
    }

    async fn head(&self, _: &Repo, _: &str) -> Result<Option<Commit>, GitError> {
        unreachable!()
    }

    async fn unpushed(&self, _: &Repo, _: &str, _: &Secrets) -> Result<Option<Unpushed>, GitError> {
        unreachable!()
    }

    async fn push(&self, _: &Repo, _: &str, _: &Commit) -> Result<(), GitError> {
        unreachable!()
    }

    async fn merge(&self, _: &Repo, _: &str, _: &Commit, _: &str) -> Result<Merge, GitError> {
        unreachable!()
    }
}
