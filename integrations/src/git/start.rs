//! Where a run starts, and how its files become the branch's unpushed work.
//!
//! That work is always a single commit whose parents the remote has. No earlier attempt is in its history, so what a
//! later one removes is never pushed.

use minga_core::{
    ids::{LeaseId, ProjectId},
    ports::git::{Commit, GitError, Repo},
};
use serde::{Deserialize, Serialize};

use super::{
    LocalGit, Result,
    command::{fields, text},
    mirror::{Mirror, Tree},
};

/// Minga's merges label a conflict with a commit id, which sets them apart from a page about conflicts.
const CONFLICT_MARK: &str = "^(<{7}|>{7}) [0-9a-f]{40}";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Start {
    pub(super) project: ProjectId,
    pub(super) branch: String,
    pub(super) base: String,
    pub base_head: Option<Commit>,
    /// What the worker finds checked out. There is none in an empty repository.
    pub commit: Option<Commit>,
    /// The paths that the worker has to resolve.
    pub conflicts: Vec<String>,
    message: String,
    parents: Vec<Commit>,
    /// The unpushed work that this run took over.
    inherited: Option<Commit>,
}

impl LocalGit {
    /// Works from the last refresh.
    pub(crate) async fn start(&self, repo: &Repo, branch: &str, message: &str, merge_base: bool) -> Result<Start> {
        let (mirror, base) = self.open(repo).await?;
        let _writing = self.write(repo.project).await;
        let (head, base_head) = (mirror.head(branch).await?, mirror.head(&base).await?);
        let tip = head.clone().or_else(|| base_head.clone());
        let mut start = Start {
            project: repo.project,
            branch: branch.to_owned(),
            base,
            base_head,
            commit: tip.clone(),
            conflicts: Vec::new(),
            message: message.to_owned(),
            parents: tip.into_iter().collect(),
            inherited: mirror.unpushed(branch).await?,
        };
        if let Some(work) = start.inherited.clone() {
            start.take_over(&mirror, work, head.as_ref()).await?;
        }
        if merge_base {
            start.merge_base(&mirror).await?;
        }
        // An earlier attempt may have been stopped before it had resolved them.
        start.conflicts.extend(start.marked(&mirror, &mirror.tree(start.commit.as_ref()).await?).await?);
        start.conflicts.sort();
        start.conflicts.dedup();
        Ok(start)
    }
}

impl Start {
    async fn take_over(&mut self, mirror: &Mirror<'_>, work: Commit, head: Option<&Commit>) -> Result<()> {
        let parents = mirror.parents(&work).await?;
        let tip = match self.commit.clone() {
            Some(tip) if !self.still_fits(mirror, parents.first(), head).await? => tip,
            _ => {
                (self.commit, self.parents) = (Some(work), parents);
                return Ok(());
            }
        };
        // A stand-in for the tip that forks where the work does. Only the work's own changes are carried over, and
        // not commits that a person has since removed.
        let fork = &parents[..parents.len().min(1)];
        let stand_in = mirror.commit(&mirror.tree(Some(&tip)).await?, fork, &self.message).await?;
        let merged = mirror.merge_trees(&stand_in, &work).await?;
        for parent in parents.iter().skip(1) {
            if mirror.holds(self.base_head.as_ref(), parent).await? && !mirror.holds(Some(&tip), parent).await? {
                self.parents.push(parent.clone());
            }
        }
        self.conflicts.extend(merged.conflicts);
        self.commit = Some(self.commit_of(mirror, &merged.tree).await?);
        Ok(())
    }

    /// Whether work on top of `parent` can be pushed as it is.
    async fn still_fits(&self, mirror: &Mirror<'_>, parent: Option<&Commit>, head: Option<&Commit>) -> Result<bool> {
        let Some(parent) = parent else { return Ok(false) };
        let in_base = mirror.holds(self.base_head.as_ref(), parent).await?;
        let Some(head) = head else { return Ok(in_base) };
        Ok(head == parent || (in_base && mirror.holds(Some(parent), head).await?))
    }

    async fn merge_base(&mut self, mirror: &Mirror<'_>) -> Result<()> {
        let (Some(ours), Some(base)) = (self.commit.clone(), self.base_head.clone()) else { return Ok(()) };
        if mirror.holds(Some(&ours), &base).await? {
            return Ok(());
        }
        let merged = mirror.merge_trees(&ours, &base).await?;
        for parent in std::mem::take(&mut self.parents) {
            if !mirror.holds(Some(&base), &parent).await? {
                self.parents.push(parent);
            }
        }
        self.parents.push(base);
        self.conflicts.extend(merged.conflicts);
        self.commit = Some(self.commit_of(mirror, &merged.tree).await?);
        Ok(())
    }

    /// Makes `tree` the branch's unpushed work. Needs the write lock.
    pub(super) async fn save(&self, mirror: &Mirror<'_>, tree: &Tree, lease: LeaseId) -> Result<()> {
        let untouched = *tree == mirror.tree(self.commit.as_ref()).await?;
        let current = mirror.unpushed(&self.branch).await?;
        if current.is_some() && current != self.inherited {
            if untouched || *tree == mirror.tree(current.as_ref()).await? {
                return Ok(());
            }
            let (aside, commit) = (format!("refs/minga/replaced/{lease}"), self.commit_of(mirror, tree).await?);
            mirror.git(["update-ref", &aside, &commit.0]).run().await?;
            return Err(GitError(format!(
                "A later run has worked on {} since. This one's changes are at {aside} in {}.",
                self.branch,
                mirror.folder.display()
            )));
        }
        let work = if self.adds_nothing(mirror, tree).await? {
            None
        } else if untouched {
            self.commit.clone()
        } else {
            Some(self.commit_of(mirror, tree).await?)
        };
        mirror.set_unpushed(&self.branch, work.as_ref()).await
    }

    /// The files of `tree` that hold a conflict which the base branch does not.
    pub(super) async fn marked(&self, mirror: &Mirror<'_>, tree: &Tree) -> Result<Vec<String>> {
        let base = mirror.tree(self.base_head.as_ref()).await?;
        if *tree == base {
            return Ok(Vec::new());
        }
        let mut paths = marked_in(mirror, tree).await?;
        if !paths.is_empty() {
            let meant = marked_in(mirror, &base).await?;
            paths.retain(|path| !meant.contains(path));
        }
        Ok(paths)
    }

    async fn commit_of(&self, mirror: &Mirror<'_>, tree: &Tree) -> Result<Commit> {
        match self.parents.first() {
            Some(parent) if self.adds_nothing(mirror, tree).await? => Ok(parent.clone()),
            _ => mirror.commit(tree, &self.parents, &self.message).await,
        }
    }

    /// A merge counts even where it changes no file, because it settles a conflict.
    async fn adds_nothing(&self, mirror: &Mirror<'_>, tree: &Tree) -> Result<bool> {
        Ok(self.parents.len() <= 1 && *tree == mirror.tree(self.parents.first()).await?)
    }
}

async fn marked_in(mirror: &Mirror<'_>, tree: &Tree) -> Result<Vec<String>> {
    let (_, output) = mirror.git(["grep", "-I", "-l", "-z", "-E", CONFLICT_MARK, &tree.0]).answer().await?;
    Ok(fields(&output.stdout).filter_map(|found| found.get(tree.0.len() + 1..)).map(text).collect())
}
