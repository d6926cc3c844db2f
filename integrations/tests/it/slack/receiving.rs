use minga_core::ports::surface::Surface;
use serde_json::json;

use super::*;

#[tokio::test]
async fn the_twins_of_a_mention_are_one_event() {
    let scene = Scene::listening().await;
    let sam = scene.fake.user("sam");
    let ts = scene.fake.say(&scene.ana, &scene.general, "@minga is a < b && c? Ask @sam or https://x.test/?a&b");

    let [message, app_mention] = scene.received().await.try_into().unwrap();
    assert_eq!(message, app_mention);
    let text = format!("@minga is a < b && c? Ask <@{}> or https://x.test/?a&b", sam.id);
    assert_eq!((message.from, message.event), (account(&scene.ana), Event::Message { id: ts, text }));
}

#[tokio::test]
async fn an_answer_belongs_in_the_thread_except_in_a_direct_message() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, general, .. } = &scene;
    let dm = fake.dm(ana);
    for channel in [general, &dm] {
        let top = fake.say(ana, channel, "top");
        fake.reply(ana, channel, &top, "below");
    }

    let received = scene.received().await;
    let id = |nth: usize| match &received[nth].event {
        Event::Message { id, .. } => Some(id.as_str()),
        _ => None,
    };
    let places: Vec<_> = received.iter().map(|inbound| (inbound.place.clone(), inbound.direct)).collect();
    let in_general = (place(general, id(0)), false);
    assert_eq!(places, [in_general.clone(), in_general, (place(&dm, None), true), (place(&dm, id(2)), true)]);
}

#[tokio::test]
async fn only_peoples_words_become_events() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, general, slack, .. } = &scene;
    let own = slack.send(&scene.post("mine")).await.unwrap();
    slack.edit(&own, &scene.post("mine, edited")).await.unwrap();
    fake.other_bot_says(general, "@minga ping", json!({}));
    let same = json!({ "user": ana.id, "ts": "1.1", "text": "see the link" });
    let events = [
        json!({ "type": "message", "subtype": "channel_join", "user": ana.id, "ts": "1.2", "text": "joined" }),
        json!({ "type": "message", "user": "USLACKBOT", "ts": "1.3", "text": "Reminder" }),
        json!({ "type": "message", "subtype": "message_changed", "ts": "1.4", "message": same, "previous_message": same }),
        json!({ "type": "message", "ts": 15 }),
        json!({ "type": "reaction_added", "user": ana.id }),
        json!({ "type": "message", "subtype": "file_share", "user": ana.id, "ts": "1.6", "text": "look", "files": [7] }),
    ];
    events.into_iter().for_each(|event| drop(fake.send_event(general, event)));

    assert_eq!(scene.texts().await, ["look"]);
}

#[tokio::test]
async fn edits_and_deletions_name_their_message() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, general, .. } = &scene;
    let id = fake.say(ana, general, "one");
    fake.edit(general, &id, "two");
    fake.edit(general, &id, "@minga three");
    fake.delete(general, &id);
    let (old, new) = (json!({ "user": ana.id, "ts": "1.1" }), json!({ "subtype": "tombstone", "ts": "1.1" }));
    let change = "message_changed";
    fake.send_event(
        general,
        json!({ "type": "message", "subtype": change, "ts": "1.2", "message": new, "previous_message": old }),
    );

    let received = scene.received().await;
    let edited = |text: &str| Event::Edited { id: id.clone(), text: text.into() };
    let deleted = |id: &str| Event::Deleted { id: id.into() };
    let events: Vec<_> = received[1..].iter().map(|inbound| inbound.event.clone()).collect();
    assert_eq!(events, [edited("two"), edited("@minga three"), deleted(&id), deleted("1.1")]);
    assert!(received[..4].iter().all(|inbound| inbound.place == place(general, Some(&id))));
    assert_eq!(received.iter().map(|inbound| &inbound.key).collect::<std::collections::HashSet<_>>().len(), 5);
}

#[tokio::test]
async fn a_command_arrives_without_its_slash() {
    let scene = Scene::listening().await;
    scene.fake.slash(&scene.ana, &scene.general, "/minga add R&D");
    scene.fake.slash(&scene.ana, &scene.general, "/minga add R&D");

    let [first, second] = scene.received().await.try_into().unwrap();
    assert!(matches!(&first.event, Event::Command { line, reply_token: Some(_) } if line == "add R&D"), "{first:?}");
    assert_eq!(first.place, place(&scene.general, None));
    assert_ne!(first.key, second.key);
}

#[tokio::test]
async fn a_press_carries_its_command_project_and_place() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, general, slack, .. } = &scene;
    let card = Post { buttons: vec![button("Answer", "answer C-1 at 9:30")], ..scene.post("When?") };
    let top = slack.send(&card).await.unwrap();
    slack.send(&Post { place: place(general, Some(&top)), ..card }).await.unwrap();
    let sam = fake.user("sam");
    fake.press(ana, &fake.posts()[0], "Answer");
    fake.press(&sam, &fake.posts()[1], "Answer");

    let [first, second] = scene.received().await.try_into().unwrap();
    let Event::Press { command, project, reply_token: Some(_) } = first.event else { panic!("not a press") };
    assert_eq!((command.as_str(), project), ("answer C-1 at 9:30", ProjectId(7)));
    assert_eq!((first.from, first.place), (account(ana), place(general, None)));
    assert_eq!((second.from, second.place), (account(&sam), place(general, Some(&top))));
    assert_ne!(first.key, second.key);
}

#[tokio::test]
async fn a_burst_shares_a_commit_and_is_acknowledged_after_it() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, general, inbox, .. } = &scene;
    inbox.0.send_modify(|record| record.held = true);
    let lines: Vec<String> = (0..100).map(|nth| format!("line {nth}")).collect();
    let first = fake.say(ana, general, &lines[0]);
    inbox.wait_for_attempts(1).await;
    lines[1..].iter().for_each(|line| drop(fake.say(ana, general, line)));
    // This needs no commit, so its acknowledgement shows that all before it has been read.
    fake.wait_for_ack(&fake.other_bot_says(general, "marker", json!({}))).await;
    assert!(!fake.is_acked(&first));

    inbox.0.send_modify(|record| record.held = false);

    assert_eq!(scene.texts().await, lines);
    assert_eq!(inbox.0.borrow().commits.iter().map(Vec::len).collect::<Vec<_>>(), [1, 99]);
}

#[tokio::test]
async fn a_flood_arrives_whole_and_in_order() {
    let scene = Scene::listening().await;
    let lines: Vec<String> = (0..2_000).map(|nth| format!("line {nth}")).collect();
    lines.iter().for_each(|line| drop(scene.fake.say(&scene.ana, &scene.general, line)));

    assert_eq!(scene.texts().await, lines);
}

#[tokio::test]
async fn what_was_not_stored_is_not_acknowledged() {
    let scene = Scene::listening().await;
    let Scene { fake, ana, general, inbox, .. } = &scene;
    inbox.0.send_modify(|record| record.failures_left = 1);
    let lost = fake.say(ana, general, "first");
    inbox.wait_for_attempts(1).await;
    fake.wait_for_ack(&fake.say(ana, general, "second")).await;
    assert!(!fake.is_acked(&lost));

    fake.redeliver();

    assert_eq!(scene.texts().await, ["second", "first"]);
}
