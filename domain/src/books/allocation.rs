//! An amount of one currency on one account for a period.

use serde::{Deserialize, Serialize};

use crate::{
    AccountId, AllocationId, Amount, Calendar, ClusterId, Currency, Instant, Invalid, Month, Overflow,
    Period, RuleId,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allocation {
    pub id: AllocationId,
    pub key: String,
    pub account: AccountId,
    pub currency: Currency,
    pub amount: Amount,
    /// The period is of whole days of the centre's calendar, so that a day's runs can be charged together.
    pub period: Period,
    pub kind: Kind,
    /// The clusters on which the allocation pays. An empty list means all of them.
    pub clusters: Vec<ClusterId>,
    /// An unlimited allocation pays for all that reaches it. Its amount is 0, and what remains of it means nothing.
    pub is_unlimited: bool,
    /// What a subsidy pays is subtracted on the invoice. Only an allocation in money can be one.
    pub is_subsidy: bool,
}

/// The amount of an allocation as people give it: a number, or `unlimited`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    Limited(Amount),
    Unlimited,
}

impl Size {
    pub fn amount(self) -> Amount {
        match self {
            Self::Limited(amount) => amount,
            Self::Unlimited => Amount::ZERO,
        }
    }

    pub fn is_nothing(self) -> bool {
        self == Self::Limited(Amount::ZERO)
    }

    /// Writes the size so that reading it gives it back.
    pub fn exact(self) -> String {
        match self {
            Self::Limited(amount) => amount.exact(),
            Self::Unlimited => "unlimited".into(),
        }
    }

    /// Writes the size for a sentence, as in `30,000 SU` or `unlimited SU`.
    pub fn in_full(self, currency: &Currency) -> String {
        match self {
            Self::Limited(amount) => amount.in_full(currency),
            Self::Unlimited => format!("unlimited {currency}"),
        }
    }
}

impl std::str::FromStr for Size {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().eq_ignore_ascii_case("unlimited") {
            Ok(Self::Unlimited)
        } else {
            text.parse().map(Self::Limited)
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Kind {
    /// Funds from the centre: a one-time grant, or a department's budget.
    Grant,
    /// Funds that were passed on from a budget.
    Part { parent: AllocationId, leaves_at: Instant, at_end: AtEnd },
    /// One quarter's allotment of a paid pair.
    Quarter,
    /// What a pair's high-priority account is topped up in. It has no amount of its own.
    HighPriority,
    /// The amount is a set point.
    Recharging { half_life_seconds: i64 },
    /// What a recurring rule gives for one period.
    Recurring { rule: RuleId },
}

/// What becomes of the funds that a part has left.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AtEnd {
    #[default]
    Return,
    Lapse,
    /// The funds go into the account's next part of the same budget. If there is none, they return.
    RollOver,
}

impl Kind {
    pub fn is_one_time(self) -> bool {
        matches!(self, Self::Grant | Self::Part { .. })
    }

    pub fn is_recharging(self) -> bool {
        matches!(self, Self::Recharging { .. })
    }

    pub fn is_recurring(self) -> bool {
        matches!(self, Self::Recurring { .. })
    }

    pub fn is_of_pair(self) -> bool {
        matches!(self, Self::Quarter | Self::HighPriority)
    }

    pub fn parent(self) -> Option<AllocationId> {
        match self {
            Self::Part { parent, .. } => Some(parent),
            _ => None,
        }
    }
}

impl Allocation {
    /// Setting the amount to 0 is how a grant made in error is taken back.
    pub fn is_cancelled(&self) -> bool {
        self.amount == Amount::ZERO && self.kind != Kind::HighPriority && !self.is_unlimited
    }

    pub fn size(&self) -> Size {
        if self.is_unlimited { Size::Unlimited } else { Size::Limited(self.amount) }
    }

    /// Whether it is a fixed amount for a fixed period, and so has a pace of its own.
    pub fn is_fixed(&self) -> bool {
        (self.kind.is_one_time() || self.kind.is_recurring()) && !self.is_unlimited
    }

    /// Whether what remains of it is funds or a debt, which must be dealt with at its end.
    pub fn is_closed_at_end(&self) -> bool {
        !self.kind.is_recharging() && !self.is_unlimited
    }

    pub fn in_force(&self, at: Instant) -> bool {
        !self.is_cancelled() && self.period.contains(at)
    }

    /// Whether the allocation pays on a cluster, where `None` stands for any cluster.
    pub fn pays_on(&self, cluster: Option<ClusterId>) -> bool {
        self.clusters.is_empty() || cluster.is_none_or(|cluster| self.clusters.contains(&cluster))
    }

    /// What falls to the month if every whole month gets the same, and a partial one its days' worth.
    pub fn share_of_month(&self, month: Month, calendar: &Calendar) -> Result<Amount, Overflow> {
        /// This weight is divisible by 28, 29, 30 and 31.
        const WHOLE_MONTH: i64 = 377_580;
        let [first, last] = [self.period.start, self.period.last_second()].map(|at| calendar.month_of(at));
        let weight = |month: Month| {
            if first < month && month < last {
                return WHOLE_MONTH;
            }
            self.period.overlap(calendar.month(month)).map_or(0, |inside| {
                calendar.day_count(inside) * WHOLE_MONTH / i64::from(month.last_day().day())
            })
        };
        let (mut before, mut whole) = (0, 0);
        for each in calendar.months(self.period) {
            whole += weight(each);
            if each < month {
                before = whole;
            }
        }
        // Rounding the running total makes the months add up to the amount exactly.
        self.amount.prorated(before + weight(month), whole)?.minus(self.amount.prorated(before, whole)?)
    }
}
