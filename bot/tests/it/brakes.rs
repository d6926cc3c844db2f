//! Pause, attempts, the budget and the chain breaker.

use minga_fakes::model::Tokens;
use serde_json::json;

use crate::scene::{Scene, has, lacks, until};

#[tokio::test]
async fn a_pause_holds_through_a_crash_and_resume_brings_one_batch() {
    let mut scene = Scene::after(&["level ask", "milestone add Launch --lane now", "add First --milestone M-1"]).await;
    let running = scene.worker().await;
    scene.say("bo", "How is it going?");
    let cut_off = scene.turn("How is it going?").await;

    scene.slash("bo", "pause");
    let reply = scene.post("Paused @lea. Workers that are running go on.").await;
    assert_eq!(reply.labels(), ["Stop W-1"]);
    cut_off.hung_up().await;
    running.run("echo one >one.txt").await;
    scene.until_state("I-1", "review").await;

    scene.shell("add Second --milestone M-1").await;
    let thread = scene.say("ana", "And the logo?");
    let notice = scene.post("is paused. Your message waits").await;
    assert_eq!(
        (&*notice.text, notice.thread),
        ("@lea is paused. Your message waits: @lea reads it when resumed.", Some(thread))
    );
    scene.crash_and_restart().await;
    scene.settle().await;
    assert_eq!(scene.json("show I-2").await["waits_for"], "@lea to be resumed");
    scene.assert_no_new_worker();
    scene.model.assert_idle();

    scene.say("bo", "!Minga resume");
    scene.post("Resumed @lea.").await;
    let call = scene.turn("And the logo?").await;
    assert!(call.prompt().starts_with("While you were paused"));
    for waited in ["How is it going?", "I-1 “First” waits for your review", "Added I-2"] {
        has(call.prompt(), waited);
    }
    has(&scene.worker().await.prompt, "I-2 Second");
    scene.silent(call).await;
    scene.finish().await;
}

#[tokio::test]
async fn a_paused_item_gets_no_worker() {
    let mut scene =
        Scene::after(&["milestone add Launch", "add First --milestone M-1", "pause i1", "move M-1 now"]).await;
    assert_eq!(scene.json("show I-1").await["waits_for"], "I-1 to be resumed");
    scene.assert_no_new_worker();
    scene.shell("resume I-1").await;
    scene.worker().await;
    scene.quiet_turn().await;
    scene.finish().await;
}

#[tokio::test]
async fn after_five_attempts_that_change_nothing_only_a_person_can_go_on() {
    let (mut scene, mut worker) = Scene::working().await;
    let retry = json!([{ "op": "retry_item", "item": "I-1" }]);
    for _ in 1..5 {
        worker.run("echo 'No compiler.'; false").await;
        scene.silent(scene.change(scene.turn("No compiler.").await, retry.clone()).await).await;
        scene.post("Unblocked I-1").await;
        worker = scene.worker().await;
    }
    worker.run("false").await;
    let card = scene.post("5 attempts changed nothing").await;
    scene.crash_and_restart().await;

    scene.say("bo", "Try again, or drop it.");
    let call = scene.change(scene.turn("Try again").await, retry).await;
    has(call.result(), "Only a person can continue I-1");
    scene.silent(scene.change(call, json!([{ "op": "cancel_item", "item": "I-1" }])).await).await;
    scene.post("Cancel I-1").await;

    scene.press("bo", &card, "Continue");
    scene.worker().await;
    scene.quiet_turn().await;
    assert_eq!(scene.json("show I-1").await["attempts"], 5);
    scene.finish().await;
}

