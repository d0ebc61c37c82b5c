//! A log, reduced to what each group's users spent on each day, and the allotments that follow from it.

use std::collections::BTreeMap;

use bursar_bench::{GroupRun, Outcome, read_runs, usual_quarters};
use bursar_domain::{Calendar, Instant, Quarter};

/// A group in one quarter.
pub type Case = (String, Quarter);

pub struct History {
    /// In core-seconds, by the start of the day on which the runs ended, group and user.
    pub days: BTreeMap<Instant, BTreeMap<(String, String), i64>>,
    /// In core-seconds.
    pub allotments: BTreeMap<Case, i64>,
}

pub fn read(path: &str, calendar: &Calendar) -> Outcome<History> {
    let (runs, mut allotments) = (read_runs(path, calendar)?, BTreeMap::new());
    for (group, (quarters, mean)) in usual_quarters(&runs, |run| run.ended_at, calendar) {
        allotments.extend(quarters.into_iter().map(|quarter| ((group.to_owned(), quarter), mean * 5 / 4)));
    }
    let mut days: BTreeMap<Instant, BTreeMap<(String, String), i64>> = BTreeMap::new();
    for GroupRun { group, user, run } in runs {
        if allotments.contains_key(&(group.clone(), calendar.quarter_of(run.ended_at))) {
            let day = days.entry(calendar.start_of_day_at(run.ended_at)).or_default();
            *day.entry((group, user)).or_default() += run.cores * run.elapsed_seconds;
        }
    }
    Ok(History { days, allotments })
}
