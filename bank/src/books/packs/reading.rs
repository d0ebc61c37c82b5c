//! Reading stored packs and their summaries.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Instant, Period};
use bursar_macros::boxed;

use super::cube::KINDS;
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

/// Lists the months that have packs and overlap the period, each with whether it lies wholly within.
#[boxed]
pub(crate) async fn packed_months(read: &Read, period: Period) -> Result<Vec<(Instant, bool)>> {
    let query = read
        .select::<run_summary::Entity>()
        .where_eq(run_summary::Column::Kind, KINDS)
        .order_by(run_summary::Column::StartsAt);
    let within = |start: Instant| {
        let month = read.calendar().month(read.calendar().month_of(start));
        month.overlap(period).map(|shared| (start, shared == month))
    };
    Ok(query.values([run_summary::Column::StartsAt]).await?.into_iter().filter_map(within).collect())
}
