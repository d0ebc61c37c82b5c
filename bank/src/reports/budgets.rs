//! What a department or committee has received, passed on and has left.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::{Kind, Pot};
use bursar_domain::{AccountId, AllocationId, Amount, Share};
use bursar_macros::use_case;

use crate::books::{allocations, funding};
use crate::directory::accounts::{self, Account};
use crate::tables::table::{self, Cell, Table};
use crate::workflows::budgets::{self, Budget};
use crate::{Read, Result, row};

#[use_case]
pub async fn list(read: &Read, account: &Account) -> Result<Table> {
    let head = [
        ("key", "Name", table::Kind::Text),
        ("currency", "Currency", table::Kind::Text),
        ("from", "From", table::Kind::Time),
        ("through", "Through", table::Kind::Time),
    ];
    let sums = [("received", "Received"), ("passed_on", "Passed on"), ("spent", "Spent"), ("free", "Free")];
    let caption = if account.holder == accounts::Holder::Committee { "Pools" } else { "Budgets" };
    let mut table = Table::new(
        caption,
        read.calendar(),
        head.into_iter().chain(sums.map(|(key, title)| (key, title, table::Kind::Number))),
    );
    for Budget { allocation, received, passed_on, spent, free } in budgets::budgets(read, account).await? {
        let (from, through) = allocations::days_of(allocation.period, read.calendar());
        let mut cells = row![allocation.key, allocation.currency.as_str(), from, through];
        cells.extend(
            [received, passed_on, spent, free].map(|amount| Cell::amount(amount, &allocation.currency)),
        );
        table.rows.push(cells);
    }
    Ok(table)
}

/// A row for each holder of a budget's parts, and after a sub-department those that it has passed on to.
#[use_case]
pub async fn tree(read: &Read, account: &Account, key: Option<&str>) -> Result<Table> {
    let columns = [
        ("account", "Account", table::Kind::Text),
        ("from", "From", table::Kind::Text),
        ("depth", "Depth", table::Kind::Number),
        ("given", "Given", table::Kind::Number),
        ("spent", "Spent", table::Kind::Number),
        ("returned", "Returned or lapsed", table::Kind::Number),
        ("left", "Left", table::Kind::Number),
        ("used_percent", "Used", table::Kind::Number),
    ];
    let mut table = Table::new("Where it has gone", read.calendar(), columns);
    let Some(Pot { allocation: budget, .. }) = budgets::chosen(read, account, key).await? else {
        return Ok(table);
    };
    let parts = funding::parts_below(read, vec![budget.id]).await?;
    let holders: Scope = read.scope().narrowed_to(parts.iter().map(|part| part.allocation.account));
    let names =
        accounts::within(read, &holders).await?.into_iter().map(|each| (each.id, each.name)).collect();
    let tree = Tree { moved: allocations::net_moved(read, &parts).await?, parts: &parts, names };
    tree.add_rows(&mut table, &account.name, &[budget.id], 1)?;
    Ok(table)
}

struct Tree<'a> {
    parts: &'a [Pot],
    moved: HashMap<AllocationId, Amount>,
    /// Of the holders that the actor may see.
    names: HashMap<AccountId, String>,
}

impl Tree<'_> {
    /// Returns what the parts of the budgets have spent and have left, at any depth.
    fn add_rows(
        &self,
        table: &mut Table,
        giver: &str,
        budgets: &[AllocationId],
        depth: i64,
    ) -> Result<[Amount; 2]> {
        let mut by_holder: BTreeMap<Option<&String>, Vec<&Pot>> = BTreeMap::new();
        for part in self
            .parts
            .iter()
            .filter(|part| part.allocation.kind.parent().is_some_and(|parent| budgets.contains(&parent)))
        {
            by_holder.entry(self.names.get(&part.allocation.account)).or_default().push(part);
        }
        let mut totals = [Amount::ZERO; 2];
        for (name, parts) in by_holder {
            let (position, currency) = (table.rows.len(), &parts[0].allocation.currency);
            let ids: Vec<AllocationId> = parts.iter().map(|part| part.allocation.id).collect();
            let [spent, left] = self.add_rows(table, name.map_or("", String::as_str), &ids, depth + 1)?;
            let spent = Amount::sum(parts.iter().map(|part| part.spent))?.plus(spent)?;
            let left = Amount::sum(parts.iter().map(|part| part.remaining))?.plus(left)?;
            let given = Amount::sum(
                parts
                    .iter()
                    .map(|part| part.allocation.amount)
                    .chain(ids.iter().filter_map(|id| self.moved.get(id).copied())),
            )?;
            totals = [totals[0].plus(spent)?, totals[1].plus(left)?];
            let (holder, used) = (
                name.map_or(Cell::nothing("Accounts elsewhere"), |name| Cell::project(name)),
                Share::of(spent.steps(), given.steps()),
            );
            let returned = given.minus(spent)?.minus(left)?;
            let [given, spent, returned, left] =
                [given, spent, returned, left].map(|amount| Cell::amount(amount, currency));
            table.rows.insert(position, row![holder, giver, depth, given, spent, returned, left, used]);
        }
        Ok(totals)
    }
}

/// Those of one budget that have not ended, by account.
#[use_case]
pub async fn parts(read: &Read, holder: &Account, budget: Option<&str>) -> Result<Table> {
    let columns = [
        ("key", "Part", table::Kind::Text),
        ("account", "Account", table::Kind::Text),
        ("amount", "Given", table::Kind::Number),
        ("left", "Left", table::Kind::Number),
        ("currency", "Currency", table::Kind::Text),
        ("from", "From", table::Kind::Time),
        ("through", "Through", table::Kind::Time),
        ("at_end", "At its end", table::Kind::Text),
    ];
    let mut table = Table::new("Parts in force and to come", read.calendar(), columns);
    let Some(Pot { allocation: budget, .. }) = budgets::chosen(read, holder, budget).await? else {
        return Ok(table);
    };
    let mut parts = funding::parts_below(read, vec![budget.id]).await?;
    parts.retain(|Pot { allocation: part, .. }| part.period.end > read.now && !part.is_cancelled());
    parts.sort_by_key(|part| part.allocation.period.start);
    for account in
        accounts::within(read, &read.scope().narrowed_to(parts.iter().map(|part| part.allocation.account)))
            .await?
    {
        for Pot { allocation: part, remaining, .. } in
            parts.iter().filter(|part| part.allocation.account == account.id)
        {
            let Kind::Part { parent, at_end, .. } = part.kind else { continue };
            let (from, through) = allocations::days_of(part.period, read.calendar());
            let [amount, left] = [part.amount, *remaining].map(|amount| Cell::amount(amount, &part.currency));
            let cells = row![
                part.key.as_str(),
                Cell::project(&account.name),
                amount,
                left,
                part.currency.as_str(),
                from,
                through,
                at_end.to_string()
            ];
            table.rows.extend((parent == budget.id).then_some(cells));
        }
    }
    Ok(table)
}
