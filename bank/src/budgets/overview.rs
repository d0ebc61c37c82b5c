//! What a department or committee has received, passed on and has left.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::{Allocation, Pot};
use bursar_domain::{AccountId, AllocationId, Amount, Instant, Name, Share};

use crate::accounts::{self, Account};
use crate::table::{Cell, Kind, Table};
use crate::{Error, Read, Result, funding, ledger, row};

pub struct Budget {
    pub allocation: Allocation,
    pub received: Amount,
    /// Net of what has come back.
    pub passed_on: Amount,
    /// By the jobs of its parts, at any depth.
    pub spent: Amount,
    pub free: Amount,
}

/// Those in force first, then those to come, then those that have ended, the latest first.
pub async fn budgets(read: &Read, account: &Account) -> Result<Vec<Budget>> {
    let mut budgets = Vec::new();
    for pot in own_pots(read, account).await? {
        let (own, parts) = (pot.allocation.id, funding::parts_below(read, vec![pot.allocation.id]).await?);
        let is_part = |id: Option<AllocationId>| parts.iter().any(|part| Some(part.allocation.id) == id);
        let (mut received, mut passed_on) = (Amount::ZERO, Amount::ZERO);
        for entry in ledger::posted_since(read, vec![own], Instant::EARLIEST).await? {
            let is_gain = entry.to.allocation() == Some(own);
            let (other, gain) =
                if is_gain { (entry.from, entry.amount) } else { (entry.to, entry.amount.negated()?) };
            if is_part(other.allocation()) {
                passed_on = passed_on.minus(gain)?;
            } else if entry.effective_at < pot.allocation.period.end {
                received = received.plus(gain)?;
            }
        }
        let has_ended = pot.allocation.period.end <= read.now;
        let free = if has_ended { Amount::ZERO } else { funding::free(read, &pot).await? };
        let spent = Amount::sum(parts.iter().map(|part| part.spent))?;
        budgets.push(Budget { allocation: pot.allocation, received, passed_on, spent, free });
    }
    Ok(budgets)
}

async fn own_pots(read: &Read, account: &Account) -> Result<Vec<Pot>> {
    let mut pots = funding::pots(read, &read.scope().narrowed_to([account.id])).await?;
    pots.retain(|pot| account.holder.passes_funds_on() && !pot.allocation.is_cancelled());
    pots.sort_by_key(|Pot { allocation: each, .. }| {
        (
            each.period.end <= read.now,
            !each.in_force(read.now),
            each.period.end.seconds_since(read.now).abs(),
            !each.currency.is_su(),
        )
    });
    Ok(pots)
}

/// The one with the key, or else the first of [`budgets`].
pub(super) async fn chosen(read: &Read, account: &Account, key: Option<&str>) -> Result<Option<Pot>> {
    let is_meant = |pot: &Pot| key.is_none_or(|key| Name::key_of(key) == Name::key_of(&pot.allocation.key));
    match (own_pots(read, account).await?.into_iter().find(is_meant), key) {
        (None, Some(key)) => Err(Error::no_such("budget", key)),
        (found, _) => Ok(found),
    }
}

pub async fn budgets_table(read: &Read, account: &Account) -> Result<Table> {
    let head = [
        ("key", "Name", Kind::Text),
        ("currency", "Currency", Kind::Text),
        ("from", "From", Kind::Time),
        ("through", "Through", Kind::Time),
    ];
    let sums = [("received", "Received"), ("passed_on", "Passed on"), ("spent", "Spent"), ("free", "Free")];
    let caption = if account.holder == accounts::Holder::Committee { "Pools" } else { "Budgets" };
    let mut table = Table::new(
        caption,
        read.calendar(),
        head.into_iter().chain(sums.map(|(key, title)| (key, title, Kind::Number))),
    );
    for Budget { allocation, received, passed_on, spent, free } in budgets(read, account).await? {
        let (from, through) = funding::days_of(allocation.period, read.calendar());
        let mut cells = row![allocation.key, allocation.currency.as_str(), from, through];
        cells.extend(
            [received, passed_on, spent, free].map(|amount| Cell::amount(amount, &allocation.currency)),
        );
        table.rows.push(cells);
    }
    Ok(table)
}

/// A row for each holder of a budget's parts, and after a sub-department those that it has passed on to.
pub async fn tree(read: &Read, account: &Account, key: Option<&str>) -> Result<Table> {
    let columns = [
        ("account", "Account", Kind::Text),
        ("from", "From", Kind::Text),
        ("depth", "Depth", Kind::Number),
        ("given", "Given", Kind::Number),
        ("spent", "Spent", Kind::Number),
        ("returned", "Returned or lapsed", Kind::Number),
        ("left", "Left", Kind::Number),
        ("used_percent", "Used", Kind::Number),
    ];
    let mut table = Table::new("Where it has gone", read.calendar(), columns);
    let Some(Pot { allocation: budget, .. }) = chosen(read, account, key).await? else { return Ok(table) };
    let parts = funding::parts_below(read, vec![budget.id]).await?;
    let holders: Scope = read.scope().narrowed_to(parts.iter().map(|part| part.allocation.account));
    let names =
        accounts::within(read, &holders).await?.into_iter().map(|each| (each.id, each.name)).collect();
    let tree = Tree { moved: funding::net_moved(read, &parts).await?, parts: &parts, names };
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
