//! What happens as time passes. These run the engine in the test's own process, whose clock they can move.

use std::{sync::Arc, time::Duration};

use minga_core::{
    Batching, Engine, Location, Parts, Store,
    time::{DAY, HOUR, MINUTE},
};
use minga_fakes::{
    model::{FakeModel, Tokens},
    slack::{APP_TOKEN, BOT_TOKEN},
};
use minga_integrations::{
    git::LocalGit,
    models::ApiBrain,
    process::Environment,
    runners::{self, CommandCoder, LocalRunner},
    slack::{self, Slack},
};
use serde_json::json;

use crate::scene::{Scene, has, lacks, until};

/// Runs an engine on the scene's database, after these commands.
async fn hosted(commands: &[&str], batching: Batching) -> (Scene, Arc<Engine>) {
    minga_integrations::install_tls();
    let mut scene = Scene::new().await;
    for command in commands {
        scene.shell(command).await;
    }
    let (home, env) = (scene.path("minga"), Environment::default().with("PATH", scene.path("bin").to_str().unwrap()));
    let settings = slack::Settings {
        api_url: scene.slack.api_url().parse().unwrap(),
        bot_token: BOT_TOKEN.into(),
        app_token: APP_TOKEN.into(),
    };
    let (slack, git) = (Slack::new(settings).unwrap(), Arc::new(LocalGit::new(home.join("repos"), env.clone())));
    let coders = vec![Arc::new(CommandCoder::new(scene.worker_command())) as _];
    let runner = LocalRunner::new(runners::Settings {
        folder: home.join("work"),
        home: home.clone(),
        slots: 1,
        git: git.clone(),
        env,
        coders,
    });
    let parts = Parts {
        surfaces: vec![slack.clone()],
        brains: vec![Arc::new(ApiBrain::anthropic(scene.model.anthropic_url(), FakeModel::KEY))],
        git,
        runner: Arc::new(runner),
        secrets: Default::default(),
        batching,
        shell_user: Default::default(),
        secrets_file: String::new(),
    };
    let location = scene.postgres.clone().map_or(Location::Sqlite(home.join("minga.db")), Location::Postgres);
    let engine = Engine::new(Store::open(&location).await.unwrap(), parts);
    tokio::spawn(engine.clone().run());
    tokio::spawn(slack.listen(engine.clone(), Default::default()));
    scene.slack.wait_for_connection().await;
    scene.post("@lea is set to").await;
    (scene, engine)
}

const AT_ONCE: Batching = Batching { people: Duration::ZERO, changes: Duration::ZERO, longest: Duration::ZERO };

#[tokio::test]
async fn wakes_that_come_close_together_make_one_turn_but_none_waits_too_long() {
    let (scene, engine) = hosted(&[], Batching { people: HOUR, changes: HOUR, longest: 2 * HOUR }).await;
    for text in ["One", "Two", "Three"] {
        scene.say("ana", text);
        scene.settle().await;
        assert_eq!(scene.model.count(), 0);
        engine.clock.advance(45 * MINUTE);
    }
    has(scene.turn("3. @ana wrote in thread C:\n> Three").await.prompt(), "> One");
}

#[tokio::test]
async fn a_usage_limit_is_told_once_and_waited_out() {
    let (mut scene, engine) = hosted(&[], AT_ONCE).await;
    scene.say("ana", "First.");
    scene.turn("First.").await.rate_limit(4 * HOUR);
    scene.post("@lea has hit a usage limit, and goes on at").await;
    scene.say("ana", "Second.");
    scene.settle().await;
    assert_eq!((scene.model.count(), scene.slack.posts().len()), (1, 2));
    engine.clock.advance(5 * HOUR);
    has(scene.turn("Second.").await.prompt(), "First.");
}

#[tokio::test]
async fn a_turn_that_hangs_is_cut_off_and_five_failures_make_a_card() {
    let (mut scene, engine) = hosted(&[], AT_ONCE).await;
    scene.say("ana", "Hello");
    let hung = scene.turn("Hello").await;
    engine.clock.advance(16 * MINUTE);
    hung.hung_up().await;
    scene.post("The turn took longer than 15 minutes.").await;
    for failures in 2..=5 {
        engine.clock.advance(MINUTE);
        scene.turn("Hello").await.fail(500, "Broken.");
        until("the failure to count", async || scene.shell("status").await.contains(&format!("in a row: {failures}")))
            .await;
    }
    let card = scene.post("5 turns of @lea have failed in a row").await;
    scene.press("bo", &card, "Continue");
    scene.turn("Hello").await.say("Hello.");
    scene.post("Hello.").await;
    assert_eq!(scene.slack.posts().len(), 4);
}

#[tokio::test]
async fn a_run_that_takes_too_long_is_stopped_with_its_work_kept() {
    let (mut scene, engine) = hosted(&["milestone add Launch --lane now", "add Logo --milestone M-1"], AT_ONCE).await;
    scene.quiet_turn().await;
    scene.worker().await.run_and_hang("echo half >logo.svg").await;
    engine.clock.advance(3 * HOUR);
    scene.turn("Its run took longer than 2 hours.").await;
    assert_eq!(scene.git(&["show", "minga/I-1:logo.svg"]).await, "half");
}

#[tokio::test]
async fn the_budget_comes_back_at_midnight() {
    let (mut scene, engine) = hosted(&["budget --tokens 1000"], AT_ONCE).await;
    scene.say("ana", "First.");
    scene.turn("First.").await.usage(Tokens { input: 1000, cache_write: 0, cache_read: 0, output: 1 }).say("Done.");
    let card = scene.post("Today's budget is used up").await;
    scene.post("Done.").await;
    scene.say("ana", "Second.");
    scene.post("waits for an owner or for midnight").await;
    engine.clock.advance(DAY);
    scene.turn("Second.").await;
    scene.edited(&card, "Closed: a new day has begun.").await;
}

#[tokio::test]
async fn an_old_card_is_recalled_daily_costs_no_model_call_and_still_works() {
    let (mut scene, engine) = hosted(&[], AT_ONCE).await;
    scene.say("bo", "Write the brief.");
    scene.silent(scene.change(scene.turn("brief").await, json!([{ "op": "edit_brief", "text": "Sell." }])).await).await;
    let (card, calls) = (scene.post("C-1").await, scene.model.count());
    for _ in 0..3 {
        engine.clock.advance(DAY + MINUTE);
        assert_eq!(scene.post("waited for more than a day").await.pings, ["bo"]);
    }
    scene.settle().await;
    assert_eq!((scene.model.count(), scene.slack.posts().len()), (calls, 5));
    scene.press("bo", &card, "Approve");
    lacks(scene.turn("Approved by Bo.").await.prompt(), "Cards that wait");
}
