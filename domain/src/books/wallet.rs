//! One account at one instant: what it has, what is held, and what is still to come.

use super::{Allocation, Kind, Pot, Terms, is_billable, recharge, shares};
use crate::billing::{Metering, Price};
use crate::{Amount, Calendar, ClusterId, Currency, Instant, Overflow, Period, Policy};

/// Funds set aside for the runs that started on one cluster on one day, and have not been settled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hold {
    pub cluster: ClusterId,
    pub currency: Currency,
    pub day: Instant,
    pub amount: Amount,
}

#[derive(Debug, Clone, Default)]
pub struct Wallet {
    /// The pots are in the order in which they are spent. A recharging one holds its set point less recent usage.
    pub pots: Vec<Pot>,
    /// The holds are in the order in which they were first placed.
    pub holds: Vec<Hold>,
    pub terms: Terms,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Funds {
    /// What the allocations in force still contain.
    pub amount: Amount,
    pub held: Amount,
    pub balance: Amount,
    pub credit_limit: Amount,
    pub available: Amount,
    /// An unlimited allocation is in force. The other figures are those of any allocations beside it.
    pub is_unlimited: bool,
}

pub(super) struct Held {
    /// There is one figure for each pot.
    pub by_pot: Vec<Amount>,
    /// What the allocations cannot cover would cost this much money, by the day of the hold.
    billable: Vec<(Instant, Currency, Amount)>,
}

/// Shares the holds among the pots as if their runs were charged now.
pub(super) fn held_by_allocation<'a>(
    pots: &[&Pot],
    holds: impl IntoIterator<Item = &'a Hold>,
    metering: &Metering,
) -> Result<Held, Overflow> {
    let mut holds: Vec<&Hold> = holds.into_iter().collect();
    holds.sort_by_key(|hold| hold.day);
    let (mut held, mut billable) = (vec![Amount::ZERO; pots.len()], Vec::new());
    for hold in holds {
        let pays = |pot: &usize| {
            let allocation = &pots[*pot].allocation;
            allocation.currency == hold.currency
                && allocation.in_force(hold.day)
                && allocation.pays_on(Some(hold.cluster))
        };
        let payers: Vec<usize> = (0..pots.len()).filter(pays).collect();
        let price = metering.price(&hold.currency, hold.day);
        let price = price.filter(|_| is_billable(payers.iter().map(|&pot| pots[pot])));
        let (free, mut rest) =
            (|pot: usize| pots[pot].funds().minus(held[pot]).unwrap_or_default(), hold.amount);
        for (pot, share) in shares(&payers, hold.amount, price.is_some(), free)? {
            (held[pot], rest) = (held[pot].plus(share)?, rest.minus(share)?);
        }
        if let Some(price) = price {
            billable.push((hold.day, price.money.clone(), price.cost(rest)?));
        }
    }
    // A job that began under one set point counts against those that follow, of which only one is in force at a time.
    let mut under_earlier = Amount::ZERO;
    for (held, _) in held.iter_mut().zip(pots).filter(|(_, pot)| pot.allocation.kind.is_recharging()) {
        under_earlier = under_earlier.plus(*held)?;
        *held = under_earlier;
    }
    Ok(Held { by_pot: held, billable })
}

impl Wallet {
    /// Each currency in which the account was ever funded, SU first.
    pub fn currencies(&self) -> Vec<&Currency> {
        let mut currencies: Vec<&Currency> = self.pots.iter().map(|pot| &pot.allocation.currency).collect();
        currencies.sort_by_key(|currency| (!currency.is_su(), *currency));
        currencies.dedup();
        currencies
    }

    /// Adds a hold. A negative amount releases funds.
    pub fn add_hold(&mut self, hold: Hold) -> Result<(), Overflow> {
        match self.holds.iter_mut().find(|known| Hold { amount: known.amount, ..hold.clone() } == **known) {
            Some(known) => known.amount = known.amount.plus(hold.amount)?,
            None => self.holds.push(hold),
        }
        Ok(())
    }

