use minga_core::{
    ports::surface::{Ping, SendError, Speaker, Surface},
    text,
};
use minga_fakes::slack::{Fault, Message};
use serde_json::json;

use super::*;

impl Scene {
    async fn show(&self, post: &Post) -> Message {
        let ts = self.slack.send(post).await.expect("Slack takes the post");
        self.fake.posts().into_iter().find(|message| message.ts == ts).expect("the post is shown")
    }
}

#[tokio::test]
async fn an_agent_writes_markdown_under_its_own_name() {
    let scene = Scene::new().await;
    let markdown = "# Plan\n**a < b && c** [x](https://x.test/@here/a_(b)?c&d)\n\n|a|\n|-|\n|1|\n\n> so\n\n```py\nf(**kw) <T>\n```";
    let speaker = Speaker { name: "lea".parse().unwrap(), icon: Some("https://x.test/lea.png".into()) };

    let shown = scene.show(&Post { speaker: Some(speaker), ..scene.post(markdown) }).await;

    assert_eq!(shown.raw["blocks"], json!([{ "type": "markdown", "text": markdown }]));
    assert!(shown.raw["text"].as_str().unwrap().starts_with("Plan\na &lt; b &amp;&amp; c"), "{}", shown.raw);
    assert_eq!((shown.username.as_str(), shown.icon.as_deref()), ("Lea", Some("https://x.test/lea.png")));
}

#[tokio::test]
async fn only_listed_people_are_pinged() {
    let scene = Scene::new().await;
    scene.fake.user("sam");
    let ping = |name: &str, id| Ping { name: name.parse().unwrap(), account: AccountId::new(SurfaceKind::Slack, id) };
    let pings = vec![ping("ana", "UANA"), ping("rio", "U1><!channel")];
    let text = "@ana: stop using @everyone, @here, <!channel>, <@USAM>, @sam, @rio and `<!here> @ana`";
    let post = Post { pings, ..scene.post(text) };

    let shown = scene.show(&post).await;
    assert_eq!((shown.text.as_str(), shown.pings), (text, vec!["ana".to_owned()]));

    scene.slack.edit(&shown.ts, &Post { text: text::escape("<!everyone>"), ..post }).await.unwrap();
    let edited = scene.fake.posts().remove(0);
    assert_eq!((edited.text.as_str(), edited.pings), ("<!everyone>", vec![]));
}

#[tokio::test]
async fn awkward_text_within_the_limit_is_delivered() {
    let scene = Scene::new().await;
    let limit = scene.slack.limit();
    for (filler, letter) in [("<語", '語'), ("🙂&", '🙂'), ("# h\n", 'h')] {
        let text: String = filler.chars().cycle().take(limit).collect();
        let shown = scene.show(&scene.post(&text)).await;
        assert_eq!(shown.text.matches(letter).count(), text.matches(letter).count(), "{filler}");
    }
    let brackets = scene.show(&scene.post(&"<a".repeat(limit / 2))).await;
    assert_eq!(brackets.raw["blocks"][0]["type"], "markdown");
}

#[tokio::test]
async fn an_edit_can_take_the_buttons_away() {
    let scene = Scene::new().await;
    let buttons = vec![button(&"long ".repeat(20), "stop W-1"); 30];
    let shown = scene.show(&Post { buttons, ..scene.post("Running") }).await;
    assert_eq!((shown.buttons.len(), shown.buttons[0].style.as_deref()), (30, Some("primary")));

    scene.slack.edit(&shown.ts, &scene.post("Stopped")).await.unwrap();

    assert_eq!(scene.fake.transcript(), "#general Minga: Stopped\n");
    assert_eq!(scene.fake.posts()[0].edits, 1);
}

#[tokio::test]
async fn failures_say_whether_to_wait_look_or_give_up() {
    let scene = Scene::new().await;
    let outcome = async |fault| {
        scene.fake.fail_once("chat.postMessage", fault);
        scene.slack.send(&scene.post("hi")).await.unwrap_err()
    };
    assert_eq!(outcome(Fault::RateLimit(7)).await, SendError::Wait(Duration::from_secs(7)));
    assert!(matches!(outcome(Fault::Unavailable).await, SendError::Unknown(_)));
    assert!(matches!(outcome(Fault::Error("fatal_error")).await, SendError::Unknown(_)));
    assert!(
        matches!(outcome(Fault::Error("token_revoked")).await, SendError::Rejected(why) if why.contains("SLACK_BOT"))
    );
    assert_eq!(scene.fake.calls("chat.postMessage"), 4);

    let elsewhere = Post { place: place(&scene.fake.channel_without_app("random"), None), ..scene.post("hi") };
    let fix = "Minga is not in slack:CRANDOM. Type /invite @Minga there.";
    assert_eq!(scene.slack.send(&elsewhere).await, Err(SendError::Rejected(fix.into())));
}

