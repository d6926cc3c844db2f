//! Workers on this machine.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use minga_core::{
    ids::LeaseId,
    ports::{
        git::{Git, GitError, Repo},
        runner::{Outcome, Run, RunEnd, Runner, Site},
    },
};
use tokio::process::Command;

use super::{
    Coder, Ending, Job, Worked,
    command::{failure, transcript},
    exchange::Exchange,
    folder::{RunFolder, Unsaved},
    relay::{paragraphs, relay, verdict},
};
use crate::{
    git::{LocalGit, Locks, cannot_write},
    process::{Child, Environment, Marker, Tail},
};

const LONGEST_LOG: usize = 64 * 1024;
const NO_CODER: &str = "There is no coding agent for workers to run in. Install Claude Code, or name any other as \
                        `command` under `[runner]` in minga.toml, with `unsandboxed = true`. Then start Minga again.";

pub struct Settings {
    /// Where each run gets a folder.
    pub folder: PathBuf,
    /// Minga's home, which tells its processes from those of another Minga.
    pub home: PathBuf,
    pub slots: usize,
    pub git: Arc<LocalGit>,
    /// All that a worker and the set-up command see, from [`Environment::allow_listed`].
    pub env: Environment,
    /// In order of fallback.
    pub coders: Vec<Arc<dyn Coder>>,
}

pub struct LocalRunner {
    settings: Settings,
    /// Keeps a recovery from removing files that the run itself is still saving.
    closing: Locks<LeaseId>,
}

/// Why the worker never began.
enum Halt {
    Stopped,
    Fault(String),
}

#[async_trait]
impl Runner for LocalRunner {
    fn slots(&self) -> usize {
        self.settings.slots
    }

    fn describe(&self) -> Result<String, String> {
        let described = || self.settings.coders.iter().map(|coder| coder.describe());
        let ready: Vec<_> = described().flatten().collect();
        if !ready.is_empty() {
            return Ok(ready.join("; then "));
        }
        let causes: Vec<_> = described().filter_map(Result::err).collect();
        Err(if causes.is_empty() { NO_CODER.into() } else { causes.join(" ") })
    }

    async fn run(&self, run: Run) -> RunEnd {
        let lease = run.site.lease;
        let exchange = Exchange::within(self.folder(lease).files());
        let mut log = String::new();
        let worked = match self.prepare(&run, &exchange, &mut log).await {
            Ok(job) => relay(&self.settings.coders, job, &exchange).await,
            Err(Halt::Stopped) => Worked { ending: Ending::Stopped, text: String::new(), log: String::new() },
            Err(Halt::Fault(text)) => Worked { ending: Ending::NotStarted, text, log: String::new() },
        };
        let (report, outputs) = (exchange.report(), exchange.outputs());
        let (mut outcome, summary) = verdict(worked.ending, worked.text, report);
        let trouble = match self.close(lease).await {
            Ok(conflicts) if outcome == Outcome::Finished && !conflicts.is_empty() => {
                Some(format!("The worker left conflicts unresolved in {}.", conflicts.join(", ")))
            }
            Ok(_) => None,
            Err(_) if outcome == Outcome::NotStarted => None,
            Err(cause) => Some(cause),
        };
        if trouble.is_some() {
            outcome = Outcome::Failed;
        }
        let summary = paragraphs(trouble.into_iter().chain([summary, outputs.notes.join("\n")]));
        RunEnd { outcome, summary, outputs: outputs.files, log: Tail::of(&(log + &worked.log), LONGEST_LOG) }
    }

    async fn recover(&self, site: &Site) -> Result<(), String> {
        self.close(site.lease).await.map(drop)
    }
}

impl LocalRunner {
    pub fn new(mut settings: Settings) -> Self {
        settings.folder = std::path::absolute(&settings.folder).unwrap_or(settings.folder);
        Self { settings, closing: Locks::default() }
    }

