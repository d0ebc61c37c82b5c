//! What is due: billable charges as the lines of invoices, rounded, and each with its payer.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::billing::{Price, apportion};
use bursar_domain::books::Charge;
use bursar_domain::{AccountId, Amount, Calendar, Currency, DepartmentId, Instant, Month, Period, ProjectId};
use bursar_macros::boxed;
use jiff::ToSpan;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::invoiced::Invoiced;
use crate::books::ledger::Overage;
use crate::books::{billable, charges, ledger};
use crate::directory::accounts::{self, Account};
use crate::directory::{currencies, departments};
use crate::tables::sheet;
use crate::{Read, Result};

/// The item of what a rate card in money charges. Its quantity is that money, at a price of 1.
pub(super) const JOBS: &str = "jobs";
const SUBSIDY: &str = "subsidy";

/// Whether an item that is neither a currency nor a file system has this name.
pub(crate) fn is_other_item(name: &str) -> bool {
    [JOBS, SUBSIDY].contains(&name)
}

/// What is rounded as one whole, before it is split between payers and fund codes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Whole {
    pub account: AccountId,
    pub month: Month,
    pub money: Currency,
    pub item: String,
    pub unit_price: Decimal,
}

#[derive(Debug, Clone)]
pub(crate) struct Line {
    pub whole: Whole,
    pub payer: AccountId,
    pub fund_code: Option<String>,
    pub quantity: Amount,
    pub amount: Amount,
}

/// Knows who pays for each account's days.
pub(super) struct Payers<'a> {
    pub accounts: HashMap<AccountId, &'a Account>,
    mains: HashMap<ProjectId, &'a Account>,
    departments: HashMap<DepartmentId, Account>,
    invoiced: &'a Invoiced,
    calendar: &'a Calendar,
}

impl<'a> Payers<'a> {
    /// The accounts must be all those of their projects.
    pub(super) async fn load(
        read: &'a Read,
        accounts: &'a [Account],
        invoiced: &'a Invoiced,
    ) -> Result<Self> {
        Ok(Self {
            accounts: accounts.iter().map(|account| (account.id, account)).collect(),
            mains: accounts
                .iter()
                .filter(|each| each.is_main())
                .filter_map(|main| Some((main.project_id?, main)))
                .collect(),
            departments: departments::accounts_of_all(read).await?,
            invoiced,
            calendar: read.calendar(),
        })
    }

    pub(super) fn main_of(&self, account: AccountId) -> &'a Account {
        let own = self.accounts[&account];
        own.project_id.and_then(|project| self.mains.get(&project).copied()).unwrap_or(own)
    }

    /// A day that has been invoiced stays with whoever paid. Any other is the department's, or else the project's own.
    fn of(&self, account: AccountId, money: &Currency, day: Instant) -> AccountId {
        let main = self.main_of(account);
        let department = || Some(self.departments.get(&main.department_at(day)?)?.id);
        self.invoiced.payer(account, money, self.calendar.day_of(day)).or_else(department).unwrap_or(main.id)
    }

    /// Cuts a month where the payer or the fund codes may change.
    pub(super) fn stretches(&self, account: AccountId, month: Month) -> Vec<Period> {
        let main = self.main_of(account);
        let codes =
            main.terms.billing.fund_codes.all().iter().flat_map(|code| [code.period.start, code.period.end]);
        let invoiced = self.invoiced.changes(account, month).map(|day| self.calendar.start_of(day));
        self.calendar.month(month).cut_at(main.former_departments.changes().chain(codes).chain(invoiced))
    }

    /// Returns a bit for each day of the line's month that is its payer's.
    pub(super) fn days_of(&self, line: &Line) -> i64 {
        let Whole { account, month, money, .. } = &line.whole;
        let days = month.first_day().series(1.day()).take_while(|day| *day <= month.last_day());
        let own = days.filter(|day| self.of(*account, money, self.calendar.start_of(*day)) == line.payer);
        own.map(Invoiced::bit).sum()
    }
}

/// Works out the lines of some whole months. The accounts must be all those of their projects.
#[boxed]
pub(crate) async fn due_lines(read: &Read, accounts: &[Account], period: Period) -> Result<Vec<Line>> {
    let invoiced = Invoiced::load(read, &accounts::scope_over(accounts), period).await?;
    due(read, accounts, &Payers::load(read, accounts, &invoiced).await?, period).await
}

