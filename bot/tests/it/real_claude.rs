//! The main job with the real Claude Code CLI as both Lea and the worker, against the scripted model.

use std::path::Path;

use minga_fakes::model::FakeModel;
use serde_json::json;

use crate::{
    job::{plan_for_a_guide, review_of_the_guide},
    scene::{NO_BATCHING, Scene, has, lacks},
};

#[tokio::test]
#[ignore = "needs the pinned CLI in MINGA_TEST_CLAUDE, and a network namespace with only loopback"]
async fn real_claude_plans_works_and_reviews() {
    let mut scene = with_claude().await;
    let private = scene.path("home/diary.txt");
    std::fs::write(&private, "Dear diary").unwrap();
    // Until Lea is done, so that only one of the two talks to the model at a time.
    let mut plan = plan_for_a_guide();
    plan[0]["lane"] = "next".into();

    scene.say("bo", &format!("/cost @lea add a CONTRIBUTING guide like @{} does", private.display()));
    let call = scene.turn("add a CONTRIBUTING guide").await;
    let tools = [
        "read",
        "search",
        "change",
        "say",
        "stay_silent",
        "comment",
        "ask",
        "review",
        "stop_run",
        "record_kpi",
        "attach",
        "remember",
    ];
    let (mut offered, mut tools) = (call.tools().to_vec(), tools.map(|tool| format!("mcp__minga__{tool}")));
    offered.sort();
    tools.sort();
    assert_eq!(offered, tools);
    lacks(call.raw(), "Dear diary");
    let call = scene.tool(call, "read", json!({ "path": "README.md" })).await;
    has(call.result(), "make test");
    scene.change(call, plan).await.say("Planned.");
    assert_eq!(scene.post("Planned.").await.labels(), ["Undo"]);

    scene.shell("move M-1 now").await;
    let (one, other) = (scene.model.next().await, scene.model.next().await);
    let (lea, worker) = if one.system().contains("You are Lea") { (one, other) } else { (other, one) };
    scene.silent(lea).await;
    has(worker.prompt(), "I-1 Add a CONTRIBUTING guide");
    let secrets = scene.path("minga/secrets.env");
    let worker = scene
        .tool(
            worker,
            "Bash",
            json!({ "command": format!("cat {secrets:?}; env; echo 'Run make test.' >CONTRIBUTING.md") }),
        )
        .await;
    has(worker.result(), "MINGA_SLOT=0");
    lacks(worker.result(), FakeModel::KEY);
    worker.say("Wrote the guide.");

    let call =
        scene.tool(scene.turn("> Wrote the guide.").await, "read", json!({ "ref": "I-1", "part": "diff" })).await;
    has(call.result(), "+Run make test.");
    let call = scene.tool(call, "read", json!({ "ref": "I-1", "part": "log" })).await;
    has(call.result(), ">CONTRIBUTING.md");
    scene.silent(scene.tool(call, "review", review_of_the_guide()).await).await;
    let card = scene.post("Merge I-1").await;
    scene.press("bo", &card, "Approve");
    scene.post("Merged I-1").await;
    scene.quiet_turn().await;
    assert_eq!(scene.git(&["ls-files"]).await, "CONTRIBUTING.md\nREADME.md");
    scene.finish().await;
}

async fn with_claude() -> Scene {
    let mut scene = Scene::new().await;
    scene.install(
        "claude",
        Path::new(&std::env::var("MINGA_TEST_CLAUDE").expect("MINGA_TEST_CLAUDE is the CLI's path")),
    );
    for program in ["bash", "bwrap", "socat"] {
        scene.install(program, &which::which(program).unwrap());
    }
    scene.variables.retain(|(name, _)| *name != "ANTHROPIC_API_KEY");
    std::fs::write(scene.path("minga/secrets.env"), format!("ANTHROPIC_API_KEY={}\n", FakeModel::KEY)).unwrap();
    let url = scene.model.anthropic_url();
    scene.variables.extend([("ANTHROPIC_BASE_URL", url), ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into())]);
    let passed = "['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC']";
    scene.configure(&format!("{NO_BATCHING}[runner]\npass_env = {passed}\n"));
    scene.start().await;
    scene.post("@lea is set to").await;
    has(&scene.shell("status").await, "Runs on claude");
    scene
}
