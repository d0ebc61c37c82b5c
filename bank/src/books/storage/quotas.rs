//! Stored quotas, each with the time for which it holds.

use bursar_domain::storage::{Quota, Size};
use bursar_domain::{Calendar, Period};
use bursar_macros::boxed;
use jiff::civil::Date;

use crate::books::allocations;
use crate::store::db::Sql;
use crate::store::entities::quota;
use crate::{Read, Result};

#[derive(Debug, Clone)]
pub(crate) struct Version {
    pub row: quota::Model,
    /// Its period ends where the next version of its key begins.
    pub quota: Quota,
}

impl Version {
    /// Its first day, and its last as it was entered, if it has one.
    pub(crate) fn entered_days(&self, calendar: &Calendar) -> (Date, Option<Date>) {
        allocations::days_of(Period { start: self.row.starts_at, end: self.row.ends_at }, calendar)
    }
}

/// Loads quotas in order of key and first day. The condition must keep all the versions of a key, or none.
#[boxed]
pub(crate) async fn select(read: &Read, condition: Sql) -> Result<Vec<Version>> {
    let query = sql!("SELECT * FROM quotas WHERE centre_id = ?", read.centre.id).then(condition);
    let mut rows: Vec<quota::Model> = query.rows(read.db()).await?;
    rows.sort_by(|one, other| (&one.name_key, one.starts_at).cmp(&(&other.name_key, other.starts_at)));
    let (mut rows, mut all) = (rows.into_iter().peekable(), Vec::new());
    while let Some(row) = rows.next() {
        let next = rows.peek().filter(|next| next.name_key == row.name_key).map(|next| next.starts_at);
        let period =
            Period { start: row.starts_at, end: next.map_or(row.ends_at, |next| next.min(row.ends_at)) };
        let size = Size { bytes: row.bytes, files: row.files };
        all.push(Version { quota: Quota { size, period, is_increase: row.is_increase }, row });
    }
    Ok(all)
}
