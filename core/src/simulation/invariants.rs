//! The promises, checked from the journal and the tables, and not through the code that keeps them.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{PROJECT, Played};
use crate::{
    cards,
    ctx::Ctx,
    ids::{EntryId, LeaseId, Name, Thing, WakeId},
    journal::same,
    store::{
        inbox::EventState,
        items::{Item, ItemState},
        journal::{ActorKind, CREATED, Entry},
        leases::Job,
        milestones::Lane,
        wakes::Wake,
    },
    wakes::Cause,
};

type Check = Result<(), String>;

macro_rules! promise {
    ($holds:expr, $($text:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($text)+));
        }
    };
}

#[derive(Default)]
pub struct Auditor {
    /// Each thing's fields, as the journal alone has them.
    replayed: HashMap<Thing, Value>,
    read_up_to: EntryId,
    /// The wakes after the last step, and whether each still stood.
    wakes: HashMap<WakeId, (Wake, bool)>,
    /// The turns that have woken an agent since a person last acted.
    links: HashSet<(LeaseId, Name)>,
}

impl Auditor {
    pub async fn check(&mut self, ctx: &Ctx, played: &Played) -> Check {
        promise!(ctx.db.count_events(EventState::Parked).await.unwrap() == 0, "an event was parked");
        let items = ctx.db.items(PROJECT).await.unwrap();
        self.read_journal(ctx).await?;
        self.journal_replays(ctx, &items).await?;
        self.wakes_are_accounted_for(ctx, played).await?;
        if let Played::Began(Some(lease)) = played {
            promise!(
                !ctx.team.agent(&lease.agent).unwrap().paused,
                "something started while @{} was paused",
                lease.agent
            );
        }
        for item in &items {
            promise!(item.attempts.idle <= 5 && item.attempts.recent <= 20, "{} had too many attempts", item.id);
            promise!(self.is_looked_after(ctx, item).await, "{} has stalled silently: {item:?}", item.id);
        }
        Ok(())
    }

    async fn read_journal(&mut self, ctx: &Ctx) -> Check {
        let read_up_to = self.read_up_to;
        for entry in
            ctx.db.latest(PROJECT, None, None, 400).await.unwrap().into_iter().filter(|entry| entry.id > read_up_to)
        {
            let fields = self.replayed.entry(entry.thing.clone()).or_insert(json!({}));
            promise!(
                entry.actor_kind != ActorKind::Agent || !takes_a_person(&entry, fields),
                "an agent did this by itself: {entry:?}"
            );
            (fields[&entry.field], self.read_up_to) = (entry.after.0, entry.id);
        }
        Ok(())
    }

    async fn journal_replays(&self, ctx: &Ctx, items: &[Item]) -> Check {
        let (milestones, routines) =
            (ctx.db.milestones(PROJECT).await.unwrap(), ctx.db.routines(PROJECT).await.unwrap());
        let rows = (items.iter().map(|item| (Thing::Item(item.id), json!(item))))
            .chain(milestones.iter().map(|milestone| (Thing::Milestone(milestone.id), json!(milestone))))
            .chain(routines.iter().map(|routine| (Thing::Routine(routine.id), json!(routine))))
            .chain(ctx.team.agents.iter().map(|agent| (Thing::Agent(agent.name.clone()), json!(agent))))
            .chain([(Thing::Project, json!(ctx.project))]);
        for (thing, row) in rows {
            for (field, value) in row.as_object().unwrap() {
                promise!(same(value, &self.replayed[&thing][field]), "the journal has another {field} for {thing}");
            }
        }
        Ok(())
    }

