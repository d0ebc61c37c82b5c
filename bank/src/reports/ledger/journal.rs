//! The ledger's own rows, for an admin.

use bursar_domain::books::EntryKind;
use bursar_domain::{Amount, Currency, Instant};
use bursar_macros::use_case;

use crate::books::allocations;
use crate::directory::accounts;
use crate::reports::audit::AUTHOR;
use crate::store::db::Sql;
use crate::tables::paging::{self, Paged, SortedColumn, Window};
use crate::tables::table::{Cell, Kind};
use crate::{Read, Result, row};

const FROM: &str = "COALESCE(f.name, '(' || t.from_place || ')')";
const TO: &str = "COALESCE(g.name, '(' || t.to_place || ')')";

const COLUMNS: [SortedColumn; 9] = [
    ("effective_at", "Takes effect", Kind::Time, "t.effective_at"),
    ("kind", "Kind", Kind::Text, "t.kind"),
    ("amount", "Amount", Kind::Number, "t.amount"),
    ("currency", "Currency", Kind::Text, "COALESCE(f.currency, g.currency)"),
    ("from", "From", Kind::Text, FROM),
    ("to", "To", Kind::Text, TO),
    ("written_at", "Written", Kind::Time, "t.written_at"),
    ("by", "By", Kind::Text, AUTHOR),
    ("reason", "Why", Kind::Prose, "t.reason"),
];

/// The latest written first, of one account or of all.
#[use_case]
pub async fn journal(read: &Read, account: Option<&str>, window: &Window) -> Result<Paged> {
    type Row = (Instant, EntryKind, Amount, Currency, String, String, Instant, String, String);
    read.require_admin()?;
    let mut filter = sql!("WHERE t.centre_id = ?", read.centre.id);
    if account.is_some() {
        let own = allocations::allocations(read, &accounts::scope_of(read, account).await?).await?;
        let ids = Sql::ids(own.iter().map(|allocation| allocation.id));
        filter =
            filter.then(sql!("AND (t.from_allocation_id IN ? OR t.to_allocation_id IN ?)", ids.clone(), ids));
    }
    // Entries are numbered from 1 and never deleted.
    let count = if account.is_some() { "COUNT(*)" } else { "MAX(t.id)" };
    let count = sql!(format!("SELECT {count} FROM entries t"))
        .then(filter.clone())
        .aggregate(read.db())
        .await?
        .unwrap_or(0);
    let page = sql!(format!(
        "SELECT t.effective_at, t.kind, t.amount, COALESCE(f.currency, g.currency), {FROM}, {TO}, t.written_at, {AUTHOR}, t.reason
         FROM entries t LEFT JOIN allocations f ON f.centre_id = t.centre_id AND f.id = t.from_allocation_id
         LEFT JOIN allocations g ON g.centre_id = t.centre_id AND g.id = t.to_allocation_id
         LEFT JOIN people p ON p.centre_id = t.centre_id AND p.id = t.written_by_person_id"
    ));
    let page = page.then(filter).then(window.clause(&COLUMNS, "t.id", count)?);
    let mut table = paging::empty_table(read, "Entries", &COLUMNS);
    for (at, kind, amount, currency, from, to, written_at, by, reason) in
        page.values::<Row>(read.db()).await?
    {
        let amount = Cell::amount(amount, &currency);
        table.rows.push(row![
            at,
            kind.to_string(),
            amount,
            currency.as_str(),
            from,
            to,
            written_at,
            by,
            reason
        ]);
    }
    Ok(Paged { table, count })
}
