//! Statistics over many jobs: the query form, job search, waste, the workload study and advice on time limits.
//!
//! They read *packs*, each of which holds the key numbers of one account's jobs in one month. Questions
//! about the whole centre read *summaries* of each month's packs where they can. Jobs that are newer than the packs
//! are read from their own rows, so an answer is always exact, and recording a job costs nothing here.

mod advice;
mod chart;
mod filter;
mod gathering;
mod grouping;
mod job_search;
mod owners;
mod query;
mod scan;
mod totals;
mod values;
mod views;
mod waste;

pub use advice::{Advice, AdviceRow, advice};
pub use chart::{Chart, Shape};
pub(crate) use chart::{duration, percent, ratio};
pub(crate) use filter::Filter;
pub use filter::{ANY_GPU, Selection, UNKNOWN};
pub(crate) use grouping::OWN_PROJECTS;
pub(crate) use grouping::usernames;
pub use grouping::{By, Interval};
pub(crate) use job_search::find_runs;
pub use query::{Answer, Query, SERIES_ROW, TotalRow, answer};
pub(crate) use scan::{last_day, recent_labels, scan_month, scan_newest};
pub(crate) use totals::{GroupTotals, totals};
pub use views::{SavedViewRow, saved_views};
pub use waste::{UnusedRow, Waste, waste};
