//! What Minga makes of a worker's files.

use minga_core::ports::{
    git::Git,
    runner::{Outcome, Run, Runner},
};

use super::{SECRET, finished};
use crate::git::scene::{BRANCH, Scene, assert_mentions};

#[tokio::test]
async fn a_failed_run_keeps_edits_new_files_and_its_own_commits() {
    let scene = Scene::new();
    let end = scene
        .work(
            "mkdir build; echo kept > build/forced; echo junk > build/junk; echo own > own.txt
             git add -f own.txt build/forced .minga; git commit -qm mine
             echo two > a.txt; echo new > new.txt; git init -q app; echo nested > app/main.rs; echo oops >&2; exit 1",
        )
        .await;

    assert_eq!(end.outcome, Outcome::Failed);
    assert_mentions(&end.summary, &["exit code 1", "oops"]);
    assert_eq!(scene.remote("git branch"), "* main");
    assert_eq!(scene.finish("cat a.txt new.txt own.txt; echo more > more.txt").await, "two\nnew\nown");
    let commit = scene.push().await;
    assert_eq!(scene.pushed_files(), ".gitignore a.txt app/main.rs build/forced more.txt new.txt own.txt");
    assert_eq!(scene.pushed_history(), "Do I-1, first");
    assert_eq!(scene.git.head(&scene.repo, BRANCH).await, Ok(Some(commit)));
    assert_eq!(scene.unpushed().await, None);
}

#[tokio::test]
async fn files_may_be_removed_or_change_their_kind() {
    let scene = Scene::new();
    scene.person("mkdir src doc; touch src/x doc/y run gone; save more; git push -q origin main");

    scene.finish("rm -r a.txt src doc gone .git; mkdir a.txt; touch a.txt/in src; ln -s a.txt doc; chmod +x run").await;

    scene.push().await;
    assert_eq!(scene.pushed_files(), ".gitignore a.txt/in doc run src");
    assert_eq!(scene.remote("git ls-tree --format='%(objectmode)' minga/I-1 doc run"), "120000\n100755");
}

#[tokio::test]
async fn a_claim_of_success_is_no_change() {
    let scene = Scene::new();
    scene.finish("git commit -q --allow-empty -m done; git push 2>/dev/null || echo done and pushed").await;
    assert_eq!(scene.unpushed().await, None);

    scene.finish("echo two > a.txt").await;
    let work = scene.unpushed().await;
    let mut reworded = scene.attempt();
    reworded.site.commit_message = "Try again".into();
    finished(scene.worker("true").run(reworded).await);
    assert_eq!(scene.unpushed().await, work);

    scene.finish("echo one > a.txt").await;
    assert_eq!(scene.unpushed().await, None);
}

#[tokio::test]
async fn nothing_that_a_worker_plants_in_git_takes_effect() {
    let scene = Scene::new();
    scene
        .finish(
            r#"mkdir .git/hooks "$HOME/hooks"; printf '#!/bin/sh\ntouch "$HOME/ran"; cat\n' > "$HOME/run"; chmod +x "$HOME/run"
               for hook in pre-commit post-commit pre-push reference-transaction post-index-change; do
                   cp "$HOME/run" .git/hooks/$hook; cp "$HOME/run" "$HOME/hooks/$hook"
               done
               for scope in --local --global; do
                   git config $scope core.fsmonitor '"$HOME/run"'; git config $scope filter.x.clean '"$HOME/run"'
               done
               git config --global core.hooksPath "$HOME/hooks"; git config remote.origin.url /nowhere
               echo '* filter=x' > .gitattributes; echo two > a.txt"#,
        )
        .await;
    // The repository's own git reads the same home, and its hooks are its own business.
    scene.remote("git config core.hooksPath hooks");

    scene.push().await;

    assert!(!scene.path("user/ran").exists());
    assert_eq!(scene.remote("git show minga/I-1:a.txt"), "two");
}

#[tokio::test]
async fn a_secret_is_noticed_and_once_removed_is_never_pushed() {
    let scene = Scene::new();
    for leak in [
        format!("echo key={SECRET} > leak; git add leak; git commit -qm leak"),
        format!(r"printf '\0\377{SECRET}' > leak"),
        format!("mkdir leak; touch leak/{SECRET}"),
    ] {
        scene.finish(&leak).await;
        assert!(scene.unpushed().await.unwrap().holds_secret, "{leak}");
        scene.finish("rm -r leak; echo two > a.txt").await;
        assert!(!scene.unpushed().await.unwrap().holds_secret, "{leak}");
    }
    scene.push().await;
    assert!(!scene.remote("git cat-file --batch-all-objects --batch").contains(SECRET));
}

#[tokio::test]
async fn only_the_workers_own_workflow_changes_are_flagged() {
    let scene = Scene::new();
    scene.person("mkdir -p .github/workflows; echo old > .github/workflows/old.yml; save ci; git push -q origin main");
    scene.branch("echo new > b.txt").await;
    scene.person("echo base > .github/workflows/base.yml; save ci; git push -q origin main");

    let worker = scene.worker("cd .github; rm workflows/old.yml; echo new > workflows/new.yml; touch CODEOWNERS");
    finished(worker.run(Run { merge_base: true, ..scene.attempt() }).await);

    assert_eq!(scene.unpushed().await.unwrap().workflows, [".github/workflows/new.yml", ".github/workflows/old.yml"]);
}

#[tokio::test]
async fn work_that_cannot_be_committed_stays_where_it_is() {
    let scene = Scene::new();
    let (worker, run) =
        (scene.worker("echo two > a.txt; mv ../index ../aside; echo broken > ../index"), scene.attempt());
    let (site, folder) = (run.site.clone(), format!("home/work/run-{}", run.site.lease));

    let end = worker.run(run).await;

    assert_eq!(end.outcome, Outcome::Failed);
    assert_mentions(&end.summary, &["could not be committed", &folder]);
    scene.shell(&folder, "mv aside index");
    assert_eq!(worker.recover(&site).await, Ok(()));
    assert_eq!(scene.finish("cat a.txt").await, "two");
}
