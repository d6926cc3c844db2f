//! However a run ends, its processes and its folder go and its work stays.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use minga_core::ports::runner::{Outcome, Runner};
use minga_integrations::{
    process::{Child, Environment, Marker},
    runners::{Coder, CommandCoder, Ending, Job, Worked},
};
use sysinfo::{Pid, ProcessStatus, ProcessesToUpdate, System};
use tokio::process::Command;

use super::{finished, shell};
use crate::git::scene::{Scene, assert_mentions};

/// Edits a file, and starts a child that ignores TERM, in a process group of its own and with no parent.
const STUBBORN: &str = r#"echo two > a.txt
    bash -c 'set -m; (trap "" TERM; echo $BASHPID > "$HOME/started"; exec sleep 600) &'; sleep 600"#;

impl Scene {
    /// The id that a process writes to the pipe `started`.
    fn started(&self) -> impl Future<Output = Pid> + use<> {
        self.shell("user", "mkfifo started");
        let pipe = self.path("user/started");
        async { tokio::fs::read_to_string(pipe).await.expect("a pipe").trim().parse().expect("a process id") }
    }
}

fn is_alive(id: Pid) -> bool {
    let mut system = System::new();
    system.refresh_processes(ProcessesToUpdate::Some(&[id]), true);
    system.process(id).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

/// Does what its script says, and then claims the ending that it was given.
struct Ends(&'static str, Ending);

#[async_trait]
impl Coder for Ends {
    fn describe(&self) -> Result<String, String> {
        Ok("A scripted coder".into())
    }

    async fn run(&self, job: Job) -> Worked {
        Worked { ending: self.1, ..shell(self.0).run(job).await }
    }
}

#[tokio::test]
async fn stopping_ends_the_whole_tree_and_keeps_the_work() {
    let scene = Scene::new();
    let (worker, run, started) = (scene.worker(STUBBORN), scene.attempt(), scene.started());
    let stop = run.stop.clone().drop_guard();

    let (end, orphan) = tokio::join!(worker.run(run), async move {
        let _stop = stop;
        started.await
    });

    assert_eq!(end.outcome, Outcome::Stopped);
    assert!(!is_alive(orphan));
    assert_eq!(scene.run_folders(), "");
    assert_eq!(scene.finish("cat a.txt").await, "two");
}

#[tokio::test]
async fn recovery_needs_nothing_from_the_process_that_crashed() {
    let mut scene = Scene::new();
    let (worker, run, started) = (scene.worker(STUBBORN), scene.attempt(), scene.started());
    let site = run.site.clone();
    // Once the run is no longer polled, nothing of it cleans up.
    let mut crashed = worker.run(run);
    let orphan = tokio::select! {
        end = &mut crashed => panic!("{end:?}"),
        orphan = started => orphan,
    };
    scene.git = Arc::new(scene.restarted());

    for _ in 0..2 {
        assert_eq!(scene.runner(Vec::new()).recover(&site).await, Ok(()));
    }

    assert!(!is_alive(orphan));
    assert_eq!(scene.run_folders(), "");
    assert_eq!(scene.finish("cat a.txt").await, "two");
}

#[tokio::test]
async fn recovery_ends_only_the_processes_of_its_lease() {
    let scene = Scene::empty();
    let (lost, other) = (scene.attempt_without_repository().site, scene.attempt().site);
    let env = Environment::allow_listed(scene.vars(), &[]);
    let mut turns = Vec::new();
    for (home, lease) in [("", lost.lease), ("", other.lease), ("user", lost.lease)] {
        let mut command = Command::new("sh");
        command.args(["-c", "echo $$; exec sleep 600"]);
        let mut child = Child::spawn(command, &env, &Marker::new(&scene.path(home), lease), "").unwrap();
        turns.push((child.next_line().await.unwrap().parse().unwrap(), child));
    }

    assert_eq!(scene.runner(Vec::new()).recover(&lost).await, Ok(()));

    assert_eq!(turns.iter().map(|(id, _)| is_alive(*id)).collect::<Vec<_>>(), [false, true, true]);
    for (id, child) in turns {
        child.end().await;
        assert!(!is_alive(id));
    }
}

#[tokio::test]
async fn a_replaced_run_does_not_overwrite_its_successor() {
    let scene = Scene::new();
    let worker = scene.worker(r#"echo stale > a.txt; echo $$ > "$HOME/started"; sleep 600"#);
    let (run, started) = (scene.attempt(), scene.started());
    let stop = run.stop.clone();

    let (end, ()) = tokio::join!(worker.run(run), async {
        started.await;
        scene.finish("echo fresh > a.txt").await;
        stop.cancel();
    });

    assert_mentions(&end.summary, &["A later run", "refs/minga/replaced/"]);
    assert_eq!(scene.finish("cat a.txt").await, "fresh");
}

#[tokio::test]
async fn only_mingas_own_folders_are_removed() {
    let scene = Scene::new();
    let run = scene.attempt();
    let (site, by_hand) = (run.site.clone(), format!("run-{}", run.site.lease));
    scene.person(&format!("git worktree add -q --detach ../home/work/{by_hand}"));

    scene.finish("mkdir -p build/cache; touch build/cache/big; chmod -R a-w build").await;
    assert_eq!(scene.worker("true").run(run).await.outcome, Outcome::NotStarted);
    assert_eq!(scene.worker("true").recover(&site).await, Ok(()));

    assert_eq!(scene.run_folders(), by_hand);
}

#[tokio::test]
async fn a_silent_worker_is_ended() {
    let scene = Scene::empty();
    let coder = shell("sleep 600").with_silence_limit(Duration::from_millis(200));

    let end = scene.runner(vec![Arc::new(coder)]).run(scene.attempt_without_repository()).await;

    assert_eq!(end.outcome, Outcome::Failed);
    assert_mentions(&end.summary, &["printed nothing for 200ms"]);
}

#[tokio::test]
async fn a_child_left_behind_does_not_hold_the_run() {
    let scene = Scene::new();
    let child = scene.finish("env -i sleep 600 & echo $!").await;
    assert!(!is_alive(child.parse().unwrap()));
}

#[tokio::test]
async fn the_next_coder_takes_over_at_a_limit() {
    let scene = Scene::new();
    let at = |seconds| Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
    let limited = |until| {
        let script = r#"echo half > a.txt; echo '{"outcome":"blocked"}' > .minga/report.json"#;
        Arc::new(Ends(script, Ending::Limit { until }))
    };
    let missing = Arc::new(CommandCoder::new(vec![scene.path("absent").display().to_string()]));

    let runner = scene.runner(vec![limited(None), missing.clone(), Arc::new(shell("cat - a.txt"))]);
    assert_mentions(&finished(runner.run(scene.attempt()).await), &["Another agent began", "half"]);

    let runner = scene.runner(vec![limited(at(9)), limited(at(5)), limited(None), missing]);
    assert_eq!(runner.run(scene.attempt()).await.outcome, Outcome::Limit { until: at(5) });
}

#[tokio::test]
async fn a_run_that_cannot_begin_says_why() {
    let mut scene = Scene::new();
    assert_mentions(&scene.runner(Vec::new()).describe().unwrap_err(), &["Install Claude Code", "unsandboxed = true"]);

    let stopped = scene.attempt();
    stopped.stop.cancel();
    assert_eq!(scene.worker("true").run(stopped).await.outcome, Outcome::Stopped);

    scene.repo.url = scene.path("absent").display().to_string();
    let end = scene.work("true").await;
    assert_eq!(end.outcome, Outcome::NotStarted);
    assert_mentions(&end.summary, &["could not read the repository"]);
    assert_eq!(scene.run_folders(), "");
}
