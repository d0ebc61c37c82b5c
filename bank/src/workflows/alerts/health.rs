//! How each account's funds are lasting.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::alerts::{self, Sign};
use bursar_domain::books::{AtEnd, Charge, Kind, Pot, Wallet};
use bursar_domain::forecast::{Forecast, Outlook, RECENT_DAYS};
use bursar_domain::pace::{Span, Standing};
use bursar_domain::{AccountId, AllocationId, Amount, Calendar, Currency, Instant, Period, Share};
use bursar_macros::{boxed, use_case};

use super::evidence::{PendingJobs, recent_spending};
use super::{AccountGroup, tuning};
use crate::books::billable::Meter;
use crate::books::ledger::{self, Costing, View};
use crate::books::usage::{Allocated, Moved};
use crate::books::waiting::Waiting;
use crate::books::{allocations, billable, funding, holds};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::departments;
use crate::store::entities::account;
use crate::workflows::plans;
use crate::{Error, Read, Result};

/// The health of an account's funds in one currency. A pair's funds are listed under its normal account.
#[derive(Debug, Clone, PartialEq)]
pub struct Health {
    pub account: Account,
    pub standing: Standing,
    pub forecast: Forecast,
    pub margin: Share,
    /// When a burst that is marked as planned ends.
    pub planned_until: Option<Instant>,
    /// A pair's month has no available amount, as it is not a limit.
    pub available: Option<Amount>,
    /// What admission lets jobs have in this currency, on all the project's accounts and with any credit.
    pub spendable: Amount,
    /// What the jobs in the schedulers' queues could cost, at their time limits.
    pub queued: Amount,
    /// Whether jobs can have anything in another currency.
    pub has_other_currency: bool,
    /// What these funds cannot cover is billed, at this meter's price.
    pub meter: Option<Meter>,
    /// An unlimited allocation is in force beside these funds.
    pub is_unlimited: bool,
    /// The first to end of the one-time allocations whose unused funds the project would lose, and could give back.
    pub expiring: Option<Pot>,
    /// The accounts whose spending counts against these funds.
    pub(crate) spending: BTreeSet<AccountId>,
    /// The week is today and the six days before it.
    pub(crate) spent_this_week: Amount,
}

impl Health {
    pub(crate) fn is_ahead(&self) -> bool {
        self.standing.is_ahead(self.margin)
    }

    /// A month's share is not lost by itself, and unlimited funds are not meant to be used up.
    pub(crate) fn unused(&self) -> Option<Sign> {
        alerts::unused(&self.standing, &self.forecast)
            .filter(|_| self.standing.span != Span::Month && !self.is_unlimited)
    }

    /// Suggests half of what is likely to be left, which keeps the other half in case the work picks up.
    pub fn to_give_back(&self) -> Option<(&Pot, Amount)> {
        let (pot, half) =
            (self.expiring.as_ref()?, self.forecast.left_over(&self.standing)?.prorated(1, 2).ok()?);
        let units = half.min(pot.remaining).min(self.available?).steps() / Amount::STEPS_PER_UNIT;
        let step = 10_i64.pow(units.checked_ilog10()?.saturating_sub(1));
        Some((pot, Amount::from_steps(units / step * step * Amount::STEPS_PER_UNIT)))
    }

    /// What the rest of the period is likely to be billed, within any monthly limit.
    pub fn expected_bill(&self, calendar: &Calendar) -> Option<Amount> {
        let (meter, standing) = (self.meter.as_ref()?, &self.standing);
        let start = match self.forecast.outlook {
            Outlook::RunsOut { at } => at,
            Outlook::UsedUp => standing.at,
            _ => return None,
        };
        let rest = Period { start, end: standing.period.end.min(meter.gap.unwrap_or(Instant::LATEST)) };
        let spent_by = |then| self.forecast.spending_until(then)[1].max(standing.remaining);
        let of_month = |month: Period| {
            let days = month.overlap(rest)?;
            let quantity = spent_by(days.end).minus(spent_by(days.start)).ok()?;
            let cost = meter.price(&standing.currency)?.cost(quantity).ok()?;
            let most = if month == meter.month {
                meter.limit.map(|limit| limit.minus(meter.billed).unwrap_or_default())
            } else {
                meter.limit
            };
            Some(most.map_or(cost, |most| cost.min(most.or_zero_if_negative())))
        };
        Amount::sum(
            calendar.months(rest).map(|month| of_month(calendar.month(month))).collect::<Option<Vec<_>>>()?,
        )
        .ok()
    }

