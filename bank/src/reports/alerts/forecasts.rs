//! The chance that each account's funds run out, and when.

use bursar_domain::pace::Span;
use bursar_domain::{Currency, Name};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::AlertQuery;
use crate::directory::accounts;
use crate::tables::{Linked, Report, Row};
use crate::workflows::alerts;
use crate::{Read, Result};

/// The forecast for an account's funds in one currency. A day is null if its chance is not reached before they end.
#[derive(Row)]
pub struct ForecastRow {
    #[row("Account")]
    pub account: Linked,
    #[row("Currency")]
    pub currency: Currency,
    /// The chance that the funds run out before they end, rounded down.
    #[row("% chance of running out")]
    pub chance_percent: i64,
    /// The day by which that chance reaches 10%.
    #[row("Earliest")]
    pub earliest: Option<Date>,
    /// The day by which it reaches 50%.
    #[row("Likely")]
    pub likely: Option<Date>,
    /// The day by which it reaches 90%.
    #[row("Latest")]
    pub latest: Option<Date>,
    /// A paid allocation is forecast for its quarter, under its normal account.
    #[row("Period")]
    pub period: Span,
}

/// Lists the forecasts as they were, or would have been, from what was known at the time.
#[use_case]
pub async fn forecasts(read: &Read, query: &AlertQuery) -> Result<Report<ForecastRow>> {
    let (at, calendar) = (read.instant_or_now(query.at.as_deref())?, read.calendar());
    let scope = accounts::scope_of_project(read, query.account.as_deref()).await?;
    let mut all = alerts::health_at(read, &scope, at).await?.0;
    all.retain(|each| each.standing.span != Span::Month && each.account.life.end > at);
    all.sort_by_cached_key(|each| (Name::key_of(&each.account.name), !each.standing.currency.is_su()));
    let mut report = Report::new("Forecasts", calendar);
    for health in all {
        let forecast = Some(health.forecast).filter(|_| !health.is_unlimited);
        let range = forecast.map(|own| own.range).unwrap_or_default();
        let [earliest, likely, latest] = range.map(|at| Some(calendar.day_of(at?)));
        report.rows.push(ForecastRow {
            account: Linked::project(&health.account.name),
            currency: health.standing.currency,
            chance_percent: forecast.map_or(0, |own| own.chance.whole_percent()),
            earliest,
            likely,
            latest,
            period: health.standing.span,
        });
    }
    Ok(report)
}
