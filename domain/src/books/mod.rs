//! Some accounts in memory. What the ledger should hold is a function of their funding and their
//! charges alone, so live calls, imports, closing, views of the past and `verify` all replay it.

mod allocation;
mod closing;
mod entry;
mod pair;
mod recent_usage;
pub mod recharge;
pub mod recurring;
mod slices;
mod terms;
pub mod titles;
mod wallet;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

pub use allocation::{Allocation, AtEnd, Kind, Size};
pub use entry::{Entry, EntryKind, Net, Place, difference, net_change};
pub use pair::{Contribution, Hardware, Pair};
pub use recent_usage::{Fading, RecentUsage};
pub use slices::Slices;
pub use terms::{Dated, Terms};
pub use wallet::{Funds, Hold, Wallet};

use crate::billing::Metering;
use crate::{AccountId, AllocationId, Amount, Calendar, ClusterId, Currency, Instant, Overflow, Policy};

/// The cost of one run, or of a day's runs where their order cannot change who pays.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Charge {
    pub account: AccountId,
    pub currency: Currency,
    /// The cluster may be `None` only if none of the account's allocations is limited to some clusters.
    pub cluster: Option<ClusterId>,
    pub at: Instant,
    pub amount: Amount,
}

/// An allocation with what it still contains, and what runs have been charged to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pot {
    pub allocation: Allocation,
    pub remaining: Amount,
    pub spent: Amount,
}

impl Pot {
    pub fn empty(allocation: Allocation) -> Self {
        Self { allocation, remaining: Amount::ZERO, spent: Amount::ZERO }
    }

    /// A grant or part counts with its deposits, withdrawals and transfers.
    pub fn granted(&self) -> Amount {
        match self.allocation.kind {
            _ if self.allocation.is_fixed() => {
                self.remaining.plus(self.spent).unwrap_or(self.allocation.amount)
            }
            _ => self.allocation.amount,
        }
    }

    /// What the pot can still pay.
    fn funds(&self) -> Amount {
        if self.allocation.is_unlimited { Amount::BOUNDLESS } else { self.remaining }
    }

    /// Sorts pots in the order in which they are spent: the earliest end first, then recurring ones, and then by key.
    pub fn sort_for_spending(pots: &mut [Self]) {
        pots.sort_by_cached_key(|Pot { allocation, .. }| {
            (allocation.period.end, !allocation.kind.is_recurring(), allocation.key.to_lowercase())
        });
    }
}

/// All that a full replay needs besides the allocations and charges.
pub struct Funding {
    pub policy: Policy,
    pub terms: BTreeMap<AccountId, Terms>,
    /// Deposits, withdrawals and transfers.
    pub movements: Vec<Entry>,
    pub holds: BTreeMap<AccountId, Vec<Hold>>,
    /// Boundaries after this have not come yet.
    pub close_until: Instant,
}

#[derive(Debug, Clone)]
pub struct Books {
    calendar: Calendar,
    /// Everything before this has been applied, and nothing since.
    next: Instant,
    /// The pots are kept in the order in which they are spent.
    pots: Vec<Pot>,
    by_id: HashMap<AllocationId, usize>,
    by_account: BTreeMap<AccountId, Vec<usize>>,
    metering: BTreeMap<AccountId, Metering>,
    entries: Vec<Entry>,
    emptying: Vec<Charge>,
}

