//! Makes the clone, brings it up to date, and settles which branch is the base.

use serde::{Deserialize, Serialize};
use tokio::fs;

use super::{
    Result, cannot_write,
    checkout::Local,
    mirror::{FETCHED, Mirror},
    remote::{self, Branches, Remote},
};

/// Written last, so a clone that has it is whole.
const ORIGIN: &str = "minga-origin.json";
const USUAL_BASES: [&str; 2] = ["main", "master"];

#[derive(Serialize, Deserialize)]
struct Origin {
    address: String,
    base: String,
}

impl Mirror<'_> {
    /// Returns the name of the base branch.
    pub async fn fetch(&self, remote: &Remote) -> Result<String> {
        let branches = remote.branches(self.program).await?;
        let earlier = self.base_of(remote).await;
        if earlier.is_none() {
            fs::create_dir_all(&self.folder).await.map_err(|error| cannot_write(&self.folder, &error))?;
            self.git(["init", "--quiet", "--bare", "--template="]).run().await?;
        }
        remote
            .call(self.program, &self.folder)
            .env("GIT_DIR", &self.folder)
            .args(["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"])
            .args(["--update-shallow", remote::NAME, &format!("+refs/heads/*:{FETCHED}/*")])
            .run()
            .await
            .map_err(|error| remote.unreadable(&error))?;
        let base = self.choose_base(remote, branches, earlier.as_deref()).await?;
        if earlier.as_ref() != Some(&base) {
            let origin = Origin { address: remote.address.clone(), base: base.clone() };
            super::write_json(&self.folder.join(ORIGIN), &origin).await?;
        }
        Ok(base)
    }

    /// The base branch as of the last fetch, if that was from `remote`.
    pub async fn base_of(&self, remote: &Remote) -> Option<String> {
        let origin: Origin = serde_json::from_slice(&fs::read(self.folder.join(ORIGIN)).await.ok()?).ok()?;
        (origin.address == remote.address).then_some(origin.base)
    }

    async fn choose_base(&self, remote: &Remote, branches: Branches, earlier: Option<&str>) -> Result<String> {
        let local = Local::at(self.program, remote);
        let (default, current) = match &local {
            // A checkout's HEAD is only what its user is working on today.
            Some(local) if !local.is_bare().await? => (local.upstream_default().await?, local.current().await?),
            // Only the repository itself can name a branch that has no commits yet.
            Some(local) => (branches.current, local.current().await?),
            None => (branches.current, None),
        };
        // A host makes the first branch pushed to an empty repository its default, and that may be a worker's.
        let is_no_workers = |name: &&str| !name.starts_with("minga/");
        let names: Vec<_> = branches.names.iter().map(String::as_str).filter(is_no_workers).collect();
        let only = names.first().copied().filter(|_| names.len() == 1);
        let wanted = default.as_deref().into_iter().chain(USUAL_BASES).chain(earlier).chain(current.as_deref());
        let existing = wanted.chain(only).find(|name| names.contains(name));
        Ok(existing.or(current.as_deref().filter(is_no_workers)).unwrap_or(USUAL_BASES[0]).to_owned())
    }
}
