//! The histograms of the workload study, for the runs of one month, cluster and queue.

use std::collections::BTreeMap;

use bursar_domain::{AccountId, Calendar, ClusterId, Instant, PersonId, RunId, Share};
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::{Ending, Fact, Labels, Pack, QUEUE, day_number};

/// The kind under which profiles are stored among the summaries.
pub(crate) const KIND: &str = "profiles";
/// Estimates are most of a profile and are seldom needed, so they are stored under a kind of their own.
pub(crate) const KIND_OF_ESTIMATES: &str = "estimates";
/// This kind has the estimates of all queues together.
pub(crate) const KIND_OF_SCORES: &str = "scores";
pub(crate) const MAX_IDLE_JOBS: usize = 20;
pub(crate) const WEEKS: usize = 52;

/// The longest duration, in seconds, of each class but the last.
pub(crate) const DURATIONS: [i64; 13] =
    [1, 10, 60, 300, 900, 1_800, 3_600, 7_200, 14_400, 28_800, 43_200, 86_400, 172_800];
const CORE_SECONDS: [i64; 8] = [35, 359, 3_599, 35_999, 359_999, 3_599_999, 35_999_999, 359_999_999];
/// Waits are rounded up to the step of the first of these that they do not exceed.
const WAIT_STEPS: [(i64, i64); 5] =
    [(600, 1), (3_600, 10), (43_200, 120), (604_800, 1_800), (31_622_400, 86_400)];

/// The kind under which a busy account's own profiles are stored. They keep their estimates.
pub(super) fn kind_of_account(account: AccountId) -> String {
    format!("{KIND} of {}", account.0)
}

/// A sum for each class.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Counts(pub Vec<i64>);

impl Counts {
    pub(crate) fn add(&mut self, class: usize, more: i64) {
        if class >= self.0.len() {
            self.0.resize(class + 1, 0);
        }
        self.0[class] = self.0[class].saturating_add(more);
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(class, more)| self.add(class, *more));
    }

    pub(crate) fn get(&self, class: usize) -> i64 {
        self.0.get(class).copied().unwrap_or_default()
    }

    /// Sums the classes up to and including this one.
    pub(crate) fn up_to(&self, class: usize) -> i64 {
        self.0.iter().take(class.saturating_add(1)).fold(0, |sum, count| sum.saturating_add(*count))
    }

    pub(crate) fn total(&self) -> i64 {
        self.up_to(usize::MAX)
    }

    pub(crate) fn median_class(&self) -> Option<usize> {
        self.class_at(50)
    }

    /// The first class by which so many percent of the total are reached.
    pub(crate) fn class_at(&self, percent: i64) -> Option<usize> {
        let (total, mut seen) = (self.total(), 0);
        self.0.iter().position(|count| {
            seen += count;
            total > 0 && seen * 100 >= total * percent
        })
    }
}

fn index(number: impl TryInto<usize>) -> usize {
    number.try_into().unwrap_or_default()
}

pub(crate) fn wait_class(seconds: i64) -> usize {
    let (mut class, mut start) = (0, 0);
    for (end, step) in WAIT_STEPS {
        class += (seconds.min(end) - start + step - 1).max(0) / step;
        start = end;
    }
    index(class)
}

/// The longest wait of a class.
pub(crate) fn wait_of_class(class: usize) -> i64 {
    let (mut left, mut seconds) = (i64::try_from(class).unwrap_or_default(), 0);
    for (end, step) in WAIT_STEPS {
        let taken = left.min((end - seconds) / step);
        (left, seconds) = (left - taken, seconds + taken * step);
    }
    seconds
}

/// For each person in order of id, how many of their runs were well estimated and how many had a limit.
pub(crate) type Estimates = Vec<(PersonId, [i64; 2])>;
type UnsortedEstimates = foldhash::HashMap<PersonId, [i64; 2]>;

/// One month's [`Estimates`], indexed by a person's id.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Scores(pub Vec<[u32; 2]>);

