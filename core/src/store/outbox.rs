//! Posts that wait to go out, and those that are kept up to date in place.

use sea_orm::{QueryOrder, QuerySelect, QueryTrait, entity::prelude::*};

use super::{Db, Packed, columns::no_relations};
use crate::{
    error::Result,
    ids::{ChannelId, MessageId, PostId, ProjectId, Thing, words},
    outbox::Draft,
    ports::surface::Place,
    time::Time,
};

pub type Outgoing = Model;

words!(PostState "a post's state" { Waiting, Sent, Failed });

#[derive(Debug, Clone, Default, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "outbox")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    pub id: PostId,
    /// Random, so that no other database's post is ever taken for this one.
    pub key: String,
    pub project: Option<ProjectId>,
    pub channel: ChannelId,
    pub thread: Option<String>,
    pub draft: Packed<Draft>,
    /// What it shows, if it is kept up to date. Other posts are removed once they are sent.
    pub subject: Option<Thing>,
    /// The agent's message whose thread this post begins.
    pub message: Option<MessageId>,
    pub state: PostState,
    pub revision: i64,
    /// How many of its pieces are out.
    pub pieces: i64,
    /// The platform's id for its last piece, once all are out.
    pub remote: Option<String>,
    /// Sends in a row whose outcome is unknown.
    pub tries: i64,
    pub at: Time,
    pub not_before: Time,
    pub error: Option<String>,
}

no_relations!();

impl Outgoing {
    pub fn place(&self) -> Place {
        Place { channel: self.channel.clone(), thread: self.thread.clone() }
    }
}

impl Db {
    pub async fn add_post(&self, post: Outgoing) -> Result<()> {
        self.has_posts();
        self.insert(post).await.map(drop)
    }

    /// The oldest waiting post of each place.
    pub async fn next_posts(&self) -> Result<Vec<Outgoing>> {
        let firsts = Entity::find()
            .select_only()
            .expr(Column::Id.min())
            .filter(Column::State.eq(PostState::Waiting))
            .group_by(Column::Channel)
            .group_by(Column::Thread);
        let posts = Entity::find().filter(Column::Id.in_subquery(firsts.into_query()));
        Ok(posts.order_by_asc(Column::Id).all(self.tx()).await?)
    }

    pub async fn last_post(&self) -> Result<PostId> {
        let last = Entity::find().select_only().expr(Column::Id.max()).into_tuple::<Option<PostId>>();
        Ok(last.one(self.tx()).await?.flatten().unwrap_or_default())
    }

    /// Changes a post as it is stored now, which may be newer than any copy that a sender holds.
    pub async fn amend_post(&self, id: PostId, amend: impl FnOnce(&mut Outgoing)) -> Result<()> {
        let Some(mut post) = Entity::find_by_id(id).lock_exclusive().one(self.tx()).await? else { return Ok(()) };
        amend(&mut post);
        if post.state == PostState::Sent && post.subject.is_none() {
            Entity::delete_by_id(id).exec(self.tx()).await?;
            return Ok(());
        }
        self.save(post).await
    }

    /// Brings every copy of what shows `subject` up to date.
    pub async fn revise_posts(&self, project: ProjectId, subject: &Thing, revise: impl Fn(&mut Draft)) -> Result<()> {
        self.has_posts();
        let copies = Entity::find().filter(Column::Project.eq(project)).filter(Column::Subject.eq(subject.clone()));
        for mut post in copies.lock_exclusive().all(self.tx()).await? {
            revise(&mut post.draft);
            if post.state == PostState::Sent {
                post.state = PostState::Waiting;
            }
            self.save(Outgoing { revision: post.revision + 1, ..post }).await?;
        }
        Ok(())
    }

    /// Those that wait, and those that failed.
    pub async fn unsent_posts(&self, project: ProjectId) -> Result<Vec<Outgoing>> {
        let unsent = Entity::find().filter(Column::State.is_in([PostState::Waiting, PostState::Failed]));
        Ok(unsent.filter(Column::Project.eq(project)).order_by_asc(Column::Id).all(self.tx()).await?)
    }

    /// Sends the posts that a channel refused again.
    pub async fn retry_posts(&self, channel: &ChannelId) -> Result<()> {
        self.has_posts();
        let again = Entity::update_many().col_expr(Column::State, Expr::value(PostState::Waiting));
        again
            .filter(Column::State.eq(PostState::Failed))
            .filter(Column::Channel.eq(channel.clone()))
            .exec(self.tx())
            .await?;
        Ok(())
    }
}