    pub fn period_so_far(&self) -> Period {
        Period { start: self.standing.period.start, end: self.standing.at.plus_seconds(1) }
    }
}

/// Returns the current health of one account that the actor may see.
#[use_case]
pub async fn health_of(read: &Read, account: &Account) -> Result<Vec<Health>> {
    Ok(assess(read, &read.scope().narrowed_to([account.id]), read.now, Costing::SoFar).await?.health)
}

/// Returns the health as it was known at an instant, and what the runs that were under way then went on to cost.
#[boxed]
pub(crate) async fn health_at(read: &Read, scope: &Scope, at: Instant) -> Result<(Vec<Health>, Vec<Charge>)> {
    assess(read, scope, at, Costing::SoFar).await.map(|all| (all.health, all.to_come))
}

/// Returns the health at a past instant, with each run at its final cost.
#[boxed]
pub(crate) async fn final_health(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Health>> {
    Ok(assess(read, scope, at, Costing::Final).await?.health)
}

pub(super) struct Assessment {
    pub health: Vec<Health>,
    /// The wallets of the accounts in scope that run jobs.
    pub wallets: Vec<(Account, Wallet)>,
    /// What running jobs have cost so far.
    pub running: Vec<Charge>,
    pub to_come: Vec<Charge>,
    pub meters: HashMap<AccountId, Meter>,
    pub queued: HashMap<AccountId, Vec<Waiting>>,
}

/// A standing with its account, what is available, and whose spending it is.
type Measured<'a> = (&'a Account, Standing, Option<Amount>, BTreeSet<AccountId>);

