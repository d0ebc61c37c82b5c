//! A project's overview: whether its funds will last, and who is spending them.

use bursar_domain::books::Allocation;
use bursar_domain::{Instant, Period, Quarter};
use bursar_macros::use_case;

use super::burn_down;
use crate::books::allocations;
use crate::books::usage::{self, Spender};
use crate::directory::accounts::Account;
use crate::reports::usage::QuarterSummary;
use crate::tables::table::Table;
use crate::workflows::alerts::{self, Health, Verdict};
use crate::{Read, Result, reports};

pub struct Overview {
    /// This is `None` for a past quarter, and for a project with no funds.
    pub verdict: Option<Verdict>,
    /// The state of the funds now, or when the quarter or the funds ended. It is `None` if there are no funds.
    pub health: Option<Health>,
    /// The state of other currencies, a paid allocation's month, and one-time allocations beside a paid one.
    pub other_health: Vec<Health>,
    /// The spenders and figures cover the funds' period so far, or the quarter if there are no funds.
    pub period: Period,
    pub spenders: Vec<Spender>,
    pub burn_down: Option<Table>,
    pub by_member: Table,
    pub summary: QuarterSummary,
    /// The quarters that the user can choose from, the latest first.
    pub quarters: Vec<Quarter>,
    pub next_allocation: Option<Allocation>,
}

/// Builds the overview of a project's accounts. The main account must come first. If no quarter is named,
/// it shows the current one, or the last that had funds or jobs.
#[use_case]
pub async fn overview(read: &Read, accounts: &[Account], quarter: Option<Quarter>) -> Result<Overview> {
    let (scope, calendar) =
        (read.scope().narrowed_to(accounts.iter().map(|account| account.id)), read.calendar());
    let mut allocations = allocations::allocations(read, &scope).await?;
    allocations.retain(|allocation| !allocation.is_cancelled());
    let (begun, to_come): (Vec<_>, Vec<_>) =
        allocations.into_iter().partition(|allocation| allocation.period.start <= read.now);
    let active = usage::span(read, &scope).await?;
    let is_metered = accounts[0].terms.metering.prices_at(read.now).next().is_some();
    let focus = if is_metered { read.now } else { default_focus(read.now, &begun, active) };
    let quarter = quarter.unwrap_or(calendar.quarter_of(focus));
    let so_far = Period { start: Instant::EARLIEST, end: read.now.plus_seconds(1) };
    let last_funded_second = begun
        .iter()
        .filter_map(|allocation| allocation.period.overlap(calendar.quarter(quarter))?.overlap(so_far))
        .map(Period::last_second)
        .max();
    let verdict = match last_funded_second == Some(read.now)
        || (is_metered && quarter == calendar.quarter_of(read.now))
    {
        true => alerts::verdicts(read, &scope).await?.remove(&alerts::AccountGroup::of(&accounts[0])),
        false => None,
    };
    let mut other_health = match (&verdict, last_funded_second) {
        (Some(verdict), _) => verdict.health.clone(),
        (None, Some(at)) => {
            let mut past = alerts::final_health(read, &scope, at).await?;
            past.sort_by_key(|health| (!health.standing.currency.is_su(), health.standing.span));
            past
        }
        (None, None) => Vec::new(),
    };
    let health = (!other_health.is_empty()).then(|| other_health.remove(0));
    let period = health.as_ref().map_or(calendar.quarter(quarter), Health::period_so_far);
    let burn_down = match &health {
        Some(health) => Some(burn_down::burn_down(read, health, &begun).await?),
        None => None,
    };
    let known = begun.iter().filter_map(|allocation| allocation.period.overlap(so_far)).chain(active);
    let known = known.fold(calendar.quarter(quarter), Period::hull);
    let mut quarters: Vec<Quarter> = calendar.months(known).map(|month| month.quarter()).collect();
    quarters.dedup();
    quarters.reverse();
    let spenders = match health
        .as_ref()
        .filter(|health| health.standing.at == read.now && health.standing.currency.is_su())
    {
        Some(health) => {
            let of_all =
                Health { spending: accounts.iter().map(|account| account.id).collect(), ..health.clone() };
            alerts::spending_by_user(read, [(&of_all, period)]).await?.remove(0)
        }
        None => usage::spenders(read, &scope, period).await?,
    };
    Ok(Overview {
        verdict,
        spenders,
        by_member: reports::usage::by_member_and_month(read, accounts, period).await?,
        summary: reports::usage::quarter_summary(read, &accounts[0], quarter).await?,
        next_allocation: to_come.into_iter().min_by_key(|allocation| allocation.period.start),
        health,
        other_health,
        period,
        burn_down,
        quarters,
    })
}

/// Chooses the time to show: now if there are funds, otherwise the last funded time with jobs, otherwise the last job.
fn default_focus(now: Instant, begun: &[Allocation], active: Option<Period>) -> Instant {
    let Some(latest) = begun.iter().map(|allocation| allocation.period).max_by_key(|period| period.end)
    else {
        return active.map_or(now, Period::last_second);
    };
    if latest.contains(now) {
        return now;
    }
    active.and_then(|active| active.overlap(latest)).unwrap_or(latest).last_second()
}