enum Event<'a> {
    /// Debts are covered before any part returns what it has left, which might have paid them.
    Cover {
        pot: usize,
    },
    /// Settles a pot at some depth below a budget: first its debt, then what it has left.
    Settle {
        pot: usize,
        depth: usize,
    },
    Release {
        pot: usize,
        depth: usize,
    },
    TopUp(&'a Pair),
    Open(AccountId, &'a Dated),
    Given(Entry),
    Spend(&'a Charge),
}

impl Event<'_> {
    /// At one instant the old period closes, deepest part first, before the new one opens and is spent.
    fn rank(&self) -> (u8, Reverse<usize>, u8) {
        match self {
            Self::Cover { .. } => (0, Reverse(usize::MAX), 0),
            Self::Settle { depth, .. } => (0, Reverse(*depth), 0),
            Self::Release { depth, .. } => (0, Reverse(*depth), 1),
            Self::Given(entry) if entry.kind <= EntryKind::Part => (1, Reverse(0), 0),
            Self::TopUp(_) => (2, Reverse(0), 0),
            Self::Open(..) => (3, Reverse(0), 0),
            Self::Given(_) => (4, Reverse(0), 0),
            Self::Spend(_) => (5, Reverse(0), 0),
        }
    }
}

impl Books {
    /// Opens the books at an instant. `pots` must hold what they did just before `from`.
    pub fn open<'a>(
        calendar: &Calendar,
        from: Instant,
        mut pots: Vec<Pot>,
        terms: impl IntoIterator<Item = (AccountId, &'a Terms)>,
    ) -> Self {
        let metered = terms.into_iter().filter(|(_, terms)| !terms.metering.is_empty());
        let metering = metered.map(|(account, terms)| (account, terms.metering.clone())).collect();
        Pot::sort_for_spending(&mut pots);
        let by_id = pots.iter().enumerate().map(|(index, pot)| (pot.allocation.id, index)).collect();
        let mut by_account: BTreeMap<AccountId, Vec<usize>> = BTreeMap::new();
        pots.iter()
            .enumerate()
            .for_each(|(index, pot)| by_account.entry(pot.allocation.account).or_default().push(index));
        Self {
            calendar: calendar.clone(),
            next: from,
            pots,
            by_id,
            by_account,
            metering,
            entries: Vec::new(),
            emptying: Vec::new(),
        }
    }

    /// Applies all that is dated up to and including `until`, and returns it as entries. The books
    /// must hold whole families: both accounts of a pair, and every budget with all its parts.
    pub fn replay(
        &mut self,
        funding: &Funding,
        charges: &[Charge],
        until: Instant,
    ) -> Result<Vec<Entry>, Overflow> {
        let closed = funding.close_until.min(until);
        let mut events = given_and_spent(&funding.movements, charges);
        let budgets: HashSet<AllocationId> =
            self.pots.iter().filter_map(|pot| pot.allocation.kind.parent()).collect();
        for (pot, Pot { allocation, .. }) in self.pots.iter().enumerate() {
            let (kind, from, effective_at) = match allocation.kind {
                Kind::Part { parent, leaves_at, .. } => {
                    (EntryKind::Part, Place::Allocation(parent), leaves_at)
                }
                _ => (EntryKind::Grant, Place::Source, allocation.period.start),
            };
            let entry = Entry { effective_at, kind, from, to: self.place(pot), amount: allocation.amount };
            events.push((effective_at, Event::Given(entry)));
            if allocation.period.end <= closed && allocation.is_closed_at_end() {
                let depth = std::iter::successors(self.parent(pot), |&pot| self.parent(pot))
                    .take(self.pots.len())
                    .count();
                if depth == 0 && !budgets.contains(&allocation.id) {
                    events.push((allocation.period.end, Event::Cover { pot }));
                }
                events.push((allocation.period.end, Event::Settle { pot, depth }));
                events.push((allocation.period.end, Event::Release { pot, depth }));
            }
        }
        for (&account, terms) in &funding.terms {
            events.extend(terms.openings.iter().map(|opening| (opening.at, Event::Open(account, opening))));
            if let Some(pair) = terms.pair.as_ref().filter(|pair| pair.normal == account) {
                let due = pair.top_ups(self.next, &self.calendar).take_while(|at| *at <= closed);
                events.extend(due.map(|at| (at, Event::TopUp(pair))));
            }
        }
        self.apply(events, Some(funding), until)
    }

    /// The quick replay: takes all but the charges as they were `posted`, and returns the charges.
    /// It suits any set of accounts, as long as no changed charge comes before a posted closing.
    pub fn respend(
        &mut self,
        posted: &[Entry],
        charges: &[Charge],
        until: Instant,
    ) -> Result<Vec<Entry>, Overflow> {
        let mut entries = self.apply(given_and_spent(posted, charges), None, until)?;
        entries.retain(|entry| entry.kind == EntryKind::Charge);
        Ok(entries)
    }

    /// Who would pay for one more charge, now.
    pub fn payers(mut self, charge: &Charge) -> Result<Vec<Entry>, Overflow> {
        self.spend(charge)?;
        Ok(self.entries)
    }

    /// The charges so far that took the last of an allocation's funds. Only around these can the order of charges
    /// have changed who paid.
    pub fn emptying_charges(&self) -> &[Charge] {
        &self.emptying
    }

    pub fn into_pots(self) -> Vec<Pot> {
        self.pots
    }

    fn apply(
        &mut self,
        mut events: Vec<(Instant, Event<'_>)>,
        funding: Option<&Funding>,
        until: Instant,
    ) -> Result<Vec<Entry>, Overflow> {
        events.retain(|(at, _)| (self.next..=until).contains(at));
        events.sort_by_key(|(at, event)| (*at, event.rank()));
        for (at, event) in events {
            match (event, funding) {
                (Event::Given(entry), _) => self.post(at, entry.kind, entry.from, entry.to, entry.amount)?,
                (Event::Spend(charge), _) => self.spend(charge)?,
                (Event::Open(account, opening), _) => self.set_to_opening(account, opening)?,
                (Event::Cover { pot }, Some(funding)) => drop(self.cover(pot, funding)?),
                (Event::Settle { pot, .. }, Some(funding)) => self.settle_debt(pot, funding)?,
                (Event::Release { pot, .. }, Some(funding)) => self.release(pot, funding)?,
                (Event::TopUp(pair), Some(funding)) => self.top_up(pair, at, funding)?,
                (_, None) => {}
            }
        }
        self.next = self.next.max(until.plus_seconds(1));
        Ok(std::mem::take(&mut self.entries))
    }

    /// What is billable or unfunded makes no entry. Entries are dated by the day, so that a day's runs make one for
    /// each allocation.
    fn spend(&mut self, charge: &Charge) -> Result<(), Overflow> {
        let payers = self.select(charge.account, &charge.currency, |each| {
            each.in_force(charge.at) && each.pays_on(charge.cluster)
        });
        let day = self.calendar.start_of_day_at(charge.at);
        let has_price =
            self.metering.get(&charge.account).is_some_and(|own| own.price(&charge.currency, day).is_some());
        let is_billable = has_price && is_billable(payers.iter().map(|&pot| &self.pots[pot]));
        for (pot, share) in shares(&payers, charge.amount, is_billable, |pot| self.pots[pot].funds())? {
            let funds = self.pots[pot].funds();
            if funds > Amount::ZERO && share >= funds {
                self.emptying.push(charge.clone());
            }
            self.post(day, EntryKind::Charge, self.place(pot), Place::Consumed, share)?;
        }
        Ok(())
    }

    fn set_to_opening(&mut self, account: AccountId, opening: &Dated) -> Result<(), Overflow> {
        let in_force =
            self.select(account, &opening.currency, |each| each.in_force(opening.at) && !each.is_unlimited);
        let surplus =
            Amount::sum(in_force.iter().map(|&pot| self.pots[pot].remaining))?.minus(opening.amount)?;
        for (pot, share) in shares(&in_force, surplus, false, |pot| self.pots[pot].remaining)? {
            self.post(opening.at, EntryKind::Opening, self.place(pot), Place::Source, share)?;
        }
        Ok(())
    }

    fn post(
        &mut self,
        effective_at: Instant,
        kind: EntryKind,
        from: Place,
        to: Place,
        amount: Amount,
    ) -> Result<(), Overflow> {
        if amount == Amount::ZERO {
            return Ok(());
        }
        if let Some(pot) = self.index(from) {
            let pot = &mut self.pots[pot];
            pot.remaining = pot.remaining.minus(amount)?;
            if kind == EntryKind::Charge {
                pot.spent = pot.spent.plus(amount)?;
            }
        }
        if let Some(pot) = self.index(to) {
            self.pots[pot].remaining = self.pots[pot].remaining.plus(amount)?;
        }
        self.entries.push(Entry { effective_at, kind, from, to, amount });
        Ok(())
    }

    /// Selects pots in the order in which they are spent.
    fn select(
        &self,
        account: AccountId,
        currency: &Currency,
        wanted: impl Fn(&Allocation) -> bool,
    ) -> Vec<usize> {
        let is_wanted = |pot: &usize| {
            self.pots[*pot].allocation.currency == *currency && wanted(&self.pots[*pot].allocation)
        };
        self.by_account.get(&account).into_iter().flatten().copied().filter(is_wanted).collect()
    }

    fn parent(&self, pot: usize) -> Option<usize> {
        self.by_id.get(&self.pots[pot].allocation.kind.parent()?).copied()
    }

    fn index(&self, place: Place) -> Option<usize> {
        self.by_id.get(&place.allocation()?).copied()
    }

    fn place(&self, pot: usize) -> Place {
        Place::Allocation(self.pots[pot].allocation.id)
    }
}

fn given_and_spent<'a>(given: &[Entry], charges: &'a [Charge]) -> Vec<(Instant, Event<'a>)> {
    let given = given.iter().filter(|entry| entry.kind != EntryKind::Charge);
    let given = given.map(|entry| (entry.effective_at, Event::Given(*entry)));
    given.chain(charges.iter().map(|charge| (charge.at, Event::Spend(charge)))).collect()
}

/// A refilling allocation has no end to its funds in the ledger, so nothing is billed beside one.
fn is_billable<'a>(mut payers: impl Iterator<Item = &'a Pot>) -> bool {
    !payers.any(|pot| pot.allocation.kind.is_recharging())
}

/// Takes `wanted` from the pots in turn. What none can cover goes on the last, unless it is billable.
fn shares(
    pots: &[usize],
    mut wanted: Amount,
    is_billable: bool,
    funds: impl Fn(usize) -> Amount,
) -> Result<Vec<(usize, Amount)>, Overflow> {
    let mut shares = Vec::new();
    for (position, &pot) in pots.iter().enumerate() {
        let share = if position + 1 == pots.len() && !is_billable {
            wanted
        } else {
            wanted.min(funds(pot)).or_zero_if_negative()
        };
        wanted = wanted.minus(share)?;
        shares.push((pot, share));
    }
    Ok(shares)
}
