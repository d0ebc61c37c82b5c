//! Storing the snapshots of one import, some directories to a commit.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::storage::{Bytes, Reading};
use bursar_domain::{Calendar, DirectoryId, Instant, Period, counted, long_day, quoted, signed};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

use super::intake::{Incoming, Intake};
use crate::books::storage::readings::{self, month_at};
use crate::directory::filesystems;
use crate::directory::people::Pseudonyms;
use crate::store::db::to_json;
use crate::store::entities::storage_directory::{Column, Entity, Model};
use crate::{Bank, Caller, Change, Error, Read, Result, Write};

/// A commit has about so many months of directories, so that no job waits long for the lock.
const MONTHS_TO_A_COMMIT: usize = 10_000;
const MAX_NAMED: usize = 3;

/// What an import of snapshots did.
#[derive(Debug, Default)]
pub struct Loaded {
    pub directories: i64,
    /// Each reading is one directory at one time.
    pub new: i64,
    pub changed: i64,
    pub repeated: i64,
    /// This says in a sentence what was loaded.
    pub result: String,
    pub warnings: Vec<String>,
}

impl Intake {
    /// Stores what has been read. If it is interrupted, loading the same reports again stores the rest.
    #[use_case]
    pub async fn load(mut self, bank: &Bank, caller: &Caller) -> Result<Loaded> {
        self.resolve_pis(&bank.read(caller).await?).await?;
        let mut all = std::mem::take(&mut self.directories).into_values().peekable();
        let mut loader = Loader {
            intake: &self,
            loaded: Loaded::default(),
            times: None,
            smaller: 0,
            strays: Vec::new(),
            stored: BTreeSet::new(),
        };
        while all.peek().is_some() {
            let (mut some, mut months) = (Vec::new(), 0);
            while let Some(mut own) = all.next_if(|_| months < MONTHS_TO_A_COMMIT) {
                own.readings.sort_by_key(|own| (own.at, std::cmp::Reverse(*own)));
                own.readings.dedup_by_key(|own| own.at);
                months += 1 + own.readings.len() / 28;
                some.push(own);
            }
            let write = bank.write(caller).await?;
            loader.store(&write, some).await?;
            if all.peek().is_none() {
                loader.conclude(&write).await?;
            }
            if !self.dry_run {
                write.commit().await?;
            }
        }
        Ok(loader.loaded)
    }
}

struct Loader<'a> {
    intake: &'a Intake,
    loaded: Loaded,
    /// The times of the first reading and the last.
    times: Option<[Instant; 2]>,
    smaller: i64,
    strays: Vec<String>,
    stored: BTreeSet<DirectoryId>,
}

