//! The quarterly summary: each member's use in each month, against the allocation.

use bursar_domain::{Amount, Period, Quarter, Share, Usage};
use bursar_macros::use_case;

use super::members::Grid;
use crate::books::usage::{self, Allocated, Moved};
use crate::books::{allocations, ledger};
use crate::directory::accounts::{self, Account};
use crate::directory::departments;
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::tables::{Field, Omittable, Quantity, RowType};
use crate::{Read, Result, row};

pub struct QuarterSummary {
    pub accounts: Vec<String>,
    pub quarter: Quarter,
    /// The amount allocated to each month. For a department, this counts its budgets and all other funds below it.
    pub allocated_by_month: [Amount; 3],
    pub allocated: Amount,
    /// The allocation refills, so `allocated` is its maximum balance and does not limit the quarter's usage.
    pub is_recharging: bool,
    /// The project had an unlimited allocation in the quarter.
    pub is_unlimited: bool,
    /// The balance of a paid allocation's high-priority account when the quarter began.
    pub carried_in: Option<Amount>,
    pub used: Usage,
    /// The use of each account, if the project has more than one.
    pub used_by_account: Vec<(Account, Usage)>,
    pub table: Table,
    /// These accounts are or were below it, if it is a department's.
    pub(crate) below: Vec<Account>,
}

/// The rows of [`QuarterSummary::table`] for programs, whose keys depend on the quarter.
pub const QUARTER_ROW: &RowType = &RowType {
    patterns: &[
        Field::of::<Quantity>("^[0-9]{4}-[0-9]{2}_charged$", "Charged in the month, in SU"),
        Field::of::<i64>("^[0-9]{4}-[0-9]{2}_runs$", "Jobs in the month"),
    ],
    ..RowType::new(
        "QuarterRow",
        "The usage in a quarter of a project's user, or of a department's account.",
        &[
            Field::of::<Omittable<String>>("user", "User"),
            Field::of::<Omittable<String>>("account", "Account"),
            Field::of::<Quantity>("quarter_charged", "Charged in the quarter, in SU"),
            Field::of::<i64>("quarter_runs", "Jobs in the quarter"),
        ],
    )
};

