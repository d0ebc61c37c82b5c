//! Reading the reports of one import. All are read before any is stored, so a bad one changes nothing.

use std::collections::{BTreeSet, HashSet};

use bursar_domain::storage::{Counted, Reading};
use bursar_domain::{Calendar, Instant, Invalid, grouped, invalid, quoted};
use bursar_joblog::LogError;
use bursar_joblog::quotas::{self, Entry, Target};
use bursar_macros::use_case;
use indexmap::IndexMap;
use indexmap::map::Entry as Slot;

use crate::directory::filesystems::{self, Filesystem};
use crate::store::entities::storage_directory;
use crate::{Error, Read, Result, Who};

pub const MAX_REPORT_BYTES: u64 = quotas::MAX_BYTES;
const MAX_READINGS: usize = 20_000_000;
const MAX_DIRECTORIES: usize = 500_000;
/// A file server's clock may be this far ahead.
const SKEW_SECONDS: i64 = 3_600;
/// An earlier time is a clock that was never set, or a number that was cut short.
const YEAR_2000: i64 = 946_684_800;

#[derive(Default)]
pub struct Request {
    pub filesystem: String,
    /// The time of rows that have none, or `now`.
    pub at: Option<String>,
    /// These figures replace those that are stored for the same time, even if they are smaller.
    pub replace: bool,
    pub dry_run: bool,
}

pub(super) struct Incoming {
    pub is_pis_total: bool,
    /// Its latest row.
    pub entry: Entry,
    pub readings: Vec<Reading>,
}

pub struct Intake {
    pub(super) filesystem: Filesystem,
    pub(super) replace: bool,
    pub(super) dry_run: bool,
    /// The keys of the names that projects and quotas have.
    pub(super) known: HashSet<String>,
    /// The directories, by their names below the file system.
    pub(super) directories: IndexMap<String, Incoming>,
    pub(super) formats: BTreeSet<&'static str>,
    pub(super) elsewhere: BTreeSet<String>,
    counted: Option<Counted>,
    calendar: Calendar,
    at: Option<Instant>,
    now: Instant,
    readings: usize,
}

impl Request {
    /// Checks who asks, before any report is read.
    #[use_case]
    pub async fn begin(self, read: &Read) -> Result<Intake> {
        let named = match read.who {
            Who::Filesystem(id) => {
                let own = filesystems::all(read)
                    .await?
                    .into_iter()
                    .find(|own| own.id == id)
                    .ok_or_else(Error::no_such_page)?;
                let is_meant = self.filesystem.eq_ignore_ascii_case(&own.name);
                let refusal = Error::in_field(
                    "filesystem",
                    format!("this token is only for the file system {}", own.name),
                );
                if is_meant { Ok(own) } else { Err(refusal) }
            }
            _ => filesystems::administer(read, &self.filesystem).await,
        };
        let (filesystem, centre) = (named?, read.centre.id);
        let at = self
            .at
            .map(|at| if at.trim() == "now" { Ok(read.now) } else { read.calendar().parse_instant(&at) });
        let known = sql!(
            "SELECT name_key FROM accounts WHERE centre_id = ? AND project_id IS NOT NULL AND NOT is_high_priority
             UNION ALL SELECT l.name_key FROM account_aliases l JOIN accounts a ON a.centre_id = l.centre_id AND a.id = l.account_id
                WHERE l.centre_id = ? AND a.project_id IS NOT NULL AND NOT a.is_high_priority
             UNION ALL SELECT directory_key FROM quotas WHERE centre_id = ? AND filesystem_id = ? AND directory_key IS NOT NULL",
            centre, centre, centre, filesystem.id
        );
        let counted = read
            .select::<storage_directory::Entity>()
            .where_eq(storage_directory::Column::FilesystemId, filesystem.id);
        let counted = counted.filter(sea_orm::ColumnTrait::is_not_null(&storage_directory::Column::Kind));
        Ok(Intake {
            replace: self.replace,
            dry_run: self.dry_run,
            known: known.values::<String>(read.db()).await?.into_iter().collect(),
            directories: IndexMap::new(),
            formats: BTreeSet::new(),
            elsewhere: BTreeSet::new(),
            counted: counted
                .value(storage_directory::Column::Kind)
                .await?
                .filter(|_| filesystem.terms.counts.is_none()),
            calendar: read.calendar().clone(),
            at: at.transpose().map_err(|cause| Error::in_field("at", cause))?,
            now: read.now,
            readings: 0,
            filesystem,
        })
    }
}

impl Intake {
    pub const NO_TIME: &str = "it does not say when it was taken";

    /// Reads one report. The error's words follow "the report cannot be loaded, because".
    pub fn add(&mut self, source: impl std::io::Read + Send + 'static) -> Result<(), LogError> {
        let (place, known) = (self.filesystem.place(), &self.known);
        let is_known = |name: &str| known.contains(&place.key_of(name));
        let target = Target {
            place,
            counts: self.filesystem.terms.counts,
            calendar: &self.calendar,
            is_known: &is_known,
        };
        let report = quotas::read(source, &target)?;
        self.formats.insert(report.format);
        self.elsewhere.extend(report.elsewhere);
        Ok(report.entries.into_iter().try_for_each(|entry| self.take(entry))?)
    }

    fn take(&mut self, mut entry: Entry) -> Result<(), Invalid> {
        let at = entry.at.or(self.at).ok_or_else(|| invalid!("{}", Self::NO_TIME))?;
        if at.seconds_since(self.now) > SKEW_SECONDS {
            return Err(invalid!(
                "the time of {}, {}, is in the future",
                quoted(&entry.name),
                self.calendar.iso(at)
            ));
        } else if at.unix() < YEAR_2000 {
            return Err(invalid!(
                "the time of {}, {}, is too long ago to be right",
                quoted(&entry.name),
                self.calendar.iso(at)
            ));
        } else if let Some((old, new)) = self.counted.zip(entry.kind).filter(|(old, new)| old != new) {
            let [old, new] = [old, new].map(Counted::in_words);
            return Err(invalid!(
                "it counts {new}, and the earlier snapshots of {} count {old}, so the same bytes would count twice. To \
                 change over, set what the file system counts",
                self.filesystem.name
            ));
        } else if self.readings >= MAX_READINGS || self.directories.len() > MAX_DIRECTORIES {
            let [rows, directories] = [MAX_READINGS, MAX_DIRECTORIES].map(grouped);
            return Err(invalid!(
                "one import can have {rows} rows and {directories} directories; load the rest with another"
            ));
        }
        (self.counted, self.readings, entry.at) = (self.counted.or(entry.kind), self.readings + 1, Some(at));
        let reading = Reading { at, bytes: entry.bytes, files: entry.files, is_deletion: false };
        let name = self.filesystem.place().relative(&entry.name);
        let (name, incoming) =
            (name.to_owned(), Incoming { entry, readings: vec![reading], is_pis_total: false });
        self.put(name, incoming);
        Ok(())
    }

    pub(super) fn put(&mut self, name: String, mut new: Incoming) {
        match self.directories.entry(name) {
            Slot::Vacant(slot) => _ = slot.insert(new),
            Slot::Occupied(mut slot) => {
                let own = slot.get_mut();
                own.readings.append(&mut new.readings);
                own.is_pis_total |= new.is_pis_total;
                if (new.entry.at, new.entry.bytes) > (own.entry.at, own.entry.bytes) {
                    own.entry = new.entry;
                }
            }
        }
    }
}