    async fn prepare(&self, run: &Run, exchange: &Exchange, log: &mut String) -> Result<Job, Halt> {
        self.describe().map_err(Halt::Fault)?;
        let folder = self.folder(run.site.lease);
        if folder.is_ours() {
            // Lease numbers come round again when a backup is restored.
            self.close(run.site.lease).await.map_err(Halt::Fault)?;
        }
        folder.create()?;
        let env = self.settings.env.clone().with("MINGA_SLOT", run.slot.to_string());
        let mut job = Job {
            folder: folder.files(),
            git_objects: None,
            prompt: run.prompt.clone(),
            // Otherwise git in a folder with no repository would find one that Minga's home lies in.
            env: env.with("GIT_CEILING_DIRECTORIES", folder.root().to_string_lossy()),
            marker: self.marker(run.site.lease),
            meter: Arc::clone(&run.meter),
            stop: run.stop.clone(),
        };
        match &run.site.repo {
            Some(repo) => self.check_out(run, repo, &mut job, log).await?,
            None => set_up(run, &job, log).await?,
        }
        exchange.create(&run.inputs).map_err(|error| cannot_write(&job.folder, &error))?;
        Ok(job)
    }

    async fn check_out(&self, run: &Run, repo: &Repo, job: &mut Job, log: &mut String) -> Result<(), Halt> {
        let (git, folder) = (&self.settings.git, self.folder(run.site.lease));
        run.stop.run_until_cancelled(git.refresh(repo)).await.ok_or(Halt::Stopped)??;
        let start = git.start(repo, &run.site.branch, &run.site.commit_message, run.merge_base).await?;
        let worktree = folder.worktree(git, &start);
        worktree.create().await?;
        if run.setup.is_some() {
            // It runs outside the sandbox, so it must not run what a worker wrote and nobody has reviewed.
            worktree.check_out(start.base_head.as_ref()).await?;
            set_up(run, job, log).await?;
        }
        worktree.check_out(start.commit.as_ref()).await?;
        job.git_objects = Some(worktree.objects());
        if !start.conflicts.is_empty() {
            job.prompt.push_str(&format!(
                "\n\nOther people's changes were merged into this folder, and conflict in the files below. Resolve \
                 each, and remove its conflict markers. No git command is needed.\n{}",
                start.conflicts.join("\n")
            ));
        }
        let leftovers = worktree.leftovers().await?;
        Ok(folder.hand_over(&Unsaved { start, leftovers }).await?)
    }

    /// Ends the lease's processes, saves its work and removes its folder. Returns the paths left in conflict.
    async fn close(&self, lease: LeaseId) -> Result<Vec<String>, String> {
        let _closing = self.closing.lock(lease).await;
        let ended = self.marker(lease).end_all().await;
        let folder = self.folder(lease);
        if !folder.is_ours() {
            return ended.map(|()| Vec::new());
        }
        let conflicts = folder.save(&self.settings.git).await?;
        ended?;
        folder.remove().await;
        Ok(conflicts)
    }

    fn folder(&self, lease: LeaseId) -> RunFolder {
        RunFolder::new(&self.settings.folder, lease)
    }

    fn marker(&self, lease: LeaseId) -> Marker {
        Marker::new(&self.settings.home, lease)
    }
}

async fn set_up(run: &Run, job: &Job, log: &mut String) -> Result<(), Halt> {
    let Some(line) = &run.setup else { return Ok(()) };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(&job.folder);
    let child = Child::spawn(command, &job.env, &job.marker, "")
        .map_err(|error| Halt::Fault(format!("The set-up command could not be started: {error}.")))?;
    let exit = child.finish(&job.stop).await;
    log.push_str(&transcript(line, &exit));
    match exit.status {
        Some(status) if status.success() => Ok(()),
        None if job.stop.is_cancelled() => Err(Halt::Stopped),
        _ => Err(Halt::Fault(failure(&format!("The set-up command `{line}`"), &exit))),
    }
}

impl From<GitError> for Halt {
    fn from(error: GitError) -> Self {
        Self::Fault(error.0)
    }
}
