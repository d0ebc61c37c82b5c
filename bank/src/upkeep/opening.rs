//! Opening a bank whose transactions find the books up to date.

use async_trait::async_trait;
use bursar_macros::use_case;

use crate::books::ledger;
use crate::directory::projects;
use crate::store::bank::CatchUp;
use crate::store::db::{self, Db, IfAbsent};
use crate::upkeep::clock;
use crate::{Bank, Caller, Clock, Error, Read, Result, Who, Write};

impl Bank {
    /// Creates or upgrades the schema as needed.
    #[use_case]
    pub async fn open(database_url: &str, clock: Clock) -> Result<Self> {
        Ok(Self::new(Db::open(database_url, IfAbsent::Create).await?, clock, &Bookkeeper))
    }

    /// Upgrades the schema as needed. A database that has not been set up is not found.
    #[use_case]
    pub async fn open_existing(database_url: &str, clock: Clock) -> Result<Self> {
        Ok(Self::new(Db::open(database_url, IfAbsent::Refuse).await?, clock, &Bookkeeper))
    }
}

struct Bookkeeper;

#[async_trait]
impl CatchUp for Bookkeeper {
    async fn is_due(&self, read: &Read) -> Result<bool> {
        Ok(projects::has_departure_due(read)
            || ledger::has_closing_due(read).await?
            || clock::was_ahead(read).await?)
    }

    async fn begin_write(&self, bank: &Bank, caller: &Caller) -> Result<Write> {
        let (mut write, bursar) =
            (bank.write_unchecked(caller).await?, Caller::new(&caller.centre, Who::Bursar));
        if clock::was_ahead(&write).await? {
            drop(write);

            clock::set_back(bank.write_unchecked(&bursar).await?).await?;
            clock::redate_openings(bank.write_unchecked(&bursar).await?).await?;
            write = bank.write_unchecked(caller).await?;
        }
        // Memberships end in a write of their own, because the caller's roles may be among them.
        if projects::has_departure_due(&write) {
            drop(write);
            let own = bank.write_unchecked(&bursar).await?;
            projects::end_due_memberships(&own).await?;
            clock::note_time(&own).await?;
            own.commit().await?;
            write = bank.write_unchecked(caller).await?;
        }
        clock::note_time(&write).await?;
        Ok(write)
    }

    async fn post_some_closings(&self, write: &Write) -> Result<bool> {
        ledger::post_some_closings(write).await
    }
}

/// A bank that began empty and is deleted on drop. Only such a one may have open sign-in.
pub struct Throwaway {
    bank: Bank,
    _folder: tempfile::TempDir,
}

impl Throwaway {
    #[use_case]
    pub async fn new(clock: Clock) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("bursar-demo-").tempdir().map_err(Error::internal)?;
        let url = db::address_of(&folder.path().join("demo.db"));
        Ok(Self { bank: Bank::open(&url, clock).await?, _folder: folder })
    }

    pub fn bank(&self) -> &Bank {
        &self.bank
    }
}
