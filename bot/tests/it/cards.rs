//! What always takes a person, and how a card is decided.

use minga_fakes::slack::Message;
use serde_json::{Value, json};

use crate::scene::{Scene, has, lacks};

/// Has Lea propose steps at Bo's request, and returns their card. Nothing has changed.
async fn proposed(scene: &mut Scene, steps: Value, shown: &str) -> Message {
    let (before, thread) = (scene.changes().await, scene.say("bo", "Please do it."));
    let call = scene.change(scene.turn("Please do it.").await, steps).await;
    has(call.result(), "Not applied yet");
    scene.silent(call).await;
    assert_eq!(scene.changes().await, before);
    let card = scene.post(shown).await;
    assert_eq!((&card.thread, card.labels()), (&Some(thread), vec!["Approve", "Reject"]));
    card
}

async fn approve(scene: &Scene, who: &str, card: &Message) {
    scene.press(who, card, "Approve");
    scene.edited(card, "Approved by").await;
    scene.silent(scene.turn("Approved by").await).await;
}

#[tokio::test]
async fn the_brief_takes_a_card_that_shows_a_diff() {
    let mut scene = Scene::after(&["brief set Sell tickets."]).await;
    let card =
        proposed(&mut scene, json!([{ "op": "edit_brief", "text": "Sell tickets and maps." }]), "Edit the brief").await;
    insta::assert_snapshot!("brief_card", card.to_string());
    approve(&scene, "bo", &card).await;
    assert_eq!(scene.json("plan").await["brief"], "Sell tickets and maps.");
    scene.finish().await;
}

#[tokio::test]
async fn an_announcement_goes_out_only_when_approved() {
    let mut scene = Scene::after(&[]).await;
    let news = scene.slack.channel("news");
    scene.shell(&format!("channel add slack:{} --public", news.id)).await;
    scene.slack.say(&scene.slack.user("ana"), &news, "@lea what is the plan?");
    let steps =
        json!([{ "op": "announce", "channel": format!("slack:{}", news.id), "text": "We are live, @here <!channel>" }]);
    let card = proposed(&mut scene, steps, "Announce in").await;
    scene.settle().await;
    assert!(scene.slack.posts().iter().all(|post| post.channel != news));

    approve(&scene, "bo", &card).await;
    let announcement = scene.post("We are live").await;
    assert_eq!((announcement.channel, announcement.pings, card.pings), (news, vec![], vec!["bo".into()]));
    scene.finish().await;
}

#[tokio::test]
async fn a_colleagues_item_takes_that_colleague_or_an_owner() {
    let mut scene = Scene::after(&[
        "milestone add Launch",
        "add Ours --milestone M-1",
        "add Hers --milestone M-1 --assignee ana --after I-1",
    ])
    .await;
    let steps = [
        (json!({ "op": "edit_item", "item": "I-2", "due": "2031-03-01" }), "due none → 2031-03-01"),
        (json!({ "op": "add_item", "title": "Call the bank", "owner": "@Ana", "milestone": "M-1" }), "Call the bank"),
        (json!({ "op": "cancel_item", "item": "I-1" }), "Block I-2 “Hers”"),
    ];
    for (step, shown) in steps {
        let card = proposed(&mut scene, json!([step]), shown).await;
        has(&card.text, "This affects Ana's work.");
        assert_eq!(card.pings, ["ana"]);
        scene.press("bo", &card, "Approve");
        scene.whisper("bo", "That takes @ana or an owner").await;
        approve(&scene, "ana", &card).await;
    }
    assert_eq!(scene.state("I-2").await, "blocked");
    scene.finish().await;
}

#[tokio::test]
async fn a_spec_that_a_colleague_wrote_takes_a_card_unless_they_ask() {
    let mut scene = Scene::after(&["milestone add Launch"]).await;
    scene.slash("bo", "add Logo --milestone M-1 --spec Use red.");
    scene.post("Added I-1").await;
    let edit = |spec: &str| json!([{ "op": "edit_item", "item": "I-1", "spec": spec }]);
    scene.silent(scene.change(scene.turn("Added I-1").await, edit("Use blue.")).await).await;
    has(&scene.post("+Use blue.").await.text, "Waiting for @bo.");

    scene.say("bo", "Make it green.");
    let call = scene.change(scene.turn("green").await, edit("Use green.")).await;
    has(call.result(), "Applied");
    scene.silent(call).await;
    scene.post("+Use green.").await;
    scene.finish().await;
}

