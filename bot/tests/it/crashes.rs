//! `kill -9` at each moment that could lose or double something.

use minga_fakes::slack::Fault;
use serde_json::json;

use crate::scene::{Scene, has};

#[tokio::test]
async fn killed_at_the_ack_it_answers_once() {
    for slack_got_the_ack in [true, false] {
        let mut scene = Scene::new().await;
        // No turn can begin before the kill.
        scene.configure("[batching]\npeople = '1h'\nlongest = '1h'\n");
        scene.start().await;
        scene.post("@lea is set to").await;
        let message = scene.say("ana", "@minga are you there?");
        if slack_got_the_ack {
            scene.slack.wait_for_ack(&message).await
        } else {
            scene.slack.lose_ack(&message).await
        }
        scene.crash().await;

        scene.configure("");
        scene.start().await;
        let call = scene.turn("are you there?").await;
        assert_eq!(call.prompt().matches("are you there?").count(), 1);
        call.say("Yes.");
        scene.post("Yes.").await;
        scene.finish().await;
    }
}

#[tokio::test]
async fn killed_during_the_model_call_it_answers_once() {
    let mut scene = Scene::after(&[]).await;
    scene.say("ana", "Are you there?");
    let lost = scene.turn("Are you there?").await;
    scene.crash().await;
    lost.say("Too late.");
    scene.start().await;
    scene.turn("Are you there?").await.say("Yes.");
    scene.post("Yes.").await;
    scene.finish().await;
}

#[tokio::test]
async fn killed_after_slack_stored_the_answer_it_does_not_post_again() {
    let mut scene = Scene::after(&[]).await;
    scene.settle().await;
    scene.slack.fail_once("chat.postMessage", Fault::Withhold);
    scene.say("ana", "Are you there?");
    scene.turn("Are you there?").await.say("Yes.");
    scene.slack.wait_for_withheld().await;
    scene.crash().await;
    scene.start().await;
    scene.post("Yes.").await;
    scene.finish().await;
}

#[tokio::test]
async fn what_a_killed_turn_did_is_told_and_not_done_again() {
    let mut scene = Scene::after(&[]).await;
    let steps = json!([{ "op": "add_milestone", "title": "Launch" }]);
    let thread = scene.say("ana", "Plan the launch.");
    let call = scene.tool(scene.turn("Plan the launch.").await, "say", json!({ "text": "Planning." })).await;
    let _lost = scene.change(call, steps.clone()).await;
    scene.crash().await;
    scene.start().await;
    scene.post("Planning.").await;
    let receipt = scene.post("Added M-1").await;
    assert_eq!((receipt.labels(), &receipt.thread), (vec!["Undo"], &Some(thread)));

    let call = scene.turn("You have answered this already.").await;
    has(call.prompt(), "# Already done");
    let call = scene.tool(call, "say", json!({ "text": "Planning." })).await;
    let call = scene.change(call, steps).await;
    has(call.result(), "it was not done again");
    call.say("Planned.");
    assert_eq!(scene.json("plan").await["milestones"].as_array().unwrap().len(), 1);
    scene.finish().await;
}

#[tokio::test]
async fn an_orphaned_worker_is_ended_and_the_next_run_has_its_work() {
    let (mut scene, orphan) = Scene::working().await;
    orphan.run_and_hang("echo half >GUIDE.md").await;
    scene.crash().await;
    scene.start().await;
    let worker = scene.worker().await;
    orphan.gone().await;
    worker.run("echo whole >>GUIDE.md").await;
    scene.silent(scene.turn("after attempt 1").await).await;
    assert_eq!(scene.git(&["show", "minga/I-1:GUIDE.md"]).await, "half\nwhole");
    scene.finish().await;
}

#[tokio::test]
async fn a_long_answer_survives_a_rate_limit_and_an_outage_in_order() {
    let mut scene = Scene::after(&[]).await;
    scene.settle().await;
    for fault in [Fault::None, Fault::RateLimit(1), Fault::None, Fault::Unavailable] {
        scene.slack.fail_once("chat.postMessage", fault);
    }
    scene.say("ana", "Tell me all.");
    let paragraphs: Vec<String> = (1..=3).map(|number| format!("Part {number}.{}", " 日本語".repeat(1500))).collect();
    scene.turn("Tell me all.").await.say(&paragraphs.join("\n\n"));
    scene.post("Part 3").await;
    assert_eq!(scene.slack.posts()[1..].iter().map(|post| &post.text).collect::<Vec<_>>(), Vec::from_iter(&paragraphs));
    scene.post("Part 1").await;
    scene.post("Part 2").await;
    scene.finish().await;
}

#[tokio::test]
async fn killed_during_the_push_it_keeps_the_result_and_runs_nothing_again() {
    let (mut scene, worker) = Scene::working().await;
    // The first push hangs in the remote's hook.
    let (hook, pushing) = (scene.path("kiosk/.git/hooks/pre-receive"), scene.path("pushing"));
    std::fs::write(&hook, format!("#!/bin/sh\nrm \"$0\"\nmkfifo {pushing:?}\nread line <{pushing:?}\nexit 1\n"))
        .unwrap();
    std::fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    worker.run("echo guide >GUIDE.md; echo notes >.minga/outputs/notes.md").await;
    crate::scene::until("the push", async || pushing.exists()).await;
    scene.crash().await;
    tokio::fs::write(&pushing, "\n").await.unwrap();

    scene.start().await;
    let call = scene.turn("GUIDE.md (+1 −0)").await;
    has(call.prompt(), "Its outputs: notes.md.");
    scene.silent(call).await;
    scene.finish().await;
}

#[tokio::test]
async fn what_a_retired_agent_said_is_not_said_again_by_the_lead() {
    let mut scene = Scene::after(&["hire rio --area release"]).await;
    scene.say("ana", "@rio when does it ship?");
    let _cut_off = scene.tool(scene.turn("ship").await, "say", json!({ "text": "On Friday." })).await;
    scene.shell("retire rio").await;
    scene.turn("You have answered this already.").await.say("On Friday.");
    assert_eq!(scene.post("On Friday.").await.username, "Rio");
    scene.finish().await;
}