#[boxed]
pub(super) async fn assess(read: &Read, scope: &Scope, at: Instant, costing: Costing) -> Result<Assessment> {
    let (calendar, mut accounts) = (read.calendar(), accounts::within(read, scope).await?);
    let department_accounts: Vec<Account> = accounts
        .extract_if(.., |account| account.holder.passes_funds_on())
        .filter(|account| account.holder == Holder::Department)
        .collect();
    let mut budgets = if department_accounts.is_empty() {
        Vec::new()
    } else {
        allocations::pots(read, &accounts::scope_over(&department_accounts)).await?
    };
    budgets.retain(|budget| budget.allocation.in_force(at));
    let parts =
        funding::parts_below(read, budgets.iter().map(|budget| budget.allocation.id).collect()).await?;
    let siblings = siblings(read, scope, &accounts).await?;
    let beyond: BTreeSet<AccountId> = parts
        .iter()
        .map(|part| part.allocation.account)
        .chain(siblings)
        .filter(|account| !scope.contains(*account))
        .collect();
    if !beyond.is_empty() {
        accounts.extend(
            accounts::within(read, &Scope::Accounts(beyond))
                .await?
                .into_iter()
                .filter(|account| !account.holder.passes_funds_on()),
        );
    }
    let loaded =
        if *scope == Scope::WholeCentre { Scope::WholeCentre } else { accounts::scope_over(&accounts) };
    let running =
        if costing == Costing::SoFar { holds::accrued(read, &loaded, at).await? } else { Vec::new() };

    let (mut measured, mut wallets, mut to_come): (Vec<Measured<'_>>, _, _) =
        (Vec::new(), HashMap::new(), Vec::new());
    let (paired, single): (Vec<Account>, Vec<Account>) =
        accounts.into_iter().partition(|account| account.terms.pair.is_some());
    let lately = at.plus_seconds(-RECENT_DAYS * Instant::DAY_SECONDS);
    let (mut charges_of_pairs, mut meters) = (BTreeMap::new(), HashMap::new());
    for (accounts, since) in
        [(&single, at), (&paired, calendar.quarter(calendar.quarter_of(at)).start.min(lately))]
    {
        if accounts.is_empty() {
            continue;
        }
        let mut position = ledger::position(read, accounts, View { at, costing, since }).await?;
        meters.extend(billable::meters(read, accounts, &position.wallets, at).await?);
        position.charge(read, &running)?;
        let pots: Vec<&Pot> = position.wallets.values().flat_map(|wallet| &wallet.pots).collect();
        let moved = Moved::in_quarter(read, &pots, at).await?;
        for account in accounts.iter().filter(|account| scope.contains(account.id)) {
            measured.extend(of_account(read, account, &position, &moved, &running, at)?);
        }
        // Pairs come last in the loop, so theirs are the charges that are kept.
        charges_of_pairs = position.charges;
        to_come.extend(
            position.to_come.into_iter().filter(|charge| position.wallets.contains_key(&charge.account)),
        );
        wallets.extend(position.wallets);
    }
    let spent = wallets
        .values()
        .flat_map(|wallet: &Wallet| &wallet.pots)
        .map(|pot| (pot.allocation.id, pot.spent))
        .collect();
    measured.extend(of_budgets(read, &department_accounts, budgets, &parts, &spent, at).await?);

    let spenders = Scope::Accounts(measured.iter().flat_map(|(.., spending)| spending).copied().collect());
    let currencies = measured.iter().map(|(_, standing, ..)| standing.currency.clone()).collect();
    let recent = recent_spending(read, (&spenders, &currencies), at, &running, &to_come).await?;
    let pending = match costing {
        Costing::SoFar => PendingJobs::load(read, (&spenders, &currencies), at, &wallets, &running).await?,
        Costing::Final => PendingJobs::default(),
    };
    let (plans, bursts, margins) = (
        plans::all(read, scope).await?,
        tuning::bursts(read, scope, at).await?,
        departments::pace_margins(read).await?,
    );
    let week_start = week_so_far(read, at).start;
    let mut spendable: HashMap<AccountGroup, BTreeMap<&Currency, Amount>> = HashMap::new();
    for account in single.iter().chain(&paired) {
        let wallet = &wallets[&account.id];
        for currency in wallet.currencies() {
            let sum = spendable.entry(AccountGroup::of(account)).or_default().entry(currency).or_default();
            *sum =
                sum.plus(available_in(account.id, wallet, currency, &running, at)?.or_zero_if_negative())?;
        }
    }
    let evaluate = |(account, mut standing, available, spending): Measured<'_>| {
        if let Some(plan) = plans.get(&account.id).filter(|_| standing.currency.is_su()) {
            standing.follow_plan(plan, calendar)?;
        }
        let charges = spending.iter().filter_map(|id| recent.get(id)).flatten();
        let mut days: Vec<(Instant, Amount)> =
            charges.filter(|day| day.currency == standing.currency).map(|day| (day.at, day.amount)).collect();
        // A grant beside a pair pays only part of what the account spends.
        if account.terms.pair.is_some() && standing.span == Span::Allocation && standing.currency.is_su() {
            days = standing
                .allocations
                .iter()
                .filter_map(|id| charges_of_pairs.get(id))
                .flatten()
                .copied()
                .collect();
        }
        let funds = spendable.get(&AccountGroup::of(account));
        let inherited = account.department_id.and_then(|id| margins.get(&id)).copied();
        let own = wallets
            .get(&account.id)
            .map(|wallet| wallet.funds(&standing.currency, None, at))
            .transpose()?
            .flatten();
        Ok(Health {
            account: account.clone(),
            meter: meters.get(&account.id).filter(|meter| meter.price(&standing.currency).is_some()).cloned(),
            is_unlimited: own.is_some_and(|funds| funds.is_unlimited),
            forecast: Forecast::of(&standing, &days, pending.of(&spending, &standing.currency)),
            expiring: wallets.get(&account.id).and_then(|wallet| expiring(wallet, &standing)),
            spendable: funds
                .and_then(|funds| funds.get(&standing.currency).copied())
                .or(available)
                .unwrap_or_default(),
            queued: (spending.iter().filter_map(|id| pending.queued.get(id)).flatten())
                .filter(|each| each.currency == standing.currency)
                .fold(Amount::ZERO, |sum, each| sum.saturating_plus(each.amount)),
            has_other_currency: funds
                .into_iter()
                .flatten()
                .any(|(currency, amount)| **currency != standing.currency && *amount > Amount::ZERO),
            margin: account.pace_margin.or(inherited).unwrap_or(read.centre.pace_margin),
            planned_until: bursts.get(&account.id).copied(),
            spent_this_week: Amount::sum(
                days.iter()
                    .filter(|(day, _)| *day >= week_start.max(standing.period.start))
                    .map(|(_, amount)| *amount),
            )?,
            standing,
            available,
            spending,
        })
    };
    let health = measured.into_iter().map(evaluate).collect::<Result<_>>()?;
    let own = single.into_iter().chain(paired).filter(|account| scope.contains(account.id));
    Ok(Assessment {
        health,
        running,
        to_come,
        meters,
        queued: pending.queued,
        wallets: own
            .filter_map(|account| wallets.remove(&account.id).map(|wallet| (account, wallet)))
            .collect(),
    })
}

