//! Spending against time: where an account stands.

use std::collections::BTreeMap;

use crate::books::Pot;
use crate::{AllocationId, Amount, Calendar, Currency, Instant, Month, Overflow, Period, Share};

/// How far use may run ahead of time, unless the centre, department or project says otherwise.
pub const DEFAULT_MARGIN: Share = Share::from_percent(10);
/// What a standing is judged over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum Span {
    /// One quarter of a paid pair.
    Quarter,
    /// One month of a paid pair.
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
    /// The period runs from the funds' first start to their last end.
    pub period: Period,
    /// What was granted, net of transfers.
    pub granted: Amount,
    pub spent: Amount,
    pub remaining: Amount,
    pub used: Share,
    /// The share of the time that has passed, weighted by amount. With a plan, it is the share that the plan
    /// has used by now.
    pub elapsed: Share,
    /// What each month is expected to use. It is empty if there is no plan.
    pub plan: Vec<(Period, Amount)>,
}

impl Standing {
    /// The standing of the current grants and parts, if any. The pots are one account's in one currency,
    /// replayed up to `at`.
    pub fn of<'a>(pots: impl IntoIterator<Item = &'a Pot>, at: Instant) -> Result<Option<Self>, Overflow> {
        let counts = |pot: &&Pot| pot.allocation.in_force(at) && pot.allocation.is_fixed();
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

    /// The standing of SU that are granted for one period.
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
            plan: Vec::new(),
        })
    }

    /// How far use is ahead of time; negative when behind.
    pub fn lead(&self) -> Share {
        self.used - self.elapsed
    }

    pub fn is_ahead(&self, margin: Share) -> bool {
        self.lead() > margin
    }

    /// Puts the curve of a plan in place of the straight line. The plan has an amount for some months, and the
    /// others share what is left. A month's amount is spent in those of its days that are funded, however few.
    pub fn follow_plan(
        &mut self,
        plan: &BTreeMap<Month, Amount>,
        calendar: &Calendar,
    ) -> Result<(), Overflow> {
        let (mut planned, mut open) = (Vec::new(), Vec::new());
        for month in calendar.months(self.period) {
            let inside = calendar.month(month).overlap(self.period).unwrap_or(self.period);
            match plan.get(&month) {
                Some(amount) => planned.push((inside, *amount)),
                None => open.push(inside),
            }
        }
        if planned.is_empty() {
            return Ok(());
        }
        let left = self
            .granted
            .minus(Amount::sum(planned.iter().map(|(_, amount)| *amount))?)?
            .or_zero_if_negative();
        let open_seconds = open.iter().map(|period| period.seconds()).sum();
        for period in open {
            planned.push((period, left.prorated(period.seconds(), open_seconds)?));
        }
        // A plan gives the shape, and the funds the size. One month has no shape, so there it gives the size.
        let whole = if self.span == Span::Month {
            self.granted
        } else {
            Amount::sum(planned.iter().map(|(_, amount)| *amount))?
        };
        if whole > Amount::ZERO {
            self.plan = planned
                .into_iter()
                .map(|(period, amount)| Ok((period, self.granted.prorated(amount.steps(), whole.steps())?)))
                .collect::<Result<_, _>>()?;
            self.elapsed =
                Share::of(self.planned_by(self.at)?.steps(), self.granted.steps()).unwrap_or_default();
        }
        Ok(())
    }

    pub fn planned_by(&self, at: Instant) -> Result<Amount, Overflow> {
        let so_far = |(period, amount): &(Period, Amount)| {
            amount.prorated(at.seconds_since(period.start).clamp(0, period.seconds()), period.seconds())
        };
        Amount::sum(self.plan.iter().map(so_far).collect::<Result<Vec<_>, _>>()?)
    }
}

fn share_gone(period: Period, at: Instant) -> Share {
    Share::of(at.seconds_since(period.start), period.seconds()).unwrap_or_default()
}
