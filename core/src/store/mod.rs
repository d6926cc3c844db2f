//! The database, which is Minga's only state. Each table has a file with its row and its queries.

mod columns;

pub mod agents;
pub mod cards;
pub mod channels;
pub mod codes;
pub mod goals;
pub mod inbox;
pub mod items;
pub mod journal;
pub mod kpis;
pub mod leases;
pub mod messages;
pub mod milestones;
pub mod outbox;
pub mod outputs;
pub mod people;
pub mod projects;
pub mod routines;
pub mod timers;
pub mod undos;
pub mod usage;
pub mod wakes;
pub mod workers;

mod db;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub use columns::Packed;
pub use db::{Db, Mark, Row};
use minga_migrations::{Migrator, MigratorTrait};
use sea_orm::{
    AccessMode, ConnectOptions, Database, DatabaseConnection, DbBackend, DbErr, IsolationLevel, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};
use tokio::sync::{Notify, watch};

use crate::error::Result;

#[derive(Debug, Clone)]
pub enum Location {
    Sqlite(PathBuf),
    /// A `postgres://` URL.
    Postgres(String),
}

pub struct Store {
    /// On SQLite this is one connection, so writers queue here instead of polling the file's lock.
    writer: DatabaseConnection,
    reader: DatabaseConnection,
    pub(crate) signals: Arc<Signals>,
}

/// What a commit rings, according to the tables that it wrote to.
#[derive(Default)]
pub(crate) struct Signals {
    pub inbox: Notify,
    pub scheduler: Notify,
    pub outbox: Notify,
    pub any: watch::Sender<()>,
}

impl Store {
    /// Creates or migrates the schema as needed.
    pub async fn open(location: &Location) -> Result<Self, DbErr> {
        let writer = connect(location, 1).await?;
        Migrator::up(&writer, None).await?;
        Ok(Self { writer, reader: connect(location, 4).await?, signals: Arc::default() })
    }

    pub(crate) async fn write(&self) -> Result<Db> {
        let options = TransactionOptions {
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..Default::default()
        };
        Ok(Db::new(self.writer.begin_with_options(options).await?, self.signals.clone()))
    }

    /// A snapshot that waits for no writer.
    pub(crate) async fn read(&self) -> Result<Db> {
        let postgres = self.reader.get_database_backend() == DbBackend::Postgres;
        let options = TransactionOptions {
            isolation_level: postgres.then_some(IsolationLevel::RepeatableRead),
            access_mode: postgres.then_some(AccessMode::ReadOnly),
            ..Default::default()
        };
        Ok(Db::new(self.reader.begin_with_options(options).await?, self.signals.clone()))
    }
}

async fn connect(location: &Location, sqlite_connections: u32) -> Result<DatabaseConnection, DbErr> {
    let mut options = match location {
        Location::Postgres(url) => ConnectOptions::new(url),
        Location::Sqlite(path) => {
            let path = path.clone();
            let mut options = ConnectOptions::new("sqlite:minga.db");
            options.max_connections(sqlite_connections).test_before_acquire(false).map_sqlx_sqlite_opts(move |file| {
                file.filename(&path)
                    .create_if_missing(true)
                    .journal_mode(SqliteJournalMode::Wal)
                    .synchronous(SqliteSynchronous::Full)
                    .busy_timeout(Duration::from_secs(10))
            });
            options
        }
    };
    options.sqlx_logging(false);
    Database::connect(options).await
}
