//! Restoring the deposits, withdrawals and transfers that an exported centre file lists.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::Allocation;
use bursar_domain::{AccountId, Amount, Instant, Name, Title};

use super::movements::insert;
use crate::books::allocations::{self, StoredMovement};
use crate::{Change, Error, Result, Write};

/// A movement as an exported centre file has it, between the allocations with these keys.
pub(crate) struct ExportedMovement {
    pub at: Instant,
    pub keys: [Option<String>; 2],
    pub amount: Amount,
    pub reason: Title,
}

/// Stores the movements that are not stored yet, and returns the accounts that they touch.
pub(super) async fn restore(write: &Write, exported: Vec<ExportedMovement>) -> Result<BTreeSet<AccountId>> {
    if exported.is_empty() {
        return Ok(BTreeSet::new());
    }
    let all = allocations::allocations(write, &Scope::WholeCentre).await?;
    let by_key: HashMap<String, &Allocation> =
        all.iter().map(|each| (Name::key_of(&each.key), each)).collect();
    let mut stored =
        allocations::movements(write, &all.iter().map(|each| each.id).collect::<Vec<_>>()).await?;
    let (mut missing, mut touched) = (Vec::new(), BTreeSet::new());
    for ExportedMovement { at, keys, amount, reason } in exported {
        let find = |key: String| {
            by_key.get(&Name::key_of(&key)).copied().ok_or_else(|| Error::no_such("allocation", &key))
        };
        let [from, to] = keys.map(|key| key.map(find).transpose());
        let sides = [from?, to?];
        let is_sound = sides.iter().flatten().all(|each| !each.kind.is_recharging())
            && sides[0]
                .zip(sides[1])
                .is_none_or(|(from, to)| from.currency == to.currency && from.id != to.id);
        if !is_sound || amount <= Amount::ZERO || at > write.now {
            return Err(Error::invalid(format!(
                "the movement of {} cannot have happened",
                write.calendar().iso(at)
            )));
        }
        let [from, to] = sides.map(|side| side.map(|each| each.id));
        let wanted = StoredMovement {
            entry: allocations::movement_entry(at, from, to, amount)?,
            reason: reason.to_string(),
        };
        // A reason may have been reworded since, in the file or by anonymising.
        if let Some(position) = stored.iter().position(|each| each.entry == wanted.entry) {
            stored.swap_remove(position);
        } else {
            let details = format!("{} of {}: {reason}", wanted.entry.kind, amount.in_units());
            write.record(Change::event("movement", format!("of {}", write.calendar().iso(at)), details));
            touched.extend(sides.iter().flatten().map(|each| each.account));
            missing.push(wanted);
        }
    }
    insert(write, missing).await.map(|()| touched)
}