impl Scores {
    pub(crate) fn add(&mut self, estimates: &Estimates) {
        let needed = estimates.last().map_or(0, |(person, _)| index(person.0) + 1);
        self.0.resize(self.0.len().max(needed), [0; 2]);
        for (person, counts) in estimates {
            for (sum, more) in self.0[index(person.0)].iter_mut().zip(counts) {
                *sum = sum.saturating_add((*more).try_into().unwrap_or(u32::MAX));
            }
        }
    }

    /// The share of a person's limits that were well estimated, if they had any.
    pub(crate) fn of(&self, person: PersonId) -> Option<Share> {
        let [well, all] = *self.0.get(index(person.0))?;
        Share::of(well.into(), all.into())
    }
}

/// The profile of one month, cluster and queue. Its fields are stored by position, like those of a [`Fact`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct QueueProfile<Content = Profile> {
    pub month: Instant,
    pub cluster: ClusterId,
    pub queue: String,
    pub profile: Content,
}

impl QueueProfile {
    pub(crate) fn take_estimates(&mut self) -> QueueProfile<Estimates> {
        let profile = std::mem::take(&mut self.profile.estimates);
        QueueProfile { month: self.month, cluster: self.cluster, queue: self.queue.clone(), profile }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// Submissions by hour of the day, day of the week and week of the year. A further [`WEEKS`] are of the year before.
    pub submissions: [Counts; 3],
    /// Core-seconds by day from the first of the month: those in use, and those of the limits of the runs that started.
    /// Then the number of runs that started with no limit.
    pub days: [Counts; 3],
    pub durations: Counts,
    pub core_seconds: Counts,
    pub cores: BTreeMap<i64, i64>,
    /// Waits since submission, and waits since eligibility.
    pub waits: [Counts; 2],
    /// Runs and core-seconds, by the tenth of their limit that they used. The eleventh class reached it.
    pub accuracy: [Counts; 2],
    /// The number and core-seconds of the runs that reached their limit.
    pub timed_out: [i64; 2],
    pub well_estimated: [i64; 2],
    /// Runs by the tenth of their cores that they kept busy.
    pub efficiency: Counts,
    /// CPU seconds, and the core-seconds of the runs that have them.
    pub cpu: [i64; 2],
    /// Runs of several nodes whose work would have fitted on one: their number, and of the worst the idle
    /// core-seconds, id, nodes and CPU seconds.
    pub idle: (i64, Vec<(i64, RunId, i64, i64)>),
    /// Who started a run, by week of the year.
    pub users: BTreeMap<usize, RoaringBitmap>,
    pub estimates: Estimates,
}

pub(crate) struct Builder<'a> {
    calendar: &'a Calendar,
    month: Instant,
    queues: Labels,
    profiles: BTreeMap<(ClusterId, usize), (Profile, UnsortedEstimates)>,
    /// The number of the month's first day, and that day's place in its year, from 0.
    first_day: (i64, i64),
}

impl<'a> Builder<'a> {
    pub(crate) fn new(calendar: &'a Calendar, month: Instant) -> Self {
        let first_day = (day_number(calendar, month), i64::from(calendar.day_of(month).day_of_year()) - 1);
        Self { calendar, month, queues: Labels::default(), profiles: BTreeMap::new(), first_day }
    }

    pub(crate) fn add(&mut self, pack: &Pack) {
        let (queues, year) = (self.queues.absorb(&pack.labels), self.calendar.day_of(self.month).year());
        for fact in pack.facts.iter().filter(|fact| fact.ending != Ending::Reserved) {
            let (profile, estimates) =
                self.profiles.entry((fact.cluster, queues[fact.labels[QUEUE]])).or_default();
            let day = fact.day - self.first_day.0;
            profile.add_times(self.calendar, fact, year, day);
            profile.add_sizes(fact);
            let person = u32::try_from(fact.person.0).unwrap_or(u32::MAX);
            profile.users.entry(week_of(self.first_day.1 + day)).or_default().insert(person);
            if fact.limit.is_some() {
                let [well, all] = estimates.entry(fact.person).or_default();
                (*well, *all) = (*well + i64::from(fact.is_well_estimated()), *all + 1);
            }
        }
    }

