//! Some accounts in memory. What the ledger should hold is a function of their allocations and
//! charges alone, so imports, closing, views of the past and `verify` are all one replay.

mod allocation;
mod entry;

use std::collections::BTreeMap;

pub use allocation::Allocation;
pub use entry::{Entry, EntryKind, Place, difference, net_change};

use crate::{AccountId, Amount, Currency, Instant, Overflow};

/// The cost of runs that started together, or between two instants at which no allocation of the
/// account starts or ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Charge {
    pub account: AccountId,
    pub currency: Currency,
    pub at: Instant,
    pub amount: Amount,
}

/// An allocation with what it still contains.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pot {
    pub allocation: Allocation,
    pub remaining: Amount,
}

#[derive(Debug, Clone)]
pub struct Books {
    /// Everything before this has been applied, and nothing since.
    next: Instant,
    purses: BTreeMap<(AccountId, Currency), Purse>,
}

/// One account's pots of one currency, in the order in which they are spent.
#[derive(Debug, Clone, Default)]
struct Purse(Vec<Pot>);

/// At one instant, the old period closes before the new one opens and is spent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Close,
    Grant { pot: usize },
    Spend(Amount),
}

impl Books {
    /// `pots` hold what they did just before `from`.
    pub fn open(from: Instant, pots: impl IntoIterator<Item = Pot>) -> Self {
        let mut purses: BTreeMap<_, Purse> = BTreeMap::new();
        for pot in pots {
            let owner = (pot.allocation.account, pot.allocation.currency.clone());
            purses.entry(owner).or_default().0.push(pot);
        }
        for Purse(pots) in purses.values_mut() {
            pots.sort_by_cached_key(|pot| (pot.allocation.period.end, pot.allocation.key.clone()));
        }
        Self { next: from, purses }
    }

    /// Applies all that is dated up to and including `until`, and returns it as entries. A charge
    /// with no allocation in force is unfunded and makes none.
    pub fn replay(&mut self, charges: &[Charge], until: Instant) -> Result<Vec<Entry>, Overflow> {
        let mut spending: BTreeMap<_, Vec<(Instant, Event)>> = BTreeMap::new();
        for charge in charges {
            let events = spending.entry((charge.account, &charge.currency)).or_default();
            events.push((charge.at, Event::Spend(charge.amount)));
        }
        let mut entries = Vec::new();
        for ((account, currency), purse) in &mut self.purses {
            let mut events = spending.remove(&(*account, currency)).unwrap_or_default();
            for (index, pot) in purse.0.iter().enumerate() {
                events.push((pot.allocation.period.start, Event::Grant { pot: index }));
                events.push((pot.allocation.period.end, Event::Close));
            }
            events.retain(|(at, _)| (self.next..=until).contains(at));
            events.sort_unstable();
            for (at, event) in events {
                let mut posting = Posting { pots: &mut purse.0, at, entries: &mut entries };
                match event {
                    Event::Close => posting.close()?,
                    Event::Grant { pot } => posting.grant(pot)?,
                    Event::Spend(amount) => posting.spend(amount)?,
                }
            }
        }
        self.next = self.next.max(until.plus_seconds(1));
        Ok(entries)
    }

    /// Each account and currency, with its pots.
    pub fn purses(&self) -> impl Iterator<Item = (AccountId, &Currency, &[Pot])> {
        self.purses.iter().map(|((account, currency), purse)| (*account, currency, purse.0.as_slice()))
    }
}

/// The rules for one purse at one instant.
struct Posting<'a> {
    pots: &'a mut [Pot],
    at: Instant,
    entries: &'a mut Vec<Entry>,
}

impl Posting<'_> {
    fn grant(&mut self, pot: usize) -> Result<(), Overflow> {
        self.post(EntryKind::Grant, Place::Source, self.place(pot), self.pots[pot].allocation.amount)
    }

    fn spend(&mut self, amount: Amount) -> Result<(), Overflow> {
        let in_force = self.select(|allocation| allocation.in_force(self.at));
        let Some((&ends_last, sooner)) = in_force.split_last() else {
            return Ok(());
        };
        let uncovered = self.draw(EntryKind::Charge, sooner, Place::Consumed, amount)?;
        self.post(EntryKind::Charge, self.place(ends_last), Place::Consumed, uncovered)
    }

    fn close(&mut self) -> Result<(), Overflow> {
        let ending = self.select(|allocation| allocation.period.end == self.at);
        let beside = self.select(|allocation| allocation.in_force(self.at.plus_seconds(-1)));
        for &pot in &ending {
            let debt = Amount::ZERO.minus(self.pots[pot].remaining)?.max(Amount::ZERO);
            let unpaid = self.draw(EntryKind::Cover, &beside, self.place(pot), debt)?;
            self.post(EntryKind::WriteOff, Place::WrittenOff, self.place(pot), unpaid)?;
        }
        for &pot in &ending {
            self.post(EntryKind::Lapse, self.place(pot), Place::Lapsed, self.pots[pot].remaining)?;
        }
        Ok(())
    }

    /// Takes `wanted` from the pots in turn, none below zero, and returns what they lacked.
    fn draw(
        &mut self,
        kind: EntryKind,
        pots: &[usize],
        to: Place,
        mut wanted: Amount,
    ) -> Result<Amount, Overflow> {
        for &pot in pots {
            let taken = wanted.min(self.pots[pot].remaining.max(Amount::ZERO));
            self.post(kind, self.place(pot), to, taken)?;
            wanted = wanted.minus(taken)?;
        }
        Ok(wanted)
    }

    fn post(&mut self, kind: EntryKind, from: Place, to: Place, amount: Amount) -> Result<(), Overflow> {
        if amount == Amount::ZERO {
            return Ok(());
        }
        for pot in self.pots.iter_mut() {
            let place = Place::Allocation(pot.allocation.id);
            if place == from {
                pot.remaining = pot.remaining.minus(amount)?;
            } else if place == to {
                pot.remaining = pot.remaining.plus(amount)?;
            }
        }
        self.entries.push(Entry { effective_at: self.at, kind, from, to, amount });
        Ok(())
    }

    fn select(&self, wanted: impl Fn(&Allocation) -> bool) -> Vec<usize> {
        (0..self.pots.len()).filter(|&pot| wanted(&self.pots[pot].allocation)).collect()
    }

    fn place(&self, pot: usize) -> Place {
        Place::Allocation(self.pots[pot].allocation.id)
    }
}
