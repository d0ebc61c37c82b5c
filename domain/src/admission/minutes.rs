//! Funds as minutes, which is what Slurm can limit. A billing-minute is taken to cost a core-minute, and a GPU-minute that of
//! the dearest type, with no factors. The figures are therefore a guide, and the hold has the last word.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

use super::Admitter;
use crate::rates::Card;
use crate::{AccountId, Amount, Instant, Overflow, PersonId};

/// A limit on each resource, where `None` is no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Minutes {
    pub billing: Option<i64>,
    pub gpu: Option<i64>,
}

impl Minutes {
    /// With no billing-minutes no job starts, so GPUs need no limit of their own.
    const NOTHING: Self = Self { billing: Some(0), gpu: None };

    pub fn lower(self, other: Self) -> Self {
        let lower = |one: Option<i64>, other: Option<i64>| one.into_iter().chain(other).min();
        Self { billing: lower(self.billing, other.billing), gpu: lower(self.gpu, other.gpu) }
    }

    /// Raises each limit so far that a job of these billing-minutes and GPU-minutes passes.
    pub fn admitting(self, [billing, gpu]: [i64; 2]) -> Self {
        Self { billing: self.billing.map(|own| own.max(billing)), gpu: self.gpu.map(|own| own.max(gpu)) }
    }
}

impl Admitter {
    fn minutes_in(&self, card: &Card, funds: Amount) -> Minutes {
        let minutes = |hourly: Decimal| {
            let steps_a_minute = hourly * Decimal::from(Amount::STEPS_PER_UNIT / 60);
            Decimal::from(funds.or_zero_if_negative().steps()).checked_div(steps_a_minute)?.floor().to_i64()
        };
        Minutes {
            billing: minutes(card.rates.core_hour.max(card.rates.billing_hour)),
            gpu: minutes(card.rates.dearest_gpu_rate(self.any_gpu())),
        }
    }

    /// The minutes available in the currency that buys the fewest.
    pub fn minutes_of(&self, account: AccountId, at: Instant) -> Result<Minutes, Overflow> {
        let Some(payer) = self.payers.get(&account).filter(|payer| !payer.is_closed) else {
            return Ok(Minutes::NOTHING);
        };
        let mut needed = Vec::new();
        for card in self.tariff.cards_at(at) {
            let funds = payer.wallet.funds(&card.currency, Some(self.cluster), at)?;
            let overage =
                self.overage(payer, &card.currency, at)?.map(|overage| overage.room()).transpose()?;
            if overage == Some(Amount::BOUNDLESS) || funds.is_some_and(|funds| funds.is_unlimited) {
                needed.push(Minutes::default());
            } else if let Some(room) = overage {
                needed.push(self.minutes_in(card, room));
            } else if funds.is_some() || payer.wallet.terms.requires.contains(&card.currency) {
                needed.push(self.minutes_in(card, funds.unwrap_or_default().available));
            }
        }
        Ok(needed.into_iter().reduce(Minutes::lower).unwrap_or(Minutes::NOTHING))
    }

    /// What each member's caps leave them on each account.
    pub fn minutes_under_caps(
        &self,
        at: Instant,
    ) -> Result<BTreeMap<(AccountId, PersonId), Minutes>, Overflow> {
        let mut all: BTreeMap<(AccountId, PersonId), Minutes> = BTreeMap::new();
        for cap in self.allowances.values().flatten() {
            let Some(card) = self.tariff.cards_at(at).find(|card| card.currency == cap.currency) else {
                continue;
            };
            let minutes = self.minutes_in(card, cap.room()?);
            for account in &cap.accounts {
                let fewest = all.entry((*account, cap.person)).or_default();
                *fewest = fewest.lower(minutes);
            }
        }
        Ok(all)
    }
}
