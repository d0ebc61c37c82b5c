//! What a department or committee has received, passed on and has left.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::{AtEnd, Kind, Pot};
use bursar_domain::{AccountId, AllocationId, Amount, Currency, Share};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::books::{allocations, funding};
use crate::directory::accounts::{self, Account};
use crate::tables::{Linked, Omittable, OrLabel, Quantity, Report, Row};
use crate::workflows::budgets::{self, Budget};
use crate::{Read, Result, keys};

/// A department's budget, or a committee's pool.
#[derive(Row)]
pub struct BudgetRow {
    #[row("Name", allocation)]
    pub key: String,
    #[row("Currency")]
    pub currency: Currency,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Option<Date>,
    #[row("Received")]
    pub received: Quantity,
    #[row("Allocated")]
    pub passed_on: Quantity,
    #[row("Used")]
    pub spent: Quantity,
    /// The amount that can still be allocated, with any overbooking.
    #[row("Unallocated")]
    pub free: Quantity,
    /// The factor by which a pool may be overbooked. It is null if it may not.
    #[row("Overbooking factor")]
    pub overbooking: Omittable<Option<Decimal>>,
    /// How much was used of the committee's awards in this currency that have ended.
    #[row("% of past awards used")]
    pub past_use_percent: Omittable<Option<Share>>,
}

#[use_case]
pub async fn list(read: &Read, account: &Account) -> Result<Report<BudgetRow>> {
    let is_committee = account.holder == accounts::Holder::Committee;
    let mut report = Report::new(if is_committee { "Pools" } else { "Budgets" }, read.calendar());
    if !is_committee {
        keys!(BudgetRow: overbooking, past_use_percent).iter().for_each(|key| report.omit(key));
    }
    let mut past_use = HashMap::new();
    for Budget { allocation, received, passed_on, spent, free } in budgets::budgets(read, account).await? {
        let (from, through) = allocations::days_of(allocation.period, read.calendar());
        let [received, passed_on, spent, free] =
            [received, passed_on, spent, free].map(|amount| Quantity::new(amount, &allocation.currency));
        let (key, currency) = (allocation.key, allocation.currency);
        if is_committee && !past_use.contains_key(&currency) {
            past_use.insert(currency.clone(), budgets::past_use(read, account, &currency).await?);
        }
        let overbooking = Omittable(Some(account.terms.overbooking_of(allocation.id)));
        let past_use_percent = Omittable(past_use.get(&currency).copied());
        report.rows.push(BudgetRow {
            key,
            currency,
            from,
            through,
            received,
            passed_on,
            spent,
            free,
            overbooking,
            past_use_percent,
        });
    }
    Ok(report)
}

/// An account that has received funds from a budget, and what became of them.
#[derive(Row)]
pub struct BudgetHolderRow {
    /// This is null for the accounts that you may not see.
    #[row("Account")]
    pub account: OrLabel<Linked>,
    /// The department that passed the funds on.
    #[row("Allocated by")]
    pub from: String,
    /// This is 1 for an account that the budget funds directly, and one more for each level below.
    #[row("Depth")]
    pub depth: i64,
    #[row("Allocated in total")]
    pub given: Quantity,
    #[row("Used")]
    pub spent: Quantity,
    #[row("Returned or expired")]
    pub returned: Quantity,
    #[row("Left")]
    pub left: Quantity,
    #[row("% used")]
    pub used_percent: Option<Share>,
}

/// Lists each account that a budget has funded. A sub-department is followed by the accounts that it has funded.
#[use_case]
pub async fn tree(read: &Read, account: &Account, key: Option<&str>) -> Result<Report<BudgetHolderRow>> {
    let mut report = Report::new("Where the budget has gone", read.calendar());
    let Some(Pot { allocation: budget, .. }) = budgets::find_budget(read, account, key).await? else {
        return Ok(report);
    };
    let parts = funding::parts_below(read, vec![budget.id]).await?;
    let holders: Scope = read.scope().narrowed_to(parts.iter().map(|part| part.allocation.account));
    let names =
        accounts::within(read, &holders).await?.into_iter().map(|each| (each.id, each.name)).collect();
    let tree = Tree { moved: allocations::net_moved(read, &parts).await?, parts: &parts, names };
    tree.add_rows(&mut report.rows, &account.name, &[budget.id], 1)?;
    Ok(report)
}

struct Tree<'a> {
    parts: &'a [Pot],
    moved: HashMap<AllocationId, Amount>,
    /// Only the accounts that the actor may see have a name here.
    names: HashMap<AccountId, String>,
}

impl Tree<'_> {
    /// Adds a row for each account that these budgets fund, at any depth. Returns the totals spent and left.
    fn add_rows(
        &self,
        rows: &mut Vec<BudgetHolderRow>,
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
            let (position, currency) = (rows.len(), &parts[0].allocation.currency);
            let ids: Vec<AllocationId> = parts.iter().map(|part| part.allocation.id).collect();
            let [spent, left] = self.add_rows(rows, name.map_or("", String::as_str), &ids, depth + 1)?;
            let spent = Amount::sum(parts.iter().map(|part| part.spent))?.plus(spent)?;
            let left = Amount::sum(parts.iter().map(|part| part.remaining))?.plus(left)?;
            let given = Amount::sum(
                parts
                    .iter()
                    .map(|part| part.allocation.amount)
                    .chain(ids.iter().filter_map(|id| self.moved.get(id).copied())),
            )?;
            totals = [totals[0].plus(spent)?, totals[1].plus(left)?];
            let account = OrLabel(name.map(|name| Linked::project(name)), "Accounts in other departments");
            let used_percent = Share::of(spent.steps(), given.steps());
            let returned = given.minus(spent)?.minus(left)?;
            let [given, spent, returned, left] =
                [given, spent, returned, left].map(|amount| Quantity::new(amount, currency));
            let from = giver.to_owned();
            rows.insert(
                position,
                BudgetHolderRow { account, from, depth, given, spent, returned, left, used_percent },
            );
        }
        Ok(totals)
    }
}

/// A current or future allocation from a budget.
#[derive(Row)]
pub struct PartRow {
    #[row("Allocation", allocation)]
    pub key: String,
    #[row("Account")]
    pub account: Linked,
    #[row("Amount")]
    pub amount: Quantity,
    #[row("Left")]
    pub left: Quantity,
    #[row("Currency")]
    pub currency: Currency,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Option<Date>,
    /// What happens to unspent funds when the allocation ends.
    #[row("Unused funds at the end")]
    pub at_end: AtEnd,
}

/// Lists the current and future allocations from one budget, by account.
#[use_case]
pub async fn parts(read: &Read, holder: &Account, budget: Option<&str>) -> Result<Report<PartRow>> {
    let mut report = Report::new("Current and future allocations", read.calendar());
    let Some(Pot { allocation: budget, .. }) = budgets::find_budget(read, holder, budget).await? else {
        return Ok(report);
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
            let [amount, left] =
                [part.amount, *remaining].map(|amount| Quantity::new(amount, &part.currency));
            if parent == budget.id {
                report.rows.push(PartRow {
                    key: part.key.clone(),
                    account: Linked::project(&account.name),
                    amount,
                    left,
                    currency: part.currency.clone(),
                    from,
                    through,
                    at_end,
                });
            }
        }
    }
    Ok(report)
}
