//! Rounding the parts of a bill so that they add up to its rounded whole.

use crate::{Amount, Overflow};

/// Shares out an amount that is rounded to so many places, by weight. The odd coins go to the parts that came nearest to
/// another, and then to the earlier ones.
pub fn apportion(whole: Amount, places: u32, weights: &[Amount]) -> Result<Vec<Amount>, Overflow> {
    let coins_per_unit = 10_i64.pow(places);
    let sign = whole.steps().signum();
    let weights: Vec<u64> = weights.iter().map(|weight| weight.steps().unsigned_abs()).collect();
    let coins = whole.prorated(sign * coins_per_unit, 1)?.split(&weights);
    coins.into_iter().map(|share| share.prorated(sign, coins_per_unit)).collect()
}
