//! Each kind of wake, with a crash in the middle of its turn, and the exact prompt that it makes.

use insta::assert_snapshot;
use minga_fakes::model::Call;
use serde_json::json;

use crate::scene::{Scene, has, lacks, undated};

/// The turn that these words wake, as it comes again after a crash.
async fn woken(scene: &mut Scene, words: &str) -> Call {
    let lost = scene.turn(words).await;
    scene.crash_and_restart().await;
    let call = scene.turn(words).await;
    has(&undated(call.prompt()), undated(lost.prompt()).rsplit("# Wakes").next().unwrap());
    call
}

macro_rules! situation {
    ($name:expr, $scene:ident, $words:expr) => {{
        let call = woken(&mut $scene, $words).await;
        assert_snapshot!($name, undated(call.prompt()));
        $scene.silent(call).await;
    }};
}

#[tokio::test]
async fn a_first_goal() {
    let mut scene = Scene::after(&[]).await;
    scene.shell("goal add Sell 1,000 tickets --due 2031-03-01").await;
    situation!("first_goal", scene, "Added G-1");
    scene.finish().await;
}

#[tokio::test]
async fn a_persons_edit_at_each_level() {
    let mut scene = Scene::after(&["milestone add Launch", "add Logo --milestone M-1 --spec Use red."]).await;
    for level in ["suggest", "ask", "act"] {
        scene.shell(&format!("level {level}")).await;
        scene.shell(&format!("edit I-1 --spec Use the colour of {level}.")).await;
        situation!(format!("edit_at_{level}"), scene, "Edited I-1");
    }
    scene.finish().await;
}

#[tokio::test]
async fn something_new_in_triage() {
    let mut scene = Scene::after(&["milestone add Launch"]).await;
    scene.slash("bo", "add The till rounds down --spec 2.99 becomes 2.00.");
    scene.post("Added I-1").await;
    situation!("triage", scene, "is in triage");
    scene.finish().await;
}

