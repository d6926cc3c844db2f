//! The plan as a whole.

use serde_json::{Value, json};

use super::{View, joined, listed, paragraphs, quote, titled};
use crate::{
    ctx::Ctx,
    error::{Result, refusal},
    ids::Thing,
    store::{
        goals::Goal,
        items::{Item, ItemState},
        journal::NUMBER,
        kpis::Kpi,
        milestones::Milestone,
    },
    text::{clip, escape},
};

pub async fn plan(ctx: &Ctx) -> Result<View> {
    let (db, project) = (&ctx.db, ctx.id());
    let (goals, mut milestones, items) =
        (db.goals(project).await?, db.milestones(project).await?, db.items(project).await?);
    let json = json!({
        "brief": ctx.project.brief,
        "goals": goals.iter().map(|goal| with_ref(goal.id, goal)).collect::<Vec<_>>(),
        "milestones": milestones.iter().map(|milestone| with_ref(milestone.id, milestone)).collect::<Vec<_>>(),
        "items": items.iter().map(|item| {
            json!({ "ref": item.id, "title": item.title, "state": item.state, "milestone": item.milestone, "parent": item.parent })
        }).collect::<Vec<_>>(),
    });

    let mut parts = vec![quote(&clip(&ctx.project.brief, 300)), listed("Goals", goal_lines(ctx, &goals).await?)];
    milestones.sort_by_key(|milestone| milestone.lane);
    for milestone in milestones.iter().filter(|milestone| !milestone.closed) {
        let inside =
            || items.iter().filter(|item| item.milestone == Some(milestone.id) && item.state != ItemState::Cancelled);
        let done = inside().filter(|item| item.state == ItemState::Done).count();
        let open: String =
            inside().filter(|item| item.state.is_open()).map(|item| format!("\n- {}", item_line(item))).collect();
        parts.push(format!("**{}** · {done} of {} done{open}", milestone_line(milestone), inside().count()));
    }
    parts.push(listed(
        "Triage",
        items.iter().filter(|item| item.milestone.is_none() && item.state.is_open()).map(item_line),
    ));
    let text = Some(paragraphs(parts)).filter(|text| !text.is_empty());
    Ok(View::new(text.unwrap_or_else(|| "Nothing is planned.".into()), json))
}

/// The active goals and the open milestones, without their items.
pub async fn outline(ctx: &Ctx) -> Result<String> {
    let mut milestones = ctx.db.milestones(ctx.id()).await?;
    milestones.sort_by_key(|milestone| milestone.lane);
    let milestones = milestones.iter().filter(|milestone| !milestone.closed).map(milestone_line);
    let lines = goal_lines(ctx, &ctx.db.goals(ctx.id()).await?).await?.into_iter().chain(milestones);
    Ok(lines.map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n"))
}

/// A record's fields and its ref.
pub(super) fn with_ref(id: impl serde::Serialize, record: impl serde::Serialize) -> Value {
    let mut fields = json!(record);
    fields["ref"] = json!(id);
    fields
}

/// A title, and those of the facts that are there.
fn line(title: String, facts: impl IntoIterator<Item = Option<String>>) -> String {
    facts.into_iter().flatten().fold(title, |line, fact| format!("{line} · {fact}"))
}

pub fn item_line(item: &Item) -> String {
    let facts = [
        Some(item.state.to_string()),
        item.paused.then(|| "paused".into()),
        item.urgent.then(|| "urgent".into()),
        item.parent.map(|parent| format!("in {parent}")).or(item.milestone.map(|milestone| format!("in {milestone}"))),
        (!item.after.is_empty()).then(|| format!("after {}", joined(item.after.iter()))),
        item.assignee.as_ref().map(|person| format!("assigned to @{person}")),
        item.due.map(|due| format!("due {due}")),
    ];
    line(titled(item.id, &item.title), facts)
}

pub(super) fn milestone_line(milestone: &Milestone) -> String {
    let lane = if milestone.closed { "closed".into() } else { milestone.lane.to_string() };
    let facts =
        [Some(lane), milestone.goal.map(|goal| format!("for {goal}")), milestone.due.map(|due| format!("due {due}"))];
    line(titled(milestone.id, &milestone.title), facts)
}

pub(super) async fn goal_line(ctx: &Ctx, goal: &Goal) -> Result<String> {
    let mut facts = vec![(!goal.active).then(|| "closed".into()), goal.due.map(|due| format!("due {due}"))];
    for kpi in ctx.db.kpis(ctx.id()).await?.iter().filter(|kpi| kpi.goal == goal.id) {
        let last = ctx.db.latest(ctx.id(), Some(&Thing::Kpi(kpi.name.clone())), Some(NUMBER), 1).await?.pop();
        facts.push(Some(format!(
            "{}: {}",
            kpi_label(kpi),
            last.map_or("no number yet".into(), |last| number(&last.after))
        )));
    }
    Ok(line(titled(goal.id, &goal.title), facts))
}

async fn goal_lines(ctx: &Ctx, goals: &[Goal]) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for goal in goals.iter().filter(|goal| goal.active) {
        lines.push(goal_line(ctx, goal).await?);
    }
    Ok(lines)
}

fn kpi_label(kpi: &Kpi) -> String {
    escape(&kpi.name) + &kpi.target.map(|target| format!(" (target {target})")).unwrap_or_default()
}

fn number(recorded: &Value) -> String {
    let value = recorded["value"].as_f64().unwrap_or_default();
    if recorded["provisional"] == true { format!("{value}, provisional") } else { value.to_string() }
}

pub async fn kpi_named(ctx: &Ctx, name: &str) -> Result<Kpi> {
    let kpis = ctx.db.kpis(ctx.id()).await?;
    let found = kpis.iter().find(|kpi| kpi.name == name.trim().to_lowercase()).cloned();
    found.ok_or_else(|| {
        refusal!("There is no KPI \"{name}\". The KPIs are: {}.", joined(kpis.iter().map(|kpi| &kpi.name)))
    })
}

pub async fn kpi_history(ctx: &Ctx, name: &str) -> Result<View> {
    let kpi = kpi_named(ctx, name).await?;
    let numbers = ctx.db.latest(ctx.id(), Some(&Thing::Kpi(kpi.name.clone())), Some(NUMBER), 12).await?;
    let lines =
        numbers.iter().map(|entry| format!("\n- {}: {}", ctx.project.timezone.day(entry.at), number(&entry.after)));
    let numbers_json: Vec<&Value> = numbers.iter().map(|entry| &*entry.after).collect();
    let json = json!({ "name": kpi.name, "goal": kpi.goal, "target": kpi.target, "numbers": numbers_json });
    Ok(View::new(format!("{}, for {}{}", kpi_label(&kpi), kpi.goal, lines.collect::<String>()), json))
}
