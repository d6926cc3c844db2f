//! What an agent may do at each level, in a turn that a change started and in one that a person started.

use minga_fakes::model::Call;
use serde_json::{Value, json};

use crate::scene::{Scene, has, lacks, until};

#[derive(Clone, Copy)]
enum Plan {
    Refused,
    Card,
    Applied,
}

macro_rules! cells {
    ($($name:ident: $level:literal, $by_person:literal => $plan:ident;)+) => {$(
        #[tokio::test]
        async fn $name() {
            check($level, $by_person, Plan::$plan).await;
        }
    )+};
}

cells! {
    at_suggest_a_change_lets_it_only_suggest: "suggest", false => Refused;
    at_ask_a_change_lets_it_propose: "ask", false => Card;
    at_act_a_change_lets_it_act: "act", false => Applied;
    at_suggest_a_person_lets_it_act: "suggest", true => Applied;
    at_ask_a_person_lets_it_act: "ask", true => Applied;
    at_act_a_person_lets_it_act: "act", true => Applied;
}

async fn check(level: &str, by_person: bool, plan: Plan) {
    let mut scene = busy_project(level).await;
    if by_person {
        scene.say("ana", "Go ahead.");
    } else {
        scene.shell("edit G-1 --title Sell more").await;
    }
    let call = scene.turn(if by_person { "Go ahead." } else { "Edited G-1" }).await;
    let mut call = always_allowed(&mut scene, call).await;

    let changes = [
        (json!({ "op": "add_item", "title": "Print receipts", "milestone": "M-2" }), "“Print receipts”"),
        (json!({ "op": "retry_item", "item": "I-2" }), "nblock"),
        (json!({ "op": "pause_item", "item": "I-4" }), "I-4 “Planned”"),
        (json!({ "op": "edit_milestone", "milestone": "M-3", "lane": "now" }), "lane later → now"),
        (json!({ "op": "edit_item", "item": "I-4", "spec": "Use blue." }), "```diff\n-Use red.\n+Use blue.\n```"),
    ];
    for (step, shown) in changes {
        let before = scene.changes().await;
        call = scene.change(call, json!([step])).await;
        match plan {
            Plan::Refused => {
                has(call.result(), "Refused, and nothing was changed. Your level is \"Suggest in chat\"");
                assert_eq!(scene.changes().await, before);
            }
            Plan::Card => {
                has(call.result(), "Not applied yet");
                assert_eq!(scene.post(shown).await.labels(), ["Approve", "Reject"]);
                assert_eq!(scene.changes().await, before);
            }
            Plan::Applied => {
                call = scene.tool(call, "say", json!({ "text": "Done." })).await;
                let undo: &[&str] = if step["op"] == "retry_item" { &[] } else { &["Undo"] };
                assert_eq!(scene.post(shown).await.labels(), undo);
            }
        }
    }
    if let Plan::Applied = plan {
        has(&scene.worker().await.prompt, "I-2 Blocked");
    }
    scene.silent(call).await;
    scene.finish().await;
}

/// I-1 is in review, I-2 blocked, I-3 running, and I-4 waits in Next. The level has held up no worker.
async fn busy_project(level: &str) -> Scene {
    let mut scene = Scene::after(&[
        &format!("level {level}"),
        "goal add Sell",
        "kpi add tickets --goal G-1",
        "milestone add Launch --lane now",
        "milestone add Polish",
        "milestone add Someday --lane later",
        "add Reviewed --milestone M-1",
        "add Blocked --milestone M-1",
        "add Running --milestone M-1",
        "add Planned --milestone M-2 --spec Use red.",
    ])
    .await;
    let mut workers = [scene.worker().await, scene.worker().await];
    workers.sort_by_key(|worker| worker.prompt.contains("I-2 Blocked"));
    for (worker, script) in workers.iter().zip(["true", "false"]) {
        worker.run(script).await;
        scene.quiet_turn().await;
    }
    has(&scene.worker().await.prompt, "I-3 Running");
    scene
}

async fn always_allowed(scene: &mut Scene, mut call: Call) -> Call {
    let calls: [(&str, Value, &str); 8] = [
        ("read", json!({ "ref": "I-4" }), "It waits for M-2 to move into Now."),
        ("comment", json!({ "about": "I-4", "text": "Mind the contrast." }), "Commented on I-4"),
        ("ask", json!({ "to": "@bo", "about": "I-4", "text": "Which red?" }), "Asked @bo on the card"),
        ("record_kpi", json!({ "kpi": "Tickets", "value": 12 }), "Recorded 12"),
        ("attach", json!({ "item": "I-4", "name": "colours.md", "text": "Red." }), "Attached colours.md"),
        ("review", json!({ "item": "I-1", "verdict": "approve", "checks": [] }), "I-1 is done."),
        ("stop_run", json!({ "worker": "W-3", "why": "It is off track." }), "Stopped work on I-3"),
        ("say", json!({ "text": "An update." }), "Posted"),
    ];
    for (tool, arguments, result) in calls {
        call = scene.tool(call, tool, arguments).await;
        has(call.result(), result);
    }
    scene.post("Which red?").await;
    until("the stopped run to end", async || scene.json("status").await["workers"] == json!([])).await;
    let told = "An update.\n\n- Recorded 12 for the KPI “tickets”.\n- Attached colours.md to I-4\n\
                - Reviewed and closed I-1 “Reviewed”\n- Stopped work on I-3 “Running”";
    assert_eq!(scene.post("An update.").await.text, told);
    call
}

#[tokio::test]
async fn a_switch_in_the_middle_of_a_turn_governs_its_next_action() {
    let mut scene = Scene::after(&[]).await;
    let control = scene.slack.posts().remove(0);
    let add = |title: &str| json!([{ "op": "add_milestone", "title": title }]);
    scene.shell("goal add Sell").await;
    let call = scene.change(scene.turn("Added G-1").await, add("One")).await;
    has(call.result(), "Applied");

    scene.press("bo", &control, "Ask first");
    let control = scene.edited(&control, "set to **Ask first**").await;
    let call = scene.change(call, add("Two")).await;
    scene.post("Add the milestone “Two”?").await;

    scene.slash("bo", "level suggest");
    scene.post("**Bo:** @lea is now set to **Suggest in chat**").await;
    let call = scene.change(call, add("Three")).await;
    has(call.result(), "Refused");

    scene.press("bo", &control, "Act, then tell me");
    scene.whisper("bo", "That takes an owner or the agent's keeper, @ana").await;
    scene.silent(call).await;
    assert_eq!(scene.post("Added M-1").await.labels(), ["Undo"]);
    assert_eq!(scene.json("plan").await["milestones"].as_array().unwrap().len(), 1);

    scene.shell("agent set lea --keeper bo").await;
    scene.press("bo", &control, "Act, then tell me");
    scene.edited(&control, "set to **Act, then tell me**").await;
    scene.finish().await;
}

#[tokio::test]
async fn below_act_a_passing_word_lifts_the_level_for_nothing_else() {
    let mut scene = Scene::after(&["level ask"]).await;
    scene.say("ana", "One moment.");
    let busy = scene.turn("One moment.").await;
    scene.shell("goal add Sell").await;
    scene.say("ana", "thanks");
    scene.settle().await;
    scene.silent(busy).await;

    let call = scene.turn("thanks").await;
    lacks(call.prompt(), "Added G-1");
    scene.silent(call).await;
    let call = scene.change(scene.turn("Added G-1").await, json!([{ "op": "add_milestone", "title": "Launch" }])).await;
    scene.post("Add the milestone “Launch”?").await;
    scene.silent(call).await;
    scene.finish().await;
}
