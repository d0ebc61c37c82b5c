//! What the query form can add up.

use serde::{Deserialize, Serialize};

use super::Sums;

/// What is measured. Summaries are stored under these names, so a change needs a migration that empties the packs.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    #[default]
    Charge,
    CoreHours,
    GpuHours,
    Jobs,
    ActiveUsers,
    Wait,
    JobSize,
    Efficiency,
}

/// A measure of some runs: a sum, or the two sums of a mean. Its fields are stored by position.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub sum: i128,
    pub weight: i64,
    pub runs: i64,
}

impl Tally {
    pub(crate) fn add(&mut self, other: Self) {
        *self = Self {
            sum: self.sum + other.sum,
            weight: self.weight.saturating_add(other.weight),
            runs: self.runs + other.runs,
        };
    }

    pub(crate) fn minus(self, part: Self) -> Self {
        Self { sum: self.sum - part.sum, weight: self.weight - part.weight, runs: self.runs - part.runs }
    }
}

impl Measure {
    pub fn title(self) -> &'static str {
        match self {
            Self::Charge => "Funds used",
            Self::CoreHours => "Core-hours",
            Self::GpuHours => "GPU-hours",
            Self::Jobs => "Jobs",
            Self::ActiveUsers => "Active users",
            Self::Wait => "Mean wait",
            Self::JobSize => "Mean job size",
            Self::Efficiency => "CPU efficiency",
        }
    }

    pub(crate) fn unit(self) -> &'static str {
        match self {
            Self::Charge | Self::Efficiency => "",
            Self::CoreHours => "core-hours",
            Self::GpuHours => "GPU-hours",
            Self::Jobs => "jobs",
            Self::ActiveUsers => "users",
            Self::Wait => "minutes",
            Self::JobSize => "cores",
        }
    }

    /// Whether the measure's parts add up to its total, so that a chart can stack them.
    pub(crate) fn adds_up(self) -> bool {
        matches!(self, Self::Charge | Self::CoreHours | Self::GpuHours | Self::Jobs)
    }

    pub(crate) fn is_mean(self) -> bool {
        !self.adds_up() && self != Self::ActiveUsers
    }

    /// Picks the measure out of some sums. Active users cannot be summed, and are counted separately.
    pub(crate) fn tally(self, sums: &Sums) -> Tally {
        let [sum, weight] = match self {
            Self::Charge => return Tally { sum: sums.charged, weight: 0, runs: sums.runs },
            Self::CoreHours => [sums.core_seconds, 0],
            Self::GpuHours => [sums.gpu_seconds, 0],
            Self::Jobs => [sums.runs, 0],
            Self::ActiveUsers => [0, 0],
            Self::Wait => sums.wait,
            Self::JobSize => [sums.cores, sums.runs],
            Self::Efficiency => sums.cpu,
        };
        Tally { sum: sum.into(), weight, runs: sums.runs }
    }
}
