//! Compact copies of the runs for statistics, and sums over each month of them.

mod checking;
mod cube;
mod fact;
mod fresh;
mod gpu_load;
mod measure;
mod packing;
mod profile;
mod reading;
mod summaries;
mod sums;

use bursar_macros::use_case;

pub(crate) use checking::differences;
pub use cube::SIZES;
pub(crate) use cube::{Coordinates, Cube, Grain, Line, lines_by_account};
pub(crate) use fact::{
    Ending, Fact, Figures, GPU_TYPE, Labels, Pack, QOS, QUEUE, STATE, date_of, day_number, decode, load_facts,
};
pub(crate) use fresh::FreshPacks;
pub(crate) use gpu_load::{GpuLoad, GpuLoads, KIND_OF_GPU_LOADS, add_gpu_loads};
pub use measure::Measure;
pub(crate) use measure::Tally;
pub(crate) use packing::Repacking;
pub(crate) use profile::{
    Builder, Counts, DURATIONS, Estimates, KIND, KIND_OF_ESTIMATES, KIND_OF_SCORES, MAX_IDLE_JOBS, Profile,
    QueueProfile, Scores, WEEKS, wait_class, wait_of_class,
};
pub(crate) use reading::{packed_months, packs_of_month, profiles_of_accounts, summary_of_month};
pub(crate) use summaries::KIND_OF_LABELS;
pub(crate) use sums::{Part, Summable, Sums, UseSums};

use crate::{Bank, Caller, Result, Who};

/// Packs the runs that are in no pack yet, and summarises the months that have no summaries. The work is done in
/// reads, so it keeps no job waiting.
#[use_case]
pub async fn bring_up_to_date(bank: &Bank, centre: &str) -> Result<()> {
    let caller = Caller::new(centre, Who::Bursar);
    packing::pack_all(bank, &caller).await?;
    summaries::summarise_all(bank, &caller).await
}
