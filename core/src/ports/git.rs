//! A project's repository, through a clone that is Minga's own.

use std::fmt;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{ids::ProjectId, secrets::Secrets};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repo {
    pub project: ProjectId,
    /// Anything that git can clone: a URL, or the absolute path of a checkout or a bare repository.
    pub url: String,
}

/// A full commit id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit(pub String);

impl Commit {
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A sentence or two for people, with the cause and, if there is one, the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GitError(pub String);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    Text(String),
    /// A file that is not text, or is too large to read.
    Opaque {
        bytes: u64,
    },
    /// Its names in order, with `/` after each folder.
    Folder(Vec<String>),
    Missing,
}

/// What a branch changes, from where it left the base branch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diff {
    /// The name of the base branch.
    pub base: String,
    pub files: Vec<FileChange>,
    pub patch: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub added: u64,
    pub removed: u64,
}

/// Work that a run committed to Minga's clone, and that the remote does not have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unpushed {
    pub commit: Commit,
    /// The CI definitions that it adds, changes or removes, and that it did not merely take over from the base branch.
    pub workflows: Vec<String>,
    /// Whether pushing it would publish a configured secret: in a text or binary file, a path or the commit message.
    pub holds_secret: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Merge {
    /// The base branch holds the commit now, whether through this call or an earlier one.
    Merged { base: String },
    /// The paths that conflict with the base branch.
    Conflict(Vec<String>),
    /// The branch is no longer at the reviewed commit, but at this one. Nothing was merged.
    Moved(Commit),
}

/// The base branch is the remote's default branch. A repository with no commits reads as empty, and can be merged into.
#[async_trait]
pub trait Git: Send + Sync {
    /// Whether git can read a repository at `url`. Stores nothing.
    async fn probe(&self, url: &str) -> Result<(), GitError>;

    /// Brings the clone up to date, making it if need be.
    async fn refresh(&self, repo: &Repo) -> Result<(), GitError>;

    /// The base branch's AGENTS.md, or else its CLAUDE.md, as of the last refresh.
    /// Every turn asks, so once there is a clone this answers from memory.
    async fn guide(&self, repo: &Repo) -> Result<Option<String>, GitError>;

    /// A file or folder at a commit, or on the base branch as of the last refresh. The root is `""`.
    async fn read(&self, repo: &Repo, at: Option<&Commit>, path: &str) -> Result<Entry, GitError>;

    /// Up to `limit` lines of the base branch that hold `text` in any letter case, each as `path:number: line`.
    async fn search(&self, repo: &Repo, text: &str, limit: usize) -> Result<Vec<String>, GitError>;

    async fn diff(&self, repo: &Repo, head: &Commit) -> Result<Diff, GitError>;

    /// The head of `branch` on the remote as of the last refresh or push, if the branch is there.
    async fn head(&self, repo: &Repo, branch: &str) -> Result<Option<Commit>, GitError>;

    async fn unpushed(&self, repo: &Repo, branch: &str, secrets: &Secrets) -> Result<Option<Unpushed>, GitError>;

    /// Moves the remote's `branch` forward to `commit`, never over anyone's commits, and checks that the remote has it.
    /// Safe to repeat.
    async fn push(&self, repo: &Repo, branch: &str, commit: &Commit) -> Result<(), GitError>;

    /// Merges exactly `commit` into the base branch. A local checkout must be clean, and shows the result.
    /// Safe to repeat.
    async fn merge(&self, repo: &Repo, branch: &str, commit: &Commit, message: &str) -> Result<Merge, GitError>;
}