fn expiring(wallet: &Wallet, standing: &Standing) -> Option<Pot> {
    let is_lost = |Pot { allocation: own, remaining, .. }: &&Pot| {
        let rolls_over = matches!(own.kind, Kind::Part { at_end: AtEnd::RollOver, .. });
        standing.allocations.contains(&own.id)
            && own.kind.is_one_time()
            && !rolls_over
            && *remaining > Amount::ZERO
    };
    wallet.pots.iter().filter(is_lost).min_by_key(|pot| pot.allocation.period.end).cloned()
}

/// A project is judged with all its accounts, also where only one is asked about.
async fn siblings(read: &Read, scope: &Scope, accounts: &[Account]) -> Result<Vec<AccountId>> {
    let projects: BTreeSet<_> = accounts.iter().filter_map(|account| account.project_id).collect();
    if *scope == Scope::WholeCentre || projects.is_empty() {
        return Ok(Vec::new());
    }
    read.select::<account::Entity>()
        .where_in(account::Column::ProjectId, projects)
        .values([account::Column::Id])
        .await
}

pub(super) fn week_so_far(read: &Read, at: Instant) -> Period {
    Period { end: at.plus_seconds(1), ..read.calendar().week_up_to(at) }
}

fn of_account<'a>(
    read: &Read,
    account: &'a Account,
    position: &ledger::Position,
    moved: &Moved,
    running: &[Charge],
    at: Instant,
) -> Result<Vec<Measured<'a>>> {
    let available = |ids: &BTreeSet<AccountId>, currency: &Currency| {
        let mut sum = Amount::ZERO;
        for (id, wallet) in ids.iter().filter_map(|id| Some((id, position.wallets.get(id)?))) {
            // One account's debt stops no job on the other.
            sum = sum.plus(available_in(*id, wallet, currency, running, at)?.or_zero_if_negative())?;
        }
        Ok::<_, Error>(sum)
    };
    let (wallet, mut measured) = (&position.wallets[&account.id], Vec::new());
    for standing in of_pair(read, account, position, moved, at)? {
        let both = account.terms.pair.iter().flat_map(|pair| [pair.normal, pair.high]).collect();
        let available =
            (standing.span == Span::Quarter).then(|| available(&both, &standing.currency)).transpose()?;
        measured.push((account, standing, available, both));
    }
    for currency in wallet.currencies() {
        if let Some(standing) =
            Standing::of(wallet.pots.iter().filter(|pot| pot.allocation.currency == *currency), at)?
        {
            let own = [account.id].into();
            measured.push((account, standing, Some(available(&own, currency)?), own));
        }
    }
    Ok(measured)
}

/// The wallet has been charged what its running jobs have cost so far, which their holds cover too.
pub(super) fn available_in(
    account: AccountId,
    wallet: &Wallet,
    currency: &Currency,
    running: &[Charge],
    at: Instant,
) -> Result<Amount> {
    let funds = wallet.funds(currency, None, at)?.unwrap_or_default();
    if funds.held == Amount::ZERO {
        return Ok(funds.available);
    }
    let accrued = Amount::sum(
        running
            .iter()
            .filter(|run| run.account == account && run.currency == *currency)
            .map(|run| run.amount),
    )?;
    Ok(funds.available.plus(accrued.min(funds.held))?)
}

