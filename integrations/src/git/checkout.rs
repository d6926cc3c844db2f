//! A repository on this machine, which may be a person's checkout.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use minga_core::ports::git::{Commit, GitError};

use super::{
    Result,
    command::{Call, Program, fields, text},
    remote::Remote,
};

const MOST_NAMED: usize = 5;

pub(super) struct Local<'a> {
    program: &'a Program,
    folder: PathBuf,
}

impl<'a> Local<'a> {
    pub fn at(program: &'a Program, remote: &Remote) -> Option<Self> {
        Some(Self { program, folder: remote.folder()? })
    }

    pub async fn is_bare(&self) -> Result<bool> {
        Ok(self.git(["rev-parse", "--is-bare-repository"]).text().await? == "true")
    }

    pub async fn current(&self) -> Result<Option<String>> {
        self.branch_behind("HEAD", "refs/heads/").await
    }

    /// The default branch of the repository that this one was cloned from.
    pub async fn upstream_default(&self) -> Result<Option<String>> {
        self.branch_behind("refs/remotes/origin/HEAD", "refs/remotes/origin/").await
    }

    /// The work tree that has `branch` checked out, where moving the branch alone would leave the files behind.
    pub async fn checkout_of(&self, branch: &str) -> Result<Option<Self>> {
        let listing = self.git(["worktree", "list", "--porcelain", "-z"]).run().await?;
        let wanted = format!("branch refs/heads/{branch}");
        let mut folder = None;
        for field in fields(&listing) {
            folder = field.strip_prefix(b"worktree ").or(folder);
            if field == wanted.as_bytes() {
                return Ok(folder.map(|it| Self { program: self.program, folder: OsStr::from_bytes(it).into() }));
            }
        }
        Ok(None)
    }

    /// Moves the branch and the files forward to `commit`, which `clone` holds.
    pub async fn fast_forward(&self, clone: &Path, commit: &Commit) -> Result<()> {
        self.require_clean().await?;
        self.git(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"])
            // Older protocols only send what a ref points at.
            .setting("protocol.version", "2")
            .args([clone.as_os_str(), commit.0.as_ref()])
            .run()
            .await?;
        // git itself refuses, before it changes anything, to overwrite a file that it does not track.
        self.git(["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-squash", "--no-autostash"])
            .setting("maintenance.auto", "false")
            .args(["--no-verify-signatures", &commit.0])
            .run()
            .await
            .map(drop)
            .map_err(|cause| GitError(format!("Minga could not merge into {}. {cause}", self.folder.display())))
    }

    async fn require_clean(&self) -> Result<()> {
        let status = self.git(["status", "--porcelain", "-z", "--untracked-files=no", "--no-renames"]);
        let status = status.args(["--ignore-submodules=untracked"]).run().await?;
        let paths: Vec<_> = fields(&status).filter_map(|entry| entry.get("XY ".len()..)).map(text).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let more = if paths.len() > MOST_NAMED { ", …" } else { "" };
        Err(GitError(format!(
            "{} has uncommitted changes ({}{more}), so nothing was merged. Commit or stash them, and try again.",
            self.folder.display(),
            paths[..paths.len().min(MOST_NAMED)].join(", ")
        )))
    }

    async fn branch_behind(&self, name: &str, prefix: &str) -> Result<Option<String>> {
        let target = self.git(["symbolic-ref", "--quiet", name]).ask().await?;
        Ok(target.and_then(|target| target.strip_prefix(prefix).map(str::to_owned)))
    }

    /// The user's settings apply, since they decide what a clean file is: line endings, filters.
    fn git<const N: usize>(&self, args: [&str; N]) -> Call {
        self.program.as_user(&self.folder).args(args)
    }
}
