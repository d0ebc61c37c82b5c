//! What was left at the end of each day, beside an even pace and the outlook.

use bursar_domain::books::{Allocation, EntryKind, net_change};
use bursar_domain::forecast::{Outlook, left_at};
use bursar_domain::pace::Span;
use bursar_domain::{Amount, Instant, Period};
use jiff::ToSpan;

use crate::books::ledger;
use crate::tables::table::{Cell, Kind, Table};
use crate::workflows::alerts::Health;
use crate::{Read, Result, row};

/// Longer periods are sampled, which no eye can tell.
const MAX_POINTS: i64 = 400;

pub(super) async fn burn_down(read: &Read, health: &Health, allocations: &[Allocation]) -> Result<Table> {
    let (calendar, standing) = (read.calendar(), &health.standing);
    let is_pair = standing.span != Span::Allocation;
    let own = allocations.iter().filter(|allocation| standing.allocations.contains(&allocation.id));
    let grants: Vec<(Amount, Period)> = match is_pair {
        true => vec![(standing.granted, standing.period)],
        false => own.map(|allocation| (allocation.amount, allocation.period)).collect(),
    };
    // A part is paid in before it starts. A pair is measured against its allotment, by its charges alone.
    let since = if is_pair { standing.period.start } else { Instant::EARLIEST };
    let mut entries = ledger::posted_since(read, standing.allocations.clone(), since).await?;
    entries.retain(|entry| !is_pair || entry.kind == EntryKind::Charge);
    entries.sort_by_key(|entry| entry.effective_at);
    let mut entries = entries.into_iter().peekable();
    let mut table = Table::new(
        "Left at the end of each day",
        calendar,
        [
            ("day", "Day", Kind::Time),
            ("left", "Left", Kind::Number),
            (
                "even_pace",
                if standing.plan.is_empty() { "At an even pace" } else { "By the plan" },
                Kind::Number,
            ),
            ("outlook", "At the recent pace", Kind::Number),
            ("least", "At the least", Kind::Number),
            ("most", "At the most", Kind::Number),
        ],
    );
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
        let [most, likeliest, least] = health
            .forecast
            .paces
            .map(|pace| (looks_ahead && day >= today).then(|| left_at(standing, pace, then)));
        let amounts = [
            left,
            Some(even_pace),
            likeliest.filter(|_| runs_out.is_none_or(|at| at >= whole_day.start)),
            least,
            most,
        ];
        table.rows.push(
            row![day]
                .into_iter()
                .chain(
                    amounts
                        .map(|amount| amount.map(|amount| Cell::amount(amount, &standing.currency)).into()),
                )
                .collect(),
        );
    }
    Ok(table)
}
