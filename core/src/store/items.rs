//! Items.

use sea_orm::{Condition, QueryOrder, QuerySelect, entity::prelude::*};
use serde::{Deserialize, Serialize};

use super::{
    Db, Packed,
    columns::no_relations,
    db::holds,
    milestones::{self, Lane},
};
use crate::{
    error::Result,
    ids::{ItemRef, MilestoneRef, Name, ProjectId, SurfaceKind, words},
    ports::git::Commit,
};

pub type Item = Model;

words!(ItemState "an item's state" { Triage, Ready, Running, Review, Approval, Blocked, Done, Cancelled });

impl ItemState {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Cancelled)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "items")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub id: ItemRef,
    pub title: String,
    pub spec: String,
    pub checks: Packed<Vec<String>>,
    pub state: ItemState,
    /// An agent or a person.
    pub owner: Name,
    /// A person. Without one, a worker does the item.
    pub assignee: Option<Name>,
    pub parent: Option<ItemRef>,
    /// A child always has its parent's.
    pub milestone: Option<MilestoneRef>,
    pub after: Packed<Vec<ItemRef>>,
    /// Other items' outputs, each as `I-3/name`.
    pub inputs: Packed<Vec<String>>,
    pub area: Option<Name>,
    pub due: Option<Date>,
    pub urgent: bool,
    pub publishes: bool,
    pub paused: bool,
    /// Whether it has children.
    pub container: bool,
    /// Why it is blocked.
    pub blocker: Option<String>,
    /// The pushed commit that there is to review and merge.
    pub head: Option<Packed<Commit>>,
    /// The owning agent's finding for each check.
    pub review: Option<Packed<Vec<Finding>>>,
    pub approval: Option<Packed<Approval>>,
    pub errand: Option<Packed<Errand>>,
    /// Whether the next run must first take in the base branch.
    pub behind: bool,
    pub attempts: Packed<Attempts>,
    /// Whether its agent, being allowed no more, has said what should happen to it in its present state.
    #[serde(skip)]
    pub suggested: bool,
}

no_relations!();

impl Item {
    pub fn enter(&mut self, state: ItemState) {
        self.suggested &= self.state == state;
        (self.state, self.blocker, self.errand) = (state, None, None);
    }

    pub fn block(&mut self, why: impl Into<String>) {
        self.enter(ItemState::Blocked);
        self.blocker = Some(why.into());
    }

    /// Puts it back in line for work, which takes a place in the plan.
    pub fn queue(&mut self) {
        let placed = self.milestone.is_some() || self.parent.is_some();
        self.enter(if placed { ItemState::Ready } else { ItemState::Triage });
        self.approval = None;
    }

    /// Whether a person must see its result before it is done.
    pub fn needs_approval(&self) -> bool {
        let unverified = self.findings().iter().any(|finding| finding.result == CheckResult::Unverified);
        self.head.is_some() || self.publishes || unverified
    }

    pub fn findings(&self) -> &[Finding] {
        self.review.as_ref().map_or(&[], |findings| findings)
    }
}

words!(CheckResult "a check's result" { Passed, Failed, Unverified });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub result: CheckResult,
    /// What you saw, and where.
    pub evidence: String,
}

/// A person's yes to merging one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub commit: Commit,
    pub by: Name,
    pub via: SurfaceKind,
}

/// Something that a person has approved and that Minga has yet to do on the remote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Push(Commit),
    Merge,
}

/// All but `total` count from when a person last acted on the item.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempts {
    pub total: u32,
    pub recent: u32,
    /// Attempts that changed nothing.
    pub idle: u32,
    /// Failed set-ups and refused merges. They are not attempts, but an agent must not retry them for ever either.
    pub setbacks: u32,
}

impl Attempts {
    /// Why only a person may let the item go on, if that is so.
    pub fn exhausted(self) -> Option<String> {
        match self {
            Self { idle: idle @ 5.., .. } => Some(format!("{idle} attempts changed nothing")),
            Self { recent: recent @ 20.., .. } => Some(format!("{recent} attempts did not finish it")),
            Self { setbacks: setbacks @ 5.., .. } => Some(format!("its set-up or merge failed {setbacks} times")),
            _ => None,
        }
    }
}