    /// How much further below zero one more hold would take the allocations, beyond the credit limit.
    /// Where some pay on certain clusters only, a hold can crowd others out of one that they share.
    pub(crate) fn overdraft_from(&self, hold: Hold, at: Instant) -> Result<Amount, Overflow> {
        if self.pots.iter().all(|pot| pot.allocation.clusters.is_empty()) {
            return Ok(Amount::ZERO);
        }
        let currency = hold.currency.clone();
        let overdraft = |wallet: &Self| {
            let mut pots = wallet
                .pots_with_holds()?
                .filter(|(pot, _)| pays(pot, &currency, None) && pot.allocation.in_force(at));
            pots.try_fold(Amount::ZERO, |sum, (pot, held)| {
                sum.plus(held.minus(pot.remaining)?.or_zero_if_negative())
            })
        };
        let mut after = self.clone();
        after.add_hold(hold)?;
        Ok(overdraft(&after)?
            .minus(overdraft(self)?.max(self.terms.credit_limit(&currency, at)))?
            .or_zero_if_negative())
    }

    /// Each pot with what is held of it.
    pub fn pots_with_holds(&self) -> Result<impl Iterator<Item = (&Pot, Amount)>, Overflow> {
        Ok(self.pots.iter().zip(self.held()?.by_pot))
    }

    fn held(&self) -> Result<Held, Overflow> {
        held_by_allocation(&Vec::from_iter(&self.pots), &self.holds, &self.terms.metering)
    }

    /// The price of what the allocations cannot cover, if that is billed at this instant.
    pub fn price(&self, currency: &Currency, at: Instant) -> Option<&Price> {
        let payers = self.pots.iter().filter(|pot| pays(pot, currency, None) && pot.allocation.in_force(at));
        self.terms.metering.price(currency, at).filter(|_| is_billable(payers))
    }

    /// What the allocations can still pay without going into debt.
    pub fn uncommitted(
        &self,
        currency: &Currency,
        cluster: Option<ClusterId>,
        at: Instant,
    ) -> Result<Amount, Overflow> {
        let mut payers = self
            .pots_with_holds()?
            .filter(|(pot, _)| pays(pot, currency, cluster) && pot.allocation.in_force(at));
        payers.try_fold(Amount::ZERO, |sum, (pot, held)| {
            Ok(sum.plus(pot.funds().minus(held)?.or_zero_if_negative())?.min(Amount::BOUNDLESS))
        })
    }

    /// The money that the holds of a period would cost if their jobs ran to their time limits.
    pub fn reserved_money(&self, money: &Currency, period: Period) -> Result<Amount, Overflow> {
        let own =
            self.held()?.billable.into_iter().filter(|(day, each, _)| period.contains(*day) && each == money);
        Amount::sum(own.map(|(.., amount)| amount))
    }

    /// Returns `None` when no allocation is in force. There is then no credit either, as a run would be unfunded.
    pub fn funds(
        &self,
        currency: &Currency,
        cluster: Option<ClusterId>,
        at: Instant,
    ) -> Result<Option<Funds>, Overflow> {
        let (mut sums, mut is_unlimited) = (None, false);
        for (pot, held) in self.pots_with_holds()? {
            if pays(pot, currency, cluster) && pot.allocation.in_force(at) {
                let (amount, all_held): (Amount, Amount) = sums.unwrap_or_default();
                is_unlimited |= pot.allocation.is_unlimited;
                sums = Some(match pot.allocation.is_unlimited {
                    true => (amount, all_held),
                    false => (amount.plus(pot.remaining)?, all_held.plus(held)?),
                });
            }
        }
        let funds = |(amount, held): (Amount, Amount)| {
            let (balance, credit_limit) = (amount.minus(held)?, self.terms.credit_limit(currency, at));
            Ok(Funds {
                amount,
                held,
                balance,
                credit_limit,
                available: balance.plus(credit_limit)?,
                is_unlimited,
            })
        };
        sums.map(funds).transpose()
    }

