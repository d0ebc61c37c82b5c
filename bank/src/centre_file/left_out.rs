//! What a centre has that its exported file does not.

use bursar_domain::counted;

use crate::{Read, Result};

/// The first lines of every exported file.
pub(super) const NOTICE: &str = "\
# This file sets a centre up. It is not a backup: it has no jobs, refunds, requests, reservations, maintenance, invoices,
# locks, tokens, sign-in connections or secrets. bursar backup keeps everything.

";

/// Each kind of record that the centre has any of, like "3 requests".
pub async fn left_out(read: &Read) -> Result<Vec<String>> {
    read.require_admin()?;
    let (mut kinds, is_to_come) = (Vec::new(), format!("AND effective_at > {}", read.now.unix()));
    for (noun, table, condition) in [
        ("job", "runs", ""),
        ("refund", "refunds", ""),
        ("request", "requests", ""),
        ("reservation", "reservations", ""),
        ("maintenance window", "maintenance", ""),
        ("invoice", "invoices", ""),
        ("lock", "locks", ""),
        ("future-dated movement", "movements", is_to_come.as_str()),
        ("token", "credentials", "AND kind IN ('read', 'write', 'scheduler', 'login')"),
        ("sign-in connection", "identities", ""),
        ("provider secret", "providers", "AND client_secret IS NOT NULL"),
    ] {
        let query =
            sql!(format!("SELECT COUNT(*) FROM {table} WHERE centre_id = ? {condition}"), read.centre.id);
        let count = query.aggregate::<i64>(read.db()).await?.unwrap_or_default();
        kinds.extend((count > 0).then(|| counted(count, noun)));
    }
    Ok(kinds)
}
