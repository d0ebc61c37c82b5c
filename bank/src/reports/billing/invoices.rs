//! Lists of invoices, their lines, and the locks on the books.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Currency, Instant, Month};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;
use sea_orm::ColumnTrait;

use super::charges::{may_see_bill, quantity};
use crate::books::locks;
use crate::directory::accounts::{self, Account};
use crate::store::entities::{invoice, invoiced_charge};
use crate::tables::table::{Cell, Link};
use crate::tables::{ExactQuantity, InvoiceRow, Linked, Report, Row};
use crate::workflows::billing::{self, Invoice, InvoiceLine};
use crate::{Read, Result, row};

/// Lists the invoices of one payer, or of all that the actor may see.
#[use_case]
pub async fn invoices(read: &Read, payer: Option<&str>) -> Result<Report<InvoiceRow>> {
    let of_payer = match payer {
        Some(name) => Some(invoice::Column::PayerId.eq(accounts::find(read, name).await?.id)),
        None => None,
    };
    Invoice::report(read, &billing::select_invoices(read, of_payer).await?)
}

/// A line of an invoice. Each line repeats the invoice's heading, so that a download is complete by itself.
#[derive(Row)]
pub struct InvoiceLineRow {
    #[row("Invoice", text)]
    pub invoice: Linked<i64>,
    /// The department, or a project that had none.
    #[row("Billed to")]
    pub department: String,
    #[row("Cost centre")]
    pub cost_centre: Option<String>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Project")]
    pub account: String,
    #[row("For", prose)]
    pub description: String,
    /// The number of all the project's jobs in the month. This is null for an adjustment of an earlier month.
    #[row("Jobs")]
    pub runs: Option<i64>,
    /// The month in which the jobs started.
    #[row("Month")]
    pub month: Option<Month>,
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
    /// Why an earlier month is adjusted.
    #[row("Reason", prose)]
    pub reason: Option<String>,
}

fn line_row(read: &Read, invoice: &Invoice, line: &InvoiceLine) -> InvoiceLineRow {
    let (Invoice { number, currency, content, .. }, [from, through, _]) = (invoice, invoice.days(read));
    let is_visible = read.actor().may(Permission::ViewBilling, Target::Account(invoice.payer));
    InvoiceLineRow {
        invoice: Linked { value: *number, link: is_visible.then_some(Link::Invoice(*number)) },
        department: content.payer.clone(),
        cost_centre: content.cost_centre.clone(),
        from,
        through,
        account: line.account.clone(),
        description: line.description().into(),
        runs: line.runs,
        amount: ExactQuantity::new(line.amount, currency),
        currency: currency.clone(),
        month: line.month.map(Month::of),
        fund_code: line.fund_code.clone(),
        item: line.item.clone(),
        quantity: quantity(line.quantity()),
        unit_price: line.unit_price(),
        reason: line.reason.clone(),
    }
}

pub fn invoice_lines(read: &Read, invoice: &Invoice) -> Result<Report<InvoiceLineRow>> {
    let mut report = lines_of_all(read, std::slice::from_ref(invoice));
    let total = Cell::exact(invoice.total()?, &invoice.currency);
    report
        .footer
        .push([vec![Cell::EMPTY; 5], row!["Total"], vec![Cell::EMPTY; 7], row![total, "", ""]].concat());
    Ok(report)
}

#[use_case]
pub async fn is_to_department(read: &Read, invoice: &Invoice) -> Result<bool> {
    Ok(accounts::by_id(read, invoice.payer).await?.holder == accounts::Holder::Department)
}

pub fn lines_of_all(read: &Read, invoices: &[Invoice]) -> Report<InvoiceLineRow> {
    let mut report = Report::new("Charges", read.calendar());
    report.rows.extend(
        invoices
            .iter()
            .flat_map(|invoice| invoice.content.lines.iter().map(|line| line_row(read, invoice, line))),
    );
    report
}

/// Lists a project's own lines of all invoices and credit notes, whoever paid, the latest first.
#[use_case]
pub async fn invoiced_to_project(read: &Read, main: &Account) -> Result<Report<InvoiceLineRow>> {
    read.require(Permission::ViewBilling, Target::Account(main.id))?;
    let (own, mut report) =
        (accounts::with_siblings(read, main).await?, Report::new("Invoiced", read.calendar()));
    let billed = read
        .select::<invoiced_charge::Entity>()
        .within(&accounts::scope_over(&own), invoiced_charge::Column::AccountId);
    let numbers: Vec<i64> = billed.distinct().values([invoiced_charge::Column::InvoiceId]).await?;
    let is_own = |line: &&InvoiceLine| {
        own.iter().any(|each| line.account_id.map_or(line.account == each.name, |id| id == each.id))
    };
    for invoice in billing::select_invoices_of_anyone(read, Some(invoice::Column::Id.is_in(numbers))).await? {
        if may_see_bill(read, main.id, invoice.payer) {
            report.rows.extend(
                invoice.content.lines.iter().filter(is_own).map(|line| line_row(read, &invoice, line)),
            );
        }
    }
    Ok(report)
}

/// A lock of the books, after which the statements up to its day no longer change.
#[derive(Row)]
pub struct LockRow {
    #[row("Locked up to and including")]
    pub through: Date,
    #[row("Locked on")]
    pub locked_at: Instant,
}

/// Lists the locks, the latest first. Anyone who reads a statement may see them.
#[use_case]
pub async fn locks(read: &Read) -> Result<Report<LockRow>> {
    let mut report = Report::new("Locked books", read.calendar());
    for lock in locks::locks(read).await?.iter().rev() {
        let through = read.calendar().last_day_before(lock.ends_at);
        report.rows.push(LockRow { through, locked_at: lock.locked_at });
    }
    Ok(report)
}
