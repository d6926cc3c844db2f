//! Pushes and merges. Each believes the remote, not git's exit code, which is what makes it safe to repeat.

use minga_core::ports::git::{Commit, GitError, Merge, Repo};

use super::{
    LocalGit, Result,
    checkout::Local,
    mirror::Mirror,
    remote::{self, Remote},
};

/// A merge is made again if someone moves the base branch under it.
const MERGE_TRIES: usize = 3;

impl LocalGit {
    pub(super) async fn push_branch(&self, repo: &Repo, branch: &str, commit: &Commit) -> Result<()> {
        let mirror = self.mirror(repo.project);
        let commit = mirror.known(commit).await?;
        let pushed = mirror.push(&Remote::new(&repo.url), branch, &commit).await;
        if let Err(unreadable) = self.fetch(repo).await {
            return Err(pushed.err().unwrap_or(unreadable));
        }
        let head = mirror.head(branch).await?;
        if mirror.holds(head.as_ref(), &commit).await? {
            // Otherwise the work would count as unpushed again once the branch is deleted.
            if mirror.unpushed(branch).await?.is_none() {
                mirror.set_unpushed(branch, None).await?;
            }
            return Ok(());
        }
        if let Some(head) = head
            && !mirror.holds(Some(&commit), &head).await?
        {
            return Err(GitError(format!(
                "Someone else has pushed to {branch}, and Minga never pushes over that. The work is kept: retry the \
                 item, and its worker goes on from both."
            )));
        }
        Err(pushed.err().unwrap_or_else(|| not_kept(branch, &commit)))
    }

    pub(super) async fn merge_branch(
        &self,
        repo: &Repo,
        branch: &str,
        commit: &Commit,
        message: &str,
    ) -> Result<Merge> {
        let (mirror, remote) = (self.mirror(repo.project), Remote::new(&repo.url));
        let mut tries: Vec<(Option<Commit>, GitError)> = Vec::new();
        loop {
            let base = self.fetch(repo).await?;
            let commit = mirror.known(commit).await?;
            let onto = mirror.head(&base).await?;
            if mirror.holds(onto.as_ref(), &commit).await? {
                return Ok(Merge::Merged { base });
            }
            if let Some((before, failure)) = tries.last()
                && (*before == onto || tries.len() == MERGE_TRIES)
            {
                return Err(failure.clone());
            }
            match mirror.head(branch).await? {
                Some(head) if head == commit => {}
                Some(head) => return Ok(Merge::Moved(head)),
                None => return Err(GitError(format!("The branch {branch} has been deleted, so nothing was merged."))),
            }
            let result = match &onto {
                Some(onto) => {
                    let merged = mirror.merge_trees(onto, &commit).await?;
                    if !merged.clean {
                        return Ok(Merge::Conflict(merged.conflicts));
                    }
                    mirror.commit(&merged.tree, &[onto.clone(), commit], message).await?
                }
                None => commit,
            };
            let failure = mirror.advance(&remote, &base, &result).await.err();
            tries.push((onto, failure.unwrap_or_else(|| not_kept(&base, &result))));
        }
    }
}

impl Mirror<'_> {
    async fn advance(&self, remote: &Remote, base: &str, commit: &Commit) -> Result<()> {
        if let Some(local) = Local::at(self.program, remote)
            && let Some(checkout) = local.checkout_of(base).await?
        {
            return checkout.fast_forward(&self.folder, commit).await;
        }
        self.push(remote, base, commit).await
    }

    async fn push(&self, remote: &Remote, branch: &str, commit: &Commit) -> Result<()> {
        remote
            .call(self.program, &self.folder)
            .env("GIT_DIR", &self.folder)
            .args(["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", remote::NAME])
            .args([format!("{commit}:refs/heads/{branch}")])
            .run()
            .await
            .map(drop)
            .map_err(|cause| GitError(format!("Minga could not push {branch} to {}. {cause}", remote.address)))
    }
}

fn not_kept(branch: &str, commit: &Commit) -> GitError {
    GitError(format!(
        "The repository accepted {} for {branch}, but does not show it there. Check its hooks and mirrors.",
        commit.short()
    ))
}
