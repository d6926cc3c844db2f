//! What a commit changes, and what pushing it would publish.

use minga_core::{
    ports::git::{Commit, Diff, FileChange},
    secrets::Secrets,
};

use super::{
    Result,
    command::{fields, text},
    mirror::Mirror,
};

const LONGEST_PATCH: usize = 8 * 1024 * 1024;
/// Files and folders that a host runs, with its secrets, as soon as they are pushed.
const WORKFLOWS: &[&str] = &[
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".drone.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
];

impl Mirror<'_> {
    pub async fn diff(&self, base: String, head: &Commit) -> Result<Diff> {
        let fork = match self.head(&base).await? {
            Some(base) => self.git(["merge-base", &base.0, &head.0]).ask().await?.map(Commit),
            None => None,
        };
        let from = self.tree(fork.as_ref()).await?;
        let counts = self.git(["diff-tree", "-r", "-z", "--numstat", &from.0, &head.0]).run().await?;
        let files = fields(&counts).filter_map(|line| file_change(&text(line))).collect();
        let output =
            self.git(["diff-tree", "--patch", "--find-renames", &from.0, &head.0]).first(LONGEST_PATCH).await?;
        let mut patch = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.cut {
            // Whole lines only, because half a secret would get past masking.
            patch.truncate(patch.rfind('\n').unwrap_or(0));
            patch.push_str(&format!("\n[The patch is cut at {} MiB.]\n", LONGEST_PATCH >> 20));
        }
        Ok(Diff { base, files, patch })
    }

    /// The CI definitions in which `work` is like none of its parents, nor like the base branch.
    pub async fn changed_workflows(&self, work: &Commit, base: &str) -> Result<Vec<String>> {
        let parents = self.parents(work).await?;
        let mut paths = self.workflows_unlike(parents.first(), work).await?;
        for other in parents.iter().skip(1).chain(&self.head(base).await?) {
            let unlike = self.workflows_unlike(Some(other), work).await?;
            paths.retain(|path| unlike.contains(path));
        }
        Ok(paths)
    }

    async fn workflows_unlike(&self, other: Option<&Commit>, work: &Commit) -> Result<Vec<String>> {
        let other = self.tree(other).await?;
        let paths = self.git(["diff-tree", "-r", "-z", "--name-only", &other.0, &work.0, "--"]).args(WORKFLOWS);
        Ok(fields(&paths.run().await?).map(text).collect())
    }

    /// Reads the very objects that a push would send, so no attribute or file type can hide anything.
    pub async fn holds_secret(&self, work: &Commit, secrets: &Secrets) -> Result<bool> {
        let new = self.git(["rev-list", "--objects", &work.0, "--not", "--remotes"]).text().await?;
        let ids: String = new.lines().filter_map(|line| line.split(' ').next()).flat_map(|id| [id, "\n"]).collect();
        let content = self.git(["cat-file", "--batch"]).input(ids).run().await?;
        Ok(secrets.found_in(&new) || secrets.found_in(&String::from_utf8_lossy(&content)))
    }
}

/// A binary file has `-` for both counts.
fn file_change(line: &str) -> Option<FileChange> {
    let (added, rest) = line.split_once('\t')?;
    let (removed, path) = rest.split_once('\t')?;
    Some(FileChange { path: path.to_owned(), added: added.parse().unwrap_or(0), removed: removed.parse().unwrap_or(0) })
}
