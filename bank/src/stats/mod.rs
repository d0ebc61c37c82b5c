//! Every question about many runs: the query form, job search, the workload study and advice on time limits.
//!
//! They read *packs*, each of which has the few numbers that matter of one account's runs in one month. Questions
//! about the whole centre read *summaries* of each month's packs where they can. Runs that are newer than the packs
//! are read from their own rows, so an answer is always exact, and recording a run costs nothing here.

mod advice;
mod cube;
mod exhibit;
mod fact;
mod filter;
mod finding;
mod gathering;
mod grouping;
mod measure;
mod packing;
mod profile;
mod query;
mod scan;
mod values;
mod views;
mod workload;

pub use advice::advice;
pub use cube::SIZES;
pub use exhibit::{Exhibit, Shape};
pub use filter::{Selection, UNKNOWN};
pub(crate) use finding::find_runs;
pub use grouping::{By, Interval};
pub use measure::Measure;
pub use packing::pack_all;
pub(crate) use packing::{PACKED_AT_ONCE, Packed, Repacking, differences};
pub use query::{Answer, Query, ask};
pub use views::{forget_view, save_view, saved_views};
pub(crate) use views::{forget_views, store_view};
pub use workload::{FIGURES, Section, Study};
