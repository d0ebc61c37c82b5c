//! How much each type of GPU was in use and waited for, by the runs that started in one month.

use std::collections::BTreeMap;

use bursar_domain::{Calendar, ClusterId, Instant, Period};
use serde::{Deserialize, Serialize};

use super::{Counts, Fact, Pack, Summable, Tally, UseSums, wait_class};

pub(crate) const KIND_OF_GPU_LOADS: &str = "gpu loads";
/// A longer wait comes from a wrong clock.
const MAX_WAIT_SECONDS: i64 = 366 * Instant::DAY_SECONDS;

/// The load by cluster and type. The empty text is the unknown type.
pub(crate) type GpuLoads = BTreeMap<(ClusterId, String), GpuLoad>;

/// Its fields are stored by position.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct GpuLoad {
    /// A run with several types counts for each.
    pub runs: i64,
    /// The earliest and the latest start.
    pub starts: Option<[Instant; 2]>,
    /// For the start of each month, the GPU-seconds that were in use in it, and those that were waited for.
    pub months: BTreeMap<Instant, [i64; 2]>,
    /// A wait is counted from when the run could have started, if that is known.
    pub waits: Counts,
    pub gpu_use: Tally,
}

pub(crate) fn add_gpu_loads(loads: &mut GpuLoads, calendar: &Calendar, month: Instant, pack: &Pack) {
    let mut own_month = None;
    for part in pack.facts.iter().filter(|fact| fact.gpus > 0).flat_map(Fact::parts) {
        let own_month: Period = *own_month.get_or_insert_with(|| calendar.month(calendar.month_of(month)));
        let (fact, name) = (part.fact, part.gpu_type().map_or("", |label| &pack.labels.0[label]));
        let (load, start) = (loads.entry((fact.cluster, name.to_owned())).or_default(), fact.started_at);
        load.runs += 1;
        load.starts =
            Some(load.starts.map_or([start; 2], |[first, last]| [first.min(start), last.max(start)]));
        load.gpu_use.add(UseSums::of(part).unwrap_or_default().gpu);
        let wait = fact.wait_while_eligible.or(fact.wait).map(|wait| wait.min(MAX_WAIT_SECONDS));
        wait.into_iter().for_each(|wait| load.waits.add(wait_class(wait), 1));
        let running = Period { start, end: start.plus_seconds(fact.elapsed) };
        let waiting = Period { start: start.plus_seconds(-wait.unwrap_or(0)), end: start };
        for (which, mut rest) in [running, waiting].into_iter().enumerate() {
            while rest.start < rest.end {
                let is_own = own_month.contains(rest.start);
                let month = if is_own { own_month } else { calendar.month(calendar.month_of(rest.start)) };
                let (sum, end) =
                    (&mut load.months.entry(month.start).or_default()[which], month.end.min(rest.end));
                (*sum, rest.start) = (sum.saturating_add(part.gpus() * end.seconds_since(rest.start)), end);
            }
        }
    }
}
