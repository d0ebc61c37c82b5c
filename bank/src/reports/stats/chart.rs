//! A table that can be drawn, with the sentence that it bears out.

use bursar_domain::{Share, grouped};
use rust_decimal::Decimal;

use crate::tables::table::{Table, Value};

pub struct Chart {
    pub id: &'static str,
    pub finding: String,
    pub shape: Shape,
    /// Of the vertical axis, where the values do not carry one.
    pub unit: String,
    /// Its first column is the horizontal axis, and its caption the title. With no rows, there is only the finding.
    pub table: Table,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Shape {
    Lines,
    Stacked,
    /// Stacked to 100%.
    Shares,
    /// Side by side.
    Bars,
    /// It is not drawn.
    Table,
}

/// `part / whole` to two places; empty with no whole.
pub(crate) fn ratio(part: i128, whole: i128) -> Value {
    let hundredths = (whole != 0).then(|| (part * 200 + whole) / (whole * 2));
    hundredths
        .and_then(|number| Decimal::try_from_i128_with_scale(number, 2).ok())
        .map_or(Value::Empty, Value::Decimal)
}

pub(crate) fn percent(part: i64, whole: i64) -> String {
    Share::of(part, whole).map_or("none".into(), |share| {
        format!("{}%", share.percent(u32::from(part > 0 && part < whole / 100)))
    })
}

/// `45 seconds`, `12 minutes`, `3.5 hours` or `2 days`.
pub(crate) fn duration(seconds: i64) -> String {
    let (unit, noun) = match seconds {
        ..120 => (1, "second"),
        120..3_600 => (60, "minute"),
        3_600..172_800 => (3_600, "hour"),
        _ => (86_400, "day"),
    };
    let count = (Decimal::from(seconds) / Decimal::from(unit)).round_dp(u32::from(unit > 60)).normalize();
    format!("{} {noun}{}", grouped(count), if count == Decimal::ONE { "" } else { "s" })
}
