//! The chance that spending reaches an amount within some days. `bench/forecast` fits the weights.
//!
//! It is the chance that the group goes on working at all, times a logistic function of the logarithm of the projected
//! spending over the amount. Burstiness scales every correction, so steady spending is simply carried forward.

use super::Evidence;

/// [`Model::chance`] names the weights.
#[derive(Debug, Clone, Copy)]
pub struct Model(pub [f64; 12]);

/// Even the steadiest spending is uncertain by about this share.
const LEAST_SPREAD: f64 = 0.02;
/// Pending jobs count for at least this share of their cost. Where spending comes in bursts, they foretell more jobs too.
const LEAST_PENDING: f64 = 0.5;
const QUARTER_DAYS: f64 = 91.0;
/// The weights were fitted on no longer periods, so time beyond this adds nothing but the spending in it.
const FITTED_DAYS: f64 = 366.0;
/// So many halvings find a day to within a minute in ten years, and an amount to within a thousandth.
const HALVINGS: usize = 24;

fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// Finds where a condition begins to hold between two numbers. It must go on holding from there.
fn boundary(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..HALVINGS {
        let middle = low.midpoint(high);
        *(if holds(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

impl Model {
    pub const FITTED: Self =
        Self([1.14, -0.52, -0.98, 0.26, 0.54, 0.76, -1.33, 0.15, -0.47, 1.16, 0.34, 0.03]);

    /// The chance grows with the days and falls with the amount, which is in steps.
    pub fn chance(&self, evidence: &Evidence, amount: f64, days: f64) -> f64 {
        let [quick, slow, mean, running, waiting, even, bias, drift, spread, goes_on, by_length, by_need] =
            self.0;
        let bursts = evidence.burstiness;
        let weights = [quick.exp() * bursts, 1.0, slow.exp(), mean.exp()];
        let pace = weights.iter().zip(evidence.paces).map(|(weight, pace)| weight * pace).sum::<f64>()
            / weights.iter().sum::<f64>();
        // Running jobs take about a day to spend what they will, and waiting ones about a week.
        let projected = |days: f64| {
            pace * days
                + (LEAST_PENDING + running.exp() * bursts) * evidence.running * days / (days + 1.0)
                + (LEAST_PENDING + waiting.exp() * bursts) * evidence.waiting * days / (days + 7.0)
        };
        // Where recent use says little, the size of the allocation says what the group meant to do.
        let intended = even.exp() * bursts * bursts * evidence.even_pace * days;
        let lead = ((projected(days) + intended) / amount).ln()
            + bursts * (bias + drift * (days.min(FITTED_DAYS) / 7.0).ln());
        let keeps_working = goes_on - bursts.ln()
            + by_length * (evidence.period_days.min(FITTED_DAYS) / QUARTER_DAYS).ln()
            + by_need * (projected(evidence.days_left) / amount + 0.05).ln();
        logistic(keeps_working) * logistic(lead / (LEAST_SPREAD + spread.exp() * bursts))
    }

    /// The days after which an amount has been spent with this chance, if that comes before the funds end.
    pub fn days_until(&self, evidence: &Evidence, amount: f64, chance: f64) -> Option<f64> {
        let is_reached = |days| self.chance(evidence, amount, days) >= chance;
        is_reached(evidence.days_left).then(|| boundary(0.0, evidence.days_left, is_reached))
    }

    /// The amount that spending reaches within some days, with this chance.
    pub(super) fn spending(&self, evidence: &Evidence, days: f64, chance: f64) -> f64 {
        let is_too_much = |log: f64| self.chance(evidence, log.exp(), days) < chance;
        if days > 0.0 { boundary(0.0, (i64::MAX as f64).ln(), is_too_much).exp().floor() } else { 0.0 }
    }
}