#[tokio::test]
async fn the_teams_shape_takes_an_owner() {
    let mut scene = Scene::after(&["level suggest"]).await;
    let steps = [
        (json!({ "op": "hire_agent", "agent": "Rio", "area": "Release", "mission": "Ship weekly." }), "Hire @rio"),
        (json!({ "op": "edit_agent", "agent": "lea", "level": "act" }), "level suggest → act"),
        (
            json!({ "op": "add_routine", "agent": "rio", "cron": "0 9 * * 1", "text": "Report." }),
            "Add a routine: agent @rio, cron `0 9 * * 1`",
        ),
        (json!({ "op": "retire_agent", "agent": "rio" }), "Retire @rio"),
    ];
    for (step, shown) in steps {
        let card = proposed(&mut scene, json!([step]), shown).await;
        scene.press("bo", &card, "Approve");
        scene.whisper("bo", "That takes an owner").await;
        approve(&scene, "ana", &card).await;
    }
    let agents = scene.json("status").await["agents"].clone();
    assert_eq!((agents.as_array().unwrap().len(), &agents[0]["level"]), (1, &json!("act")));
    scene.finish().await;
}

#[tokio::test]
async fn every_way_round_a_safeguard_takes_a_card() {
    let (mut scene, worker) = Scene::working().await;
    scene.shell("edit I-1 --publishes").await;
    scene.quiet_turn().await;
    worker.run("echo guide >GUIDE.md").await;
    scene.quiet_turn().await;
    let steps = [
        (json!({ "op": "edit_item", "item": "I-1", "publishes": false }), "no longer need a person's approval"),
        (
            json!({ "op": "edit_item", "item": "I-1", "checks": ["It exists"] }),
            "changes the checks of I-1 while it is in review",
        ),
        (json!({ "op": "close_item", "item": "I-1" }), "without the review that it needs. Its branch is not merged."),
    ];
    let mut cards = Vec::new();
    for (step, shown) in steps {
        cards.push(proposed(&mut scene, json!([step]), shown).await);
    }
    approve(&scene, "bo", &cards[2]).await;
    scene.edited(&cards[0], "Closed: I-1 is now done.").await;
    assert_eq!((scene.json("needs").await, scene.file("GUIDE.md")), (json!([]), None));
    scene.finish().await;
}

#[tokio::test]
async fn one_call_is_one_card_and_its_strictest_step_decides() {
    let mut scene = Scene::after(&["level suggest"]).await;
    let brief = json!({ "op": "edit_brief", "text": "Sell tickets." });
    let item = json!({ "op": "add_item", "title": "Print them", "milestone": "m", "spec": "On paper.", "checks": ["It prints"] });
    let mixed = json!([{ "op": "add_milestone", "key": "m", "title": "Launch" }, item, brief]);

    scene.shell("goal add Sell").await;
    let call = scene.change(scene.turn("Added G-1").await, mixed.clone()).await;
    has(call.result(), "Refused");
    let call = scene.change(call, json!([brief])).await;
    let call = scene.change(call, json!([brief])).await;
    has(call.result(), "on the card C-1");
    scene.silent(call).await;
    scene.post("C-1 · Edit the brief?").await;

    let card = proposed(&mut scene, mixed, "C-2 · Add the milestone “Launch”, and 2 more?").await;
    insta::assert_snapshot!("card_of_several_steps", card.to_string());
    approve(&scene, "bo", &card).await;
    assert_eq!(scene.json("show I-1").await["milestone"], "M-1");
    scene.finish().await;
}

