//! Matching holds with their runs, and releasing them.

use std::collections::HashMap;

use bursar_domain::books::Hold;
use bursar_domain::{AccountId, Amount, ClusterId, Currency, HoldId, Identity, Instant, PersonId};
use bursar_macros::{boxed, use_case};
use sea_orm::FromQueryResult;

use super::stored;
use crate::books::ledger::{self, Changed};
use crate::directory::clusters::Cluster;
use crate::store::db::Sql;
use crate::{Read, Result, Write};

#[derive(Debug, Clone, FromQueryResult)]
pub(crate) struct HoldRow {
    pub(crate) id: HoldId,
    pub(crate) account_id: AccountId,
    pub(crate) person_id: PersonId,
    pub(crate) job_id: String,
    pub(crate) raw_job_id: Option<String>,
    pub(crate) submitted_at: Instant,
    pub(crate) attempt: Option<i64>,
    pub(crate) started_at: Instant,
    pub(crate) day: Instant,
    pub(crate) currency: Currency,
    pub(crate) amount: Amount,
    pub(crate) expires_at: Instant,
    pub(crate) is_lost: bool,
}

impl HoldRow {
    pub(crate) fn hold(&self, cluster: ClusterId, amount: Amount) -> Hold {
        Hold { person: self.person_id, cluster, currency: self.currency.clone(), day: self.day, amount }
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        let (job_id, raw_job_id) = (&self.job_id, self.raw_job_id.as_deref());
        Identity {
            job_id,
            raw_job_id,
            submitted_at: Some(self.submitted_at),
            attempt: self.attempt,
            started_at: self.started_at,
        }
    }
}

#[boxed]
pub(crate) async fn holds_with_any_id(
    read: &Read,
    cluster: ClusterId,
    ids: Vec<&str>,
) -> Result<Vec<HoldRow>> {
    let query = sql!("SELECT * FROM holds WHERE centre_id = ?", read.centre.id);
    let mut rows: Vec<HoldRow> =
        query.then(stored::has_any_id(read, "holds", cluster, ids).await?).rows(read.db()).await?;
    rows.sort_unstable_by_key(|row| row.id);
    Ok(rows)
}

/// A hold counts as spent at a boundary, so one from an earlier day may have changed a closing.
pub(crate) fn reopened_by_holds<'a>(read: &Read, rows: impl IntoIterator<Item = &'a HoldRow>) -> Changed {
    let mut changed = Changed::new();
    for row in rows.into_iter().filter(|row| row.day < read.calendar().start_of_day_at(read.close_until())) {
        changed
            .entry(row.account_id)
            .and_modify(|earliest| *earliest = row.day.min(*earliest))
            .or_insert(row.day);
    }
    changed
}

#[boxed]
pub(crate) async fn delete_holds(write: &Write, rows: Vec<&HoldRow>) -> Result<()> {
    if !rows.is_empty() {
        let ids = Sql::ids(rows.iter().map(|row| row.id));
        sql!("DELETE FROM holds WHERE centre_id = ? AND id IN ?", write.centre.id, ids)
            .run(write.db())
            .await?;
    }
    Ok(())
}

/// Deletes the runs' holds. Returns for each run the account that it was held on, and what to replay.
#[boxed]
pub(crate) async fn release_holds(
    write: &Write,
    cluster: &Cluster,
    runs: &[Identity<'_>],
) -> Result<(Vec<Option<AccountId>>, Changed)> {
    let rows = holds_with_any_id(write, cluster.id, runs.iter().flat_map(|run| run.ids()).collect()).await?;
    let mut by_job_id: HashMap<&str, Vec<&HoldRow>> = HashMap::new();
    rows.iter()
        .for_each(|row| row.identity().ids().for_each(|id| by_job_id.entry(id).or_default().push(row)));
    let mut released: Vec<&HoldRow> = Vec::new();
    let mut release = |run: &Identity<'_>| {
        let candidates = run.ids().filter_map(|id| by_job_id.get(id)).flatten().copied();
        let own: Vec<&HoldRow> =
            candidates.filter(|row| row.identity().is_same_as(*run, &cluster.log_calendar)).collect();
        released.extend(&own);
        own.first().map(|row| row.account_id)
    };
    let accounts = runs.iter().map(&mut release).collect();
    delete_holds(write, released.clone()).await?;
    Ok((accounts, reopened_by_holds(write, released)))
}

/// Releases and flags the holds whose runs were never reported. Returns how many runs that is.
#[use_case]
pub async fn expire_holds(write: &Write) -> Result<usize> {
    write.require_admin()?;
    let update =
        "UPDATE holds SET is_lost = TRUE WHERE centre_id = ? AND NOT is_lost AND expires_at <= ? RETURNING *";
    let lost: Vec<HoldRow> = sql!(update, write.centre.id, write.now).rows(write.db()).await?;
    ledger::replay(write, reopened_by_holds(write, &lost), "a hold expired").await?;
    Ok(lost
        .iter()
        .map(|row| (&row.job_id, row.submitted_at, row.attempt))
        .collect::<std::collections::HashSet<_>>()
        .len())
}