    async fn wakes_are_accounted_for(&mut self, ctx: &Ctx, played: &Played) -> Check {
        let mut now = HashMap::new();
        for agent in &ctx.team.agents {
            for wake in ctx.db.wakes(PROJECT, &agent.name).await.unwrap() {
                let stands = wake.cause.stands(ctx, &agent.name, wake.lease.map(|_| wake.seq)).await.unwrap();
                now.insert(wake.id, (wake, stands));
            }
        }
        for (wake, stood) in self.wakes.values().filter(|(wake, _)| !now.contains_key(&wake.id)) {
            let explained = match played {
                Played::Began(_) => !stood,
                Played::Ended(lease) => {
                    wake.lease == Some(lease.id) && ctx.db.broken_lease(lease.id).await.unwrap().is_none()
                }
                Played::Person(line) => {
                    (line.contains("stop C-") || line.contains("reject C-")) && (wake.held || wake.failures > 0)
                }
                Played::Other => false,
            };
            promise!(explained, "a wake was lost: {wake:?}");
        }
        match played {
            Played::Person(_) => self.links.clear(),
            Played::Ended(lease) if lease.job == Job::Turn => {
                let new =
                    now.values().map(|(wake, _)| wake).filter(|wake| !self.wakes.contains_key(&wake.id) && !wake.held);
                let links = new.filter(|wake| {
                    matches!(
                        *wake.cause,
                        Cause::Ask { .. } | Cause::Changed { .. } | Cause::Triage { .. } | Cause::SpecChanged { .. }
                    )
                });
                self.links.extend(links.map(|wake| (lease.id, wake.agent.clone())));
            }
            _ => {}
        }
        self.wakes = now;
        promise!(self.links.len() < 4, "agents woke each other four times in a row");
        Ok(())
    }

    async fn is_looked_after(&self, ctx: &Ctx, item: &Item) -> bool {
        let in_now = match item.milestone {
            Some(milestone) => ctx.get(milestone).await.unwrap().lane == Lane::Now,
            None => item.state == ItemState::Triage,
        };
        let (thing, agent) = (Thing::Item(item.id), ctx.team.agent_of(item));
        let has_card = cards::open(ctx).await.unwrap().iter().any(|card| card.subject.concerns(&thing));
        let has_run = ctx.db.held_leases().await.unwrap().iter().any(|lease| lease.item == Some(item.id));
        match item.state {
            ItemState::Running => has_run,
            ItemState::Approval => has_card,
            ItemState::Triage | ItemState::Review | ItemState::Blocked if in_now => {
                let last = ctx.db.latest(PROJECT, Some(&thing), Some("state"), 1).await.unwrap().remove(0);
                let waits_for_person = last.by_person() && *last.before == "running"
                    || item.suggested
                    || item.attempts.exhausted().is_some()
                    || item.owner.as_str() == "bo"
                    || item.assignee.is_some();
                let paused = agent.paused || ctx.lineage(item.clone()).await.unwrap().iter().any(|item| item.paused);
                has_card || waits_for_person || paused || self.wakes.values().any(|(wake, _)| wake.agent == agent.name)
            }
            _ => true,
        }
    }
}

/// Whether an entry is of a change that no agent may make by itself, given the thing as it was.
fn takes_a_person(entry: &Entry, before: &Value) -> bool {
    let (field, after) = (entry.field.as_str(), &*entry.after);
    let in_review = before["state"] == "review" || before["state"] == "approval";
    let is_a_persons = before["owner"] == "bo" || !before["assignee"].is_null();
    let has_checks = before["checks"].as_array().is_some_and(|checks| !checks.is_empty());
    match entry.thing {
        Thing::Project | Thing::Routine(_) | Thing::Person(_) | Thing::Channel(_) => true,
        Thing::Agent(_) => field != "notes",
        Thing::Item(_) => match field {
            CREATED | "comment" | "review" | "blocker" | "approval" => false,
            "owner" | "assignee" if *after == "bo" => true,
            "publishes" if *after == false => true,
            "checks" if in_review => true,
            // A verdict, or a stopped run.
            "state"
                if before["state"] == "review" && *after != "cancelled"
                    || before["state"] == "running" && *after == "blocked" =>
            {
                *after == "done" && before["publishes"] == true
            }
            "state"
                if *after == "done"
                    && (in_review || before["publishes"] == true || has_checks && before["container"] != true) =>
            {
                true
            }
            _ => is_a_persons,
        },
        _ => false,
    }
}
