//! Times are microseconds since 1970, and structured values are JSON text, so that both engines store the same thing.

use sea_orm_migration::{prelude::*, schema::*};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for table in [team(), plan(), work(), mail()].concat() {
            manager.create_table(table).await?;
        }
        for (table, columns) in INDEXES {
            let mut index = Index::create();
            index.name(format!("{table}_by_{}", columns.join("_"))).table(*table);
            for column in *columns {
                index.col(*column);
            }
            manager.create_index(index).await?;
        }
        Ok(())
    }

    /// SQLite gets none by default, and a kill halfway would then leave a schema that can be neither used nor made.
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }
}

const INDEXES: &[(&str, &[&str])] = &[
    ("channels", &["id"]),
    ("people", &["slack"]),
    ("items", &["state", "project", "milestone"]),
    ("items", &["project", "milestone"]),
    ("items", &["project", "parent"]),
    ("items", &["errand"]),
    ("journal", &["project", "thing", "field", "id"]),
    ("journal", &["project", "id"]),
    ("wakes", &["project", "agent", "id"]),
    ("timers", &["at"]),
    ("workers", &["project", "item"]),
    ("cards", &["state", "project"]),
    ("inbox", &["state", "rank", "id"]),
    ("messages", &["channel", "thread", "id"]),
    ("messages", &["channel", "remote"]),
    ("outbox", &["state", "channel", "thread"]),
    ("outbox", &["project", "subject"]),
];

#[rustfmt::skip]
fn team() -> Vec<TableCreateStatement> {
    vec![
        table("projects", [
            big_pk_auto("id"), text_uniq("name"), big_integer("seq"), text("brief"), text_null("repo"),
            text_null("setup"), text("timezone"), double("budget_dollars"), big_integer("budget_tokens"),
            date_null("extended_on"), big_integer("extensions"), big_integer("chain"), big_integer("idle_turns"),
        ]),
        in_project("people", &["name"], [
            text("name"), text("role"), boolean("shell"), text_null("slack"), text_null("discord"),
            text_null("github"), boolean("removed"),
        ]),
        in_project("agents", &["name"], [
            text("name"), boolean("lead"), text_null("area"), text("mission"), text("instructions"), text("notes"),
            text("level"), boolean("paused"), text("keeper"), text("runs_on"), text_null("model"), text_null("icon"),
            boolean("retired"), boolean("resumed"), big_integer("failures"), big_integer_null("retry_at"), text("told"),
        ]),
        in_project("channels", &["id"], [text("id"), text("purpose"), text_null("agent")]),
        in_project("routines", &["id"], [
            big_integer("id"), text("agent"), text("cron"), text("text"), boolean("removed"), big_integer("fired"),
            big_integer("fired_at"),
        ]),
        in_project("codes", &["code"], [text("code"), text("person"), big_integer("expires")]),
    ]
}

#[rustfmt::skip]
fn plan() -> Vec<TableCreateStatement> {
    vec![
        in_project("goals", &["id"], [big_integer("id"), text("title"), boolean("active"), date_null("due")]),
        in_project("kpis", &["name"], [text("name"), big_integer("goal"), double_null("target"), boolean("removed")]),
        in_project("milestones", &["id"], [
            big_integer("id"), text("title"), text("lane"), big_integer_null("goal"), date_null("due"),
            boolean("closed"),
        ]),
        in_project("items", &["id"], [
            big_integer("id"), text("title"), text("spec"), text("checks"), text("state"), text("owner"),
            text_null("assignee"), big_integer_null("parent"), big_integer_null("milestone"), text("after"),
            text("inputs"), text_null("area"), date_null("due"), boolean("urgent"), boolean("publishes"),
            boolean("paused"), boolean("container"), text_null("blocker"), text_null("head"), text_null("review"),
            text_null("approval"), text_null("errand"), boolean("behind"), text("attempts"),
            boolean("suggested"),
        ]),
        in_project("outputs", &["item", "name"], [big_integer("item"), text("name"), blob("content")]),
        table("journal", [
            big_pk_auto("id"), big_integer("project"), big_integer("seq"), big_integer("at"), text("actor_kind"),
            text("actor"), text_null("via"), big_integer_null("lease"), big_integer_null("card"),
            big_integer_null("undo"), text("why"),
            text("thing"), text("field"), text("before"), text("after"),
        ]),
    ]
}

#[rustfmt::skip]
fn work() -> Vec<TableCreateStatement> {
    vec![
        table("wakes", [
            big_pk_auto("id"), big_integer("project"), text("agent"), text("cause"), boolean("by_person"),
            big_integer("at"), big_integer("seq"), big_integer_null("lease"), boolean("reminded"), boolean("held"),
                        big_integer("failures"), boolean("suspect"),
        ]),
        table("leases", [
            big_pk_auto("id"), big_integer("project"), text("job"), text("agent"), big_integer_null("item"),
            big_integer("slot"), big_integer("deadline"), text_null("stop"), boolean("broken"), text("turn"),
            text("woke"), text_null("result"),
        ]),
        in_project("workers", &["id"], [
            big_integer("id"), big_integer("item"), text("branch"), text("changes"), text("patch"), text("log"),
        ]),
        in_project("cards", &["id"], [
            big_integer("id"), text("agent"), text("title"), text("body"), text("reason"), text("subject"),
            text("effects"), text("waits_for"), text_null("place"), text("state"), text("outcome"),
            big_integer("seq"), big_integer("recall_at"),
        ]),
        in_project("timers", &["thing"], [text("thing"), big_integer("at")]),
        in_project("undos", &["id"], [big_integer("id"), text("deltas"), text_null("used_by")]),
        in_project("usage", &["day", "agent", "item"], [
            date("day"), text("agent"), big_integer("item"), big_integer("tokens"), big_integer("cache_reads"),
            double("dollars"), big_integer("unpriced_tokens"),
        ]),
    ]
}

#[rustfmt::skip]
fn mail() -> Vec<TableCreateStatement> {
    vec![
        table("inbox", [
            big_pk_auto("id"), text_uniq("key"), big_integer("at"), text("state"), big_integer("rank"),
            text_null("event"),
        ]),
        table("messages", [
            big_pk_auto("id"), big_integer("project"), text("channel"), text_null("thread"), text_null("remote"),
            text("author"), boolean("by_agent"), boolean("direct"), text("text"),
        ]),
        table("outbox", [
            big_pk_auto("id"), text("key"), big_integer_null("project"), text("channel"), text_null("thread"),
            text("draft"), text_null("subject"), big_integer_null("message"), text("state"), big_integer("revision"),
            big_integer("pieces"), text_null("remote"), big_integer("tries"), big_integer("at"),
            big_integer("not_before"), text_null("error"),
        ]),
    ]
}

fn table(name: &'static str, columns: impl IntoIterator<Item = ColumnDef>) -> TableCreateStatement {
    let mut table = Table::create();
    table.table(name);
    for column in columns {
        table.col(column);
    }
    table
}

/// A table whose rows are known by their project and `key`.
fn in_project(
    name: &'static str,
    key: &[&'static str],
    columns: impl IntoIterator<Item = ColumnDef>,
) -> TableCreateStatement {
    let mut primary = Index::create();
    for column in ["project"].iter().chain(key) {
        primary.col(*column);
    }
    table(name, [big_integer("project")].into_iter().chain(columns))
        .primary_key(&mut primary)
        .foreign_key(ForeignKey::create().from(name, "project").to("projects", "id"))
        .to_owned()
}
