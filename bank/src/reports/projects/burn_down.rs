//! The funds left at the end of each day, compared with an even pace and the forecast.

use bursar_domain::books::{Allocation, EntryKind, net_change};
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{Amount, Instant, Period};
use jiff::ToSpan;
use jiff::civil::Date;

use crate::books::ledger;
use crate::tables::table::Table;
use crate::tables::{Quantity, Report, Row};
use crate::workflows::alerts::Health;
use crate::{Read, Result, key};

/// A longer period is sampled, because a chart cannot show more points.
const MAX_POINTS: i64 = 400;

/// The funds that were left at the end of a day, or are expected to be left.
#[derive(Row)]
pub struct BurnDownRow {
    #[row("Day")]
    pub day: Date,
    #[row("Left")]
    pub left: Option<Quantity>,
    #[row("With even spending")]
    pub even_pace: Quantity,
    #[row("Forecast")]
    pub outlook: Option<Quantity>,
    /// There is a one in ten chance that less is left.
    #[row("Forecast, lowest")]
    pub least: Option<Quantity>,
    /// There is a one in ten chance that more is left.
    #[row("Forecast, highest")]
    pub most: Option<Quantity>,
}

pub(super) async fn burn_down(read: &Read, health: &Health, allocations: &[Allocation]) -> Result<Table> {
    let (calendar, standing) = (read.calendar(), &health.standing);
    let is_pair = standing.span != Span::Allocation;
    let own = allocations.iter().filter(|allocation| standing.allocations.contains(&allocation.id));
    let grants: Vec<(Amount, Period)> = match is_pair {
        true => vec![(standing.granted, standing.period)],
        false => own.map(|allocation| (allocation.amount, allocation.period)).collect(),
    };
    // An allocation from a budget is funded before it starts. A paid allocation counts only its charges against its
    // allotment.
    let since = if is_pair { standing.period.start } else { Instant::EARLIEST };
    let mut entries = ledger::posted_since(read, standing.allocations.clone(), since).await?;
    entries.retain(|entry| !is_pair || entry.kind == EntryKind::Charge);
    entries.sort_by_key(|entry| entry.effective_at);
    let mut entries = entries.into_iter().peekable();
    let mut report = Report::new("Left at the end of each day", calendar);
    if !standing.plan.is_empty() {
        report.set_title(key!(BurnDownRow: even_pace), "As planned");
    }
    let (today, last_day) = (calendar.day_of(standing.at), calendar.last_day(standing.period));
    let step_days = standing.period.seconds() / Instant::DAY_SECONDS / MAX_POINTS + 1;
    let mut days: Vec<_> = calendar
        .day_of(standing.period.start)
        .series(step_days.days())
        .take_while(|day| *day < last_day)
        .collect();
    days.extend([today, last_day]);
    let runs_out = if let Outlook::RunsOut { at } = health.forecast.outlook { Some(at) } else { None };
    days.extend(runs_out.map(|at| calendar.day_of(at)));
    let looks_ahead =
        standing.at == read.now && !matches!(health.forecast.outlook, Outlook::UsedUp | Outlook::Idle);
    days.sort();
    days.dedup();
    let mut left = if is_pair { standing.remaining.plus(standing.spent)? } else { Amount::ZERO };
    for day in days {
        let whole_day = calendar.days(day, day);
        while let Some(entry) = entries.next_if(|entry| entry.effective_at < whole_day.end) {
            let changes =
                net_change(&[entry])?.into_iter().filter(|(id, _)| standing.allocations.contains(id));
            left = left.plus(Amount::sum(changes.map(|(_, net)| net.remaining))?)?;
        }
        let mut even_pace = Amount::ZERO;
        for (amount, period) in grants.iter().filter(|(_, period)| period.start < whole_day.end) {
            even_pace = even_pace
                .plus(amount.prorated(period.end.seconds_since(whole_day.end).max(0), period.seconds())?)?;
        }
        if !standing.plan.is_empty() {
            even_pace = standing.granted.minus(standing.planned_by(whole_day.end)?)?;
        }
        let left = (day <= today).then_some(if day == today { standing.remaining } else { left });
        let then = if day == today { standing.at } else { whole_day.end };
        let range = (looks_ahead && day >= today).then(|| health.forecast.left_at(standing, then));
        let [least, likeliest, most] = range.map_or([None; 3], |range| range.map(Some));
        let outlook = likeliest.filter(|_| runs_out.is_none_or(|at| at >= whole_day.start));
        let quantity = |amount| Quantity::new(amount, &standing.currency);
        let [left, outlook, least, most] = [left, outlook, least, most].map(|amount| amount.map(quantity));
        report.rows.push(BurnDownRow { day, left, even_pace: quantity(even_pace), outlook, least, most });
    }
    Ok(report.table())
}
