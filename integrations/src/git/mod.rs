//! A project's repository, through the `git` program and a bare clone that is Minga's own.
//!
//! The clone stores no remote and has no hooks. A worker gets a separate repository that only borrows its objects.

mod checkout;
mod command;
mod fetch;
mod locks;
mod mirror;
mod publish;
mod read;
mod remote;
mod review;
mod start;
mod worktree;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use minga_core::{
    ids::ProjectId,
    ports::git::{Commit, Diff, Entry, Git, GitError, Merge, Repo, Unpushed},
    secrets::Secrets,
};

use self::{command::Program, mirror::Mirror, remote::Remote};
pub(crate) use self::{
    locks::Locks,
    start::Start,
    worktree::{EXCHANGE, Leftovers, Worktree},
};
use crate::process::Environment;

type Result<T, E = GitError> = std::result::Result<T, E>;

/// Long enough for the first fetch of a large repository.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub struct LocalGit {
    folder: PathBuf,
    program: Program,
    /// Held for whatever moves a clone's refs. Reading takes no lock, so it never waits behind the network.
    writers: Locks<ProjectId>,
    guides: Mutex<HashMap<ProjectId, Guide>>,
}

struct Guide {
    url: String,
    text: Option<String>,
}

impl LocalGit {
    /// Keeps its clones in `folder`. `env` comes from [`Environment::for_git`].
    pub fn new(folder: impl Into<PathBuf>, env: Environment) -> Self {
        let folder = folder.into();
        Self {
            folder: std::path::absolute(&folder).unwrap_or(folder),
            program: Program { env, network_timeout: NETWORK_TIMEOUT },
            writers: Locks::default(),
            guides: Mutex::default(),
        }
    }

    /// How long a fetch or push may take, in place of ten minutes.
    #[must_use]
    pub fn with_network_timeout(mut self, timeout: Duration) -> Self {
        self.program.network_timeout = timeout;
        self
    }

    fn mirror(&self, project: ProjectId) -> Mirror<'_> {
        Mirror { program: &self.program, folder: self.folder.join(format!("{project}.git")) }
    }

    /// The clone and the name of the base branch, fetched only if there is no clone of this URL yet.
    async fn open(&self, repo: &Repo) -> Result<(Mirror<'_>, String)> {
        let mirror = self.mirror(repo.project);
        if let Some(base) = mirror.base_of(&Remote::new(&repo.url)).await {
            return Ok((mirror, base));
        }
        let _writing = self.write(repo.project).await;
        Ok((mirror, self.fetch(repo).await?))
    }

    async fn write(&self, project: ProjectId) -> tokio::sync::OwnedMutexGuard<()> {
        let guard = self.writers.lock(project).await;
        self.mirror(project).remove_stale_locks();
        guard
    }

    /// Needs the write lock. Returns the name of the base branch.
    async fn fetch(&self, repo: &Repo) -> Result<String> {
        let mirror = self.mirror(repo.project);
        let base = mirror.fetch(&Remote::new(&repo.url)).await?;
        let text = mirror.guide(&base).await?;
        self.guides().insert(repo.project, Guide { url: repo.url.clone(), text });
        Ok(base)
    }

    fn guides(&self) -> MutexGuard<'_, HashMap<ProjectId, Guide>> {
        self.guides.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Git for LocalGit {
    async fn probe(&self, url: &str) -> Result<()> {
        Remote::new(url).branches(&self.program).await.map(drop)
    }

    async fn refresh(&self, repo: &Repo) -> Result<()> {
        let _writing = self.write(repo.project).await;
        self.fetch(repo).await.map(drop)
    }

    async fn guide(&self, repo: &Repo) -> Result<Option<String>> {
        if let Some(guide) = self.guides().get(&repo.project).filter(|guide| guide.url == repo.url) {
            return Ok(guide.text.clone());
        }
        let (mirror, base) = self.open(repo).await?;
        let text = mirror.guide(&base).await?;
        // A refresh that has ended meanwhile knows better.
        self.guides().entry(repo.project).or_insert_with(|| Guide { url: repo.url.clone(), text: text.clone() });
        Ok(text)
    }

    async fn read(&self, repo: &Repo, at: Option<&Commit>, path: &str) -> Result<Entry> {
        let (mirror, base) = self.open(repo).await?;
        let at = match at {
            Some(commit) => Some(mirror.known(commit).await?),
            None => mirror.head(&base).await?,
        };
        mirror.read(at.as_ref(), path).await
    }

    async fn search(&self, repo: &Repo, text: &str, limit: usize) -> Result<Vec<String>> {
        let (mirror, base) = self.open(repo).await?;
        mirror.search(mirror.head(&base).await?.as_ref(), text, limit).await
    }

    async fn diff(&self, repo: &Repo, head: &Commit) -> Result<Diff> {
        let (mirror, base) = self.open(repo).await?;
        mirror.diff(base, &mirror.known(head).await?).await
    }

    async fn head(&self, repo: &Repo, branch: &str) -> Result<Option<Commit>> {
        self.open(repo).await?.0.head(branch).await
    }

    async fn unpushed(&self, repo: &Repo, branch: &str, secrets: &Secrets) -> Result<Option<Unpushed>> {
        let (mirror, base) = self.open(repo).await?;
        let Some(commit) = mirror.unpushed(branch).await? else { return Ok(None) };
        let workflows = mirror.changed_workflows(&commit, &base).await?;
        let holds_secret = mirror.holds_secret(&commit, secrets).await?;
        Ok(Some(Unpushed { commit, workflows, holds_secret }))
    }

    async fn push(&self, repo: &Repo, branch: &str, commit: &Commit) -> Result<()> {
        let _writing = self.write(repo.project).await;
        self.push_branch(repo, branch, commit).await
    }

    async fn merge(&self, repo: &Repo, branch: &str, commit: &Commit, message: &str) -> Result<Merge> {
        let _writing = self.write(repo.project).await;
        self.merge_branch(repo, branch, commit, message).await
    }
}

pub(crate) fn cannot_write(path: &Path, error: &std::io::Error) -> GitError {
    GitError(format!("Minga could not write to {}: {error}.", path.display()))
}

/// Replaces `path` whole or not at all.
pub(crate) async fn write_json(path: &Path, value: &(impl serde::Serialize + Sync)) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = async {
        tokio::fs::write(&draft, serde_json::to_vec(value)?).await?;
        tokio::fs::File::open(&draft).await?.sync_all().await?;
        tokio::fs::rename(&draft, path).await
    };
    write.await.map_err(|error| cannot_write(path, &error))
}
