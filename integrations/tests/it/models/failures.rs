//! What people are told when a model's API fails.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use insta::assert_snapshot;
use minga_core::ports::brain::{Brain, Failure};
use minga_fakes::model::{Call, FakeModel};
use minga_integrations::models::ApiBrain;

use super::{Kit, Thinking, anthropic, both, openai};

async fn failure(brain: fn(&FakeModel) -> Arc<dyn Brain>, answer: impl FnOnce(Call)) -> String {
    let model = FakeModel::start().await;
    let turn = Thinking::start(brain(&model), Kit::new().turn());
    answer(model.next().await);
    let failure = format!("{:?}", turn.end().await.expect_err("the turn fails"));
    assert_eq!(model.count(), 1, "the core retries, not the brain");
    failure.replace(&model.anthropic_url(), "URL")
}

#[tokio::test]
async fn each_refusal_has_its_cause_and_fix() {
    let failures = [
        failure(anthropic, |call| call.fail(404, "model: claude-sonnet-5-5")).await,
        failure(anthropic, |call| call.fail(404, "Not found")).await,
        failure(anthropic, |call| call.fail(400, "prompt is too long")).await,
        failure(anthropic, |call| call.fail(400, "Your credit balance is too low.")).await,
        failure(anthropic, |call| call.fail(529, "Overloaded")).await,
        failure(anthropic, |call| call.cut_off("The plan is")).await,
        failure(anthropic, |call| call.fail_with(307, "Moved", &[("location", "/v1/messages")])).await,
        failure(openai, |call| call.fail(403, &format!("{} lacks a scope.", FakeModel::KEY))).await,
        failure(openai, |call| call.fail(429, "You exceeded your current quota.")).await,
        failure(openai, |call| call.fail_with(429, "Slow down.", &[("retry-after", "1e30")])).await,
        failure(openai, |call| call.fail(200, "An error under the wrong status")).await,
        failure(openai, drop).await,
    ];

    assert_snapshot!(failures.join("\n"), @r#"
    Broken("URL has no model `claude-sonnet-5-5` for this key. Choose another with `/minga agent set AGENT --model NAME`.")
    Broken("There is no model API at URL (HTTP 404). Check the network, and `api_url` under [anthropic] in minga.toml.")
    Unfit("URL refused the request for `claude-sonnet-5-5` (prompt is too long).")
    Limit { cause: "The account behind ANTHROPIC_API_KEY is out of credit. Add credit, or use another key.", until: None }
    Limit { cause: "The model at URL is overloaded.", until: None }
    Unfit("The model's answer was cut off at its length limit. Ask for less at a time.")
    Broken("There is no model API at URL (HTTP 307). Check the network, and `api_url` under [anthropic] in minga.toml.")
    Broken("OPENAI_API_KEY may not use `gpt-5.5` ([key] lacks a scope). Check the key's permissions.")
    Limit { cause: "The account behind OPENAI_API_KEY is out of credit. Add credit, or use another key.", until: None }
    Limit { cause: "The rate limit of OPENAI_API_KEY has been reached (Slow down).", until: None }
    Broken("The model's API sent no answer. Check `api_url` in minga.toml.")
    Broken("The model at URL/v1 failed with HTTP 500 (the test dropped this call). That usually passes.")
    "#);
}

#[tokio::test]
async fn a_bad_key_is_named_by_its_variable() {
    let model = FakeModel::start().await;
    let brains =
        [ApiBrain::anthropic(model.anthropic_url(), "sk-wrong"), ApiBrain::openai(model.openai_url(), "sk-wrong")];
    for (brain, variable) in brains.into_iter().zip(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]) {
        assert_eq!(brain.paid_by(), variable);

        let cause = Thinking::start(Arc::new(brain), Kit::new().turn()).broken().await;

        assert!(cause.contains(&format!("rejected {variable}")) && !cause.contains("sk-wrong"), "{cause}");
    }
}

#[tokio::test]
async fn a_rate_limit_says_when_it_lifts() {
    let model = FakeModel::start().await;
    for brain in both(&model) {
        let (began, wait) = (SystemTime::now(), Duration::from_secs(4 * 60 * 60));
        let turn = Thinking::start(brain, Kit::new().turn());

        model.next().await.rate_limit(wait);

        let Err(Failure::Limit { until: Some(until), .. }) = turn.end().await else { panic!("no limit with a time") };
        assert!((began + wait..=SystemTime::now() + wait).contains(&until));
    }
}

#[tokio::test]
async fn an_unreachable_model_is_named_by_its_address_and_works_once_it_is_back() {
    let model = FakeModel::start().await;
    let brain = anthropic(&model);
    let cut_off = Thinking::start(brain.clone(), Kit::new().turn());
    let _held = model.next().await;

    model.stop().await;

    for turn in [cut_off, Thinking::start(brain.clone(), Kit::new().turn())] {
        let cause = turn.broken().await;
        assert!(cause.contains(&format!("{} could not be reached", model.anthropic_url())), "{cause}");
    }
    model.restart().await;
    let turn = Thinking::start(brain, Kit::new().turn());
    model.next().await.say("Back.");
    assert_eq!(turn.end().await.unwrap(), "Back.");
    model.assert_idle();
}
