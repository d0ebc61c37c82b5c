//! Funds that leave an allocation before its end, for the pool or budget that they came from.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::{Permission, Target};
use bursar_domain::books::{Allocation, titles};
use bursar_domain::{Amount, Name, Title};
use bursar_macros::{boxed, use_case};

use super::movements;
use crate::books::allocations::{self, StoredMovement};
use crate::books::ledger;
use crate::directory::accounts::{self, Account};
use crate::directory::committees;
use crate::store::entities::pull_back;
use crate::{Change, Error, Read, Result, Write};

const MAX_NOTE_CHARACTERS: usize = 150;

pub(crate) struct Return<'a> {
    pub allocation: &'a Allocation,
    pub amount: Amount,
    /// The statements of both sides show it.
    pub reason: String,
}

/// Funds whose pool or budget has ended, or that had none, go to the centre. The caller must have checked that the actor may
/// move them, and that they are free.
#[boxed]
pub(crate) async fn send_back(write: &Write, returns: Vec<Return<'_>>, occasion: &str) -> Result<()> {
    let (mut touched, mut stored, mut parents) = (BTreeSet::new(), Vec::new(), HashMap::new());
    for Return { allocation, amount, reason } in returns {
        let parent = match parents.entry(allocation.kind.parent()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(current_parent(write, allocation).await?),
        };
        touched.extend(parent.iter().map(|own| own.account).chain([allocation.account]));
        let entry = allocations::movement_entry(
            write.now,
            Some(allocation.id),
            parent.as_ref().map(|own| own.id),
            amount,
        )?;
        // An export gives the reason back as a title, so it must be one.
        let reason = reason.parse::<Title>().map_err(|cause| Error::in_field("note", cause))?.to_string();
        stored.push(StoredMovement { entry, reason });
    }
    movements::insert(write, stored).await?;
    ledger::replay_families(write, touched, write.now, occasion).await
}

async fn current_parent(read: &Read, allocation: &Allocation) -> Result<Option<Allocation>> {
    let Some(id) = allocation.kind.parent() else { return Ok(None) };
    Ok(allocations::with_id(read, id).await?.filter(|parent| parent.in_force(read.now)))
}

/// Lists a project's current one-time allocations, each with what could be given back. The first to end comes first.
#[use_case]
pub async fn returnable(read: &Read, account: &Account) -> Result<Vec<(Allocation, Amount)>> {
    let (own, mut all) = (accounts::with_siblings(read, account).await?, Vec::new());
    for wallet in ledger::live_wallets(read, &own).await?.values().filter(|_| account.is_main()) {
        for allocation in wallet.pots.iter().map(|pot| &pot.allocation) {
            if allocation.kind.is_one_time() && allocation.is_fixed() && allocation.in_force(read.now) {
                all.push((allocation.clone(), wallet.free_in(allocation, read.now)?));
            }
        }
    }
    all.retain(|(_, free)| *free > Amount::ZERO);
    all.sort_by_key(|(own, _)| own.period.end);
    Ok(all)
}

/// A PI gives up funds that the project will not need. `key` may be left out if there is one allocation. Returns what was
/// done, in words that can follow "given back".
#[use_case]
pub async fn give_back(
    write: &Write,
    account: &Account,
    key: Option<&str>,
    amount: Amount,
    note: Option<Title>,
) -> Result<String> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    let mut all = returnable(write, account).await?;
    all.retain(|(own, _)| key.is_none_or(|key| Name::key_of(key) == Name::key_of(&own.key)));
    let (allocation, free) = match (&all[..], key) {
        ([only], _) => only,
        ([], None) => {
            return Err(Error::Conflict(format!(
                "the project {} has no current one-time allocation with funds that are not used or reserved",
                account.name
            )));
        }
        ([], Some(key)) => {
            let message = format!(
                "the project has no current one-time allocation {} with funds that are not used or reserved",
                bursar_domain::quoted(key)
            );
            return Err(Error::in_field("allocation", message));
        }
        _ => return Err(Error::in_field("allocation", "the project has several allocations; choose one")),
    };
    if amount <= Amount::ZERO {
        return Err(Error::in_field("amount", "the amount must be above 0"));
    } else if amount > *free {
        let (name, free) = (titles::in_words(&allocation.key), free.in_full(&allocation.currency));
        return Err(Error::in_field(
            "amount",
            format!("{name} has only {free} that is not used or reserved"),
        ));
    }
    let receiver = match current_parent(write, allocation).await? {
        Some(parent) => committees::title_of(write, &accounts::by_id(write, parent.account).await?).await?,
        None => "the centre".into(),
    };
    if note.as_ref().is_some_and(|note| note.as_str().chars().count() > MAX_NOTE_CHARACTERS) {
        return Err(Error::in_field(
            "note",
            format!("the note is over the limit of {MAX_NOTE_CHARACTERS} characters"),
        ));
    }
    let note = note.map(|note| format!(": {note}")).unwrap_or_default();
    let outcome = format!("{} to {receiver}", amount.in_full(&allocation.currency));
    write.record(Change::event("account", &account.name, format!("gives back {outcome}{note}")));
    // What is given back after a warning is not pulled back as well.
    for row in write
        .select::<pull_back::Entity>()
        .where_eq(pull_back::Column::AllocationId, allocation.id)
        .all()
        .await?
    {
        write.save(pull_back::Model { given_back: row.given_back.plus(amount)?, ..row }).await?;
    }
    let reason = format!("Given back unused{note}");
    send_back(write, vec![Return { allocation, amount, reason: reason.clone() }], &reason)
        .await
        .map(|()| outcome)
}
