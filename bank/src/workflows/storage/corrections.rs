//! Correcting what the snapshots say. None of this touches a file system.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::storage::{Bytes, Reading};
use bursar_domain::{DirectoryId, Instant, Period, long_day, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::storage::holdings;
use crate::books::storage::readings::{self, month_at};
use crate::directory::filesystems::Filesystem;
use crate::store::entities::storage_directory::{Column, Entity, Model};
use crate::store::entities::storage_month;
use crate::{Change, Error, Read, Result, Write};

async fn directories(read: &Read, filesystem: &Filesystem) -> Result<Vec<Model>> {
    read.require_admin()?;
    read.select::<Entity>().where_eq(Column::FilesystemId, filesystem.id).order_by(Column::Id).all().await
}

async fn named(read: &Read, filesystem: &Filesystem, name: &str) -> Result<Model> {
    let (place, all) = (filesystem.place(), directories(read, filesystem).await?);
    let found =
        all.iter().find(|row| row.name == name).or(all.iter().find(|row| row.name_key == place.key_of(name)));
    found.cloned().ok_or_else(|| {
        Error::in_field(
            "directory",
            format!("no snapshot of {} has a directory {}", filesystem.name, quoted(name)),
        )
    })
}

/// Says that a directory, or each one that is missing, has used nothing since a day. By default that is the day after
/// its last snapshot.
#[use_case]
pub async fn mark_deleted(
    write: &Write,
    filesystem: &Filesystem,
    directory: Option<&str>,
    day: Option<Date>,
) -> Result<()> {
    let rows = match directory {
        Some(name) => vec![named(write, filesystem, name).await?],
        None => {
            let mut all = directories(write, filesystem).await?;
            let seen = holdings(write, &Scope::WholeCentre, write.now)
                .await?
                .into_iter()
                .flat_map(|own| own.directories);
            let missing = BTreeSet::from_iter(seen.filter(|own| own.is_missing).map(|own| own.id));
            all.retain(|row| missing.contains(&row.id));
            all
        }
    };
    let (calendar, mut marks) = (write.calendar(), Vec::new());
    for row in &rows {
        let seen = calendar.day_of(row.seen_at);
        let chosen = day.unwrap_or(seen.tomorrow().unwrap_or(seen).min(write.today()));
        if chosen < seen || chosen > write.today() {
            let message = format!(
                "a snapshot had {} on {}; choose a day from then to today",
                quoted(&row.name),
                long_day(seen)
            );
            return Err(Error::in_field("deleted_on", message));
        }
        let at = calendar.start_of(chosen).max(row.seen_at.plus_seconds(1));
        if row.deleted_at != Some(at) {
            marks.push((row.clone(), Some(at)));
            let detail = format!("the directory {} counts as deleted from {}", row.name, long_day(chosen));
            write.record(Change::event("file system", &filesystem.name, detail));
        }
    }
    move_marks(write, filesystem, marks).await
}

#[use_case]
pub async fn unmark_deleted(write: &Write, filesystem: &Filesystem, directory: &str) -> Result<()> {
    let mut row = named(write, filesystem, directory).await?;
    // The mark is still among its readings if a later snapshot has brought the directory back.
    let series = readings::series(write, vec![row.id], Period::ALWAYS).await?;
    row.deleted_at = series.values().flatten().filter(|own| own.is_deletion).map(|own| own.at).max();
    if row.deleted_at.is_some() {
        write.record(Change::event(
            "file system",
            &filesystem.name,
            format!("the directory {} no longer counts as deleted", row.name),
        ));
    }
    move_marks(write, filesystem, vec![(row, None)]).await
}

/// Gives each directory a new time of deletion in place of the one that it has.
async fn move_marks(
    write: &Write,
    filesystem: &Filesystem,
    marks: Vec<(Model, Option<Instant>)>,
) -> Result<()> {
    let month = |at: Instant| month_at(write.calendar(), at).start;
    let months = marks
        .iter()
        .flat_map(|(row, at)| row.deleted_at.iter().chain(at).map(|at| (month(*at), row.id)))
        .collect();
    let by_id: std::collections::HashMap<DirectoryId, _> =
        marks.iter().map(|(row, at)| (row.id, (row.deleted_at, *at))).collect();
    let mut change = |id: DirectoryId, start: Instant, stored: &mut Vec<Reading>| {
        let (old, new) = by_id[&id];
        stored.retain(|own| Some(own.at) != old);
        let deletion = |at| Reading { at, bytes: Bytes::ZERO, files: None, is_deletion: true };
        stored.extend(new.filter(|at| month(*at) == start).map(deletion));
    };
    readings::edit(write, filesystem.id, months, &mut change).await?;
    write.save_all(marks.into_iter().map(|(row, deleted_at)| Model { deleted_at, ..row })).await
}

/// Takes back all the snapshots of one day, as if they had never been loaded.
#[use_case]
pub async fn remove_snapshots(write: &Write, filesystem: &Filesystem, day: Date) -> Result<()> {
    let (mut rows, period) = (directories(write, filesystem).await?, write.calendar().days(day, day));
    if !readings::days(write, filesystem.id).await?.contains_key(&period.start) {
        return Err(Error::in_field(
            "day",
            format!("the file system {} has no snapshot on {}", filesystem.name, long_day(day)),
        ));
    }
    let month = month_at(write.calendar(), period.start).start;
    let mut change =
        |_, _, stored: &mut Vec<Reading>| stored.retain(|own| own.is_deletion || !period.contains(own.at));
    readings::edit(write, filesystem.id, rows.iter().map(|row| (month, row.id)).collect(), &mut change)
        .await?;
    rows.retain(|row| period.contains(row.first_at) || period.contains(row.seen_at));
    let series = readings::series(write, rows.iter().map(|row| row.id).collect(), Period::ALWAYS).await?;
    let (mut kept, mut gone) = (Vec::new(), Vec::new());
    for row in &rows {
        match series.get(&row.id).and_then(|own| readings::described(row, own)) {
            Some(row) => kept.push(row),
            None => gone.push(row.id),
        }
    }
    write.save_all(kept).await?;
    write
        .delete::<storage_month::Entity>()
        .where_in(storage_month::Column::DirectoryId, gone.clone())
        .run()
        .await?;
    write.delete::<Entity>().where_in(Column::Id, gone).run().await?;
    write.record(Change::event(
        "file system",
        &filesystem.name,
        format!("the snapshots of {} are removed", long_day(day)),
    ));
    Ok(())
}
