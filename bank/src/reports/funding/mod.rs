//! Lists of allocations, contributed hardware and account terms, with the values that an admin can edit.

mod explain;
mod history;
pub mod recurring;

use std::collections::HashMap;

use bursar_domain::access::{Permission, Scope};
use bursar_domain::books::{AtEnd, Dated, Hardware, Kind, Pot};
use bursar_domain::{AccountId, AllocationId, Currency, GpuCounts, Instant};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;
use sea_orm::ColumnTrait;

pub use explain::{AllocationDetails, Explanation, RecentUse, explain};
pub use history::{AllocationHistoryRow, history};

use crate::books::allocations::{self, pot};
use crate::directory::accounts::{self, Account};
use crate::directory::clusters;
use crate::store::entities::{account, allocation};
use crate::tables::paging::{self, Window};
use crate::tables::{Allowed, ExactQuantity, Linked, Quantity, Report, Row, choices, in_units_of};
use crate::{Read, Result};

async fn pots_with_names(read: &Read, scope: &Scope) -> Result<Vec<(String, Pot)>> {
    with_names(read, allocations::pots(read, scope).await?.into_iter().rev().collect()).await
}

async fn with_names(read: &Read, pots: Vec<Pot>) -> Result<Vec<(String, Pot)>> {
    let scope = Scope::Accounts(pots.iter().map(|pot| pot.allocation.account).collect());
    let names: HashMap<AccountId, String> =
        accounts::within(read, &scope).await?.into_iter().map(|each| (each.id, each.name)).collect();
    Ok(pots.into_iter().map(|pot| (names[&pot.allocation.account].clone(), pot)).collect())
}

/// A one-time allocation, a budget, or an allocation from a budget.
#[derive(Row)]
pub struct AllocationRow {
    #[row("Allocation", allocation)]
    pub key: String,
    #[row("Account", account)]
    pub account: Linked,
    /// This and `left` are null for an unlimited allocation.
    #[row("Allocated")]
    pub amount: Allowed,
    #[row("Left")]
    pub left: Option<Quantity>,
    #[row("Currency")]
    pub currency: Currency,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Option<Date>,
    /// The key of the budget that the allocation comes from.
    #[row("From the budget", allocation)]
    pub budget: Option<String>,
    /// What happens to unspent funds at the end. Only an allocation from a budget has this.
    #[row("Unused funds at the end")]
    pub at_end: Option<AtEnd>,
    /// The clusters on which it can be spent, separated by commas. This is null if it can be spent on any cluster.
    #[row("Only on")]
    pub clusters: Option<String>,
    /// What it pays is subtracted on the invoice.
    #[row("Subsidy")]
    pub subsidy: bool,
}

/// Lists one-time allocations, budgets and allocations from budgets, for one project or all. The last to end comes
/// first.
#[use_case]
pub async fn grants(read: &Read, account: Option<&str>, window: &Window) -> Result<Report<AllocationRow>> {
    let mut report = Report::new("One-time allocations and budgets", read.calendar());
    let scope = accounts::scope_of_project(read, account).await?;
    let listed = sql!(
        r#"FROM allocations WHERE centre_id = ? AND (kind LIKE '{"kind":"grant"%' OR kind LIKE '{"kind":"part"%')"#,
        read.centre.id
    ).within(&scope, "account_id");
    // The database pages only the default order. Any other order is sorted in memory.
    let rows = window.rows.filter(|_| window.order.is_none());
    let ids = sql!("SELECT id").then(listed.clone()).then(sql!("ORDER BY ends_at DESC, name_key DESC"));
    let ids = ids.then_some(rows.map(|(first, most)| sql!("LIMIT ? OFFSET ?", most, first)));
    let query = sql!("SELECT * FROM allocations WHERE centre_id = ? AND id IN (", read.centre.id).then(ids);
    let all = query.then(sql!(") ORDER BY ends_at DESC, name_key DESC")).rows(read.db()).await?;
    let all = with_names(read, all.into_iter().map(pot).collect::<Result<_>>()?).await?;
    let clusters = clusters::all(read).await?;
    let parents: Vec<AllocationId> = all.iter().filter_map(|(_, pot)| pot.allocation.kind.parent()).collect();
    let keys: HashMap<AllocationId, String> = read
        .select::<allocation::Entity>()
        .where_in(allocation::Column::Id, parents)
        .values([allocation::Column::Id, allocation::Column::Name])
        .await?
        .into_iter()
        .collect();
    for (account, Pot { allocation, remaining, .. }) in &all {
        let (budget, at_end) = match allocation.kind {
            Kind::Part { parent, at_end, .. } => (keys.get(&parent).cloned(), Some(at_end)),
            _ => (None, None),
        };
        let (from, through) = allocations::days_of(allocation.period, read.calendar());
        let limited_to = clusters.iter().filter(|cluster| allocation.clusters.contains(&cluster.id));
        let limited_to: Vec<&str> = limited_to.map(|cluster| cluster.name.as_str()).collect();
        let amount = Allowed { size: allocation.size(), currency: allocation.currency.clone() };
        let left = (!allocation.is_unlimited).then(|| Quantity::new(*remaining, &allocation.currency));
        report.rows.push(AllocationRow {
            key: allocation.key.clone(),
            account: Linked::project(account),
            amount,
            left,
            currency: allocation.currency.clone(),
            from,
            through,
            budget,
            at_end,
            clusters: (!limited_to.is_empty()).then(|| limited_to.join(", ")),
            subsidy: allocation.is_subsidy,
        });
    }
    match rows {
        Some(_) => Ok(report.page_of(paging::count(read, &listed).await?)),
        None => window.cut(report),
    }
}

