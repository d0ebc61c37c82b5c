//! A log, reduced to what each group's users spent on each day, and the allotments that follow from it.

use std::collections::BTreeMap;
use std::fs::File;

use bursar_domain::{Calendar, Instant, Quarter, Reported};
use bursar_joblog::{Content, Log, Options};

use crate::Outcome;

/// A quarter is whole if the log begins and ends no further within it than this.
const SLACK_SECONDS: i64 = 2 * Instant::DAY_SECONDS;
const MIN_MEAN_CORE_SECONDS: i64 = 1_000 * 3_600;

/// A group in one quarter.
pub type Case = (String, Quarter);

pub struct History {
    /// In core-seconds, by the start of the day on which the runs ended, group and user.
    pub days: BTreeMap<Instant, BTreeMap<(String, String), i64>>,
    /// In core-seconds.
    pub allotments: BTreeMap<Case, i64>,
}

pub fn read(path: &str, calendar: &Calendar) -> Outcome<History> {
    let mut days: BTreeMap<Instant, BTreeMap<(String, String), i64>> = BTreeMap::new();
    let (mut first, mut last) = (Instant::LATEST, Instant::EARLIEST);
    for row in
        Log::open(File::open(path)?, &Options { calendar: calendar.clone(), fields: None, delimiter: None })?
    {
        if let Content::Run { reported, .. } = row?.content {
            let Reported { user, account, run } = *reported;
            let group = account.map_or(format!("of-{user}"), |account| account.to_string());
            *days
                .entry(calendar.start_of_day_at(run.ended_at))
                .or_default()
                .entry((group, user.to_string()))
                .or_default() += run.cores * run.elapsed_seconds;
            (first, last) = (first.min(run.ended_at), last.max(run.ended_at));
        }
    }
    days.retain(|day, _| {
        let quarter = calendar.quarter(calendar.quarter_of(*day));
        quarter.start >= first.plus_seconds(-SLACK_SECONDS) && quarter.end <= last.plus_seconds(SLACK_SECONDS)
    });
    let mut groups: BTreeMap<&str, BTreeMap<Quarter, i64>> = BTreeMap::new();
    for (day, spent) in &days {
        for ((group, _), core_seconds) in spent {
            *groups.entry(group).or_default().entry(calendar.quarter_of(*day)).or_default() += core_seconds;
        }
    }
    let mut allotments = BTreeMap::new();
    for (group, quarters) in groups {
        let mean = quarters.values().sum::<i64>() / i64::try_from(quarters.len())?;
        if quarters.len() >= 2 && mean >= MIN_MEAN_CORE_SECONDS {
            allotments.extend(quarters.keys().map(|quarter| ((group.to_owned(), *quarter), mean * 5 / 4)));
        }
    }
    for (day, spent) in &mut days {
        spent.retain(|(group, _), _| allotments.contains_key(&(group.clone(), calendar.quarter_of(*day))));
    }
    Ok(History { days, allotments })
}
