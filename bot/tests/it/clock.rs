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

use crate::scene::{Scene, has, lacks, undated, until};

/// Runs an engine on the scene's database, after these commands.
async fn hosted(commands: &[&str], batching: Batching) -> (Scene, Arc<Engine>) {
    minga_integrations::install_tls();
    let mut scene = Scene::new().await;
    for command in commands {
        scene.shell(command).await;
    }
    let engine = host(&scene, batching, Duration::ZERO).await;
    scene.post("@lea is set to").await;
    (scene, engine)
}

/// Starts an engine whose clock is this far ahead.
async fn host(scene: &Scene, batching: Batching, ahead: Duration) -> Arc<Engine> {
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
    engine.clock.advance(ahead);
    let (sockets, running) = (scene.slack.connections(), engine.clone().run());
    let listening = slack.listen(engine.clone(), Default::default());
    tokio::spawn(async {
        tokio::select! {
            _ = running => {}
            _ = listening => {}
        }
    });
    scene.slack.wait_for_socket(sockets + 1).await;
    engine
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
    for _ in 0..7 {
        engine.clock.advance(DAY + MINUTE);
        assert_eq!(scene.post("waited for more than a day").await.pings, ["bo"]);
    }
    scene.settle().await;
    assert_eq!((scene.model.count(), scene.slack.posts().len()), (calls, 9));
    scene.press("bo", &card, "Approve");
    lacks(scene.turn("Approved by Bo.").await.prompt(), "Cards that wait");
}

#[tokio::test]
async fn a_routine_brings_a_digest_and_missed_firings_collapse_into_one() {
    let (scene, engine) = hosted(&["project set --timezone europe/berlin"], AT_ONCE).await;
    has(&scene.refused("routine add 0 9 * * Report").await, "Give a schedule and then the task");
    assert_eq!(scene.try_shell("project set --timezone Europe/Berlim").await.status.code(), Some(2));
    let added = scene.shell("routine add “0 * * * *” Say what’s new.").await;
    let time = "[date] [time] Europe/Berlin";
    assert_eq!(
        undated(&added),
        format!("Added R-1 for @lea, at `0 * * * *`. Next: {time}, {time} and {time}.\n> Say what’s new.")
    );
    for _ in 2..=20 {
        scene.shell("routine add @hourly Look around.").await;
    }
    scene.shell("routine remove 20").await;
    scene.shell("goal add Sell").await;
    engine.nudge();
    scene.silent(scene.turn("Added G-1").await).await;
    engine.stop();

    let engine = host(&scene, AT_ONCE, 12 * HOUR).await;
    let call = scene.turn("Your routine R-1 ").await;
    assert_eq!(call.prompt().matches("It is late, and stands for 12 firings.").count(), 19);
    has(&scene.shell("log R-1").await, "R-1 fired, and firings were skipped: 11");
    scene.silent(call).await;

    for number in 2..20 {
        scene.shell(&format!("routine remove {number}")).await;
    }
    scene.shell("comment G-1 We sold out on Sunday.").await;
    engine.clock.advance(HOUR);
    let call = scene.turn("Your routine R-1 ").await;
    insta::assert_snapshot!("routine", undated(call.prompt()).replace(" It is late.", ""));
}

#[tokio::test]
async fn a_due_date_passes_at_the_projects_midnight_unless_it_has_moved() {
    let plan = [
        "goal add Sell --due tomorrow",
        "milestone add Launch --due tomorrow",
        "add Logo --milestone M-1 --due tomorrow",
    ];
    let (scene, engine) = hosted(&plan, AT_ONCE).await;
    scene.quiet_turn().await;
    scene.shell("pause").await;
    engine.clock.advance(3 * DAY);
    until("the dates to pass", async || scene.json("status").await["agents"][0]["waiting_wakes"] == 3).await;
    scene.shell("edit M-1 --due 2099-01-01").await;
    scene.shell("resume").await;
    engine.nudge();
    let call = scene.turn("I-1 “Logo” was due on").await;
    has(call.prompt(), "G-1 “Sell” was due on");
    lacks(call.prompt(), "M-1 “Launch” was due on");
}
