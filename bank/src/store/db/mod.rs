//! Connections, and all that differs between SQLite and PostgreSQL.

#[macro_use]
mod entity;
#[macro_use]
mod sql;
mod bulk;
mod copying;
mod ids;
mod opening;
mod pool;
mod query;
mod rehearsal;
mod turns;
mod writing;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant as Stopwatch};

use bursar_domain::Instant;
use bursar_macros::boxed;
use bursar_migrations::Migrator;
use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    AccessMode, ConnectOptions, ConnectionTrait, DbBackend, IsolationLevel, QueryTrait,
    SqliteTransactionMode, Statement, TransactionOptions,
};
use tokio::sync::{Mutex, OwnedSemaphorePermit};

pub(crate) use copying::{Copier, address_of, copy_of_file};
pub(crate) use entity::{InCentre, from_json, to_json};
pub(crate) use ids::NumberedTables;
pub(crate) use opening::IfAbsent;
pub(crate) use rehearsal::Transaction;
pub(crate) use sql::Sql;

use crate::{Error, Result};
use pool::{Pool, Route};
use turns::{Turnstile, TurnstileGuard, WaitQueues};

const TIMEOUT: Duration = Duration::from_secs(30);
const WRITER_CACHE_KIB: i64 = 24 << 10;
const MAX_WRITER_CACHE_KIB: i64 = 160 << 10;
const READER_CACHE_KIB: i64 = 2 << 10;
const READERS: u32 = 6;
const READERS_OF_ONE_CENTRE: usize = 4;
const REHEARSERS: u32 = 3;
const REHEARSERS_OF_ONE_CENTRE: usize = 2;
/// The lock for what is in no centre. No slug has a space.
pub(crate) const INSTALLATION_LOCK: &str = "the installation";

#[derive(Clone)]
pub(crate) struct Db {
    /// This pool is for single quick queries, such as whose a token is, which must not wait behind reports.
    lookups: Pool,
    readers: Pool,
    writers: Pool,
    rehearsers: Pool,
    shared: Arc<Shared>,
}

struct Shared {
    route: Route,
    reading: WaitQueues,
    writing: WaitQueues,
    rehearsing: WaitQueues,
    turnstile: Option<Turnstile>,
    statements: Arc<AtomicU64>,
    statistics_checked_at: Mutex<Option<Stopwatch>>,
}

/// Permission to read or write. Dropping it lets the next in the queue begin.
pub(crate) struct Permit {
    _guard: Option<TurnstileGuard>,
    _place: OwnedSemaphorePermit,
}

impl Db {
    /// Connects, and brings the schema up to date.
    #[boxed]
    pub(crate) async fn open(url: &str, if_absent: IfAbsent) -> Result<Self> {
        let needs_upgrade = opening::needs_upgrade(url, if_absent).await?;
        let (route, turnstile, writers) = match opening::file_of(url)? {
            Some(file) => {
                opening::create_private(&file);
                (Route::Direct, Some(Turnstile::beside(&file)?), 1)
            }
            None => {
                (Route::to_postgres(url).await.map_err(|cause| opening::cannot_open(url, &cause))?, None, 4)
            }
        };
        tracing::debug!(?route, "opening the database");
        let shared = Arc::new(Shared {
            route,
            reading: WaitQueues::serving(READERS_OF_ONE_CENTRE),
            writing: WaitQueues::serving(1),
            rehearsing: WaitQueues::serving(REHEARSERS_OF_ONE_CENTRE),
            turnstile,
            statements: Arc::default(),
            statistics_checked_at: Mutex::default(),
        });
        let writers = shared.connect(url, writers, WRITER_CACHE_KIB).await?;
        if needs_upgrade {
            tracing::debug!("migrating the database");
            let _guard = shared.pass().await?;
            bursar_migrations::upgrade::<Migrator>(url, INSTALLATION_LOCK).await?;
        }
        let (lookups, readers) = (
            shared.connect(url, 2, READER_CACHE_KIB).await?,
            shared.connect(url, READERS, READER_CACHE_KIB).await?,
        );
        let rehearsers = shared.connect_for_rehearsals(url).await?;
        Ok(Self { lookups, readers, writers, rehearsers, shared })
    }

    pub(crate) fn lookups(&self) -> &Pool {
        &self.lookups
    }

    pub(crate) async fn ping(&self) -> Result<()> {
        Ok(self.lookups.connections.ping().await?)
    }

