//! Tells Slurm's steps from jobs in a table, where `101.0` may also be a task of an array, or 101 as a data frame writes it.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};

use crate::{Content, Row};

/// A sorted table may have its steps before their jobs.
const MAX_WAITING: usize = 50_000;

/// The job of a step that Slurm has named, such as `101.batch`.
pub fn job_of_named(id: &str) -> Option<&str> {
    id.rsplit_once('.')
        .filter(|(_, step)| ["batch", "extern", "interactive"].contains(step))
        .map(|(job, _)| job)
}

/// The job that an id such as `101.0` or `101.0+1` would be a step of.
pub fn job_of_numbered(id: &str) -> Option<&str> {
    let is_number = |step: &str| step.split('+').all(|digits| digits.parse::<u32>().is_ok());
    id.rsplit_once('.').filter(|(_, step)| is_number(step)).map(|(job, _)| job)
}

fn as_step(row: Row) -> Row {
    if matches!(row.content, Content::MeasuredStep(_)) { row } else { Row { content: Content::Step, ..row } }
}

/// A numbered row is a step if the table has its job too.
#[derive(Default)]
pub struct Steps {
    hasher: RandomState,
    jobs: HashSet<u64>,
    /// The steps whose jobs have not been met yet.
    waiting: VecDeque<(u64, Row)>,
}

impl Steps {
    /// Gives back the row or an earlier one, unless all must wait.
    pub fn sort(&mut self, id: &str, row: Row) -> Option<Row> {
        let Some(job) = job_of_numbered(id) else {
            self.jobs.insert(self.hasher.hash_one(job_of_named(id).unwrap_or(id)));
            return Some(row);
        };
        let job = self.hasher.hash_one(job);
        if self.jobs.contains(&job) {
            return Some(as_step(row));
        }
        self.waiting.push_back((job, row));
        if self.waiting.len() > MAX_WAITING { self.release() } else { None }
    }

    /// The row that has waited longest.
    pub fn release(&mut self) -> Option<Row> {
        let (job, mut row) = self.waiting.pop_front()?;
        if self.jobs.contains(&job) {
            row = as_step(row);
        } else if let Content::Run { reported, .. } = &mut row.content
            && let Some(whole) = reported.run.job_id.strip_suffix(".0").filter(|id| id.parse::<u64>().is_ok())
        {
            // Under both spellings it meets the same job in any other log.
            let whole = whole.to_owned();
            let as_written = std::mem::replace(&mut reported.run.job_id, whole);
            reported.run.raw_job_id.get_or_insert(as_written);
        }
        Some(row)
    }
}
