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

/// Lists the directories that count on a day, each with its last reading by then. A directory that first appears after
/// another of its label has gone is that one by a new name, so the old one does not count while it is away.
pub(super) fn counted<'a, 'b>(
    all: &'b [Held<'a>],
    day: Period,
) -> impl Iterator<Item = (&'b Held<'a>, &'a Reading)> {
    let current = move || all.iter().filter(move |own| own.period.contains(day.start));
    current().filter_map(move |own| {
        let reading = Reading::before(own.readings, day.end)?;
        let seen_at = if reading.at < day.start { reading.at } else { own.row.seen_at };
        let takes_over = |new: &Held<'_>| {
            new.label == own.label
                && (seen_at.plus_seconds(RUN_SECONDS + 1)..day.end).contains(&new.row.first_at)
        };
        (!current().any(takes_over)).then_some((own, reading))
    })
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
    let ids = occupant.directories().filter(|(label, ..)| **label == own.label).map(|(_, row, _)| row.id);
    let series = readings::series(read, ids.collect(), Period { start: since, end: Instant::LATEST }).await?;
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
