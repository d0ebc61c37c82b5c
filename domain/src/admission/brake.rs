//! The brake, which people know as the weekly limit: no member spends more than a share of the funds in seven days
//! without asking.

use std::collections::BTreeSet;

use super::caps::{Allowance, Bound, Cap, Limit, Per, allowances};
use crate::books::Pot;
use crate::{AccountId, Calendar, Instant, Overflow, PersonId};

/// The PI's answer stands for so long.
pub const ANSWER_DAYS: i64 = 7;

/// The brake in each of the project's currencies, with nothing charged or reserved yet. The share is of the same funds as
/// a cap's.
pub fn allowances_under(
    percent: i64,
    person: PersonId,
    accounts: &[AccountId],
    pots: &[&Pot],
    at: Instant,
    calendar: &Calendar,
) -> Result<Vec<Allowance>, Overflow> {
    let percent = percent.try_into().map_err(|_| Overflow)?;
    let currencies = BTreeSet::from_iter(pots.iter().map(|pot| pot.allocation.currency.clone()));
    let cap =
        |currency| Cap { member: None, currency, limit: Some(Limit::Percent(percent)), per: Per::Allocation };
    let caps = Vec::from_iter(currencies.into_iter().map(cap));
    let weekly =
        |own| Allowance { bound: Bound::Brake, period: calendar.week_up_to(at), renews_at: None, ..own };
    Ok(allowances(&caps, person, accounts, pots, at, calendar)?.into_iter().map(weekly).collect())
}
