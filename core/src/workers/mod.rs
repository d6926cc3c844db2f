//! Workers: when one may start on an item, and what it is given.

mod delivery;
mod ending;
mod errands;
mod results;

use std::sync::Arc;

pub use errands::begin_errand;
pub use results::{RunResult, recover};
use tokio_util::sync::CancellationToken;

use crate::{
    Engine,
    budget::{self, Tab},
    cards::{self, Subject},
    change::gate::Effect,
    ctx::Ctx,
    engine::Provider,
    error::Result,
    ids::{ItemRef, ProjectId},
    journal::Actor,
    ports::{
        git::Repo,
        runner::{File, Run, Site},
    },
    prompts,
    scheduler::{
        Start,
        start::{self, Hold},
    },
    store::{
        items::{Item, ItemState},
        leases::Lease,
        milestones::Lane,
        projects::Project,
        workers::Worker,
    },
    time::Time,
    views::joined,
};

impl Project {
    pub fn git(&self) -> Option<Repo> {
        self.repo.clone().map(|url| Repo { project: self.id, url })
    }
}

/// Why a ready item has no worker.
pub enum Wait {
    /// For something in the plan, in words.
    Plan(String),
    Hold(Hold),
    /// With the fix.
    NoRunner(String),
    Limit(Time),
}

/// The lease that a run on this ready item would get, or what it waits for.
pub async fn clearance(ctx: &Ctx, item: &Item) -> Result<Result<Lease, Wait>> {
    if let Some(what) = awaited_in_plan(ctx, item).await? {
        return Ok(Err(Wait::Plan(what)));
    }
    Ok(match start::check(ctx, ctx.team.agent_of(item), Some(item)).await? {
        Err(hold) => Err(Wait::Hold(hold)),
        Ok(lease) => match (ctx.engine.parts.runner.describe(), ctx.engine.rest_of(Provider::Workers)) {
            (Err(fix), _) => Err(Wait::NoRunner(fix)),
            (_, Some(rest)) => Err(Wait::Limit(rest.until)),
            _ => Ok(lease),
        },
    })
}

async fn awaited_in_plan(ctx: &Ctx, item: &Item) -> Result<Option<String>> {
    let lineage = ctx.lineage(item.clone()).await?;
    let mut earlier = Vec::new();
    for &id in lineage.iter().flat_map(|item| item.after.iter()) {
        earlier.extend(ctx.get(id).await?.state.is_open().then_some(id));
    }
    Ok(Some(match item.milestone {
        _ if item.container => "the items inside it".into(),
        _ if let Some(paused) = lineage.iter().find(|item| item.paused) => format!("{} to be resumed", paused.id),
        _ if let Some(blocked) = lineage.iter().find(|item| item.state == ItemState::Blocked) => {
            format!("{} to be unblocked", blocked.id)
        }
        _ if !earlier.is_empty() => joined(earlier),
        _ if let Some(person) = &item.assignee => format!("@{person} to do it"),
        None => "its parent to get a milestone".into(),
        Some(milestone) if ctx.get(milestone).await?.lane != Lane::Now => format!("{milestone} to move into Now"),
        Some(_) => return Ok(None),
    }))
}

pub async fn begin(engine: &Arc<Engine>, project: ProjectId, id: ItemRef, stop: CancellationToken) -> Result<Start> {
    let mut ctx = Ctx::write(engine, project, Actor::Minga).await?;
    let item = ctx.get(id).await?;
    if item.state != ItemState::Ready {
        return Ok(Start::Later(None));
    }
    let mut lease = match clearance(&ctx, &item).await? {
        Ok(lease) => lease,
        Err(wait) => return wait_for(ctx, &item, wait).await,
    };
    lease.id = ctx.db.insert(lease.clone()).await?;
    let worker = worker_for(&ctx, id).await?;
    let inputs = inputs(&ctx, &item).await?;
    let run = Run {
        site: site(&ctx, &lease, &item, &worker),
        slot: usize::try_from(lease.slot).unwrap_or_default(),
        prompt: engine.parts.secrets.clean(&prompts::worker(&ctx, &item, &inputs).await?),
        inputs,
        setup: ctx.project.setup.clone(),
        merge_base: item.behind,
        meter: Tab::open(engine, &lease),
        stop,
    };
    cards::close(&ctx, "a worker has started", |card| matches!(*card.subject, Subject::NoRunner { .. })).await?;
    ctx.update(id, |item| item.enter(ItemState::Running)).await?;
    ctx.commit().await?;
    Ok(Start::Now(Box::new(lease.clone()), Box::pin(results::work(engine.clone(), lease, run))))
}

