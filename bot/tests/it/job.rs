//! The main job: from a message in Slack to a reviewed, merged change.

use insta::assert_snapshot;
use minga_fakes::model::FakeModel;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::scene::{Scene, has, lacks, undated};

pub fn plan_for_a_guide() -> Value {
    json!([
        { "op": "add_milestone", "key": "docs", "title": "Contributor docs", "lane": "now" },
        {
            "op": "add_item", "title": "Add a CONTRIBUTING guide", "milestone": "docs",
            "spec": "Write CONTRIBUTING.md.\nTests run with `make test`.",
            "checks": ["CONTRIBUTING.md says how to run the tests", "`make test` exits 0"],
        },
    ])
}

pub fn review_of_the_guide() -> Value {
    json!({
        "item": "I-1", "verdict": "approve", "notes": "One new file, nothing else touched.",
        "checks": [
            { "result": "passed", "evidence": "Line 1 says to run make test." },
            { "result": "unverified", "evidence": "The log shows no such command." },
        ],
    })
}

#[tokio::test]
async fn a_message_becomes_a_merged_change() {
    let mut scene = Scene::new().await;
    scene.commit("AGENTS.md", "Write in plain English.\n").await;
    scene.shell("brief set A kiosk that sells museum tickets.").await;
    scene.start().await;
    scene.post("@lea is set to").await;
    scene.quiet_turn().await;

    let thread = scene.say("bo", "@lea add a CONTRIBUTING guide");
    let call = scene.turn("add a CONTRIBUTING guide").await;
    assert_snapshot!("system_prompt", call.system());
    assert_snapshot!("tools", format!("{:#}", call.body()["tools"]));
    assert_snapshot!("prompt_for_a_message", undated(call.prompt()));
    let call = scene.tool(call, "read", json!({ "path": "." })).await;
    assert_eq!(call.result(), "AGENTS.md\nREADME.md");
    let call = scene.tool(call, "search", json!({ "text": "MAKE TEST" })).await;
    has(call.result(), "README.md:3: Sells tickets.");
    let call = scene.change(call, plan_for_a_guide()).await;
    has(call.result(), "Applied:\n- Added M-1");
    call.say("A worker is on it. I took the test command from the README.");
    let answer = scene.post("A worker is on it").await;
    assert_eq!(answer.thread, Some(thread));

    let worker = scene.worker().await;
    assert_snapshot!("prompt_for_a_worker", worker.prompt);
    worker.run(r#"echo 'Run `make test`.' >CONTRIBUTING.md; echo '{"outcome":"finished","summary":"Wrote the guide."}' >.minga/report.json"#).await;

    let call = scene.turn("waits for your review").await;
    assert_snapshot!("prompt_for_a_review", undated(call.prompt()));
    assert_eq!(scene.git(&["show", "minga/I-1:CONTRIBUTING.md"]).await, "Run `make test`.");
    let call = scene.tool(call, "read", json!({ "ref": "I-1", "part": "diff" })).await;
    has(call.result(), "+Run `make test`.");
    let call = scene.tool(call, "read", json!({ "ref": "I-1", "path": "CONTRIBUTING.md" })).await;
    has(call.result(), "Run `make test`.");
    scene.tool(call, "review", review_of_the_guide()).await.say("Nothing to report.");
    let card = scene.post("Merge I-1").await;
    let head = scene.git(&["rev-parse", "--short=8", "minga/I-1"]).await;
    assert_snapshot!("merge_card", card.to_string().replace(&head, "[commit]"));
    assert_eq!((card.pings.clone(), scene.file("CONTRIBUTING.md")), (vec!["ana".into()], None));

    scene.press("bo", &card, "Approve");
    scene.post("Merged I-1").await;
    assert!(scene.edited(&card, "Approved by Bo.").await.buttons.is_empty());
    assert_eq!(scene.file("CONTRIBUTING.md").unwrap(), "Run `make test`.\n");
    assert_eq!(scene.git(&["status", "--porcelain"]).await, "");

    let call = scene.turn("Everything in M-1").await;
    assert_snapshot!("prompt_after_a_merge", undated(call.prompt()));
    scene.change(call, json!([{ "op": "close_milestone", "milestone": "M-1" }])).await.say("");
    scene.post("Closed M-1").await;
    assert_snapshot!("conversation", scene.slack.transcript().replace(&head, "[commit]"));

    let item = scene.json("show I-1").await;
    assert_eq!(
        json!([item["state"], item["attempts"], item["comments"][0]]),
        json!(["done", 1, { "author": "W-1", "text": "Wrote the guide." }])
    );
    has(&scene.shell("log I-1").await, "Bo in slack (Approved and merged.): Closed I-1");
    scene.finish().await;
}

#[tokio::test]
async fn a_plain_answer_takes_one_small_request_on_either_api() {
    let mut scene = Scene::new().await;
    scene.variables.push(("OPENAI_API_KEY", FakeModel::KEY.into()));
    scene.start().await;
    scene.post("@lea is set to").await;
    assert_eq!(scene.model.count(), 0);

    for (asked, (api, model)) in [("anthropic", "claude-x"), ("openai", "qwen3-max")].into_iter().enumerate() {
        scene.shell(&format!("agent set lea --runs-on {api} --model {model}")).await;
        scene.say("ana", "Are you there?");
        let call = scene.turn("Are you there?").await;
        assert_eq!((call.model(), call.raw().contains("cache_control")), (model, api == "anthropic"));
        assert!(call.raw().len() < 18_000, "{} bytes", call.raw().len());
        call.say("Yes.");
        assert_eq!(scene.post("Yes.").await.to_string(), "#general (thread) Lea: Yes.");
        assert_eq!(scene.model.count(), asked + 1);
    }
    assert_eq!(scene.json("cost").await["tokens"], 220);
    scene.finish().await;
}

#[tokio::test]
async fn the_code_that_serve_prints_makes_the_first_owner() {
    let mut scene = Scene::empty().await;
    scene.start().await;
    let line = BufReader::new(scene.process().stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let code = line.rsplit(' ').next().unwrap().to_lowercase();

    scene.slash("eve", "claim 0000000000");
    scene.whisper("eve", "That code is wrong").await;
    scene.slash("ana", &format!("claim {code}"));
    scene.post("You are now @ana, an owner of main").await;
    scene.post("@lea is set to").await;
    scene.slash("eve", &format!("claim {code}"));
    scene.whisper("eve", "That code is wrong or used").await;

    scene.say("ana", "Hello");
    let call = scene.turn("@ana wrote").await;
    lacks(call.system(), "@eve");
    call.say("Hello.");
    scene.post("Hello.").await;
    scene.finish().await;
}
