//! Which of a project's directories count on a day, and what they add up to.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::storage::{Bytes, Reading};
use bursar_domain::{Instant, Period};
use bursar_macros::boxed;
use jiff::civil::Date;

use super::Holding;
use super::belonging::Label;
use super::estate::{Estate, Occupant};
use super::readings::{self, Series};
use crate::store::entities::storage_directory::Model as Directory;
use crate::{Read, Result};

/// Snapshots that are this close may be of one run of reports.
const RUN_SECONDS: i64 = 3_600;

/// A directory with its readings, and a time for which it is a project's.
pub(super) struct Held<'a> {
    pub label: &'a Label,
    pub row: &'a Directory,
    period: Period,
    readings: &'a [Reading],
}

impl<'a> Occupant<'a> {
    pub(super) fn held(&self, series: &'a Series) -> Vec<Held<'a>> {
        let held = |(label, row, period): (_, &'a Directory, _)| {
            Some(Held { label, row, period, readings: series.get(&row.id)? })
        };
        self.directories().filter_map(held).collect()
    }
}

/// Loads the readings of some projects' directories. It takes all the past to tell which of several has been renamed.
#[boxed]
pub(super) async fn series_of(read: &Read, occupants: &[Occupant<'_>], period: Period) -> Result<Series> {
    let mut all = Series::new();
    for (has_several, start) in [(false, period.start), (true, Instant::EARLIEST)] {
        let some = occupants.iter().filter(|own| (own.allotment.directories.len() > 1) == has_several);
        let ids = Vec::from_iter(some.flat_map(Occupant::directories).map(|(_, row, _)| row.id));
        if !ids.is_empty() {
            all.extend(readings::series(read, ids, Period { start, ..period }).await?);
        }
    }
    Ok(all)
}

impl Held<'_> {
    /// Whether another of the project's directories is this one by a newer name, so that only that counts on a day.
    fn gives_way_to(&self, other: &Self, day: Period) -> bool {
        let [Some(last), Some(latest)] = [self, other].map(|own| Reading::before(own.readings, day.end))
        else {
            return false;
        };
        if self.row.is_pis_total && other.row.is_pis_total {
            return (last.at, self.label, &self.row.name) < (latest.at, other.label, &other.row.name);
        }
        // The other was away when this one was last seen, and has appeared since this one has gone.
        let (has_gone, end) =
            (last.at < day.start || last.at >= self.row.seen_at, last.at.plus_seconds(RUN_SECONDS));
        let start = Reading::before(self.readings, last.at).map_or(Instant::EARLIEST, |before| {
            before.at.plus_seconds(RUN_SECONDS).min(last.at.plus_seconds(-RUN_SECONDS))
        });
        let was_away = || Reading::before(other.readings, end).is_none_or(|then| then.at < start);
        self.label == other.label && has_gone && latest.at > end && was_away()
    }
}

/// Lists the directories that count on a day, each with its last reading by then.
pub(super) fn counted<'a, 'b>(
    all: &'b [Held<'a>],
    day: Period,
) -> impl Iterator<Item = (&'b Held<'a>, &'a Reading)> {
    let current = move || all.iter().filter(move |own| own.period.contains(day.start));
    current()
        .filter(move |own| !current().any(|other| other.row.id != own.row.id && own.gives_way_to(other, day)))
        .filter_map(move |own| Some((own, Reading::before(own.readings, day.end)?)))
}

pub(super) fn use_on(all: &[Held<'_>], day: Period) -> Bytes {
    counted(all, day).map(|(_, reading)| reading.bytes).sum()
}

/// Lists a holding's use and its quota on each day since an instant that has a snapshot of it.
#[boxed]
pub(crate) async fn past(
    read: &Read,
    own: &Holding,
    since: Instant,
) -> Result<Vec<(Date, Bytes, Option<Bytes>)>> {
    let scope: Scope = read.scope().narrowed_to(own.project.iter().map(|(id, _)| *id));
    let (estate, calendar) = (Estate::load(read, &scope).await?, read.calendar());
    let Some(occupant) = estate.occupants().find(|each| each.filesystem.id == own.filesystem) else {
        return Ok(Vec::new());
    };
    let period = Period { start: since, end: Instant::LATEST };
    let series = series_of(read, std::slice::from_ref(&occupant), period).await?;
    let mut held = occupant.held(&series);
    held.retain(|each| *each.label == own.label);
    let times = held
        .iter()
        .flat_map(|each| each.readings.iter().map(|own| own.at).filter(|at| each.period.contains(*at)));
    let days = BTreeSet::from_iter(times.filter(|at| *at >= since).map(|at| calendar.day_of(at)));
    let figures = |day: Date| {
        let period = calendar.days(day, day);
        let quota = occupant.quota_of(&own.label, own.gets_default, period.start);
        (day, use_on(&held, period), quota.map(|size| size.bytes))
    };
    Ok(days.into_iter().map(figures).collect())
}
