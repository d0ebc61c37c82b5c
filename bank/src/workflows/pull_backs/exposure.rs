//! Measuring allocations for the rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::{Allocation, Wallet};
use bursar_domain::pace::{Span, Standing};
use bursar_domain::pull_back::Exposure;
use bursar_domain::{AccountId, Amount, Instant, Month, Period};

use crate::books::ledger;
use crate::directory::accounts;
use crate::workflows::plans;
use crate::{Read, Result};

#[derive(Default)]
pub(super) struct Exposures {
    wallets: BTreeMap<AccountId, Wallet>,
    plans: HashMap<AccountId, BTreeMap<Month, Amount>>,
}

impl Exposures {
    pub(super) async fn load(read: &Read, holders: BTreeSet<AccountId>) -> Result<Self> {
        if holders.is_empty() {
            return Ok(Self::default());
        }
        let scope = Scope::Accounts(holders);
        let wallets = ledger::live_wallets(read, &accounts::within(read, &scope).await?).await?;
        Ok(Self { wallets, plans: plans::all(read, &scope).await? })
    }

    /// `day` is the start of the rule's day.
    pub(super) fn of(&self, read: &Read, own: &Allocation, day: Instant) -> Result<Exposure> {
        let (calendar, wallet) = (read.calendar(), &self.wallets[&own.account]);
        let mut exposure = Exposure {
            free: wallet.free_in(own, read.now)?,
            days: [Period { end: day, ..own.period }, own.period].map(|period| calendar.day_count(period)),
            ..Exposure::default()
        };
        if let Some((pot, held)) = wallet.pots_with_holds()?.find(|(pot, _)| pot.allocation.id == own.id) {
            (exposure.granted, exposure.used) = (pot.remaining.plus(pot.spent)?, pot.spent.plus(held)?);
            exposure.reserved = held;
        }
        if let Some(plan) = self.plans.get(&own.account).filter(|_| own.currency.is_su()) {
            let mut standing =
                Standing::over(Span::Allocation, own.period, day, exposure.granted, Amount::ZERO)?;
            standing.follow_plan(plan, calendar)?;
            exposure.planned = (!standing.plan.is_empty()).then_some(standing.elapsed);
        }
        Ok(exposure)
    }

    /// Lets a second rule that is due see what the first will leave.
    pub(super) fn take(&mut self, own: &Allocation, amount: Amount) -> Result<()> {
        let mut pots = self.wallets.get_mut(&own.account).into_iter().flat_map(|wallet| &mut wallet.pots);
        if let Some(pot) = pots.find(|pot| pot.allocation.id == own.id) {
            pot.remaining = pot.remaining.minus(amount)?;
        }
        Ok(())
    }
}
