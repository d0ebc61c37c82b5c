//! The lines of the ledger.

use std::collections::BTreeMap;

use crate::{AllocationId, Amount, Instant, Overflow};

/// Where funds can be: in an allocation, or in one of the centre's own places.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Source,
    Allocation(AllocationId),
    Consumed,
    Lapsed,
    WrittenOff,
}

impl Place {
    pub fn allocation(self) -> Option<AllocationId> {
        match self {
            Self::Allocation(id) => Some(id),
            _ => None,
        }
    }
}

/// The kinds of entry, in the order in which they happen at one instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum EntryKind {
    /// An allocation ended in debt, and one beside it paid.
    Cover,
    /// A part ended in debt, and its parent paid.
    Overrun,
    /// An allocation ended in debt, and the next one paid.
    Carry,
    WriteOff,
    Return,
    RollOver,
    Lapse,
    Grant,
    /// A budget passed funds on.
    Part,
    TopUp,
    /// The account was set to its opening balance.
    Opening,
    Deposit,
    Withdrawal,
    Transfer,
    Charge,
}

/// Moves an amount between two places, so the ledger always sums to zero. A negative amount
/// takes back part of an earlier entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub effective_at: Instant,
    pub kind: EntryKind,
    pub from: Place,
    pub to: Place,
    pub amount: Amount,
}

/// The entries that, added to `posted`, make it equal to `due`; in order of date.
pub fn difference(due: &[Entry], posted: &[Entry]) -> Result<Vec<Entry>, Overflow> {
    let key = |entry: &Entry| (entry.effective_at, entry.kind, entry.from, entry.to);
    let mut net: BTreeMap<_, Amount> = BTreeMap::new();
    for entry in due {
        let sum = net.entry(key(entry)).or_default();
        *sum = sum.plus(entry.amount)?;
    }
    for entry in posted {
        let sum = net.entry(key(entry)).or_default();
        *sum = sum.minus(entry.amount)?;
    }
    let unequal = net.into_iter().filter(|(_, amount)| *amount != Amount::ZERO);
    Ok(unequal
        .map(|((effective_at, kind, from, to), amount)| Entry { effective_at, kind, from, to, amount })
        .collect())
}

/// What entries did to one allocation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Net {
    pub remaining: Amount,
    pub spent: Amount,
}

/// Sums what the entries did to each allocation that they touch.
pub fn net_change(entries: &[Entry]) -> Result<BTreeMap<AllocationId, Net>, Overflow> {
    let mut nets: BTreeMap<AllocationId, Net> = BTreeMap::new();
    for entry in entries {
        if let Some(id) = entry.from.allocation() {
            let net = nets.entry(id).or_default();
            net.remaining = net.remaining.minus(entry.amount)?;
            if entry.kind == EntryKind::Charge {
                net.spent = net.spent.plus(entry.amount)?;
            }
        }
        if let Some(id) = entry.to.allocation() {
            let net = nets.entry(id).or_default();
            net.remaining = net.remaining.plus(entry.amount)?;
        }
    }
    Ok(nets)
}
