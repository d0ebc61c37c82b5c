//! Reading and appending the ledger's rows.

use bursar_domain::books::{Entry, EntryKind, Place, net_change};
use bursar_domain::{AllocationId, Amount, Instant};
use bursar_macros::boxed;

use super::watching;
use crate::store::db::Sql;
use crate::store::entities::entry;
use crate::{Error, Read, Result, Who, Write};

const OWN_PLACES: [(Place, &str); 4] = [
    (Place::Source, "source"),
    (Place::Consumed, "consumed"),
    (Place::Lapsed, "lapsed"),
    (Place::WrittenOff, "written_off"),
];

fn place_name(place: Place) -> &'static str {
    OWN_PLACES.iter().find(|(own, _)| *own == place).map_or("allocation", |(_, name)| name)
}

fn place(name: &str, allocation: Option<AllocationId>) -> Result<Place> {
    let own = || OWN_PLACES.iter().find(|(_, own)| *own == name).map(|(place, _)| *place);
    allocation
        .map(Place::Allocation)
        .or_else(own)
        .ok_or_else(|| Error::internal(format!("unknown place {name}")))
}

/// The entries that touch the allocations from an instant on, summed where they differ only in amount.
#[boxed]
pub(crate) async fn posted_since(
    read: &Read,
    allocations: Vec<AllocationId>,
    from: Instant,
) -> Result<Vec<Entry>> {
    type Row = (Instant, EntryKind, String, Option<AllocationId>, String, Option<AllocationId>, Amount);
    let allocations = Sql::ids(allocations);
    let sums_by = |side: &str| {
        let text = format!(
            "SELECT effective_at, kind, from_place, from_allocation_id, to_place, to_allocation_id,
                    CAST(SUM(amount) AS BIGINT)
             FROM entries WHERE centre_id = ? AND {side} IS NOT NULL AND {side} IN ? AND effective_at >= ?
             GROUP BY 1, 2, 3, 4, 5, 6"
        );
        sql!(text, read.centre.id, allocations.clone(), from)
    };
    // UNION counts once what has both its sides among the allocations.
    let query = sums_by("from_allocation_id").then(sql!("UNION")).then(sums_by("to_allocation_id"));
    let entry = |(effective_at, kind, from_name, from, to_name, to, amount): Row| {
        Ok(Entry { effective_at, kind, from: place(&from_name, from)?, to: place(&to_name, to)?, amount })
    };
    query.values(read.db()).await?.into_iter().map(entry).collect()
}

/// The entries after one id that touch the allocations and are dated before an instant, each with its id and when
/// it was written.
#[boxed]
pub(crate) async fn written_after(
    read: &Read,
    allocations: &[AllocationId],
    id: i64,
    before: Instant,
) -> Result<Vec<(i64, Instant, Entry)>> {
    type Row = (
        i64,
        Instant,
        Instant,
        EntryKind,
        String,
        Option<AllocationId>,
        String,
        Option<AllocationId>,
        Amount,
    );
    // Each side of an entry has its own index, which an OR would not use.
    let by = |side: &str| {
        let text = format!(
            "SELECT id, written_at, effective_at, kind, from_place, from_allocation_id, to_place, to_allocation_id, amount
             FROM entries WHERE centre_id = ? AND {side} IS NOT NULL AND {side} IN ? AND effective_at < ? AND id > ?"
        );
        sql!(text, read.centre.id, Sql::ids(allocations.iter().copied()), before, id)
    };
    let entry = |(id, written_at, effective_at, kind, from_name, from, to_name, to, amount): Row| {
        Ok((
            id,
            written_at,
            Entry { effective_at, kind, from: place(&from_name, from)?, to: place(&to_name, to)?, amount },
        ))
    };
    by("from_allocation_id")
        .then(sql!("UNION"))
        .then(by("to_allocation_id"))
        .values(read.db())
        .await?
        .into_iter()
        .map(entry)
        .collect()
}

/// Appends entries to the ledger, and keeps each allocation's sums equal to those of its entries.
#[boxed]
pub(super) async fn append(write: &Write, entries: &[Entry], author: Who, reason: &str) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let (centre, nets) = (write.centre.id, net_change(entries)?);
    watching::touch_owners(write, nets.keys().copied()).await?;
    let (written_by, person) = author.as_author();
    let row = |(id, Entry { effective_at, kind, from, to, amount })| entry::Model {
        centre_id: centre,
        id,
        kind,
        effective_at,
        from_place: place_name(from).into(),
        from_allocation_id: from.allocation(),
        to_place: place_name(to).into(),
        to_allocation_id: to.allocation(),
        amount,
        written_at: write.now,
        written_by: written_by.into(),
        written_by_person_id: person,
        reason: reason.into(),
    };
    let rows: Vec<_> =
        (write.next_id::<entry::Entity>().await?..).zip(entries.iter().copied()).map(row).collect();
    write.insert_all(rows).await?;
    // The database adds to each allocation's sums, so that they need not be read first.
    Sql::for_rows(
        write.db(),
        "UPDATE allocations SET remaining = remaining + v.column3, spent = spent + v.column4 FROM (",
        nets.into_iter().map(|(id, net)| values![centre, id, net.remaining, net.spent]).collect(),
        ") v WHERE centre_id = v.column1 AND id = v.column2",
    )
    .await
    .map(drop)
}
