//! The commands that become steps on the plan and the agents.

use serde_json::json;

use super::{Audience, Reply, Run, grammar::*};
use crate::{
    cards::{self, Decision, Subject},
    change::{self, AgentFields, AgentSettings, GoalFields, ItemFields, MilestoneFields, OnItem, Step},
    error::{Result, refuse},
    ids::{ItemRef, Name, Thing},
    journal::summary,
    store::{cards::Card, items::ItemState},
    views::{self, View, quote},
    wakes,
};

impl Run<'_> {
    pub(super) async fn item(&mut self, command: Items) -> Result<Reply> {
        let steps = match command {
            Items::Add { title, fields } => vec![Step::AddItem(item_fields(None, Some(title), fields))],
            Items::Edit { thing, title, goal, fields } => vec![edit(&thing, title, goal, fields)?],
            Items::Done { thing } => return self.close(&thing).await,
            Items::Cancel { thing } => self.cancel(&thing).await?,
            Items::Reopen { item } => vec![Step::ReopenItem(OnItem::new(item, ""))],
            Items::Back { item, text } => return self.send_back(item, text.unwrap_or_default()).await,
            Items::Retry { item } => vec![Step::RetryItem(OnItem::new(item, ""))],
            Items::Move { thing, to } => vec![move_to(&thing, to)?],
            Items::Assign { item, who } => vec![self.assign(item, who)],
            Items::Comment { thing, text } => {
                wakes::comment(&mut self.ctx, &thing, &text).await?;
                return Ok(Reply::done(format!("Commented on {}.", views::label(&self.ctx, &thing).await?)));
            }
        };
        self.take(&steps).await
    }

    pub(super) async fn plan(&mut self, command: Plan) -> Result<Reply> {
        let step = match command {
            Plan::Brief { action: None } => {
                let brief = &self.ctx.project.brief;
                let text = if brief.is_empty() {
                    "There is no brief yet. `brief set TEXT` writes one.".into()
                } else {
                    quote(brief)
                };
                return Ok(Reply::to(Audience::Asker, View::new(text, json!({ "brief": brief }))));
            }
            Plan::Brief { action: Some(BriefAction::Set { text }) } => Step::EditBrief { text },
            Plan::Goal(GoalAction::Add { title, due }) => {
                Step::AddGoal(GoalFields { title: Some(title), due, ..Default::default() })
            }
            Plan::Milestone(MilestoneAction::Add { title, lane, goal, due }) => Step::AddMilestone(MilestoneFields {
                title: Some(title),
                lane,
                goal: goal.map(|goal| goal.to_string()),
                due,
                ..Default::default()
            }),
            Plan::Kpi(KpiAction::Add { name, goal, target }) => Step::AddKpi { goal: goal.to_string(), name, target },
            Plan::Kpi(KpiAction::Record { number: (name, value), provisional }) => {
                return wakes::record_number(&mut self.ctx, &name, value, provisional).await.map(Reply::done);
            }
            Plan::Kpi(KpiAction::Show { name }) => {
                return Ok(Reply::to(Audience::Asker, views::kpi_history(&self.ctx, &name).await?));
            }
        };
        self.take(&[step]).await
    }

    pub(super) async fn agent(&mut self, command: Agents) -> Result<Reply> {
        let step = match command {
            Agents::Hire { name, area, mission } => Step::HireAgent(AgentFields {
                agent: name.to_string(),
                area: Some(area),
                mission,
                ..Default::default()
            }),
            Agents::Routine(action) => return self.routine(action).await,
            Agents::Retire { agent } => Step::RetireAgent { agent: agent.to_string() },
            Agents::Agent(AgentAction::Set { agent, runs_on, model, keeper, mission, instructions, icon }) => {
                let settings = AgentSettings { paused: None, keeper, runs_on, model, icon };
                Step::EditAgent(AgentFields {
                    agent: self.agent_or_default(agent).await?.to_string(),
                    mission,
                    instructions,
                    settings,
                    ..Default::default()
                })
            }
        };
        self.take(&[step]).await
    }

    /// Takes steps, and replies with what they did.
    pub(super) async fn take(&mut self, steps: &[Step]) -> Result<Reply> {
        let change = change::by_person(&mut self.ctx, &self.person, steps).await?;
        let mut view = View::message(summary(&change.deltas));
        view.json["ref"] = json!(change.deltas.first().map(|delta| &delta.thing));
        Ok(Reply::to(Audience::Channel, view))
    }

    async fn close(&mut self, thing: &Thing) -> Result<Reply> {
        let Thing::Item(id) = *thing else { return self.take(&[close_holder(thing)?]).await };
        let item = self.ctx.get(id).await?;
        match self.approval_card(id).await? {
            Some(card) if item.head.is_some() => {
                refuse!("{id} has a branch. `approve {}` merges it, and `cancel {id}` drops it.", card.id)
            }
            Some(card) => return self.decide(card.id, Decision::Yes).await,
            None if item.state == ItemState::Approval => refuse!("{id} is being merged, and is done when that ends."),
            None => {}
        }
        let mut reply = self.take(&[Step::CloseItem(OnItem::new(id, ""))]).await?;
        if item.head.is_some() {
            reply.view.text += "\n\nIts branch was not merged.";
        }
        Ok(reply)
    }

    async fn cancel(&self, thing: &Thing) -> Result<Vec<Step>> {
        let items = match *thing {
            Thing::Item(id) => return Ok(vec![Step::CancelItem(OnItem::new(id, ""))]),
            Thing::Milestone(id) => self.ctx.db.items_in(self.ctx.id(), id).await?,
            _ => Vec::new(),
        };
        let open = items.iter().filter(|item| item.parent.is_none() && item.state.is_open());
        Ok(open.rev().map(|item| Step::CancelItem(OnItem::new(item.id, ""))).chain([close_holder(thing)?]).collect())
    }

    async fn send_back(&mut self, item: ItemRef, text: String) -> Result<Reply> {
        if text.trim().is_empty() {
            refuse!("Say what the worker should change: `!minga back {item} YOUR NOTES`");
        }
        if let Some(card) = self.approval_card(item).await? {
            return self.decide(card.id, Decision::No(text)).await;
        }
        self.ctx.why = text.clone();
        self.take(&[Step::SendBack(OnItem::new(item, &text))]).await
    }

    async fn approval_card(&self, id: ItemRef) -> Result<Option<Card>> {
        Ok(cards::open(&self.ctx)
            .await?
            .into_iter()
            .find(|card| matches!(*card.subject, Subject::Approval { item, .. } if item == id)))
    }

    fn assign(&self, item: ItemRef, who: Name) -> Step {
        let (mut fields, name) =
            (ItemFields { item: Some(item.to_string()), ..Default::default() }, Some(who.to_string()));
        if self.ctx.team.find_agent(&who).is_some() {
            fields.owner = name
        } else {
            fields.assignee = name
        }
        Step::EditItem(fields)
    }
}

