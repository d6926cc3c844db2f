use minga_core::ports::git::{Commit, Git, GitError, Merge};

use super::scene::{BRANCH, Scene, assert_mentions};

async fn merge(scene: &Scene, commit: &Commit) -> Result<Merge, GitError> {
    scene.git.merge(&scene.repo, BRANCH, commit, "Merge I-1").await
}

fn merged() -> Result<Merge, GitError> {
    Ok(Merge::Merged { base: "main".into() })
}

#[tokio::test]
async fn a_merge_happens_once() {
    let scene = Scene::new();
    let commit = scene.branch("echo new > b.txt").await;
    scene.person("echo two > a.txt; save later; git push -q origin main");

    assert_eq!(merge(&scene, &commit).await, merged());
    scene.remote(&format!("git branch -qD {BRANCH}"));
    assert_eq!(scene.restarted().merge(&scene.repo, BRANCH, &commit, "Again").await, merged());

    assert_eq!(scene.remote("git log --first-parent --format='%s, %an'"), "Merge I-1, Minga\nlater, Pat\nfirst, Pat");
    assert_eq!(scene.remote("git show main:a.txt main:b.txt"), "two\nnew");
}

#[tokio::test]
async fn a_moved_branch_is_not_merged() {
    let scene = Scene::new();
    let reviewed = scene.branch("echo new > b.txt").await;
    let moved = scene.person(&format!(
        "git switch -q {BRANCH}; echo x > c.txt; save more; git push -q origin HEAD; git rev-parse HEAD"
    ));

    assert_eq!(merge(&scene, &reviewed).await, Ok(Merge::Moved(Commit(moved))));
    assert_eq!(scene.remote("git log --format=%s"), "first");
}

#[tokio::test]
async fn a_conflict_names_its_files() {
    let scene = Scene::new();
    let commit = scene.branch("echo theirs > a.txt; echo new > b.txt").await;
    scene.person("echo mine > a.txt; save later; git push -q origin main");

    assert_eq!(merge(&scene, &commit).await, Ok(Merge::Conflict(vec!["a.txt".into()])));
    assert_eq!(scene.remote("git show main:a.txt"), "mine");
}

#[tokio::test]
async fn a_protected_base_branch_gives_its_reason() {
    let scene = Scene::new();
    let commit = scene.branch("echo new > b.txt").await;
    scene.hook("pre-receive", "echo 'main is protected' >&2; exit 1");

    assert_mentions(&merge(&scene, &commit).await.unwrap_err().0, &["could not push main", "main is protected"]);
}

#[tokio::test]
async fn a_merge_is_made_again_when_the_base_moves_under_it() {
    let scene = Scene::new();
    let commit = scene.branch("echo new > b.txt").await;
    scene.person("echo two > a.txt; save later; git push -q origin main:later");
    scene.hook("update", "rm hooks/update; git update-ref refs/heads/main later");

    assert_eq!(merge(&scene, &commit).await, merged());
    assert_eq!(scene.remote("git show main:a.txt main:b.txt"), "two\nnew");
}

#[tokio::test]
async fn a_checkout_must_be_clean_and_shows_the_result() {
    let scene = Scene::new().in_checkout();
    let commit = scene.branch("echo new > b.txt").await;
    scene.person("printf '#!/bin/sh\\ntouch hooked' > .git/hooks/post-merge; chmod +x .git/hooks/post-merge");

    scene.person("echo draft > a.txt");
    assert_mentions(&merge(&scene, &commit).await.unwrap_err().0, &["uncommitted changes (a.txt)", "stash"]);
    assert_eq!(scene.person("cat a.txt; git log --format=%s"), "draft\nfirst");

    scene.person("git checkout -q a.txt; echo mine > b.txt");
    assert_mentions(&merge(&scene, &commit).await.unwrap_err().0, &["untracked", "b.txt"]);

    scene.person("mv b.txt notes.txt");
    assert_eq!(merge(&scene, &commit).await, merged());
    assert_eq!(scene.person("cat b.txt notes.txt; git status --porcelain"), "new\nmine\n?? notes.txt");
}

#[tokio::test]
async fn the_base_stays_when_a_person_looks_at_another_branch() {
    let scene = Scene::new().in_checkout();
    let commit = scene.branch("echo new > b.txt").await;
    scene.person("git switch -qc experiment");

    assert_eq!(merge(&scene, &commit).await, merged());
    assert_eq!(scene.person("git show main:b.txt; ls; git status --porcelain"), "new\na.txt");
}
