//! Work under way. A lease's id is the fencing number: what carries the id of a row that is gone changes nothing.

use sea_orm::{QueryOrder, entity::prelude::*};

use super::{Db, Packed, columns::no_relations};
use crate::{
    error::Result,
    ids::{ItemRef, LeaseId, Name, ProjectId, words},
    time::Time,
    turns::TurnState,
    workers::RunResult,
};

pub type Lease = Model;

words!(Job "a job" { Turn, Run, Errand });

words!(
    /// Why a lease's holder must stop.
    Stop "a reason to stop" { Asked, Budget }
);

#[derive(Debug, Clone, Default, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "leases")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    pub id: LeaseId,
    pub project: ProjectId,
    pub job: Job,
    /// Whose turn it is, or who supervises the item.
    pub agent: Name,
    pub item: Option<ItemRef>,
    pub slot: i64,
    pub deadline: Time,
    pub stop: Option<Stop>,
    /// A turn that did not end well. Its row stays to tell the next turn what was done already.
    pub broken: bool,
    pub turn: Packed<TurnState>,
    /// The other agents that the turn has woken, and whether the chain breaker held that back.
    pub woke: Packed<Vec<(Name, bool)>>,
    /// How a run ended, while its work is being pushed.
    pub result: Option<Packed<RunResult>>,
}

no_relations!();

impl Lease {
    pub fn is_turn_of(&self, project: ProjectId, agent: &Name) -> bool {
        self.job == Job::Turn && self.project == project && self.agent == *agent
    }
}

impl Db {
    /// Those of every project.
    pub async fn held_leases(&self) -> Result<Vec<Lease>> {
        Ok(Entity::find().filter(Column::Broken.eq(false)).order_by_asc(Column::Id).all(self.tx()).await?)
    }

    pub async fn held_lease(&self, id: LeaseId) -> Result<Option<Lease>> {
        Ok(Entity::find_by_id(id).filter(Column::Broken.eq(false)).one(self.tx()).await?)
    }

    pub async fn broken_lease(&self, id: LeaseId) -> Result<Option<Lease>> {
        Ok(Entity::find_by_id(id).filter(Column::Broken.eq(true)).one(self.tx()).await?)
    }

    pub async fn end_lease(&self, id: LeaseId) -> Result<()> {
        Entity::delete_by_id(id).exec(self.tx()).await?;
        Ok(())
    }

    /// Asks the holders of a project's leases that match to stop.
    pub async fn stop_leases(&self, project: ProjectId, why: Stop, matches: impl Fn(&Lease) -> bool) -> Result<()> {
        for lease in self.held_leases().await? {
            if lease.project == project && lease.stop != Some(Stop::Asked) && matches(&lease) {
                self.has_work();
                self.save(Lease { stop: Some(why), ..lease }).await?;
            }
        }
        Ok(())
    }
}
