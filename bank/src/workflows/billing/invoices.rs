//! Invoices that have been issued. They are read from their own rows alone, so nothing later changes one.

use bursar_domain::{AccountId, Amount, Currency, Instant, Period};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::store::db::{Sql, from_json};
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::{Error, Read, Result, row};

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
    pub(super) lines: Vec<InvoiceLine>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct InvoiceLine {
    pub account: String,
    pub title: Option<String>,
    /// `None` for an adjustment of periods that were invoiced before.
    pub runs: Option<i64>,
    /// Rounded to the currency's smallest coin.
    pub amount: Amount,
}

/// The latest first.
#[boxed]
pub(crate) async fn select_invoices(read: &Read, condition: Sql) -> Result<Vec<Invoice>> {
    let query = sql!(
        "SELECT id, department_account_id, currency, starts_at, ends_at, issued_at, content FROM invoices WHERE centre_id = ?",
        read.centre.id
    );
    let invoice = |(number, department, currency, start, end, issued_at, content): (
        i64,
        AccountId,
        Currency,
        Instant,
        Instant,
        Instant,
        String,
    )| {
        Ok(Invoice {
            number,
            department,
            currency,
            period: Period { start, end },
            issued_at,
            content: from_json(&content)?,
        })
    };
    let query =
        query.within(&read.scope(), "department_account_id").then(condition).then(sql!("ORDER BY id DESC"));
    query.values(read.db()).await?.into_iter().map(invoice).collect()
}

#[use_case]
pub async fn invoice(read: &Read, number: &str) -> Result<Invoice> {
    select_invoices(read, sql!("AND id = ?", number.parse::<i64>().unwrap_or(0)))
        .await?
        .pop()
        .ok_or_else(Error::no_such_page)
}

pub(crate) fn invoice_table(read: &Read, invoices: &[Invoice]) -> Result<Table> {
    let columns = [
        ("invoice", "Invoice", Kind::Text),
        ("department", "Department", Kind::Text),
        ("cost_centre", "Cost centre", Kind::Text),
        ("from", "From", Kind::Time),
        ("through", "Through", Kind::Time),
        ("total", "Total", Kind::Number),
        ("currency", "Currency", Kind::Text),
        ("issued_on", "Issued", Kind::Time),
    ];
    let mut table = Table::new("Invoices", read.calendar(), columns);
    for invoice in invoices {
        let Invoice { number, currency, content, .. } = invoice;
        let (number, total) =
            (Cell::from(*number).leading_to(Link::Invoice(*number)), Cell::exact(invoice.total()?, currency));
        let [from, through, issued] = invoice.days(read);
        table.rows.push(row![
            number,
            content.department.as_str(),
            content.cost_centre.clone(),
            from,
            through,
            total,
            currency.as_str(),
            issued
        ]);
    }
    Ok(table)
}

impl Invoice {
    pub fn total(&self) -> Result<Amount> {
        Ok(Amount::sum(self.content.lines.iter().map(|line| line.amount))?)
    }

    /// Its first, its last, and that of its issue.
    pub fn days(&self, read: &Read) -> [Date; 3] {
        [self.period.start, self.period.last_second(), self.issued_at].map(|at| read.calendar().day_of(at))
    }

    /// Each row repeats the heading, so that a download stands by itself.
    pub fn table(&self, read: &Read) -> Result<Table> {
        let columns = [
            ("invoice", "Invoice", Kind::Text),
            ("department", "Department", Kind::Text),
            ("cost_centre", "Cost centre", Kind::Text),
            ("from", "From", Kind::Time),
            ("through", "Through", Kind::Time),
            ("account", "Project", Kind::Text),
            ("description", "For", Kind::Prose),
            ("runs", "Jobs", Kind::Number),
            ("amount", "Amount", Kind::Number),
            ("currency", "Currency", Kind::Text),
        ];
        let mut table = Table::new("Charges", read.calendar(), columns);
        let (InvoiceContent { department, cost_centre, lines, .. }, [from, through, _]) =
            (&self.content, self.days(read));
        let head = row![self.number, department.as_str(), cost_centre.clone(), from, through];
        let mut rows = lines.iter().map(|InvoiceLine { account, title, runs, amount }| {
            let description =
                runs.map_or("Prior-period adjustment", |_| title.as_deref().unwrap_or("Computing time"));
            row![
                account.as_str(),
                description,
                *runs,
                Cell::exact(*amount, &self.currency),
                self.currency.as_str()
            ]
        });
        table.rows.extend(rows.by_ref().map(|cells| [head.clone(), cells].concat()));
        table
            .footer
            .push([head, row!["Total", "", "", Cell::exact(self.total()?, &self.currency), ""]].concat());
        Ok(table)
    }
}
