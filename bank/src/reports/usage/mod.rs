//! The usage table.

mod members;
mod quarter;

use bursar_domain::{Currency, Usage};
use bursar_macros::use_case;

pub use members::by_account_and_month;
pub(crate) use members::by_member_and_month;
pub use quarter::{QuarterSummary, quarter_summary, quarters};

use crate::books::usage::{self, Grouping};
use crate::directory::{accounts, currencies};
use crate::tables::table::{Cell, Kind, Table};
use crate::{Read, Result, row};

#[derive(Debug, Clone, Copy, Default, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum By {
    #[default]
    Account,
    User,
    Month,
}

#[derive(Debug, Clone, Default)]
pub struct UsageQuery {
    pub by: By,
    pub account: Option<String>,
    pub from: Option<String>,
    pub through: Option<String>,
    pub currency: Option<String>,
}

/// Months come in order, and accounts and users by their charges.
#[use_case]
pub async fn report(read: &Read, query: &UsageQuery) -> Result<Table> {
    let currency = currencies::currency(read, query.currency.as_deref()).await?;
    let period = read.days(query.from.as_deref(), query.through.as_deref())?;
    let scope = accounts::scope_of(read, query.account.as_deref()).await?;
    let (grouping, title) = match query.by {
        By::Account => (Grouping::ACCOUNT, "Account"),
        By::User => (Grouping::USER, "User"),
        By::Month => (Grouping::MONTH, "Month"),
    };
    let mut totals = usage::totals_in(read, &scope, &currency, period, grouping).await?;
    totals.sort_by_key(|total| (total.month, std::cmp::Reverse(total.usage.charged)));
    let mut table = Table::new(
        format!("Usage by {}", query.by),
        read.calendar(),
        [
            (query.by.to_string().as_str(), title, Kind::Text),
            ("runs", "Runs", Kind::Number),
            ("core_seconds", "Core-seconds", Kind::Number),
            ("gpu_seconds", "GPU-seconds", Kind::Number),
            ("charged", "Charged", Kind::Number),
        ],
    );
    table.footer.push(cells("Total".into(), Usage::sum(totals.iter().map(|total| total.usage))?, &currency));
    for total in totals {
        let key = match query.by {
            By::Account => Cell::project(&total.account),
            By::User => total.user.into(),
            By::Month => total.month.map(|month| month.to_string()).into(),
        };
        table.rows.push(cells(key, total.usage, &currency));
    }
    Ok(table)
}

fn cells(key: Cell, usage: Usage, currency: &Currency) -> Vec<Cell> {
    row![key, usage.runs, usage.core_seconds, usage.gpu_seconds, Cell::amount(usage.charged, currency)]
}
