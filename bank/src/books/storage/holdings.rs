//! Each project's use of storage against its quota, at an instant.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::storage::{Bytes, Counted, Growth, Limit, Reading, Size};
use bursar_domain::{AccountId, DirectoryId, FilesystemId, Instant, Name, Period, Share};
use bursar_macros::boxed;
use serde::{Deserialize, Serialize};

use super::belonging::Label;
use super::counting::{counted, series_of};
use super::estate::{Estate, Occupant};
use super::readings::{self, Series};
use crate::store::db::from_json;
use crate::store::entities::storage_directory;
use crate::{Read, Result};

/// A run of reports that began this long before midnight is still the next day's.
const MIDNIGHT_SECONDS: i64 = 3_600;

/// A project's directory with its quota, or a directory of no project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    pub filesystem: FilesystemId,
    /// The project's main account, and its name.
    pub project: Option<(AccountId, String)>,
    pub is_closed: bool,
    /// What its quota calls the directory.
    pub name: String,
    pub(super) label: Label,
    /// A project's default quota goes to the first of its holdings on a file system.
    pub(super) gets_default: bool,
    pub quota: Option<Size>,
    /// It has no quota now, but once had.
    pub has_ended: bool,
    pub fall: Option<Fall>,
    /// There is usually one. There is none until a snapshot has it.
    pub directories: Vec<Seen>,
}

/// The next time at which a quota ends or gets smaller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fall {
    /// The period is that for which the quota has been as it is.
    pub period: Period,
    pub to: Option<Size>,
}

/// A directory as the snapshots last had it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub(crate) id: DirectoryId,
    pub name: String,
    pub(crate) alias: Option<String>,
    pub(crate) kind: Option<Counted>,
    pub reading: Reading,
    pub(crate) growth: Option<Growth>,
    pub(crate) limit: Option<Limit>,
    /// Later snapshots of its file system lack it, so it keeps the use that it last had.
    pub is_missing: bool,
}

impl Holding {
    pub fn present(&self) -> impl Iterator<Item = &Seen> {
        self.directories.iter().filter(|own| !own.reading.is_deletion)
    }

    /// The use of all its directories, with the time of the latest snapshot.
    pub fn used(&self) -> Option<Reading> {
        let add = |sum: Reading, own: Reading| Reading {
            at: sum.at.max(own.at),
            bytes: sum.bytes.saturating_plus(own.bytes),
            files: sum.files.into_iter().chain(own.files).reduce(i64::saturating_add),
            is_deletion: sum.is_deletion && own.is_deletion,
        };
        self.directories.iter().map(|own| own.reading).reduce(add)
    }

    pub fn bytes(&self) -> Bytes {
        self.directories.iter().map(|own| own.reading.bytes).sum()
    }

    pub fn space_share(&self) -> Option<Share> {
        Share::of(self.used()?.bytes.0, self.quota?.bytes.0)
    }

    pub fn files_share(&self) -> Option<Share> {
        Share::of(self.used()?.files?, self.quota?.files?)
    }

    /// The greater of the two shares. Data that outlasts its quota counts as full.
    pub fn fullness(&self) -> Option<Share> {
        let is_left_over = self.has_ended && !self.is_closed && self.bytes() > Bytes::ZERO;
        self.space_share().max(self.files_share()).or(is_left_over.then_some(Share::from_percent(100)))
    }

    pub fn growth(&self) -> Option<Growth> {
        self.present().filter_map(|own| own.growth).reduce(Growth::plus)
    }

    pub fn full_at(&self) -> Option<Instant> {
        self.growth()?.fills(self.quota?, self.used()?)
    }

    /// This tells it from the project's other holdings, and stays the same when the project is renamed.
    pub(crate) fn topic(&self) -> String {
        format!("{} {}", self.filesystem.0, self.label.as_deref().unwrap_or_default())
    }

    pub fn is_missing(&self) -> bool {
        self.directories.iter().any(|own| own.is_missing)
    }
}

struct Measurer {
    /// This is the day of `at`, as far as its snapshots count.
    day: Period,
    at: Instant,
    since: Instant,
    series: Series,
    last_days: HashMap<FilesystemId, Instant>,
}

