//! Jobs that could each start, but that together cost more than their account has.

use super::Admitter;
use super::need::Need;
use crate::{AccountId, Amount, grouped};

/// No scheduler allows a larger array.
pub const MAX_TASKS: i64 = 4_000_001;

/// Counts the tasks in Slurm's notation for an array, like `1-99:2,200%10`. Whatever is cut off counts as one.
pub fn count_tasks(indices: &str) -> i64 {
    let in_range = |item: &str| {
        let (range, step) = item.split_once(':').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-')?;
        let [first, last, step] = [first, last, step].map(|text| text.trim().parse::<u32>().ok());
        Some(i64::from(last?.checked_sub(first?)?.checked_div(step?)?) + 1)
    };
    let items = indices.split('%').next().unwrap_or_default().split(',');
    items.map(|item| in_range(item).unwrap_or(1)).sum::<i64>().min(MAX_TASKS)
}

/// Counts the jobs behind one line of a queue. Slurm lists an array's waiting tasks together, like `4711_[5-100]`.
pub fn tasks_of(job_id: &str) -> i64 {
    job_id.split_once("_[").map_or(1, |(_, indices)| count_tasks(indices.trim_end_matches(']')))
}

impl Admitter {
    /// Says so if these tasks and the jobs that wait already could cost more than the account has available.
    pub(super) fn describe_crowding(
        &self,
        account: AccountId,
        need: &Need<'_>,
        tasks: i64,
    ) -> Option<String> {
        let waiting = self.waiting.get(&(account, need.currency().clone())).copied().unwrap_or_default();
        let all = need.cost.saturating_times(tasks).saturating_plus(waiting);
        if need.cost == Amount::ZERO || need.available == Amount::BOUNDLESS || all <= need.available {
            return None;
        }
        let own = if tasks == 1 { "This job".into() } else { format!("These {} jobs", grouped(tasks)) };
        let others = if waiting > Amount::ZERO { " and those that are waiting already" } else { "" };
        Some(format!(
            "{own}{others} could cost {} at their time limits, and {} has only {} available. Some of them may \
                have to wait for funds.",
            need.show(all),
            self.payers[&account].name,
            need.show(need.available.or_zero_if_negative())
        ))
    }
}