    /// What could leave a current allocation: what is neither used nor reserved, less what those beside it owe.
    pub fn free_in(&self, own: &Allocation, at: Instant) -> Result<Amount, Overflow> {
        let balance = self.funds(&own.currency, None, at)?.unwrap_or_default().balance;
        let free = self.pots_with_holds()?.find(|(pot, _)| pot.allocation.id == own.id && own.in_force(at));
        Ok(free
            .map_or(Ok(Amount::ZERO), |(pot, held)| pot.remaining.minus(held))?
            .min(balance)
            .or_zero_if_negative())
    }

    /// When funds next arrive: a reset, a top-up, a new allocation, or the recharge of `shortfall`.
    pub(crate) fn next_arrival(
        &self,
        currency: &Currency,
        cluster: Option<ClusterId>,
        at: Instant,
        shortfall: Amount,
        calendar: &Calendar,
    ) -> Option<Instant> {
        let after = at.plus_seconds(1);
        let arrival = |Pot { allocation, remaining, .. }: &Pot| match (allocation.kind, &self.terms.pair) {
            _ if allocation.is_cancelled() || allocation.period.end <= at => None,
            _ if allocation.period.start > at => Some(allocation.period.start),
            (Kind::Quarter, Some(pair)) => {
                Some(allocation.period.end).filter(|end| pair.period().contains(*end))
            }
            (Kind::HighPriority, Some(pair)) => pair.top_ups(after, calendar).next(),
            (Kind::Recharging { half_life_seconds }, _) => {
                let recent = allocation.amount.minus(*remaining).ok()?;
                let seconds =
                    recharge::seconds_to_fade(recent, recent.minus(shortfall).ok()?, half_life_seconds)?;
                Some(at.plus_seconds(seconds))
            }
            _ => None,
        };
        self.pots.iter().filter(|pot| pays(pot, currency, cluster)).filter_map(arrival).min()
    }

    /// The most that could ever be available at once from now on, if nothing more were spent.
    pub(crate) fn most_ever(
        &self,
        currency: &Currency,
        cluster: Option<ClusterId>,
        at: Instant,
        calendar: &Calendar,
        policy: &Policy,
    ) -> Result<Amount, Overflow> {
        let pots: Vec<&Pot> = self.pots.iter().filter(|pot| pays(pot, currency, cluster)).collect();
        if pots.iter().any(|pot| pot.allocation.is_unlimited && pot.allocation.period.end > at) {
            return Ok(Amount::BOUNDLESS);
        }
        let at_best = |pot: &Pot| {
            let month = calendar.month_of(at.max(pot.allocation.period.start));
            Ok(pot.remaining.max(match (pot.allocation.kind, &self.terms.pair) {
                (Kind::Quarter, Some(pair)) => pair.allotment(month.quarter().next(), calendar, policy)?,
                (Kind::HighPriority, Some(pair)) => pair
                    .month_share(month, calendar, policy)?
                    .max(pair.month_share(month.plus(1), calendar, policy)?),
                (Kind::Recharging { .. }, _) => pot.allocation.amount,
                _ => pot.remaining,
            }))
        };
        let mut most = Amount::ZERO;
        for then in pots.iter().map(|pot| pot.allocation.period.start.max(at)) {
            let in_force = pots.iter().filter(|pot| pot.allocation.in_force(then));
            let funds: Vec<Amount> = in_force.map(|pot| at_best(pot)).collect::<Result<_, Overflow>>()?;
            if !funds.is_empty() {
                most = most.max(Amount::sum(funds)?.plus(self.terms.credit_limit(currency, then))?);
            }
        }
        Ok(most)
    }
}

fn pays(pot: &Pot, currency: &Currency, cluster: Option<ClusterId>) -> bool {
    pot.allocation.currency == *currency && pot.allocation.pays_on(cluster)
}
