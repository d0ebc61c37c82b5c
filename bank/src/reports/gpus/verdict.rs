//! Whether to buy more GPUs of a type, from how full they were and how long jobs waited.

use bursar_domain::{Share, grouped};

use crate::books::packs::{Counts, Tally, wait_of_class};
use crate::reports::stats::duration;
use crate::tables::choices;

/// Jobs of different sizes leave gaps, so a cluster that is this occupied has no room to spare.
const FULL: Share = Share::from_percent(80);
const ROOMY: Share = Share::from_percent(60);
/// Below this, better jobs would free more GPUs than most purchases add.
const WASTEFUL: Share = Share::from_percent(30);
/// Waits are long if half of them exceed the first, or a tenth the second.
const LONG_WAIT_SECONDS: [i64; 2] = [3_600, 12 * 3_600];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Answer {
    Yes,
    NotYet,
    Unknown,
    No,
}

choices!(Answer {
    Yes => "Yes",
    NotYet => "Not yet",
    Unknown => "Cannot tell",
    No => "No",
});

/// What happened on the GPUs of one type and cluster over some time.
#[derive(Debug, Clone, Default)]
pub(super) struct Figures {
    pub seconds: i64,
    /// The part of that time in which any were installed.
    pub seconds_installed: i64,
    /// This and the next two are in GPU-seconds.
    pub capacity: i64,
    pub in_use: i64,
    pub waiting: i64,
    pub runs: i64,
    pub waits: Counts,
    pub gpu_use: Tally,
}

impl Figures {
    pub(super) fn add(&mut self, other: &Self) {
        let own =
            [&mut self.seconds, &mut self.capacity, &mut self.in_use, &mut self.waiting, &mut self.runs];
        let more = [other.seconds, other.capacity, other.in_use, other.waiting, other.runs];
        own.into_iter().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(more));
        self.seconds_installed += other.seconds_installed;
        self.waits.absorb(&other.waits);
        self.gpu_use.add(other.gpu_use);
    }

    pub(super) fn occupancy(&self) -> Option<Share> {
        Share::of(self.in_use, self.capacity)
    }

    pub(super) fn gpu_use(&self) -> Option<Share> {
        Share::of(self.gpu_use.sum.try_into().ok()?, self.gpu_use.weight)
    }

    /// The median wait, and the wait that nine jobs in ten stayed within.
    pub(super) fn waits(&self) -> Option<[i64; 2]> {
        Some([self.waits.class_at(50)?, self.waits.class_at(90)?].map(wait_of_class))
    }

    /// Returns the answer, and why. `untyped` is the GPU-seconds of the cluster's jobs that have no type, and `installed`
    /// is how many GPUs there are by now.
    pub(super) fn verdict(&self, untyped: i64, installed: i64) -> (Answer, String) {
        let Some(occupancy) = self.occupancy() else {
            return (
                Answer::Unknown,
                "Their number is not known. Enter the cluster's GPUs under Admin, Clusters.".into(),
            );
        };
        let (waits, [median, slow]) = (self.waits(), self.waits().unwrap_or_default());
        let is_long = median > LONG_WAIT_SECONDS[0] || slow > LONG_WAIT_SECONDS[1];
        let of_waits = match waits {
            Some(_) => format!(
                ", half of their jobs waited up to {}, and nine in ten up to {}",
                duration(median),
                duration(slow)
            ),
            None if self.runs > 0 => ", and the logs have no waits for their jobs".into(),
            None => String::new(),
        };
        // Jobs of no type may have run on these GPUs too.
        let could_be_full = Share::of(self.in_use.saturating_add(untyped), self.capacity) >= Some(FULL);
        // Figures for a few of the jobs say little about the rest.
        let gpu_use = self.gpu_use().filter(|_| self.gpu_use.weight / 1_000 >= self.in_use / 2);
        let on_installed = Share::of(self.in_use, installed.saturating_mul(self.seconds_installed));
        let (answer, advice) = match gpu_use.filter(|busy| *busy < WASTEFUL) {
            _ if installed == 0 => (Answer::No, " None is installed any more.".into()),
            _ if occupancy >= FULL && on_installed < Some(FULL) => (
                Answer::NotYet,
                format!(
                    " But there are now {}, so see first what the new ones do to the waits.",
                    grouped(installed)
                ),
            ),
            _ if occupancy < FULL && could_be_full => (
                Answer::Unknown,
                " Many jobs have no GPU type, and may have used these too. Give each queue its GPU type."
                    .into(),
            ),
            _ if occupancy < ROOMY && is_long => (
                Answer::No,
                " Jobs waited although GPUs were free, so look at the scheduler's limits, and at bursts."
                    .into(),
            ),
            _ if occupancy < ROOMY => (Answer::No, String::new()),
            _ if occupancy < FULL => (Answer::NotYet, " There is still some room.".into()),
            Some(busy) => (
                Answer::NotYet,
                format!(" But the jobs kept them only {}% busy, so help their users first.", busy.percent(0)),
            ),
            None if is_long || waits.is_none() => (Answer::Yes, String::new()),
            None => (Answer::NotYet, " They are full, but waits are still short.".into()),
        };
        (answer, format!("They were {}% occupied{of_waits}.{advice}", occupancy.percent(0)))
    }
}
