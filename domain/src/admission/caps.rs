//! Limits on what one member may spend of a project's funds. A cap sets nothing aside.

use serde::{Deserialize, Serialize};

use crate::books::{Allocation, Hold, Kind, Pot};
use crate::{AccountId, Amount, Calendar, Currency, Instant, Overflow, Period, PersonId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cap {
    /// A cap with no member is for every member who has no cap of their own in the currency.
    pub member: Option<PersonId>,
    pub currency: Currency,
    /// A limit of `None` lifts the cap.
    pub limit: Option<Limit>,
    pub per: Per,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Amount(Amount),
    /// A percentage of the allocations in force, with what has been moved into and out of them.
    Percent(i32),
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Per {
    Month,
    Quarter,
    #[default]
    Allocation,
}

/// What an allowance comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Cap(Per),
    Brake,
}

impl Bound {
    pub fn noun(self) -> &'static str {
        if self == Self::Brake { "weekly limit" } else { "cap" }
    }

    /// The words that follow an amount.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Cap(Per::Month) => "a month",
            Self::Cap(Per::Quarter) => "a quarter",
            Self::Cap(Per::Allocation) => "for this allocation",
            Self::Brake => "in seven days",
        }
    }
}

/// A cap or a brake as it bears on one member now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allowance {
    pub person: PersonId,
    /// The cap bounds all these accounts of the project together.
    pub accounts: Vec<AccountId>,
    pub currency: Currency,
    pub bound: Bound,
    pub period: Period,
    pub limit: Amount,
    pub charged: Amount,
    /// What is held for the member's runs that started in the period.
    pub reserved: Amount,
    /// When the cap starts again with funds to spend, if it does.
    pub renews_at: Option<Instant>,
}

impl Allowance {
    /// Counts one of the member's holds, if it falls under this cap. A negative amount releases funds.
    pub fn add_hold(&mut self, account: AccountId, hold: &Hold) -> Result<(), Overflow> {
        if self.accounts.contains(&account)
            && hold.currency == self.currency
            && self.period.contains(hold.day)
        {
            self.reserved = self.reserved.plus(hold.amount)?;
        }
        Ok(())
    }

    /// What the member may still spend.
    pub fn room(&self) -> Result<Amount, Overflow> {
        self.limit.minus(self.charged)?.minus(self.reserved)
    }
}

/// The caps that bear on a member, with nothing charged or reserved yet. `caps` should have no other member's, as
/// all are gone through. `pots` are those of all the project's accounts.
pub fn allowances(
    caps: &[Cap],
    person: PersonId,
    accounts: &[AccountId],
    pots: &[&Pot],
    at: Instant,
    calendar: &Calendar,
) -> Result<Vec<Allowance>, Overflow> {
    let is_overridden =
        |cap: &Cap| caps.iter().any(|own| own.member == Some(person) && own.currency == cap.currency);
    let mut allowances = Vec::new();
    for cap in caps.iter().filter(|cap| cap.member.map_or(!is_overridden(cap), |member| member == person)) {
        let all = || pots.iter().map(|pot| &pot.allocation).filter(|each| each.currency == cap.currency);
        let counts = |own: &Allocation| {
            own.currency == cap.currency && own.in_force(at) && own.kind != Kind::HighPriority
        };
        let current = || pots.iter().filter(|pot| counts(&pot.allocation));
        let in_force = || current().map(|pot| &pot.allocation);
        let life = in_force().map(|each| each.period).reduce(Period::hull);
        // An account with no allocation may still run jobs, and pay as it goes.
        let is_own_size = matches!(cap.limit, Some(Limit::Amount(_)));
        let life = life.or((is_own_size && cap.per != Per::Allocation).then_some(Period::ALWAYS));
        let (Some(limit), Some(life)) = (cap.limit, life) else { continue };
        if !is_own_size && in_force().any(|each| each.is_unlimited) {
            continue;
        }
        let period = match cap.per {
            Per::Month => calendar.month(calendar.month_of(at)),
            Per::Quarter => calendar.quarter(calendar.quarter_of(at)),
            Per::Allocation => life,
        };
        let limit = match limit {
            Limit::Amount(amount) => amount,
            Limit::Percent(percent) => {
                Amount::sum(current().map(|pot| pot.granted()))?.prorated(percent.into(), 100)?
            }
        };
        let (accounts, currency, charged) = (accounts.to_vec(), cap.currency.clone(), Amount::ZERO);
        // A paid allocation is followed by the next quarter's, which does not exist yet.
        let goes_on = period.end < life.end || all().any(|each| each.kind == Kind::Quarter);
        let later = all().map(|each| each.period).filter(|each| each.start > at && each.end > period.end);
        let renews_at =
            if goes_on { Some(period.end) } else { later.map(|each| each.start.max(period.end)).min() };
        allowances.push(Allowance {
            person,
            accounts,
            currency,
            bound: Bound::Cap(cap.per),
            period,
            limit,
            charged,
            reserved: Amount::ZERO,
            renews_at,
        });
    }
    Ok(allowances)
}
