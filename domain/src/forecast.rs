//! When funds will run out, if spending goes on as lately. It is an estimate, so it may use floats.

use crate::pace::Standing;
use crate::{Amount, Instant};

/// A day's spending counts for half as much each time this many days pass.
const HALF_LIFE_DAYS: f64 = 7.0;
/// The half-lives of the paces that bound the range: one is quick to change, and one is slow.
const OTHER_HALF_LIVES: [f64; 2] = [3.0, 21.0];
/// The range is wider than those paces by this factor, either way.
const ALLOWANCE: f64 = 1.25;
/// Spending that is older than so many days is left out.
pub const RECENT_DAYS: i64 = 42;
/// The alert is for funds that run out within so many days.
pub(crate) const SOON_DAYS: i64 = 21;

const DAY: f64 = Instant::DAY_SECONDS as f64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    UsedUp,
    RunsOut {
        at: Instant,
    },
    Lasts {
        left_over: Amount,
    },
    /// Nothing was spent lately.
    Idle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Forecast {
    pub outlook: Outlook,
    /// A day's spending: at the least, as is likeliest, and at the most.
    pub paces: [Amount; 3],
    /// The funds run out soon and before their end, even if the days before they began are taken as idle. That
    /// keeps a busy first week from raising an alarm.
    pub is_imminent: bool,
}

impl Forecast {
    /// `recent` is what was charged since the funds began, by the start of each day.
    pub fn of(standing: &Standing, recent: &[(Instant, Amount)]) -> Self {
        let days_since = |then: Instant| standing.at.seconds_since(then) as f64 / DAY;
        let history = days_since(standing.period.start).clamp(1.0, RECENT_DAYS as f64);
        let weighted = |half_life: f64| {
            let kept = 0.5_f64.powf(1.0 / half_life);
            let days = recent.iter().filter(|(day, _)| days_since(*day) <= RECENT_DAYS as f64);
            let sum: f64 = days
                .map(|(day, charged)| charged.steps() as f64 * kept.powf((days_since(*day) - 1.0).max(0.0)))
                .sum();
            (sum * (1.0 - kept), 1.0 - kept.powf(history))
        };
        let pace = |half_life: f64| {
            let (sum, weight) = weighted(half_life);
            sum / weight
        };
        let (likeliest, others) = (pace(HALF_LIFE_DAYS), OTHER_HALF_LIVES.map(pace));
        let paces = [
            others.into_iter().fold(likeliest, f64::min) / ALLOWANCE,
            likeliest,
            others.into_iter().fold(likeliest, f64::max) * ALLOWANCE,
        ];
        let paces = paces.map(|steps| Amount::from_steps(steps.round() as i64));
        let horizon = (-days_since(standing.period.end)).min(SOON_DAYS as f64);
        let outlook = match runs_out(standing, paces[1]) {
            _ if standing.remaining <= Amount::ZERO => Outlook::UsedUp,
            _ if paces[1] <= Amount::ZERO => Outlook::Idle,
            Some(at) => Outlook::RunsOut { at },
            None => Outlook::Lasts { left_over: left_at(standing, paces[1], standing.period.end) },
        };
        let is_imminent = matches!(outlook, Outlook::RunsOut { .. })
            && weighted(HALF_LIFE_DAYS).0 * horizon > standing.remaining.steps() as f64;
        Self { outlook, paces, is_imminent }
    }

    /// The soonest and the latest that the funds run out. `None` is not before their end.
    pub fn range(&self, standing: &Standing) -> [Option<Instant>; 2] {
        [self.paces[2], self.paces[0]].map(|pace| runs_out(standing, pace))
    }
}

fn runs_out(standing: &Standing, pace: Amount) -> Option<Instant> {
    let seconds = standing.remaining.steps() as f64 / pace.steps() as f64 * DAY;
    (seconds >= 0.0 && seconds < standing.period.end.seconds_since(standing.at) as f64)
        .then(|| standing.at.plus_seconds(seconds as i64))
}

/// What would be left at an instant if spending went on at a pace. It is never below zero.
pub fn left_at(standing: &Standing, pace: Amount, at: Instant) -> Amount {
    let spent = pace.prorated(at.seconds_since(standing.at), Instant::DAY_SECONDS);
    spent.and_then(|spent| standing.remaining.minus(spent)).unwrap_or_default().or_zero_if_negative()
}