/// Tells people of what only they can end, and says when to try again.
async fn wait_for(ctx: Ctx, item: &Item, wait: Wait) -> Result<Start> {
    let until = match wait {
        Wait::Hold(Hold::Budget) => {
            budget::ask_for_more(&ctx).await.map(|()| Some(ctx.project.timezone.midnight_after(ctx.now)))?
        }
        Wait::NoRunner(fix) => {
            let (agent, subject) = (&ctx.team.agent_of(item).name, Subject::NoRunner { day: ctx.today() });
            let body =
                format!("{fix}\n\nReady items wait until then, {} among them. Stop silences this for today.", item.id);
            cards::Request::new(agent, "No worker can start", body, subject, Effect::Plan)
                .open_once(&ctx)
                .await
                .map(|()| None)?
        }
        Wait::Limit(until) => Some(until),
        Wait::Plan(_) | Wait::Hold(_) => None,
    };
    if ctx.db.has_posted() {
        ctx.commit().await?;
    }
    Ok(Start::Later(until))
}

async fn worker_for(ctx: &Ctx, item: ItemRef) -> Result<Worker> {
    if let Some(worker) = ctx.db.worker_of(ctx.id(), item).await? {
        return Ok(worker);
    }
    let project = &ctx.project;
    let shared = ctx
        .db
        .projects()
        .await?
        .iter()
        .any(|other| other.id != project.id && other.repo.is_some() && other.repo == project.repo);
    let branch = if shared { format!("minga/{}/{item}", project.name) } else { format!("minga/{item}") };
    let worker =
        Worker { project: project.id, id: ctx.db.next_worker(project.id).await?, item, branch, ..Default::default() };
    ctx.db.insert(worker.clone()).await.map(|_| worker)
}

/// The outputs that the item names, and all outputs of the items that it comes after.
async fn inputs(ctx: &Ctx, item: &Item) -> Result<Vec<File>> {
    let mut sources: Vec<(ItemRef, String)> = Vec::new();
    for (source, name) in item.inputs.iter().filter_map(|input| input.split_once('/')) {
        sources.push((source.parse()?, name.into()));
    }
    for earlier in ctx.lineage(item.clone()).await?.into_iter().flat_map(|item| item.after.0) {
        sources.extend(ctx.db.output_names(ctx.id(), earlier).await?.into_iter().map(|name| (earlier, name)));
    }
    sources.sort();
    sources.dedup();
    let mut files = Vec::new();
    for (source, name) in &sources {
        let clashes = sources.iter().filter(|(_, other)| other == name).count() > 1;
        let output = ctx.db.output(ctx.id(), *source, name).await?;
        let name = if clashes { format!("{source}-{name}") } else { name.clone() };
        files.extend(output.map(|output| File { name, content: output.content }));
    }
    Ok(files)
}

fn site(ctx: &Ctx, lease: &Lease, item: &Item, worker: &Worker) -> Site {
    Site {
        lease: lease.id,
        repo: ctx.project.git(),
        branch: worker.branch.clone(),
        commit_message: commit_message(item),
    }
}

/// A forge closes the issue that "fixes #12" names, and a title must stay text.
fn commit_message(item: &Item) -> String {
    format!("{} ({})", item.title.replace('#', "№"), item.id)
}
