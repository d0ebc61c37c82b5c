//! What an officer may do to a part that has been made.

use bursar_domain::access::{Permission, Target};
use bursar_domain::books::{Allocation, AtEnd, Kind, Pot};
use bursar_domain::{Amount, Title};

use super::grid::PLACES;
use crate::accounts::{self, Account};
use crate::funding::{self, Funder, Grant, Movement, Side};
use crate::ledger::CHANGED_EARLY;
use crate::table::{self, Cell, Table};
use crate::{Change, Error, Read, Result, Write, ledger, row};

pub(super) const REASON: &str = "a budget was divided";

/// The part with its account, and its budget, if the actor may pass that on.
async fn own_part(read: &Read, key: &str) -> Result<Option<(Account, Allocation, Allocation)>> {
    let (account, part) = funding::find(read, key).await?;
    let Some(parent) = part.kind.parent() else { return Ok(None) };
    let budget = funding::with_id(read, parent)
        .await?
        .filter(|budget| read.actor().may(Permission::Subdivide, Target::Account(budget.account)));
    Ok(budget.map(|budget| (account, part, budget)))
}

/// Those of one budget that have not ended, by account.
pub async fn parts_table(read: &Read, holder: &Account, budget: Option<&str>) -> Result<Table> {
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
    let Some(Pot { allocation: budget, .. }) = super::overview::chosen(read, holder, budget).await? else {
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
            let (from, through) = funding::days_of(part.period, read.calendar());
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

pub async fn may_change(read: &Read, key: &str) -> Result<bool> {
    Ok(own_part(read, key).await?.is_some())
}

pub async fn set_at_end(write: &Write, key: &str, at_end: AtEnd) -> Result<()> {
    let (_, part, _) = own_part(write, key).await?.ok_or_else(Error::no_such_page)?;
    let Kind::Part { parent, leaves_at, .. } = part.kind else { return Err(Error::no_such_page()) };
    if part.period.end <= write.now {
        return Err(Error::Conflict(format!("{} has ended", part.key)));
    }
    let mut funder = Funder::new(write);
    funder.amend(Allocation { kind: Kind::Part { parent, leaves_at, at_end }, ..part }).await?;
    funder.finish(REASON).await
}

/// With no amount, all that is neither spent, held nor passed on.
pub async fn take_back(write: &Write, key: &str, amount: Option<Amount>, reason: Title) -> Result<()> {
    let (account, part, budget) = own_part(write, key).await?.ok_or_else(Error::no_such_page)?;
    let (pot, most) = unspent(write, &account, &[part.id]).await?.pop().ok_or_else(Error::no_such_page)?;
    let amount = amount.unwrap_or(most);
    if part.period.end <= write.now || budget.period.end <= write.now {
        return Err(Error::Conflict(format!("{} or its budget has ended", part.key)));
    } else if amount <= Amount::ZERO || amount > most {
        return Err(Error::in_field(
            "amount",
            format!(
                "{} has {} {} that is neither spent, held nor passed on",
                part.key,
                most.in_units(),
                part.currency
            ),
        ));
    }
    let mut funder = Funder::new(write);
    Taking { write, account: &account, budget: &budget }
        .take(&mut funder, &pot, amount, Some(reason.clone()))
        .await?;
    funder.finish(&format!("{CHANGED_EARLY}{reason}")).await
}

/// To a part of the other account that is in force. What has not begun becomes a part of its own, on the same terms.
pub async fn move_part(write: &Write, key: &str, to: &Account, amount: Amount, reason: Title) -> Result<()> {
    let (from, part, budget) = own_part(write, key).await?.ok_or_else(Error::no_such_page)?;
    let (currency, (first, last)) = (part.currency.clone(), funding::days_of(part.period, write.calendar()));
    if let (Kind::Part { at_end, .. }, Some(last), true) = (&part.kind, last, part.period.start > write.now) {
        take_back(write, key, Some(amount), reason.clone()).await?;
        let grant = Grant::of_su(funding::fresh_key(write, &to.name, first).await?, amount, first, last);
        let mut funder = Funder::new(write);
        funder
            .grant(
                to,
                Grant {
                    currency,
                    parent: Some(budget.key.parse()?),
                    made: Some(write.today()),
                    at_end: Some(*at_end),
                    ..grant
                },
            )
            .await?;
        write.record(Change::event(
            "account",
            &to.name,
            format!("{} {} moved from {}: {reason}", amount.in_units(), part.currency, part.key),
        ));
        return funder.finish(&format!("{CHANGED_EARLY}{reason}")).await;
    }
    let (from, to) = (
        Some(Side { account: &from, allocation: Some(&part.key) }),
        Some(Side { account: to, allocation: None }),
    );
    funding::move_funds(write, Movement { from, to, amount, currency, reason }).await
}

/// Each of the account's allocations with what could leave it now.
pub(super) async fn unspent(
    read: &Read,
    account: &Account,
    wanted: &[bursar_domain::AllocationId],
) -> Result<Vec<(Pot, Amount)>> {
    let wallet = ledger::live_wallets(read, std::slice::from_ref(account))
        .await?
        .remove(&account.id)
        .unwrap_or_default();
    let pots: Vec<(Pot, Amount)> = wallet
        .pots_with_holds()?
        .filter(|(pot, _)| wanted.contains(&pot.allocation.id))
        .map(|(pot, held)| (pot.clone(), held))
        .collect();
    let mut unspent = Vec::new();
    for (pot, held) in pots {
        let free = funding::free(read, &pot).await?.minus(held)?;
        unspent.push((pot, free));
    }
    Ok(unspent)
}

pub(super) struct Taking<'a> {
    pub write: &'a Write,
    pub account: &'a Account,
    pub budget: &'a Allocation,
}

impl Taking<'_> {
    /// A part that has not begun is made smaller. One in force gives the amount back by a transfer, if there is a
    /// reason for the statement or it cannot simply have been smaller all along.
    pub async fn take(
        &self,
        funder: &mut Funder<'_>,
        part: &Pot,
        amount: Amount,
        reason: Option<Title>,
    ) -> Result<()> {
        let own = &part.allocation;
        let is_plain = part.remaining.plus(part.spent)? == own.amount
            && funding::net_moved(self.write, std::slice::from_ref(part)).await?.is_empty();
        if own.period.start > self.write.now
            || (reason.is_none() && is_plain && amount.to_places(PLACES)? == amount)
        {
            if let Some(reason) = reason {
                let details =
                    format!("{} {} taken back from {}: {reason}", amount.in_units(), own.currency, own.key);
                self.write.record(Change::event("account", &self.account.name, details));
            }
            return funder
                .amend(Allocation { amount: own.amount.minus(amount)?.or_zero_if_negative(), ..own.clone() })
                .await;
        }
        let department = accounts::by_id(self.write, self.budget.account).await?;
        let from = Some(Side { account: self.account, allocation: Some(&own.key) });
        let to = Some(Side { account: &department, allocation: Some(&self.budget.key) });
        let reason = reason.map_or_else(|| "Taken back in the budget's grid".parse(), Ok)?;
        funding::move_funds(self.write, Movement { from, to, amount, currency: own.currency.clone(), reason })
            .await
    }
}
