//! Each file system as a whole: what is promised and used, its snapshots, and the directories that need an admin.

use bursar_domain::Share;
use bursar_domain::access::Scope;
use bursar_domain::storage::Bytes;
use bursar_macros::use_case;
use jiff::civil::Date;

use super::changes;
use crate::books::storage::{self, readings};
use crate::directory::filesystems::{self, Filesystem};
use crate::tables::table::Link;
use crate::tables::{Linked, Report, Row, choices};
use crate::{Read, Result};

/// A deleted directory stays in the list for so long, so that a mistake can be taken back.
const DELETED_SECONDS: i64 = 90 * bursar_domain::Instant::DAY_SECONDS;

pub struct Standing {
    pub filesystem: Filesystem,
    pub promised: Bytes,
    /// This includes the directories that are missing, at their last use.
    pub used: Bytes,
    pub last_snapshot: Option<Date>,
    /// The number of quotas that differ from the file system's limits.
    pub to_set: i64,
    pub missing: i64,
}

#[use_case]
pub async fn standings(read: &Read) -> Result<Vec<Standing>> {
    read.require_admin()?;
    let (filesystems, mut all) = (filesystems::all(read).await?, Vec::new());
    let holdings = if filesystems.is_empty() {
        Vec::new()
    } else {
        storage::holdings(read, &Scope::WholeCentre, read.now).await?
    };
    for filesystem in filesystems {
        let own = || holdings.iter().filter(|each| each.filesystem == filesystem.id);
        let last = readings::last_day(read, filesystem.id, read.now).await?;
        all.push(Standing {
            promised: own().filter_map(|each| Some(each.quota?.bytes)).sum(),
            used: own().map(|each| each.bytes()).sum(),
            last_snapshot: last.map(|at| read.calendar().day_of(at)),
            to_set: bursar_domain::signed(
                own()
                    .filter(|each| changes::difference(each).is_some_and(changes::Difference::is_known))
                    .count(),
            ),
            missing: bursar_domain::signed(
                own().flat_map(|each| &each.directories).filter(|each| each.is_missing).count(),
            ),
            filesystem,
        });
    }
    Ok(all)
}

/// A file system's capacity, what its current quotas promise, and what is used.
#[derive(Row)]
pub struct FilesystemRow {
    #[row("File system")]
    pub filesystem: Linked,
    #[row("Capacity")]
    pub capacity_bytes: Option<Bytes>,
    #[row("Promised")]
    pub promised_bytes: Bytes,
    #[row("Used")]
    pub used_bytes: Bytes,
    #[row("% of capacity promised")]
    pub promised_percent: Option<Share>,
    #[row("% of capacity used")]
    pub used_percent: Option<Share>,
    #[row("Last snapshot")]
    pub last_snapshot: Option<Date>,
}

#[use_case]
pub async fn list(read: &Read) -> Result<Report<FilesystemRow>> {
    let mut report = Report::new("File systems", read.calendar());
    for Standing { filesystem: Filesystem { name, terms, .. }, promised, used, last_snapshot, .. } in
        standings(read).await?
    {
        let share = |part: Bytes| Share::of(part.0, terms.capacity?.0);
        report.rows.push(FilesystemRow {
            filesystem: Linked::new(name.clone(), Link::Filesystem(name)),
            capacity_bytes: terms.capacity,
            promised_bytes: promised,
            used_bytes: used,
            promised_percent: share(promised),
            used_percent: share(used),
            last_snapshot,
        });
    }
    Ok(report)
}

/// The sum of one day's snapshots, with the last reading of each directory.
#[derive(Row)]
pub struct SnapshotRow {
    #[row("Day")]
    pub day: Date,
    #[row("Directories")]
    pub directories: i64,
    #[row("Used")]
    pub used_bytes: Bytes,
}

#[use_case]
pub async fn snapshots(read: &Read, own: &Filesystem) -> Result<Report<SnapshotRow>> {
    read.require_admin()?;
    let mut report = Report::new("Snapshots", read.calendar());
    for (at, (directories, used_bytes)) in readings::days(read, own.id).await?.into_iter().rev() {
        report.rows.push(SnapshotRow { day: read.calendar().day_of(at), directories, used_bytes });
    }
    Ok(report)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum DirectoryState {
    Missing,
    NoProject,
    Closed,
    Deleted,
}

choices!(DirectoryState {
    Missing => "Missing from snapshots",
    NoProject => "No project",
    Closed => "The project is closed",
    Deleted => "Marked as deleted",
});

/// A directory that belongs to no project or to a closed one, is missing from the snapshots, or was lately marked as deleted.
#[derive(Row)]
pub struct DirectoryRow {
    #[row("Directory")]
    pub directory: String,
    #[row("State")]
    pub state: DirectoryState,
    #[row("Project")]
    pub project: Option<Linked>,
    #[row("Used")]
    pub used_bytes: Bytes,
    #[row("Files")]
    pub files: Option<i64>,
    /// The day of its last snapshot, or that from which it counts as deleted.
    #[row("As of")]
    pub as_of: Date,
}

#[use_case]
pub async fn directories(read: &Read, filesystem: &Filesystem) -> Result<Report<DirectoryRow>> {
    read.require_admin()?;
    let mut report = Report::new("Directories to look into", read.calendar());
    for own in storage::holdings(read, &Scope::WholeCentre, read.now)
        .await?
        .into_iter()
        .filter(|own| own.filesystem == filesystem.id)
    {
        for seen in own.directories {
            let state = match &own.project {
                _ if seen.reading.is_deletion
                    && read.now.seconds_since(seen.reading.at) < DELETED_SECONDS =>
                {
                    DirectoryState::Deleted
                }
                _ if seen.is_missing => DirectoryState::Missing,
                _ if seen.reading.bytes == Bytes::ZERO => continue,
                None => DirectoryState::NoProject,
                Some(_) if own.is_closed => DirectoryState::Closed,
                Some(_) => continue,
            };
            report.rows.push(DirectoryRow {
                directory: seen.name,
                state,
                project: own.project.clone().map(|(_, name)| Linked::new(name.clone(), Link::Storage(name))),
                used_bytes: seen.reading.bytes,
                files: seen.reading.files,
                as_of: read.calendar().day_of(seen.reading.at),
            });
        }
    }
    report.rows.sort_by_key(|row| (row.state, std::cmp::Reverse(row.used_bytes)));
    Ok(report)
}