impl Db {
    pub async fn next_item(&self, project: ProjectId) -> Result<ItemRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(ItemRef)
    }

    pub async fn items(&self, project: ProjectId) -> Result<Vec<Item>> {
        Ok(of(project).all(self.tx()).await?)
    }

    pub async fn open_items(&self, project: ProjectId) -> Result<Vec<Item>> {
        Ok(of(project).filter(is_open()).all(self.tx()).await?)
    }

    /// The newest first.
    pub async fn newest_open_items(&self, project: ProjectId, limit: u64) -> Result<Vec<Item>> {
        let open = Entity::find().filter(Column::Project.eq(project)).filter(is_open());
        Ok(open.order_by_desc(Column::Id).limit(limit).all(self.tx()).await?)
    }

    pub async fn children(&self, project: ProjectId, parent: ItemRef) -> Result<Vec<Item>> {
        Ok(of(project).filter(Column::Parent.eq(parent)).all(self.tx()).await?)
    }

    pub async fn items_in(&self, project: ProjectId, milestone: MilestoneRef) -> Result<Vec<Item>> {
        Ok(of(project).filter(Column::Milestone.eq(milestone)).all(self.tx()).await?)
    }

    /// The open items that come after this one.
    pub async fn followers(&self, project: ProjectId, item: ItemRef) -> Result<Vec<Item>> {
        Ok(of(project).filter(is_open()).filter(Column::After.contains(format!("\"{item}\""))).all(self.tx()).await?)
    }

    pub async fn cancelled_items(&self, project: ProjectId, title: &str) -> Result<Vec<Item>> {
        let cancelled = of(project).filter(Column::State.eq(ItemState::Cancelled));
        Ok(cancelled.filter(holds(Column::Title, title)).all(self.tx()).await?)
    }

    /// The newest first.
    pub async fn search_items(&self, project: ProjectId, text: &str, limit: u64) -> Result<Vec<Item>> {
        let anywhere = [Column::Title, Column::Spec, Column::Checks].map(|column| holds(column, text));
        let found = Entity::find().filter(Column::Project.eq(project));
        let found = found.filter(anywhere.into_iter().fold(Condition::any(), Condition::add));
        Ok(found.order_by_desc(Column::Id).limit(limit).all(self.tx()).await?)
    }

    /// The ready items of every project that are in Now and that are a worker's to do, the urgent ones first.
    pub async fn items_for_workers(&self) -> Result<Vec<(ProjectId, ItemRef)>> {
        let its_milestone = Entity::belongs_to(milestones::Entity)
            .from((Column::Project, Column::Milestone))
            .to((milestones::Column::Project, milestones::Column::Id));
        let ready = keys()
            .join(sea_orm::JoinType::InnerJoin, its_milestone.into())
            .filter(milestones::Column::Lane.eq(Lane::Now))
            .filter(Column::State.eq(ItemState::Ready))
            .filter(Column::Assignee.is_null())
            .filter(Column::Container.eq(false))
            .filter(Column::Paused.eq(false));
        Ok(ready.order_by_desc(Column::Urgent).order_by_asc(Column::Id).into_tuple().all(self.tx()).await?)
    }

    /// All but the items that are bound to move on, or that are closed.
    pub async fn items_that_may_stall(&self, project: ProjectId) -> Result<Vec<Item>> {
        let waits = Condition::any().add(Column::Container.eq(true)).add(Column::After.ne("[]"));
        let ready = Condition::all().add(Column::State.eq(ItemState::Ready)).add(waits);
        let stuck = Column::State.is_in([ItemState::Triage, ItemState::Review, ItemState::Blocked]);
        Ok(of(project).filter(is_open()).filter(Condition::any().add(stuck).add(ready)).all(self.tx()).await?)
    }

    pub async fn items_with_errands(&self) -> Result<Vec<(ProjectId, ItemRef)>> {
        Ok(keys().filter(Column::Errand.is_not_null()).into_tuple().all(self.tx()).await?)
    }
}

fn of(project: ProjectId) -> Select<Entity> {
    Entity::find().filter(Column::Project.eq(project)).order_by_asc(Column::Id)
}

fn keys() -> Select<Entity> {
    Entity::find().select_only().columns([Column::Project, Column::Id])
}

fn is_open() -> Expr {
    Column::State.is_in(ItemState::ALL.iter().copied().filter(|state| state.is_open()))
}
