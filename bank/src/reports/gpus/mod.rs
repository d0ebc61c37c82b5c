//! Each type of GPU: how many there are, how full they were, how long jobs waited for them, and what they cost.

mod demand;
mod types;
mod verdict;

use std::collections::BTreeMap;

use bursar_domain::{GpuType, Instant, Period};
use bursar_macros::boxed;

pub use demand::{Demand, GpuMonthRow, GpuVerdictRow, demand};
pub(crate) use types::unpriced_types;
pub use types::{GpuTypeRow, types};
pub use verdict::Answer;

use super::stats::{self, Filter, Selection, UNKNOWN};
use crate::books::packs::{self, GpuLoads, Pack};
use crate::{Read, Result};

/// Loads the whole centre's loads, by the month in which their jobs started. The period must be of whole months.
#[boxed]
async fn loads(read: &Read, period: Period) -> Result<BTreeMap<Instant, GpuLoads>> {
    read.require_admin()?;
    let filter = Filter::of(read, &Selection::default()).await?.during(read, period);
    let (mut months, mut unsummarised) = (BTreeMap::<Instant, GpuLoads>::new(), Vec::new());
    for (month, _) in packs::packed_months(read, period).await? {
        match packs::summary_of_month(read, packs::KIND_OF_GPU_LOADS, month).await? {
            Some(bytes) => drop(months.insert(month, packs::decode(&bytes)?)),
            None => unsummarised.push(month),
        }
    }
    let mut add = |month, _, pack: Pack| {
        packs::add_gpu_loads(months.entry(month).or_default(), read.calendar(), month, &pack)
    };
    for month in unsummarised {
        stats::scan_month(read, &filter, month, &mut add).await?;
    }
    stats::scan_newest(read, &filter, &mut add).await?;
    Ok(months)
}

fn name_of(gpu_type: Option<&GpuType>) -> String {
    gpu_type.map_or(UNKNOWN, GpuType::as_str).to_owned()
}