impl Loader<'_> {
    #[boxed]
    async fn store(&mut self, write: &Write, mut some: Vec<Incoming>) -> Result<()> {
        let filesystem = &self.intake.filesystem;
        if filesystems::find(write, &filesystem.name).await?.place().path != filesystem.place().path {
            return Err(Error::Conflict(
                "the file system's path was changed meanwhile; load the reports again".into(),
            ));
        }
        let pseudonyms = Pseudonyms::load(write).await?;
        for Incoming { entry, .. } in &mut some {
            for name in entry
                .users
                .iter_mut()
                .map(|own| &mut own.username)
                .chain([&mut entry.name])
                .chain(&mut entry.alias)
            {
                if let Some(pseudonym) =
                    pseudonyms.in_place_of(write, filesystem.place().relative(name)).await?
                {
                    *name = pseudonym.to_string();
                }
            }
        }
        let (rows, mut months) = (self.directories(write, &some).await?, BTreeSet::new());
        let incoming: HashMap<DirectoryId, &[Reading]> =
            rows.iter().zip(&some).map(|(id, own)| (*id, &own.readings[..])).collect();
        for (id, own) in rows.iter().zip(&some) {
            let mut month = Period { start: Instant::EARLIEST, end: Instant::EARLIEST };
            for Reading { at, .. } in &own.readings {
                if *at >= month.end {
                    month = month_at(write.calendar(), *at);
                    months.insert((month.start, *id));
                }
                self.times =
                    Some(self.times.map_or([*at; 2], |[first, last]| [first.min(*at), last.max(*at)]));
            }
        }
        let (calendar, before) = (write.calendar(), self.loaded.new + self.loaded.changed);
        let mut merge = |id: DirectoryId, start: Instant, stored: &mut Vec<Reading>| {
            let month = month_at(calendar, start);
            incoming[&id]
                .iter()
                .filter(|own| month.contains(own.at))
                .for_each(|own| self.merge(stored, *own));
        };
        readings::edit(write, filesystem.id, months, &mut merge).await?;
        if let added @ 1.. = self.loaded.new + self.loaded.changed - before {
            let detail = format!("{} loaded", counted(added, "reading"));
            write.record(Change::event("file system", &filesystem.name, detail));
        }
        self.stored.extend(rows);
        Ok(())
    }

    fn merge(&mut self, stored: &mut Vec<Reading>, new: Reading) {
        match stored.binary_search_by_key(&new.at, |own| own.at) {
            Err(position) => {
                stored.insert(position, new);
                self.loaded.new += 1;
            }
            Ok(position) if stored[position] == new => self.loaded.repeated += 1,
            Ok(position) if self.intake.replace || stored[position].is_deletion || stored[position] < new => {
                stored[position] = new;
                self.loaded.changed += 1;
            }
            Ok(_) => self.smaller += 1,
        }
    }

    /// Brings the directories' rows up to date, and returns their ids.
    async fn directories(&mut self, write: &Write, some: &[Incoming]) -> Result<Vec<DirectoryId>> {
        let Intake { filesystem, known, replace, .. } = self.intake;
        let place = filesystem.place();
        let keys = some.iter().map(|own| place.key_of(&own.entry.name));
        let stored = write
            .select::<Entity>()
            .where_eq(Column::FilesystemId, filesystem.id)
            .where_in(Column::NameKey, keys);
        let stored = stored.order_by_desc(Column::Id).all().await?;
        let stored: HashMap<&str, &Model> =
            stored.iter().map(|row| (place.relative(&row.name), row)).collect();
        let (mut next_id, mut ids, mut changed) = (write.next_id::<Entity>().await?, Vec::new(), Vec::new());
        for Incoming { entry, readings, is_pis_total } in some {
            let (old, first_at, seen_at) = (
                stored.get(place.relative(&entry.name)).copied(),
                readings[0].at,
                readings[readings.len() - 1].at,
            );
            let alias = entry.alias.clone().or(old.and_then(|old| old.alias.clone()));
            let mut row = Model {
                centre_id: write.centre.id,
                id: old.map_or(DirectoryId(next_id), |old| old.id),
                filesystem_id: filesystem.id,
                name: entry.name.clone(),
                name_key: place.key_of(&entry.name),
                alias_key: alias.as_deref().map(|alias| place.key_of(alias)),
                alias,
                kind: entry.kind,
                is_pis_total: *is_pis_total || old.is_some_and(|old| old.is_pis_total),
                first_at: old.map_or(first_at, |old| old.first_at.min(first_at)),
                seen_at,
                bytes: entry.bytes,
                deleted_at: old.and_then(|old| old.deleted_at).filter(|at| *at > seen_at),
                limits: entry.limit.as_ref().map(to_json).transpose()?,
                users: (!entry.users.is_empty()).then(|| to_json(&entry.users)).transpose()?,
            };
            if let Some(old) = old.filter(|old| {
                old.seen_at > seen_at || (old.seen_at == seen_at && old.bytes > entry.bytes && !replace)
            }) {
                let (alias, alias_key) = if old.alias.is_some() {
                    (old.alias.clone(), old.alias_key.clone())
                } else {
                    (row.alias, row.alias_key)
                };
                row = Model {
                    first_at: row.first_at,
                    is_pis_total: row.is_pis_total,
                    alias,
                    alias_key,
                    ..old.clone()
                };
            }
            if ![Some(&row.name_key), row.alias_key.as_ref()]
                .into_iter()
                .flatten()
                .any(|key| known.contains(key))
            {
                self.strays.push(row.name.clone());
            }
            next_id += i64::from(old.is_none());
            ids.push(row.id);
            changed.extend((old != Some(&row)).then_some(row));
        }
        // A report that is loaded again may only say more of its directories, such as their new limits.
        if changed.iter().any(|row| {
            stored.get(place.relative(&row.name)).is_some_and(|old| {
                old.seen_at == row.seen_at && old.first_at == row.first_at && old.bytes == row.bytes
            })
        }) {
            write.record(Change::event("file system", &filesystem.name, "details of directories updated"));
        }
        write.save_all(changed).await.map(|()| ids)
    }

    async fn conclude(&mut self, read: &Read) -> Result<()> {
        let Intake { filesystem, formats, elsewhere, dry_run, .. } = self.intake;
        let [first, last] = self.times.unwrap_or([read.now; 2]);
        let older = read
            .select::<Entity>()
            .where_eq(Column::FilesystemId, filesystem.id)
            .filter(Column::DeletedAt.is_null());
        // Those that went missing earlier have been named before, and have an alert.
        let day = read.calendar().start_of_day_at(last);
        let day_before = readings::last_day(read, filesystem.id, day.plus_seconds(-1)).await?.unwrap_or(day);
        let older = older
            .filter(Column::SeenAt.gte(day_before))
            .filter(Column::SeenAt.lt(day))
            .filter(Column::Bytes.gt(Bytes::ZERO));
        let older: Vec<(DirectoryId, String)> =
            older.order_by(Column::NameKey).values([Column::Id, Column::Name]).await?;
        let missing = Vec::from_iter(
            older.into_iter().filter(|(id, _)| !self.stored.contains(id)).map(|(_, name)| name),
        );
        let loaded = &mut self.loaded;
        loaded.directories = signed(self.stored.len());
        let what = format!(
            "{} of {} {} ({})",
            directories(loaded.directories),
            filesystem.name,
            when(read.calendar(), first, last),
            Vec::from_iter(formats.iter().copied()).join(", ")
        );
        loaded.result = match (dry_run, loaded.new + loaded.changed) {
            (true, _) => format!("The report has {what}. This was a preview, so nothing was loaded."),
            (_, 0) => format!("Nothing was changed, as Bursar already had the use of {what}."),
            _ => format!("Loaded the use of {what}."),
        };
        let lists = [
            ("no project has these directories", &self.strays),
            (
                "these directories are missing from it, and keep their last use until an admin marks them as deleted",
                &missing,
            ),
            ("rows for other file systems were left out", &Vec::from_iter(elsewhere.iter().cloned())),
        ];
        loaded.warnings.extend(
            lists
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(cause, names)| format!("{cause}: {}", some_of(names))),
        );
        if self.smaller > 0 {
            let count = counted(self.smaller, "row");
            loaded.warnings.push(format!("Bursar has a larger figure for the same time as {count}, and has kept it; to store the report's figures, load it again and choose replace"));
        }
        Ok(())
    }
}

fn directories(count: i64) -> String {
    if count == 1 { "1 directory".into() } else { format!("{} directories", bursar_domain::grouped(count)) }
}

fn when(calendar: &Calendar, first: Instant, last: Instant) -> String {
    match [first, last].map(|at| long_day(calendar.day_of(at))) {
        [first, last] if first == last => format!("on {first}"),
        [first, last] => format!("from {first} to {last}"),
    }
}

fn some_of(names: &[String]) -> String {
    let more = (names.len() > MAX_NAMED)
        .then(|| format!(" and {} more", bursar_domain::grouped(names.len() - MAX_NAMED)));
    Vec::from_iter(names.iter().take(MAX_NAMED).map(|name| quoted(name))).join(", ")
        + &more.unwrap_or_default()
}
