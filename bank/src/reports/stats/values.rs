//! A measure's tally as the value that a table or a sentence shows.

use bursar_domain::{Amount, Currency, Overflow, Share, grouped};

use super::ratio;
use crate::books::packs::{Measure, Tally};
use crate::tables::table::Value;

/// A mean of nothing is empty, and not 0.
pub(super) fn value_of(
    measure: Measure,
    Tally { sum, weight, .. }: Tally,
    currency: &Currency,
) -> Result<Value, Overflow> {
    let whole = || i64::try_from(sum).map_err(|_| Overflow);
    Ok(match measure {
        Measure::Charge => Value::Amount(Amount::from_steps(whole()?), currency.clone()),
        Measure::CoreHours | Measure::GpuHours => ratio(sum, 3_600),
        Measure::Jobs | Measure::ActiveUsers => Value::Count(whole()?),
        Measure::Wait => ratio(sum, i128::from(weight) * 60),
        Measure::JobSize => ratio(sum, weight.into()),
        Measure::Efficiency => Share::of(whole()?, weight).map_or(Value::Empty, Value::Share),
    })
}

pub(super) fn in_words(measure: Measure, value: &Value) -> String {
    match value {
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

/// For comparing two values of one measure.
pub(super) fn magnitude(value: &Value) -> Option<f64> {
    match value {
        Value::Amount(amount, _) => Some(amount.approximate_units()),
        Value::Decimal(number) => f64::try_from(*number).ok(),
        Value::Count(count) => Some(*count as f64),
        Value::Share(share) => Some(share.approximate()),
        _ => None,
    }
}
