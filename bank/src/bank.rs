//! The way in: opens the database and begins transactions.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use bursar_domain::Instant;
use sea_orm::{ConnectionTrait, DbBackend};

use crate::centres::{self, Centre, clock};
use crate::db::{Db, IfAbsent, copying};
use crate::{Caller, Error, Read, Result, Who, Write, ledger};

pub type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

#[derive(Clone)]
pub struct Bank {
    pub(crate) db: Db,
    clock: Clock,
    /// If it goes by the database's clock: how many seconds that was ahead of its own, when they were last compared.
    offset: Option<Arc<AtomicI64>>,
}

impl Bank {
    /// Creates or upgrades the schema as needed.
    pub async fn open(database_url: &str, clock: Clock) -> Result<Self> {
        Ok(Self { db: Db::open(database_url, IfAbsent::Create).await?, clock, offset: None })
    }

    /// Upgrades the schema as needed. A database that has not been set up is not found.
    pub async fn open_existing(database_url: &str, clock: Clock) -> Result<Self> {
        Ok(Self { db: Db::open(database_url, IfAbsent::Refuse).await?, clock, offset: None })
    }

    /// Servers that share PostgreSQL then go by its clock, so none takes back what another has closed. Those that
    /// share SQLite are on one machine.
    pub async fn on_shared_clock(mut self) -> Result<Self> {
        self.offset = (self.db.lookups().get_database_backend() == DbBackend::Postgres).then(Arc::default);
        self.time_in(self.db.lookups()).await?;
        Ok(self)
    }

    pub fn now(&self) -> Instant {
        (self.clock)().plus_seconds(self.offset.as_ref().map_or(0, |offset| offset.load(Ordering::Relaxed)))
    }

    async fn time_in(&self, db: &impl ConnectionTrait) -> Result<Instant> {
        let Some(offset) = &self.offset else { return Ok(self.now()) };
        let query = sql!("SELECT CAST(FLOOR(EXTRACT(EPOCH FROM clock_timestamp())) AS BIGINT)");
        let now = query.aggregate::<Instant>(db).await?.unwrap_or_else(|| self.now());
        offset.store(now.seconds_since((self.clock)()), Ordering::Relaxed);
        Ok(now)
    }

    pub async fn centres(&self) -> Result<Vec<Centre>> {
        centres::all(self.db.lookups()).await
    }

    /// A view in which all closing entries that are due have been posted.
    pub async fn read(&self, caller: &Caller) -> Result<Read> {
        let begun = self.db.begin_read(&caller.centre).await?;
        let now = self.time_in(&begun.0).await?;
        let read = Read::begin(begun, caller, now).await?;
        if !ledger::has_closing_due(&read).await? && !clock::was_ahead(&read).await? {
            return Ok(read);
        }
        drop(read);
        self.catch_up(&caller.centre).await?;
        Read::begin(self.db.begin_read(&caller.centre).await?, caller, now).await
    }

    /// Brings the centre's books to the present, from either side.
    pub(crate) async fn catch_up(&self, centre: &str) -> Result<()> {
        self.write(&Caller::new(centre, Who::Bursar)).await?.commit().await
    }

    /// Waits to be the centre's one writer, and posts the closing entries that are due. If they are many it does so
    /// over several commits, between which jobs are admitted.
    pub async fn write(&self, caller: &Caller) -> Result<Write> {
        loop {
            let write = self.write_unclosed(caller).await?;
            if ledger::post_some_closings(&write).await? {
                return Ok(write);
            }
            write.commit().await?;
        }
    }

    /// Whoever uses it closes the accounts that they look at.
    pub(crate) async fn write_unclosed(&self, caller: &Caller) -> Result<Write> {
        let mut write = self.begin_write(caller).await?;
        if clock::was_ahead(&write).await? {
            drop(write);
            let bursar = Caller::new(&caller.centre, Who::Bursar);
            clock::set_back(self.begin_write(&bursar).await?).await?;
            clock::redate_openings(self.begin_write(&bursar).await?).await?;
            write = self.begin_write(caller).await?;
        }
        clock::note_time(&write).await?;
        Ok(write)
    }

    async fn begin_write(&self, caller: &Caller) -> Result<Write> {
        let begun = self.db.begin_write(&caller.centre).await?;
        let now = self.time_in(&begun.0).await?;
        Write::begin(begun, caller, now).await
    }

    pub(crate) async fn is_awaited(&self, write: &Write) -> Result<bool> {
        self.db.is_awaited(write.db(), &write.turn).await
    }

    /// How many the database has been given since it was opened.
    pub fn statements(&self) -> u64 {
        self.db.statements()
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.db.lookups().ping().await?)
    }

    /// Leaves a SQLite database whole in its one file.
    pub async fn close(&self) -> Result<()> {
        self.db.close().await
    }
}

/// A bank that began empty and is deleted on drop. Only such a one may have open sign-in.
pub struct Throwaway {
    bank: Bank,
    _folder: tempfile::TempDir,
}

impl Throwaway {
    pub async fn new(clock: Clock) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("bursar-demo-").tempdir().map_err(Error::internal)?;
        let url = copying::address_of(&folder.path().join("demo.db"));
        Ok(Self { bank: Bank::open(&url, clock).await?, _folder: folder })
    }

    pub fn bank(&self) -> &Bank {
        &self.bank
    }
}
