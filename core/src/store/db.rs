//! One transaction, and the few statements that every table shares.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, Iterable,
    ModelTrait, PrimaryKeyToColumn, PrimaryKeyTrait, QueryFilter, QuerySelect,
    sea_query::{Expr, ExprTrait, Func, LikeExpr},
};

use super::Signals;
use crate::{
    error::{Error, Result},
    ids::ProjectId,
};

/// A handle on an open transaction. It rolls back unless it is committed.
#[derive(Clone)]
pub struct Db(Arc<Open>);

struct Open {
    tx: DatabaseTransaction,
    signals: Arc<Signals>,
    marks: AtomicU32,
    has_events: AtomicBool,
    has_work: AtomicBool,
    has_posts: AtomicBool,
}

/// A point that a transaction can be rewound to.
pub struct Mark(u32);

type Active<M> = <<M as ModelTrait>::Entity as EntityTrait>::ActiveModel;
type Key<M> = <<M as ModelTrait>::Entity as EntityTrait>::PrimaryKey;

/// A row of any table.
pub trait Row: ModelTrait<Entity: EntityTrait<Model = Self>> + IntoActiveModel<Active<Self>> {}

impl<M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<Active<M>>> Row for M {}

impl Db {
    pub(super) fn new(tx: DatabaseTransaction, signals: Arc<Signals>) -> Self {
        let [has_events, has_work, has_posts] = Default::default();
        Self(Arc::new(Open { tx, signals, marks: 0.into(), has_events, has_work, has_posts }))
    }

    pub async fn commit(self) -> Result<()> {
        let open = Arc::into_inner(self.0).ok_or_else(|| Error::fault("a transaction in use was committed"))?;
        open.tx.commit().await?;
        if open.has_events.into_inner() {
            open.signals.inbox.notify_one();
        }
        if open.has_work.into_inner() {
            open.signals.scheduler.notify_one();
        }
        if open.has_posts.into_inner() {
            open.signals.outbox.notify_one();
        }
        open.signals.any.send_replace(());
        Ok(())
    }

    pub async fn mark(&self) -> Result<Mark> {
        let number = self.0.marks.fetch_add(1, Relaxed);
        self.tx().execute_unprepared(&format!("SAVEPOINT mark_{number}")).await?;
        Ok(Mark(number))
    }

    pub async fn rewind(&self, mark: Mark) -> Result<()> {
        self.tx().execute_unprepared(&format!("ROLLBACK TO SAVEPOINT mark_{}", mark.0)).await?;
        Ok(())
    }

    /// Has the commit wake the inbox.
    pub(super) fn has_events(&self) {
        self.0.has_events.store(true, Relaxed);
    }

    /// Has the commit wake the scheduler.
    pub fn has_work(&self) {
        self.0.has_work.store(true, Relaxed);
    }

    /// Has the commit wake the outbox.
    pub(super) fn has_posts(&self) {
        self.0.has_posts.store(true, Relaxed);
    }

    pub fn has_posted(&self) -> bool {
        self.0.has_posts.load(Relaxed)
    }

    pub(super) fn tx(&self) -> &DatabaseTransaction {
        &self.0.tx
    }

    /// Inserts a row. Where the database numbers the rows, the row's own id is ignored and the new one returned.
    pub async fn insert<R: Row>(&self, row: R) -> Result<<Key<R> as PrimaryKeyTrait>::ValueType> {
        let mut row = row.into_active_model();
        if Key::<R>::auto_increment() {
            Key::<R>::iter().for_each(|key| row.not_set(key.into_column()));
        }
        Ok(R::Entity::insert(row).exec(self.tx()).await?.last_insert_id)
    }

    /// The stored row that has this one's key.
    pub async fn stored<R: Row>(&self, row: &R) -> Result<Option<R>> {
        let columns = Key::<R>::iter().map(PrimaryKeyToColumn::into_column);
        let same_key =
            columns.fold(R::Entity::find(), |rows, column| rows.filter(ColumnTrait::eq(&column, row.get(column))));
        Ok(same_key.one(self.tx()).await?)
    }

    /// Replaces the stored row that has this one's key.
    pub async fn save<R: Row>(&self, row: R) -> Result<()> {
        R::Entity::update(row.into_active_model().reset_all()).exec_without_returning(self.tx()).await?;
        Ok(())
    }

    /// The number for a project's next ref in a table.
    pub(super) async fn next_number<E: EntityTrait>(
        &self,
        project: ProjectId,
        (of_project, id): (E::Column, E::Column),
    ) -> Result<i64> {
        let highest = E::find().select_only().expr(Expr::col(id).max()).filter(of_project.eq(project));
        Ok(highest.into_tuple::<Option<i64>>().one(self.tx()).await?.flatten().unwrap_or(0) + 1)
    }
}

/// Whether a column holds `text` in any letter case, with no character of it taken for a wildcard.
pub(super) fn holds(column: impl ColumnTrait, text: &str) -> Expr {
    let literal = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    let like = |text: String| Func::lower(Expr::col(column)).like(LikeExpr::new(format!("%{text}%")).escape('!'));
    // SQLite lowers only ASCII letters, so the others are tried both as typed and lowered.
    like(literal.to_lowercase()).or(like(literal.to_ascii_lowercase()))
}
