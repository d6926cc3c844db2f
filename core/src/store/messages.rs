//! What members and agents have written in chat, for the threads that a turn reads.

use sea_orm::{QueryOrder, QuerySelect, entity::prelude::*};

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{ChannelId, MessageId, Name, ProjectId},
    ports::surface::Place,
};

pub type Message = Model;

#[derive(Debug, Clone, Default, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "messages")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    pub id: MessageId,
    pub project: ProjectId,
    pub channel: ChannelId,
    pub thread: Option<String>,
    /// The platform's id for a person's message.
    pub remote: Option<String>,
    pub author: Name,
    pub by_agent: bool,
    pub direct: bool,
    pub text: String,
}

no_relations!();

impl Message {
    pub fn place(&self) -> Place {
        Place { channel: self.channel.clone(), thread: self.thread.clone() }
    }
}

impl Db {
    pub async fn message(&self, id: MessageId) -> Result<Option<Message>> {
        Ok(Entity::find_by_id(id).one(self.tx()).await?)
    }

    pub async fn message_known_as(&self, channel: &ChannelId, remote: &str) -> Result<Option<Message>> {
        let known = Entity::find().filter(Column::Channel.eq(channel.clone())).filter(Column::Remote.eq(remote));
        Ok(known.one(self.tx()).await?)
    }

    pub async fn forget_message(&self, id: MessageId) -> Result<()> {
        Entity::delete_by_id(id).exec(self.tx()).await?;
        Ok(())
    }

    /// An agent's message in a channel begins a thread, whose id is known only once it is sent.
    pub async fn begin_thread(&self, id: MessageId, thread: &str) -> Result<()> {
        let begun = Entity::update_many().col_expr(Column::Thread, Expr::value(thread));
        begun.filter(Column::Id.eq(id)).exec(self.tx()).await?;
        Ok(())
    }

    /// A thread's first message and its last `recent` ones, the oldest first.
    pub async fn thread(&self, project: ProjectId, place: &Place, recent: u64) -> Result<Vec<Message>> {
        let mut messages = at(project, place).order_by_desc(Column::Id).limit(recent).all(self.tx()).await?;
        if messages.len() as u64 == recent && place.thread.is_some() {
            messages.extend(at(project, place).order_by_asc(Column::Id).one(self.tx()).await?);
            messages.dedup_by_key(|message| message.id);
        }
        messages.reverse();
        Ok(messages)
    }

    pub async fn last_agent_in(&self, project: ProjectId, place: &Place) -> Result<Option<Name>> {
        let last = at(project, place).filter(Column::ByAgent.eq(true)).order_by_desc(Column::Id).one(self.tx()).await?;
        Ok(last.map(|message| message.author))
    }
}

fn at(project: ProjectId, place: &Place) -> Select<Entity> {
    let thread = place.thread.as_ref().map_or(Column::Thread.is_null(), |thread| Column::Thread.eq(thread));
    Entity::find().filter(Column::Channel.eq(place.channel.clone())).filter(thread).filter(Column::Project.eq(project))
}
