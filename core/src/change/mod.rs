//! The one way to change the plan and the agents.
//!
//! Steps are applied for real, the journal shows what they did, and the gate judges that. What may not apply yet is
//! rewound and becomes a card. So no step can do more than the gate saw, or than its card says.

mod agents;
mod effects;
pub mod gate;
mod items;
mod lifecycle;
mod overrides;
mod plan;
mod step;

use std::collections::HashMap;

pub use effects::Proposer;
use gate::{Asker, Effect, Verdict};
pub use overrides::gist;
pub use step::*;

use crate::{
    ctx::Ctx,
    error::{Error, Result, refusal, refuse},
    ids::{Name, Thing},
    journal::{self, Delta, Edit, Ref, Tense},
    store::people::Person,
};

const MOST_STEPS: usize = 100;

/// What some steps did.
#[derive(Debug, Default)]
pub struct Change {
    pub deltas: Vec<Delta>,
    /// What was sent, or said about a thing, which no field shows.
    pub asides: Vec<Aside>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Aside {
    Announcement(String),
    Comment(String),
}

impl Change {
    pub fn describe(&self, tense: Tense) -> Vec<String> {
        let asides = self.asides.iter().map(|(Aside::Announcement(text) | Aside::Comment(text))| text.clone());
        journal::describe(&self.deltas, tense).into_iter().chain(asides.filter(|_| tense == Tense::Proposed)).collect()
    }
}

/// Applies a person's steps, if that person has the right. After a refusal the caller must rewind.
pub async fn by_person(ctx: &mut Ctx, person: &Person, steps: &[Step]) -> Result<Change> {
    let change = apply(ctx, None, steps).await?;
    match gate::decide(Asker::Commander(person), &change.effects) {
        Verdict::Refuse(why) => Err(Error::Refused(why)),
        Verdict::Apply | Verdict::Card => Ok(change),
    }
}

/// Applies steps without asking the gate. After a refusal the caller must rewind.
pub async fn apply(ctx: &mut Ctx, proposer: Option<&Proposer>, steps: &[Step]) -> Result<Change> {
    if steps.is_empty() || steps.len() > MOST_STEPS {
        refuse!("A change takes 1 to {MOST_STEPS} steps, and this one has {}.", steps.len());
    }
    let start = ctx.edit_count();
    let area = proposer.and_then(|proposer| ctx.team.find_agent(&proposer.agent)?.area.clone());
    let mut stepper = Stepper { ctx, keys: HashMap::new(), area, asides: Vec::new() };
    let mut effects = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let position = stepper.ctx.edit_count();
        stepper.take(step).await.map_err(|error| match error {
            Error::Refused(why) if steps.len() > 1 => refusal!("Step {}: {why}", index + 1),
            other => other,
        })?;
        effects.extend(effects::of_step(stepper.ctx, proposer, step, &stepper.ctx.edits_from(position)).await?);
    }
    let Stepper { ctx, asides, .. } = stepper;
    let edits = ctx.edits_from(start);
    let mut change = Change { deltas: edits.iter().map(Edit::delta).collect(), asides, effects: Vec::new() };
    if let Some(proposer) = proposer {
        // Steps that are each harmless may add up to something that is not.
        effects.extend(effects::of_edits(ctx, Some(proposer), &edits).await?);
        effects.extend(overrides::find(ctx, proposer, &change).await?);
    }
    for effect in effects {
        if !change.effects.contains(&effect) {
            change.effects.push(effect);
        }
    }
    Ok(change)
}

/// Takes the steps of one change.
struct Stepper<'a> {
    ctx: &'a mut Ctx,
    keys: HashMap<String, Thing>,
    /// The area of new items that name none.
    area: Option<Name>,
    asides: Vec<Aside>,
}

impl Stepper<'_> {
    async fn take(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::AddItem(fields) => self.add_item(fields).await,
            Step::EditItem(fields) => self.edit_item(fields).await,
            Step::CloseItem(on) => self.shift(on, lifecycle::close).await,
            Step::CancelItem(on) => self.cancel_item(on).await,
            Step::ReopenItem(on) => self.reopen_item(on).await,
            Step::RetryItem(on) | Step::UnblockItem(on) => self.shift(on, lifecycle::retry).await,
            Step::PauseItem(on) => self.shift(on, |item| lifecycle::pause(item, true)).await,
            Step::ResumeItem(on) => self.shift(on, |item| lifecycle::pause(item, false)).await,
            Step::SendBack(on) => self.shift(on, lifecycle::send_back).await,
            Step::StopItem(on) => self.stop_item(on).await,
            Step::AddMilestone(fields) => self.add_milestone(fields).await,
            Step::EditMilestone(fields) => self.edit_milestone(fields).await,
            Step::CloseMilestone { milestone } => self.close_milestone(milestone).await,
            Step::AddGoal(fields) => self.add_goal(fields).await,
            Step::EditGoal(fields) => self.edit_goal(fields).await,
            Step::AddKpi { goal, name, target } => self.add_kpi(goal, name, *target).await,
            Step::RemoveKpi(name) => self.remove_kpi(name).await,
            Step::EditBrief { text } => self.edit_brief(text).await,
            Step::HireAgent(fields) => self.hire_agent(fields).await,
            Step::EditAgent(fields) => self.edit_agent(fields).await,
            Step::RetireAgent { agent } => self.retire_agent(agent).await,
            Step::AddRoutine { agent, cron, text } => self.add_routine(agent.as_deref(), cron, text).await,
            Step::RemoveRoutine(id) => self.ctx.update(*id, |routine| routine.removed = true).await.map(drop),
            Step::Announce { channel, text } => self.announce(channel, text).await,
        }
    }

    /// The thing that a ref, or the key of an earlier step, names.
    async fn find<R>(&self, text: &str) -> Result<R::Record>
    where
        R: Ref + std::str::FromStr<Err = crate::ids::BadId>,
    {
        let named = self.keys.get(text).map(Thing::to_string);
        self.ctx.get(named.as_deref().unwrap_or(text).parse::<R>()?).await
    }

    fn remember(&mut self, key: &Option<String>, thing: Thing) -> Result<()> {
        match key {
            Some(key) if self.keys.insert(key.clone(), thing).is_some() => {
                refuse!("Two steps have the key \"{key}\". Give each its own.")
            }
            _ => Ok(()),
        }
    }

    fn due(&self, text: &str) -> Result<Option<chrono::NaiveDate>> {
        set(text).map(|text| crate::dates::parse(text, self.ctx.today())).transpose()
    }
}

/// `None` for the values that clear a field.
fn set(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("none"))
}

fn needed<'a>(value: &'a Option<String>, field: &str) -> Result<&'a str> {
    value.as_deref().ok_or_else(|| refusal!("`{field}` is missing."))
}

/// The text without the space around it, if it is within the limit.
pub fn within(text: &str, what: &str, most: usize) -> Result<String> {
    match text.trim().chars().count() {
        length if length > most => refuse!("{what} may hold {most} characters, and this one has {length}. Shorten it."),
        _ => Ok(text.trim().into()),
    }
}

fn one_line(text: &str, what: &str, most: usize) -> Result<String> {
    match text.split_whitespace().collect::<Vec<_>>().join(" ") {
        line if line.is_empty() => refuse!("{what} cannot be empty."),
        line => within(&line, what, most),
    }
}

fn title(text: &str) -> Result<String> {
    one_line(text, "A title", 200)
}
