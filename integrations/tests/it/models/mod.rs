//! The API brains against the fake model.

mod failures;
mod fake;
pub mod kit;

use std::sync::Arc;

use minga_core::ports::brain::{Brain, Failure, Turn, Usage};
use minga_fakes::model::{FakeModel, Tokens};
use minga_integrations::models::ApiBrain;
use serde_json::json;

use kit::{Kit, Thinking};

fn anthropic(model: &FakeModel) -> Arc<dyn Brain> {
    Arc::new(ApiBrain::anthropic(model.anthropic_url(), FakeModel::KEY))
}

fn openai(model: &FakeModel) -> Arc<dyn Brain> {
    Arc::new(ApiBrain::openai(model.openai_url(), FakeModel::KEY))
}

fn both(model: &FakeModel) -> [Arc<dyn Brain>; 2] {
    [anthropic(model), openai(model)]
}

#[tokio::test]
async fn a_plain_answer_is_one_request() {
    let model = FakeModel::start().await;
    for (brain, default) in both(&model).into_iter().zip(["claude-sonnet-5-5", "gpt-5.5"]) {
        let turn = Thinking::start(brain, Kit::new().turn());

        let call = model.next().await;
        assert_eq!((call.system(), call.prompt(), call.model()), ("You are Lea.", "Sam wrote: hello", default));
        assert_eq!(call.tools(), ["echo", "stay_silent", "wait"]);
        call.say("Hello, Sam.");

        assert_eq!(turn.end().await.unwrap(), "Hello, Sam.");
    }
    assert_eq!(model.count(), 2);
}

#[tokio::test]
async fn tool_results_go_back_in_order_and_usage_counts_at_each_call() {
    let model = FakeModel::start().await;
    for brain in both(&model) {
        let kit = Kit::new();
        let turn = Thinking::start(brain, kit.turn());

        let call = model.next().await.usage(Tokens { input: 5, cache_write: 70, cache_read: 900, output: 20 });
        call.say_and_call(
            " ",
            [("echo", json!({"text": "one"})), ("shout", json!({})), ("echo", json!({"text": "two"}))],
        );
        let call = model.next().await;
        assert_eq!(call.results(), ["one", "Call echo with a text.", "two"]);
        assert_eq!(kit.total(), Usage { input: 5, cache_write: 70, cache_read: 900, output: 20, dollars: None });
        call.say("");

        assert_eq!(turn.end().await.unwrap(), "");
        assert_eq!(kit.total().output, 30);
    }
}

#[tokio::test]
async fn a_tool_that_ends_the_turn_saves_the_last_call() {
    let model = FakeModel::start().await;
    for brain in both(&model) {
        let kit = Kit::new();
        let turn = Thinking::start(brain, Turn { max_steps: 1, ..kit.turn() });

        model
            .next()
            .await
            .say_and_call("Nothing to add.", [("stay_silent", json!({})), ("echo", json!({"text": "x"}))]);

        assert_eq!(turn.end().await.unwrap(), "");
        assert_eq!(kit.calls(), ["stay_silent", "echo"]);
    }
    model.assert_idle();
}

#[tokio::test]
async fn a_turn_ends_at_its_last_step() {
    let model = FakeModel::start().await;
    let turn = Thinking::start(openai(&model), Turn { max_steps: 2, ..Kit::new().turn() });

    for _ in 0..2 {
        model.next().await.call("echo", json!({"text": "again"}));
    }

    assert_eq!(turn.end().await, Err(Failure::OutOfSteps));
    assert_eq!(model.count(), 2);
}

#[tokio::test]
async fn anthropic_caches_the_tools_the_system_prompt_and_the_conversation() {
    let model = FakeModel::start().await;
    let _turn = Thinking::start(anthropic(&model), Kit::new().turn());

    for _ in 0..3 {
        model.next().await.call("echo", json!({}));
    }

    let call = model.next().await;
    for block in ["/tools/2", "/system/0", "/messages/4/content/0", "/messages/6/content/0"] {
        assert_eq!(call.body().pointer(block).unwrap()["cache_control"]["type"], "ephemeral", "{block}");
    }
    assert_eq!(call.body()["messages"][6]["content"][0]["is_error"], true);
}

#[tokio::test]
async fn the_name_of_a_model_is_passed_on_unchanged() {
    let model = FakeModel::start().await;
    for brain in both(&model) {
        let _turn = Thinking::start(brain, Turn { model: Some("team::qwen3-max".into()), ..Kit::new().turn() });

        let call = model.next().await;
        assert_eq!(call.model(), "team::qwen3-max");
        assert!(!call.raw().contains("effort"), "{}", call.raw());
    }
}

#[tokio::test]
async fn a_model_that_cannot_reason_with_tools_is_asked_without_reasoning() {
    let model = FakeModel::start().await;
    let turn = Thinking::start(openai(&model), Kit::new().turn());
    let refusal = "Function tools with reasoning_effort are not supported for gpt-6-sol in /v1/chat/completions.";

    model.next().await.fail(400, refusal);
    let call = model.next().await;
    assert_eq!(call.body()["reasoning_effort"], "none");
    call.fail(400, refusal);

    assert!(turn.broken().await.contains("are not supported for gpt-6-sol"));
}

#[tokio::test]
async fn a_stop_cuts_off_a_model_call() {
    let (model, kit) = (FakeModel::start().await, Kit::new());
    let turn = Thinking::start(anthropic(&model), kit.turn());
    let call = model.next().await;

    kit.stop.cancel();

    assert_eq!(turn.end().await, Err(Failure::Stopped));
    call.hung_up().await;
}

#[tokio::test]
async fn a_stop_cuts_off_a_tool_call_and_those_after_it() {
    let (model, kit) = (FakeModel::start().await, Kit::new());
    let turn = Thinking::start(anthropic(&model), kit.turn());
    model.next().await.calls([("wait", json!({})), ("echo", json!({}))]);
    kit.waiting.notified().await;

    kit.stop.cancel();

    assert_eq!(turn.end().await, Err(Failure::Stopped));
    assert_eq!(kit.calls(), ["wait"]);
}
