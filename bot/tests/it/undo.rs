//! Undo, and the rule that an agent does not go against what a person did.

use minga_fakes::slack::Message;
use serde_json::{Value, json};

use crate::{
    job::plan_for_a_guide,
    scene::{Scene, has},
};

/// Has Lea take steps at Bo's request, and returns the message that tells of them.
async fn done(scene: &mut Scene, steps: Value) -> Message {
    scene.say("bo", "Please do it.");
    scene.change(scene.turn("Please do it.").await, steps).await.say("Done.");
    scene.post("Done.").await
}

#[tokio::test]
async fn undoing_new_work_cancels_it_and_keeps_its_branch() {
    let mut scene = Scene::after(&[]).await;
    let message = done(&mut scene, plan_for_a_guide()).await;
    let worker = scene.worker().await;
    worker.run_and_hang("echo half >CONTRIBUTING.md").await;

    scene.press("bo", &message, "Undo");
    let report = "**Bo:** Undid U-1:\n- Cancelled I-1 “Add a CONTRIBUTING guide”\n- Closed M-1 “Contributor docs”";
    assert_eq!(scene.post("Undid").await.text, report);
    assert!(scene.edited(&message, "Done.").await.buttons.is_empty());
    worker.gone().await;
    crate::scene::until("the run to end", async || scene.json("status").await["workers"] == json!([])).await;
    assert_eq!(scene.git(&["show", "minga/I-1:CONTRIBUTING.md"]).await, "half");

    let mut call = scene.turn("Undo U-1").await;
    for steps in [plan_for_a_guide(), json!([{ "op": "reopen_item", "item": "I-1" }])] {
        call = scene.change(call, steps).await;
        has(call.result(), "That was on purpose");
    }
    scene.silent(call).await;
    scene.press("ana", &message, "Undo");
    scene.whisper("ana", "Bo has used U-1 already.").await;
    scene.finish().await;
}

#[tokio::test]
async fn undo_restores_what_has_not_changed_since_and_names_the_rest() {
    let mut scene =
        Scene::after(&["milestone add Launch", "add Logo --spec Use red.", "add Spare --milestone M-1"]).await;
    let steps = json!([
        { "op": "edit_item", "item": "I-1", "title": "New logo", "spec": "Use blue.", "milestone": "M-1", "urgent": true },
        { "op": "add_item", "title": "Posters", "milestone": "M-1" },
        { "op": "cancel_item", "item": "I-2" },
    ]);
    scene.say("ana", "Please do it.");
    scene.change(scene.turn("Please do it.").await, steps).await.say("Done.");
    let message = scene.post("Done.").await;
    scene.shell("comment I-3 Good idea.").await;
    scene.shell("edit I-1 --title Bright logo").await;
    scene.quiet_turn().await;

    scene.press("bo", &message, "Undo");
    insta::assert_snapshot!("partial_undo", scene.post("Undid part").await.text);
    let item = scene.json("show I-1").await;
    let fields = ["title", "spec", "milestone", "urgent", "state"].map(|field| item[field].clone());
    assert_eq!(json!(fields), json!(["Bright logo", "Use red.", null, false, "triage"]));
    assert_eq!([scene.state("I-2").await, scene.state("I-3").await], ["cancelled", "ready"]);
    scene.quiet_turn().await;
    scene.finish().await;
}

#[tokio::test]
async fn undoing_a_start_moves_the_milestone_back_and_names_its_workers() {
    let mut scene = Scene::after(&["milestone add Launch", "add Logo --milestone M-1"]).await;
    let start = json!([{ "op": "edit_milestone", "milestone": "M-1", "lane": "now" }]);
    let message = done(&mut scene, start.clone()).await;
    let worker = scene.worker().await;

    scene.press("bo", &message, "Undo");
    let report = scene.post("lane now → next").await;
    has(&report.text, "W-1 is running on I-1 “Logo”");
    let call = scene.change(scene.turn("Undo U-1").await, start).await;
    has(call.result(), "Bo set the lane of M-1 to \"next\". That was on purpose");
    scene.silent(call).await;

    scene.press("bo", &report, "Stop W-1");
    scene.post("Stopped the worker of I-1").await;
    worker.gone().await;
    let call =
        scene.change(scene.turn("Stopped work on I-1").await, json!([{ "op": "retry_item", "item": "I-1" }])).await;
    has(call.result(), "That was on purpose");
    let call = scene.change(call, json!([{ "op": "cancel_item", "item": "I-1" }])).await;
    let reopen = json!([{ "op": "reopen_item", "item": "I-1" }]);
    let call = scene.change(call, reopen.clone()).await;
    has(call.result(), "That was on purpose");
    scene
        .silent(scene.tool(call, "ask", json!({ "to": "bo", "about": "M-1", "text": "Shall I reopen it?" })).await)
        .await;
    scene.post("Cancelled I-1").await;
    scene.post("Shall I reopen it?").await;

    scene.silent(scene.turn("Everything in M-1").await).await;
    scene.shell("answer C-1 Yes").await;
    scene.silent(scene.change(scene.turn("> Yes").await, reopen).await).await;
    scene.post("Reopened I-1").await;
    scene.finish().await;
}

#[tokio::test]
async fn a_message_that_is_older_than_a_persons_edit_does_not_outrank_it() {
    let mut scene = Scene::after(&["milestone add Launch"]).await;
    scene.say("bo", "Keep the title.");
    let call = scene.turn("Keep the title.").await;
    scene.shell("edit M-1 --title Soft launch").await;
    let call = scene.change(call, json!([{ "op": "edit_milestone", "milestone": "M-1", "title": "Launch" }])).await;
    has(call.result(), "Ana set the title of M-1");
    call.say("Ana has just renamed it.");
    assert!(scene.post("Ana has just renamed it.").await.buttons.is_empty());
    scene.quiet_turn().await;
    scene.finish().await;
}

#[tokio::test]
async fn undos_stack_and_leave_containers_as_they_were() {
    let plan = [
        "milestone add One",
        "milestone add Two",
        "add Box --milestone M-1",
        "add Lid --parent I-1",
        "add Plain --milestone M-1",
    ];
    let mut scene = Scene::after(&plan).await;
    let changes = [
        json!([{ "op": "add_item", "title": "Half", "parent": "I-3" }]),
        json!([{ "op": "edit_item", "item": "I-4", "title": "First half" }]),
        json!([{ "op": "edit_item", "item": "I-2", "urgent": true }, { "op": "edit_item", "item": "I-1", "milestone": "M-2" }]),
    ];
    for steps in changes {
        done(&mut scene, steps).await;
    }
    scene.shell("pause").await;
    for undo in ["U-3", "U-2", "U-1"] {
        has(&scene.shell(&format!("undo {undo}")).await, &format!("Undid {undo}:"));
    }
    let (lid, plain) = (scene.json("show I-2").await, scene.json("show I-3").await);
    assert_eq!(
        json!([lid["parent"], lid["milestone"], plain["waits_for"]]),
        json!(["I-1", "M-1", "M-1 to move into Now"])
    );
    scene.finish().await;
}

#[tokio::test]
async fn a_new_milestone_that_has_to_stay_leaves_now() {
    let mut scene = Scene::after(&[]).await;
    let message = done(&mut scene, plan_for_a_guide()).await;
    scene.worker().await;
    scene.shell("comment I-1 Keep it short.").await;
    scene.press("bo", &message, "Undo");
    assert_eq!(scene.post("lane now → next").await.labels(), ["Stop W-1"]);
    scene.quiet_turn().await;
    scene.finish().await;
}