#[tokio::test]
async fn of_two_presses_at_once_the_first_wins_once() {
    let mut scene = Scene::after(&[]).await;
    let card = proposed(&mut scene, json!([{ "op": "edit_brief", "text": "Sell tickets." }]), "C-1").await;
    scene.crash().await;
    scene.start().await;

    let first = scene.press("ana", &card, "Approve");
    scene.press("bo", &card, "Reject");
    scene.slack.lose_ack(&first).await;
    scene.slack.redeliver();
    scene.whisper("bo", "C-1 is decided already. Approved by Ana.").await;
    let call = scene.turn("Approved by Ana.").await;
    lacks(call.prompt(), "\n2. ");
    scene.silent(call).await;
    assert_eq!(scene.json("plan").await["brief"], "Sell tickets.");
    scene.finish().await;
}

#[tokio::test]
async fn a_press_without_the_right_leaves_the_card_open() {
    let mut scene = Scene::after(&[]).await;
    let card = proposed(&mut scene, json!([{ "op": "edit_brief", "text": "Sell tickets." }]), "C-1").await;
    for (who, why) in [("vi", "you are a viewer"), ("eve", "Only a project's people")] {
        scene.press(who, &card, "Approve");
        scene.whisper(who, why).await;
        for line in ["resume", "level act", "undo U-1"] {
            scene.slash(who, line);
            scene.whisper(who, why).await;
        }
    }
    assert_eq!(scene.json("needs").await, json!([{ "ref": "C-1", "kind": "change", "title": "Edit the brief?" }]));
    scene.finish().await;
}

#[tokio::test]
async fn a_stale_card_applies_nothing_and_says_why() {
    let mut scene = Scene::after(&["milestone add Launch", "add Logo --milestone M-1 --assignee bo"]).await;
    let edit = |field: &str, value: &str| json!({ "op": "edit_item", "item": "I-1", field: value });
    let stale =
        proposed(&mut scene, json!([edit("title", "New logo"), { "op": "add_goal", "title": "Look good" }]), "C-1")
            .await;
    let fresh = proposed(&mut scene, json!([edit("due", "2031-03-01")]), "C-2").await;
    scene.shell("edit I-1 --title Old logo").await;
    scene.quiet_turn().await;

    scene.press("bo", &stale, "Approve");
    let why = "Bo approved, but nothing was applied: Ana has changed the title of I-1 since.";
    assert!(scene.edited(&stale, why).await.buttons.is_empty());
    scene.whisper("bo", why).await;
    scene.silent(scene.turn(why).await).await;
    approve(&scene, "bo", &fresh).await;

    let (item, plan) = (scene.json("show I-1").await, scene.json("plan").await);
    assert_eq!(json!([item["title"], item["due"], plan["goals"]]), json!(["Old logo", "2031-03-01", []]));
    scene.finish().await;
}

#[tokio::test]
async fn a_rejected_card_comes_again_only_if_a_person_asks() {
    let mut scene = Scene::after(&[]).await;
    let steps = json!([{ "op": "edit_brief", "text": "Sell maps." }]);
    proposed(&mut scene, steps.clone(), "C-1").await;
    scene.slash("bo", "reject c-1 We don’t sell maps");
    scene.post("Rejected by Bo").await;
    let call = scene.change(scene.turn("> We don’t sell maps").await, steps.clone()).await;
    has(call.result(), "This repeats C-1.");
    scene.silent(call).await;
    proposed(&mut scene, steps, "C-2").await;
    scene.finish().await;
}

#[tokio::test]
async fn a_long_card_is_cut_and_the_whole_is_one_tap_away() {
    let mut scene = Scene::after(&[]).await;
    let brief: String = (1..=200).map(|line| format!("This is line {line} of the brief.\n")).collect();
    scene.say("bo", "Write the brief.");
    scene.silent(scene.change(scene.turn("brief").await, json!([{ "op": "edit_brief", "text": brief }])).await).await;
    let card = scene.post("There is more than fits here.").await;
    has(&card.text, "line 1 ");
    lacks(&card.text, "line 200");
    scene.press("vi", &card, "Show all");
    scene.whisper("vi", "line 200").await;
    scene.finish().await;
}

