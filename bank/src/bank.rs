//! The way in: opens the database and begins transactions.

use std::sync::Arc;

use bursar_domain::Instant;

use crate::centres::{self, Centre};
use crate::db::{Db, IfAbsent, copying};
use crate::{Caller, Error, Read, Result, Who, Write, ledger};

pub type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

#[derive(Clone)]
pub struct Bank {
    pub(crate) db: Db,
    clock: Clock,
}

impl Bank {
    /// Creates or upgrades the schema as needed.
    pub async fn open(database_url: &str, clock: Clock) -> Result<Self> {
        Ok(Self { db: Db::open(database_url, IfAbsent::Create).await?, clock })
    }

    /// Upgrades the schema as needed. A database that has not been set up is not found.
    pub async fn open_existing(database_url: &str, clock: Clock) -> Result<Self> {
        Ok(Self { db: Db::open(database_url, IfAbsent::Refuse).await?, clock })
    }

    pub fn now(&self) -> Instant {
        (self.clock)()
    }

    pub async fn centres(&self) -> Result<Vec<Centre>> {
        centres::all(self.db.lookups()).await
    }

    /// A view in which all closing entries that are due have been posted.
    pub async fn read(&self, caller: &Caller) -> Result<Read> {
        let now = self.now();
        let read = Read::begin(self.db.begin_read(&caller.centre).await?, caller, now).await?;
        if !ledger::has_closing_due(&read).await? {
            return Ok(read);
        }
        drop(read);
        self.write(&Caller::new(&caller.centre, Who::Bursar)).await?.commit().await?;
        Read::begin(self.db.begin_read(&caller.centre).await?, caller, now).await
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
        Write::begin(self.db.begin_write(&caller.centre).await?, caller, self.now()).await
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
