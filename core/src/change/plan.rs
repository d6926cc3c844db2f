//! Steps on the brief, goals, KPIs and milestones.

use super::{GoalFields, MilestoneFields, Stepper, needed, one_line, set, title, within};
use crate::{
    error::{Result, refuse},
    ids::{GoalRef, MilestoneRef, Thing},
    journal::Ref,
    store::{
        goals::Goal,
        kpis::Kpi,
        milestones::{Lane, Milestone},
        projects::Project,
    },
    views::{self, joined},
};

impl Stepper<'_> {
    pub(super) async fn edit_brief(&mut self, text: &str) -> Result<()> {
        self.ctx.put(Project { brief: within(text, "The brief", 16_000)?, ..self.ctx.project.clone() }).await
    }

    pub(super) async fn add_milestone(&mut self, fields: &MilestoneFields) -> Result<()> {
        needed(&fields.title, "title")?;
        let id = self.ctx.db.next_milestone(self.ctx.id()).await?;
        self.put_milestone(Milestone { lane: Lane::Next, ..id.blank(self.ctx.id()) }, fields).await?;
        self.remember(&fields.key, Thing::Milestone(id))
    }

    pub(super) async fn edit_milestone(&mut self, fields: &MilestoneFields) -> Result<()> {
        let milestone = self.open_milestone(needed(&fields.milestone, "milestone")?).await?;
        self.put_milestone(milestone, fields).await
    }

    pub(super) async fn close_milestone(&mut self, milestone: &str) -> Result<()> {
        let milestone = self.open_milestone(milestone).await?;
        let items = self.ctx.db.items_in(self.ctx.id(), milestone.id).await?;
        let open: Vec<_> = items.iter().filter(|item| item.state.is_open()).map(|item| item.id).collect();
        if !open.is_empty() {
            refuse!("{} still holds {}. Close, cancel or move them first.", milestone.id, joined(open));
        }
        self.ctx.put(Milestone { closed: true, ..milestone }).await
    }

    async fn open_milestone(&self, text: &str) -> Result<Milestone> {
        match self.find::<MilestoneRef>(text).await? {
            milestone if milestone.closed => {
                refuse!("{} is closed. Add a new milestone for further work.", milestone.id)
            }
            milestone => Ok(milestone),
        }
    }

    async fn put_milestone(&mut self, mut milestone: Milestone, fields: &MilestoneFields) -> Result<()> {
        if let Some(text) = &fields.title {
            milestone.title = title(text)?;
        }
        if let Some(text) = &fields.goal {
            milestone.goal = match set(text) {
                Some(text) => Some(self.find::<GoalRef>(text).await?.id),
                None => None,
            };
        }
        if let Some(text) = &fields.due {
            milestone.due = self.due(text)?;
        }
        milestone.lane = fields.lane.unwrap_or(milestone.lane);
        self.ctx.put(milestone).await
    }

    pub(super) async fn add_goal(&mut self, fields: &GoalFields) -> Result<()> {
        needed(&fields.title, "title")?;
        let id = self.ctx.db.next_goal(self.ctx.id()).await?;
        self.put_goal(Goal { active: true, ..id.blank(self.ctx.id()) }, fields).await?;
        self.remember(&fields.key, Thing::Goal(id))
    }

    pub(super) async fn edit_goal(&mut self, fields: &GoalFields) -> Result<()> {
        let goal = self.find::<GoalRef>(needed(&fields.goal, "goal")?).await?;
        self.put_goal(goal, fields).await
    }

    async fn put_goal(&mut self, mut goal: Goal, fields: &GoalFields) -> Result<()> {
        if let Some(text) = &fields.title {
            goal.title = title(text)?;
        }
        if let Some(text) = &fields.due {
            goal.due = self.due(text)?;
        }
        goal.active = fields.active.unwrap_or(goal.active);
        self.ctx.put(goal).await
    }

    pub(super) async fn add_kpi(&mut self, goal: &str, name: &str, target: Option<f64>) -> Result<()> {
        let goal = self.find::<GoalRef>(goal).await?.id;
        let name = one_line(name, "A KPI's name", 80)?.to_lowercase();
        self.ctx.put(Kpi { project: self.ctx.id(), name, goal, target, removed: false }).await
    }

    pub(super) async fn remove_kpi(&mut self, name: &str) -> Result<()> {
        let kpi = views::kpi_named(self.ctx, name).await?;
        self.ctx.put(Kpi { removed: true, ..kpi }).await
    }
}