#[tokio::test]
async fn an_answer_to_a_question_starts_a_persons_turn() {
    let mut scene = Scene::after(&["level suggest", "milestone add Launch"]).await;
    scene.shell("add Logo").await;
    let question = json!({ "to": "bo", "about": "I-1", "text": "For launch?", "options": ["Yes, it’s needed", "No"] });
    scene.silent(scene.tool(scene.turn("is in triage").await, "ask", question).await).await;
    let card = scene.post("For launch?").await;
    scene.press("bo", &card, "Yes, it’s needed");

    let call = scene.turn("Answered by Bo:\n> Yes, it’s needed").await;
    scene.silent(scene.change(call, json!([{ "op": "edit_item", "item": "I-1", "milestone": "M-1" }])).await).await;
    scene.post("milestone none → M-1").await;
    assert_eq!(scene.state("I-1").await, "ready");
    scene.finish().await;
}

#[tokio::test]
async fn a_rejected_card_cannot_be_applied_in_parts() {
    let mut scene = Scene::after(&["level ask", "milestone add Launch"]).await;
    let (goal, start) = (
        json!({ "op": "add_goal", "title": "Sell" }),
        json!({ "op": "edit_milestone", "milestone": "M-1", "lane": "now" }),
    );
    scene.shell("edit M-1 --due 2031-03-01").await;
    scene.silent(scene.change(scene.turn("Edited M-1").await, json!([goal, start])).await).await;
    scene.post("C-1").await;
    scene.shell("reject C-1").await;

    let call = scene.change(scene.turn("Rejected by Ana.").await, json!([start])).await;
    scene.post("This repeats part of C-1, which was rejected.").await;
    let call = scene.change(call, json!([{ "op": "add_goal", "title": "Rest" }])).await;
    has(call.result(), "Applied");
    scene.silent(call).await;
    scene.post("Added G-1 “Rest”").await;
    scene.finish().await;
}

#[tokio::test]
async fn harmless_steps_do_not_add_up_to_a_way_round_a_card() {
    let plan = [
        "milestone add Launch",
        "add Logo --milestone M-1 --check It is red",
        "add Box --milestone M-1",
        "add Hers --parent I-2 --assignee ana",
    ];
    let mut scene = Scene::after(&plan).await;
    let close = json!({ "op": "close_item", "item": "I-1" });
    let child = json!([{ "op": "add_item", "key": "k", "title": "Dummy", "parent": "I-1" }, { "op": "close_item", "item": "k" }, close]);
    proposed(&mut scene, child, "without the review that it needs").await;
    proposed(
        &mut scene,
        json!([{ "op": "edit_item", "item": "I-1", "checks": [] }, close]),
        "without the review that it needs",
    )
    .await;
    proposed(&mut scene, json!([{ "op": "pause_item", "item": "I-2" }]), "This affects Ana's work.").await;
    scene.finish().await;
}

#[tokio::test]
async fn a_card_outlives_unrelated_changes() {
    let mut scene = Scene::after(&["milestone add Launch", "add Logo --milestone M-1 --assignee bo"]).await;
    let steps = json!([{ "op": "add_item", "key": "k", "title": "Sketch", "milestone": "M-1" }, { "op": "edit_item", "item": "I-1", "after": ["k"] }]);
    let card = proposed(&mut scene, steps, "after none → “Sketch”").await;
    scene.shell("add Other --milestone M-1").await;
    scene.quiet_turn().await;
    approve(&scene, "bo", &card).await;
    assert_eq!(scene.json("show I-1").await["after"], json!(["I-3"]));
    scene.finish().await;
}

#[tokio::test]
async fn what_a_person_approves_is_what_they_were_shown() {
    let (mut scene, worker) = Scene::working().await;
    worker.run("echo guide >GUIDE.md; echo hi >.minga/outputs/post.md").await;
    let card = scene.pass_review().await;
    scene.say("bo", "Anything else?");
    let call = scene
        .tool(scene.turn("else").await, "attach", json!({ "item": "I-1", "name": "post.md", "text": "Other" }))
        .await;
    has(call.result(), "its outputs stay as they are");
    scene.silent(scene.change(call, json!([{ "op": "edit_item", "item": "I-1", "title": "Fix a typo" }])).await).await;
    scene.post("Edited I-1").await;
    scene.post("C-2 · Merge I-1 “Fix a typo”?").await;
    scene.press("bo", &card, "Approve");
    scene.whisper("bo", "Closed: I-1 has changed.").await;
    scene.finish().await;
}
