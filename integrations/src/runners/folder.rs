//! One run's folder. It holds all that is needed to save the run's work, so a crash loses none.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use minga_core::{ids::LeaseId, ports::git::GitError};
use serde::{Deserialize, Serialize};

use super::exchange::is_folder;
use crate::git::{Leftovers, LocalGit, Start, Worktree, cannot_write, write_json};

/// Minga removes no folder that lacks this file.
const STAMP: &str = "made-by-minga";
/// There from just before the worker starts until its work is saved. At any other time the files are not work, but
/// half checked out or half removed.
const UNSAVED: &str = "unsaved.json";

pub(super) struct RunFolder {
    lease: LeaseId,
    root: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Unsaved {
    pub start: Start,
    pub leftovers: Leftovers,
}

impl RunFolder {
    pub fn new(runs: &Path, lease: LeaseId) -> Self {
        Self { lease, root: runs.join(format!("run-{lease}")) }
    }

    /// The worker's working directory.
    pub fn files(&self) -> PathBuf {
        self.root.join("tree")
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn worktree<'a>(&self, git: &'a LocalGit, start: &'a Start) -> Worktree<'a> {
        Worktree::new(git, start, self.files(), self.root.join("index"))
    }

    pub fn is_ours(&self) -> bool {
        self.root.join(STAMP).exists()
    }

    pub fn create(&self) -> Result<(), GitError> {
        let create = || {
            self.root.parent().map(fs::create_dir_all).transpose()?;
            fs::create_dir(&self.root)?;
            fs::write(self.root.join(STAMP), "")?;
            fs::create_dir(self.files())
        };
        create().map_err(|error| cannot_write(&self.root, &error))
    }

    pub async fn hand_over(&self, unsaved: &Unsaved) -> Result<(), GitError> {
        write_json(&self.root.join(UNSAVED), unsaved).await
    }

    /// Commits the worker's changes, if it ever began, and returns the paths that still hold a conflict.
    pub async fn save(&self, git: &LocalGit) -> Result<Vec<String>, String> {
        let record = self.root.join(UNSAVED);
        // A worker that removed its own folder did not mean to delete every file of the branch.
        if !record.exists() || !is_folder(&self.files()) {
            return Ok(Vec::new());
        }
        let save = async {
            let unsaved: Unsaved = serde_json::from_slice(&tokio::fs::read(&record).await?)?;
            let conflicts = self.worktree(git, &unsaved.start).save(&unsaved.leftovers, self.lease).await?;
            tokio::fs::remove_file(&record).await?;
            anyhow::Ok(conflicts)
        };
        let files = self.files();
        save.await
            .map_err(|error| format!("The work could not be committed, and is kept in {}. {error}", files.display()))
    }

    pub async fn remove(&self) {
        let (files, root) = (self.files(), self.root.clone());
        // The stamp outlasts the files, so that a removal which was cut short can be taken up again.
        let removed = tokio::task::spawn_blocking(move || remove(&files).and_then(|()| remove(&root))).await;
        if let Err(error) = removed.unwrap_or_else(|error| Err(error.into())) {
            tracing::warn!(%error, folder = %self.root.display(), "a finished run's folder could not be removed");
        }
    }
}

/// Removes whatever is at `path`, and follows no link.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path)?;
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
    }
}

/// Some tools, such as Go's module cache, make their folders read-only.
fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    let entries = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    entries.filter(|path| is_folder(path)).try_for_each(|path| make_writable(&path))
}