/// Summarises a project's quarter by user, across all its accounts, or a department's quarter by account.
#[use_case]
pub async fn quarter_summary(read: &Read, account: &Account, quarter: Quarter) -> Result<QuarterSummary> {
    let (calendar, months) = (read.calendar(), quarter.months());
    let accounts = accounts::with_siblings(read, account).await?;
    let (account, period) = (&accounts[0], calendar.quarter(quarter));
    let (is_department, mut funded) = (account.holder == accounts::Holder::Department, accounts.clone());
    let below = if is_department { departments::ever_below(read, account).await? } else { Vec::new() };
    let was_here =
        |(_, times): &&(Account, Vec<Period>)| times.iter().any(|each| each.overlap(period).is_some());
    funded.extend(below.iter().filter(was_here).map(|(each, _)| each.clone()));
    let scope = if is_department {
        accounts::scope_over(&funded)
    } else {
        read.scope().narrowed_to(funded.iter().map(|each| each.id))
    };
    let pots = allocations::pots(read, &scope).await?;
    let is_recharging = !is_department
        && pots.iter().any(|pot| {
            pot.allocation.kind.is_recharging() && pot.allocation.period.overlap(period).is_some()
        });
    let moved = Moved::in_quarter(read, &Vec::from_iter(&pots), period.last_second()).await?;
    let mut all = Allocated::of_grants(read, &pots, quarter)
        .await?
        .plus(Allocated::of_shares(read, &pots, quarter)?)?;
    for pair in
        funded.iter().filter(|each| !each.is_high_priority).filter_map(|each| each.terms.pair.as_ref())
    {
        all = all.plus(Allocated::of_pair(read, pair, quarter, &moved)?)?;
    }
    let Allocated { quarter: allocated, months: allocated_by_month } = all;
    let mut carried_in = None;
    if let Some(pair) = &account.terms.pair {
        carried_in =
            Some(ledger::carried_into(read, pair, period).await?).filter(|carried| *carried != Amount::ZERO);
    }
    let caption = "Use in each month, with the number of jobs in brackets";
    let mut table = Table::new(
        caption,
        calendar,
        [
            if is_department { ("account", "Account", Kind::Text) } else { ("user", "User", Kind::Person) },
            ("quarter", "Quarterly Total", Kind::Usage),
        ],
    );
    months.iter().for_each(|month| table.add_column(month.to_string(), month.label(), Kind::Usage));
    let spans = std::iter::once((months[0], months[2])).chain(months.map(|month| (month, month)));
    let cells = |label: Value, user: Option<&String>, usage: [Usage; 4]| {
        let cells = usage.into_iter().zip(spans.clone()).map(|(usage, (first, last))| {
            let days = (first.first_day(), last.last_day());
            let link = match (is_department, user) {
                (false, _) => {
                    Link::Jobs { account: account.name.clone(), user: user.cloned(), days: Some(days) }
                }
                (true, _) => {
                    let whose =
                        user.map_or(("department", account.name.clone()), |name| ("account", name.clone()));
                    Link::Search(vec![whose, ("from", days.0.to_string()), ("through", days.1.to_string())])
                }
            };
            Cell { link: (usage.runs > 0).then_some(link), ..usage.into() }
        });
        row![label].into_iter().chain(cells).collect()
    };
    let mut totals = [Usage::default(); 4];
    let grid = match is_department {
        true => Grid::of_totals(
            read,
            usage::totals_below(read, &below, period).await?,
            period,
            usage::Grouping::ACCOUNT_AND_MONTH,
        )?,
        false => Grid::of_members(read, &accounts, period).await?,
    };
    for (user, by_month) in grid.rows {
        let usage = [Usage::sum(by_month.clone())?, by_month[0], by_month[1], by_month[2]];
        totals.iter_mut().zip(usage).try_for_each(|(total, usage)| total.add(usage))?;
        table.rows.push(cells(Value::Text(user.clone()), Some(&user), usage));
    }
    // A terminal shows the labels that users of `quarterly_project_usage` know.
    let label = |published: &str, plain: &str| Value::Named(published.into(), plain.into());
    table.footer.push(cells(label("TOTALS", "Total"), None, totals));
    if allocated > Amount::ZERO {
        let wholes = std::iter::once(allocated).chain(allocated_by_month);
        let shares = totals
            .iter()
            .zip(wholes)
            .map(|(used, whole)| Share::of(used.charged.steps(), whole.steps()).into());
        table.footer.push(row![label("% of alloc", "% of allocation")].into_iter().chain(shares).collect());
    }
    let mut used_by_account = Vec::new();
    if accounts.len() > 1 {
        let used = usage::totals(read, &scope, period, usage::Grouping::ACCOUNT).await?;
        let use_of =
            |each: &Account| used.iter().find(|total| total.account == each.name).map(|total| total.usage);
        used_by_account.extend(accounts.iter().map(|each| (each.clone(), use_of(each).unwrap_or_default())));
    }
    Ok(QuarterSummary {
        used_by_account,
        accounts: accounts.iter().map(|account| account.name.clone()).collect(),
        carried_in,
        is_recharging,
        is_unlimited: pots
            .iter()
            .any(|pot| pot.allocation.is_unlimited && pot.allocation.period.overlap(period).is_some()),
        quarter,
        allocated_by_month,
        allocated,
        used: totals[0],
        table,
        below: below.into_iter().map(|(each, _)| each).collect(),
    })
}

/// Lists the quarters from the current one back to the first with a job that the actor may see.
#[use_case]
pub async fn quarters(read: &Read) -> Result<Vec<Quarter>> {
    let now = read.calendar().quarter(read.calendar().quarter_of(read.now));
    let known = usage::span(read, &read.scope()).await?.map_or(now, |active| active.hull(now));
    let mut quarters: Vec<Quarter> = read.calendar().months(known).map(|month| month.quarter()).collect();
    quarters.dedup();
    quarters.reverse();
    Ok(quarters)
}
