//! A paid pair: what contributed equipment earns each quarter and month.

use serde::{Deserialize, Serialize};

use crate::{AccountId, Amount, Calendar, GpuCounts, Instant, Month, Overflow, Period, Policy, Quarter};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub normal: AccountId,
    pub high: AccountId,
    pub contributions: Vec<Contribution>,
}

/// What a group has bought for the cluster.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    pub cores: i64,
    #[serde(default, skip_serializing_if = "GpuCounts::is_empty")]
    pub gpus: GpuCounts,
    /// What all of it is worth for an hour. It is stored, so that a later price changes no allocation. With none, it is 1 SU a core.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hourly_su: Option<Amount>,
}

impl Hardware {
    pub fn hourly(&self) -> Result<Amount, Overflow> {
        self.hourly_su.map_or_else(|| Amount::from_units(1).prorated(self.cores, 1), Ok)
    }

    pub fn is_nothing(&self) -> bool {
        self.cores == 0 && self.gpus.is_empty()
    }

    /// Writes it for a sentence, as in `64 cores and 4 h100 GPUs`.
    pub fn in_words(&self) -> String {
        let cores = (self.cores > 0 || self.gpus.is_empty()).then(|| crate::counted(self.cores, "core"));
        let gpus = (!self.gpus.is_empty()).then(|| self.gpus.in_words());
        Vec::from_iter(cores.into_iter().chain(gpus)).join(" and ")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contribution {
    #[serde(flatten)]
    pub hardware: Hardware,
    /// The period is of whole days. It ends at [`Instant::LATEST`] until the equipment is retired.
    pub period: Period,
}

impl Pair {
    /// The pair's life runs from its first contribution to its last retirement.
    pub fn period(&self) -> Period {
        let periods = self.contributions.iter().map(|contribution| contribution.period);
        periods.reduce(Period::hull).unwrap_or(Period { start: Instant::LATEST, end: Instant::LATEST })
    }

    /// All the hardware that earns at an instant.
    pub fn hardware_at(&self, at: Instant) -> Hardware {
        let current =
            || self.contributions.iter().filter(|each| each.period.contains(at)).map(|each| &each.hardware);
        let gpus =
            current().flat_map(|each| each.gpus.iter()).map(|(gpu_type, count)| (gpu_type.cloned(), count));
        Hardware { cores: current().map(|each| each.cores).sum(), gpus: gpus.collect(), hourly_su: None }
    }

    pub fn allotment(
        &self,
        quarter: Quarter,
        calendar: &Calendar,
        policy: &Policy,
    ) -> Result<Amount, Overflow> {
        self.earned(quarter, calendar.quarter(quarter), 1, calendar, policy)
    }

    /// What the high-priority account is brought up to.
    pub fn month_share(
        &self,
        month: Month,
        calendar: &Calendar,
        policy: &Policy,
    ) -> Result<Amount, Overflow> {
        self.earned(month.quarter(), calendar.month(month), 3, calendar, policy)
    }

    /// A `parts`th of each contribution's full allotment, prorated by its days within `period`.
    fn earned(
        &self,
        quarter: Quarter,
        period: Period,
        parts: i64,
        calendar: &Calendar,
        policy: &Policy,
    ) -> Result<Amount, Overflow> {
        let hours = match policy.calendar_hours {
            true => calendar.day_count(calendar.quarter(quarter)) * 24,
            false => Policy::DEFAULT_QUARTER_HOURS,
        };
        self.contributions.iter().try_fold(Amount::ZERO, |sum, contribution| {
            let days = contribution.period.overlap(period).map_or(0, |inside| calendar.day_count(inside));
            sum.plus(
                policy
                    .allotment(contribution.hardware.hourly()?, hours)?
                    .prorated(days, calendar.day_count(period) * parts)?,
            )
        })
    }

    /// The pair's first day and the first of each month after it, from `from` on.
    pub fn top_ups<'a>(
        &self,
        from: Instant,
        calendar: &'a Calendar,
    ) -> impl Iterator<Item = Instant> + use<'a> {
        let period = self.period();
        let months = calendar.months(Period { start: from.max(period.start), end: period.end });
        let starts = months.map(move |month| calendar.month(month).start.max(period.start));
        starts.filter(move |at| *at >= from && period.contains(*at))
    }
}
