//! What each Undo button would take back.

use sea_orm::entity::prelude::*;

use super::{Db, Packed, columns::no_relations};
use crate::{
    error::Result,
    ids::{Name, ProjectId, Seq, UndoRef},
    journal::Delta,
};

pub type Undo = Model;

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "undos")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: UndoRef,
    /// In the order in which they happened.
    pub deltas: Packed<Vec<(Seq, Delta)>>,
    pub used_by: Option<Name>,
}

no_relations!();

impl Db {
    pub async fn next_undo(&self, project: ProjectId) -> Result<UndoRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(UndoRef)
    }

    pub async fn undo(&self, project: ProjectId, id: UndoRef) -> Result<Option<Undo>> {
        Ok(Entity::find_by_id((project, id)).one(self.tx()).await?)
    }
}
