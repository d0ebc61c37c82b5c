//! How much of some accounts' SU falls to a quarter and to each of its months.

use std::collections::HashMap;

use bursar_domain::books::{Allocation, Pair, Pot, net_change};
use bursar_domain::{AccountId, AllocationId, Amount, Instant, Overflow, Period, Quarter};
use bursar_macros::boxed;

use crate::books::allocations;
use crate::{Read, Result};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Allocated {
    pub quarter: Amount,
    pub months: [Amount; 3],
}

impl Allocated {
    /// With no figure of its own, the quarter is the sum of its months.
    fn new(quarter: Option<Amount>, months: [Result<Amount, Overflow>; 3]) -> Result<Self, Overflow> {
        let [first, second, third] = months;
        let months = [first?, second?, third?];
        Ok(Self { quarter: quarter.map_or(Amount::sum(months), Ok)?, months })
    }

    pub(crate) fn plus(self, more: Self) -> Result<Self, Overflow> {
        let months = [0, 1, 2].map(|month| self.months[month].plus(more.months[month]));
        Self::new(Some(self.quarter.plus(more.quarter)?), months)
    }

    /// The allotment with what was moved in or out. The months share that as they share the allotment.
    pub(crate) fn of_pair(read: &Read, pair: &Pair, quarter: Quarter, moved: &Moved) -> Result<Self> {
        let (calendar, policy) = (read.calendar(), &read.centre.policy);
        let allotment = pair.allotment(quarter, calendar, policy)?;
        if allotment == Amount::ZERO {
            return Ok(Self::default());
        }
        let own = [pair.normal, pair.high].into_iter().filter_map(|account| moved.0.get(&account).copied());
        let whole = allotment.plus(Amount::sum(own)?)?.or_zero_if_negative();
        let share =
            |month| pair.month_share(month, calendar, policy)?.prorated(whole.steps(), allotment.steps());
        Ok(Self::new(Some(whole), quarter.months().map(share))?)
    }

    /// What falls to the quarter of grants and parts, when each is spread with its movements over its whole life.
    #[boxed]
    pub(crate) async fn of_grants(read: &Read, pots: &[Pot], quarter: Quarter) -> Result<Self> {
        let is_grant = |pot: &&Pot| pot.allocation.is_fixed() && pot.allocation.currency.is_su();
        let pots: Vec<Pot> = pots.iter().filter(is_grant).cloned().collect();
        let by_id: HashMap<AllocationId, &Allocation> =
            pots.iter().map(|pot| (pot.allocation.id, &pot.allocation)).collect();
        // A part is counted with its budget, if that is here.
        let parent = |part: &&Allocation| by_id.get(&part.kind.parent()?).copied();
        let (moved, mut wholes) =
            (allocations::net_moved(read, &pots).await?, HashMap::<AllocationId, Amount>::new());
        for own in by_id.values().copied() {
            let top = std::iter::successors(Some(own), parent).take(by_id.len()).last().unwrap_or(own);
            let (whole, amount) = (wholes.entry(top.id).or_insert(top.amount), moved.get(&own.id));
            *whole = whole.plus(amount.copied().unwrap_or_default())?;
        }
        let mut sum = Self::default();
        for (id, whole) in wholes.into_iter().filter(|(id, _)| !by_id[id].is_cancelled()) {
            let whole = Allocation { amount: whole.or_zero_if_negative(), ..by_id[&id].clone() };
            let months = quarter.months().map(|month| whole.share_of_month(month, read.calendar()));
            sum = sum.plus(Self::new(None, months)?)?;
        }
        Ok(sum)
    }

    /// A set point is loosely a quarter's worth. Those that follow each other on an account count by their days.
    pub(crate) fn of_shares(read: &Read, pots: &[Pot], quarter: Quarter) -> Result<Self> {
        let (calendar, mut sum) = (read.calendar(), Self::default());
        let shares = pots.iter().map(|pot| &pot.allocation);
        let shares: Vec<&Allocation> =
            shares.filter(|each| each.kind.is_recharging() && each.currency.is_su()).collect();
        let days = |share: &Allocation, period: Period| {
            share.period.overlap(period).map_or(0, |inside| calendar.day_count(inside))
        };
        for share in shares.iter().filter(|share| days(share, calendar.quarter(quarter)) > 0) {
            let part = |period: Period, parts: i64| {
                let on_account = shares.iter().filter(|other| other.account == share.account);
                let all_days: i64 = on_account.map(|other| days(other, period)).sum();
                share.amount.prorated(days(share, period), parts * all_days.max(1))
            };
            let months = quarter.months().map(|month| part(calendar.month(month), 3));
            sum = sum.plus(Self::new(Some(part(calendar.quarter(quarter), 1)?), months)?)?;
        }
        Ok(sum)
    }
}

/// What deposits, withdrawals and transfers have added to the funds of pairs in one quarter, by account.
pub(crate) struct Moved(HashMap<AccountId, Amount>);

impl Moved {
    /// Sums the movements of the quarter in which `until` lies, up to and including that instant.
    #[boxed]
    pub(crate) async fn in_quarter(read: &Read, pots: &[&Pot], until: Instant) -> Result<Self> {
        let owners: HashMap<AllocationId, AccountId> = pots
            .iter()
            .filter(|pot| pot.allocation.kind.is_of_pair())
            .map(|pot| (pot.allocation.id, pot.allocation.account))
            .collect();
        let mut sums: HashMap<AccountId, Amount> = HashMap::new();
        if owners.is_empty() {
            return Ok(Self(sums));
        }
        let so_far = read.calendar().quarter(read.calendar().quarter_of(until)).start..=until;
        let movements = allocations::movements(read, &Vec::from_iter(owners.keys().copied())).await?;
        let entries = movements.into_iter().map(|each| each.entry);
        let entries: Vec<_> = entries.filter(|entry| so_far.contains(&entry.effective_at)).collect();
        for (allocation, net) in net_change(&entries)? {
            if let Some(account) = owners.get(&allocation) {
                let sum = sums.entry(*account).or_default();
                *sum = sum.plus(net.remaining)?;
            }
        }
        Ok(Self(sums))
    }
}
