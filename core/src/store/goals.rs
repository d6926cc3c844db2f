//! Goals.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{GoalRef, ProjectId},
};

pub type Goal = Model;

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "goals")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub id: GoalRef,
    pub title: String,
    pub active: bool,
    pub due: Option<Date>,
}

no_relations!();

impl Db {
    pub async fn next_goal(&self, project: ProjectId) -> Result<GoalRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(GoalRef)
    }

    pub async fn goals(&self, project: ProjectId) -> Result<Vec<Goal>> {
        Ok(Entity::find().filter(Column::Project.eq(project)).order_by_asc(Column::Id).all(self.tx()).await?)
    }
}
