//! The quarterly summary: each member's use in each month, against the allocation.

use bursar_domain::{Amount, Currency, Quarter, Share, Usage};

use super::members::Grid;
use crate::accounts::Account;
use crate::table::{Cell, Kind, Link, Table};
use crate::{Read, Result, funding, row};

pub struct QuarterSummary {
    pub accounts: Vec<String>,
    pub quarter: Quarter,
    /// The part of the project's allocations that falls to each month.
    pub allocated_by_month: [Amount; 3],
    pub allocated: Amount,
    pub used: Usage,
    pub table: Table,
}

pub async fn quarter_summary(read: &Read, account: &Account, quarter: Quarter) -> Result<QuarterSummary> {
    let (calendar, months) = (read.calendar(), quarter.months());
    let mut allocated_by_month = [Amount::ZERO; 3];
    for allocation in funding::allocations(read, &read.scope().narrowed_to([account.id])).await? {
        if allocation.currency == Currency::su()
            && allocation.period.overlap(calendar.quarter(quarter)).is_some()
        {
            for (sum, month) in allocated_by_month.iter_mut().zip(months) {
                *sum = sum.plus(allocation.share_of_month(month, calendar)?)?;
            }
        }
    }
    let allocated = Amount::sum(allocated_by_month)?;

    let caption = format!("kSU used (number of jobs), {}", quarter.label());
    let mut table = Table::new(
        caption,
        calendar,
        [("user", "User", Kind::Text), ("quarter", "Quarterly Total", Kind::Usage)],
    );
    months.iter().for_each(|month| table.add_column(month.to_string(), month.label(), Kind::Usage));
    let spans = std::iter::once((months[0], months[2])).chain(months.map(|month| (month, month)));
    let cells = |label: &str, user: Option<&String>, usage: [Usage; 4]| {
        let cells = usage.into_iter().zip(spans.clone()).map(|(usage, (first, last))| {
            let days = Some((first.first_day(), last.last_day()));
            let link = Link::Jobs { account: account.name.clone(), user: user.cloned(), days };
            Cell { link: (usage.runs > 0).then_some(link), ..usage.into() }
        });
        row![label].into_iter().chain(cells).collect()
    };
    let mut totals = [Usage::default(); 4];
    for (user, by_month) in Grid::of(read, account, calendar.quarter(quarter)).await?.users {
        let usage = [Usage::sum(by_month.clone())?, by_month[0], by_month[1], by_month[2]];
        totals.iter_mut().zip(usage).try_for_each(|(total, usage)| total.add(usage))?;
        table.rows.push(cells(&user, Some(&user), usage));
    }
    table.footer.push(cells("TOTALS", None, totals));
    if allocated > Amount::ZERO {
        let wholes = std::iter::once(allocated).chain(allocated_by_month);
        let shares = totals
            .iter()
            .zip(wholes)
            .map(|(used, whole)| Share::of(used.charged.steps(), whole.steps()).into());
        table.footer.push(row!["% of alloc"].into_iter().chain(shares).collect());
    }
    Ok(QuarterSummary {
        accounts: vec![account.name.clone()],
        quarter,
        allocated_by_month,
        allocated,
        used: totals[0],
        table,
    })
}
