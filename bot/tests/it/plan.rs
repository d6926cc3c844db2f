//! The plan from the shell, with no bot running.

use serde_json::json;

use crate::scene::{Host, has};

async fn project(commands: &[&str]) -> Host {
    let host = Host::new().await;
    for command in ["project new kiosk"].iter().chain(commands) {
        host.shell(command).await;
    }
    host
}

#[tokio::test]
async fn json_has_the_documented_shape() {
    let host = project(&["brief set Sell tickets.", "goal add Sell", "milestone add Launch --goal g1"]).await;
    assert_eq!(host.json("add Ana’s “big” logo --check It is red --check It is round").await["ref"], "I-1");
    host.shell("comment I-1 Don't rush.").await;

    let plan = host.json("plan").await;
    let seen = [&plan["brief"], &plan["goals"][0]["ref"], &plan["milestones"][0]["lane"], &plan["items"][0]["state"]];
    assert_eq!(json!(seen), json!(["Sell tickets.", "G-1", "next", "triage"]));
    let item = host.json("show i-1").await;
    let fields = [
        "ref",
        "title",
        "spec",
        "checks",
        "paused",
        "owner",
        "assignee",
        "milestone",
        "attempts",
        "comments",
        "outputs",
    ];
    let comments = json!([{ "author": "ana", "text": "Don't rush." }]);
    let expected =
        json!(["I-1", "Ana’s “big” logo", "", ["It is red", "It is round"], false, "lea", null, null, 0, comments, []]);
    assert_eq!(json!(fields.map(|field| item.get(field).unwrap())), expected);
    let status = host.json("status").await;
    let agent = ["name", "level", "paused", "waiting_wakes"].map(|field| &status["agents"][0][field]);
    assert_eq!(json!([agent, status["workers"], status["unsent"]]), json!([["lea", "act", false, 4], [], 0]));
    assert_eq!(status["surfaces"], json!([{ "name": "terminal", "connected": false }]));
}

#[tokio::test]
async fn a_child_follows_its_parent() {
    let host = project(&[
        "milestone add One",
        "milestone add Two",
        "add Box --milestone M-1",
        "add Lid --parent I-1",
        "add Knob --parent I-2",
    ])
    .await;
    host.shell("move I-1 M-2").await;
    assert_eq!(host.json("show I-3").await["milestone"], "M-2");
    assert_eq!(host.json("show I-1").await["waits_for"], "the items inside it");
    assert_eq!(host.refused("done I-1").await, "I-1 still holds I-2 and I-3. Close or cancel them first.");
    has(&host.refused("done M-2").await, "M-2 still holds I-1, I-2 and I-3.");

    host.shell("add Paint --milestone M-1 --after I-3").await;
    assert_eq!(
        host.shell("cancel M-2").await,
        "- Cancelled I-1 “Box”\n- Cancelled I-2 “Lid”\n- Cancelled I-3 “Knob”\n- Blocked I-4 “Paint”\n- Closed M-2 “Two”"
    );
    has(&host.refused("reopen I-3").await, "inside I-2, which is closed");
    host.shell("reopen I-1").await;
    assert_eq!(host.state("I-1").await, "triage");
}

#[tokio::test]
async fn cycles_are_refused() {
    let host = project(&["add A", "add B --after I-1", "add C --after I-1, I-2", "add D --parent I-3"]).await;
    let before = host.json("log").await;
    for line in [
        "edit I-1 --after I-1",
        "edit I-1 --after I-3",
        "edit I-1 --after I-4",
        "edit I-4 --after I-3",
        "edit I-2 --parent I-3",
        "edit I-3 --parent I-4",
    ] {
        has(&host.refused(line).await, "itself");
    }
    assert_eq!(host.json("log").await, before);
}

#[tokio::test]
async fn the_journal_has_who_where_and_each_field() {
    let host = project(&["add Logo --due 2031-03-01"]).await;
    host.shell("edit I-1 --due none --urgent").await;
    host.shell("edit I-1 --urgent=no").await;
    let log = host.json("log I-1").await;
    let entries = log.as_array().unwrap().iter().rev().take(3).rev();
    let entries: Vec<_> =
        entries.map(|entry| json!(["actor", "via", "field", "before", "after"].map(|key| &entry[key]))).collect();
    let expected = json!([
        ["ana", "terminal", "due", "2031-03-01", null],
        ["ana", "terminal", "urgent", false, true],
        ["ana", "terminal", "urgent", true, false],
    ]);
    assert_eq!(json!(entries), expected);
}

#[tokio::test]
async fn commands_are_understood_as_people_type_them() {
    let mut host =
        project(&["goal add Sell", "kpi add Weekly users --goal G-1", "kpi record weekly USERS -1.5", "pause all"])
            .await;
    assert_eq!(host.json("kpi show Weekly users").await["numbers"], json!([{ "value": -1.5, "provisional": false }]));
    assert_eq!(host.json("status").await["agents"][0]["paused"], true);

    host.variables.push(("OPENAI_API_KEY", "sk-made-up-for-this-test".into()));
    host.shell("add Rotate sk-made-up-for-this-test").await;
    host.variables.clear();
    assert_eq!(host.json("show I-1").await["title"], "Rotate [secret]");
    host.shell("cancel I-1").await;
    assert_eq!(host.refused("add Deploy --after I-1").await, "I-1 is cancelled, so nothing can come after it.");
}
