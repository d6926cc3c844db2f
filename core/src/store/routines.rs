//! Routines: what an agent is asked to do on a schedule.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{Name, ProjectId, RoutineRef, Seq},
    time::Time,
};

pub type Routine = Model;

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "routines")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub id: RoutineRef,
    pub agent: Name,
    pub cron: String,
    pub text: String,
    pub removed: bool,
    /// When it last fired, or was made.
    #[serde(skip)]
    pub fired: Seq,
    #[serde(skip)]
    pub fired_at: Time,
}

no_relations!();

impl Db {
    pub async fn next_routine(&self, project: ProjectId) -> Result<RoutineRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(RoutineRef)
    }

    pub async fn routines(&self, project: ProjectId) -> Result<Vec<Routine>> {
        let present = Entity::find().filter(Column::Project.eq(project)).filter(Column::Removed.eq(false));
        Ok(present.order_by_asc(Column::Id).all(self.tx()).await?)
    }
}
