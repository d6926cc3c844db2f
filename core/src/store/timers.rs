//! When a thing next needs looking at: a due date passes, or a routine fires.

use sea_orm::{QueryOrder, entity::prelude::*};

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{ProjectId, Thing},
    time::Time,
};

pub type Timer = Model;

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "timers")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub thing: Thing,
    pub at: Time,
}

no_relations!();

impl Db {
    pub async fn set_timer(&self, project: ProjectId, thing: &Thing, at: Option<Time>) -> Result<()> {
        self.has_work();
        Entity::delete_by_id((project, thing.clone())).exec(self.tx()).await?;
        if let Some(at) = at {
            self.insert(Timer { project, thing: thing.clone(), at }).await?;
        }
        Ok(())
    }

    /// The earliest of any project.
    pub async fn next_timer(&self) -> Result<Option<Timer>> {
        Ok(Entity::find().order_by_asc(Column::At).one(self.tx()).await?)
    }

    pub async fn timers(&self, project: ProjectId, until: Time) -> Result<Vec<Timer>> {
        let timers = Entity::find().filter(Column::Project.eq(project)).filter(Column::At.lte(until));
        Ok(timers.order_by_asc(Column::At).order_by_asc(Column::Thing).all(self.tx()).await?)
    }
}
