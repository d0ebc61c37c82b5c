//! Funding as it was set up, in the terms in which it can be changed.

mod explain;

use std::collections::HashMap;

use bursar_domain::access::{Permission, Scope};
use bursar_domain::books::{Dated, Kind, Pot};
use bursar_domain::{AccountId, AllocationId, Instant};
use bursar_macros::use_case;

pub use explain::{Explanation, Outline, RecentUse, explain, history};

use crate::books::allocations::{self, pot};
use crate::directory::accounts::{self, Account};
use crate::directory::clusters;
use crate::store::db::Sql;
use crate::tables::paging::{self, Paged, Window};
use crate::tables::table::Kind::{Number, Text, Time};
use crate::tables::table::{Cell, Table, Value};
use crate::{Read, Result, row};

async fn pots_with_names(read: &Read, scope: &Scope) -> Result<Vec<(String, Pot)>> {
    with_names(read, allocations::pots(read, scope).await?.into_iter().rev().collect()).await
}

async fn with_names(read: &Read, pots: Vec<Pot>) -> Result<Vec<(String, Pot)>> {
    let scope = Scope::Accounts(pots.iter().map(|pot| pot.allocation.account).collect());
    let names: HashMap<AccountId, String> =
        accounts::within(read, &scope).await?.into_iter().map(|each| (each.id, each.name)).collect();
    Ok(pots.into_iter().map(|pot| (names[&pot.allocation.account].clone(), pot)).collect())
}

/// The grants, budgets and parts that the actor may see, of one project or of all. The last to end come first.
#[use_case]
pub async fn grants(read: &Read, account: Option<&str>, window: &Window) -> Result<Paged> {
    let columns = [
        ("key", "Allocation", Text),
        ("account", "Account", Text),
        ("amount", "Granted", Number),
        ("left", "Left", Number),
        ("currency", "Currency", Text),
        ("from", "From", Time),
        ("through", "Through", Time),
        ("budget", "Part of", Text),
        ("at_end", "What is left", Text),
        ("clusters", "Only on", Text),
    ];
    let mut table = Table::new("Grants, budgets and parts", read.calendar(), columns);
    let scope = accounts::scope_of_project(read, account).await?;
    let listed = sql!(
        r#"FROM allocations WHERE centre_id = ? AND (kind LIKE '{"kind":"grant"%' OR kind LIKE '{"kind":"part"%')"#,
        read.centre.id
    ).within(&scope, "account_id");
    // Any other order is of the table's cells.
    let rows = window.rows.filter(|_| window.order.is_none());
    let ids = sql!("SELECT id").then(listed.clone()).then(sql!("ORDER BY ends_at DESC, name_key DESC"));
    let ids = ids.then_some(rows.map(|(first, most)| sql!("LIMIT ? OFFSET ?", most, first)));
    let query = sql!("SELECT * FROM allocations WHERE centre_id = ? AND id IN (", read.centre.id).then(ids);
    let all = query.then(sql!(") ORDER BY ends_at DESC, name_key DESC")).rows(read.db()).await?;
    let all = with_names(read, all.into_iter().map(pot).collect::<Result<_>>()?).await?;
    let clusters = clusters::all(read).await?;
    let parents = Sql::ids(all.iter().filter_map(|(_, pot)| pot.allocation.kind.parent()));
    let keys =
        sql!("SELECT id, name FROM allocations WHERE centre_id = ? AND id IN ?", read.centre.id, parents);
    let keys: HashMap<AllocationId, String> = keys.values(read.db()).await?.into_iter().collect();
    for (account, Pot { allocation, remaining, .. }) in &all {
        let (budget, at_end) = match allocation.kind {
            Kind::Part { parent, at_end, .. } => (keys.get(&parent).cloned(), Some(at_end.to_string())),
            _ => (None, None),
        };
        let (from, through) = allocations::days_of(allocation.period, read.calendar());
        let limited_to = clusters.iter().filter(|cluster| allocation.clusters.contains(&cluster.id));
        let limited_to: Vec<&str> = limited_to.map(|cluster| cluster.name.as_str()).collect();
        let [amount, left] =
            [allocation.amount, *remaining].map(|amount| Cell::amount(amount, &allocation.currency));
        let (key, currency) = (allocation.key.as_str(), allocation.currency.as_str());
        let limited_to = (!limited_to.is_empty()).then(|| limited_to.join(", "));
        table.rows.push(row![
            key,
            Cell::project(account),
            amount,
            left,
            currency,
            from,
            through,
            budget,
            at_end,
            limited_to
        ]);
    }
    match rows {
        Some(_) => Ok(Paged { table, count: paging::count(read, &listed).await? }),
        None => window.cut(table),
    }
}

