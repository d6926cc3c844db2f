//! The fake refuses what the real services refuse, since every other test relies on that.

use minga_fakes::model::FakeModel;
use serde_json::{Value, json};

use super::{Kit, Thinking, openai};

async fn check(path: &str, mut body: Value, reason: &str) {
    minga_integrations::install_tls();
    let model = FakeModel::start().await;
    body["model"] = "any".into();
    body["max_tokens"] = 10.into();
    let client = reqwest::Client::builder().no_proxy().timeout(std::time::Duration::from_secs(10)).build();
    let request = client.expect("a client").post(format!("{}/{path}", model.openai_url())).json(&body);
    let response = request.bearer_auth(FakeModel::KEY).header("anthropic-version", "2023-06-01").send().await;
    let response = response.expect("a refusal");
    assert_eq!(response.status(), 400);
    let text = response.text().await.expect("a body");
    assert!(text.contains(reason), "{text}");
}

#[tokio::test]
async fn invalid_requests_are_refused() {
    let user = json!({"role": "user", "content": "hi"});
    let saying = |content| json!({"messages": [{"role": "user", "content": content}]});
    let offering = |name, schema| json!({"messages": [user], "tools": [{"name": name, "input_schema": schema}]});
    let cached = json!({"type": "text", "text": "hi", "cache_control": {"type": "ephemeral"}});
    let asked = json!({"role": "assistant", "tool_calls": [{"id": "a"}]});

    check("messages", json!({"messages": [user, user]}), "must alternate").await;
    check("messages", saying(json!([{"type": "text", "text": " "}])), "non-empty").await;
    check("messages", saying(json!(vec![cached; 5])), "at most 4").await;
    check("messages", saying(json!([{"type": "tool_result", "tool_use_id": "a"}])), "followed by results").await;
    check("messages", offering("a b", json!({"type": "object"})), "not a valid name").await;
    check("messages", offering("a", json!({"type": "object", "oneOf": []})), "top level").await;
    check("messages", offering("a", json!({"type": "object", "properties": {"b": {"$ref": "#/c"}}})), "missing").await;
    check("chat/completions", json!({"messages": [user, asked, user]}), "followed by results").await;
}

#[tokio::test]
#[should_panic(expected = "read but not answered")]
async fn a_call_left_waiting_is_noticed() {
    let model = FakeModel::start().await;
    let _turn = Thinking::start(openai(&model), Kit::new().turn());
    let _held = model.next().await;

    model.assert_idle();
}
