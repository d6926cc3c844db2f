//! The same tests for both engines. Those for PostgreSQL need `MINGA_TEST_POSTGRES`, the URL of a server.

use sea_orm::ConnectionTrait;
use serde_json::json;

use super::{
    agents::Agent,
    inbox::EventState,
    items::{Item, ItemState},
    journal::Entry,
    leases::Lease,
    milestones::{Lane, Milestone},
    outbox::{Outgoing, PostState},
    projects::Project,
    usage::Spending,
    wakes::Wake,
    *,
};
use crate::{
    ids::*,
    ports::surface::{Event, Inbound, Place},
    time::Time,
    wakes::Cause,
};

macro_rules! on_both_engines {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(super::Location::Sqlite(folder.path().join("a ?#% b.db"))).await;
            }
        )+}

        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $test() {
                super::$test(super::new_postgres().await).await;
            }
        )+}
    };
}

on_both_engines!(
    only_what_is_committed_is_there_after_reopening,
    writers_take_turns,
    an_event_is_stored_once_and_commands_overtake,
    the_journal_says_who_changed_a_field_since,
    search_takes_text_literally_in_any_case,
    the_scheduler_sees_what_may_start,
    a_fencing_number_is_never_used_twice,
    each_place_offers_its_oldest_post,
    a_newer_schema_is_refused,
);