    pub(crate) fn finish(self) -> Vec<QueueProfile> {
        let piece = |((cluster, queue), (profile, estimates)): ((ClusterId, usize), (Profile, _))| {
            let mut estimates = Estimates::from_iter(estimates);
            estimates.sort_unstable();
            let profile = Profile { estimates, ..profile };
            QueueProfile { month: self.month, cluster, queue: self.queues.0[queue].clone(), profile }
        };
        self.profiles.into_iter().map(piece).collect()
    }
}

/// Weeks count from 1 January, and the last has the odd day or two.
fn week_of(day_of_year: i64) -> usize {
    index(day_of_year / 7).min(WEEKS - 1)
}

impl Profile {
    fn add_times(&mut self, calendar: &Calendar, fact: &Fact, year: i16, day: i64) {
        if let Some(wait) = fact.wait {
            let at = calendar.local(fact.started_at.plus_seconds(-wait));
            let classes = [
                index(at.hour()),
                index(at.weekday().to_monday_zero_offset()),
                week_of(i64::from(at.day_of_year()) - 1) + WEEKS * index(year - at.year()),
            ];
            self.submissions.iter_mut().zip(classes).for_each(|(counts, class)| counts.add(class, 1));
        }
        for (counts, wait) in self.waits.iter_mut().zip([fact.wait, fact.wait_while_eligible]) {
            wait.into_iter().for_each(|wait| counts.add(wait_class(wait), 1));
        }
        let since_midnight = (fact.started_at.unix() + calendar.offset_seconds(fact.started_at))
            .rem_euclid(Instant::DAY_SECONDS);
        let (mut left, mut room, mut today) =
            (fact.elapsed, Instant::DAY_SECONDS - since_midnight, index(day));
        while left > 0 {
            self.days[0].add(today, left.min(room) * fact.cores);
            (left, room, today) = (left - room, Instant::DAY_SECONDS, today + 1);
        }
        match fact.limit {
            Some(limit) => self.days[1].add(index(day), limit * fact.cores),
            None => self.days[2].add(index(day), 1),
        }
    }

    fn add_sizes(&mut self, fact: &Fact) {
        let core_seconds = fact.core_seconds();
        self.durations.add(DURATIONS.partition_point(|most| *most < fact.elapsed), 1);
        self.core_seconds.add(CORE_SECONDS.partition_point(|most| *most < core_seconds), 1);
        *self.cores.entry(fact.cores).or_default() += 1;
        let tenth = |part: i64, whole: i64| index((part * 10 - 1).max(0) / whole).min(9);
        let class = fact
            .limit
            .map(|limit| if fact.ending == Ending::AtItsLimit { 10 } else { tenth(fact.elapsed, limit) });
        for (counts, more) in self.accuracy.iter_mut().zip([1, core_seconds]) {
            class.into_iter().for_each(|class| counts.add(class, more));
        }
        for (sums, counts) in [
            (&mut self.timed_out, fact.ending == Ending::AtItsLimit),
            (&mut self.well_estimated, fact.is_well_estimated()),
        ] {
            if counts {
                *sums = [sums[0] + 1, sums[1].saturating_add(core_seconds)];
            }
        }
        if let Some(cpu) = fact.cpu_seconds.filter(|_| core_seconds > 0) {
            self.efficiency.add(tenth(cpu, core_seconds), 1);
            self.cpu = [self.cpu[0].saturating_add(cpu), self.cpu[1].saturating_add(core_seconds)];
            // A job that crashed at once has wasted little.
            if let Some(nodes) =
                fact.nodes.filter(|nodes| *nodes > 1 && cpu <= core_seconds / nodes && fact.elapsed >= 600)
            {
                self.idle.0 += 1;
                self.idle.1.push((core_seconds - cpu, fact.id, nodes, cpu));
                self.idle.1.sort_unstable_by(|one, other| other.cmp(one));
                self.idle.1.truncate(MAX_IDLE_JOBS);
            }
        }
    }
}
