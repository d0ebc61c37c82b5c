//! Recharging shares: their dated set points, and recent usage, which fades. Fading posts nothing to the ledger,
//! so floats may serve.

use super::{Allocation, Kind};
use crate::{Amount, Instant, Overflow, Period, Policy};

/// After this many half-lives a charge is a trillionth of itself, and is left out.
pub const HALF_LIVES_REMEMBERED: i64 = 40;

/// What a charge still counts for. Time runs from the run's end.
pub fn faded(charge: Amount, ended_at: Instant, at: Instant, half_life_seconds: i64) -> Amount {
    match at.seconds_since(ended_at) {
        ..=0 => charge,
        seconds => {
            let left = (-(seconds as f64) / half_life_seconds as f64).exp2();
            Amount::from_steps((charge.steps() as f64 * left).round() as i64)
        }
    }
}

/// How long until recent usage has faded to `target`; `None` if it never will.
pub(crate) fn seconds_to_fade(recent: Amount, target: Amount, half_life_seconds: i64) -> Option<i64> {
    let half_lives = (recent.steps() as f64 / target.steps() as f64).log2().max(0.0);
    (target > Amount::ZERO).then(|| (half_lives * half_life_seconds as f64).ceil() as i64)
}

/// The set point that lets a group keep its own hardware busy, less the overhead, and no more. Steady use comes to a recent
/// usage of its rate × half-life / ln 2.
pub fn set_point_for(hourly: Amount, half_life_seconds: i64, policy: &Policy) -> Result<Amount, Overflow> {
    const BILLION: i64 = 1_000_000_000;
    const LN_2_IN_BILLIONTHS: i64 = 693_147_181;
    let seconds = half_life_seconds.checked_mul(BILLION).ok_or(Overflow)?;
    policy.allotment(hourly, 1)?.prorated(seconds, 3600 * LN_2_IN_BILLIONTHS)?.to_places(2)
}

/// A set point, and the days for which it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SetPoint {
    pub amount: Amount,
    pub half_life_seconds: i64,
    pub period: Period,
}

impl SetPoint {
    /// Returns `None` if the allocation is not a recharging one.
    pub fn of(allocation: &Allocation) -> Option<Self> {
        let Kind::Recharging { half_life_seconds } = allocation.kind else { return None };
        Some(Self { amount: allocation.amount, half_life_seconds, period: allocation.period })
    }
}

/// The set points of one account, the earliest first. No two overlap.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schedule(Vec<SetPoint>);

impl Schedule {
    pub fn of<'a>(allocations: impl IntoIterator<Item = &'a Allocation>) -> Self {
        let live = allocations.into_iter().filter(|each| !each.is_cancelled());
        let mut all: Vec<SetPoint> = live.filter_map(SetPoint::of).collect();
        all.sort_by_key(|each| each.period.start);
        Self(all)
    }

    pub fn set_points(&self) -> &[SetPoint] {
        &self.0
    }

    pub fn starting_at(&self, start: Instant) -> Option<&SetPoint> {
        self.0.iter().find(|each| each.period.start == start)
    }

    /// The set point takes the place of one with the same start, and ends where a later one begins. An earlier one that it
    /// interrupts goes on after it.
    pub fn set(&mut self, mut new: SetPoint) {
        self.0.retain(|each| each.period.start != new.period.start);
        let index = self.0.partition_point(|each| each.period.start < new.period.start);
        if let Some(next) = self.0.get(index) {
            new.period.end = new.period.end.min(next.period.start);
        }
        let mut rest = None;
        if let Some(earlier) = self.0[..index].last_mut() {
            let period = Period { start: new.period.end, end: earlier.period.end };
            rest = (period.start < period.end).then_some(SetPoint { period, ..*earlier });
            earlier.period.end = earlier.period.end.min(new.period.start);
        }
        self.0.splice(index..index, [new].into_iter().chain(rest));
    }

    /// Removes a set point. The one that it interrupted goes on in its place.
    pub fn remove(&mut self, start: Instant) {
        let Some(index) = self.0.iter().position(|each| each.period.start == start) else { return };
        let gone = self.0.remove(index);
        let next = self.0.get(index).copied();
        if let Some(earlier) = self.0[..index].last_mut().filter(|earlier| earlier.period.end == start) {
            earlier.period.end = gone.period.end;
            let is_its_rest = |next: &SetPoint| {
                next.period.start == earlier.period.end
                    && SetPoint { period: next.period, ..*earlier } == *next
            };
            if let Some(rest) = next.filter(is_its_rest) {
                earlier.period.end = rest.period.end;
                self.0.remove(index);
            }
        }
    }

    /// The stretches of time in which the account recharges. Jobs that start in any of them count as recent usage.
    pub fn stretches(&self) -> Vec<Period> {
        let joined = self.0.chunk_by(|one, next| one.period.end == next.period.start);
        joined.filter_map(|chain| chain.iter().map(|each| each.period).reduce(Period::hull)).collect()
    }
}
