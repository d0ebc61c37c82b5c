//! A measure's tally as the value that a table or a sentence shows.

use bursar_domain::{Amount, Currency, Overflow, Share, grouped};

use super::ratio;
use crate::books::packs::{Measure, Tally};
use crate::tables::table::Value;
use crate::tables::{AnyNumber, Quantity};

/// Converts a tally to its value. The mean of no jobs is empty rather than 0.
pub(super) fn value_of(
    measure: Measure,
    Tally { sum, weight, .. }: Tally,
    currency: &Currency,
) -> Result<AnyNumber, Overflow> {
    let whole = || i64::try_from(sum).map_err(|_| Overflow);
    Ok(match measure {
        Measure::Charge => AnyNumber::of(Quantity::new(Amount::from_steps(whole()?), currency)),
        Measure::CoreHours | Measure::GpuHours | Measure::IdleGpuHours => AnyNumber::of(ratio(sum, 3_600)),
        Measure::Jobs | Measure::ActiveUsers => AnyNumber::of(whole()?),
        Measure::Wait => AnyNumber::of(ratio(sum, i128::from(weight) * 60)),
        Measure::JobSize => AnyNumber::of(ratio(sum, weight.into())),
        Measure::Efficiency | Measure::GpuUse | Measure::MemoryUse => {
            AnyNumber::of(Share::of(whole()?, weight))
        }
    })
}

pub(super) fn in_words(measure: Measure, number: &AnyNumber) -> String {
    match number.value() {
        Value::Amount(amount, currency) => amount.readable(currency),
        Value::Decimal(number) => format!(
            "{} {}",
            grouped(number.round_dp(u32::from(*number < 100.into())).normalize()),
            measure.unit()
        ),
        Value::Count(count) => bursar_domain::counted(*count, measure.unit().trim_end_matches('s')),
        Value::Share(share) => format!("{}%", share.percent(0)),
        _ => "unknown".into(),
    }
}

/// Returns an approximate number, for comparing two values of one measure.
pub(super) fn magnitude(number: &AnyNumber) -> Option<f64> {
    match number.value() {
        Value::Amount(amount, _) => Some(amount.approximate_units()),
        Value::Decimal(number) => f64::try_from(*number).ok(),
        Value::Count(count) => Some(*count as f64),
        Value::Share(share) => Some(share.approximate()),
        _ => None,
    }
}
