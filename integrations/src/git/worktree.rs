//! A run's files. The `.git` among them is for the worker alone: Minga reads and writes the files through its own
//! clone and an index of its own, so nothing that a worker plants there ever runs.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use minga_core::{ids::LeaseId, ports::git::Commit};
use serde::{Deserialize, Serialize};

use super::{
    LocalGit, Result, Start, cannot_write,
    command::{Call, EMAIL, NAME, fields, text},
    mirror::{FETCHED, Mirror, Tree},
};

/// The folder through which Minga and the worker pass files. It is never committed.
pub(crate) const EXCHANGE: &str = ".minga";

pub(crate) struct Worktree<'a> {
    git: &'a LocalGit,
    mirror: Mirror<'a>,
    start: &'a Start,
    files: PathBuf,
    index: PathBuf,
}

/// The untracked files that were there before the worker was, with when they were last written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Leftovers(HashMap<String, Option<SystemTime>>);

impl<'a> Worktree<'a> {
    /// `index` lies outside `files`.
    pub fn new(git: &'a LocalGit, start: &'a Start, files: PathBuf, index: PathBuf) -> Self {
        Self { git, mirror: git.mirror(start.project), start, files, index }
    }

    pub fn objects(&self) -> PathBuf {
        self.mirror.folder.join("objects")
    }

    /// Makes the worker's repository, with no remote.
    pub async fn create(&self) -> Result<()> {
        self.theirs(["init", "--quiet", "--template=", "--initial-branch", &self.start.branch]).run().await?;
        self.furnish().map_err(|error| cannot_write(&self.files, &error))?;
        if let Some(head) = &self.start.base_head {
            self.theirs(["update-ref", &format!("{FETCHED}/{}", self.start.base), &head.0]).run().await?;
        }
        Ok(())
    }

    fn furnish(&self) -> io::Result<()> {
        let folder = self.files.join(".git");
        fs::write(folder.join("objects/info/alternates"), self.objects().as_os_str().as_bytes())?;
        fs::create_dir_all(folder.join("info"))?;
        fs::write(folder.join("info/exclude"), format!("/{EXCHANGE}\n"))?;
        let config = fs::read_to_string(folder.join("config"))?;
        let identity = format!("[user]\nname = {NAME}\nemail = {EMAIL}\n[commit]\ngpgSign = false\n");
        fs::write(folder.join("config"), config + &identity)?;
        let shallow = self.mirror.folder.join("shallow");
        if shallow.exists() {
            fs::copy(shallow, folder.join("shallow"))?;
        }
        Ok(())
    }

    /// Only for before the worker starts. It resets tracked files, and leaves untracked ones.
    pub async fn check_out(&self, commit: Option<&Commit>) -> Result<()> {
        let tree = self.mirror.tree(commit).await?;
        self.ours(["read-tree", "--reset", "-u", &tree.0]).run().await?;
        fs::copy(&self.index, self.files.join(".git/index")).map_err(|error| cannot_write(&self.files, &error))?;
        if let Some(commit) = commit {
            self.theirs(["update-ref", &format!("refs/heads/{}", self.start.branch), &commit.0]).run().await?;
        }
        Ok(())
    }

    pub async fn leftovers(&self) -> Result<Leftovers> {
        let untracked = self.untracked().await?;
        Ok(Leftovers(fields(&untracked).map(|path| (text(path), self.written(path))).collect()))
    }

    /// Commits the files as they are to Minga's clone, and returns those that still hold a conflict.
    pub async fn save(&self, leftovers: &Leftovers, lease: LeaseId) -> Result<Vec<String>> {
        // A crash during an earlier save leaves this behind.
        let _ = fs::remove_file(self.index.with_extension("lock"));
        self.stage_tracked().await?;
        self.stage_untracked(leftovers).await?;
        if let Err(error) = self.stage_forced().await {
            tracing::warn!(%error, "the worker's index is unreadable, so ignored files that it added are left out");
        }
        let tree = Tree(self.ours(["write-tree"]).text().await?);
        let writing = self.git.write(self.start.project).await;
        self.start.save(&self.mirror, &tree, lease).await?;
        drop(writing);
        self.start.marked(&self.mirror, &tree).await
    }