pub(super) async fn due(
    read: &Read,
    accounts: &[Account],
    payers: &Payers<'_>,
    period: Period,
) -> Result<Vec<Line>> {
    let mut bill = Bill::new(payers);
    for (day, whole, quantity) in daily(read, accounts, period).await? {
        bill.add(whole, day, quantity)?;
    }
    super::storage::add_to(&mut bill, read, accounts, period).await?;
    bill.lines()
}

/// Each payer's and fund code's quantity of one whole.
#[derive(Default)]
struct Shares<'a> {
    parts: BTreeMap<(AccountId, Option<&'a str>), Amount>,
    /// The cost, where that can be worked out more exactly than from the quantity.
    cost: Option<Amount>,
}

/// Billable quantities, while they are shared out between payers and fund codes.
pub(super) struct Bill<'a> {
    pub payers: &'a Payers<'a>,
    wholes: BTreeMap<Whole, Shares<'a>>,
}

impl<'a> Bill<'a> {
    pub(super) fn new(payers: &'a Payers<'a>) -> Self {
        Self { payers, wholes: BTreeMap::new() }
    }

    /// Adds a quantity for whoever pays on a day.
    pub(super) fn add(&mut self, whole: Whole, day: Instant, quantity: Amount) -> Result<()> {
        let payer = self.payers.of(whole.account, &whole.money, day);
        let codes = self.payers.main_of(whole.account).terms.billing.fund_codes.paying(day);
        let mut shares: Vec<_> =
            codes.into_iter().map(|each| (Some(each.code.as_str()), each.percent)).collect();
        shares.extend(shares.is_empty().then_some((None, Decimal::ONE_HUNDRED)));
        let (parts, mut percent, mut shared) =
            (&mut self.wholes.entry(whole).or_default().parts, Decimal::ZERO, Amount::ZERO);
        for (code, own) in shares {
            // Rounding the running total makes the shares add up to the quantity exactly.
            percent += own;
            let so_far =
                quantity.prorated((percent * Decimal::ONE_HUNDRED).to_i64().unwrap_or_default(), 10_000)?;
            let part = parts.entry((payer, code)).or_default();
            (*part, shared) = (part.plus(so_far.minus(shared)?)?, so_far);
        }
        Ok(())
    }

    pub(super) fn set_cost(&mut self, whole: &Whole, cost: Amount) {
        self.wholes.get_mut(whole).into_iter().for_each(|own| own.cost = Some(cost));
    }

    pub(super) fn lines(self) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        for (whole, Shares { parts, cost }) in self.wholes {
            let (places, quantities) = (whole.places(), Vec::from_iter(parts.values().copied()));
            let total = match cost {
                Some(cost) => cost,
                None => {
                    Price::cost_to_places(Amount::sum(quantities.iter().copied())?, whole.unit_price, places)?
                }
            };
            for (((payer, code), quantity), amount) in
                parts.into_iter().zip(apportion(total, places, &quantities)?)
            {
                lines.push(Line {
                    whole: whole.clone(),
                    payer,
                    fund_code: code.map(str::to_owned),
                    quantity,
                    amount,
                });
            }
        }
        Ok(lines)
    }
}

impl Whole {
    /// The decimal places of its money's smallest coin.
    pub(super) fn places(&self) -> u32 {
        sheet::money_places(&self.money).unwrap_or(2)
    }
}

/// Lists each day's billable quantities.
async fn daily(read: &Read, accounts: &[Account], period: Period) -> Result<Vec<(Instant, Whole, Amount)>> {
    let (scope, mut all) = (accounts::scope_over(accounts), Vec::new());
    let mut add = |account, day, money, item: &str, unit_price, quantity| {
        let whole =
            Whole { account, month: read.calendar().month_of(day), money, item: item.to_owned(), unit_price };
        all.extend((quantity != Amount::ZERO).then_some((day, whole, quantity)));
    };
    for Overage { account, day, quantity, price } in ledger::overage(read, accounts, period).await? {
        add(account, day, price.money, price.currency.as_str(), price.each, quantity);
    }
    for money in currencies::money_currencies(read).await? {
        for Charge { account, at, amount, .. } in charges::daily_in(read, &scope, &money, period).await? {
            add(account, at, money.clone(), JOBS, Decimal::ONE, amount);
        }
    }
    for Charge { account, at, amount, currency, .. } in billable::subsidised(read, &scope, period).await? {
        add(account, at, currency, SUBSIDY, Decimal::ONE, amount.negated()?);
    }
    Ok(all)
}
