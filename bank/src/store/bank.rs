//! The way in: opens the database and begins transactions.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use async_trait::async_trait;
use bursar_domain::Instant;
use bursar_macros::use_case;
use sea_orm::ConnectionTrait;

use crate::store::centres;
use crate::store::db::{self, Db};
use crate::{Caller, Centre, Read, Result, Who, Write};

pub type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

/// Brings a centre's books to the present before a transaction uses them. That takes the ledger, which is in a higher
/// layer, so whoever opens the bank passes it in.
#[async_trait]
pub(crate) trait CatchUp: Send + Sync {
    /// Whether the books are behind the transaction's time, or far ahead of it.
    async fn is_due(&self, read: &Read) -> Result<bool>;

    /// Begins a write, after taking back whatever a clock that was ahead has caused.
    async fn begin_write(&self, bank: &Bank, caller: &Caller) -> Result<Write>;

    /// Posts as many closing entries as suit one commit, and returns whether those were all that were due.
    async fn post_some_closings(&self, write: &Write) -> Result<bool>;
}

#[derive(Clone)]
pub struct Bank {
    pub(crate) db: Db,
    clock: Clock,
    catch_up: &'static dyn CatchUp,
    /// How many seconds the database's clock was last ahead of ours. It is `None` unless the bank goes by that clock.
    offset: Option<Arc<AtomicI64>>,
}

impl Bank {
    pub(crate) fn new(db: Db, clock: Clock, catch_up: &'static dyn CatchUp) -> Self {
        Self { db, clock, catch_up, offset: None }
    }

    /// Servers that share PostgreSQL then go by its clock, so none takes back what another has closed. Those that
    /// share SQLite are on one machine.
    #[use_case]
    pub async fn on_shared_clock(mut self) -> Result<Self> {
        self.offset = self.db.has_own_clock().then(Arc::default);
        self.time_in(self.db.lookups()).await?;
        Ok(self)
    }

    pub fn now(&self) -> Instant {
        (self.clock)().plus_seconds(self.offset.as_ref().map_or(0, |offset| offset.load(Ordering::Relaxed)))
    }

    async fn time_in(&self, db: &impl ConnectionTrait) -> Result<Instant> {
        let Some(offset) = &self.offset else { return Ok(self.now()) };
        let now = db::server_time(db).await?.unwrap_or_else(|| self.now());
        offset.store(now.seconds_since((self.clock)()), Ordering::Relaxed);
        Ok(now)
    }

    #[use_case]
    pub async fn centres(&self) -> Result<Vec<Centre>> {
        centres::all(self.db.lookups()).await
    }

    /// A view in which all closing entries that are due have been posted.
    #[use_case]
    pub async fn read(&self, caller: &Caller) -> Result<Read> {
        let now = match self.read_if_current(caller).await? {
            Ok(read) => return Ok(read),
            Err(now) => now,
        };
        self.catch_up(&caller.centre).await?;
        Read::begin(self.db.begin_read(&caller.centre).await?, caller, now).await
    }

    /// [`Self::read`] that never takes the write lock. If the books need it, this returns the time at which they did.
    pub(crate) async fn read_if_current(&self, caller: &Caller) -> Result<Result<Read, Instant>> {
        let begun = self.db.begin_read(&caller.centre).await?;
        let now = self.time_in(&begun.0).await?;
        let read = Read::begin(begun, caller, now).await?;
        Ok(if self.catch_up.is_due(&read).await? { Err(now) } else { Ok(read) })
    }

    /// Brings the centre's books to the present, from either side.
    pub(crate) async fn catch_up(&self, centre: &str) -> Result<()> {
        self.write(&Caller::new(centre, Who::Bursar)).await?.commit().await
    }

    /// Waits to be the centre's one writer, and posts the closing entries that are due. If they are many it does so
    /// over several commits, between which jobs are admitted.
    #[use_case]
    pub async fn write(&self, caller: &Caller) -> Result<Write> {
        loop {
            let write = self.write_unclosed(caller).await?;
            if self.catch_up.post_some_closings(&write).await? {
                return Ok(write);
            }
            write.commit().await?;
        }
    }

    /// Begins a write without posting closing entries. The caller must close the accounts that it looks at.
    pub(crate) async fn write_unclosed(&self, caller: &Caller) -> Result<Write> {
        self.catch_up.begin_write(self, caller).await
    }

    /// Begins a write on the books as they are, even if they are ahead of the clock.
    pub(crate) async fn write_unchecked(&self, caller: &Caller) -> Result<Write> {
        let begun = self.db.begin_write(&caller.centre).await?;
        let now = self.time_in(&begun.0).await?;
        Write::begin(begun, caller, now).await
    }

    /// Begins a write that takes no lock and cannot be committed. It costs a copy of each table that it changes.
    #[use_case]
    pub async fn rehearse(&self, caller: &Caller) -> Result<Write> {
        let now = self.read(caller).await?.now;
        let write = Write::begin(self.db.begin_rehearsal(&caller.centre).await?, caller, now).await?;
        while !self.catch_up.post_some_closings(&write).await? {}
        Ok(write)
    }

    /// How many statements the database has been given since it was opened.
    pub fn statements(&self) -> u64 {
        self.db.statements()
    }

    #[use_case]
    pub async fn ping(&self) -> Result<()> {
        self.db.ping().await
    }

    /// Leaves a SQLite database whole in its one file.
    #[use_case]
    pub async fn close(&self) -> Result<()> {
        self.db.close().await
    }
}
