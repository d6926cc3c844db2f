//! The files that items have produced.

use sea_orm::{QueryOrder, QuerySelect, entity::prelude::*};

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{ItemRef, ProjectId},
};

pub type Output = Model;

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "outputs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub item: ItemRef,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub content: Vec<u8>,
}

no_relations!();

impl Db {
    pub async fn output(&self, project: ProjectId, item: ItemRef, name: &str) -> Result<Option<Output>> {
        Ok(Entity::find_by_id((project, item, name.to_owned())).one(self.tx()).await?)
    }

    pub async fn output_names(&self, project: ProjectId, item: ItemRef) -> Result<Vec<String>> {
        let of_item = Entity::find().filter(Column::Project.eq(project)).filter(Column::Item.eq(item));
        Ok(of_item.select_only().column(Column::Name).order_by_asc(Column::Name).into_tuple().all(self.tx()).await?)
    }

    /// Returns whether its content is new.
    pub async fn put_output(&self, output: Output) -> Result<bool> {
        match self.output(output.project, output.item, &output.name).await? {
            Some(stored) if stored == output => return Ok(false),
            Some(_) => self.save(output).await?,
            None => drop(self.insert(output).await?),
        }
        Ok(true)
    }
}
