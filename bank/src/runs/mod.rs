//! Runs: recording them once, and finding them again.

mod jobs;
mod record;
mod stored;

use bursar_domain::access::Scope;
use bursar_domain::books::Charge;
use bursar_domain::{AccountId, Amount, Currency, Instant, PersonId};

pub(crate) use jobs::with_id;
pub use jobs::{JobQuery, Jobs, MOST_JOBS_IN_DOWNLOAD, jobs};
pub use record::{Tally, record};
pub(crate) use stored::{Stored, of_account_after};

use crate::usage::RollUps;
use crate::{Read, Result, Write, accounts, clusters};

/// What each account's runs cost that started from `from` up to and including `until`, dated `from`.
pub(crate) async fn charges(
    read: &Read,
    scope: &Scope,
    from: Instant,
    until: Instant,
) -> Result<Vec<Charge>> {
    let query = sql!(
        "SELECT account_id, CAST(SUM(charged) AS BIGINT) FROM runs
         WHERE centre_id = ? AND started_at >= ? AND started_at <= ?",
        read.centre.id,
        from,
        until
    );
    let sums = query.within(scope, "account_id").then(sql!("GROUP BY account_id")).values(read.db()).await?;
    Ok(sums
        .into_iter()
        .map(|(account, amount)| Charge { account, currency: Currency::su(), at: from, amount })
        .collect())
}

/// For each run that was under way at the instant, the part of its cost that was still to come.
pub(crate) async fn costs_to_come(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Charge>> {
    // Saves a look through all runs whenever the instant is now.
    if clusters::last_run_ended_at(read).await?.is_none_or(|ended_at| ended_at <= at) {
        return Ok(Vec::new());
    }
    let query = sql!(
        "SELECT account_id, started_at, ended_at, charged FROM runs
         WHERE centre_id = ? AND started_at <= ? AND ended_at > ?",
        read.centre.id,
        at,
        at
    );
    let to_come = |(account, started_at, ended_at, charged): (AccountId, Instant, Instant, Amount)| {
        let amount = charged.prorated(ended_at.seconds_since(at), ended_at.seconds_since(started_at))?;
        Ok(Charge { account, currency: Currency::su(), at: started_at, amount })
    };
    query.within(scope, "account_id").values(read.db()).await?.into_iter().map(to_come).collect()
}

/// Moves the person's runs that wait on the unassigned account, and returns their number.
pub(crate) async fn assign_unassigned(write: &Write, person: PersonId, account: AccountId) -> Result<i64> {
    let Some(unassigned) =
        accounts::try_find(write, accounts::UNASSIGNED).await?.filter(|found| found.id != account)
    else {
        return Ok(0);
    };
    let mut moved = 0;
    loop {
        let waiting = sql!("AND account_id = ? AND person_id = ? LIMIT 10000", unassigned.id, person);
        let mut runs: Vec<Stored> = stored::select(write).then(waiting).rows(write.db()).await?;
        if runs.is_empty() {
            return Ok(moved);
        }
        let mut roll_ups = RollUps::default();
        for run in &mut runs {
            roll_ups.remove(write.calendar(), run)?;
            run.account_id = account;
            roll_ups.add(write.calendar(), run)?;
            moved += 1;
        }
        stored::replace(write, runs.iter().map(|run| run.id).collect(), runs).await?;
        roll_ups.post(write, "runs moved to their user's default account").await?;
    }
}