fn item_fields(item: Option<String>, title: Option<String>, fields: Fields) -> ItemFields {
    let Fields { spec, check, milestone, parent, after, owner, assignee, due, area, urgent, publishes } = fields;
    let refs = after.iter().flat_map(|list| list.split([',', ' '])).filter(|word| *word != "and").map(str::to_owned);
    let (checks, after) = ((!check.is_empty()).then_some(check), (!after.is_empty()).then(|| refs.collect()));
    let spec = spec.map(|spec| if spec.eq_ignore_ascii_case("none") { String::new() } else { spec });
    ItemFields {
        key: None,
        item,
        title,
        spec,
        checks,
        milestone,
        parent,
        after,
        inputs: None,
        owner,
        assignee,
        area,
        due,
        urgent,
        publishes,
    }
}

fn edit(thing: &Thing, title: Option<String>, goal: Option<String>, fields: Fields) -> Result<Step> {
    let (id, due) = (Some(thing.to_string()), fields.due.clone());
    let only_due = fields == Fields { due: due.clone(), ..Default::default() };
    Ok(match thing {
        _ if title.is_none() && goal.is_none() && fields == Fields::default() => {
            refuse!("Say what to change, such as `edit {thing} --title TEXT`.")
        }
        Thing::Item(_) if goal.is_none() => Step::EditItem(item_fields(id, title, fields)),
        Thing::Milestone(_) if only_due => {
            Step::EditMilestone(MilestoneFields { milestone: id, title, goal, due, ..Default::default() })
        }
        Thing::Goal(_) if only_due && goal.is_none() => {
            Step::EditGoal(GoalFields { goal: id, title, due, ..Default::default() })
        }
        _ => refuse!("A goal takes --title and --due, a milestone those and --goal, and an item all but --goal."),
    })
}

fn close_holder(thing: &Thing) -> Result<Step> {
    match thing {
        Thing::Milestone(id) => Ok(Step::CloseMilestone { milestone: id.to_string() }),
        Thing::Goal(id) => {
            Ok(Step::EditGoal(GoalFields { goal: Some(id.to_string()), active: Some(false), ..Default::default() }))
        }
        _ => refuse!("That takes an item, a milestone or a goal, and {thing} is none of them."),
    }
}

fn move_to(thing: &Thing, to: String) -> Result<Step> {
    let id = Some(thing.to_string());
    match thing {
        Thing::Item(_) => Ok(Step::EditItem(ItemFields { item: id, milestone: Some(to), ..Default::default() })),
        Thing::Milestone(_) => {
            Ok(Step::EditMilestone(MilestoneFields { milestone: id, lane: Some(to.parse()?), ..Default::default() }))
        }
        _ => refuse!("Move an item to a milestone, or a milestone to now, next or later."),
    }
}
