//! Making deposits, withdrawals and transfers. They take effect when they are made.

use bursar_domain::access::{Permission, Target};
use bursar_domain::books::{Entry, EntryKind, Pot};
use bursar_domain::{AllocationId, Amount, Currency, Name, Title};
use bursar_macros::use_case;

use super::free_to_pass_on;
use crate::books::allocations::{self, StoredMovement};
use crate::books::ledger;
use crate::directory::accounts::{self, Account, Holder};
use crate::store::entities::movement;
use crate::{Change, Error, Read, Result, Write};

/// A transfer of funds. With no `from` it is a deposit, and with no `to` a withdrawal.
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

/// An officer may transfer among their budgets and the parts of those. All else needs an admin.
#[use_case]
pub async fn move_funds(write: &Write, movement: Movement<'_>) -> Result<()> {
    let Movement { from, to, amount, currency, reason } = movement;
    let kind = allocations::movement_kind(from.is_some(), to.is_some())?;
    for side in from.iter().chain(&to) {
        let action = if kind == EntryKind::Transfer { Permission::Subdivide } else { Permission::Fund };
        write.require(action, Target::Account(side.account.id))?;
    }
    if amount <= Amount::ZERO {
        return Err(Error::in_field("amount", "the amount must be above 0"));
    }
    let destination = match to {
        Some(side) => movable(write, side, &currency).await?.pop().map(|(pot, _)| pot.allocation.id),
        None => None,
    };
    let sources = match from {
        Some(side) => draw(write, side, &currency, amount, destination).await?,
        None => vec![(None, amount)],
    };
    let recorded = |(source, amount)| {
        Ok(StoredMovement {
            entry: allocations::movement_entry(write.now, source, destination, amount)?,
            reason: reason.to_string(),
        })
    };
    insert(write, sources.into_iter().map(recorded).collect::<Result<_>>()?).await?;
    let [from_name, to_name] = [from, to].map(|side| side.map_or("the centre", |side| &side.account.name));
    let details = format!("{} {currency} from {from_name} to {to_name}: {reason}", amount.in_units());
    write.record(Change::event("account", if to.is_some() { to_name } else { from_name }, details));
    let touched = from.into_iter().chain(to).map(|side| side.account.id).collect();
    ledger::replay_families(write, touched, write.now, reason.as_str()).await
}

pub(super) async fn insert(write: &Write, movements: Vec<StoredMovement>) -> Result<()> {
    let row = |(id, StoredMovement { entry, reason })| {
        let Entry { effective_at, kind, from, to, amount } = entry;
        movement::Model {
            centre_id: write.centre.id,
            id,
            kind,
            effective_at,
            from_allocation_id: from.allocation(),
            to_allocation_id: to.allocation(),
            amount,
            reason,
        }
    };
    let rows: Vec<_> = (write.next_id::<movement::Entity>().await?..).zip(movements).map(row).collect();
    write.insert_all(rows).await
}

/// Lists the current allocations that the actor may move funds in or out of, and fails if there are none.
async fn movable(read: &Read, side: Side<'_>, currency: &Currency) -> Result<Vec<(Pot, Amount)>> {
    let mut pots = in_force(read, side, currency).await?;
    if !read.actor().may(Permission::Fund, Target::Account(side.account.id))
        && side.account.holder != Holder::Department
    {
        let budgets = allocations::allocations(read, &read.actor().scope(Permission::Subdivide)).await?;
        pots.retain(|(pot, _)| budgets.iter().any(|budget| Some(budget.id) == pot.allocation.kind.parent()));
    }
    match pots.is_empty() {
        true => Err(Error::Conflict(format!(
            "the account {} has no current allocation from one of your budgets; give it one first",
            side.account.name
        ))),
        false => Ok(pots),
    }
}

/// Lists the current allocations, each with what is held of it, and fails if there are none.
async fn in_force(read: &Read, side: Side<'_>, currency: &Currency) -> Result<Vec<(Pot, Amount)>> {
    let name = &side.account.name;
    let wallet = ledger::live_wallets(read, &[accounts::find(read, name).await?])
        .await?
        .remove(&side.account.id)
        .unwrap_or_default();
    let is_meant = |pot: &Pot| {
        let is_named =
            side.allocation.is_none_or(|key| Name::key_of(key) == Name::key_of(&pot.allocation.key));
        is_named
            && !pot.allocation.is_unlimited
            && pot.allocation.currency == *currency
            && pot.allocation.in_force(read.now)
    };
    let pots: Vec<(Pot, Amount)> = wallet
        .pots_with_holds()?
        .filter(|(pot, _)| is_meant(pot))
        .map(|(pot, held)| (pot.clone(), held))
        .collect();
    match (pots.first(), side.allocation) {
        (Some((pot, _)), _) if pot.allocation.kind.is_recharging() => Err(Error::Conflict(format!(
            "the account {name} has a refilling allocation; change its maximum balance instead"
        ))),
        (Some(_), _) => Ok(pots),
        (None, Some(key)) => Err(Error::Conflict(format!(
            "the account {name} has no current allocation {} in {currency}",
            bursar_domain::quoted(key)
        ))),
        (None, None) => Err(Error::Conflict(format!(
            "the account {name} has no current allocation in {currency}; give it one first"
        ))),
    }
}

/// Shares an amount among the allocations that it leaves. Only funds that are neither spent, held nor passed
/// on can leave.
async fn draw(
    read: &Read,
    side: Side<'_>,
    currency: &Currency,
    amount: Amount,
    destination: Option<AllocationId>,
) -> Result<Vec<(Option<AllocationId>, Amount)>> {
    let free_in = async |pots: Vec<(Pot, Amount)>| {
        let mut free = Vec::new();
        for (pot, held) in pots {
            let own =
                free_to_pass_on(read, &pot.allocation, read.now, &[].into()).await?.unwrap_or(pot.remaining);
            free.push((pot.allocation.id, own.minus(held)?));
        }
        Ok::<_, Error>(free)
    };
    let mut free = free_in(movable(read, side, currency).await?).await?;
    let whole_account = free_in(in_force(read, Side { allocation: None, ..side }, currency).await?).await?;
    free.retain(|(allocation, _)| Some(*allocation) != destination);
    if free.is_empty() {
        return Err(Error::invalid("the funds would stay in the same allocation; choose another account"));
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
                "the account {} has only {} {currency} that is not used or reserved",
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