#[tokio::test]
async fn at_the_budget_work_stops_and_is_kept_until_an_owner_continues() {
    let (mut scene, worker) = Scene::working().await;
    worker.run_and_hang("echo half >GUIDE.md").await;
    scene.shell("budget --tokens 5000").await;
    scene.say("bo", "Think hard.");
    scene
        .turn("Think hard.")
        .await
        .usage(Tokens { input: 5000, cache_write: 0, cache_read: 90_000, output: 1 })
        .say("Thought.");
    scene.post("Thought.").await;
    let card = scene.post("Today's budget is used up").await;
    worker.gone().await;
    scene.until_state("I-1", "ready").await;
    scene.crash_and_restart().await;

    scene.say("bo", "And now?");
    scene.post("@lea waits for an owner or for midnight").await;
    scene.press("bo", &card, "Continue");
    scene.whisper("bo", "That takes an owner").await;
    scene.model.assert_idle();
    scene.assert_no_new_worker();

    scene.press("ana", &card, "Continue");
    scene.silent(scene.turn("And now?").await).await;
    scene.worker().await.run("cat GUIDE.md").await;
    scene.silent(scene.turn("> half").await).await;
    assert_eq!(scene.json("show I-1").await["attempts"], 1);
    scene.finish().await;
}

#[tokio::test]
async fn the_fourth_wake_between_agents_waits_for_a_person() {
    let mut scene = Scene::after(&["hire rio --area release", "milestone add Launch"]).await;
    scene.say("ana", "Ask Rio.");
    let mut call = scene.turn("Ask Rio.").await;
    call.calls([("ask", json!({ "to": "@rio", "about": "M-1", "text": "Round 1" })), ("stay_silent", json!({}))]);
    for round in 2..=4 {
        call = scene.turn(&format!("Round {}", round - 1)).await;
        if round == 3 {
            until("Rio's turn to end", async || scene.json("status").await["agents"][1]["in_turn"] == false).await;
            scene.crash_and_restart().await;
            call = scene.turn("Round 2").await;
        }
        has(call.system(), if round % 2 == 0 { "You are Rio" } else { "You are Lea" });
        call.calls([("say", json!({ "to": 1, "text": format!("Round {round}") })), ("stay_silent", json!({}))]);
    }
    let card = scene.post("Rio and Lea went back and forth 4 times without a person. Last: @lea Round 4").await;

    scene.say("ana", "Hello");
    let call = scene.turn("Hello").await;
    lacks(call.prompt(), "Round 4");
    scene.silent(call).await;
    scene.press("bo", &card, "Continue");
    scene.silent(scene.turn("Round 4").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn cost_has_a_price_where_one_is_known_and_says_so_where_not() {
    let mut scene = Scene::after(&[]).await;
    let tokens = Tokens { input: 1_000_000, cache_write: 200_000, cache_read: 1_000_000, output: 100_000 };
    for (model, total) in [
        ("none", "$3.70, 1300000 tokens"),
        ("mystery", "at least $3.70, 2600000 tokens, of which 1300000 have no known price"),
    ] {
        scene.shell(&format!("agent set lea --model {model}")).await;
        scene.say("ana", "Think.");
        scene.turn("Think.").await.usage(tokens).say("Thought.");
        scene.post("Thought.").await;
        has(&scene.shell("cost").await, &format!("- lea: {total}"));
    }
    scene.finish().await;
}

#[tokio::test]
async fn an_agent_that_only_keeps_itself_busy_is_stopped() {
    let mut scene = Scene::after(&["milestone add Launch"]).await;
    scene.shell("edit M-1 --title Go").await;
    let steps = json!([{ "op": "add_item", "key": "k", "title": "Busywork", "milestone": "M-1" }, { "op": "cancel_item", "item": "k" }]);
    for _ in 0..20 {
        scene
            .turn("M-1")
            .await
            .calls([("change", json!({ "why": "More.", "steps": steps })), ("stay_silent", json!({}))]);
        scene.post("Busywork").await;
    }
    let card = scene.post("20 turns in a row with no person").await;
    scene.crash_and_restart().await;
    scene.press("bo", &card, "Stop");
    scene.edited(&card, "Stopped by Bo.").await;
    scene.finish().await;
}
