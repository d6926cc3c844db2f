//! A person with a checkout, a bare repository that they push to, and Minga, all in a throwaway folder.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use minga_core::{
    ids::ProjectId,
    ports::git::{Commit, Git, Repo},
};
use minga_integrations::{git::LocalGit, process::Environment};
use tempfile::TempDir;

pub const BRANCH: &str = "minga/I-1";

pub struct Scene {
    root: TempDir,
    pub git: Arc<LocalGit>,
    pub repo: Repo,
}

impl Scene {
    /// The project is the bare repository, whose `main` has one commit.
    pub fn new() -> Self {
        let scene = Self::empty();
        scene.person("echo one > a.txt; echo build > .gitignore; save first; git push -q origin main");
        scene
    }

    pub fn empty() -> Self {
        let root = tempfile::Builder::new().prefix("minga test ").tempdir().expect("a temporary folder");
        let git = Arc::new(local_git(root.path()));
        let repo = Repo { project: ProjectId(1), url: root.path().join("remote.git").display().to_string() };
        let scene = Self { root, git, repo };
        scene.shell(
            "",
            r#"mkdir user; git init -q -b main --bare remote.git; git init -q -b main checkout
               git -C checkout remote add origin "$PWD/remote.git""#,
        );
        scene
    }

    /// The project is the person's checkout itself.
    pub fn in_checkout(mut self) -> Self {
        self.repo.url = self.path("checkout").display().to_string();
        self
    }

    /// What a new process would have.
    pub fn restarted(&self) -> LocalGit {
        local_git(self.root.path())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn vars(&self) -> Vec<(String, String)> {
        vars(self.root.path())
    }

    /// Runs `script` in the person's checkout. In it, `save MESSAGE` commits everything.
    #[track_caller]
    pub fn person(&self, script: &str) -> String {
        self.shell("checkout", script)
    }

    #[track_caller]
    pub fn remote(&self, script: &str) -> String {
        self.shell("remote.git", script)
    }

    pub fn hook(&self, name: &str, script: &str) {
        fs::write(self.path("remote.git/hooks").join(name), format!("#!/bin/sh\n{script}\n")).expect("a hook");
        self.remote(&format!("chmod +x hooks/{name}"));
    }

    /// A commit that `script` makes on a new [`BRANCH`], which both repositories and Minga then have.
    pub async fn branch(&self, script: &str) -> Commit {
        let commit = self.person(&format!(
            "git switch -qc {BRANCH}; {script}; save work; git push -q origin {BRANCH}; git rev-parse HEAD
             git switch -q main 2>/dev/null || git switch -q --orphan main"
        ));
        self.git.refresh(&self.repo).await.expect("a refresh");
        Commit(commit)
    }

    #[track_caller]
    pub fn shell(&self, folder: &str, script: &str) -> String {
        let identity = ["AUTHOR", "COMMITTER"]
            .into_iter()
            .flat_map(|role| [(format!("GIT_{role}_NAME"), "Pat"), (format!("GIT_{role}_EMAIL"), "pat@example.com")]);
        let output = Command::new("sh")
            .args(["-ec", &format!("save() {{ git add -A; git commit -qm \"$1\"; }}\n{script}")])
            .current_dir(self.path(folder))
            .env_clear()
            .envs(self.vars())
            .envs(identity)
            .output()
            .expect("a shell");
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }
}

fn local_git(root: &Path) -> LocalGit {
    LocalGit::new(root.join("home/repos"), Environment::for_git(vars(root)))
}

/// A user with no git identity, and nothing of the machine's but its programs.
fn vars(root: &Path) -> Vec<(String, String)> {
    vec![
        ("PATH".into(), std::env::var("PATH").expect("a PATH")),
        ("HOME".into(), root.join("user").display().to_string()),
        ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
    ]
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}
