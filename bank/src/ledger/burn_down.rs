//! What was left at the end of each day, beside an even pace and the outlook.

use bursar_domain::books::{Allocation, EntryKind, net_change};
use bursar_domain::pace::{Outlook, Span};
use bursar_domain::{Amount, Instant, Period};
use jiff::ToSpan;

use super::posted_since;
use crate::alerts::Health;
use crate::table::{Cell, Kind, Table};
use crate::{Read, Result, row};

/// Longer periods are sampled, which no eye can tell.
const MOST_POINTS: i64 = 400;

pub(crate) async fn burn_down(read: &Read, health: &Health, allocations: &[Allocation]) -> Result<Table> {
    let (calendar, standing) = (read.calendar(), &health.standing);
    let is_pair = standing.span != Span::Allocation;
    let own = allocations.iter().filter(|allocation| standing.allocations.contains(&allocation.id));
    let grants: Vec<(Amount, Period)> = match is_pair {
        true => vec![(standing.granted, standing.period)],
        false => own.map(|allocation| (allocation.amount, allocation.period)).collect(),
    };
    // A part is paid in before it starts. A pair is measured against its allotment, by its charges alone.
    let since = if is_pair { standing.period.start } else { Instant::EARLIEST };
    let mut entries = posted_since(read, standing.allocations.clone(), since).await?;
    entries.retain(|entry| !is_pair || entry.kind == EntryKind::Charge);
    entries.sort_by_key(|entry| entry.effective_at);
    let mut entries = entries.into_iter().peekable();
    let mut table = Table::new(
        "Left at the end of each day",
        calendar,
        [
            ("day", "Day", Kind::Time),
            ("left", "Left", Kind::Number),
            ("even_pace", "At an even pace", Kind::Number),
            ("outlook", "At the recent pace", Kind::Number),
        ],
    );
    let (today, last_day) = (calendar.day_of(standing.at), calendar.last_day(standing.period));
    let step_days = standing.period.seconds() / Instant::DAY_SECONDS / MOST_POINTS + 1;
    let mut days: Vec<_> = calendar
        .day_of(standing.period.start)
        .series(step_days.days())
        .take_while(|day| *day < last_day)
        .collect();
    days.extend([today, last_day]);
    if let Outlook::RunsOut { at } = health.outlook {
        days.push(calendar.day_of(at));
    }
    days.sort();
    days.dedup();
    let mut left = if is_pair { standing.granted } else { Amount::ZERO };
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
        let (left, outlook) = match day.cmp(&today) {
            std::cmp::Ordering::Less => (Some(left), None),
            std::cmp::Ordering::Equal => {
                (Some(standing.remaining), expected(health, standing.at, standing.at)?)
            }
            std::cmp::Ordering::Greater => (None, expected(health, whole_day.start, whole_day.end)?),
        };
        let cell = |amount: Option<Amount>| amount.map(|amount| Cell::amount(amount, &standing.currency));
        table.rows.push(row![
            day,
            cell(left),
            cell(Some(even_pace)),
            cell(outlook.filter(|_| standing.at == read.now))
        ]);
    }
    Ok(table)
}

/// What the outlook leaves at `end`; `None` if funds will have run out before `start`.
fn expected(health: &Health, start: Instant, end: Instant) -> Result<Option<Amount>> {
    let standing = &health.standing;
    let (last, left_then) = match health.outlook {
        Outlook::RunsOut { at } if at >= start => (at, Amount::ZERO),
        Outlook::Lasts { left_over } => (standing.period.end, left_over),
        _ => return Ok(None),
    };
    let (passed, whole) = (end.min(last).seconds_since(standing.at), last.seconds_since(standing.at).max(1));
    Ok(Some(standing.remaining.minus(standing.remaining.minus(left_then)?.prorated(passed, whole)?)?))
}
