//! The chat channels of each project.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{ChannelId, Name, ProjectId, words},
};

pub type Channel = Model;

words!(Purpose "a channel's purpose" {
    Removed,
    /// Every message wakes its agent, who also writes there unprompted.
    Chat,
    MentionsOnly,
    /// It receives approved announcements and nothing else.
    Public,
});

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "channels")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub id: ChannelId,
    pub purpose: Purpose,
    /// The lead, if there is none.
    pub agent: Option<Name>,
}

no_relations!();

impl Db {
    pub async fn channels(&self, project: ProjectId) -> Result<Vec<Channel>> {
        Ok(in_use().filter(Column::Project.eq(project)).order_by_asc(Column::Id).all(self.tx()).await?)
    }

    /// A channel belongs to one project at a time.
    pub async fn channel(&self, id: &ChannelId) -> Result<Option<Channel>> {
        Ok(in_use().filter(Column::Id.eq(id.clone())).one(self.tx()).await?)
    }
}

fn in_use() -> Select<Entity> {
    Entity::find().filter(Column::Purpose.ne(Purpose::Removed))
}
