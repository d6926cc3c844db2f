//! The journal: each field that anyone changed, and each comment and KPI number. Rows are only ever added.

use sea_orm::{IntoActiveModel, NotSet, QueryOrder, QuerySelect, QueryTrait, entity::prelude::*};

use super::{Db, Packed, columns::no_relations, db::holds};
use crate::{
    error::Result,
    ids::{CardRef, EntryId, LeaseId, ProjectId, Seq, SurfaceKind, Thing, UndoRef, words},
    time::Time,
};

pub type Entry = Model;

/// The field of the entry that says that a thing was made.
pub const CREATED: &str = "created";
pub const COMMENT: &str = "comment";
pub const OUTPUT: &str = "output";
pub const OUTCOME: &str = "outcome";
pub const OVERDUE: &str = "overdue";
pub const FIRED: &str = "fired";
pub const NUMBER: &str = "number";

words!(ActorKind "a kind of actor" { Minga, Person, Agent, Worker });

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "journal")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    pub id: EntryId,
    pub project: ProjectId,
    pub seq: Seq,
    pub at: Time,
    pub actor_kind: ActorKind,
    pub actor: String,
    pub via: Option<SurfaceKind>,
    /// The turn in which an agent did it.
    pub lease: Option<LeaseId>,
    /// The card by which a person did it.
    pub card: Option<CardRef>,
    /// The Undo by which a person did it.
    pub undo: Option<UndoRef>,
    pub why: String,
    pub thing: Thing,
    pub field: String,
    pub before: Packed<Json>,
    pub after: Packed<Json>,
}

no_relations!();

impl Entry {
    pub fn by_person(&self) -> bool {
        self.actor_kind == ActorKind::Person
    }

    /// A comment's words.
    pub fn text(&self) -> &str {
        self.after.as_str().unwrap_or_default()
    }
}

impl Db {
    pub async fn append(&self, entries: Vec<Entry>) -> Result<()> {
        self.has_work();
        let rows = entries.into_iter().map(|entry| ActiveModel { id: NotSet, ..entry.into_active_model() });
        Entity::insert_many(rows).exec_without_returning(self.tx()).await?;
        Ok(())
    }

    /// Who changed this field, or with `None` any field, after `since`. The oldest comes first.
    pub async fn changes(
        &self,
        project: ProjectId,
        thing: &Thing,
        field: Option<&str>,
        since: Seq,
    ) -> Result<Vec<Entry>> {
        let entries = Entity::find()
            .filter(Column::Project.eq(project))
            .filter(Column::Thing.eq(thing.clone()))
            .apply_if(field, |entries, field| entries.filter(Column::Field.eq(field)))
            .filter(Column::Seq.gt(since));
        Ok(entries.order_by_asc(Column::Id).all(self.tx()).await?)
    }

    /// The last `limit` entries of a project, a thing or one of its fields. The oldest comes first.
    pub async fn latest(
        &self,
        project: ProjectId,
        thing: Option<&Thing>,
        field: Option<&str>,
        limit: u64,
    ) -> Result<Vec<Entry>> {
        let entries = Entity::find()
            .filter(Column::Project.eq(project))
            .apply_if(thing, |entries, thing| entries.filter(Column::Thing.eq(thing.clone())))
            .apply_if(field, |entries, field| entries.filter(Column::Field.eq(field)));
        let mut entries = entries.order_by_desc(Column::Id).limit(limit).all(self.tx()).await?;
        entries.reverse();
        Ok(entries)
    }

    /// The newest first.
    pub async fn search_comments(&self, project: ProjectId, text: &str, limit: u64) -> Result<Vec<Entry>> {
        let comments = Entity::find().filter(Column::Project.eq(project)).filter(Column::Field.eq(COMMENT));
        Ok(comments.filter(holds(Column::After, text)).order_by_desc(Column::Id).limit(limit).all(self.tx()).await?)
    }
}
