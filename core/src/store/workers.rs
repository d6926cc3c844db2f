//! Workers. Each lives for one item, through all of its attempts.

use sea_orm::entity::prelude::*;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{ItemRef, ProjectId, WorkerRef},
};

pub type Worker = Model;

#[derive(Debug, Clone, Default, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "workers")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: WorkerRef,
    pub item: ItemRef,
    pub branch: String,
    /// The files that its branch changes, as Markdown.
    pub changes: String,
    /// What its branch changes, as of its last run.
    pub patch: String,
    /// Of its last run.
    pub log: String,
}

no_relations!();

impl Db {
    pub async fn next_worker(&self, project: ProjectId) -> Result<WorkerRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(WorkerRef)
    }

    pub async fn worker(&self, project: ProjectId, id: WorkerRef) -> Result<Option<Worker>> {
        Ok(Entity::find_by_id((project, id)).one(self.tx()).await?)
    }

    pub async fn worker_of(&self, project: ProjectId, item: ItemRef) -> Result<Option<Worker>> {
        Ok(Entity::find().filter(Column::Project.eq(project)).filter(Column::Item.eq(item)).one(self.tx()).await?)
    }
}
