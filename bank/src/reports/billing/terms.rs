//! A centre's prices and billing settings, and a project's fund codes and limit.

use bursar_domain::access::{Permission, Target};
use bursar_domain::billing::JournalColumn;
use bursar_domain::{Currency, Instant, Month, Period};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::directory::accounts::{self, Account};
use crate::tables::{ExactQuantity, Linked, OrLabel, Report, Row};
use crate::{Read, Result};

/// What one unit costs a project whose allocations cannot cover it.
#[derive(Row)]
pub struct PriceRow {
    #[row("For each")]
    pub currency: Currency,
    #[row("Price")]
    pub price: Decimal,
    #[row("In")]
    pub money: Currency,
    #[row("Price list")]
    pub list: OrLabel<String>,
    #[row("First day")]
    pub from: OrLabel<Date>,
}

fn first_day(read: &Read, start: Instant) -> OrLabel<Date> {
    OrLabel((start > Instant::EARLIEST).then(|| read.calendar().day_of(start)), "Always")
}

fn last_day(read: &Read, period: Period) -> OrLabel<Date> {
    OrLabel((period.end < Instant::LATEST).then(|| read.calendar().last_day(period)), "No end")
}

pub fn prices(read: &Read) -> Result<Report<PriceRow>> {
    read.require_admin()?;
    let mut report = Report::new("Prices", read.calendar());
    for price in read.centre.billing.prices.all() {
        report.rows.push(PriceRow {
            currency: price.currency.clone(),
            price: price.each,
            money: price.money.clone(),
            list: OrLabel(price.list.clone(), "Standard"),
            from: first_day(read, price.from),
        });
    }
    Ok(report)
}

/// A centre's choices about fund codes, invoices and the journal.
#[derive(Row)]
pub struct BillingSettingsRow {
    #[row("Address on invoices")]
    pub invoice_address: Option<String>,
    #[row("Payment terms")]
    pub invoice_terms: Option<String>,
    #[row("First month to invoice")]
    pub invoices_from: OrLabel<Month>,
    #[row("Pattern for fund codes")]
    pub fund_code_pattern: Option<String>,
    #[row("Example of a fund code")]
    pub fund_code_example: Option<String>,
    #[row("A PI's fund codes need approval")]
    pub approve_fund_codes: bool,
    #[row("Revenue account")]
    pub revenue_account: Option<String>,
    /// There is a column on each line.
    #[row("Columns of the journal")]
    pub journal_columns: String,
}

pub fn settings(read: &Read) -> Result<Report<BillingSettingsRow>> {
    read.require_admin()?;
    let (own, mut report) = (read.centre.billing.clone(), Report::new("Billing settings", read.calendar()));
    let columns = if own.journal.is_empty() { JournalColumn::usual() } else { own.journal };
    report.rows.push(BillingSettingsRow {
        invoice_address: own.address,
        invoice_terms: own.terms,
        invoices_from: OrLabel(
            read.centre.invoices_from.map(|at| read.calendar().month_of(at)),
            "The first with charges",
        ),
        fund_code_pattern: own.code_pattern,
        fund_code_example: own.code_example,
        approve_fund_codes: own.approves_codes,
        revenue_account: own.revenue_account,
        journal_columns: Vec::from_iter(columns.iter().map(ToString::to_string)).join("\n"),
    });
    Ok(report)
}

/// A fund code of a project, with its share of the bill on some days.
#[derive(Row)]
pub struct FundCodeRow {
    #[row("Project")]
    pub project: Linked,
    #[row("Fund code")]
    pub fund_code: String,
    #[row("Share in %")]
    pub percent: Decimal,
    #[row("First day")]
    pub from: OrLabel<Date>,
    #[row("Last day")]
    pub through: OrLabel<Date>,
}

/// Lists the codes of one project, or of all whose billing the actor may see.
#[use_case]
pub async fn fund_codes(read: &Read, project: Option<&str>) -> Result<Report<FundCodeRow>> {
    let (mut report, allowed) =
        (Report::new("Fund codes", read.calendar()), read.actor().scope(Permission::ViewBilling));
    let coded = sql!(r#"AND a.terms LIKE '%"fund_codes"%'"#)
        .within(&accounts::scope_of_project(read, project).await?, "a.id");
    for account in accounts::select(read, coded).await?.iter().filter(|account| allowed.contains(account.id))
    {
        for each in account.terms.billing.fund_codes.all() {
            report.rows.push(FundCodeRow {
                project: Linked::project(&account.name),
                fund_code: each.code.clone(),
                percent: each.percent,
                from: first_day(read, each.period.start),
                through: last_day(read, each.period),
            });
        }
    }
    Ok(report)
}

/// How a project is billed today.
#[derive(Row)]
pub struct ProjectBillingRow {
    /// The codes that pay today, like `NSF-200 60%; DOE-300 40%`.
    #[row("Fund codes today")]
    pub fund_codes: OrLabel<String>,
    /// The last day of those codes.
    #[row("Their last day")]
    pub through: Option<Date>,
    #[row("Prices")]
    pub prices: Option<String>,
    #[row("Price list")]
    pub price_list: OrLabel<String>,
    #[row("Monthly limit")]
    pub monthly_limit: OrLabel<ExactQuantity>,
}

pub fn project_terms(read: &Read, main: &Account) -> Result<Report<ProjectBillingRow>> {
    read.require(Permission::ViewBilling, Target::Account(main.id))?;
    let (own, all) = (&main.terms.billing, &read.centre.billing.prices);
    let list = own.former_price_lists.at(&own.price_list, read.now);
    let currencies = std::collections::BTreeSet::from_iter(all.all().iter().map(|price| &price.currency));
    let prices: Vec<_> =
        currencies.into_iter().filter_map(|currency| all.at(currency, list.as_deref(), read.now)).collect();
    let money = prices.iter().copied().chain(all.all()).next().map(|price| &price.money);
    let is_current =
        |(days, _): &(Period, _)| days.contains(read.now) && !own.fund_codes.paying(read.now).is_empty();
    let current = own.fund_codes.splits().into_iter().find(is_current);
    let mut report = Report::new("How the project is billed", read.calendar());
    report.rows.push(ProjectBillingRow {
        through: current.as_ref().and_then(|(days, _)| last_day(read, *days).0),
        fund_codes: OrLabel(current.map(|(_, split)| split.to_string()), "None"),
        prices: prices
            .iter()
            .map(|price| price.in_words())
            .reduce(|first, second| format!("{first}, {second}")),
        price_list: OrLabel(list.clone(), "Standard"),
        monthly_limit: OrLabel(
            own.monthly_limit.zip(money).map(|(limit, money)| ExactQuantity::new(limit, money)),
            "None",
        ),
    });
    Ok(report)
}
