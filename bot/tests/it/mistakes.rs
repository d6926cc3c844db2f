//! Each mistake gets one message that names its cause, and loses nothing.

use std::time::Duration;

use minga_fakes::{
    model::FakeModel,
    slack::{APP_TOKEN, BOT_TOKEN},
};
use serde_json::json;

use crate::scene::{Host, Scene, has, lacks};

#[tokio::test]
async fn a_misspelt_setting_stops_the_start() {
    let host = Host::new().await;
    let file = host.path("minga/minga.toml");
    std::fs::write(&file, "\u{feff}[runner]\r\nslots = 1\r\n\r\n[batching]\r\npeeple = '1s'\r\n").unwrap();
    let expected =
        format!("{}, line 5: unknown field `peeple`, expected one of `people`, `changes`, `longest`", file.display());
    assert_eq!(host.refused("serve").await, expected);
}

#[tokio::test]
async fn wrong_secrets_are_named_and_never_printed() {
    let mut host = Scene::empty().await;
    host.variables.clear();
    let cases = [
        (format!("SLACK_BOT_TOKEN={APP_TOKEN}\nSLACK_APP_TOKEN={BOT_TOKEN}\n"), "swapped"),
        (format!("SLACK_BOT_TOKEN={BOT_TOKEN}\n"), "without SLACK_APP_TOKEN"),
        (
            format!("# Slack\nslack_bot_tokn={BOT_TOKEN}\n"),
            "line 2: slack_bot_tokn is not a name that Minga reads. Did you mean SLACK_BOT_TOKEN?",
        ),
        (format!("A=1\nSLACK_BOT_TOKEN: {BOT_TOKEN}\n"), "line 2: write NAME=value"),
    ];
    for (secrets, cause) in cases {
        std::fs::write(host.path("minga/secrets.env"), secrets).unwrap();
        let message = host.refused("serve").await;
        has(&message, cause);
        lacks(&message, "fake-");
        assert_eq!(message.lines().count(), 1);
    }
}

#[tokio::test]
async fn a_token_that_slack_rejects_stops_the_bot() {
    let mut scene = Scene::empty().await;
    scene.variables.push(("SLACK_BOT_TOKEN", "xoxb-revoked-long-ago".into()));
    has(&scene.refused("serve").await, "SLACK_BOT_TOKEN");
}

#[tokio::test]
async fn a_bad_command_is_explained_to_whoever_typed_it() {
    let mut scene = Scene::after(&[]).await;
    let lines = [
        ("show I-9", "There is no I-9 in kiosk."),
        ("approve I-1", "\"I-1\" is not a card. Write its ref, such as C-1."),
        ("puase", "There is no command \"puase\". Did you mean `pause`?"),
        ("add Logo —milestone M-4", "There is no M-4 in kiosk."),
        ("add Logo --due 3/4/2031", "Is \"3/4/2031\" 2031-04-03 or 2031-03-04?"),
        ("level sugest", "The levels are suggest, ask and act."),
        ("pause rio", "There is no agent @rio. The agents are @lea."),
    ];
    for (line, cause) in lines {
        scene.slash("bo", line);
        scene.whisper("bo", cause).await;
    }
    assert_eq!(scene.try_shell("puase").await.status.code(), Some(2));
    has(&scene.refused("log I-9").await, "There is no I-9");
    has(&scene.refused("project set --repo nowhere").await, "There is no folder nowhere.");
    has(&scene.refused("serve").await, "Minga is running already");
    assert_eq!(scene.json("plan").await["items"], json!([]));
    scene.finish().await;
}

#[tokio::test]
async fn a_bad_tool_argument_comes_back_with_what_to_do() {
    let mut scene = Scene::after(&[]).await;
    scene.say("ana", "Plan it.");
    let mut call = scene.turn("Plan it.").await;
    let change = |step| json!({ "why": "x", "steps": [{ "op": "add_goal", "title": "Sell", "due": null }, step] });
    let mistakes = [
        (
            "change",
            change(json!({ "op": "add_item", "title": "Logo", "checks": "red" })),
            "in `steps[1]`, in `checks`, invalid type: string \"red\", expected a sequence",
        ),
        (
            "change",
            change(json!({ "op": "add_item", "titel": "Logo" })),
            "unknown field `titel`, expected one of `key`",
        ),
        (
            "change",
            change(json!({ "op": "send_back", "item": "I-1" })),
            "unknown variant `send_back`, expected one of `add_item`",
        ),
        (
            "change",
            change(json!({ "op": "add_item", "title": "Logo", "milestone": "M-9" })),
            "Nothing was changed. Step 2: There is no M-9 in kiosk.",
        ),
        ("say", json!({ "text": "Hi", "to": 7 }), "`to` is the number of a wake, from 1 to 1."),
        ("read", json!({ "path": "src" }), "There is no src."),
        ("review", json!({ "item": "I-1" }), "missing field `verdict`"),
    ];
    for (tool, arguments, cause) in mistakes {
        call = scene.tool(call, tool, arguments).await;
        has(call.result(), cause);
    }
    call.say("I could not.");
    assert_eq!(scene.post("I could not.").await.text, "I could not.");
    assert_eq!(scene.json("plan").await["goals"], json!([]));
    scene.finish().await;
}

