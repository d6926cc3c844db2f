//! `LocalRunner` with real git, and shell scripts as workers.

mod branches;
mod commits;
mod contract;
mod endings;

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use async_trait::async_trait;
use minga_core::{
    ids::LeaseId,
    ports::{
        brain::{Meter, Usage},
        git::{Commit, Git, Unpushed},
        runner::{Outcome, Run, RunEnd, Runner, Site},
    },
    secrets::Secrets,
};
use minga_integrations::{
    process::Environment,
    runners::{Coder, CommandCoder, LocalRunner, Settings},
};
use tokio_util::sync::CancellationToken;

use crate::git::scene::{BRANCH, Scene};

const SECRET: &str = "xoxb-made-up-token";

struct Unmetered;

#[async_trait]
impl Meter for Unmetered {
    async fn spent(&self, _: Usage) {}
}

fn shell(script: &str) -> CommandCoder {
    CommandCoder::new(vec!["sh".into(), "-ec".into(), script.into()])
}

impl Scene {
    fn runner(&self, coders: Vec<Arc<dyn Coder>>) -> LocalRunner {
        let private = ["SLACK_BOT_TOKEN", "GITHUB_TOKEN", "ANTHROPIC_API_KEY", "ORCHARD_DB_PASS", "SSH_AUTH_SOCK"];
        let vars = self.vars().into_iter().chain(private.map(|name| (name.into(), SECRET.into())));
        LocalRunner::new(Settings {
            folder: self.path("home/work"),
            home: self.path(""),
            slots: 2,
            git: Arc::clone(&self.git),
            env: Environment::allow_listed(vars, &["GIT_CONFIG_NOSYSTEM".into()]),
            coders,
        })
    }

    fn worker(&self, script: &str) -> LocalRunner {
        self.runner(vec![Arc::new(shell(script))])
    }

    fn attempt(&self) -> Run {
        static LEASES: AtomicI64 = AtomicI64::new(1);
        let site = Site {
            lease: LeaseId(LEASES.fetch_add(1, Ordering::Relaxed)),
            repo: Some(self.repo.clone()),
            branch: BRANCH.into(),
            commit_message: "Do I-1".into(),
        };
        Run {
            site,
            slot: 1,
            prompt: "Do the work.".into(),
            inputs: Vec::new(),
            setup: None,
            merge_base: false,
            meter: Arc::new(Unmetered),
            stop: CancellationToken::new(),
        }
    }

    fn attempt_without_repository(&self) -> Run {
        let run = self.attempt();
        Run { site: Site { repo: None, ..run.site }, ..run }
    }

    async fn work(&self, script: &str) -> RunEnd {
        self.worker(script).run(self.attempt()).await
    }

    /// The summary of a run that must finish.
    async fn finish(&self, script: &str) -> String {
        finished(self.work(script).await)
    }

    async fn unpushed(&self) -> Option<Unpushed> {
        self.git.unpushed(&self.repo, BRANCH, &Secrets::new([SECRET.into()])).await.expect("an answer")
    }

    async fn push(&self) -> Commit {
        let commit = self.unpushed().await.expect("work to push").commit;
        self.git.push(&self.repo, BRANCH, &commit).await.expect("a push");
        commit
    }

    fn pushed_files(&self) -> String {
        self.remote(&format!("git ls-tree -r --name-only {BRANCH}")).replace('\n', " ")
    }

    fn pushed_history(&self) -> String {
        self.remote(&format!("git log --first-parent --format=%s {BRANCH}")).replace('\n', ", ")
    }

    fn run_folders(&self) -> String {
        self.shell("home/work", "ls")
    }
}

#[track_caller]
fn finished(end: RunEnd) -> String {
    assert_eq!(end.outcome, Outcome::Finished, "{end:?}");
    end.summary
}
