//! The numbers that goals are measured by. Their values are entries of the journal.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{GoalRef, ProjectId},
};

pub type Kpi = Model;

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "kpis")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    /// In lower case.
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub name: String,
    pub goal: GoalRef,
    pub target: Option<f64>,
    pub removed: bool,
}

no_relations!();

impl Db {
    pub async fn kpis(&self, project: ProjectId) -> Result<Vec<Kpi>> {
        let present = Entity::find().filter(Column::Project.eq(project)).filter(Column::Removed.eq(false));
        Ok(present.order_by_asc(Column::Name).all(self.tx()).await?)
    }
}
