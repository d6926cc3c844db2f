//! Minga's clone of one project: its refs, and the commits that it makes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use minga_core::ports::git::{Commit, GitError};
use serde::{Deserialize, Serialize};

use super::{
    Result,
    command::{Call, Program, fields, text},
};

/// The remote's branches, as of the last fetch.
pub(super) const FETCHED: &str = "refs/remotes/origin";
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

pub(super) struct Mirror<'a> {
    pub program: &'a Program,
    pub folder: PathBuf,
}

/// The id of a set of files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tree(pub String);

pub(super) struct Merged {
    /// With conflicts marked in the files.
    pub tree: Tree,
    pub clean: bool,
    pub conflicts: Vec<String>,
}

impl Mirror<'_> {
    pub fn git<const N: usize>(&self, args: [&str; N]) -> Call {
        self.program.isolated(&self.folder).env("GIT_DIR", &self.folder).args(args)
    }

    pub async fn head(&self, branch: &str) -> Result<Option<Commit>> {
        self.resolve(&format!("{FETCHED}/{branch}")).await
    }

    /// The last work that was saved for `branch`, unless the remote is known to have it.
    pub async fn unpushed(&self, branch: &str) -> Result<Option<Commit>> {
        let Some(work) = self.resolve(&work_ref(branch)).await? else { return Ok(None) };
        Ok((!self.holds(self.head(branch).await?.as_ref(), &work).await?).then_some(work))
    }

    pub async fn set_unpushed(&self, branch: &str, work: Option<&Commit>) -> Result<()> {
        let name = work_ref(branch);
        let call = match work {
            Some(work) => self.git(["update-ref", &name, &work.0]),
            None => self.git(["update-ref", "-d", &name]),
        };
        call.run().await.map(drop)
    }

    /// Checks a commit id that came from outside, so that it can be an argument.
    pub async fn known(&self, commit: &Commit) -> Result<Commit> {
        let is_id = commit.0.len() == EMPTY_TREE.len() && commit.0.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = if is_id { self.resolve(&commit.0).await? } else { None };
        found.ok_or_else(|| GitError(format!("The repository has no commit {}.", commit.short())))
    }

    async fn resolve(&self, name: &str) -> Result<Option<Commit>> {
        Ok(self.git(["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).ask().await?.map(Commit))
    }

    /// Whether `commit` is `head` or in its history.
    pub async fn holds(&self, head: Option<&Commit>, commit: &Commit) -> Result<bool> {
        let Some(head) = head else { return Ok(false) };
        Ok(self.git(["merge-base", "--is-ancestor", &commit.0, &head.0]).ask().await?.is_some())
    }

    pub async fn parents(&self, commit: &Commit) -> Result<Vec<Commit>> {
        let ids = self.git(["rev-parse", &format!("{commit}^@")]).text().await?;
        Ok(ids.lines().map(|id| Commit(id.to_owned())).collect())
    }

    /// A branch with no commits has no files.
    pub async fn tree(&self, commit: Option<&Commit>) -> Result<Tree> {
        let Some(commit) = commit else { return Ok(Tree(EMPTY_TREE.into())) };
        self.git(["rev-parse", &format!("{commit}^{{tree}}")]).text().await.map(Tree)
    }

    pub async fn commit(&self, tree: &Tree, parents: &[Commit], message: &str) -> Result<Commit> {
        let parents = parents.iter().flat_map(|parent| ["-p", &parent.0]);
        let message = format!("{}\n", message.replace('\0', "").trim());
        self.git(["commit-tree", &tree.0]).args(parents).input(message).text().await.map(Commit)
    }

    /// Two items that began in an empty repository share no history, and merge all the same.
    pub async fn merge_trees(&self, ours: &Commit, theirs: &Commit) -> Result<Merged> {
        let call =
            self.git(["merge-tree", "--write-tree", "--allow-unrelated-histories", "--name-only", "--no-messages"]);
        let (clean, output) = call.args(["-z", &ours.0, &theirs.0]).answer().await?;
        let mut fields = fields(&output.stdout).map(text);
        let tree = Tree(fields.next().ok_or_else(|| output.failure())?);
        Ok(Merged { tree, clean, conflicts: fields.collect() })
    }

    /// Needs the write lock, under which any lock file is one that a killed git left behind.
    pub fn remove_stale_locks(&self) {
        for name in ["packed-refs.lock", "shallow.lock", "config.lock", "HEAD.lock"] {
            let _ = fs::remove_file(self.folder.join(name));
        }
        remove_locks_under(&self.folder.join("refs"));
    }
}

fn work_ref(branch: &str) -> String {
    format!("refs/minga/unpushed/{branch}")
}

/// A lock that cannot be removed is named by the git call that meets it.
fn remove_locks_under(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            remove_locks_under(&path);
        } else if path.extension().is_some_and(|extension| extension == "lock") {
            let _ = fs::remove_file(path);
        }
    }
}
