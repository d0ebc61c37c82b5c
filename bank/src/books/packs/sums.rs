//! What is added up for the runs that are alike, and how a run with several types of GPU is divided among them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::fact::Label;
use super::{Fact, Measure, Tally};

/// A whole run, or its GPUs of one type if it has several. Each part has its share of the charge by the price of its
/// GPUs, and of the core-hours by their number. What cannot be divided, such as the run itself and its wait, goes with the first
/// part, which has the most.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub fact: &'a Fact,
    index: usize,
}

impl Fact {
    pub(crate) fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        (0..self.gpu_types().len().max(1)).map(|index| Part { fact: self, index })
    }
}

impl Part<'_> {
    pub(crate) fn gpu_type(self) -> Option<Label> {
        self.fact.gpu_types().get(self.index).map(|(label, _)| *label)
    }

    pub(crate) fn gpus(self) -> i64 {
        self.fact.gpu_types().get(self.index).map_or(0, |(_, count)| *count)
    }

    fn share_of(self, whole: i64) -> i64 {
        self.share_by(whole, |_| 1).unwrap_or(whole)
    }

    fn share_of_charge(self) -> i64 {
        let (whole, rates) =
            (self.fact.charged.steps(), self.fact.details.as_ref().and_then(|own| own.gpu_rates.first()));
        rates
            .and_then(|(_, rates)| self.share_by(whole, |index| rates[index]))
            .unwrap_or_else(|| self.share_of(whole))
    }

    /// Divides by the number of GPUs times their type's weight. The shares of all the parts add up to the whole exactly.
    fn share_by(self, whole: i64, weight: impl Fn(usize) -> i64) -> Option<i64> {
        let types = self.fact.gpu_types();
        if types.len() < 2 {
            return Some(whole);
        }
        let sum = |end: usize| -> i128 {
            (0..end).map(|index| i128::from(types[index].1) * i128::from(weight(index))).sum()
        };
        let (whole, all) = (i128::from(whole), sum(types.len()));
        whole.checked_mul(all)?.checked_div(all)?;
        (whole * sum(self.index + 1) / all - whole * sum(self.index) / all).try_into().ok()
    }
}

/// Sums from which some of the measures can be picked. Their fields are stored by position.
pub(crate) trait Summable: Copy + Default + Serialize + DeserializeOwned {
    const MEASURES: &[Measure];

    /// Returns `None` if the part adds nothing to these measures.
    fn of(part: Part<'_>) -> Option<Self>;
    fn add(&mut self, other: Self);
    fn tally(&self, measure: Measure) -> Tally;
}

/// What runs were allocated and charged.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub runs: i64,
    /// The charge, in the steps of an `Amount`.
    pub charged: i128,
    pub core_seconds: i64,
    pub gpu_seconds: i64,
    pub cores: i64,
    /// Seconds, and the number of runs whose wait is known.
    pub wait: [i64; 2],
    /// CPU seconds, and the core-seconds of the runs whose CPU time is known.
    pub cpu: [i64; 2],
}

impl Summable for Sums {
    const MEASURES: &[Measure] = &[
        Measure::Charge,
        Measure::CoreHours,
        Measure::GpuHours,
        Measure::Jobs,
        Measure::ActiveUsers,
        Measure::Wait,
        Measure::JobSize,
        Measure::Efficiency,
    ];

    #[inline]
    fn of(part: Part<'_>) -> Option<Self> {
        let fact = part.fact;
        let divided = Self {
            charged: part.share_of_charge().into(),
            core_seconds: part.share_of(fact.core_seconds()),
            gpu_seconds: part.gpus() * fact.elapsed,
            ..Self::default()
        };
        Some(match part.index {
            0 => Self {
                runs: 1,
                cores: fact.cores,
                wait: fact.wait.map_or([0; 2], |wait| [wait, 1]),
                cpu: fact.cpu_seconds.map_or([0; 2], |seconds| [seconds, fact.core_seconds()]),
                ..divided
            },
            _ => divided,
        })
    }

    fn add(&mut self, other: Self) {
        self.charged += other.charged;
        let ([wait, waits], [cpu, measured]) = (&mut self.wait, &mut self.cpu);
        let own = [
            &mut self.runs,
            &mut self.core_seconds,
            &mut self.gpu_seconds,
            &mut self.cores,
            wait,
            waits,
            cpu,
            measured,
        ];
        let more = [other.runs, other.core_seconds, other.gpu_seconds, other.cores]
            .into_iter()
            .chain(other.wait)
            .chain(other.cpu);
        own.into_iter().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }

    /// Active users cannot be summed, and are counted separately.
    fn tally(&self, measure: Measure) -> Tally {
        let [sum, weight] = match measure {
            Measure::Charge => return Tally { sum: self.charged, weight: 0, runs: self.runs },
            Measure::CoreHours => [self.core_seconds, 0],
            Measure::GpuHours => [self.gpu_seconds, 0],
            Measure::Jobs => [self.runs, 0],
            Measure::Wait => self.wait,
            Measure::JobSize => [self.cores, self.runs],
            Measure::Efficiency => self.cpu,
            Measure::ActiveUsers | Measure::GpuUse | Measure::IdleGpuHours | Measure::MemoryUse => [0, 0],
        };
        Tally { sum: sum.into(), weight, runs: self.runs }
    }
}

/// What runs used of their GPUs and memory. It is kept apart, as many centres have no such figures.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct UseSums {
    /// Thousandths of a GPU-second that were busy, out of all that were measured.
    pub gpu: Tally,
    /// The seconds of the GPUs that were never used.
    idle: Tally,
    /// MiB at the peak, out of those allocated, both times the minutes of the run.
    memory: Tally,
}

impl Summable for UseSums {
    const MEASURES: &[Measure] = &[Measure::GpuUse, Measure::IdleGpuHours, Measure::MemoryUse];

    #[inline]
    fn of(part: Part<'_>) -> Option<Self> {
        /// A month's sums fit in a [`super::Line`] if no run adds more than this.
        const MOST: i64 = 1 << 48;
        let (details, elapsed) = (part.fact.details.as_ref()?, part.fact.elapsed);
        let tally = |figures: Option<[i64; 2]>| {
            let runs = (part.index == 0).into();
            figures.map_or(Tally::default(), |[sum, weight]| Tally { sum: sum.into(), weight, runs })
        };
        let (gpu_seconds, minutes) = (part.gpus() * elapsed, (elapsed + 59) / 60);
        let times = |figure: i64, factor: i64| figure.saturating_mul(factor).min(MOST);
        let sums = Self {
            gpu: tally(
                details.gpu_use_permille.map(|busy| [busy, 1_000].map(|each| times(each, gpu_seconds))),
            ),
            idle: tally(details.idle_gpus.map(|idle| [part.share_of(idle * elapsed), 0])),
            memory: tally(
                details
                    .memory
                    .map(|mib| <[i64; 2]>::from(mib).map(|each| part.share_of(times(each, minutes)))),
            ),
        };
        [sums.gpu, sums.idle, sums.memory].iter().any(|tally| !tally.is_empty()).then_some(sums)
    }

    fn add(&mut self, other: Self) {
        self.gpu.add(other.gpu);
        self.idle.add(other.idle);
        self.memory.add(other.memory);
    }

    fn tally(&self, measure: Measure) -> Tally {
        match measure {
            Measure::GpuUse => self.gpu,
            Measure::IdleGpuHours => self.idle,
            _ => self.memory,
        }
    }
}
