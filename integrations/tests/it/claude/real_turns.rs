//! Turns in the real CLI, with the fake as its model. `docs/models.md` says how to run them.

use std::time::{Duration, SystemTime};

use minga_core::ports::brain::{Failure, Turn, Usage};
use minga_fakes::model::Tokens;
use minga_integrations::mcp::Mcp;
use serde_json::json;

use super::{Desk, write};

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_has_only_mingas_tools_and_reads_no_file() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_login();
    let (user, file) = (desk.user.path(), desk.home.join("turns/notes.txt"));
    let hook = json!([{"hooks": [{"type": "command", "command": "touch ~/hooked"}]}]);
    write(&user.join(".claude/settings.json"), &json!({"hooks": {"SessionStart": hook}}).to_string());
    for planted in [&file, &user.join(".claude/CLAUDE.md"), &desk.home.join("CLAUDE.md"), &desk.home.join("AGENTS.md")]
    {
        write(planted, "planted-text");
    }
    let prompt = format!("Sam wrote: see @notes.txt and @\"{}\" and @~/.claude/CLAUDE.md", file.display());
    let turn = desk.think_about(Turn { prompt: prompt.clone(), model: Some("my-model".into()), ..desk.kit.turn() });

    let call = model.next().await;
    assert_eq!(call.tools(), ["mcp__minga__echo", "mcp__minga__stay_silent", "mcp__minga__wait"]);
    assert!(call.system().ends_with("You are Lea.") && call.prompt().contains(&prompt), "{}", call.raw());
    assert!(!call.raw().contains("planted-text"));
    assert_eq!(call.model(), "my-model");
    // Longer than what the CLI passes on by default.
    let long = "word ".repeat(12_000) + "end";
    call.usage(Tokens { input: 5, cache_write: 70, cache_read: 900, output: 20 }).call("echo", json!({"text": long}));
    let call = model.next().await;
    assert!(call.result().contains(&long), "{}", &call.result()[..300]);
    call.say("Hello, Sam.");

    assert_eq!(turn.end().await.unwrap(), "Hello, Sam.");
    assert_eq!(desk.kit.total(), Usage { input: 105, cache_write: 70, cache_read: 900, output: 30, dollars: None });
    assert!(!user.join("hooked").exists());
    model.assert_idle();
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_ends_a_turn_without_another_model_call() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_key();
    let turn = desk.think();

    model.next().await.calls([("stay_silent", json!({})), ("echo", json!({"text": "last"}))]);

    assert_eq!(turn.end().await.unwrap(), "");
    assert_eq!(desk.kit.calls(), ["stay_silent", "echo"]);
    assert!(desk.kit.total().dollars.is_some());
    assert_eq!(model.count(), 1);
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_keeps_to_its_steps_and_stops_when_told() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_key();
    let turn = desk.think_about(Turn { max_steps: 2, ..desk.kit.turn() });
    for _ in 0..2 {
        model.next().await.call("echo", json!({"text": "again"}));
    }
    assert_eq!(turn.end().await, Err(Failure::OutOfSteps));

    let turn = desk.think();
    model.next().await.call("wait", json!({}));
    desk.kit.waiting.notified().await;
    desk.kit.stop.cancel();

    assert_eq!(turn.end().await, Err(Failure::Stopped));
    assert_eq!(model.count(), 3);
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_reports_a_plan_limit() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_login();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let until = SystemTime::UNIX_EPOCH + Duration::from_secs(now + 4 * 60 * 60);
    let turn = desk.think();

    model.next().await.plan_limit(until);

    let cause = "The Claude plan has reached its usage limit.".into();
    assert_eq!(turn.end().await, Err(Failure::Limit { cause, until: Some(until) }));
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_names_a_missing_login_a_bad_key_and_missing_tools() {
    let (desk, model) = Desk::real().await;
    assert!(desk.think().broken().await.contains("is not logged in"));

    let desk = desk.with("ANTHROPIC_API_KEY", "sk-wrong");
    assert!(desk.think().broken().await.contains("ANTHROPIC_API_KEY was rejected"));

    let desk = Desk { mcp: Mcp::new(model.anthropic_url()), ..desk.with_key() };
    assert!(desk.think().broken().await.contains("did not connect to Minga's tools"));
}