/// Works the holdings out, in order of project. Those of no project come last.
#[boxed]
pub(super) async fn measure(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Holding>> {
    let estate = Estate::load(read, scope).await?;
    if estate.filesystems.is_empty() {
        return Ok(Vec::new());
    }
    // A snapshot whose clock is a little fast counts at once.
    let end = if at < read.now { at.plus_seconds(1) } else { Instant::LATEST };
    let since = read.calendar().start_of_day_at(at.min(read.now)).plus_seconds(-Growth::SECONDS);
    let (occupants, period) = (Vec::from_iter(estate.occupants()), Period { start: since, end });
    let (mut series, mut last_days) = (series_of(read, &occupants, period).await?, HashMap::new());
    let held = occupants.iter().flat_map(Occupant::directories).filter(|(.., period)| period.contains(at));
    let owned: HashSet<DirectoryId> = held.map(|(_, row, _)| row.id).collect();
    let strays = Vec::from_iter(
        estate.directories.iter().filter(|row| *scope == Scope::WholeCentre && !owned.contains(&row.id)),
    );
    let unread = strays.iter().map(|row| row.id).filter(|id| !series.contains_key(id)).collect();
    series.extend(readings::series(read, unread, period).await?);
    for own in &estate.filesystems {
        last_days.extend(readings::last_day(read, own.id, at).await?.map(|day| (own.id, day)));
    }
    let day = Period { start: read.calendar().start_of_day_at(at), end };
    let (measurer, mut all) = (Measurer { day, at, since, series, last_days }, Vec::new());
    for occupant in &occupants {
        all.extend(measurer.of_occupant(occupant)?);
    }
    all.sort_by_cached_key(|own| own.project.as_ref().map(|(_, name)| Name::key_of(name)));
    for row in strays {
        all.extend(measurer.seen(row)?.map(|seen| Holding {
            filesystem: row.filesystem_id,
            project: None,
            is_closed: false,
            name: row.name.clone(),
            label: None,
            gets_default: false,
            quota: None,
            has_ended: false,
            fall: None,
            directories: vec![seen],
        }));
    }
    Ok(all)
}

impl Measurer {
    fn seen(&self, row: &storage_directory::Model) -> Result<Option<Seen>> {
        let Some(readings @ [.., reading]) = self.series.get(&row.id).map(Vec::as_slice) else {
            return Ok(None);
        };
        let is_old = self
            .last_days
            .get(&row.filesystem_id)
            .is_some_and(|day| reading.at < day.plus_seconds(-MIDNIGHT_SECONDS));
        Ok(Some(Seen {
            id: row.id,
            name: row.name.clone(),
            alias: row.alias.clone(),
            kind: row.kind,
            reading: *reading,
            growth: Growth::of(readings, self.since).filter(|_| reading.at >= self.since),
            limit: row.limits.as_deref().filter(|_| reading.at == row.seen_at).map(from_json).transpose()?,
            is_missing: is_old && reading.bytes > Bytes::ZERO,
        }))
    }

    fn of_occupant(&self, occupant: &Occupant<'_>) -> Result<Vec<Holding>> {
        let (at, allotment, mut by_label) =
            (self.at, occupant.allotment, BTreeMap::<&Label, Vec<Seen>>::new());
        for (own, _) in counted(&occupant.held(&self.series), self.day) {
            by_label.entry(own.label).or_default().extend(self.seen(own.row)?);
        }
        occupant.current(at).for_each(|(label, _)| _ = by_label.entry(label).or_default());
        if by_label.is_empty() && occupant.default_at(at).is_some() {
            by_label.insert(&None, Vec::new());
        }
        let (first, defaults) =
            (by_label.keys().next().copied(), || occupant.filesystem.terms.defaults.iter());
        let holding = |(label, directories): (&Label, Vec<Seen>)| {
            let quota_at = |then: Instant| occupant.quota_of(label, first == Some(label), then);
            let bounds =
                allotment.quotas.iter().flat_map(|(_, own)| [own.quota.period.start, own.quota.period.end]);
            let changes = BTreeSet::from_iter(
                bounds.chain(defaults().map(|own| own.from)).filter(|at| *at < Instant::LATEST),
            );
            let (quota, past) = (quota_at(at), || changes.range(..=at).copied());
            let typed = allotment
                .quotas
                .iter()
                .rfind(|(own, _)| own == label)
                .and_then(|(_, own)| own.row.directory.clone());
            Holding {
                filesystem: occupant.filesystem.id,
                project: Some((occupant.account, occupant.owner.name.clone())),
                is_closed: occupant.owner.is_closed_at(at),
                name: typed.unwrap_or(occupant.owner.name.clone()),
                label: label.clone(),
                gets_default: first == Some(label),
                quota,
                has_ended: quota.is_none() && past().any(|then| quota_at(then.plus_seconds(-1)).is_some()),
                fall: next_fall(&changes, at, quota_at),
                directories,
            }
        };
        Ok(by_label.into_iter().map(holding).collect())
    }
}

fn next_fall(
    changes: &BTreeSet<Instant>,
    at: Instant,
    quota_at: impl Fn(Instant) -> Option<Size>,
) -> Option<Fall> {
    let now = quota_at(at)?.bytes;
    let is_less = |then: Instant| quota_at(then).is_none_or(|own| own.bytes < now);
    let end = changes.range(at..).copied().find(|then| is_less(*then))?;
    let start = changes
        .range(..=at)
        .copied()
        .rfind(|then| is_less(then.plus_seconds(-1)))
        .unwrap_or(Instant::EARLIEST);
    Some(Fall { period: Period { start, end }, to: quota_at(end) })
}
