//! Reading stored packs and their summaries.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Instant, Period};
use bursar_macros::boxed;

use super::{QueueProfile, decode, profile};
use crate::store::entities::{run_pack, run_summary};
use crate::{Read, Result};

#[boxed]
pub(crate) async fn packs_of_month(
    read: &Read,
    month: Instant,
    scope: &Scope,
) -> Result<Vec<(AccountId, Vec<u8>)>> {
    let query = read
        .select::<run_pack::Entity>()
        .where_eq(run_pack::Column::StartsAt, month)
        .within(scope, run_pack::Column::AccountId);
    query.values([run_pack::Column::AccountId, run_pack::Column::Content]).await
}

#[boxed]
pub(crate) async fn summary_of_month(read: &Read, kind: &str, month: Instant) -> Result<Option<Vec<u8>>> {
    read.select::<run_summary::Entity>()
        .where_eq(run_summary::Column::Kind, kind)
        .where_eq(run_summary::Column::StartsAt, month)
        .value(run_summary::Column::Content)
        .await
}

/// Loads a month's profiles of those of the accounts that have their own.
#[boxed]
pub(crate) async fn profiles_of_accounts(
    read: &Read,
    month: Instant,
    accounts: &BTreeSet<AccountId>,
) -> Result<Vec<(AccountId, Vec<QueueProfile>)>> {
    let kinds: HashMap<String, AccountId> =
        accounts.iter().map(|account| (profile::kind_of_account(*account), *account)).collect();
    let query = read
        .select::<run_summary::Entity>()
        .where_in(run_summary::Column::Kind, kinds.keys())
        .where_eq(run_summary::Column::StartsAt, month);
    let rows = query.values([run_summary::Column::Kind, run_summary::Column::Content]).await?;
    rows.into_iter().map(|(kind, bytes): (String, Vec<u8>)| Ok((kinds[&kind], decode(&bytes)?))).collect()
}

/// Lists the months that have packs and overlap the period, in order, each with whether it lies wholly within.
#[boxed]
pub(crate) async fn packed_months(read: &Read, period: Period) -> Result<Vec<(Instant, bool)>> {
    // This leaps from month to month in the index, whereas DISTINCT would read all of it.
    let query = "WITH RECURSIVE months (starts_at) AS (
            SELECT MIN(starts_at) FROM run_packs WHERE centre_id = ?
            UNION ALL SELECT (SELECT MIN(p.starts_at) FROM run_packs p WHERE p.centre_id = ? AND p.starts_at > m.starts_at)
            FROM months m WHERE m.starts_at IS NOT NULL)
        SELECT starts_at FROM months WHERE starts_at IS NOT NULL ORDER BY 1";
    let within = |start: Instant| {
        let month = read.calendar().month(read.calendar().month_of(start));
        month.overlap(period).map(|shared| (start, shared == month))
    };
    let months = sql!(query, read.centre.id, read.centre.id).values(read.db()).await?;
    Ok(months.into_iter().filter_map(within).collect())
}
