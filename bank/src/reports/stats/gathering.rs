//! Adding up a measure by group, over time, and by both.

use bursar_domain::access::Scope;
use bursar_domain::{Currency, PersonId};
use roaring::RoaringBitmap;

use super::grouping::{Buckets, Groups};
use super::scan::{self, Needs, Sink};
use super::{By, Filter};
use crate::books::packs::{Coordinates, Labels, Measure, Tally};
use crate::{Read, Result};

/// Above this many points, no series is kept, to save memory. The series to draw are then gathered in a second pass.
const MAX_POINTS: usize = 50_000;

#[derive(Clone, Default)]
struct Count {
    tally: Tally,
    /// This is filled only when the measure is active users.
    people: RoaringBitmap,
}

impl Count {
    fn add(&mut self, tally: Tally, person: Option<PersonId>) {
        self.tally.add(tally);
        if let Some(person) = person {
            self.people.insert(person.0.try_into().unwrap_or(u32::MAX));
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.tally.add(other.tally);
        self.people |= &other.people;
    }

    fn is_empty(&self) -> bool {
        self.tally.is_empty() && self.people.is_empty()
    }

    fn tally(&self) -> Option<Tally> {
        let sum = self.tally.sum + i128::from(self.people.len());
        (!self.is_empty()).then_some(Tally { sum, ..self.tally })
    }
}

/// A tally for each bucket that has runs.
pub(super) type Series = Vec<Option<Tally>>;

pub(super) struct Gathered {
    /// This maps a group's number to its index in `groups`. A vector suffices, because ids count from 1.
    positions: Vec<Option<usize>>,
    groups: Vec<(i64, Count)>,
    buckets: Vec<Count>,
    /// This holds all the buckets of the first group, then all those of the next. While it is kept, cells are added only here.
    points: Option<Vec<Count>>,
}

impl Gathered {
    pub(crate) fn of_group(&self, number: i64) -> Option<Tally> {
        self.groups[(*self.positions.get(usize::try_from(number).ok()?)?)?].1.tally()
    }

    pub(crate) fn groups(&self) -> impl ExactSizeIterator<Item = i64> {
        self.groups.iter().map(|(number, _)| *number)
    }

    pub(crate) fn over_time(&self) -> Series {
        self.buckets.iter().map(Count::tally).collect()
    }

    pub(crate) fn whole(&self) -> Option<Tally> {
        let mut whole = Count::default();
        self.buckets.iter().for_each(|count| whole.absorb(count));
        whole.tally()
    }

    /// Returns a series for each given group, and a last one for all the others. It is `None` if there were too many to
    /// keep.
    pub(crate) fn series(&self, separate: &[i64]) -> Option<Vec<Series>> {
        let mut rows = vec![vec![Count::default(); self.buckets.len()]; separate.len() + 1];
        for (number, points) in self.groups().zip(self.points.as_ref()?.chunks(self.buckets.len())) {
            let row = separate.iter().position(|own| *own == number).unwrap_or(separate.len());
            rows[row].iter_mut().zip(points).for_each(|(sum, count)| sum.absorb(count));
        }
        Some(rows.iter().map(|row| row.iter().map(Count::tally).collect()).collect())
    }

    /// Works out the last of some series, which is that of all the others, from these totals over time.
    pub(crate) fn complete(&self, series: &mut [Series]) {
        let Some((others, separate)) = series.split_last_mut() else { return };
        for (bucket, (own, all)) in others.iter_mut().zip(self.over_time()).enumerate() {
            let parts = separate.iter().filter_map(|each| each[bucket]);
            *own = all.map(|all| parts.fold(all, Tally::minus)).filter(|rest| !rest.is_empty());
        }
    }

    fn add_up_points(&mut self) {
        let Some(points) = &self.points else { return };
        for ((_, group), points) in self.groups.iter_mut().zip(points.chunks(self.buckets.len().max(1))) {
            for (bucket, point) in self.buckets.iter_mut().zip(points).filter(|(_, point)| !point.is_empty())
            {
                bucket.absorb(point);
                group.absorb(point);
            }
        }
    }

    fn position_of(&mut self, number: i64) -> usize {
        let index = usize::try_from(number).unwrap_or_default();
        if let Some(Some(position)) = self.positions.get(index) {
            return *position;
        }
        self.positions.resize(self.positions.len().max(index + 1), None);
        self.groups.push((number, Count::default()));
        let points = self.groups.len() * self.buckets.len();
        if points > MAX_POINTS {
            self.add_up_points();
            self.points = None;
        }
        self.points.iter_mut().for_each(|kept| kept.resize(points, Count::default()));
        *self.positions[index].insert(self.groups.len() - 1)
    }
}

/// The groups that get their own series in a second pass. All other groups are gathered as one.
#[derive(Clone, Copy)]
pub(super) struct Separate<'a> {
    pub groups: &'a [i64],
    /// If this is given, the groups have no jobs outside it, and the series of the others is not needed.
    pub accounts: Option<&'a Scope>,
}

pub(super) struct Gathering<'a> {
    gathered: Gathered,
    groups: &'a mut Groups,
    buckets: &'a Buckets,
    measure: Measure,
    /// This comes with the number that the other groups share.
    separate: Option<(Separate<'a>, i64)>,
}

impl<'a> Gathering<'a> {
    pub(crate) fn new(
        measure: Measure,
        groups: &'a mut Groups,
        buckets: &'a Buckets,
        separate: Option<Separate<'a>>,
    ) -> Self {
        let gathered = Gathered {
            positions: Vec::new(),
            groups: Vec::new(),
            buckets: vec![Count::default(); buckets.days.len()],
            points: Some(Vec::new()),
        };
        let separate =
            separate.map(|separate| (separate, separate.groups.iter().max().map_or(0, |last| last + 1)));
        Self { gathered, groups, buckets, measure, separate }
    }

    /// Goes through the jobs that match, with charges in `currency`.
    pub(crate) async fn run(mut self, read: &Read, filter: &Filter, currency: &Currency) -> Result<Gathered> {
        let (by, measure) = (self.groups.by, self.measure);
        let needs = Needs {
            accounts: by.is_of_accounts(),
            people: by == By::User || measure == Measure::ActiveUsers,
            kinds: !by.is_of_accounts() && !matches!(by, By::User | By::Total),
            days: self.buckets.divide_a_month(),
            measure,
        };
        scan::cells(read, filter, needs, currency, &mut self).await?;
        self.gathered.add_up_points();
        Ok(self.gathered)
    }
}

impl Sink for Gathering<'_> {
    fn take(&mut self, labels: &Labels, cells: impl Iterator<Item = (Coordinates, Tally)>) {
        let (number_of, all) = (self.groups.numbering(labels), &mut self.gathered);
        let counts_people = self.measure == Measure::ActiveUsers;
        for (place, tally) in cells.filter(|(_, tally)| counts_people || !tally.is_empty()) {
            let number = match (number_of(&place), self.separate) {
                (number, Some((separate, rest))) if !separate.groups.contains(&number) => rest,
                (number, _) => number,
            };
            let (group, bucket) = (all.position_of(number), self.buckets.of_day(place.day));
            let person = counts_people.then_some(place.person);
            if let Some(points) = &mut all.points {
                points[group * all.buckets.len() + bucket].add(tally, person);
            } else {
                all.groups[group].1.add(tally, person);
                all.buckets[bucket].add(tally, person);
            }
        }
    }

    fn accounts(&self) -> Option<&Scope> {
        self.separate.and_then(|(separate, _)| separate.accounts)
    }
}