#[tokio::test]
async fn a_call_that_hangs_has_an_unknown_outcome() {
    let scene = Scene::with_timing(Timing { request: Duration::from_millis(50), ..Timing::default() }).await;
    scene.fake.fail_once("chat.postMessage", Fault::Withhold);

    assert!(matches!(soon(scene.slack.send(&scene.post("hi"))).await, Err(SendError::Unknown(_))));
}

#[tokio::test]
async fn finds_a_post_whose_response_never_came() {
    let scene = Scene::new().await;
    let Scene { fake, ana, general, slack, .. } = &scene;
    let parent = fake.say(ana, general, "a thread");
    for thread in [None, Some(parent.as_str())] {
        let post = Post { place: place(general, thread), ..scene.post("once") };
        let copy = json!({ "thread_ts": thread, "metadata": { "event_payload": { "key": post.key } } });
        let chatter = || (0..20).for_each(|_| drop(fake.other_bot_says(general, "a copied key", copy.clone())));
        chatter();
        assert_eq!(slack.find(&post).await, Ok(None));

        fake.fail_once("chat.postMessage", Fault::Withhold);
        tokio::select! {
            outcome = slack.send(&post) => panic!("the response is withheld, yet: {outcome:?}"),
            () = fake.wait_for_withheld() => chatter(),
        }

        assert_eq!(slack.find(&post).await, Ok(Some(fake.posts().pop().unwrap().ts)));
    }
}

#[tokio::test]
async fn a_private_answer_goes_where_its_reader_will_see_it() {
    let scene = Scene::new().await;
    let Scene { fake, ana, general, .. } = &scene;
    let top = fake.say(ana, general, "!minga needs");
    let answer = Post { only_for: Some(account(ana)), place: place(general, Some(&top)), ..scene.post("**None**") };
    assert_eq!(scene.show(&answer).await.to_string(), "#general Minga, only for ana: **None**");

    fake.reply(ana, general, &top, "!minga needs");

    assert_eq!(scene.show(&answer).await.to_string(), "#general (thread) Minga, only for ana: **None**");
}

#[tokio::test]
async fn a_command_outside_the_apps_channels_is_still_answered() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, slack, .. } = &scene;
    fake.slash(ana, &fake.channel_without_app("random"), "status");
    let [Inbound { place, event: Event::Command { reply_token, .. }, .. }] = &scene.received().await[..] else {
        panic!("expected one command");
    };
    let public = Post { place: place.clone(), reply_token: reply_token.clone(), ..scene.post("**Idle** <!here>") };

    slack.send(&Post { only_for: Some(account(ana)), ..public.clone() }).await.unwrap();
    assert!(matches!(slack.send(&public).await, Err(SendError::Rejected(_))));

    assert_eq!(fake.posts().len(), 2);
    for shown in fake.posts() {
        assert!(shown.text.starts_with("Idle <!here>") && shown.text.contains("/invite @Minga"), "{shown}");
        assert_eq!((shown.only_for.as_ref(), shown.pings), (Some(ana), vec![]));
    }
}

#[tokio::test]
async fn a_response_url_on_another_server_is_not_followed() {
    let (scene, other) = (Scene::new().await, Scene::listening().await);
    other.fake.slash(&other.ana, &other.general, "status");
    let Event::Command { reply_token, .. } = other.received().await.remove(0).event else { panic!("not a command") };
    let place = place(&scene.fake.channel_without_app("random"), None);

    let sent =
        scene.slack.send(&Post { place, reply_token, only_for: Some(account(&scene.ana)), ..scene.post("hi") }).await;

    assert!(matches!(sent, Err(SendError::Rejected(_))));
    assert_eq!(other.fake.transcript(), "");
}

#[tokio::test]
async fn knows_what_people_are_called() {
    let scene = Scene::new().await;

    assert_eq!(scene.slack.name_of(&account(&scene.ana)).await.as_deref(), Some("ana"));
    assert_eq!(scene.slack.name_of(&AccountId::new(SurfaceKind::Slack, "UNOBODY")).await, None);
}