/// Hardware that a project has contributed.
#[derive(Row)]
pub struct EquipmentRow {
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Option<Date>,
    #[row("Cores")]
    pub cores: i64,
    /// The GPUs by type, like `a100=4, h100=2`.
    #[row("GPUs")]
    pub gpus: Option<GpuCounts>,
    /// What the hardware earns in an hour, before the centre's overhead. If this is null, it is 1 SU for each core.
    #[row("Worth an hour")]
    pub hourly_su: Option<ExactQuantity>,
}

/// Lists the hardware contributed for a paid allocation.
pub fn equipment(read: &Read, account: &Account) -> Report<EquipmentRow> {
    let mut report = Report::new("Contributed hardware", read.calendar());
    for contribution in account.terms.pair.iter().flat_map(|pair| &pair.contributions) {
        let (from, through) = allocations::days_of(contribution.period, read.calendar());
        let Hardware { cores, gpus, hourly_su } = contribution.hardware.clone();
        let gpus = Some(gpus).filter(|gpus| !gpus.is_empty());
        let hourly_su = hourly_su.map(|own| ExactQuantity::new(own, &Currency::su()));
        report.rows.push(EquipmentRow { from, through, cores, gpus, hourly_su });
    }
    report
}

/// A refilling allocation.
#[derive(Row)]
pub struct ShareRow {
    #[row("Account", account)]
    pub account: String,
    #[row("Condo")]
    pub condo: bool,
    /// The maximum balance, up to which the allocation refills.
    #[row("Maximum balance")]
    pub set_point: Quantity,
    #[row("Half-life in days")]
    pub half_life_days: Decimal,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Option<Date>,
}

/// Lists the refilling allocations of the account's project.
#[use_case]
pub async fn shares(read: &Read, account: &Account) -> Result<Report<ShareRow>> {
    let mut report = Report::new("Refilling allocations", read.calendar());
    let accounts = accounts::with_siblings(read, account).await?;
    for (name, Pot { allocation, .. }) in pots_with_names(read, &accounts::scope_over(&accounts)).await? {
        if let (Kind::Recharging { half_life_seconds }, false) = (allocation.kind, allocation.is_cancelled())
        {
            let (from, through) = allocations::days_of(allocation.period, read.calendar());
            report.rows.push(ShareRow {
                account: name,
                condo: allocation.account != accounts[0].id,
                set_point: Quantity::new(allocation.amount, &allocation.currency),
                half_life_days: in_units_of(half_life_seconds, Instant::DAY_SECONDS),
                from,
                through,
            });
        }
    }
    Ok(report)
}

/// A credit limit, opening balance or required currency of an account.
#[derive(Row)]
pub struct TermRow {
    #[row("Account", account)]
    pub account: String,
    #[row("Kind")]
    pub term: Term,
    #[row("Amount")]
    pub amount: Option<Quantity>,
    #[row("Currency")]
    pub currency: Currency,
    #[row("From")]
    pub from: Option<Instant>,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Term {
    #[strum(serialize = "credit limit")]
    CreditLimit,
    #[strum(serialize = "opening balance")]
    OpeningBalance,
    #[strum(serialize = "required currency")]
    RequiredCurrency,
}

choices!(Term {
    CreditLimit => "Credit limit",
    OpeningBalance => "Opening balance",
    RequiredCurrency => "Required currency",
});

/// The credit limits, opening balances and required currencies of the account's project.
#[use_case]
pub async fn terms(read: &Read, account: &Account) -> Result<Report<TermRow>> {
    let mut report = Report::new("Credit limits, opening balances and required currencies", read.calendar());
    for Account { name, terms, .. } in accounts::with_siblings(read, account).await? {
        let limits = terms.credit_limits.into_iter().map(|limit| (Term::CreditLimit, limit));
        let openings = terms.openings.into_iter().map(|opening| (Term::OpeningBalance, opening));
        for (term, Dated { currency, at, amount }) in limits.chain(openings) {
            let (amount, from) =
                (Some(Quantity::new(amount, &currency)), (at > Instant::EARLIEST).then_some(at));
            report.rows.push(TermRow { account: name.clone(), term, amount, currency, from });
        }
        for currency in terms.requires {
            let term = Term::RequiredCurrency;
            report.rows.push(TermRow { account: name.clone(), term, amount: None, currency, from: None });
        }
    }
    Ok(report)
}

/// The currencies in which an account's jobs need funds.
#[derive(Row)]
pub struct RequiredCurrenciesRow {
    /// The currency codes, separated by commas.
    #[row("Currencies")]
    pub currencies: String,
}

/// Returns one row, which lists the currencies in which the account's jobs need funds.
pub fn required_currencies(read: &Read, account: &Account) -> Report<RequiredCurrenciesRow> {
    let mut report = Report::new("Required currencies", read.calendar());
    let codes: Vec<&str> = account.terms.requires.iter().map(|currency| currency.as_str()).collect();
    report.rows.push(RequiredCurrenciesRow { currencies: codes.join(", ") });
    report
}

/// Lists the current and future budgets that the actor may allocate from, each with its department's name.
#[use_case]
pub async fn budgets(read: &Read) -> Result<Vec<(String, Pot)>> {
    let scope = read.actor().scope(Permission::Subdivide);
    let own: Vec<AccountId> = read
        .select::<account::Entity>()
        .filter(account::Column::ProjectId.is_null())
        .filter(account::Column::DepartmentId.is_not_null())
        .values([account::Column::Id])
        .await?;
    let mut budgets = pots_with_names(read, &scope.narrowed_to(own)).await?;
    budgets.retain(|(_, pot)| !pot.allocation.is_cancelled() && pot.allocation.period.end > read.now);
    Ok(budgets)
}
