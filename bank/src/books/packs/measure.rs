//! What the query form can add up.

use serde::{Deserialize, Serialize};

/// What is measured. Summaries are stored under these names, so a change needs a migration that empties the packs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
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
    GpuUse,
    IdleGpuHours,
    MemoryUse,
}

/// A measure of some runs: a sum, or the two sums of a mean. Its fields are stored by position.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub sum: i128,
    pub weight: i64,
    pub runs: i64,
}

impl Tally {
    /// A part of a run with several types of GPU has a sum, but counts as no run.
    pub(crate) fn is_empty(&self) -> bool {
        self.runs == 0 && self.sum == 0 && self.weight == 0
    }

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
            Self::GpuUse => "GPU use",
            Self::IdleGpuHours => "GPU-hours never used",
            Self::MemoryUse => "Memory use",
        }
    }

    pub(crate) fn unit(self) -> &'static str {
        match self {
            Self::Charge | Self::Efficiency | Self::GpuUse | Self::MemoryUse => "",
            Self::CoreHours => "core-hours",
            Self::GpuHours | Self::IdleGpuHours => "GPU-hours",
            Self::Jobs => "jobs",
            Self::ActiveUsers => "users",
            Self::Wait => "minutes",
            Self::JobSize => "cores",
        }
    }

    /// Whether the measure's parts add up to its total, so that a chart can stack them.
    pub(crate) fn adds_up(self) -> bool {
        matches!(self, Self::Charge | Self::CoreHours | Self::GpuHours | Self::IdleGpuHours | Self::Jobs)
    }

    pub(crate) fn is_mean(self) -> bool {
        !self.adds_up() && self != Self::ActiveUsers
    }

    /// Whether it is one of what jobs used of their GPUs or memory. It counts only the runs for which it is known.
    pub fn is_of_use(self) -> bool {
        matches!(self, Self::GpuUse | Self::IdleGpuHours | Self::MemoryUse)
    }
}
