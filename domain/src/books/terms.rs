//! What governs an account besides its allocations.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::recurring::OwnAmount;
use super::{Allocation, Pair};
use crate::billing::{Billing, Metering};
use crate::{AllocationId, Amount, Currency, Instant, Overflow};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// Each credit limit holds from its instant until the next of its currency.
    pub credit_limits: Vec<Dated>,
    /// There is at most one opening balance for each currency.
    pub openings: Vec<Dated>,
    /// Currencies in which jobs need funds even while no allocation is in force.
    pub requires: Vec<Currency>,
    /// The pair is stored alike on both its accounts.
    pub pair: Option<Pair>,
    #[serde(skip_serializing_if = "Billing::is_unused")]
    pub billing: Billing,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_amounts: Vec<OwnAmount>,
    /// The factors by which a committee may award more than its pools have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overbooking: Vec<(AllocationId, Decimal)>,
    /// This is worked out from `billing` and the centre's prices whenever the account is loaded.
    #[serde(skip)]
    pub metering: Metering,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dated {
    pub currency: Currency,
    pub at: Instant,
    pub amount: Amount,
}

impl Terms {
    pub(crate) fn credit_limit(&self, currency: &Currency, at: Instant) -> Amount {
        let begun = self.credit_limits.iter().filter(|limit| limit.currency == *currency && limit.at <= at);
        begun.max_by_key(|limit| limit.at).map_or(Amount::ZERO, |limit| limit.amount)
    }

    pub fn overbooking_of(&self, pool: AllocationId) -> Option<Decimal> {
        self.overbooking.iter().find(|(own, _)| *own == pool).map(|(_, factor)| *factor)
    }

    /// What may be awarded from a pool beyond what it has.
    pub fn overbooked(&self, pool: &Allocation) -> Result<Amount, Overflow> {
        let extra = self.overbooking_of(pool.id).map_or(Decimal::ZERO, |factor| factor - Decimal::ONE);
        pool.amount.prorated(extra.mantissa().try_into().map_err(|_| Overflow)?, 10_i64.pow(extra.scale()))
    }

    /// The instant of the opening balance. Runs that started before it are history, and touch no balance.
    pub fn cut_over(&self, currency: &Currency) -> Option<Instant> {
        self.openings.iter().find(|opening| opening.currency == *currency).map(|opening| opening.at)
    }
}