    /// PostgreSQL has a clock that all its clients can share. SQLite's clients are on one machine.
    pub(crate) fn has_own_clock(&self) -> bool {
        self.lookups.get_database_backend() == DbBackend::Postgres
    }

    /// How many statements have been run since it was opened.
    pub(crate) fn statements(&self) -> u64 {
        self.shared.statements.load(Ordering::Relaxed)
    }

    /// Begins one unchanging view of the database.
    #[boxed]
    pub(crate) async fn begin_read(&self, centre: &str) -> Result<(Transaction, Permit)> {
        let place = with_timeout(self.shared.reading.join(centre)).await?;
        let options = match self.readers.get_database_backend() {
            DbBackend::Sqlite => TransactionOptions::default(),
            _ => TransactionOptions {
                isolation_level: Some(IsolationLevel::RepeatableRead),
                access_mode: Some(AccessMode::ReadOnly),
                sqlite_transaction_mode: None,
            },
        };
        Ok((Transaction::real(self.readers.begin(options).await?), Permit { _guard: None, _place: place }))
    }

    /// Begins one unchanging view, in which whatever is written stays private and is never kept.
    #[boxed]
    pub(crate) async fn begin_rehearsal(&self, centre: &str) -> Result<(Transaction, Permit)> {
        let place = with_timeout(self.shared.rehearsing.join(centre)).await?;
        let isolation_level = (self.rehearsers.get_database_backend() == DbBackend::Postgres)
            .then_some(IsolationLevel::RepeatableRead);
        let transaction =
            self.rehearsers.begin(TransactionOptions { isolation_level, ..Default::default() }).await?;
        Ok((Transaction::rehearsal(transaction), Permit { _guard: None, _place: place }))
    }

    /// Waits until no other writer, in any process, holds the named lock.
    #[boxed]
    pub(crate) async fn begin_write(&self, lock_name: &str) -> Result<(Transaction, Permit)> {
        let asked_at = Stopwatch::now();
        let place = with_timeout(self.shared.writing.join(lock_name)).await?;
        let guard = self.shared.pass().await?;
        self.refresh_statistics().await?;
        let immediate = Some(SqliteTransactionMode::Immediate);
        let options = TransactionOptions { sqlite_transaction_mode: immediate, ..Default::default() };
        let transaction = Transaction::real(self.writers.begin(options).await?);
        lock(&transaction, lock_name).await?;
        tracing::debug!(lock = lock_name, waited = ?asked_at.elapsed(), "began a write");
        Ok((transaction, Permit { _guard: guard, _place: place }))
    }

    /// Whether another writer, in any process, waits for the named lock. The caller holds it.
    pub(crate) async fn is_awaited(&self, lock_name: &str) -> Result<bool> {
        match &self.shared.turnstile {
            _ if self.shared.writing.is_awaited(lock_name) => Ok(true),
            Some(turnstile) => Ok(turnstile.is_awaited()),
            None => {
                let waiters = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                    AND (classid::bigint << 32 | objid::bigint) = hashtextextended(?, 0)";
                sql!(waiters, lock_name).exists(&self.lookups).await
            }
        }
    }

    /// Builds a query that has no [`Read`](crate::Read) or [`Write`](crate::Write) to run in.
    pub(crate) fn build(&self, query: impl QueryTrait) -> Statement {
        query.build(self.writers.get_database_backend())
    }

    /// Runs the statements in a transaction of their own, and returns how many rows the last one changed.
    #[boxed]
    pub(crate) async fn commit(&self, lock_name: &str, statements: Vec<Statement>) -> Result<u64> {
        let ((transaction, _permit), mut changed) = (self.begin_write(lock_name).await?, 0);
        for statement in statements {
            changed = sql::execute(&transaction, statement).await?;
        }
        transaction.commit().await?;
        Ok(changed)
    }

    /// PostgreSQL's own upkeep comes once a minute. Until then, a table that has outgrown its
    /// statistics is planned as tiny, and read whole for every call.
    async fn refresh_statistics(&self) -> Result<()> {
        const INTERVAL: Duration = Duration::from_millis(500);
        let (DbBackend::Postgres, Ok(mut checked_at)) =
            (self.writers.get_database_backend(), self.shared.statistics_checked_at.try_lock())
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
                tracing::debug!(tables, "analysing tables that have outgrown their statistics");
                self.writers.execute_unprepared(&format!("ANALYZE (SKIP_LOCKED) {tables}")).await?;
            }
            *checked_at = Some(Stopwatch::now());
        }
        Ok(())
    }

    pub(crate) async fn close(&self) -> Result<()> {
        self.lookups.connections.close_by_ref().await?;
        self.readers.connections.close_by_ref().await?;
        self.rehearsers.connections.close_by_ref().await?;
        Ok(self.writers.connections.close_by_ref().await?)
    }
}

