//! Connections, and all that differs between SQLite and PostgreSQL.

#[macro_use]
mod sql;
#[macro_use]
mod entity;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant as Stopwatch};

use bursar_migrations::{Migrator, MigratorTrait};
use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    AccessMode, ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction,
    DbBackend, IsolationLevel, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub use entity::{InCentre, from_json, to_json};
pub use sql::Sql;

use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(30);
/// The lock for what is in no centre. No slug has a space.
pub const INSTALLATION_LOCK: &str = "the installation";

#[derive(Clone)]
pub struct Db {
    readers: DatabaseConnection,
    /// On SQLite one connection, so that a process's writers queue in turn and do not poll.
    writers: DatabaseConnection,
    /// Writers wait their turn here, so that one centre's queue cannot take every connection.
    turns: Arc<Mutex<HashMap<String, Arc<Mutex<()>>>>>,
    statistics_checked_at: Arc<Mutex<Option<Stopwatch>>>,
}

/// A process's turn to write to one centre.
pub type Turn = OwnedMutexGuard<()>;

impl Db {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str) -> Result<Self> {
        let (readers, writers) = match url.split_once(':') {
            Some(("sqlite", path)) if !path.contains(":memory:") => (4, 1),
            Some(("postgres" | "postgresql", _)) => (8, 4),
            _ => return Err(Error::invalid("the database must be sqlite:///path/file.db or postgres://…")),
        };
        let writers = connect(url, writers).await?;
        let db = Self {
            readers: connect(url, readers).await?,
            writers,
            turns: Arc::default(),
            statistics_checked_at: Arc::default(),
        };
        db.migrate().await?;
        Ok(db)
    }

    async fn migrate(&self) -> Result<()> {
        // Looking first spares every command the write lock.
        let applied = sql!("SELECT COUNT(*) FROM seaql_migrations").values::<i64>(&self.readers).await;
        if applied.is_ok_and(|applied| usize::try_from(applied[0]) == Ok(Migrator::migrations().len())) {
            return Ok(());
        }
        let (transaction, _turn) = self.begin_write(INSTALLATION_LOCK).await?;
        Migrator::up(&transaction, None).await?;
        if transaction.get_database_backend() == DbBackend::Sqlite {
            transaction.execute_unprepared(include_str!("sqlite_statistics.sql")).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub fn readers(&self) -> &DatabaseConnection {
        &self.readers
    }

    pub fn writers(&self) -> &DatabaseConnection {
        &self.writers
    }

    /// One unchanging view of the database.
    pub async fn begin_read(&self) -> Result<DatabaseTransaction> {
        let options = match self.readers.get_database_backend() {
            DbBackend::Sqlite => TransactionOptions::default(),
            _ => TransactionOptions {
                isolation_level: Some(IsolationLevel::RepeatableRead),
                access_mode: Some(AccessMode::ReadOnly),
                sqlite_transaction_mode: None,
            },
        };
        Ok(self.readers.begin_with_options(options).await?)
    }

    /// Waits until no other writer, in any process, holds the named lock.
    pub async fn begin_write(&self, lock_name: &str) -> Result<(DatabaseTransaction, Turn)> {
        let queue = self.turns.lock().await.entry(lock_name.to_owned()).or_default().clone();
        let turn = tokio::time::timeout(PATIENCE, queue.lock_owned()).await.map_err(|_| Error::Busy)?;
        self.refresh_statistics().await?;
        let immediate = Some(SqliteTransactionMode::Immediate);
        let options = TransactionOptions { sqlite_transaction_mode: immediate, ..Default::default() };
        let transaction = self.writers.begin_with_options(options).await?;
        lock(&transaction, lock_name).await?;
        Ok((transaction, turn))
    }

    /// PostgreSQL's own upkeep comes once a minute. Until then, a table that has outgrown its
    /// statistics is planned as tiny, and read whole for every call.
    async fn refresh_statistics(&self) -> Result<()> {
        const INTERVAL: Duration = Duration::from_millis(500);
        let (DbBackend::Postgres, Ok(mut checked_at)) =
            (self.writers.get_database_backend(), self.statistics_checked_at.try_lock())
        else {
            return Ok(());
        };
        if checked_at.is_none_or(|at| at.elapsed() >= INTERVAL) {
            let outgrown = sql!(
                "SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                 WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
                 AND pg_relation_size(oid) > 2::bigint * relpages * current_setting('block_size')::bigint"
            );
            if let Some(tables) = outgrown.aggregate::<String>(&self.writers).await? {
                self.writers.execute_unprepared(&format!("ANALYZE (SKIP_LOCKED) {tables}")).await?;
            }
            *checked_at = Some(Stopwatch::now());
        }
        Ok(())
    }

    /// How long a long job should rest between commits, so that other processes get to write.
    pub fn pause_between_commits(&self) -> Duration {
        match self.writers.get_database_backend() {
            DbBackend::Sqlite => Duration::from_millis(25),
            _ => Duration::ZERO,
        }
    }

    pub async fn close(&self) -> Result<()> {
        self.readers.close_by_ref().await?;
        Ok(self.writers.close_by_ref().await?)
    }
}

/// Holds the named lock until the transaction ends. SQLite's one write lock covers every name.
pub async fn lock(transaction: &DatabaseTransaction, name: &str) -> Result<()> {
    if transaction.get_database_backend() == DbBackend::Postgres {
        sql!("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", name).run(transaction).await?;
    }
    Ok(())
}

async fn connect(url: &str, most_connections: u32) -> Result<DatabaseConnection> {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(most_connections)
        .acquire_timeout(PATIENCE)
        .sqlx_logging(false)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .map_sqlx_postgres_opts(|postgres| postgres.options([("lock_timeout", PATIENCE.as_millis())]))
        .map_sqlx_sqlite_opts(|sqlite| {
            sqlite
                .create_if_missing(true)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .busy_timeout(PATIENCE)
        });
    Database::connect(options).await.map_err(|cause| {
        // The address may hold a password.
        Error::internal(format!("cannot open the database: {cause}").replace(url, "its address"))
    })
}
