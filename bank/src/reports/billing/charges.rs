//! What is billable in a month, and the months that are ready to invoice.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Target};
use bursar_domain::{AccountId, Amount, Currency, Month, Name};
use bursar_macros::use_case;
use rust_decimal::Decimal;

use crate::books::billable::{self, Meter};
use crate::books::ledger;
use crate::directory::accounts::{self, Account};
use crate::tables::table::Cell;
use crate::tables::{ExactQuantity, Linked, Report, Row};
use crate::workflows::billing::{self, Adjustment, Draft, Line};
use crate::{Error, Read, Result, row};

/// What a project is billed in a month for one fund code, item and price.
#[derive(Row)]
pub struct ChargeRow {
    #[row("Project")]
    pub project: Linked,
    #[row("Fund code")]
    pub fund_code: Option<String>,
    /// A currency such as SU, `jobs` for a rate card in money, `subsidy`, or a file system, whose quantity is in TB-months.
    #[row("Item")]
    pub item: String,
    #[row("Quantity")]
    pub quantity: Decimal,
    #[row("Unit price")]
    pub unit_price: Decimal,
    #[row("Amount")]
    pub amount: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
}

/// A quantity has up to four decimal places, since a second of one core is 0.0003 SU.
pub(crate) fn quantity(amount: Amount) -> Decimal {
    (Decimal::from(amount.steps()) / Decimal::from(Amount::STEPS_PER_UNIT)).round_dp(4)
}

/// An officer does not see what another department paid before the project came to theirs.
pub(crate) fn may_see_bill(read: &Read, account: AccountId, payer: AccountId) -> bool {
    read.actor().may(Permission::Manage, Target::Account(account))
        || read.actor().may(Permission::ViewBilling, Target::Account(payer))
}

/// Lists what is billable in a month, by default this one, whether or not it has been invoiced.
#[use_case]
pub async fn charges(read: &Read, month: Option<&str>, project: Option<&str>) -> Result<Report<ChargeRow>> {
    let month =
        month.map(str::parse::<Month>).transpose().map_err(|cause| Error::in_field("month", cause))?;
    let (month, allowed) =
        (month.unwrap_or(read.calendar().month_of(read.now)), read.actor().scope(Permission::ViewBilling));
    let mut accounts = accounts::within(read, &accounts::scope_of_project(read, project).await?).await?;
    accounts.retain(|account| allowed.contains(account.id));
    let mains: HashMap<_, &str> = accounts
        .iter()
        .filter(|each| each.is_main())
        .map(|each| (each.project_id, each.name.as_str()))
        .collect();
    let names: HashMap<_, &str> = accounts
        .iter()
        .map(|each| (each.id, mains.get(&each.project_id).copied().unwrap_or(&each.name)))
        .collect();
    let (mut sums, mut totals) = (BTreeMap::<_, [Amount; 2]>::new(), BTreeMap::<Currency, Amount>::new());
    let mut lines = billing::due_lines(read, &accounts, read.calendar().month(month)).await?;
    lines.retain(|line| may_see_bill(read, line.whole.account, line.payer));
    for Line { whole, fund_code, quantity, amount, .. } in lines {
        let (name, total) = (names[&whole.account], totals.entry(whole.money.clone()).or_default());
        *total = total.plus(amount)?;
        let sum = sums
            .entry((Name::key_of(name), name, fund_code, whole.item, whole.unit_price, whole.money))
            .or_default();
        *sum = [sum[0].plus(quantity)?, sum[1].plus(amount)?];
    }
    let mut report = Report::new(&format!("Billable in {}", month.in_words()), read.calendar());
    for ((_, name, fund_code, item, unit_price, currency), [used, amount]) in sums {
        let amount = ExactQuantity::new(amount, &currency);
        report.rows.push(ChargeRow {
            project: Linked::project(name),
            fund_code,
            item,
            quantity: quantity(used),
            unit_price,
            amount,
            currency,
        });
    }
    // One project's page does not show the first column.
    let label = |column: usize| if (column == 0) == project.is_none() { "Total" } else { "" };
    report.footer.extend(totals.iter().map(|(money, total)| {
        row![label(0), label(1), "", "", "", Cell::exact(*total, money), money.as_str()]
    }));
    Ok(report)
}

/// Returns where a project stands this month, if it pays as it goes today.
#[use_case]
pub async fn meter(read: &Read, main: &Account) -> Result<Option<Meter>> {
    read.require(Permission::ViewBilling, Target::Account(main.id))?;
    let own = std::slice::from_ref(main);
    Ok(billable::meters(read, own, &ledger::live_wallets(read, own).await?, read.now).await?.remove(&main.id))
}

/// A month that has ended and has charges that are on no invoice.
#[derive(Row)]
pub struct DraftRow {
    #[row("Month")]
    pub period: Month,
    #[row("Invoices")]
    pub invoices: usize,
    #[row("Total")]
    pub total: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
}

#[use_case]
pub async fn drafts(read: &Read) -> Result<Report<DraftRow>> {
    let mut report = Report::new("Drafts that are ready to issue", read.calendar());
    for Draft { month, money, payers, total } in billing::drafts(read).await? {
        report.rows.push(DraftRow {
            period: month,
            invoices: payers.len(),
            total: ExactQuantity::new(total, &money),
            currency: money,
        });
    }
    Ok(report)
}

/// A change to a month that has been invoiced or locked. It goes on the payer's next invoice.
#[derive(Row)]
pub struct AdjustmentRow {
    #[row("Billed to")]
    pub payer: String,
    #[row("Project")]
    pub account: Linked,
    #[row("Month")]
    pub month: Month,
    /// This is 0 if only the fund codes have changed.
    #[row("Amount")]
    pub amount: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
}

#[use_case]
pub async fn adjustments(read: &Read) -> Result<Report<AdjustmentRow>> {
    let mut report = Report::new("Adjustments for the next invoices", read.calendar());
    for Adjustment { payer, account, month, money, amount } in billing::adjustments(read).await? {
        report.rows.push(AdjustmentRow {
            payer,
            account: Linked::project(&account),
            month,
            amount: ExactQuantity::new(amount, &money),
            currency: money,
        });
    }
    Ok(report)
}
