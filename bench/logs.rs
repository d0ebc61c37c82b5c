//! What the replays share: a log's runs by group, and each group's usual quarter.

use std::collections::BTreeMap;
use std::fs::File;

use bursar_domain::{Calendar, Instant, Quarter, Reported, Run};
use bursar_joblog::{Content, Log, Options};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// A quarter is whole if the log begins and ends no further within it than this.
const SLACK_SECONDS: i64 = 2 * Instant::DAY_SECONDS;
const MIN_MEAN_CORE_SECONDS: i64 = 1_000 * 3_600;

pub struct GroupRun {
    /// A user with no group is a group of one.
    pub group: String,
    pub user: String,
    pub run: Run,
}

pub fn read_runs(path: &str, calendar: &Calendar) -> Outcome<Vec<GroupRun>> {
    let (options, mut runs) =
        (Options { calendar: calendar.clone(), fields: None, delimiter: None }, Vec::new());
    for row in Log::open(File::open(path)?, &options)? {
        if let Content::Run { reported, .. } = row?.content {
            let Reported { user, account, run } = *reported;
            let group = account.map_or(format!("of-{user}"), |account| account.to_string());
            runs.push(GroupRun { group, user: user.to_string(), run });
        }
    }
    Ok(runs)
}

/// For each group that used much in two whole quarters or more, returns those quarters and its mean use in core-seconds.
/// `dated` says which instant a run counts at.
pub fn usual_quarters<'a>(
    runs: &'a [GroupRun],
    dated: fn(&Run) -> Instant,
    calendar: &Calendar,
) -> BTreeMap<&'a str, (Vec<Quarter>, i64)> {
    let times = || runs.iter().map(|each| dated(&each.run));
    let (Some(first), Some(last)) = (times().min(), times().max()) else { return BTreeMap::new() };
    let mut groups: BTreeMap<&str, BTreeMap<Quarter, i64>> = BTreeMap::new();
    for GroupRun { group, run, .. } in runs {
        *groups.entry(group).or_default().entry(calendar.quarter_of(dated(run))).or_default() +=
            run.cores * run.elapsed_seconds;
    }
    let usual = |(group, mut quarters): (&'a str, BTreeMap<Quarter, i64>)| {
        quarters.retain(|quarter, _| {
            let whole = calendar.quarter(*quarter);
            whole.start >= first.plus_seconds(-SLACK_SECONDS) && whole.end <= last.plus_seconds(SLACK_SECONDS)
        });
        let mean = quarters.values().sum::<i64>().checked_div(bursar_domain::signed(quarters.len()))?;
        (quarters.len() >= 2 && mean >= MIN_MEAN_CORE_SECONDS)
            .then(|| (group, (quarters.into_keys().collect(), mean)))
    };
    groups.into_iter().filter_map(usual).collect()
}
