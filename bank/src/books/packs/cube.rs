//! Sums over runs that are alike, from which the query form answers.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, ClusterId, Overflow, PersonId};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::fact::{Label, decode, encode};
use super::{Fact, Labels, Measure, Pack, Part, Summable, Tally};
use crate::Result;

/// Each class of size: its most cores, its name in an address, and its label.
pub const SIZES: [(i64, &str, &str); 7] = [
    (1, "1", "1 core"),
    (8, "2-8", "2–8 cores"),
    (32, "9-32", "9–32 cores"),
    (128, "33-128", "33–128 cores"),
    (512, "129-512", "129–512 cores"),
    (2_048, "513-2048", "513–2,048 cores"),
    (i64::MAX, "2049-", "Over 2,048 cores"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Coordinates {
    pub day: i64,
    pub account: AccountId,
    pub person: PersonId,
    pub cluster: ClusterId,
    pub labels: [Label; 3],
    /// A position in [`SIZES`].
    pub size: usize,
    /// This is `None` for a run with no GPUs.
    pub gpu_type: Option<Label>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Cube<Value> {
    pub labels: Labels,
    pub cells: Vec<(Coordinates, Value)>,
}

/// One measure of some of an account's runs. These are many, so each measure has a summary of its own.
#[derive(Serialize, Deserialize)]
pub(crate) struct Line {
    /// The person's id, or the day counted from the first of the month, if the grain has either.
    key: u32,
    sum: i64,
    weight: i64,
    runs: i64,
}

impl Line {
    pub(crate) fn cell(self, grain: Grain, first_day: i64, account: AccountId) -> (Coordinates, Tally) {
        let (day, person) = if grain == Grain::Days { (self.key, 0) } else { (0, self.key) };
        let place = Coordinates::of_any_kind(first_day + i64::from(day), account, PersonId(person.into()));
        (place, Tally { sum: self.sum.into(), weight: self.weight, runs: self.runs })
    }
}

/// Picks the accounts of a scope out of a summary that is by account. Each comes with its lines, which are still encoded.
pub(crate) fn lines_by_account<'a>(summary: &'a [u8], scope: &Scope) -> Result<Vec<(AccountId, &'a [u8])>> {
    let all: Vec<(AccountId, &[u8])> = decode(summary)?;
    let Scope::Accounts(wanted) = scope else { return Ok(all) };
    let find = |account| Some(all[all.binary_search_by_key(account, |(own, _)| *own).ok()?]);
    Ok(wanted.iter().filter_map(find).collect())
}

impl Coordinates {
    /// Coordinates whose labels are all the blank one. A whole month has its first day.
    pub(crate) fn of_any_kind(day: i64, account: AccountId, person: PersonId) -> Self {
        Self { day, account, person, cluster: ClusterId(0), labels: [0; 3], size: 0, gpu_type: None }
    }
}

impl Part<'_> {
    pub(crate) fn place(self, account: AccountId) -> Coordinates {
        let Fact { day, person, cluster, labels, cores, .. } = *self.fact;
        let size = SIZES.iter().position(|(most, ..)| cores <= *most).unwrap_or_default();
        Coordinates { day, account, person, cluster, labels, size, gpu_type: self.gpu_type() }
    }
}

/// What a month's summary tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray)]
pub(crate) enum Grain {
    /// Days, clusters, queues, QOSs, states, sizes and types of GPU.
    Kinds,
    /// Days and accounts.
    Days,
    Accounts,
    /// Accounts and people.
    People,
}

impl Grain {
    /// The kind under which the summary that has the measure is stored.
    pub(crate) fn kind(self, measure: Measure) -> String {
        match self {
            Self::Kinds if measure.is_of_use() => "kinds of use".into(),
            Self::Kinds => "kinds".into(),
            Self::Days => format!("days {measure}"),
            Self::Accounts => format!("accounts {measure}"),
            Self::People => format!("people {measure}"),
        }
    }
}

/// Adds up a month's packs, which come in order of account.
pub(super) struct Builder<Value> {
    grain: Grain,
    first_day: i64,
    labels: Labels,
    open: foldhash::HashMap<Coordinates, Value>,
    /// No later pack adds to these.
    closed: Vec<(Coordinates, Value)>,
}

impl<Value: Summable> Builder<Value> {
    pub(crate) fn new(grain: Grain, first_day: i64) -> Self {
        Self { grain, first_day, labels: Labels::blank(), open: Default::default(), closed: Vec::new() }
    }

    pub(crate) fn add(&mut self, account: AccountId, pack: &Pack) {
        let places = if self.grain == Grain::Kinds { self.labels.absorb(&pack.labels) } else { Vec::new() };
        let mut add = |part: Part<'_>| {
            let (fact, Some(value)) = (part.fact, Value::of(part)) else { return };
            let place = match self.grain {
                Grain::Kinds => Coordinates {
                    person: PersonId(0),
                    labels: fact.labels.map(|label| places[label]),
                    gpu_type: part.gpu_type().map(|label| places[label]),
                    ..part.place(AccountId(0))
                },
                Grain::Days => Coordinates::of_any_kind(fact.day, account, PersonId(0)),
                Grain::Accounts => Coordinates::of_any_kind(self.first_day, account, PersonId(0)),
                Grain::People => Coordinates::of_any_kind(self.first_day, account, fact.person),
            };
            self.open.entry(place).or_default().add(value);
        };
        pack.facts.iter().flat_map(Fact::parts).for_each(&mut add);
        if self.grain != Grain::Kinds {
            self.close();
        }
    }

    fn close(&mut self) {
        let first = self.closed.len();
        self.closed.extend(self.open.drain());
        self.closed[first..].sort_unstable_by_key(|(place, _)| *place);
    }

    /// Encodes each summary, and returns it with its kind.
    pub(crate) fn finish(mut self) -> Result<Vec<(String, Vec<u8>)>> {
        self.close();
        let (grain, first_day) = (self.grain, self.first_day);
        let cube = Cube { labels: self.labels, cells: self.closed };
        if grain == Grain::Kinds {
            return Ok(vec![(grain.kind(Value::MEASURES[0]), encode(&cube)?)]);
        }
        let summary = |measure: &Measure| {
            let line = |(place, value): &(Coordinates, Value)| {
                let (Tally { sum, weight, runs }, key) =
                    (value.tally(*measure), place.day - first_day + place.person.0);
                Some(Line { key: key.try_into().ok()?, sum: sum.try_into().ok()?, weight, runs })
            };
            let of_account = |own: &[(Coordinates, Value)]| {
                let lines: Vec<Line> = own.iter().map(line).collect::<Option<_>>().ok_or(Overflow)?;
                Ok((own[0].0.account, encode(&lines)?))
            };
            let accounts = cube.cells.chunk_by(|one, next| one.0.account == next.0.account).map(of_account);
            Ok((grain.kind(*measure), encode(&accounts.collect::<Result<Vec<_>>>()?)?))
        };
        let can_tell = |measure: &&Measure| grain == Grain::People || **measure != Measure::ActiveUsers;
        Value::MEASURES.iter().filter(can_tell).map(summary).collect()
    }
}
