//! Finding the model's weights by maximum likelihood, with the Levenberg-Marquardt method.

use bursar_domain::Instant;
use bursar_domain::forecast::{Evidence, Model, Pending};

use crate::cases::Case;

const WEIGHTS: usize = Model::FITTED.0.len();
/// No log has more examples than this, so that a large one does not drown the others.
const MAX_EXAMPLES: usize = 14_000;
const ROUNDS: usize = 40;
const RIDGE: f64 = 1e-4;

/// Whether an amount was spent within some days.
pub struct Example {
    evidence: Evidence,
    amount: f64,
    days: f64,
    was_spent: bool,
}

/// Each moment is asked about its allocation's end and about one earlier day. Half of them are without the queue, which not
/// every centre reports.
pub fn examples(cases: &[Case]) -> Vec<Example> {
    let all = Vec::from_iter(cases.iter().flat_map(|case| case.weekly().map(move |moment| (case, moment))));
    let mut examples = Vec::new();
    for (index, (case, moment)) in
        all.iter().step_by((2 * all.len()).div_ceil(MAX_EXAMPLES).max(1)).enumerate()
    {
        let pending = if index % 2 == 0 { moment.pending } else { Pending::default() };
        let (standing, evidence) =
            (&moment.standing, Evidence::of(&moment.standing, &moment.recent, pending));
        // Multiples of the golden ratio are spread evenly, and their squares favour the near days.
        let spread = (index as f64 * 0.618_033_988_75).fract().powi(2);
        for days in [evidence.days_left, (spread * evidence.days_left).ceil().clamp(1.0, evidence.days_left)]
        {
            let then = standing.at.plus_seconds((days * Instant::DAY_SECONDS as f64) as i64);
            let was_spent = case.ran_out.is_some_and(|at| at <= then);
            examples.push(Example { evidence, amount: standing.remaining.steps() as f64, days, was_spent });
        }
    }
    examples
}

impl Example {
    fn chance(&self, model: &Model) -> f64 {
        model.chance(&self.evidence, self.amount, self.days).clamp(1e-6, 1.0 - 1e-6)
    }
}

fn loss(model: &Model, examples: &[&Example]) -> f64 {
    let surprise =
        |each: &&Example| -(if each.was_spent { each.chance(model) } else { 1.0 - each.chance(model) }).ln();
    let ridge = model.0.iter().map(|weight| RIDGE / 2.0 * weight * weight).sum::<f64>();
    examples.iter().map(surprise).sum::<f64>() / examples.len() as f64 + ridge
}

/// It starts from zeros, so that a fit knows nothing of a log that is left out.
pub fn fit(examples: &[&Example]) -> Model {
    let (mut model, mut damping) = (Model([0.0; WEIGHTS]), 0.1);
    for _ in 0..ROUNDS {
        let (slope, curvature) = derivatives(&model, examples);
        let (step, mut next) = (solve(&curvature, damping + RIDGE, &slope), model);
        next.0.iter_mut().zip(step).for_each(|(weight, step)| *weight -= step);
        if loss(&next, examples) < loss(&model, examples) {
            (model, damping) = (next, damping / 3.0);
        } else {
            damping *= 5.0;
        }
    }
    model
}

/// Returns the gradient of the loss, and the Fisher information.
fn derivatives(model: &Model, examples: &[&Example]) -> ([f64; WEIGHTS], [[f64; WEIGHTS]; WEIGHTS]) {
    const NUDGE: f64 = 1e-6;
    let (mut slope, mut curvature) = (model.0.map(|weight| RIDGE * weight), [[0.0; WEIGHTS]; WEIGHTS]);
    for each in examples {
        let chance = each.chance(model);
        let effects: [f64; WEIGHTS] = std::array::from_fn(|index| {
            let mut nudged = *model;
            nudged.0[index] += NUDGE;
            (each.chance(&nudged) - chance) / NUDGE
        });
        let scale = 1.0 / (chance * (1.0 - chance) * examples.len() as f64);
        for (index, effect) in effects.iter().enumerate() {
            slope[index] += (chance - f64::from(each.was_spent)) * effect * scale;
            curvature[index].iter_mut().zip(effects).for_each(|(sum, other)| *sum += effect * other * scale);
        }
    }
    (slope, curvature)
}

/// Solves `(matrix + damping) × x = wanted` by Gauss-Seidel, which converges since the matrix is positive definite.
fn solve(matrix: &[[f64; WEIGHTS]; WEIGHTS], damping: f64, wanted: &[f64; WEIGHTS]) -> [f64; WEIGHTS] {
    let mut found = [0.0; WEIGHTS];
    for index in (0..WEIGHTS).cycle().take(10_000 * WEIGHTS) {
        let reached = matrix[index].iter().zip(found).map(|(cell, own)| cell * own).sum::<f64>()
            + damping * found[index];
        found[index] += (wanted[index] - reached) / (matrix[index][index] + damping);
    }
    found
}
