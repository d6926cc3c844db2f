//! A branch over several attempts, with people at work beside it.

use minga_core::ports::{
    git::{Git, Merge},
    runner::{Outcome, Run, Runner},
};

use super::finished;
use crate::git::scene::{BRANCH, Scene, assert_mentions};

#[tokio::test]
async fn a_rejected_push_keeps_its_commit() {
    let scene = Scene::new();
    scene.finish("echo two > a.txt").await;
    let work = scene.unpushed().await.unwrap();

    scene.hook("pre-receive", "echo 'over quota' >&2; exit 1");
    assert_mentions(&scene.git.push(&scene.repo, BRANCH, &work.commit).await.unwrap_err().0, &["over quota"]);
    scene.hook("pre-receive", "exit 0");
    scene.hook("post-receive", &format!("git update-ref -d refs/heads/{BRANCH}"));
    assert_mentions(&scene.git.push(&scene.repo, BRANCH, &work.commit).await.unwrap_err().0, &["does not show it"]);
    assert_eq!(scene.unpushed().await.as_ref(), Some(&work));

    scene.hook("post-receive", "exit 0");
    scene.push().await;
    assert_eq!(scene.git.push(&scene.repo, BRANCH, &work.commit).await, Ok(()));
    assert_eq!(scene.remote(&format!("git rev-parse {BRANCH}")), work.commit.0);
}

#[tokio::test]
async fn a_persons_commits_are_never_overwritten() {
    let scene = Scene::new();
    scene.finish("echo worker > b.txt").await;
    let work = scene.unpushed().await.unwrap().commit;
    scene.branch("echo person > c.txt").await;

    assert_mentions(&scene.git.push(&scene.repo, BRANCH, &work).await.unwrap_err().0, &["Someone else has pushed"]);
    assert_eq!(scene.finish("cat b.txt c.txt").await, "worker\nperson");
    scene.push().await;
    assert_eq!(scene.pushed_history(), "Do I-1, work, first");
}

#[tokio::test]
async fn commits_that_a_person_removed_do_not_come_back() {
    let scene = Scene::new();
    scene.branch("echo mistake > c.txt").await;
    scene.finish("echo worker > b.txt").await;
    scene.person(&format!("git push -qf origin main:{BRANCH}"));

    scene.finish("true").await;

    scene.push().await;
    assert_eq!(scene.pushed_files(), ".gitignore a.txt b.txt");
    assert_eq!(scene.pushed_history(), "Do I-1, first");
}

#[tokio::test]
async fn a_conflict_stays_the_workers_until_it_is_resolved() {
    let scene = Scene::new();
    scene.branch("echo worker > a.txt").await;
    scene.person("echo person > a.txt; save later; git push -q origin main");

    let end = scene.worker("cat - a.txt").run(Run { merge_base: true, ..scene.attempt() }).await;
    assert_eq!(end.outcome, Outcome::Failed);
    assert_mentions(&end.summary, &["unresolved in a.txt", "conflict markers", "worker\n=======\nperson"]);

    assert_mentions(&scene.finish("cat; echo worker > a.txt").await, &["conflict markers", "\na.txt"]);
    let commit = scene.push().await;
    let merge = scene.git.merge(&scene.repo, BRANCH, &commit, "Merge").await;
    assert_eq!(merge, Ok(Merge::Merged { base: "main".into() }));
    assert_eq!(scene.remote("git show main:a.txt"), "worker");
}

#[tokio::test]
async fn two_items_fill_a_repository_with_no_commits() {
    for (scene, folder) in [(Scene::empty(), "remote.git"), (Scene::empty().in_checkout(), "checkout")] {
        scene.shell(folder, "git symbolic-ref HEAD refs/heads/trunk");
        let mut pushed = Vec::new();
        for (branch, script) in [(BRANCH, "echo one > a.txt"), ("minga/I-2", "echo two > b.txt")] {
            let mut run = scene.attempt();
            run.site.branch = branch.into();
            finished(scene.worker(script).run(run).await);
            let commit = scene.git.unpushed(&scene.repo, branch, &Default::default()).await.unwrap().unwrap().commit;
            scene.git.push(&scene.repo, branch, &commit).await.unwrap();
            assert_eq!(scene.git.diff(&scene.repo, &commit).await.unwrap().files.len(), 1);
            pushed.push((branch, commit));
        }
        for (branch, commit) in pushed {
            let merge = scene.git.merge(&scene.repo, branch, &commit, "Merge").await;
            assert_eq!(merge, Ok(Merge::Merged { base: "trunk".into() }));
        }
        assert_eq!(scene.shell(folder, "git show trunk:a.txt trunk:b.txt"), "one\ntwo");
        assert_eq!(scene.path(folder).join("b.txt").exists(), folder == "checkout");
    }
}

#[tokio::test]
async fn a_shallow_checkout_works_from_run_to_merge() {
    let mut scene = Scene::new();
    scene.person("echo two > a.txt; save second; git push -q origin main");
    scene.shell("", "git clone -q --no-local --depth 1 remote.git shallow");
    scene.repo.url = scene.path("shallow").display().to_string();

    assert_eq!(scene.finish("git log --format=%s; echo three > a.txt").await, "second");
    let commit = scene.push().await;
    scene.git.merge(&scene.repo, BRANCH, &commit, "Merge").await.unwrap();

    assert_eq!(scene.shell("shallow", "cat a.txt"), "three");
}

#[tokio::test]
async fn items_of_one_project_run_side_by_side() {
    let scene = Scene::new();
    let mut other = scene.attempt();
    other.site.branch = "minga/I-2".into();
    // Neither gets past the pipe without the other.
    scene.shell("user", "mkfifo meet");
    let first = scene.worker(r#"echo > "$HOME/meet"; touch b.txt"#);
    let second = scene.worker(r#"cat "$HOME/meet"; touch c.txt"#);

    let ends = tokio::join!(first.run(scene.attempt()), second.run(other));

    assert_eq!((ends.0.outcome, ends.1.outcome), (Outcome::Finished, Outcome::Finished));
    scene.push().await;
    assert_eq!(scene.pushed_files(), ".gitignore a.txt b.txt");
}