async fn new_postgres() -> Location {
    let (server, name) =
        (std::env::var("MINGA_TEST_POSTGRES").unwrap(), format!("test_{}", uuid::Uuid::new_v4().simple()));
    let admin = Database::connect(format!("{server}/postgres")).await.unwrap();
    admin.execute_unprepared(&format!("CREATE DATABASE {name}")).await.unwrap();
    Location::Postgres(format!("{server}/{name}"))
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn channel(text: &str) -> ChannelId {
    text.parse().unwrap()
}

/// A store with one project, and a transaction on it.
async fn open(location: &Location) -> (Store, Db, ProjectId) {
    let store = Store::open(location).await.unwrap();
    let db = store.write().await.unwrap();
    let project = db.insert(Project { name: name("kiosk"), ..Default::default() }).await.unwrap();
    (store, db, project)
}

fn item(project: ProjectId, number: i64, title: &str) -> Item {
    Item { project, id: ItemRef(number), title: title.into(), owner: name("lea"), ..Default::default() }
}

async fn only_what_is_committed_is_there_after_reopening(location: Location) {
    let (store, db, project) = open(&location).await;
    let kept = Item {
        checks: Packed(vec!["日本語 '\"".into()]),
        due: "2031-03-01".parse().ok(),
        urgent: true,
        ..item(project, 1, "Kept")
    };
    db.insert(kept.clone()).await.unwrap();
    let mark = db.mark().await.unwrap();
    db.insert(item(project, 2, "Rewound")).await.unwrap();
    db.rewind(mark).await.unwrap();
    db.commit().await.unwrap();
    store.write().await.unwrap().insert(item(project, 3, "Dropped")).await.unwrap();

    let db = Store::open(&location).await.unwrap().read().await.unwrap();
    assert_eq!((db.items(project).await.unwrap(), db.next_item(project).await.unwrap()), (vec![kept], ItemRef(2)));
}

async fn writers_take_turns(location: Location) {
    let (store, db, project) = open(&location).await;
    db.commit().await.unwrap();
    // Two stores are two processes, as far as the database can tell.
    let stores = [Arc::new(store), Arc::new(Store::open(&location).await.unwrap())];
    let mut writers = tokio::task::JoinSet::new();
    for store in (0..20).map(|index| stores[index % 2].clone()) {
        writers.spawn(async move {
            let db = store.write().await.unwrap();
            let seq = db.advance(project).await.unwrap().unwrap().seq;
            let id = db.next_item(project).await.unwrap();
            db.insert(item(project, id.0, "")).await.unwrap();
            db.spend(Spending { project, agent: name("lea"), tokens: 1, ..Default::default() }).await.unwrap();
            db.commit().await.unwrap();
            (seq.0, id.0)
        });
    }
    let mut numbers = writers.join_all().await;
    numbers.sort();
    assert_eq!(numbers, (1..=20).map(|number| (number, number)).collect::<Vec<_>>());
    assert_eq!(
        stores[0].read().await.unwrap().spending_since(project, Default::default()).await.unwrap()[0].tokens,
        20
    );
}

async fn an_event_is_stored_once_and_commands_overtake(location: Location) {
    let (_store, db, _) = open(&location).await;
    let event = |rank, key: &str| {
        let (place, event) = (Place { channel: channel("slack:C1"), thread: None }, Event::Deleted { id: key.into() });
        (rank, Inbound { key: key.into(), from: AccountId::shell(), place, direct: false, event })
    };
    db.add_events(vec![event(1, "a"), event(1, "a"), event(1, "b"), event(0, "c")], Time(0)).await.unwrap();
    let waiting = db.waiting_events(9).await.unwrap();
    assert_eq!(waiting.iter().map(|(_, event)| &event.key).collect::<Vec<_>>(), ["c", "a", "b"]);

    db.settle_events(waiting.iter().map(|(id, _)| *id).collect(), EventState::Applied).await.unwrap();
    db.add_events(vec![event(1, "b")], Time(0)).await.unwrap();
    assert_eq!(db.waiting_events(9).await.unwrap(), []);
}

async fn the_journal_says_who_changed_a_field_since(location: Location) {
    let (_store, db, project) = open(&location).await;
    let entry = |(seq, actor, item, field): (i64, &str, i64, &str)| Entry {
        id: EntryId(0),
        project,
        seq: Seq(seq),
        at: Time(0),
        actor_kind: Default::default(),
        actor: actor.into(),
        via: None,
        lease: None,
        card: None,
        undo: None,
        why: String::new(),
        thing: Thing::Item(ItemRef(item)),
        field: field.into(),
        before: Packed(json!(null)),
        after: Packed(json!(seq)),
    };
    let entries = [(1, "lea", 1, "title"), (2, "ana", 1, "title"), (3, "bo", 1, "due"), (4, "cy", 2, "title")];
    db.append(entries.map(entry).into()).await.unwrap();
    for (field, expected) in [(Some("title"), vec!["ana"]), (None, vec!["ana", "bo"])] {
        let changes = db.changes(project, &Thing::Item(ItemRef(1)), field, Seq(1)).await.unwrap();
        assert_eq!(changes.iter().map(|entry| &entry.actor).collect::<Vec<_>>(), expected);
    }
}

async fn search_takes_text_literally_in_any_case(location: Location) {
    let (_store, db, project) = open(&location).await;
    for (title, number) in ["100% done", "100 done", "a_b!", "axb!", "Über LOGO"].into_iter().zip(1..) {
        db.insert(item(project, number, title)).await.unwrap();
    }
    for (text, expected) in [("0% D", "100% done"), ("a_b!", "a_b!"), ("Über logo", "Über LOGO")] {
        let found = db.search_items(project, text, 9).await.unwrap();
        assert_eq!(found.iter().map(|item| &item.title).collect::<Vec<_>>(), [expected]);
    }
}

async fn the_scheduler_sees_what_may_start(location: Location) {
    let (_store, db, project) = open(&location).await;
    for (number, lane) in [(1, Lane::Now), (2, Lane::Next)] {
        db.insert(Milestone { project, id: MilestoneRef(number), lane, ..Default::default() }).await.unwrap();
    }
    let ready =
        |number| Item { state: ItemState::Ready, milestone: Some(MilestoneRef(1)), ..item(project, number, "") };
    let later = Item { milestone: Some(MilestoneRef(2)), ..ready(2) };
    for item in [ready(1), later, Item { paused: true, ..ready(3) }, Item { urgent: true, ..ready(4) }] {
        db.insert(item).await.unwrap();
    }
    assert_eq!(db.items_for_workers().await.unwrap(), [(project, ItemRef(4)), (project, ItemRef(1))]);

    for (agent, paused) in [("lea", false), ("rio", true)] {
        db.insert(Agent { project, name: name(agent), keeper: name("ana"), paused, ..Default::default() })
            .await
            .unwrap();
        for (at, by_person, held) in [(1, false, false), (2, true, false), (3, false, false), (4, true, true)] {
            let (agent, cause) = (name(agent), Packed(Cause::Triage { item: ItemRef(1) }));
            let wake = Wake {
                id: WakeId(0),
                project,
                agent,
                cause,
                by_person,
                at: Time(at),
                seq: Seq(0),
                lease: None,
                reminded: false,
                held,
                failures: 0,
                suspect: false,
            };
            db.add_wake(wake).await.unwrap();
        }
    }
    let queue = wakes::Queue {
        project,
        agent: name("lea"),
        oldest: Time(1),
        newest: Time(3),
        newest_by_person: Some(Time(2)),
        retry_at: None,
    };
    assert_eq!(db.queues().await.unwrap(), [queue]);
}

async fn a_fencing_number_is_never_used_twice(location: Location) {
    let (_store, db, project) = open(&location).await;
    let lease = Lease { project, agent: name("lea"), item: Some(ItemRef(1)), ..Default::default() };
    let first = db.insert(lease.clone()).await.unwrap();
    db.end_lease(first).await.unwrap();
    let second = db.insert(lease).await.unwrap();
    assert!(second > first);
    assert_eq!(db.held_leases().await.unwrap().iter().map(|lease| lease.id).collect::<Vec<_>>(), [second]);
}

async fn each_place_offers_its_oldest_post(location: Location) {
    let (_store, db, project) = open(&location).await;
    let card = Thing::Card(CardRef(1));
    for (key, thread) in [("card", None), ("second", None), ("reply", Some("1.0"))] {
        let (thread, subject) = (thread.map(Into::into), (key == "card").then(|| card.clone()));
        let post = Outgoing {
            key: key.into(),
            project: Some(project),
            channel: channel("slack:C1"),
            thread,
            subject,
            ..Default::default()
        };
        db.add_post(post).await.unwrap();
    }
    let next = async || db.next_posts().await.unwrap().into_iter().map(|post| post.key).collect::<Vec<_>>();
    assert_eq!(next().await, ["card", "reply"]);
    db.amend_post(db.next_posts().await.unwrap()[0].id, |post| post.state = PostState::Sent).await.unwrap();
    assert_eq!(next().await, ["second", "reply"]);
    db.revise_posts(project, &card, |draft| draft.text = "Approved.".into()).await.unwrap();
    assert_eq!(next().await, ["card", "reply"]);
}

async fn a_newer_schema_is_refused(location: Location) {
    let (_store, db, _) = open(&location).await;
    db.tx().execute_unprepared("INSERT INTO seaql_migrations VALUES ('m9999_from_the_future', 0)").await.unwrap();
    db.commit().await.unwrap();
    assert!(Store::open(&location).await.is_err_and(|error| error.to_string().contains("m9999_from_the_future")));
}
