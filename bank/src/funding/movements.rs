//! Deposits, withdrawals and transfers. They take effect when they are made.

use bursar_domain::access::{Action, Target};
use bursar_domain::books::{Entry, EntryKind, Place, Pot};
use bursar_domain::{AllocationId, Amount, Currency, Instant, Name, Title};

use super::parts::free_to_pass_on;
use crate::accounts::{self, Account};
use crate::db::Sql;
use crate::{Error, Read, Result, Write, ledger};

/// With no `from` it is a deposit, and with no `to` a withdrawal.
pub struct Movement<'a> {
    pub from: Option<Side<'a>>,
    pub to: Option<Side<'a>>,
    pub amount: Amount,
    pub currency: Currency,
    pub reason: Title,
}

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub account: &'a Account,
    /// By default, funds leave the allocations that end first and reach the one that ends last.
    pub allocation: Option<&'a str>,
}

pub async fn move_funds(write: &Write, movement: Movement<'_>) -> Result<()> {
    let Movement { from, to, amount, currency, reason } = movement;
    let kind = match (from, to) {
        (Some(_), Some(_)) => EntryKind::Transfer,
        (Some(_), None) => EntryKind::Withdrawal,
        (None, Some(_)) => EntryKind::Deposit,
        (None, None) => return Err(Error::invalid("name an account")),
    };
    if amount <= Amount::ZERO {
        return Err(Error::in_field("amount", "it must be above 0"));
    }
    let destination = match to {
        Some(side) => in_force(write, side, &currency).await?.pop().map(|(pot, _)| pot.allocation.id),
        None => None,
    };
    let sources = match from {
        Some(side) => draw(write, side, &currency, amount, destination).await?,
        None => vec![(None, amount)],
    };
    let rows = (write.next_id("movements").await?..).zip(sources);
    let rows = rows.map(|(id, (source, share))| {
        values![write.centre.id, id, kind, write.now, source, destination, share, reason.as_str()]
    });
    let insert = "INSERT INTO movements (centre_id, id, kind, effective_at, from_allocation_id, to_allocation_id, amount, reason)";
    Sql::for_rows(write.db(), insert, rows.collect(), "").await?;
    let touched = from.into_iter().chain(to).map(|side| side.account.id).collect();
    ledger::replay_families(write, touched, write.now, reason.as_str()).await
}

/// The pots that funds can be moved in or out of, each with what is held of it. Never empty.
async fn in_force(read: &Read, side: Side<'_>, currency: &Currency) -> Result<Vec<(Pot, Amount)>> {
    read.require(Action::Fund, Target::Account(side.account.id))?;
    let name = &side.account.name;
    let wallet = ledger::live_wallets(read, &[accounts::find(read, name).await?])
        .await?
        .remove(&side.account.id)
        .unwrap_or_default();
    let is_meant = |pot: &Pot| {
        let is_named =
            side.allocation.is_none_or(|key| Name::key_of(key) == Name::key_of(&pot.allocation.key));
        is_named && pot.allocation.currency == *currency && pot.allocation.in_force(read.now)
    };
    let pots: Vec<(Pot, Amount)> = wallet
        .pots_with_holds()?
        .filter(|(pot, _)| is_meant(pot))
        .map(|(pot, held)| (pot.clone(), held))
        .collect();
    match (pots.first(), side.allocation) {
        (Some((pot, _)), _) if pot.allocation.kind.is_recharging() => {
            Err(Error::Conflict(format!("{name} recharges; change its set point instead")))
        }
        (Some(_), _) => Ok(pots),
        (None, Some(key)) => Err(Error::Conflict(format!(
            "{name} has no allocation {} of {currency} in force",
            bursar_domain::quoted(key)
        ))),
        (None, None) => Err(Error::Conflict(format!(
            "{name} has no allocation of {currency} in force; make a grant first"
        ))),
    }
}

/// Only funds that are neither spent, held nor passed on can leave.
async fn draw(
    read: &Read,
    side: Side<'_>,
    currency: &Currency,
    amount: Amount,
    destination: Option<AllocationId>,
) -> Result<Vec<(Option<AllocationId>, Amount)>> {
    let free_in = async |side| {
        let mut free = Vec::new();
        for (pot, held) in in_force(read, side, currency).await? {
            let own =
                free_to_pass_on(read, &pot.allocation, read.now, &[].into()).await?.unwrap_or(pot.remaining);
            free.push((pot.allocation.id, own.minus(held)?));
        }
        Ok::<_, Error>(free)
    };
    let (mut free, whole_account) = (free_in(side).await?, free_in(Side { allocation: None, ..side }).await?);
    free.retain(|(allocation, _)| Some(*allocation) != destination);
    if free.is_empty() {
        return Err(Error::invalid("the funds would not leave their allocation"));
    }
    let total = |pots: &[(AllocationId, Amount)]| Amount::sum(pots.iter().map(|(_, free)| *free));
    // What another allocation of the account owes is as good as spent.
    let stays = whole_account.iter().any(|(allocation, _)| Some(*allocation) == destination);
    let all =
        if stays { total(&free)? } else { total(&free)?.min(total(&whole_account)?) }.or_zero_if_negative();
    if amount > all {
        return Err(Error::in_field(
            "amount",
            format!(
                "{} has only {} {currency} that is neither spent nor held",
                side.account.name,
                all.in_units()
            ),
        ));
    }
    let (mut wanted, mut shares) = (amount, Vec::new());
    for (allocation, free) in free {
        let share = wanted.min(free).or_zero_if_negative();
        wanted = wanted.minus(share)?;
        shares.extend((share > Amount::ZERO).then_some((Some(allocation), share)));
    }
    Ok(shares)
}

pub(crate) struct Recorded {
    pub entry: Entry,
    pub reason: String,
}

/// Those that touch any of the allocations, in the order in which they were made.
pub(crate) async fn movements(read: &Read, allocations: &[AllocationId]) -> Result<Vec<Recorded>> {
    type Row = (EntryKind, Instant, Option<AllocationId>, Option<AllocationId>, Amount, String);
    let ids = Sql::ids(allocations.iter().copied());
    let query = sql!(
        "SELECT kind, effective_at, from_allocation_id, to_allocation_id, amount, reason FROM movements
         WHERE centre_id = ? AND (from_allocation_id IN ? OR to_allocation_id IN ?) ORDER BY id",
        read.centre.id,
        ids.clone(),
        ids
    );
    let place = |allocation: Option<AllocationId>| allocation.map_or(Place::Source, Place::Allocation);
    let recorded = |(kind, effective_at, from, to, amount, reason): Row| Recorded {
        entry: Entry { effective_at, kind, from: place(from), to: place(to), amount },
        reason,
    };
    Ok(query.values(read.db()).await?.into_iter().map(recorded).collect())
}
