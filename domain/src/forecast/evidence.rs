//! What a forecast goes by. Amounts are in steps, and times in days.

use crate::pace::Standing;
use crate::{Amount, Instant, unsigned};

/// Spending that is older than so many days is left out.
pub const RECENT_DAYS: i64 = 42;
/// The half-lives of the recent paces.
const HALF_LIVES: [f64; 3] = [2.0, 7.0, 21.0];

/// What jobs would still cost if they all ran to their time limits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pending {
    pub running: Amount,
    pub waiting: Amount,
}

impl Pending {
    pub fn add(&mut self, running: Amount, waiting: Amount) {
        (self.running, self.waiting) =
            (self.running.saturating_plus(running), self.waiting.saturating_plus(waiting));
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evidence {
    /// A day's spending at each half-life, and then on average since the funds began.
    pub(super) paces: [f64; 4],
    /// The pace that would use just the funds in just their time.
    pub(super) even_pace: f64,
    /// This is near 0 where every day costs the same, and near 1 where all is spent in one burst, or nothing is.
    pub(super) burstiness: f64,
    pub(super) running: f64,
    pub(super) waiting: f64,
    pub(super) period_days: f64,
    pub days_left: f64,
}

pub(super) fn days_between(from: Instant, to: Instant) -> f64 {
    to.seconds_since(from) as f64 / Instant::DAY_SECONDS as f64
}

/// A day's spending, where each day counts half as much as the one a half-life later. Days with no entry are idle.
pub(super) fn faded_pace(days: impl Iterator<Item = (f64, f64)>, half_life: f64) -> f64 {
    let kept = 0.5_f64.powf(1.0 / half_life);
    days.map(|(age, charged)| charged * kept.powf((age - 1.0).max(0.0))).sum::<f64>() * (1.0 - kept)
}

/// Pairs the age of each recent day with its charges.
pub(super) fn by_age(recent: &[(Instant, Amount)], at: Instant) -> impl Iterator<Item = (f64, f64)> + Clone {
    let aged = move |(day, charged): &(Instant, Amount)| (days_between(*day, at), charged.steps() as f64);
    recent.iter().map(aged).filter(|(age, _)| (0.0..=RECENT_DAYS as f64).contains(age))
}

impl Evidence {
    /// `recent` has the charges by the start of each day. Those from before the funds began count too, since a group
    /// seldom changes its habits with its allocation.
    pub fn of(standing: &Standing, recent: &[(Instant, Amount)], pending: Pending) -> Self {
        let (at, period, days) = (standing.at, standing.period, by_age(recent, standing.at));
        let elapsed = days_between(period.start, at).max(1.0);
        let busy = days.clone().filter(|(_, charged)| *charged > 0.0).map(|(age, _)| age);
        let history = busy.fold(elapsed, f64::max).min(RECENT_DAYS as f64);
        let [quick, middle, slow] = HALF_LIVES.map(|half_life| {
            faded_pace(days.clone(), half_life).max(0.0) / (1.0 - 0.5_f64.powf(history / half_life))
        });
        let period_days = days_between(period.start, period.end);
        let steps = |amount: Amount| amount.or_zero_if_negative().steps() as f64;
        Self {
            paces: [quick, middle, slow, steps(standing.spent) / elapsed],
            even_pace: steps(standing.granted) / period_days,
            burstiness: burstiness(days, history),
            running: steps(pending.running),
            waiting: steps(pending.waiting),
            period_days,
            days_left: days_between(at, period.end),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.paces[2] + self.running + self.waiting < 1.0
    }
}

/// One less the share of the days that would be busy if all busy days cost the same.
fn burstiness(days: impl Iterator<Item = (f64, f64)>, history: f64) -> f64 {
    let mut totals = [0.0; RECENT_DAYS as usize];
    days.for_each(|(age, charged)| totals[unsigned(age.ceil() as i64).saturating_sub(1)] += charged);
    // One idle day is added, so that a few days that happen to be alike do not look steady.
    let (mut weights, mut sum, mut squares) = (1.0, 0.0, 0.0);
    for (age, total) in totals.into_iter().take(unsigned(history.ceil() as i64)).enumerate() {
        let (weight, total) = (0.5_f64.powf(age as f64 / HALF_LIVES[2]), f64::max(total, 0.0));
        (weights, sum, squares) = (weights + weight, sum + weight * total, squares + weight * total * total);
    }
    if squares > 0.0 { 1.0 - sum * sum / (squares * weights) } else { 1.0 }
}
