//! Proposals for the grid's cells. They change nothing until they are applied.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use bursar_domain::{AccountId, Amount, Period};
use bursar_macros::use_case;

use super::grid::{self, GridRow, given, is_open_and_direct};
use super::{CellEdit, Grid, cell_text};
use crate::books::{allocations, charges, funding};
use crate::{Error, Read, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Fill {
    Evenly,
    /// Splits by what was charged in the twelve months before the budget, or before this month if that is earlier.
    ByUse,
    /// Repeats what each account was given of the department's budgets in the same quarter a year earlier.
    LastYear,
}

/// A split replaces the cells of the quarters, for the open accounts directly in the department. With no total,
/// it shares out what those cells have and all that is free.
#[use_case]
pub async fn fill(
    read: &Read,
    grid: &Grid,
    how: Fill,
    quarters: RangeInclusive<usize>,
    total: Option<Amount>,
) -> Result<Vec<CellEdit>> {
    if how == Fill::LastYear {
        return last_year(read, grid, quarters).await;
    }
    let takes_part = |line: &GridRow| {
        line.account.as_ref().is_some_and(|account| is_open_and_direct(account, line.branch))
    };
    let lines: Vec<usize> = (0..grid.lines.len()).filter(|index| takes_part(&grid.lines[*index])).collect();
    let weights =
        if how == Fill::ByUse { use_by_line(read, grid, &lines).await? } else { vec![1; lines.len()] };
    if weights.iter().all(|weight| *weight == 0) {
        return Err(Error::invalid(if lines.is_empty() {
            "the department has no open account"
        } else {
            "nothing was used last year; split it evenly instead"
        }));
    }
    if grid.has_several_budgets() && total.is_none() {
        let mut entries = Vec::new();
        for quarter in quarters.filter(|quarter| !grid.quarters[*quarter].has_ended) {
            let whole = Amount::sum(
                lines
                    .iter()
                    .map(|line| grid.lines[*line].cells[quarter])
                    .chain([grid.quarters[quarter].free]),
            )?;
            entries.extend(
                lines
                    .iter()
                    .zip(whole.split(&weights))
                    .map(|(line, share)| grid.entry(*line, quarter, cell_text(share))),
            );
        }
        return Ok(entries);
    }
    let planned = lines.iter().flat_map(|line| grid.lines[*line].cells[quarters.clone()].iter().copied());
    let total = total.map_or_else(|| Amount::sum(planned.chain([grid.free])), Ok)?;
    // Whole quarters get the same, and a partial one its days' worth.
    let length = |quarter: &grid::GridQuarter| {
        let [own, whole] = [quarter.period, quarter.fiscal.period(read.calendar())]
            .map(|period| read.calendar().day_count(period));
        (own * 1_000 / whole).unsigned_abs()
    };
    let lengths: Vec<u64> = grid.quarters[quarters.clone()].iter().map(length).collect();
    let cells = |(line, share): (usize, Amount)| {
        quarters
            .clone()
            .zip(share.split(&lengths))
            .map(move |(quarter, amount)| grid.entry(line, quarter, cell_text(amount)))
    };
    Ok(lines.into_iter().zip(total.split(&weights)).flat_map(cells).collect())
}

/// Returns the past use of each row. A sub-department counts all that is below it, and a project both its accounts.
async fn use_by_line(read: &Read, grid: &Grid, lines: &[usize]) -> Result<Vec<u64>> {
    let (calendar, budget) = (read.calendar(), &grid.budget.allocation);
    let month = calendar.month_of(budget.period.start.min(read.now));
    let year = Period { start: calendar.month(month.plus(-12)).start, end: calendar.month(month).start };
    let all = || grid.lines.iter().filter_map(|line| Some((line.account.as_ref()?, line.branch)));
    let mut used: HashMap<AccountId, u64> = HashMap::new();
    for month in charges::monthly(
        read,
        &read.scope().narrowed_to(all().map(|(account, _)| account.id)),
        &budget.currency,
        year,
    )
    .await?
    {
        *used.entry(month.account).or_default() += month.charged.steps().unsigned_abs();
    }
    let weight = |line: &GridRow| {
        let project = line.account.as_ref().and_then(|account| account.project_id);
        let own = all().filter(|(account, branch)| {
            *branch == line.branch && (branch.is_some() || account.project_id == project)
        });
        own.filter_map(|(account, _)| used.get(&account.id)).sum()
    };
    Ok(lines.iter().map(|line| weight(&grid.lines[*line])).collect())
}

async fn last_year(read: &Read, grid: &Grid, quarters: RangeInclusive<usize>) -> Result<Vec<CellEdit>> {
    let mut budgets =
        allocations::allocations(read, &read.scope().narrowed_to([grid.department.account.id])).await?;
    budgets.retain(|each| each.currency == grid.budget.allocation.currency);
    let ids: Vec<_> = budgets.iter().map(|each| each.id).collect();
    let mut parts = funding::parts_below(read, ids.clone()).await?;
    parts.retain(|part| part.allocation.kind.parent().is_some_and(|parent| ids.contains(&parent)));
    let (moved, mut entries) = (allocations::net_moved(read, &parts).await?, Vec::new());
    for (index, account) in
        grid.lines.iter().enumerate().filter_map(|(index, line)| Some((index, line.account.as_ref()?)))
    {
        for quarter in quarters.clone().filter(|_| !account.is_closed) {
            let (then, mut amount) = (grid.quarters[quarter].fiscal.plus(-4), Amount::ZERO);
            for part in parts.iter().filter(|part| part.allocation.account == account.id) {
                // A longer part counts for the months that it had in the quarter.
                let whole = bursar_domain::books::Allocation {
                    amount: given(std::slice::from_ref(part), &moved)?,
                    ..part.allocation.clone()
                };
                for month in then.months() {
                    amount = amount.plus(whole.share_of_month(month, read.calendar())?)?;
                }
            }
            entries.extend((amount > Amount::ZERO).then_some(grid.entry(
                index,
                quarter,
                cell_text(amount.to_places(2)?),
            )));
        }
    }
    if entries.is_empty() {
        Err(Error::invalid("there were no allocations in these quarters last year"))
    } else {
        Ok(entries)
    }
}
