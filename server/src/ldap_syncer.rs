//! Syncs each centre with its LDAP directory. This runs apart from the other background work, which a slow directory must
//! not delay.

use std::time::Duration;

use bursar_bank::upkeep::operator::Task;
use bursar_bank::workflows::ldap::{self, Wanted};
use bursar_bank::{Bank, Caller, Error, Result, Who};
use bursar_ldap::{Directories, Directory};
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::background::TaskRunner;

/// A change in Bursar is noticed within this time.
const LOOK_EVERY: Duration = Duration::from_secs(3);
/// A change in the directory is noticed within this time.
const SYNC_EVERY: Duration = Duration::from_secs(300);
const RETRY_AFTER: Duration = Duration::from_secs(20);

pub async fn run_for_ever(bank: Bank, directories: Directories) {
    join_all(directories.all().iter().map(|directory| watch(&bank, directory))).await;
}

async fn watch(bank: &Bank, directory: &Directory) {
    let (caller, mut last_seen, mut due_at) =
        (Caller::new(directory.centre(), Who::Bursar), None, Instant::now());
    loop {
        // A centre that is missing or suspended is passed over, and any other error is met by the next sync.
        if has_changed(bank, &caller, &mut last_seen)
            .await
            .is_ok_and(|has_changed| has_changed || due_at <= Instant::now())
        {
            let sync = async { directory.sync(bank, &caller).await.map(|_| true) };
            let is_done = TaskRunner::new(bank, &caller.centre).run(Task::Ldap, sync).await;
            due_at = Instant::now() + if is_done { SYNC_EVERY } else { RETRY_AFTER };
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// Whether anything that a sync goes by has changed since the last look.
async fn has_changed(bank: &Bank, caller: &Caller, last_seen: &mut Option<(i64, Wanted)>) -> Result<bool> {
    let read = bank.read(caller).await?;
    let latest = ldap::latest_change(&read).await?;
    if read.centre().is_suspended {
        return Err(Error::Suspended);
    } else if last_seen.as_ref().is_some_and(|(seen, _)| *seen == latest) {
        return Ok(false);
    }
    let wanted = ldap::wanted(&read).await?;
    let is_new = last_seen.as_ref().is_none_or(|(_, seen)| *seen != wanted);
    *last_seen = Some((latest, wanted));
    Ok(is_new)
}
