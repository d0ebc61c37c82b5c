//! Reading stored packs and their summaries.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Instant, Period};
use bursar_macros::boxed;

use super::cube::KINDS;
use crate::{Read, Result};

#[boxed]
pub(crate) async fn packs_of_month(
    read: &Read,
    month: Instant,
    scope: &Scope,
) -> Result<Vec<(AccountId, Vec<u8>)>> {
    let query = sql!(
        "SELECT account_id, content FROM run_packs WHERE centre_id = ? AND starts_at = ?",
        read.centre.id,
        month
    );
    query.within(scope, "account_id").values(read.db()).await
}

#[boxed]
pub(crate) async fn summary_of_month(read: &Read, kind: &str, month: Instant) -> Result<Option<Vec<u8>>> {
    let query = "SELECT content FROM run_summaries WHERE centre_id = ? AND kind = ? AND starts_at = ?";
    sql!(query, read.centre.id, kind, month).first(read.db()).await
}

/// Those that have packs and overlap the period, each with whether it lies wholly within.
#[boxed]
pub(crate) async fn packed_months(read: &Read, period: Period) -> Result<Vec<(Instant, bool)>> {
    let query = sql!(
        "SELECT starts_at FROM run_summaries WHERE centre_id = ? AND kind = ? ORDER BY starts_at",
        read.centre.id,
        KINDS
    );
    let within = |start: Instant| {
        let month = read.calendar().month(read.calendar().month_of(start));
        month.overlap(period).map(|shared| (start, shared == month))
    };
    Ok(query.values(read.db()).await?.into_iter().filter_map(within).collect())
}
