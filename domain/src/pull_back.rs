//! Rules by which a committee or a department takes back a share of the allocations that are little used.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{Amount, Calendar, Instant, Overflow, Period, Share, long_day};

/// A PI is warned so many days before any funds can be pulled back.
pub const NOTICE_DAYS: i64 = 14;
/// Nobody is warned under a rule whose day is longer ago than this. A day that is moved by no more is the same occasion.
pub const LATEST_WARNING_DAYS: i64 = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    On(Date),
    /// The rule applies when this percentage of an allocation's period has passed.
    AtPercent(i32),
}

/// What an allocation's use is compared with.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Against {
    #[default]
    Allocation,
    /// What even spending would have used by the rule's day.
    Time,
    /// What the PI's plan expected by then. With no plan, it is as with time.
    Plan,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub when: When,
    /// The rule applies to an allocation that has used less than this percentage of what it is compared with.
    pub used_under: i32,
    pub against: Against,
    /// It then loses this percentage of what is neither used nor reserved.
    pub loses: i32,
}

/// An allocation as a rule sees it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Exposure {
    /// What the allocation has had, net of transfers.
    pub granted: Amount,
    /// What is reserved counts as used.
    pub used: Amount,
    pub reserved: Amount,
    /// What could leave it now.
    pub free: Amount,
    /// The number of its days before the rule's day, and of all its days.
    pub days: [i64; 2],
    /// The share that the plan expected by the rule's day. With no plan, it is that of the days.
    pub planned: Option<Share>,
}

/// Of the rules for one occasion that an allocation falls under, finds the one that takes the most.
pub fn harshest(rules: &[Rule], when: When, own: &Exposure) -> Result<Option<Rule>, Overflow> {
    let mut found: Option<Rule> = None;
    for rule in rules.iter().filter(|rule| rule.when == when) {
        if own.used < rule.needed(own)? && found.is_none_or(|other| other.loses < rule.loses) {
            found = Some(*rule);
        }
    }
    Ok(found)
}

/// What an allocation must have used for all the rules of one occasion to spare it, if there are any.
pub fn most_needed(rules: &[Rule], when: When, own: &Exposure) -> Result<Option<Amount>, Overflow> {
    let all = rules.iter().filter(|rule| rule.when == when).map(|rule| rule.needed(own));
    Ok(all.collect::<Result<Vec<_>, _>>()?.into_iter().max())
}

impl When {
    /// Returns `None` unless just one of the two is given.
    pub fn either(on: Option<Date>, at_percent: Option<i32>) -> Option<Self> {
        on.map(Self::On).xor(at_percent.map(Self::AtPercent))
    }

    /// The start of the day on which the rule applies to an allocation, unless the allocation is too young or too short
    /// to be given notice by then.
    pub fn day_in(self, period: Period, calendar: &Calendar) -> Option<Instant> {
        let day = match self {
            Self::On(day) => calendar.start_of(day),
            Self::AtPercent(percent) => {
                let days = jiff::Span::new().try_days(calendar.day_count(period) * i64::from(percent) / 100);
                calendar.start_of(calendar.day_of(period.start).saturating_add(days.ok()?))
            }
        };
        (days_after(day, -NOTICE_DAYS, calendar) >= period.start && day < period.end).then_some(day)
    }
}

/// The start of the day that is so many days after an instant's.
pub fn days_after(at: Instant, days: i64, calendar: &Calendar) -> Instant {
    calendar.start_of(calendar.day_of(at).saturating_add(jiff::Span::new().days(days)))
}

impl Rule {
    /// Of two rules with the same key, the later replaces the earlier.
    pub fn key(&self) -> (When, i32) {
        (self.when, self.used_under)
    }

    /// What an allocation must have used for the rule to spare it.
    pub fn needed(&self, own: &Exposure) -> Result<Amount, Overflow> {
        let whole = match (self.against, own.planned) {
            (Against::Allocation, _) => own.granted,
            (Against::Plan, Some(planned)) => planned.part_of(own.granted)?,
            (Against::Time | Against::Plan, _) => own.granted.prorated(own.days[0], own.days[1])?,
        };
        whole.prorated(self.used_under.into(), 100)?.to_places(2)
    }

    /// What is lost of the funds that are free. It is rounded down to a hundredth.
    pub fn loss(&self, free: Amount) -> Result<Amount, Overflow> {
        let hundredths =
            free.or_zero_if_negative().prorated(self.loses.into(), 100)?.steps() / Amount::CENT.steps();
        Ok(Amount::from_steps(hundredths * Amount::CENT.steps()))
    }

    /// Words the rule so that it can follow "the rule that".
    pub fn in_words(&self) -> String {
        let when = match self.when {
            When::On(day) => format!("on {}", long_day(day)),
            When::AtPercent(percent) => format!("after {percent}% of its time"),
        };
        let against = match self.against {
            Against::Allocation => "its funds",
            Against::Time => "what even spending would have used by then",
            Against::Plan => "what its plan expected by then",
        };
        format!(
            "{when}, an allocation that has used under {}% of {against} loses {}% of the rest",
            self.used_under, self.loses
        )
    }
}
