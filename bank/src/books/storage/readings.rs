//! Directories' readings, which are stored a month to a row, and the totals of each day that are kept in step with them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::storage::{Bytes, Reading};
use bursar_domain::{Calendar, DirectoryId, FilesystemId, Instant, Period};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

use crate::store::db::Sql;
use crate::store::entities::{storage_day, storage_directory, storage_month};
use crate::{Error, Read, Result, Write};

pub(crate) type Series = HashMap<DirectoryId, Vec<Reading>>;

/// The number of directories and their bytes, by day.
pub(crate) type Totals = BTreeMap<Instant, (i64, Bytes)>;

/// A stored reading is its time, bytes, files and whether it is a deletion. Changing that needs a migration.
type Stored = (Instant, Bytes, Option<i64>, bool);

fn decode(bytes: &[u8]) -> Result<Vec<Reading>> {
    let stored: Vec<Stored> = postcard::from_bytes(bytes).map_err(Error::internal)?;
    Ok(stored
        .into_iter()
        .map(|(at, bytes, files, is_deletion)| Reading { at, bytes, files, is_deletion })
        .collect())
}

fn encode(readings: &[Reading]) -> Result<Vec<u8>> {
    let stored: Vec<Stored> =
        readings.iter().map(|own| (own.at, own.bytes, own.files, own.is_deletion)).collect();
    postcard::to_stdvec(&stored).map_err(Error::internal)
}

pub(crate) fn month_at(calendar: &Calendar, at: Instant) -> Period {
    calendar.month(calendar.month_of(at))
}

/// Loads each directory's readings up to the end of a period, in order, from the last one before it or earlier.
#[boxed]
pub(crate) async fn series(read: &Read, directories: Vec<DirectoryId>, period: Period) -> Result<Series> {
    let first_month = month_at(read.calendar(), period.start).start;
    let query = sql!(
        "SELECT m.directory_id, m.readings FROM storage_directories d
         JOIN storage_months m ON m.centre_id = d.centre_id AND m.directory_id = d.id
         WHERE d.centre_id = ? AND d.id IN ? AND m.starts_at < ? AND m.starts_at >= COALESCE((
            SELECT MAX(e.starts_at) FROM storage_months e
            WHERE e.centre_id = d.centre_id AND e.directory_id = d.id AND e.starts_at < ?), ?)",
        read.centre.id,
        Sql::ids(directories),
        period.end,
        first_month,
        first_month
    );
    let mut all = Series::new();
    for (directory, readings) in query.values::<(DirectoryId, Vec<u8>)>(read.db()).await? {
        all.entry(directory)
            .or_default()
            .extend(decode(&readings)?.into_iter().filter(|own| own.at < period.end));
    }
    all.values_mut().for_each(|readings| readings.sort());
    Ok(all)
}

/// Adds each day's last reading to the totals, or with a sign of -1 takes it off.
pub(crate) fn count(totals: &mut Totals, calendar: &Calendar, readings: &[Reading], sign: i64) {
    let mut day = Instant::LATEST;
    for own in readings.iter().rev().filter(|own| !own.is_deletion) {
        if own.at < day {
            day = calendar.start_of_day_at(own.at);
            let (directories, bytes) = totals.entry(day).or_default();
            (*directories, *bytes) = (*directories + sign, bytes.saturating_plus(Bytes(sign * own.bytes.0)));
        }
    }
}

