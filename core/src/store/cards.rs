//! Cards: the decisions that wait for people, and those that were made.

use sea_orm::{QueryOrder, QuerySelect, entity::prelude::*};

use super::{Db, Packed, columns::no_relations};
use crate::{
    cards::Subject,
    change::gate::Effect,
    error::Result,
    ids::{CardRef, Name, ProjectId, Seq, words},
    ports::surface::Place,
    time::Time,
};

pub type Card = Model;

words!(CardState "a card's state" {
    Open,
    /// Approved, answered or continued.
    Accepted,
    /// Rejected, sent back or stopped.
    Declined,
    /// It went out of date, or its subject is gone.
    Closed,
});

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "cards")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: CardRef,
    pub agent: Name,
    pub title: String,
    /// What will happen, in Minga's words.
    pub body: String,
    /// The agent's words.
    pub reason: String,
    pub subject: Packed<Subject>,
    /// These say who may decide it.
    pub effects: Packed<Vec<Effect>>,
    pub waits_for: Name,
    /// The thread that started its turn.
    pub place: Option<Packed<Place>>,
    pub state: CardState,
    /// How it ended, such as "Approved by Ana."
    pub outcome: String,
    /// When it was made and, once it has ended, when it ended.
    pub seq: Seq,
    /// When people are next reminded of it.
    pub recall_at: Time,
}

no_relations!();

impl Db {
    pub async fn next_card(&self, project: ProjectId) -> Result<CardRef> {
        self.next_number::<Entity>(project, (Column::Project, Column::Id)).await.map(CardRef)
    }

    pub async fn card(&self, project: ProjectId, id: CardRef) -> Result<Option<Card>> {
        Ok(Entity::find_by_id((project, id)).one(self.tx()).await?)
    }

    pub async fn cards(&self, project: ProjectId, state: CardState) -> Result<Vec<Card>> {
        let cards = Entity::find().filter(Column::Project.eq(project)).filter(Column::State.eq(state));
        Ok(cards.order_by_asc(Column::Id).all(self.tx()).await?)
    }

    /// The project whose open cards are the next to be recalled, and when.
    pub async fn next_recall(&self) -> Result<Option<(ProjectId, Time)>> {
        let open = Entity::find().filter(Column::State.eq(CardState::Open)).order_by_asc(Column::RecallAt);
        Ok(open.select_only().columns([Column::Project, Column::RecallAt]).into_tuple().one(self.tx()).await?)
    }
}
