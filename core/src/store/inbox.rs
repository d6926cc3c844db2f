//! Events as they arrived. One that has been applied keeps only its key, so that it is known if it comes again.

use sea_orm::{NotSet, QueryOrder, QuerySelect, Set, entity::prelude::*, sea_query::OnConflict};

use super::{Db, Packed, Store, columns::no_relations};
use crate::{
    error::Result,
    ids::{EventId, words},
    ports::surface::Inbound,
    time::Time,
};

words!(EventState "an event's state" { Waiting, Applied, Parked });

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "inbox")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    pub id: EventId,
    pub key: String,
    pub at: Time,
    pub state: EventState,
    /// A lower rank overtakes a higher one.
    pub rank: i64,
    pub event: Option<Packed<Inbound>>,
}

no_relations!();

impl Store {
    /// A surface waits for this before it acknowledges, so it is spared a transaction's round trips.
    pub(crate) async fn add_events(&self, events: Vec<(i64, Inbound)>, at: Time) -> Result<()> {
        add(&self.writer, events, at).await?;
        self.signals.inbox.notify_one();
        Ok(())
    }
}

/// Skips those whose key is known.
async fn add(db: &impl ConnectionTrait, events: Vec<(i64, Inbound)>, at: Time) -> Result<()> {
    let mut rows = events.into_iter().peekable();
    while rows.peek().is_some() {
        let chunk = rows.by_ref().take(1000).map(|(rank, event)| ActiveModel {
            id: NotSet,
            key: Set(event.key.clone()),
            at: Set(at),
            state: Set(EventState::Waiting),
            rank: Set(rank),
            event: Set(Some(Packed(event))),
        });
        let new_only = OnConflict::column(Column::Key).do_nothing().to_owned();
        Entity::insert_many(chunk).on_conflict(new_only).exec_without_returning(db).await?;
    }
    Ok(())
}

impl Db {
    pub async fn add_events(&self, events: Vec<(i64, Inbound)>, at: Time) -> Result<()> {
        self.has_events();
        add(self.tx(), events, at).await
    }

    pub async fn waiting_events(&self, limit: u64) -> Result<Vec<(EventId, Inbound)>> {
        let waiting = Entity::find().filter(Column::State.eq(EventState::Waiting));
        let rows = waiting.order_by_asc(Column::Rank).order_by_asc(Column::Id).limit(limit).all(self.tx()).await?;
        Ok(rows.into_iter().filter_map(|row| Some((row.id, row.event?.0))).collect())
    }

    pub async fn settle_events(&self, ids: Vec<EventId>, state: EventState) -> Result<()> {
        let mut settled = Entity::update_many().col_expr(Column::State, Expr::value(state));
        if state == EventState::Applied {
            settled = settled.col_expr(Column::Event, Expr::value(None::<String>));
        }
        settled.filter(Column::Id.is_in(ids)).exec(self.tx()).await?;
        Ok(())
    }

    pub async fn count_events(&self, state: EventState) -> Result<u64> {
        Ok(Entity::find().filter(Column::State.eq(state)).count(self.tx()).await?)
    }
}
