//! How far a pay-as-you-go account may go beyond its allocations.

use super::{Admitter, Payer};
use crate::billing::Price;
use crate::{Amount, Currency, Instant, Overflow};

pub(super) struct Overage<'a> {
    pub price: &'a Price,
    /// What the allocations can still pay.
    pub covered: Amount,
    /// The monthly limit and what is left of it, in money.
    pub limit: Option<(Amount, Amount)>,
}

impl Admitter {
    /// Returns `None` unless the account is billed for the currency at that instant.
    pub(super) fn overage<'a>(
        &self,
        payer: &'a Payer,
        currency: &Currency,
        at: Instant,
    ) -> Result<Option<Overage<'a>>, Overflow> {
        let (wallet, month) = (&payer.wallet, self.calendar.month_of(at));
        let Some(price) = wallet.price(currency, at) else { return Ok(None) };
        let with_left = |limit: Amount| {
            let billed = payer.billed.get(&(month, price.money.clone())).copied().unwrap_or_default();
            let reserved = wallet.reserved_money(&price.money, self.calendar.month(month))?;
            Ok((limit, limit.minus(billed)?.minus(reserved)?))
        };
        let limit = wallet.terms.billing.monthly_limit.map(with_left).transpose()?;
        Ok(Some(Overage { price, covered: wallet.uncommitted(currency, Some(self.cluster), at)?, limit }))
    }
}

impl Overage<'_> {
    /// What jobs may cost now, in the currency.
    pub fn room(&self) -> Result<Amount, Overflow> {
        let bought = self.limit.map_or(Amount::BOUNDLESS, |(_, left)| self.price.quantity_for(left));
        Ok(self.covered.plus(bought)?.min(Amount::BOUNDLESS))
    }

    /// What a whole month's limit buys.
    pub fn each_month(&self) -> Amount {
        self.limit.map_or(Amount::BOUNDLESS, |(limit, _)| self.price.quantity_for(limit))
    }

    /// The money that a job of this cost would be billed.
    pub fn bill(&self, cost: Amount) -> Result<Amount, Overflow> {
        self.price.cost(cost.minus(self.covered)?.or_zero_if_negative())
    }
}