/// Changes the readings of some directories' months. `change` must leave them in order, and within their month.
#[boxed]
pub(crate) async fn edit(
    write: &Write,
    filesystem_id: FilesystemId,
    months: BTreeSet<(Instant, DirectoryId)>,
    change: &mut (dyn FnMut(DirectoryId, Instant, &mut Vec<Reading>) + Send),
) -> Result<()> {
    use storage_month::{Column, Entity, Model};
    let (centre_id, months, mut totals) = (write.centre.id, Vec::from_iter(months), Totals::new());
    for month in months.chunk_by(|one, next| one.0 == next.0) {
        let (starts_at, ids) = (month[0].0, || month.iter().map(|(_, id)| *id));
        let rows = || {
            write
                .select::<Entity>()
                .where_eq(Column::StartsAt, starts_at)
                .where_in(Column::DirectoryId, ids())
        };
        let stored: Vec<(DirectoryId, Vec<u8>)> =
            rows().values([Column::DirectoryId, Column::Readings]).await?;
        let (stored, mut saved, mut emptied) = (HashMap::<_, _>::from_iter(stored), Vec::new(), Vec::new());
        for directory_id in ids() {
            let before =
                stored.get(&directory_id).map(|bytes| decode(bytes)).transpose()?.unwrap_or_default();
            let mut after = before.clone();
            change(directory_id, starts_at, &mut after);
            // Only the days from the first difference on can have other totals.
            let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
            let Some(first) = before.get(same).into_iter().chain(after.get(same)).map(|own| own.at).min()
            else {
                continue;
            };
            let day = write.calendar().start_of_day_at(first);
            for (readings, sign) in [(&before, -1), (&after, 1)] {
                count(
                    &mut totals,
                    write.calendar(),
                    &readings[readings.partition_point(|own| own.at < day)..],
                    sign,
                );
            }
            match after.is_empty() {
                true => emptied.push(directory_id),
                false => saved.push(Model { centre_id, directory_id, starts_at, readings: encode(&after)? }),
            }
        }
        write.save_all(saved).await?;
        write
            .delete::<Entity>()
            .where_eq(Column::StartsAt, starts_at)
            .where_in(Column::DirectoryId, emptied)
            .run()
            .await?;
    }
    post(write, filesystem_id, totals).await
}

async fn post(write: &Write, filesystem_id: FilesystemId, changes: Totals) -> Result<()> {
    use storage_day::{Column, Entity, Model};
    let (centre_id, stored) = (write.centre.id, days(write, filesystem_id).await?);
    let row = |(starts_at, (more, added)): (Instant, (i64, Bytes))| {
        let (directories, bytes) = stored.get(&starts_at).copied().unwrap_or_default();
        Model {
            centre_id,
            filesystem_id,
            starts_at,
            directories: directories + more,
            bytes: bytes.saturating_plus(added),
        }
    };
    write.save_all(changes.into_iter().map(row)).await?;
    write
        .delete::<Entity>()
        .where_eq(Column::FilesystemId, filesystem_id)
        .where_eq(Column::Directories, 0)
        .run()
        .await
        .map(drop)
}

#[boxed]
pub(crate) async fn days(read: &Read, filesystem: FilesystemId) -> Result<Totals> {
    let rows = read
        .select::<storage_day::Entity>()
        .where_eq(storage_day::Column::FilesystemId, filesystem)
        .all()
        .await?;
    Ok(rows.into_iter().map(|row| (row.starts_at, (row.directories, row.bytes))).collect())
}

/// The start of the last day, up to an instant, on which a file system had a snapshot.
#[boxed]
pub(crate) async fn last_day(read: &Read, filesystem: FilesystemId, at: Instant) -> Result<Option<Instant>> {
    use storage_day::{Column, Entity};
    read.select::<Entity>()
        .where_eq(Column::FilesystemId, filesystem)
        .filter(Column::StartsAt.lte(at))
        .max(Column::StartsAt)
        .await
}

/// Returns a directory's row as all its readings make it, or `None` if no snapshot has it.
pub(crate) fn described(
    row: &storage_directory::Model,
    readings: &[Reading],
) -> Option<storage_directory::Model> {
    let taken = || readings.iter().filter(|own| !own.is_deletion);
    let (first, last) = (taken().next()?, taken().next_back()?);
    let deleted_at = readings.last().filter(|own| own.is_deletion).map(|own| own.at);
    let row = storage_directory::Model { first_at: first.at, bytes: last.bytes, deleted_at, ..row.clone() };
    Some(match last.at == row.seen_at {
        true => row,
        false => storage_directory::Model { seen_at: last.at, limits: None, users: None, ..row },
    })
}
