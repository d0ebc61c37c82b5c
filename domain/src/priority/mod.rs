//! In which order waiting jobs should start. None of it is money, so floats may serve.

mod weekly;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
pub use weekly::Weekly;

use crate::{AccountId, Instant, Share};

pub const HALF_LIFE_SECONDS: i64 = 7 * Instant::DAY_SECONDS;
/// A second of waiting is a point, and half of a whole score is a week of them.
const HALF_POINTS: i64 = 7 * Instant::DAY_SECONDS;

/// The fair-share factor is 1 with no use, and a half where the two shares are equal.
pub fn fair_share(allocation_share: f64, usage_share: f64) -> f64 {
    if allocation_share > 0.0 { (-usage_share / allocation_share).exp2() } else { 0.0 }
}

/// What makes the half of a score that is not waiting.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    #[default]
    FairShare,
    Allocation,
    /// Jobs get no score, and the scheduler keeps its own order.
    Scheduler,
}

/// One cluster's policy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scheduling {
    pub basis: Basis,
    /// If no number of cores is set, no job counts as large.
    pub large_cores: Option<i64>,
    /// The bonus for large jobs is in hundredths of a whole score, as is the plan's weight.
    pub large_bonus: i32,
    pub bonus_times: Vec<Weekly>,
    /// The bonus also applies while the cluster drains for large jobs, in these windows.
    pub rundowns: Vec<Weekly>,
    pub plan_weight: i32,
    /// The site's own QOS for high-priority accounts. Without one, the agent makes one.
    pub high_priority_qos: Option<String>,
}

impl Default for Scheduling {
    fn default() -> Self {
        Self {
            basis: Basis::default(),
            large_cores: None,
            large_bonus: 50,
            bonus_times: Vec::new(),
            rundowns: Vec::new(),
            plan_weight: 0,
            high_priority_qos: None,
        }
    }
}

/// What an account brings to its jobs' scores. Each figure is from 0 to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Factors {
    pub fair_share: f64,
    /// The account's size, as a fraction of the largest allocation.
    pub size: f64,
    /// This is 1 for an account within its plan for the month, less beyond it, and 0 with no plan.
    pub keeping_to_plan: f64,
}

/// The parts of a job's score, in points.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub waiting: i64,
    pub share: i64,
    pub bonus: i64,
    pub plan: i64,
}

impl Score {
    pub fn total(self) -> i64 {
        self.waiting + self.share + self.bonus + self.plan
    }

    /// Converts points to a share of a whole score, which is that of a week's wait and no use.
    pub fn as_share(points: i64) -> Share {
        Share::of(points, 2 * HALF_POINTS).unwrap_or_default()
    }
}

impl Scheduling {
    pub fn is_large(&self, cores: i64) -> bool {
        self.large_cores.is_some_and(|least| cores >= least)
    }

    pub fn score(&self, waited_seconds: i64, factors: Factors, has_bonus: bool) -> Score {
        // Factors are rounded to thousandths, so that the scheduler need not be told of every small change.
        let points = |factor: f64, percent: i32| {
            (factor.clamp(0.0, 1.0) * 1000.0).round() as i64 * i64::from(percent) * HALF_POINTS / 50_000
        };
        Score {
            waiting: waited_seconds.clamp(0, HALF_POINTS),
            share: points(
                if self.basis == Basis::Allocation { factors.size } else { factors.fair_share },
                50,
            ),
            bonus: points(f64::from(u8::from(has_bonus)), self.large_bonus),
            plan: points(factors.keeping_to_plan, self.plan_weight),
        }
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Mark {
    High,
    #[default]
    Normal,
    Low,
}

#[derive(Debug, Clone, Copy)]
pub struct Contender {
    /// The account among whose jobs the mark counts. A job that cannot start has none, or it could lend its
    /// place to one that can.
    pub account: Option<AccountId>,
    pub is_high_priority: bool,
    pub score: Score,
    pub mark: Mark,
    pub submitted_at: Instant,
}

/// The contenders' indices from first to last, each with points that put them in that order among those of its priority.
/// Marks only trade the places that an account's jobs have anyway, and lend no bonus to a small job.
pub fn order(contenders: impl IntoIterator<Item = Contender>) -> Vec<(usize, i64)> {
    /// What is kept of a contender is small, as there can be a million.
    struct Place {
        index: u32,
        /// Marks trade places among those of one account and bonus.
        peers: Option<NonZeroU32>,
        points: i64,
        submitted_at: Instant,
        is_high_priority: bool,
        mark: Mark,
    }
    let (mut peers, mut marked) = (HashMap::new(), HashMap::<NonZeroU32, Vec<usize>>::new());
    let place = |(Contender { account, is_high_priority, score, mark, submitted_at }, index)| {
        let next = NonZeroU32::MIN.saturating_add(peers.len() as u32);
        let peers = account.map(|account| *peers.entry((account, score.bonus)).or_insert(next));
        marked.extend(peers.filter(|_| mark != Mark::Normal).map(|peers| (peers, Vec::new())));
        Place { index, peers, points: score.total(), submitted_at, is_high_priority, mark }
    };
    let mut places: Vec<Place> = contenders.into_iter().zip(0..).map(place).collect();
    places.sort_unstable_by_key(|own| {
        (Reverse((own.is_high_priority, own.points)), own.submitted_at, own.index)
    });
    for place in 0..places.len() {
        if place > 0 && places[place - 1].is_high_priority == places[place].is_high_priority {
            places[place].points = places[place].points.min(places[place - 1].points - 1);
        }
        if let Some(own) = places[place].peers.and_then(|peers| marked.get_mut(&peers)) {
            own.push(place);
        }
    }
    for own in marked.into_values() {
        let mut jobs = Vec::from_iter(own.iter().map(|place| (places[*place].mark, places[*place].index)));
        jobs.sort_by_key(|(mark, _)| *mark);
        own.into_iter().zip(jobs).for_each(|(place, (_, index))| places[place].index = index);
    }
    places.into_iter().map(|place| (place.index as usize, place.points)).collect()
}