#[tokio::test]
async fn a_blocked_worker_and_then_a_review() {
    let (mut scene, worker) = Scene::working().await;
    worker.run(r#"echo '{"outcome":"blocked","summary":"There is no Makefile."}' >.minga/report.json"#).await;
    situation!("blocked_worker", scene, "is blocked");
    scene.pass_reminder().await;
    scene.shell("retry I-1").await;
    scene.silent(scene.turn("Unblocked I-1").await).await;
    scene.worker().await.run("echo guide >GUIDE.md").await;
    let call = woken(&mut scene, "waits for your review").await;
    scene.silent(call).await;
    scene.finish().await;
}

#[tokio::test]
async fn a_spec_that_changes_under_a_running_worker() {
    let (scene, _worker) = Scene::working().await;
    scene.shell("edit I-1 --spec In French.").await;
    let call = scene.turn("W-1 is working from the old one").await;
    has(call.prompt(), "+In French.");
    scene.silent(call).await;
    scene.finish().await;
}

#[tokio::test]
async fn the_last_child_closing() {
    let mut scene = Scene::after(&[
        "milestone add Launch",
        "add Box --milestone M-1 --check It shuts",
        "add Lid --parent I-1 --assignee bo",
    ])
    .await;
    scene.shell("done I-2").await;
    situation!("children_closed", scene, "Everything in I-1");
    scene.finish().await;
}

#[tokio::test]
async fn a_kpi_that_drops_but_not_a_provisional_number() {
    let mut scene = Scene::after(&[
        "goal add Sell",
        "kpi add weekly tickets --goal G-1 --target 500",
        "kpi record weekly tickets 420",
    ])
    .await;
    scene.shell("kpi record weekly tickets 300 --provisional").await;
    assert_eq!(scene.json("status").await["agents"][0]["waiting_wakes"], 0);
    scene.shell("kpi record weekly tickets 180").await;
    situation!("kpi_drop", scene, "recorded a new number");
    scene.finish().await;
}

#[tokio::test]
async fn an_ask_and_its_answer_are_comments() {
    let mut scene = Scene::after(&["hire rio --area release", "milestone add Launch"]).await;
    scene.say("ana", "Ask Rio.");
    let ask = json!({ "to": "@rio", "about": "M-1", "text": "Can we ship on Friday?" });
    scene.turn("Ask Rio.").await.calls([("ask", ask), ("stay_silent", json!({}))]);
    crate::scene::until("Lea's turn to end", async || scene.json("status").await["agents"][0]["in_turn"] == false)
        .await;
    let call = woken(&mut scene, "Can we ship").await;
    assert_snapshot!("ask", undated(call.prompt()));
    call.calls([("say", json!({ "to": 1, "text": "Yes." })), ("stay_silent", json!({}))]);
    scene.silent(scene.turn("> @lea Yes.").await).await;
    let comments =
        json!([{ "author": "lea", "text": "@rio Can we ship on Friday?" }, { "author": "rio", "text": "@lea Yes." }]);
    assert_eq!(scene.json("show M-1").await["comments"], comments);
    scene.finish().await;
}

#[tokio::test]
async fn a_resume_after_a_pause() {
    let mut scene = Scene::after(&["milestone add Launch"]).await;
    scene.shell("pause").await;
    scene.say("bo", "Are we on track?");
    scene.post("is paused").await;
    scene.shell("edit M-1 --due 2031-03-01").await;
    scene.shell("resume").await;
    situation!("resume", scene, "Are we on track?");
    scene.finish().await;
}

#[tokio::test]
async fn a_mention_in_a_comment_and_a_given_item_start_a_persons_turn() {
    let mut scene =
        Scene::after(&["level suggest", "milestone add Launch", "add Logo --milestone M-1 --owner bo"]).await;
    for (line, words) in [
        ("comment I-1 What do you think, @Lea?", "mentioned you in a comment on I-1"),
        ("assign I-1 lea", "made you the owner of I-1"),
    ] {
        scene.shell(line).await;
        let call = woken(&mut scene, words).await;
        has(call.prompt(), "A person started this turn");
        scene.silent(call).await;
    }
    scene.silent(scene.turn("owner @bo → @lea").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn another_agents_change_wakes_those_whom_it_concerns() {
    let plan =
        ["hire rio --area release", "goal add Sell", "milestone add Launch", "add Logo --milestone M-1", "pause rio"];
    let mut scene = Scene::after(&plan).await;
    scene.shell("add Tag it --milestone M-1 --area release --after I-1").await;
    scene.say("ana", "Tidy up.");
    let steps = json!([
        { "op": "edit_item", "item": "I-1", "urgent": true },
        { "op": "edit_milestone", "milestone": "M-1", "title": "Soft launch" },
        { "op": "edit_goal", "goal": "G-1", "title": "Sell more" },
        { "op": "add_item", "title": "Posters", "milestone": "M-1" },
    ]);
    scene.change(scene.turn("Tidy up.").await, steps).await.say("Done.");
    scene.post("Done.").await;
    scene.shell("resume rio").await;
    let call = woken(&mut scene, "@lea changed the plan:\n- Edited I-1 “Logo”: urgent\n- Edited M-1 “Soft launch”: title “Launch” → “Soft launch”\n- Edited G-1").await;
    lacks(call.prompt().rsplit("# Wakes").next().unwrap(), "Posters");

    scene.shell("pause lea").await;
    scene.silent(scene.change(call, json!([{ "op": "edit_item", "item": "I-2", "title": "Tag v1" }])).await).await;
    scene.post("Edited I-2").await;
    scene.shell("resume lea").await;
    scene.silent(scene.turn("@rio changed the plan:\n- Edited I-2").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn each_due_date_is_overdue_once() {
    let mut scene = Scene::after(&["milestone add Launch"]).await;
    for (date, times) in [("2020-01-01", 1), ("2020-02-02", 1), ("2020-01-01", 0)] {
        scene.shell("pause").await;
        scene.shell(&format!("edit M-1 --due {date}")).await;
        crate::scene::until("the date to pass", async || {
            scene.json("status").await["agents"][0]["waiting_wakes"] == 1 + times
        })
        .await;
        scene.shell("resume").await;
        let call = woken(&mut scene, "Edited M-1").await;
        assert_eq!(call.prompt().matches(&format!("M-1 “Launch” was due on {date}")).count(), times);
        scene.silent(call).await;
    }
    scene.finish().await;
}

#[tokio::test]
async fn a_stalled_item_earns_one_reminder_and_then_a_card() {
    let mut scene =
        Scene::after(&["milestone add Launch --lane now", "milestone add Polish", "add Fonts --milestone M-2"]).await;
    scene.shell("add Logo --milestone M-1 --after I-1").await;
    scene.silent(scene.turn("Added I-2").await).await;
    situation!("reminder", scene, "Nothing is moving");
    let card = scene.post("I-2 “Logo” needs I-1, which it comes after, to be in Now.").await;
    assert_eq!(card.pings, ["ana"]);

    scene.press("bo", &card, "Continue");
    scene.silent(scene.turn("Nothing is moving").await).await;
    let card = scene.post("C-2 · Nothing is moving: I-2").await;
    scene.press("bo", &card, "Stop");
    scene.silent(scene.turn("Paused I-2").await).await;
    assert_eq!(scene.json("needs").await, json!([]));
    scene.model.assert_idle();
    scene.finish().await;
}

#[tokio::test]
async fn at_suggest_a_suggestion_is_enough() {
    let mut scene = Scene::after(&["level suggest"]).await;
    scene.shell("add Logo").await;
    scene
        .silent(scene.tool(scene.turn("is in triage").await, "say", json!({ "text": "I would plan I-1 next." })).await)
        .await;
    scene.post("I would plan").await;
    assert_eq!(scene.json("status").await["agents"][0]["waiting_wakes"], 0);
    scene.model.assert_idle();
    scene.finish().await;
}

#[tokio::test]
async fn an_ask_that_arrives_during_a_turn_is_not_taken_for_answered() {
    let scene = Scene::after(&["hire rio --area release", "milestone add Launch"]).await;
    scene.say("ana", "Ask Rio.");
    let ask = |text: &str| json!({ "to": "rio", "about": "M-1", "text": text });
    scene.turn("Ask Rio.").await.call("ask", ask("When?"));
    let (one, other) = (scene.model.next().await, scene.model.next().await);
    let (lea, rio) = if one.results().is_empty() { (other, one) } else { (one, other) };
    let lea = scene.tool(lea, "ask", ask("And how?")).await;
    rio.calls([("say", json!({ "to": 1, "text": "Friday." })), ("stay_silent", json!({}))]);
    scene.turn("And how?").await.call("stay_silent", json!({}));
    lea.call("stay_silent", json!({}));
    scene.silent(scene.turn("Friday.").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn wakes_that_wait_on_a_card_stop_or_pass_to_the_lead() {
    let mut scene = Scene::after(&["hire rio --area release"]).await;
    for agent in ["rio", "lea"] {
        if agent == "rio" {
            scene.shell("add Logo --owner rio").await
        } else {
            scene.shell("retire rio").await
        };
        for _ in 0..40 {
            scene.model.next().await.call("read", json!({}));
        }
        has(&scene.post("did not finish a turn").await.text, agent);
    }
    let calls = scene.model.count();
    scene.shell("stop C-2").await;
    scene.post("Nothing is moving: I-1").await;
    assert_eq!((&scene.json("status").await["agents"][0]["waiting_wakes"], scene.model.count()), (&json!(0), calls));
    scene.finish().await;
}
