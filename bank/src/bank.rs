//! The way in: opens the database and begins transactions.

use std::sync::Arc;
use std::time::Duration;

use bursar_domain::Instant;

use crate::centres::{self, Centre};
use crate::db::Db;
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
        Ok(Self { db: Db::open(database_url).await?, clock })
    }

    pub fn now(&self) -> Instant {
        (self.clock)()
    }

    pub async fn centres(&self) -> Result<Vec<Centre>> {
        centres::all(self.db.readers()).await
    }

    /// A view in which all closing entries that are due have been posted.
    pub async fn read(&self, caller: &Caller) -> Result<Read> {
        let now = self.now();
        let read = Read::begin(self.db.begin_read().await?, caller, now).await?;
        if !ledger::has_closing_due(&read).await? {
            return Ok(read);
        }
        drop(read);
        self.write(&Caller::new(&caller.centre, Who::Bursar)).await?.commit().await?;
        Read::begin(self.db.begin_read().await?, caller, now).await
    }

    /// Waits to be the centre's one writer, then posts the closing entries that are due.
    pub async fn write(&self, caller: &Caller) -> Result<Write> {
        let (transaction, turn) = self.db.begin_write(&caller.centre).await?;
        Write::begin(transaction, turn, caller, self.now()).await
    }

    /// How long a job of many commits should rest between them.
    pub fn pause_between_commits(&self) -> Duration {
        self.db.pause_between_commits()
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.db.readers().ping().await?)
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
        let url = format!("sqlite://{}", folder.path().join("demo.db").display());
        Ok(Self { bank: Bank::open(&url, clock).await?, _folder: folder })
    }

    pub fn bank(&self) -> &Bank {
        &self.bank
    }
}
