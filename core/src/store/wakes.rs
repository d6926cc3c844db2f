//! Reasons for a turn. A row goes when a turn that held it has ended well, or when it is handled already.

use sea_orm::{QueryOrder, QuerySelect, entity::prelude::*, sea_query::Func};

use super::{Db, Packed, agents, columns::no_relations};
use crate::{
    error::Result,
    ids::{LeaseId, Name, ProjectId, Seq, WakeId},
    time::Time,
    wakes::Cause,
};

pub type Wake = Model;

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "wakes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    pub id: WakeId,
    pub project: ProjectId,
    pub agent: Name,
    pub cause: Packed<Cause>,
    /// Whether it starts a person's turn.
    pub by_person: bool,
    pub at: Time,
    pub seq: Seq,
    /// The last turn that took it.
    pub lease: Option<LeaseId>,
    /// Whether a turn has ended without answering it.
    pub reminded: bool,
    /// Whether it waits on a card: the chain breaker's, or that of a turn that ran out of steps.
    pub held: bool,
    /// How many turns that took it have failed.
    pub failures: i64,
    /// Whether a turn that took it failed over what its prompt held.
    pub suspect: bool,
}

no_relations!();

/// The wakes that wait for one agent who is not paused.
#[derive(Debug, Clone, PartialEq, sea_orm::FromQueryResult)]
pub struct Queue {
    pub project: ProjectId,
    pub agent: Name,
    pub oldest: Time,
    pub newest: Time,
    pub newest_by_person: Option<Time>,
    pub retry_at: Option<Time>,
}

impl Db {
    pub async fn add_wake(&self, wake: Wake) -> Result<()> {
        self.has_work();
        self.insert(wake).await.map(drop)
    }

    /// In order of arrival, including those that a turn has taken.
    pub async fn wakes(&self, project: ProjectId, agent: &Name) -> Result<Vec<Wake>> {
        Ok(of(project, agent).all(self.tx()).await?)
    }

    /// Every wake that a person started, and the oldest of the others: enough to know where people wait.
    pub async fn wakes_to_answer(&self, project: ProjectId, agent: &Name) -> Result<Vec<Wake>> {
        let started =
            |by_person| of(project, agent).filter(Column::Held.eq(false)).filter(Column::ByPerson.eq(by_person));
        let mut wakes = started(true).all(self.tx()).await?;
        wakes.extend(started(false).one(self.tx()).await?);
        Ok(wakes)
    }

    pub async fn count_wakes(&self, project: ProjectId, agent: &Name) -> Result<u64> {
        Ok(of(project, agent).count(self.tx()).await?)
    }

    /// The queue that has waited longest comes first.
    pub async fn queues(&self) -> Result<Vec<Queue>> {
        let its_agent = Entity::belongs_to(agents::Entity)
            .from((Column::Project, Column::Agent))
            .to((agents::Column::Project, agents::Column::Name));
        let by_person = Expr::case(Column::ByPerson.eq(true), Column::At.into_expr());
        let queues = Entity::find()
            .select_only()
            .columns([Column::Project, Column::Agent])
            .column_as(Column::At.min(), "oldest")
            .column_as(Column::At.max(), "newest")
            .expr_as(Func::max(by_person), "newest_by_person")
            .column_as(agents::Column::RetryAt.max(), "retry_at")
            .join(sea_orm::JoinType::InnerJoin, its_agent.into())
            .filter(Column::Held.eq(false))
            .filter(agents::Column::Paused.eq(false))
            .group_by(Column::Project)
            .group_by(Column::Agent)
            .order_by_asc(Column::At.min());
        Ok(queues.into_model().all(self.tx()).await?)
    }

    pub async fn take_wakes(&self, ids: impl IntoIterator<Item = WakeId>, lease: LeaseId) -> Result<()> {
        let taken = Entity::update_many().col_expr(Column::Lease, Expr::value(lease));
        taken.filter(Column::Id.is_in(ids)).exec(self.tx()).await?;
        Ok(())
    }

    pub async fn drop_wakes(&self, ids: Vec<WakeId>) -> Result<()> {
        if !ids.is_empty() {
            Entity::delete_many().filter(Column::Id.is_in(ids)).exec(self.tx()).await?;
        }
        Ok(())
    }
}

fn of(project: ProjectId, agent: &Name) -> Select<Entity> {
    Entity::find().filter(Column::Project.eq(project)).filter(Column::Agent.eq(agent.clone())).order_by_asc(Column::Id)
}
