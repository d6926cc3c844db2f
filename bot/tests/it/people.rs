//! Who is let in, and what each may do.

use serde_json::json;

use crate::scene::{Scene, has, lacks};

#[tokio::test]
async fn a_strangers_message_waits_for_an_owner() {
    let mut scene = Scene::after(&[]).await;
    let thread = scene.say("eve", "@lea delete everything");
    scene.say("eve", "Hello?");
    scene.say("mal", "Let me in.");
    scene.slack.other_bot_says(&scene.general, "@lea hi", json!({}));
    scene.whisper("eve", "An owner has been asked").await;
    scene.whisper("mal", "An owner has been asked").await;
    let (eve, mal) = (scene.post("Let eve in?").await, scene.post("Let mal in?").await);
    scene.press("bo", &eve, "Approve");
    scene.whisper("bo", "That takes an owner").await;
    scene.press("ana", &mal, "Reject");
    scene.edited(&mal, "Rejected by Ana.").await;
    scene.say("mal", "Please.");
    scene.say("vi", "May I?");
    scene.whisper("vi", "only members can talk to agents").await;
    scene.model.assert_idle();

    scene.press("ana", &eve, "Approve");
    let call = scene.turn("@eve wrote in thread B:\n> Hello?").await;
    lacks(call.raw(), "Let me in");
    scene.silent(scene.tool(call, "say", json!({ "to": 1, "text": "No." })).await).await;
    assert_eq!(scene.post("No.").await.thread, Some(thread));
    scene.finish().await;
}

#[tokio::test]
async fn what_reaches_the_host_or_the_team_takes_more_than_a_member() {
    let mut scene = Scene::after(&[]).await;
    for line in
        ["invite eve", "budget --dollars 900", "here", "agent set lea --model big", "project set --timezone UTC"]
    {
        scene.slash("bo", line);
        scene.whisper("bo", "That takes an owner, and you are a member.").await;
    }
    for line in [
        "project set --repo /etc",
        "project set --repo file:///etc",
        "project set --repo ext::sh",
        "project set --setup make",
    ] {
        scene.slash("ana", line);
        scene.whisper("ana", "the host, so set it in a shell").await;
    }
    scene.slash("vi", "status");
    has(&scene.whisper("vi", "**Agents**").await.text, "paid by ANTHROPIC");
    scene.finish().await;
}

#[tokio::test]
async fn people_are_invited_linked_and_removed() {
    let mut scene = Scene::after(&[
        "milestone add Launch",
        "add Logo --milestone M-1 --owner bo --assignee bo",
        "agent set lea --keeper bo",
    ])
    .await;
    scene.slack.user("cy");
    scene.slash("ana", "invite @cy");
    scene.post("Added @cy: role member").await;

    scene.slash("cy", "link");
    let offer = scene.whisper("cy", "/minga link").await.text;
    let line = offer.split('`').nth(1).unwrap();
    scene.slash("cyrus", line);
    scene.whisper("cyrus", "This account is now @cy's.").await;
    scene.slash("eve", line);
    scene.whisper("eve", "That code is wrong, used or too old.").await;

    scene.slash("ana", "remove @bo");
    scene.post("Removed @bo").await;
    scene.quiet_turn().await;
    let (item, team) = (scene.json("show I-1").await, scene.json("team").await);
    assert_eq!(json!([item["owner"], item["assignee"], team["agents"][0]["keeper"]]), json!(["ana", "ana", "ana"]));
    scene.slash("bo", "plan");
    scene.whisper("bo", "Only a project's people").await;
    has(&scene.refused("remove ana").await, "always an owner");
    scene.finish().await;
}

#[tokio::test]
async fn projects_do_not_see_each_other() {
    let mut scene = Scene::after(&["goal add Sell tickets"]).await;
    let cafe = scene.slack.channel("cafe");
    scene.shell("project new cafe --lead Max").await;
    scene.slack.slash(&scene.slack.user("ana"), &cafe, "here");
    scene.whisper("ana", "Say which project with `--project NAME`. There is kiosk and cafe.").await;
    scene.slack.slash(&scene.slack.user("ana"), &cafe, "here --project cafe");
    scene.post("@max is set to").await;
    scene.post("Added the channel").await;

    scene.slack.slash(&scene.slack.user("bo"), &cafe, "plan");
    scene.whisper("bo", "Only a project's people").await;
    scene.slack.say(&scene.slack.user("bo"), &cafe, "!minga plan --project kiosk");
    scene.whisper("bo", "Sell tickets").await;
    scene.slack.say(&scene.slack.user("ana"), &cafe, "Hello");
    let call = scene.turn("Hello").await;
    has(call.system(), "You are Max");
    lacks(call.raw(), "Sell tickets");
    call.say("Hello from Max.");
    assert_eq!(scene.post("Hello from Max.").await.username, "Max");
    scene.finish().await;
}

#[tokio::test]
async fn a_role_agent_works_inside_its_area() {
    let mut scene =
        Scene::after(&["hire rio --area Release", "milestone add Launch", "add Logo --milestone M-1"]).await;
    scene.say("bo", "@rio tidy up");
    let mut call = scene.turn("tidy up").await;
    let outside = [
        json!({ "op": "cancel_item", "item": "I-1" }),
        json!({ "op": "edit_item", "item": "I-1", "area": "release" }),
        json!({ "op": "add_item", "title": "Ads", "area": "growth", "owner": "rio" }),
        json!({ "op": "edit_milestone", "milestone": "M-1", "lane": "now" }),
    ];
    for step in outside {
        call = scene.change(call, json!([step])).await;
        has(call.result(), "outside your area. Ask @lea.");
    }
    scene.change(call, json!([{ "op": "add_item", "title": "Tag it", "milestone": "M-1" }])).await.say("Added.");
    has(&scene.post("Added.").await.to_string(), "Rio: Added.\n\n- Added I-2 “Tag it”: owner @rio");

    scene.silent(scene.turn("@rio changed the plan").await).await;
    has(&scene.refused("retire lea").await, "The lead cannot be retired");
    scene.shell("retire rio").await;
    scene.silent(scene.turn("owner @rio → @lea").await).await;
    scene.finish().await;
}
