//! Checking the packs and summaries against the runs.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::{Instant, Period};
use bursar_macros::boxed;

use super::fact::{self, encode};
use super::summaries::Summaries;
use super::{Pack, reading};
use crate::store::entities::run_summary::{Column, Entity};
use crate::{Read, Result};

/// Makes every pack and summary again, and describes each that is stored otherwise.
#[boxed]
pub(crate) async fn differences(read: &Read) -> Result<Vec<String>> {
    let (centre, calendar, mut found) = (read.centre.id, read.calendar(), Vec::new());
    let months = "SELECT starts_at FROM usage_months WHERE centre_id = ? UNION SELECT starts_at FROM run_packs WHERE centre_id = ? ORDER BY 1";
    for month in sql!(months, centre, centre).values::<Instant>(read.db()).await? {
        let Period { start, end } = calendar.month(calendar.month_of(month));
        // The list of accounts and `id + 0` make the database use the index by account and start.
        let condition = "AND account_id IN (SELECT id FROM accounts WHERE centre_id = ?) AND started_at >= ? AND started_at < ? AND id + 0 <= ?";
        let mut due =
            fact::load_facts(read, sql!(condition, centre, start, end, read.centre.packed_through)).await?;
        let stored = BTreeMap::from_iter(reading::packs_of_month(read, month, &Scope::WholeCentre).await?);
        for account in stored.keys() {
            due.entry((month, *account)).or_default();
        }
        let (mut agrees, mut summaries) = (true, Summaries::new(calendar, month));
        for ((_, account), pack) in due {
            let pack = Pack::merged([pack]);
            agrees &= stored.get(&account) == Some(&encode(&pack)?);
            summaries.add(account, &pack)?;
        }
        let stored = read.select::<Entity>().where_eq(Column::StartsAt, month);
        let stored: Vec<(String, Vec<u8>)> = stored.values([Column::Kind, Column::Content]).await?;
        agrees &=
            stored.is_empty() || BTreeMap::from_iter(stored) == BTreeMap::from_iter(summaries.finish()?);
        found.extend(
            (!agrees).then(|| format!("the stats of {} do not match its jobs", calendar.month_of(month))),
        );
    }
    Ok(found)
}
