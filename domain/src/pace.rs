//! Spending against time: where an account stands, where it is heading, and when to say so.

use crate::books::Pot;
use crate::{AllocationId, Amount, Currency, Instant, Overflow, Period, Share};

/// How far use may run ahead of time, unless the centre or project says otherwise.
pub const DEFAULT_MARGIN: Share = Share::from_percent(10);
/// An alert clears only this far inside the margin, so a project at the margin is mailed once.
const HYSTERESIS: Share = Share::from_percent(5);
/// How much further ahead use must get to be worth another mail.
const MARKEDLY_WORSE: Share = Share::from_percent(20);
/// The outlook continues the spending of this many days.
pub const RECENT_DAYS: i64 = 28;

/// What a standing is judged over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum Span {
    /// Of a paid pair.
    Quarter,
    /// Of a paid pair.
    Month,
    /// The grants and parts in force, taken together.
    Allocation,
}

/// How much of some funds has been used by an instant, and how much of their time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    pub at: Instant,
    pub span: Span,
    pub currency: Currency,
    pub allocations: Vec<AllocationId>,
    /// From the first start to the last end.
    pub period: Period,
    /// Net of transfers.
    pub granted: Amount,
    pub spent: Amount,
    pub remaining: Amount,
    pub used: Share,
    /// Weighted by amount.
    pub elapsed: Share,
}

impl Standing {
    /// Of the grants and parts in force, if any. The pots are one account's in one currency, replayed up to `at`.
    pub fn of<'a>(pots: impl IntoIterator<Item = &'a Pot>, at: Instant) -> Result<Option<Self>, Overflow> {
        let counts = |pot: &&Pot| pot.allocation.in_force(at) && pot.allocation.kind.is_one_time();
        let pots: Vec<&Pot> = pots.into_iter().filter(counts).collect();
        let Some(first) = pots.first().map(|pot| &pot.allocation) else {
            return Ok(None);
        };
        let allocations = || pots.iter().map(|pot| &pot.allocation);
        let spent = Amount::sum(pots.iter().map(|pot| pot.spent))?;
        let granted = Amount::sum(pots.iter().map(|pot| pot.remaining))?.plus(spent)?;
        let period = allocations().fold(first.period, |hull, allocation| hull.hull(allocation.period));
        let elapsed = Share::weighted_mean(
            allocations().map(|allocation| (share_gone(allocation.period, at), allocation.amount.steps())),
        );
        Ok(Some(Self {
            currency: first.currency.clone(),
            allocations: allocations().map(|allocation| allocation.id).collect(),
            elapsed: elapsed.unwrap_or_default(),
            ..Self::over(Span::Allocation, period, at, granted, spent)?
        }))
    }

    /// Of SU that are granted for one period.
    pub fn over(
        span: Span,
        period: Period,
        at: Instant,
        granted: Amount,
        spent: Amount,
    ) -> Result<Self, Overflow> {
        Ok(Self {
            at,
            span,
            currency: Currency::su(),
            allocations: Vec::new(),
            period,
            granted,
            spent,
            remaining: granted.minus(spent)?,
            used: Share::of(spent.steps(), granted.steps()).unwrap_or_default(),
            elapsed: share_gone(period, at),
        })
    }

    /// How far use is ahead of time; negative when behind.
    pub fn lead(&self) -> Share {
        self.used - self.elapsed
    }

    pub fn is_ahead(&self, margin: Share) -> bool {
        self.lead() > margin
    }

    /// Where spending leads if it goes on as it did over the last `recent_seconds`.
    pub fn outlook(&self, recently_spent: Amount, recent_seconds: i64) -> Outlook {
        if self.remaining <= Amount::ZERO {
            return Outlook::UsedUp;
        }
        if recently_spent <= Amount::ZERO {
            return Outlook::Idle;
        }
        // Less than a day of history would turn one job into a torrent.
        let recent_seconds = recent_seconds.max(Instant::DAY_SECONDS);
        let seconds_left = self.period.end.seconds_since(self.at);
        let lasts_seconds = i128::from(self.remaining.steps()) * i128::from(recent_seconds)
            / i128::from(recently_spent.steps());
        match i64::try_from(lasts_seconds) {
            Ok(seconds) if seconds < seconds_left => Outlook::RunsOut { at: self.at.plus_seconds(seconds) },
            _ => {
                let to_come = recently_spent.prorated(seconds_left, recent_seconds);
                let left_over = to_come.and_then(|to_come| self.remaining.minus(to_come));
                Outlook::Lasts { left_over: left_over.unwrap_or_default() }
            }
        }
    }
}

fn share_gone(period: Period, at: Instant) -> Share {
    Share::of(at.seconds_since(period.start), period.seconds()).unwrap_or_default()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    UsedUp,
    RunsOut {
        at: Instant,
    },
    Lasts {
        left_over: Amount,
    },
    /// Nothing was spent lately.
    Idle,
}

/// What becomes of a pace alert that has begun.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Course {
    Unchanged,
    Worse,
    Cleared,
}

/// `told_lead` is the lead when people were last told.
pub fn course(told_lead: Share, lead: Share, margin: Share) -> Course {
    if lead <= margin - HYSTERESIS {
        Course::Cleared
    } else if lead >= told_lead + MARKEDLY_WORSE && lead > margin {
        Course::Worse
    } else {
        Course::Unchanged
    }
}
