//! A source of charges that only tests have, and that implements nothing but its days.

use async_trait::async_trait;
use bursar_domain::access::Scope;
use bursar_domain::books::Charge;
use bursar_domain::{AccountId, Currency, Period};
use jiff::civil::date;

use super::ChargeSource;
use crate::{Read, Result};

/// The first account pays 10 SU on each of the last two days of July 2026, and on the first of August.
pub(super) struct Rent;

#[async_trait]
impl ChargeSource for Rent {
    async fn daily(&self, read: &Read, scope: &Scope, period: Period) -> Result<Vec<Charge>> {
        let (account, amount) = (AccountId(1), "10".parse()?);
        let days =
            [date(2026, 7, 30), date(2026, 7, 31), date(2026, 8, 1)].map(|day| read.calendar().start_of(day));
        let days = days.into_iter().filter(|at| scope.contains(account) && period.contains(*at));
        Ok(days.map(|at| Charge { account, currency: Currency::su(), cluster: None, at, amount }).collect())
    }
}
