//! What happens at a boundary. An open hold counts as spent: its funds stay where they are until
//! the run is settled, and a replay then corrects these entries.

use std::collections::HashMap;

use super::wallet::held_by_allocation;
use super::{Allocation, AtEnd, Books, EntryKind, Funding, Kind, Pair, Place};
use crate::{AccountId, Amount, Currency, Instant, Overflow};

impl Books {
    /// Pays the pot's debt from those that were in force beside it, and returns what is still owed.
    pub(super) fn cover(&mut self, pot: usize, funding: &Funding) -> Result<Amount, Overflow> {
        let ended = &self.pots[pot].allocation;
        let (at, free) = (ended.period.end, self.free_funds(ended.account, ended.period.end, funding)?);
        let mut debt = free[&pot].negated()?.or_zero_if_negative();
        for beside in self.select(ended.account, &ended.currency, |each| {
            each.in_force(ended.period.last_second()) && !each.is_unlimited
        }) {
            let paid = debt.min(free[&beside]).or_zero_if_negative();
            self.post(at, EntryKind::Cover, self.place(beside), self.place(pot), paid)?;
            debt = debt.minus(paid)?;
        }
        Ok(debt)
    }

    pub(super) fn settle_debt(&mut self, pot: usize, funding: &Funding) -> Result<(), Overflow> {
        let ended = self.pots[pot].allocation.clone();
        let (at, last_second, place) = (ended.period.end, ended.period.last_second(), self.place(pot));
        if let Some(parent) = self.parent_in_force(pot) {
            let overrun = self.free_funds(ended.account, at, funding)?[&pot].negated()?.or_zero_if_negative();
            return self.post(at, EntryKind::Overrun, parent, place, overrun);
        }
        // What a pool was overbooked by is no debt that another pool should pay.
        if let Some(terms) = funding.terms.get(&ended.account) {
            let owed = self.pots[pot].remaining.negated()?.min(terms.overbooked(&ended)?);
            self.post(at, EntryKind::WriteOff, Place::WrittenOff, place, owed.or_zero_if_negative())?;
        }
        let debt = self.cover(pot, funding)?;
        let credit =
            funding.terms.get(&ended.account).map(|terms| terms.credit_limit(&ended.currency, last_second));
        let carried = if funding.policy.carry_debt { debt } else { debt.min(credit.unwrap_or_default()) };
        self.post(at, EntryKind::WriteOff, Place::WrittenOff, place, debt.minus(carried)?)?;
        // With no next allocation yet, the debt waits here for one.
        match self.next_after(&ended, Allocation::is_closed_at_end) {
            Some(next) => self.post(at, EntryKind::Carry, next, place, carried),
            None => Ok(()),
        }
    }

    pub(super) fn release(&mut self, pot: usize, funding: &Funding) -> Result<(), Overflow> {
        let ended = &self.pots[pot].allocation;
        let left = self.free_funds(ended.account, ended.period.end, funding)?[&pot].or_zero_if_negative();
        let at_end = match ended.kind {
            Kind::Part { at_end, .. } => at_end,
            _ => AtEnd::Lapse,
        };
        let next_part = self.next_after(ended, |next| next.kind.parent() == ended.kind.parent());
        let (kind, to) = match (at_end, next_part, self.parent_in_force(pot)) {
            (AtEnd::RollOver, Some(next), _) => (EntryKind::RollOver, next),
            (AtEnd::RollOver | AtEnd::Return, _, Some(parent)) => (EntryKind::Return, parent),
            _ => (EntryKind::Lapse, Place::Lapsed),
        };
        self.post(ended.period.end, kind, self.place(pot), to, left)
    }

    pub(super) fn top_up(&mut self, pair: &Pair, at: Instant, funding: &Funding) -> Result<(), Overflow> {
        let find = |account, kind| {
            self.select(account, &Currency::su(), |each| each.kind == kind && each.in_force(at)).pop()
        };
        let (Some(normal), Some(high)) =
            (find(pair.normal, Kind::Quarter), find(pair.high, Kind::HighPriority))
        else {
            return Ok(());
        };
        let share = pair.month_share(self.calendar.month_of(at), &self.calendar, &funding.policy)?;
        let lacking = share.minus(self.free_funds(pair.high, at, funding)?[&high])?;
        let transfer = lacking.min(self.free_funds(pair.normal, at, funding)?[&normal]).or_zero_if_negative();
        self.post(at, EntryKind::TopUp, self.place(normal), self.place(high), transfer)
    }

    /// What each of the account's pots has beyond the holds of runs that started before `at`.
    fn free_funds(
        &self,
        account: AccountId,
        at: Instant,
        funding: &Funding,
    ) -> Result<HashMap<usize, Amount>, Overflow> {
        let indices = self.by_account.get(&account).map_or(&[][..], Vec::as_slice);
        let holds = funding.holds.get(&account).into_iter().flatten().filter(|hold| hold.day < at);
        let pots: Vec<_> = indices.iter().map(|&pot| &self.pots[pot]).collect();
        let held =
            held_by_allocation(&pots, holds, self.metering.get(&account).unwrap_or(&Default::default()))?
                .by_pot;
        indices
            .iter()
            .zip(held)
            .map(|(&pot, held)| Ok((pot, self.pots[pot].remaining.minus(held)?)))
            .collect()
    }

    fn parent_in_force(&self, pot: usize) -> Option<Place> {
        let last_second = self.pots[pot].allocation.period.last_second();
        self.parent(pot)
            .filter(|&parent| self.pots[parent].allocation.in_force(last_second))
            .map(|parent| self.place(parent))
    }

    /// Of the account's allocations that outlast this one, the one that starts first.
    fn next_after(&self, ended: &Allocation, wanted: impl Fn(&Allocation) -> bool) -> Option<Place> {
        let outlasts =
            |each: &Allocation| !each.is_cancelled() && each.period.end > ended.period.end && wanted(each);
        let later = self.select(ended.account, &ended.currency, outlasts);
        later.into_iter().min_by_key(|&pot| self.pots[pot].allocation.period.start).map(|pot| self.place(pot))
    }
}
