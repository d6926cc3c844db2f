//! Milestones.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{GoalRef, MilestoneRef, ProjectId, words},
};

pub type Milestone = Model;

words!(Lane "a lane" { Now, Next, Later });

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "milestones")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub id: MilestoneRef,
    pub title: String,
    pub lane: Lane,
    pub goal: Option<GoalRef>,
    pub due: Option<Date>,
    pub closed: bool,
}

no_relations!();

impl Db {
    pub async fn next_milestone(&self, project: ProjectId) -> Result<MilestoneRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(MilestoneRef)
    }

    pub async fn milestones(&self, project: ProjectId) -> Result<Vec<Milestone>> {
        Ok(Entity::find().filter(Column::Project.eq(project)).order_by_asc(Column::Id).all(self.tx()).await?)
    }
}
