//! What a centre has that its exported file does not.

use bursar_domain::counted;
use bursar_macros::use_case;

use super::rules::{OnExport, rules};
use crate::store::db::Sql;
use crate::{Read, Result};

/// The first lines of every exported file.
pub(super) const NOTICE: &str = "\
# This file sets a centre up. It is not a backup: it has no jobs, refunds, requests, reservations, maintenance, invoices,
# locks, storage snapshots, tokens, sign-in connections or secrets. bursar backup keeps everything.

";

/// Each kind of record that the centre has any of, like "3 requests".
#[use_case]
pub async fn left_out(read: &Read) -> Result<Vec<String>> {
    read.require_admin()?;
    let mut kinds = Vec::new();
    for (table, rule) in rules() {
        let (condition, noun) = match rule {
            OnExport::LeftOut(noun) => ("TRUE", noun),
            OnExport::LeftOutWhere(condition, noun) => (condition, noun),
            OnExport::Exported | OnExport::Derived | OnExport::NotCarried => continue,
        };
        let condition = Sql::new(condition, vec![read.now.into(); condition.matches('?').count()]);
        let query = sql!(format!("SELECT COUNT(*) FROM {table} WHERE centre_id = ? AND"), read.centre.id)
            .then(condition);
        let count = query.aggregate::<i64>(read.db()).await?.unwrap_or_default();
        kinds.extend((count > 0).then(|| counted(count, noun)));
    }
    Ok(kinds)
}
