use minga_core::ports::surface::Surface;
use minga_fakes::slack::Fault;

use super::*;

#[tokio::test]
async fn a_wrong_token_is_named_and_never_printed() {
    let Scene { fake, inbox, stop, .. } = Scene::new().await;
    let cases = [
        (APP_TOKEN, BOT_TOKEN, "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped"),
        ("xoxp-a-users-token", APP_TOKEN, "SLACK_BOT_TOKEN must start with xoxb-"),
        (BOT_TOKEN, "xapp-pasted-badly\n", "SLACK_APP_TOKEN must start with xapp-"),
        ("xoxb-revoked", APP_TOKEN, "Slack rejected SLACK_BOT_TOKEN (invalid_auth). Copy the Bot User OAuth Token"),
        (BOT_TOKEN, "xapp-revoked", "Slack rejected SLACK_APP_TOKEN (invalid_auth). Generate an App-Level Token"),
    ];
    for (bot, app, expected) in cases {
        let run = async { Slack::new(settings(&fake, bot, app))?.listen(inbox.clone(), stop.clone()).await };
        let error = soon(run).await.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
        assert!(!error.contains(bot) && !error.contains(app.trim()), "{error}");
    }
}

#[tokio::test]
async fn keeps_trying_until_slack_is_back() {
    let scene = Scene::new().await;
    scene.fake.fail_once("apps.connections.open", Fault::Unavailable);
    scene.fake.fail_once("apps.connections.open", Fault::RateLimit(0));
    scene.listen();
    scene.fake.say(&scene.ana, &scene.general, "anyone?");

    assert_eq!(scene.texts().await, ["anyone?"]);
    assert_eq!(scene.fake.calls("apps.connections.open"), 3);
}

#[tokio::test]
async fn a_lost_acknowledgement_brings_the_same_event_again() {
    let scene = Scene::listening().await;
    let command = scene.fake.slash(&scene.ana, &scene.general, "pause");
    scene.fake.lose_ack(&command).await;
    scene.fake.drop_socket();

    let [first, again] = scene.received().await.try_into().unwrap();
    assert_eq!(first, again);
    assert_eq!(scene.fake.connections(), 2);
}

#[tokio::test]
async fn serves_the_old_socket_until_the_new_one_is_open() {
    let scene = Scene::listening().await;
    scene.fake.fail_once("apps.connections.open", Fault::Withhold);
    scene.fake.announce_disconnect("warning");
    scene.fake.wait_for_withheld().await;
    scene.fake.say(&scene.ana, &scene.general, "meanwhile");

    assert_eq!(scene.texts().await, ["meanwhile"]);
    assert_eq!(scene.fake.connections(), 1);
}

#[tokio::test]
async fn moves_to_a_new_socket_when_asked() {
    let scene = Scene::listening().await;
    scene.fake.announce_disconnect("refresh_requested");
    scene.fake.wait_for_socket(2).await;
    scene.fake.say(&scene.ana, &scene.general, "still there?");

    assert_eq!(scene.texts().await, ["still there?"]);
    assert!(scene.slack.connected());
    assert_eq!(scene.slack.other_connections(), 0);
}

#[tokio::test]
async fn gives_up_when_socket_mode_is_switched_off() {
    let scene = Scene::new().await;
    let listening = scene.listen();
    scene.fake.wait_for_connection().await;
    scene.fake.announce_disconnect("link_disabled");

    assert!(soon(listening).await.unwrap().unwrap_err().to_string().starts_with("Socket Mode is off"));
}

#[tokio::test]
async fn leaves_a_quiet_socket_alone_and_replaces_a_dead_one() {
    let scene = Scene::with_timing(Timing { ping: Duration::from_millis(100), ..Timing::default() }).await;
    scene.listen();
    scene.fake.wait_for_pings(5).await;
    assert_eq!(scene.fake.connections(), 1);

    scene.fake.freeze_socket();
    scene.fake.say(&scene.ana, &scene.general, "hello?");

    assert_eq!(scene.texts().await, ["hello?"]);
    assert_eq!(scene.fake.connections(), 2);
}

#[tokio::test]
async fn notices_another_program_on_the_same_app() {
    let scene = Scene::listening().await;
    let second = Slack::new(settings(&scene.fake, BOT_TOKEN, APP_TOKEN)).unwrap();
    let inbox = Arc::new(Recorder::default());
    tokio::spawn(second.clone().listen(inbox.clone(), scene.stop.clone()));
    // The first bot never finishes storing this, so it is sent again, after the second bot's greeting.
    scene.inbox.0.send_modify(|record| record.held = true);
    scene.fake.say(&scene.ana, &scene.general, "who hears this?");
    inbox.wait_for_attempts(1).await;

    assert_eq!(second.other_connections(), 1);
}

#[tokio::test]
async fn stopping_finishes_the_commit_in_flight() {
    let scene = Scene::new().await;
    scene.inbox.0.send_modify(|record| record.held = true);
    let listening = scene.listen();
    scene.fake.say(&scene.ana, &scene.general, "last words");
    scene.inbox.wait_for_attempts(1).await;

    scene.stop.cancel();
    scene.inbox.0.send_modify(|record| record.held = false);

    assert_eq!(soon(listening).await.unwrap(), Ok(()));
    assert_eq!(scene.texts().await, ["last words"]);
    assert!(!scene.slack.connected());
}
