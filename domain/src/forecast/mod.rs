//! Whether and when funds will run out. It is an estimate, so it may use floats.

mod evidence;
mod model;
mod record;

pub use evidence::{Evidence, Pending, RECENT_DAYS};
pub use model::Model;
pub use record::{Record, Score};

use crate::pace::Standing;
use crate::{Amount, Instant, Share};
use evidence::{by_age, days_between, faded_pace};

/// The chances of running out that the earliest, the likely and the latest day stand for.
pub const CHANCES: [f64; 3] = [0.1, 0.5, 0.9];
/// The alert is for funds that run out within so many days.
const SOON_DAYS: f64 = 21.0;
const ALERT_HALF_LIFE_DAYS: f64 = 7.0;
/// The alert counts on these shares of what running and waiting jobs could cost, as most end well before their limits.
const ALERT_PENDING: [f64; 2] = [0.25, 0.5];

/// What is likelier than not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    UsedUp,
    RunsOut {
        at: Instant,
    },
    Lasts {
        left_over: Amount,
    },
    /// Nothing was spent lately, and no job is running or waiting.
    Idle,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Forecast {
    pub outlook: Outlook,
    /// The chance that the funds run out before they end.
    pub chance: Share,
    /// When that chance reaches each of [`CHANCES`], if it does.
    pub range: [Option<Instant>; 3],
    /// The recent pace and the pending jobs would use the funds up soon, and before their end. A warning must come
    /// early, so it does not wait until running out is likely.
    pub is_imminent: bool,
    at: Instant,
    evidence: Evidence,
}

impl Forecast {
    /// The arguments are those of [`Evidence::of`].
    pub fn of(standing: &Standing, recent: &[(Instant, Amount)], pending: Pending) -> Self {
        let (at, evidence, model) = (standing.at, Evidence::of(standing, recent, pending), Model::FITTED);
        let (chance, range) = (Share::from_percent(100), [Some(at); 3]);
        let mut forecast = Self { outlook: Outlook::UsedUp, chance, range, is_imminent: false, at, evidence };
        if standing.remaining <= Amount::ZERO {
            return forecast;
        }
        let left = standing.remaining.steps() as f64;
        forecast.chance = Share::near(model.chance(&evidence, left, evidence.days_left));
        forecast.range = CHANCES.map(|chance| {
            let seconds = model.days_until(&evidence, left, chance)? * Instant::DAY_SECONDS as f64;
            Some(at.plus_seconds(seconds as i64).min(standing.period.last_second()))
        });
        forecast.outlook = match forecast.range[1] {
            Some(at) => Outlook::RunsOut { at },
            None if evidence.is_idle() => Outlook::Idle,
            None => Outlook::Lasts { left_over: forecast.left_at(standing, standing.period.end)[1] },
        };
        // The days before the funds began count as idle, so that a busy first week raises no alarm.
        let elapsed = days_between(standing.period.start, at);
        let pace = faded_pace(by_age(recent, at).filter(|(age, _)| *age <= elapsed), ALERT_HALF_LIFE_DAYS);
        let pending = ALERT_PENDING[0] * evidence.running + ALERT_PENDING[1] * evidence.waiting;
        Self { is_imminent: pace * evidence.days_left.min(SOON_DAYS) + pending > left, ..forecast }
    }

    /// Whether running out is worth a mention, though it may not be likely.
    pub fn is_possible(&self) -> bool {
        self.range[0].is_some() || self.is_imminent
    }

    /// What is likely to be left at the end, if the funds are likely to last.
    pub fn left_over(&self, standing: &Standing) -> Option<Amount> {
        match self.outlook {
            Outlook::Lasts { left_over } => Some(left_over),
            Outlook::Idle => Some(standing.remaining),
            Outlook::UsedUp | Outlook::RunsOut { .. } => None,
        }
    }

    /// What has been spent from now until an instant, with each of [`CHANCES`]. The most comes first.
    pub fn spending_until(&self, then: Instant) -> [Amount; 3] {
        let steps = |chance| Model::FITTED.spending(&self.evidence, days_between(self.at, then), chance);
        CHANCES.map(|chance| Amount::from_steps(steps(chance) as i64))
    }

    /// What is left at an instant: at the least, as is likely, and at the most. It is never below zero.
    pub fn left_at(&self, standing: &Standing, then: Instant) -> [Amount; 3] {
        let left = |spent| standing.remaining.minus(spent).unwrap_or_default().or_zero_if_negative();
        self.spending_until(then).map(left)
    }
}
