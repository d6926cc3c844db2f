//! Getting a run's work onto the remote. What was pushed is read back from git, never taken from the worker.

use std::sync::Arc;

use crate::{
    Engine,
    error::Result,
    ports::{
        git::{Commit, Diff, GitError, Repo, Unpushed},
        runner::Site,
    },
    text::escape,
};

const MOST_FILES_LISTED: usize = 10;
const LONGEST_PATCH: usize = 1 << 20;

pub enum Delivery {
    /// The remote has all that there is.
    Complete(Option<Branch>),
    NeedsCard {
        work: Unpushed,
        patch: String,
    },
    /// The work stays in Minga's clone, for this reason.
    Refused(String),
}

/// A branch that changes something.
pub struct Branch {
    pub head: Commit,
    /// In words that follow "merges X".
    pub changes: String,
    pub patch: String,
}

pub async fn deliver(engine: &Arc<Engine>, site: &Site) -> Result<Delivery> {
    let Some(repo) = &site.repo else { return Ok(Delivery::Complete(None)) };
    let work = match engine.parts.git.unpushed(repo, &site.branch, &engine.parts.secrets).await {
        Ok(work) => work,
        Err(GitError(why)) => return Ok(Delivery::Refused(why)),
    };
    Ok(match work {
        Some(work) if work.holds_secret => Delivery::Refused(
            "The work holds one of Minga's secrets, so it was not pushed. The next attempt must remove it.".into(),
        ),
        Some(work) if !work.workflows.is_empty() => match describe(engine, repo, work.commit.clone()).await {
            Ok(branch) => Delivery::NeedsCard { work, patch: branch.map(|branch| branch.patch).unwrap_or_default() },
            Err(GitError(why)) => Delivery::Refused(why),
        },
        Some(_) if engine.store.read().await?.held_lease(site.lease).await?.is_none() => {
            Delivery::Refused("The run was replaced.".into())
        }
        work => push(engine, repo, &site.branch, work.map(|work| work.commit)).await,
    })
}

pub async fn push(engine: &Engine, repo: &Repo, branch: &str, commit: Option<Commit>) -> Delivery {
    let pushed = async {
        if let Some(commit) = &commit {
            engine.parts.git.push(repo, branch, commit).await?;
        }
        match engine.parts.git.head(repo, branch).await? {
            Some(head) => describe(engine, repo, head).await,
            None => Ok(None),
        }
    };
    match pushed.await {
        Ok(branch) => Delivery::Complete(branch),
        Err(GitError(why)) => Delivery::Refused(why),
    }
}

pub async fn describe(engine: &Engine, repo: &Repo, head: Commit) -> Result<Option<Branch>, GitError> {
    let diff = engine.parts.git.diff(repo, &head).await?;
    let (changes, mut patch) = (engine.parts.secrets.clean(&changes(&diff)), engine.parts.secrets.clean(&diff.patch));
    if patch.len() > LONGEST_PATCH {
        patch.truncate(patch.floor_char_boundary(LONGEST_PATCH));
        patch += "\n[The diff goes on. Read the remaining files on the branch.]";
    }
    Ok((!diff.files.is_empty()).then_some(Branch { head, changes, patch }))
}

fn changes(diff: &Diff) -> String {
    let listed = diff.files.iter().take(MOST_FILES_LISTED);
    let lines = listed.map(|file| format!("\n- {} (+{} −{})", escape(&file.path), file.added, file.removed));
    let more = diff
        .files
        .len()
        .checked_sub(MOST_FILES_LISTED)
        .filter(|more| *more > 0)
        .map(|more| format!("\n- and {more} more files"));
    format!("into {}:{}", escape(&diff.base), lines.chain(more).collect::<String>())
}