/// The time by the clock of a database that [has one](Db::has_own_clock).
pub(crate) async fn server_time(db: &impl ConnectionTrait) -> Result<Option<Instant>> {
    sql!("SELECT CAST(FLOOR(EXTRACT(EPOCH FROM clock_timestamp())) AS BIGINT)").aggregate(db).await
}

async fn with_timeout<T>(waiting: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(TIMEOUT, waiting).await.map_err(|_| Error::Busy)?
}

/// Holds the named lock until the transaction ends. SQLite's one write lock covers every name.
pub(crate) async fn lock(transaction: &Transaction, name: &str) -> Result<()> {
    if transaction.get_database_backend() == DbBackend::Postgres && !transaction.is_rehearsal() {
        sql!("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", name).run(transaction).await?;
    }
    Ok(())
}

/// Makes room in the cache of SQLite's writer for the last page of each account's runs, which an import keeps coming
/// back to. With no accounts, the cache has its usual size again.
pub(crate) async fn make_room_for_accounts(transaction: &Transaction, accounts: i64) -> Result<()> {
    const KIB_FOR_EACH: i64 = 8;
    if transaction.get_database_backend() == DbBackend::Sqlite {
        let kib = MAX_WRITER_CACHE_KIB.min(WRITER_CACHE_KIB + KIB_FOR_EACH * accounts);
        transaction.execute_unprepared(&format!("PRAGMA cache_size = -{kib}")).await?;
    }
    Ok(())
}

impl Shared {
    async fn pass(&self) -> Result<Option<TurnstileGuard>> {
        match &self.turnstile {
            Some(turnstile) => with_timeout(turnstile.pass()).await.map(Some),
            None => Ok(None),
        }
    }

    /// Rehearsals are rare, and a connection keeps the disk space of its last one, so these exist only while they are used.
    async fn connect_for_rehearsals(&self, url: &str) -> Result<Pool> {
        let mut options = ConnectOptions::new(url);
        options
            .max_connections(REHEARSERS)
            .connect_lazy(true)
            .idle_timeout(Duration::from_secs(5))
            .acquire_timeout(TIMEOUT)
            .sqlx_logging(false)
            .map_sqlx_sqlite_opts(|sqlite| {
                // A copy's foreign keys would look for their tables among the copies.
                let sqlite =
                    sqlite.read_only(true).foreign_keys(false).busy_timeout(TIMEOUT).row_buffer_size(1_000);
                sqlite.pragma("temp.cache_size", (-WRITER_CACHE_KIB).to_string())
            });
        Pool::connect(options, self.route).await.map_err(|cause| opening::cannot_open(url, &cause))
    }

    async fn connect(&self, url: &str, most_connections: u32, cache_kib: i64) -> Result<Pool> {
        // Of two processes that make one new file, SQLite would turn one away.
        let is_new = opening::file_of(url)?.is_some_and(|file| opening::is_blank(&file));
        let _guard = if is_new { self.pass().await? } else { None };
        let mut options = ConnectOptions::new(url);
        options
            .max_connections(most_connections)
            .acquire_timeout(TIMEOUT)
            .sqlx_logging(false)
            .test_before_acquire_if_idle_for(Duration::from_secs(1))
            .map_sqlx_sqlite_opts(move |sqlite| {
                sqlite
                    .create_if_missing(true)
                    .journal_mode(SqliteJournalMode::Wal)
                    .synchronous(SqliteSynchronous::Full)
                    .busy_timeout(TIMEOUT)
                    .row_buffer_size(1_000)
                    .pragma("cache_size", (-cache_kib).to_string())
                    // A statement of many rows keeps a copy of each page that it changes.
                    .pragma("temp_store", "MEMORY")
                    .pragma("journal_size_limit", (64 << 20).to_string())
                    .pragma("wal_autocheckpoint", "8000")
            });
        let mut pool =
            Pool::connect(options, self.route).await.map_err(|cause| opening::cannot_open(url, &cause))?;
        let statements = self.statements.clone();
        pool.connections.set_metric_callback(move |_| {
            statements.fetch_add(1, Ordering::Relaxed);
        });
        Ok(pool)
    }
}
