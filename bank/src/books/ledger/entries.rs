//! Reading and appending the ledger's rows.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::books::{Entry, EntryKind, Place, net_change};
use bursar_domain::{AllocationId, Amount, Instant};
use bursar_macros::boxed;

use super::watching;
use crate::store::db::Sql;
use crate::store::entities::{entry, entry_sum};
use crate::{Error, Read, Result, Who, Write};

const OWN_PLACES: [(Place, &str); 4] = [
    (Place::Source, "source"),
    (Place::Consumed, "consumed"),
    (Place::Lapsed, "lapsed"),
    (Place::WrittenOff, "written_off"),
];

/// The stored sums have this id for one of the centre's own places, as a key cannot be null.
const NO_ALLOCATION: AllocationId = AllocationId(0);

type SummedRow = (Instant, EntryKind, String, Option<AllocationId>, String, Option<AllocationId>, Amount);
type Sums = BTreeMap<(AllocationId, Instant, EntryKind, Place, Place), Amount>;

fn place_name(place: Place) -> &'static str {
    OWN_PLACES.iter().find(|(own, _)| *own == place).map_or("allocation", |(_, name)| name)
}

fn place(name: &str, allocation: Option<AllocationId>) -> Result<Place> {
    let own = || OWN_PLACES.iter().find(|(_, own)| *own == name).map(|(place, _)| *place);
    allocation
        .filter(|id| *id != NO_ALLOCATION)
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
    // DISTINCT counts once what has both its sides among the allocations.
    let query = sql!(
        "SELECT DISTINCT effective_at, kind, from_place, from_allocation_id, to_place, to_allocation_id, amount
         FROM entry_sums WHERE centre_id = ? AND allocation_id IN ? AND effective_at >= ? ORDER BY 1, 2, 3, 4, 5, 6",
        read.centre.id,
        Sql::ids(allocations),
        from
    );
    query.values(read.db()).await?.into_iter().map(summed_entry).collect()
}

/// [`posted_since`] for all time, from the entries themselves and not from their stored sums.
#[boxed]
pub(crate) async fn posted_singly(read: &Read, allocations: Vec<AllocationId>) -> Result<Vec<Entry>> {
    let allocations = Sql::ids(allocations);
    let sums_by = |side: &str| {
        let text = format!(
            "SELECT effective_at, kind, from_place, from_allocation_id, to_place, to_allocation_id,
                    CAST(SUM(amount) AS BIGINT)
             FROM entries WHERE centre_id = ? AND {side} IS NOT NULL AND {side} IN ? GROUP BY 1, 2, 3, 4, 5, 6"
        );
        sql!(text, read.centre.id, allocations.clone())
    };
    // UNION counts once what has both its sides among the allocations.
    let query = sums_by("from_allocation_id").then(sql!("UNION")).then(sums_by("to_allocation_id"));
    query.values(read.db()).await?.into_iter().map(summed_entry).collect()
}

/// Lists the allocations and instants whose stored sums do not match `posted`, which are all their entries.
#[boxed]
pub(crate) async fn miscounted(
    read: &Read,
    allocations: Vec<AllocationId>,
    posted: &[Entry],
) -> Result<BTreeSet<(AllocationId, Instant)>> {
    let (mut due, mut found) = (sums_of(posted)?, BTreeSet::new());
    // The other side of a transfer may be an allocation that was not asked about.
    let asked = BTreeSet::from_iter(allocations);
    due.retain(|(allocation, ..), _| asked.contains(allocation));
    let query = read.select::<entry_sum::Entity>().where_in(entry_sum::Column::AllocationId, asked);
    for row in query.all().await? {
        let from = place(&row.from_place, Some(row.from_allocation_id))?;
        let to = place(&row.to_place, Some(row.to_allocation_id))?;
        let kind = row.kind.parse().map_err(Error::internal)?;
        if due.remove(&(row.allocation_id, row.effective_at, kind, from, to)) != Some(row.amount) {
            found.insert((row.allocation_id, row.effective_at));
        }
    }
    found.extend(due.into_keys().map(|(allocation, at, ..)| (allocation, at)));
    Ok(found)
}

fn summed_entry((effective_at, kind, from_name, from, to_name, to, amount): SummedRow) -> Result<Entry> {
    Ok(Entry { effective_at, kind, from: place(&from_name, from)?, to: place(&to_name, to)?, amount })
}

fn sums_of(entries: &[Entry]) -> Result<Sums> {
    let mut sums = Sums::new();
    for &Entry { effective_at, kind, from, to, amount } in entries {
        for allocation in from.allocation().into_iter().chain(to.allocation().filter(|_| to != from)) {
            let sum = sums.entry((allocation, effective_at, kind, from, to)).or_default();
            *sum = sum.plus(amount)?;
        }
    }
    Ok(sums)
}

async fn add_to_sums(write: &Write, entries: &[Entry]) -> Result<()> {
    let key = "centre_id, allocation_id, effective_at, kind, from_place, from_allocation_id, to_place, to_allocation_id";
    let id = |place: Place| place.allocation().unwrap_or(NO_ALLOCATION);
    let rows = sums_of(entries)?.into_iter().map(|((allocation, at, kind, from, to), amount)| {
        values![
            write.centre.id,
            allocation,
            at,
            kind,
            place_name(from),
            id(from),
            place_name(to),
            id(to),
            amount
        ]
    });
    let insert = format!("INSERT INTO entry_sums AS s ({key}, amount)");
    let add = format!("ON CONFLICT ({key}) DO UPDATE SET amount = s.amount + excluded.amount");
    Sql::for_rows(write.db(), &insert, rows, &add).await.map(drop)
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
    add_to_sums(write, entries).await?;
    // The database adds to each allocation's sums, so that they need not be read first.
    Sql::for_rows(
        write.db(),
        "UPDATE allocations SET remaining = remaining + v.column3, spent = spent + v.column4 FROM (",
        nets.into_iter().map(|(id, net)| values![centre, id, net.remaining, net.spent]),
        ") v WHERE centre_id = v.column1 AND id = v.column2",
    )
    .await
    .map(drop)
}
