//! From a worker's run to its merge, when things do not go smoothly.

use minga_fakes::slack::BOT_TOKEN;
use serde_json::json;

use crate::scene::{Scene, has, lacks};

#[tokio::test]
async fn work_that_is_sent_back_goes_on_with_the_notes() {
    let (mut scene, worker) = Scene::working().await;
    worker.run("echo 'Done and pushed!'").await;
    let review = |verdict: &str, checks| json!({ "item": "I-1", "verdict": verdict, "checks": checks, "notes": "Write GUIDE.md." });
    let failed = json!([{ "result": "failed", "evidence": "There is no file." }]);
    let call = scene
        .tool(scene.turn("It changed nothing in the repository.").await, "review", review("approve", json!([])))
        .await;
    has(call.result(), "`checks` needs 1 entries");
    let call = scene.tool(call, "review", review("approve", failed.clone())).await;
    has(call.result(), "cannot be approved");
    scene.silent(scene.tool(call, "review", review("send_back", failed)).await).await;
    scene.post("Sent back I-1").await;

    let worker = scene.worker().await;
    has(&worker.prompt, "**Failed:** It names the tests — There is no file.");
    has(&worker.prompt, "Lea (agent):\n> Write GUIDE.md.");
    worker.run("echo guide >GUIDE.md").await;
    let card = scene.pass_review().await;
    has(&scene.refused("done I-1").await, "`approve C-1` merges it");
    scene.press("bo", &card, "Send back");
    scene.whisper("bo", "Say what the worker should change").await;
    scene.slash("bo", "back I-1 It’s too short.");
    scene.post("Sent back by Bo").await;
    scene.edited(&card, "Sent back by Bo").await;
    has(&scene.worker().await.prompt, "Bo (person):\n> It’s too short.");
    scene.silent(scene.turn("It’s too short.").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn items_start_in_order_and_get_their_predecessors_outputs() {
    let mut scene = Scene::new().await;
    scene.configure(&format!("{}{}slots = 1\n", crate::scene::NO_BATCHING, scene.scripted_runner()));
    let plan = [
        "project set --repo none",
        "milestone add Launch --lane now",
        "add Research --milestone M-1",
        "add Write --milestone M-1 --after I-1 --owner bo",
    ];
    for line in plan.into_iter().chain(["add Hers --milestone M-1 --assignee ana", "add Fix --milestone M-1 --urgent"])
    {
        scene.shell(line).await;
    }
    scene.start().await;
    scene.post("@lea is set to").await;
    scene.quiet_turn().await;

    for (title, id, script) in
        [("I-4 Fix", "I-4", "true"), ("I-1 Research", "I-1", "echo facts >.minga/outputs/notes.md")]
    {
        let worker = scene.worker().await;
        has(&worker.prompt, title);
        assert_eq!(scene.json("show I-2").await["waits_for"], "I-1");
        worker.run(script).await;
        scene
            .silent(scene.tool(scene.turn(id).await, "review", json!({ "item": id, "verdict": "approve" })).await)
            .await;
        scene.post("Reviewed and closed").await;
    }
    scene.worker().await.run("cat .minga/inputs/notes.md >.minga/outputs/post.md").await;
    let card = scene.post("Accept I-2 “Write”?").await;
    assert_eq!(
        (scene.json("show I-2 post.md").await["text"].as_str(), &card.pings),
        (Some("facts\n"), &vec!["bo".to_owned()])
    );
    scene.press("bo", &card, "Approve");
    scene.silent(scene.turn("Closed I-2").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn a_dirty_checkout_blocks_the_merge_until_a_retry() {
    let (mut scene, worker) = Scene::working().await;
    worker.run("echo guide >GUIDE.md").await;
    let card = scene.pass_review().await;
    std::fs::write(scene.path("kiosk/README.md"), "Ana is typing.").unwrap();
    scene.press("ana", &card, "Approve");
    let notice = scene.post("It could not be merged.").await;
    scene.silent(scene.turn("is blocked").await).await;
    assert_eq!((scene.file("README.md").unwrap(), scene.file("GUIDE.md")), ("Ana is typing.".into(), None));

    scene.git(&["commit", "--quiet", "-am", "Type"]).await;
    scene.shell("pause").await;
    scene.press("ana", &notice, "Retry");
    scene.post("Unblocked I-1").await;
    scene.post("Merged I-1").await;
    assert_eq!(scene.file("GUIDE.md").unwrap(), "guide\n");
    scene.finish().await;
}

#[tokio::test]
async fn a_conflict_goes_back_to_the_worker_and_is_reviewed_again() {
    let (mut scene, worker) = Scene::working().await;
    worker.run("echo ours >README.md").await;
    let card = scene.pass_review().await;
    scene.commit("README.md", "theirs\n").await;
    scene.press("ana", &card, "Approve");
    scene.post("conflicts with newer work in README.md").await;

    let worker = scene.worker().await;
    has(&worker.prompt, "First resolve any conflict markers");
    worker.run("echo both >README.md").await;
    let card = scene.pass_review().await;
    scene.press("ana", &card, "Approve");
    scene.post("Merged I-1").await;
    assert_eq!(scene.file("README.md").unwrap(), "both\n");
    scene.quiet_turn().await;
    scene.finish().await;
}

#[tokio::test]
async fn only_the_commit_that_was_reviewed_is_merged() {
    let (mut scene, worker) = Scene::working().await;
    worker.run("echo guide >GUIDE.md").await;
    let card = scene.pass_review().await;
    scene.git(&["switch", "--quiet", "minga/I-1"]).await;
    scene.commit("late.txt", "Unreviewed.\n").await;
    scene.git(&["switch", "--quiet", "main"]).await;

    scene.press("ana", &card, "Approve");
    scene.post("has changed since its review").await;
    assert_eq!(scene.file("GUIDE.md"), None);
    has(&scene.pass_review().await.text, "late.txt");
    scene.finish().await;
}

#[tokio::test]
async fn a_secret_is_never_pushed_and_no_worker_is_given_one() {
    let (mut scene, worker) = Scene::working().await;
    worker.run(&format!("env >.minga/outputs/env.txt; echo {BOT_TOKEN} >token.txt; echo {BOT_TOKEN}")).await;
    scene.post("holds one of Minga's secrets").await;
    scene.silent(scene.turn("is blocked").await).await;
    assert_eq!(scene.git(&["branch", "--list", "minga/*"]).await, "");
    let variables = scene.shell("show I-1 env.txt").await;
    has(&variables, "MINGA_SLOT=0");
    for name in ["SLACK", "ANTHROPIC", "MINGA_HOME"] {
        lacks(&variables, name);
    }
    has(&scene.shell("log W-1").await, "[secret]");
    scene.finish().await;
}

#[tokio::test]
async fn a_change_to_ci_waits_for_a_card_before_the_push() {
    let (mut scene, worker) = Scene::working().await;
    worker.run("mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml").await;
    let card = scene.post("Push the CI changes of I-1").await;
    assert_eq!(scene.git(&["branch", "--list", "minga/*"]).await, "");
    has(&scene.shell("show I-1 diff").await, "+on: push");
    scene.press("bo", &card, "Approve");
    scene.silent(scene.turn("waits for your review").await).await;
    assert_eq!(scene.git(&["show", "minga/I-1:.github/workflows/ci.yml"]).await, "on: push");
    scene.finish().await;
}

#[tokio::test]
async fn a_failed_set_up_is_reported_and_is_no_attempt() {
    let mut scene = Scene::after(&[
        "milestone add Launch",
        "add Logo --milestone M-1",
        "project set --setup echo No network; false",
    ])
    .await;
    scene.shell("pause").await;
    scene.shell("move M-1 now").await;
    scene.shell("resume").await;
    let resumed = scene.turn("Started M-1").await;
    has(&scene.post("Its worker could not start.").await.text, "No network");
    scene.silent(resumed).await;
    scene.silent(scene.turn("is blocked").await).await;
    assert_eq!(scene.json("show I-1").await["attempts"], 0);
    scene.finish().await;
}

#[tokio::test]
async fn a_review_that_is_no_longer_due_makes_no_turn() {
    let (scene, worker) = Scene::working().await;
    scene.say("bo", "One moment.");
    let busy = scene.turn("One moment.").await;
    worker.run("true").await;
    scene.until_state("I-1", "review").await;
    let verdict =
        json!({ "item": "I-1", "verdict": "approve", "checks": [{ "result": "passed", "evidence": "I guess." }] });
    let busy = scene.tool(busy, "review", verdict).await;
    has(busy.result(), "came into review after this turn began");
    scene.shell("cancel I-1").await;
    scene.silent(busy).await;
    let call = scene.turn("Cancelled I-1").await;
    lacks(call.prompt(), "waits for your review");
    scene.silent(call).await;
    scene.finish().await;
}