#[tokio::test]
async fn an_unreachable_model_is_told_once_and_the_messages_wait() {
    let mut scene = Scene::after(&[]).await;
    scene.model.stop().await;
    let thread = scene.say("ana", "First.");
    let notice = scene.post("@lea could not finish a turn.").await;
    has(&notice.text, scene.model.anthropic_url().trim_start_matches("http://"));
    scene.slack.reply(&scene.slack.user("ana"), &scene.general, &thread, "Second.");
    crate::scene::until("another failure", async || !scene.shell("status").await.contains("in a row: 1")).await;

    scene.stop().await;
    scene.model.restart().await;
    scene.start().await;
    let call = scene.turn("First.").await;
    has(call.prompt(), "Second.");
    call.say("Back.");
    scene.post("Back.").await;
    scene.finish().await;
}

#[tokio::test]
async fn at_a_limit_the_next_in_the_list_takes_over() {
    let mut scene = Scene::new().await;
    scene.variables.push(("OPENAI_API_KEY", FakeModel::KEY.into()));
    scene.shell("agent set lea --runs-on Anthropic, openai --model claude-x").await;
    scene.start().await;
    scene.post("@lea is set to").await;
    scene.say("ana", "Hello");
    scene.turn("Hello").await.rate_limit(Duration::from_secs(3600));
    let call = scene.turn("Hello").await;
    assert!(call.model().starts_with("gpt-"));
    call.say("Hi.");
    scene.post("Hi.").await;
    scene.finish().await;
}

#[tokio::test]
async fn a_post_that_a_channel_refuses_is_reported_and_kept() {
    let mut scene = Scene::after(&["hire rio --area release"]).await;
    let add = format!("channel add slack:{} --agent rio", scene.slack.channel_without_app("release").id);
    scene.shell(&add).await;
    has(&scene.post("was refused").await.text, "invite");
    assert_eq!(scene.json("status").await["unsent"].as_u64().map(|unsent| unsent > 0), Some(true));

    let release = scene.slack.channel("release");
    scene.shell(&add).await;
    assert_eq!(scene.post("@rio is set to").await.channel, release);
    scene.finish().await;
}

#[tokio::test]
async fn a_message_that_breaks_its_turns_holds_up_no_other() {
    let mut scene = Scene::after(&[]).await;
    scene.say("ana", "Poison.");
    scene.turn("Poison.").await.cut_off("Bla");
    scene.post("cut off at its length limit").await;
    let second = scene.turn("Poison.").await;
    scene.say("bo", "What is 2 + 2?");
    scene.settle().await;
    second.cut_off("Bla");
    let call = scene.turn("2 + 2").await;
    lacks(call.prompt(), "Poison.");
    call.say("4.");
    scene.post("4.").await;
    scene.silent(scene.turn("Poison.").await).await;
    scene.finish().await;
}

#[tokio::test]
async fn a_turn_that_runs_out_of_steps_is_not_paid_for_twice_unasked() {
    let mut scene = Scene::after(&[]).await;
    scene.say("ana", "Read for ever.");
    for _ in 0..40 {
        scene.model.next().await.call("read", json!({}));
    }
    let card = scene.post("used all of its model calls").await;
    scene.press("bo", &card, "Stop");
    scene.edited(&card, "Stopped by Bo.").await;
    scene.finish().await;
}

#[tokio::test]
async fn a_short_rate_limit_does_not_start_a_turn_over() {
    let mut scene = Scene::after(&[]).await;
    scene.say("ana", "What is planned?");
    scene.tool(scene.turn("planned").await, "read", json!({})).await.rate_limit(Duration::from_secs(1));
    let call = scene.model.next().await;
    assert_eq!(call.result(), "Nothing is planned.");
    call.say("Nothing.");
    scene.post("Nothing.").await;
    scene.finish().await;
}
