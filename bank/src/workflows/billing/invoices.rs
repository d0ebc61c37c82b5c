//! Invoices that have been issued. They are read from their own rows alone, so nothing later changes one.

use bursar_domain::{AccountId, Amount, Currency, Instant, Period};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use sea_orm::ColumnTrait;
use sea_orm::sea_query::Expr;
use serde::{Deserialize, Serialize};

use crate::store::db::from_json;
use crate::store::entities::invoice;
use crate::tables::table::Link;
use crate::tables::{ExactQuantity, InvoiceRow, Linked, Report};
use crate::{Error, Read, Result};

pub struct Invoice {
    pub number: i64,
    pub currency: Currency,
    pub period: Period,
    pub issued_at: Instant,
    pub content: InvoiceContent,
    pub(super) department: AccountId,
}

#[derive(Serialize, Deserialize)]
pub struct InvoiceContent {
    pub centre: String,
    pub department: String,
    pub cost_centre: Option<String>,
    pub(crate) lines: Vec<InvoiceLine>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct InvoiceLine {
    pub account: String,
    pub title: Option<String>,
    /// This is `None` for an adjustment of periods that were invoiced before.
    pub runs: Option<i64>,
    /// The amount is rounded to the currency's smallest coin.
    pub amount: Amount,
}

/// Loads the matching invoices that the actor may see, the latest first.
#[boxed]
pub(crate) async fn select_invoices(read: &Read, condition: Option<Expr>) -> Result<Vec<Invoice>> {
    let visible =
        read.select::<invoice::Entity>().within(&read.scope(), invoice::Column::DepartmentAccountId);
    let rows = visible.filter_some(condition).order_by_desc(invoice::Column::Id).all().await?;
    let invoice = |row: invoice::Model| {
        Ok(Invoice {
            number: row.id,
            department: row.department_account_id,
            currency: row.currency,
            period: Period { start: row.starts_at, end: row.ends_at },
            issued_at: row.issued_at,
            content: from_json(&row.content)?,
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
    pub fn total(&self) -> Result<Amount> {
        Ok(Amount::sum(self.content.lines.iter().map(|line| line.amount))?)
    }

    /// Returns the invoice's first day, last day and day of issue.
    pub fn days(&self, read: &Read) -> [Date; 3] {
        [self.period.start, self.period.last_second(), self.issued_at].map(|at| read.calendar().day_of(at))
    }

    pub(crate) fn report(read: &Read, invoices: &[Self]) -> Result<Report<InvoiceRow>> {
        let mut report = Report::new("Invoices", read.calendar());
        for invoice in invoices {
            let (Self { number, currency, content, .. }, [from, through, issued_on]) =
                (invoice, invoice.days(read));
            report.rows.push(InvoiceRow {
                invoice: Linked::new(*number, Link::Invoice(*number)),
                department: content.department.clone(),
                cost_centre: content.cost_centre.clone(),
                from,
                through,
                total: ExactQuantity::new(invoice.total()?, currency),
                currency: currency.clone(),
                issued_on,
            });
        }
        Ok(report)
    }
}
