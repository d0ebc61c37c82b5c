//! Logs with named columns: the output of Slurm's `sacct`, and plain tables of jobs.

mod delimited;
mod fixed_width;
mod layout;
pub(crate) mod row;
mod split;
mod steps;
pub(crate) mod values;

pub(crate) use delimited::Delimited;
pub(crate) use fixed_width::FixedWidth;
pub(crate) use layout::Layout;
pub(crate) use split::read_row;
