//! Every question about many runs: the query form, job search, the workload study and advice on time limits.
//!
//! They read *packs*, each of which has the few numbers that matter of one account's runs in one month. Questions
//! about the whole centre read *summaries* of each month's packs where they can. Runs that are newer than the packs
//! are read from their own rows, so an answer is always exact, and recording a run costs nothing here.

mod advice;
mod chart;
mod filter;
mod finding;
mod gathering;
mod grouping;
mod query;
mod scan;
mod values;
mod views;

pub use advice::advice;
pub use chart::{Chart, Shape};
pub(crate) use chart::{duration, percent, ratio};
pub use filter::Selection;
pub(crate) use filter::{Filter, UNKNOWN};
pub(crate) use finding::find_runs;
pub(crate) use grouping::usernames;
pub use grouping::{By, Interval};
pub use query::{Answer, Query, answer};
pub(crate) use scan::{last_day, scan_month, scan_newest};
pub use views::saved_views;
