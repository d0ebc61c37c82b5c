//! The journal for a finance system. Each invoice debits its lines' accounts, and credits the centre with their sum.

use bursar_domain::billing::{JournalColumn, JournalValue};
use bursar_domain::{Amount, Month};
use bursar_macros::use_case;
use sea_orm::{ColumnTrait, ExprTrait};
use std::collections::BTreeMap;

use crate::store::entities::invoice::Column::IssuedAt;
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::tables::{AnyValue, Field, RowType};
use crate::workflows::billing::{self, Invoice, InvoiceLine};
use crate::{Read, Result};

const USUAL_REVENUE_ACCOUNT: &str = "revenue";

pub const JOURNAL_ROW: &RowType = &RowType {
    patterns: &[Field::of::<AnyValue>("^.+$", "A column that the centre has chosen")],
    ..RowType::new(
        "JournalRow",
        "A debit or credit of the journal. Its keys are the headings that the centre has chosen.",
        &[],
    )
};

/// Lists the postings of the invoices and credit notes that were issued on some days.
#[use_case]
pub async fn journal(read: &Read, from: Option<&str>, through: Option<&str>) -> Result<Table> {
    read.require_admin()?;
    let (days, chosen) = (read.days(from, through)?, &read.centre.billing.journal);
    let columns = if chosen.is_empty() { JournalColumn::usual() } else { chosen.clone() };
    let kind = |column: &JournalColumn| match column.value {
        JournalValue::Debit | JournalValue::Credit | JournalValue::Amount => Kind::Number,
        _ => Kind::Text,
    };
    let mut table = Table::new(
        "Journal",
        read.calendar(),
        columns.iter().map(|each| (each.heading.as_str(), each.heading.as_str(), kind(each))),
    );
    let issued = ColumnTrait::gte(&IssuedAt, days.start).and(ColumnTrait::lt(&IssuedAt, days.end));
    for invoice in billing::select_invoices(read, Some(issued)).await?.iter().rev() {
        let mut by_month: BTreeMap<Month, Amount> = BTreeMap::new();
        let mut postings = Vec::new();
        for line in &invoice.content.lines {
            let month = line.month.map_or(read.calendar().month_of(invoice.period.start), Month::of);
            let credit = by_month.entry(month).or_default();
            *credit = credit.minus(line.amount)?;
            postings.push((Some(line), month, line.amount));
        }
        postings.extend(by_month.into_iter().map(|(month, amount)| (None, month, amount)));
        for posting in postings.into_iter().filter(|(.., amount)| *amount != Amount::ZERO) {
            table.rows.push(
                columns
                    .iter()
                    .map(|column| cell(read, &column.value, invoice, posting))
                    .collect::<Result<_>>()?,
            );
        }
    }
    Ok(table)
}

/// With no line, the posting is the centre's side of the invoice.
fn cell(
    read: &Read,
    value: &JournalValue,
    invoice: &Invoice,
    (line, month, amount): (Option<&InvoiceLine>, Month, Amount),
) -> Result<Cell> {
    let content = &invoice.content;
    // A plain number keeps a download's headings just as the centre has chosen them.
    let money = |amount: Amount| Cell::from(Value::Decimal(amount.plain().parse().unwrap_or_default()));
    let side = |amount: Amount| if amount > Amount::ZERO { money(amount) } else { Cell::EMPTY };
    Ok(match value {
        JournalValue::Date => read.calendar().day_of(invoice.issued_at).into(),
        JournalValue::Invoice => invoice.number.to_string().into(),
        JournalValue::Month => month.to_string().into(),
        JournalValue::Account => match line {
            Some(line) => line
                .fund_code
                .as_ref()
                .or(content.cost_centre.as_ref())
                .unwrap_or(&content.payer)
                .as_str()
                .into(),
            None => read.centre.billing.revenue_account.as_deref().unwrap_or(USUAL_REVENUE_ACCOUNT).into(),
        },
        JournalValue::FundCode => line.and_then(|line| line.fund_code.clone()).into(),
        JournalValue::CostCentre => line.and(content.cost_centre.clone()).into(),
        JournalValue::Payer => content.payer.as_str().into(),
        JournalValue::Project => line.map(|line| line.account.as_str()).into(),
        JournalValue::Description => line
            .map_or(invoice.title(), |line| {
                format!("{}: {}, {}, {month}", invoice.title(), line.account, line.item)
            })
            .into(),
        JournalValue::Debit => side(amount),
        JournalValue::Credit => side(amount.negated()?),
        JournalValue::Amount => money(amount),
        JournalValue::Currency => invoice.currency.as_str().into(),
        JournalValue::Text(text) => text.as_str().into(),
    })
}