/// Measures a department's current budgets: the charges to their parts at any depth, against all that they
/// received.
async fn of_budgets<'a>(
    read: &Read,
    department_accounts: &'a [Account],
    mut budgets: Vec<Pot>,
    parts: &[Pot],
    spent: &HashMap<AllocationId, Amount>,
    at: Instant,
) -> Result<Vec<Measured<'a>>> {
    if budgets.is_empty() {
        return Ok(Vec::new());
    }
    let mut children: HashMap<AllocationId, HashMap<AllocationId, &Pot>> = HashMap::new();
    for (parent, part) in parts.iter().filter_map(|part| Some((part.allocation.kind.parent()?, part))) {
        children.entry(parent).or_default().insert(part.allocation.id, part);
    }
    let moved = allocations::net_moved(read, &[&budgets[..], parts].concat()).await?;
    let mut spending: HashMap<(AccountId, Currency), BTreeSet<AccountId>> = HashMap::new();
    for budget in &mut budgets {
        let (mut family, mut next) = (vec![&*budget], 0);
        while let Some(pot) = family.get(next) {
            family.extend(children.get(&pot.allocation.id).into_iter().flat_map(HashMap::values));
            next += 1;
        }
        // What moves within the family cancels out.
        let received = Amount::sum(family.iter().filter_map(|pot| moved.get(&pot.allocation.id)).copied())?
            .plus(budget.allocation.amount)?;
        let charged = Amount::sum(family.iter().filter_map(|pot| spent.get(&pot.allocation.id)).copied())?;
        let holders =
            family.iter().filter(|pot| pot.allocation.in_force(at)).map(|pot| pot.allocation.account);
        spending
            .entry((budget.allocation.account, budget.allocation.currency.clone()))
            .or_default()
            .extend(holders);
        (budget.spent, budget.remaining) = (charged, received.minus(charged)?);
    }
    let mut measured = Vec::new();
    for department in department_accounts {
        for ((_, currency), holders) in spending.extract_if(|(account, _), _| *account == department.id) {
            let own = budgets
                .iter()
                .filter(|pot| pot.allocation.account == department.id && pot.allocation.currency == currency);
            measured.extend(Standing::of(own, at)?.map(|standing| {
                let left = Some(standing.remaining);
                (department, standing, left, holders)
            }));
        }
    }
    measured.sort_by_key(|(department, standing, ..)| {
        (department.id, !standing.currency.is_su(), standing.currency.clone())
    });
    Ok(measured)
}

/// Measures a pair's two accounts together, against the quarter's allotment and the month's share.
fn of_pair(
    read: &Read,
    account: &Account,
    position: &ledger::Position,
    moved: &Moved,
    at: Instant,
) -> Result<Vec<Standing>> {
    let Some(pair) =
        account.terms.pair.as_ref().filter(|pair| pair.normal == account.id && pair.period().contains(at))
    else {
        return Ok(Vec::new());
    };
    let (calendar, month) = (read.calendar(), read.calendar().month_of(at));
    let pots: Vec<&Pot> = [pair.normal, pair.high]
        .into_iter()
        .filter_map(|id| position.wallets.get(&id))
        .flat_map(|wallet| &wallet.pots)
        .filter(|pot| pot.allocation.kind.is_of_pair())
        .filter(|pot| pot.allocation.in_force(at))
        .collect();
    let allocations: Vec<_> = pots.iter().map(|pot| pot.allocation.id).collect();
    if pair.allotment(month.quarter(), calendar, &read.centre.policy)? == Amount::ZERO {
        return Ok(Vec::new());
    }
    let allocated = Allocated::of_pair(read, pair, month.quarter(), moved)?;
    let of_month =
        month.quarter().months().into_iter().zip(allocated.months).find(|(each, _)| *each == month);
    let of_month = of_month.filter(|(_, share)| *share > Amount::ZERO);
    let spans = std::iter::once((Span::Quarter, calendar.quarter(month.quarter()), allocated.quarter))
        .chain(of_month.map(|(_, share)| (Span::Month, calendar.month(month), share)));
    let mut standings = Vec::new();
    for (span, whole, granted) in spans {
        let period = whole.overlap(pair.period()).unwrap_or(whole);
        let charges = allocations.iter().filter_map(|id| position.charges.get(id)).flatten();
        let spent = Amount::sum(charges.filter(|(day, _)| *day >= period.start).map(|(_, amount)| *amount))?;
        let mut standing = Standing {
            allocations: allocations.clone(),
            ..Standing::over(span, period, at, granted, spent)?
        };
        // What is really left includes what was carried into the quarter.
        if span == Span::Quarter {
            standing.remaining = Amount::sum(pots.iter().map(|pot| pot.remaining))?;
        }
        standings.push(standing);
    }
    Ok(standings)
}