/// What a paid pair has contributed.
pub fn equipment(read: &Read, account: &Account) -> Table {
    let columns = [("from", "From", Time), ("through", "Through", Time), ("cores", "Cores", Number)];
    let mut table = Table::new("Contributed equipment", read.calendar(), columns);
    for contribution in account.terms.pair.iter().flat_map(|pair| &pair.contributions) {
        let (from, through) = allocations::days_of(contribution.period, read.calendar());
        table.rows.push(row![from, through, contribution.cores]);
    }
    table
}

/// The recharging shares of the account's project.
#[use_case]
pub async fn shares(read: &Read, account: &Account) -> Result<Table> {
    let columns = [
        ("account", "Account", Text),
        ("condo", "Condo", Text),
        ("set_point", "Set point", Number),
        ("half_life_days", "Half-life in days", Number),
        ("from", "From", Time),
        ("through", "Through", Time),
    ];
    let mut table = Table::new("Recharging shares", read.calendar(), columns);
    let accounts = accounts::with_siblings(read, account).await?;
    for (name, Pot { allocation, .. }) in pots_with_names(read, &accounts::scope_over(&accounts)).await? {
        if let (Kind::Recharging { half_life_seconds }, false) = (allocation.kind, allocation.is_cancelled())
        {
            let (from, through) = allocations::days_of(allocation.period, read.calendar());
            let (is_condo, set_point) =
                (allocation.account != accounts[0].id, Cell::amount(allocation.amount, &allocation.currency));
            table.rows.push(row![
                name,
                is_condo,
                set_point,
                Value::in_units_of(half_life_seconds, Instant::DAY_SECONDS),
                from,
                through
            ]);
        }
    }
    Ok(table)
}

/// The credit limits, opening balances and required currencies of the account's project.
#[use_case]
pub async fn terms(read: &Read, account: &Account) -> Result<Table> {
    let columns = [
        ("account", "Account", Text),
        ("term", "Term", Text),
        ("amount", "Amount", Number),
        ("currency", "Currency", Text),
        ("from", "From", Time),
    ];
    let mut table = Table::new("Other terms", read.calendar(), columns);
    for Account { name, terms, .. } in accounts::with_siblings(read, account).await? {
        let (name, limits) = (name.as_str(), terms.credit_limits.iter().map(|limit| ("credit limit", limit)));
        for (term, Dated { currency, at, amount }) in
            limits.chain(terms.openings.iter().map(|opening| ("opening balance", opening)))
        {
            table.rows.push(row![
                name,
                term,
                Cell::amount(*amount, currency),
                currency.as_str(),
                (*at > Instant::EARLIEST).then_some(*at)
            ]);
        }
        table.rows.extend(
            terms
                .requires
                .iter()
                .map(|currency| row![name, "required currency", Cell::EMPTY, currency.as_str(), Cell::EMPTY]),
        );
    }
    Ok(table)
}

/// One row, with the currencies in which the account's jobs need funds.
pub fn required_currencies(read: &Read, account: &Account) -> Table {
    let mut table = Table::new("Required currencies", read.calendar(), [("currencies", "Currencies", Text)]);
    let codes: Vec<&str> = account.terms.requires.iter().map(|currency| currency.as_str()).collect();
    table.rows.push(row![codes.join(", ")]);
    table
}

/// Those that have not ended and that the actor may pass on, each with its department's name.
#[use_case]
pub async fn budgets(read: &Read) -> Result<Vec<(String, Pot)>> {
    let scope = read.actor().scope(Permission::Subdivide);
    let own = sql!(
        "SELECT id FROM accounts WHERE centre_id = ? AND project_id IS NULL AND department_id IS NOT NULL",
        read.centre.id
    );
    let mut budgets =
        pots_with_names(read, &scope.narrowed_to(own.values::<AccountId>(read.db()).await?)).await?;
    budgets.retain(|(_, pot)| !pot.allocation.is_cancelled() && pot.allocation.period.end > read.now);
    Ok(budgets)
}
