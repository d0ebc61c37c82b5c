//! Invoices and credit notes that have been issued. They are read from their own rows alone, so nothing later changes one.

use std::collections::HashMap;

use bursar_domain::access::{Permission, Scope};
use bursar_domain::{AccountId, Amount, Currency, Instant, Period};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use rust_decimal::Decimal;
use sea_orm::ColumnTrait;
use sea_orm::sea_query::Expr;
use serde::{Deserialize, Serialize};

use super::lines::JOBS;
use crate::store::db::{from_json, to_json};
use crate::store::entities::{invoice, invoiced_charge};
use crate::tables::table::Link;
use crate::tables::{ExactQuantity, InvoiceRow, Linked, Omittable, Report};
use crate::{Change, Error, Read, Result, Write};

pub struct Invoice {
    pub number: i64,
    pub currency: Currency,
    pub period: Period,
    pub issued_at: Instant,
    pub content: InvoiceContent,
    /// A credit note has the number of the invoice that it cancels.
    pub cancels: Option<i64>,
    pub cancelled_by: Option<i64>,
    pub(crate) payer: AccountId,
}

/// The invoices of version 0.1.0 lack the optional fields.
#[derive(Clone, Serialize, Deserialize)]
pub struct InvoiceContent {
    pub centre: String,
    pub address: Option<String>,
    pub terms: Option<String>,
    /// The name of the payer's account.
    #[serde(rename = "department")]
    pub payer: String,
    /// The PI, if the payer is a project.
    pub attention: Option<String>,
    pub cost_centre: Option<String>,
    /// Why a credit note was issued.
    pub reason: Option<String>,
    pub lines: Vec<InvoiceLine>,
    /// The highest ids at the time of issue, by which a later correction finds its cause.
    pub(super) last_run: Option<i64>,
    pub(super) last_refund: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InvoiceLine {
    pub account: String,
    pub(crate) account_id: Option<AccountId>,
    pub title: Option<String>,
    /// The first day of the month in which the jobs started.
    pub month: Option<Date>,
    /// This is the number of the account's jobs in the month, or `None` for a correction.
    pub runs: Option<i64>,
    pub fund_code: Option<String>,
    #[serde(default = "jobs")]
    pub item: String,
    /// The item is a file system, and the quantity is in TB-months.
    #[serde(default)]
    pub is_storage: bool,
    pub(super) quantity: Option<Amount>,
    pub(super) unit_price: Option<Decimal>,
    /// The amount is rounded to the currency's smallest coin.
    pub amount: Amount,
    pub reason: Option<String>,
}

fn jobs() -> String {
    JOBS.into()
}

impl InvoiceLine {
    pub fn quantity(&self) -> Amount {
        self.quantity.unwrap_or(self.amount)
    }

    pub fn unit_price(&self) -> Decimal {
        self.unit_price.unwrap_or(Decimal::ONE)
    }

    pub fn description(&self) -> &str {
        match self.runs {
            None => "Prior-period adjustment",
            Some(_) if self.is_storage => "Storage, in TB-months",
            Some(_) => self.title.as_deref().unwrap_or("Computing time"),
        }
    }
}

/// Loads the matching invoices that the actor may see, the latest first.
#[boxed]
pub(crate) async fn select_invoices(read: &Read, condition: Option<Expr>) -> Result<Vec<Invoice>> {
    select(read, &read.actor().scope(Permission::ViewBilling), condition).await
}

#[boxed]
pub(crate) async fn select_invoices_of_anyone(read: &Read, condition: Option<Expr>) -> Result<Vec<Invoice>> {
    select(read, &Scope::WholeCentre, condition).await
}

async fn select(read: &Read, payers: &Scope, condition: Option<Expr>) -> Result<Vec<Invoice>> {
    use invoice::Column::{Cancels, Id, PayerId};
    let rows = read
        .select::<invoice::Entity>()
        .within(payers, PayerId)
        .filter_some(condition)
        .order_by_desc(Id)
        .all()
        .await?;
    let notes =
        read.select::<invoice::Entity>().filter(Cancels.is_not_null()).values::<(i64, i64)>([Cancels, Id]);
    let notes: HashMap<i64, i64> = notes.await?.into_iter().collect();
    let invoice = |row: invoice::Model| {
        Ok(Invoice {
            number: row.id,
            payer: row.payer_id,
            currency: row.currency,
            period: Period { start: row.starts_at, end: row.ends_at },
            issued_at: row.issued_at,
            content: from_json(&row.content)?,
            cancels: row.cancels,
            cancelled_by: notes.get(&row.id).copied(),
        })
    };
    rows.into_iter().map(invoice).collect()
}

#[use_case]
pub async fn invoice(read: &Read, number: &str) -> Result<Invoice> {
    select_invoices(read, Some(invoice::Column::Id.eq(number.parse::<i64>().unwrap_or(0))))
        .await?
        .pop()
        .ok_or_else(Error::no_such_page)
}

impl Invoice {
    pub fn kind(&self) -> &'static str {
        if self.cancels.is_some() { "Credit note" } else { "Invoice" }
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind(), self.number)
    }

    pub fn total(&self) -> Result<Amount> {
        Ok(Amount::sum(self.content.lines.iter().map(|line| line.amount))?)
    }

    /// Returns the invoice's first day, last day and day of issue.
    pub fn days(&self, read: &Read) -> [Date; 3] {
        [self.period.start, self.period.last_second(), self.issued_at].map(|at| read.calendar().day_of(at))
    }

    pub(super) async fn store(&self, write: &Write, charges: Vec<invoiced_charge::Model>) -> Result<()> {
        let row = invoice::Model {
            centre_id: write.centre.id,
            id: self.number,
            payer_id: self.payer,
            currency: self.currency.clone(),
            starts_at: self.period.start,
            ends_at: self.period.end,
            issued_at: self.issued_at,
            content: to_json(&self.content)?,
            cancels: self.cancels,
        };
        write.insert(row).await?;
        let mut change = Change::to(&self.kind().to_lowercase(), self.number, true);
        change.note(format!("{} {} to {}", self.total()?.in_units(), self.currency, self.content.payer));
        self.cancels.iter().for_each(|number| change.note(format!("cancels invoice {number}")));
        write.record(change);
        write.insert_all(charges).await
    }

    pub(crate) fn report(read: &Read, invoices: &[Self]) -> Result<Report<InvoiceRow>> {
        let mut report = Report::new("Invoices", read.calendar());
        let linked = |number| Linked::new(number, Link::Invoice(number));
        for invoice in invoices {
            let (Self { number, currency, content, .. }, [from, through, issued_on]) =
                (invoice, invoice.days(read));
            report.rows.push(InvoiceRow {
                invoice: linked(*number),
                department: content.payer.clone(),
                cost_centre: content.cost_centre.clone(),
                from,
                through,
                total: ExactQuantity::new(invoice.total()?, currency),
                currency: currency.clone(),
                issued_on,
                cancels: Omittable(Some(invoice.cancels.map(linked))),
                cancelled_by: Omittable(Some(invoice.cancelled_by.map(linked))),
            });
        }
        Ok(report)
    }
}