    /// `git add` would run git inside any submodule, under that one's settings.
    async fn stage_tracked(&self) -> Result<()> {
        let changes = self.ours(["diff-files", "-z", "--name-status", "--ignore-submodules=all"]).run().await?;
        let changes: Vec<_> = fields(&changes).collect();
        let (mut changed, mut gone) = (Vec::new(), Vec::new());
        for [status, path] in changes.as_chunks().0 {
            if *status != b"D" && self.is_file(path) { &mut changed } else { &mut gone }.push(*path);
        }
        self.stage("--force-remove", gone).await?;
        self.stage("--add", changed).await
    }

    async fn stage_untracked(&self, leftovers: &Leftovers) -> Result<()> {
        loop {
            let untracked = self.untracked().await?;
            let is_new = |path: &&[u8]| leftovers.0.get(&text(path)) != Some(&self.written(path));
            let (nested, files): (Vec<_>, Vec<_>) =
                fields(&untracked).filter(is_new).partition(|path| path.ends_with(b"/"));
            if nested.is_empty() {
                return self.stage("--add", files).await;
            }
            // git would record a repository made in here, as by a project generator, as a pointer to nowhere.
            for repository in nested.into_iter().map(|path| self.path(path).join(".git")) {
                let removed = fs::remove_file(&repository).or_else(|_| fs::remove_dir_all(&repository));
                removed.map_err(|error| cannot_write(&repository, &error))?;
            }
        }
    }

    /// Ignored files that the worker added on purpose. Its index is read as a list of names and nothing more.
    async fn stage_forced(&self) -> Result<()> {
        if !self.is_file(b".git/index") {
            return Ok(());
        }
        let call = self.ours(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
        let forced = call.env("GIT_INDEX_FILE", self.files.join(".git/index")).run().await?;
        self.stage("--add", fields(&forced).filter(|path| self.is_file(path)).collect()).await
    }

    async fn untracked(&self) -> Result<Vec<u8>> {
        self.ours(["ls-files", "-z", "--others", "--exclude-standard", &format!("--exclude=/{EXCHANGE}")]).run().await
    }

    async fn stage(&self, how: &str, mut paths: Vec<&[u8]>) -> Result<()> {
        let is_exchange = |top: &[u8]| top.eq_ignore_ascii_case(EXCHANGE.as_bytes());
        paths.retain(|path| !path.split(|byte| *byte == b'/').next().is_some_and(is_exchange));
        if !paths.is_empty() {
            self.ours(["update-index", how, "--replace", "-z", "--stdin"]).input(paths.join(&0)).run().await?;
        }
        Ok(())
    }

    fn is_file(&self, path: &[u8]) -> bool {
        self.path(path).symlink_metadata().is_ok_and(|found| found.is_file() || found.is_symlink())
    }

    /// A folder has no such time: one that the set-up command cloned stays out, whatever is built in it.
    fn written(&self, path: &[u8]) -> Option<SystemTime> {
        self.path(path).symlink_metadata().ok().filter(|found| !found.is_dir())?.modified().ok()
    }

    fn path(&self, path: &[u8]) -> PathBuf {
        self.files.join(Path::new(OsStr::from_bytes(path)))
    }

    fn ours<const N: usize>(&self, args: [&str; N]) -> Call {
        let call = self.mirror.program.isolated(&self.files).env("GIT_DIR", &self.mirror.folder);
        call.env("GIT_WORK_TREE", &self.files).env("GIT_INDEX_FILE", &self.index).args(args)
    }

    fn theirs<const N: usize>(&self, args: [&str; N]) -> Call {
        self.mirror.program.isolated(&self.files).env("GIT_DIR", self.files.join(".git")).args(args)
    }
}
