//! Jobs that could each start, but that together cost more than their account has.

use super::Admitter;
use super::caps::{Allowance, Bound};
use super::need::Need;
use crate::{AccountId, Amount, PersonId, grouped};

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
    /// Lists the cap and the weekly limit that bear on a member's spending from an account.
    pub fn allowances_on(&self, person: PersonId, account: AccountId) -> impl Iterator<Item = &Allowance> {
        self.allowances.get(&person).into_iter().flatten().filter(move |own| own.accounts.contains(&account))
    }

    /// Says so if these tasks could each start, but not all of them.
    pub(super) fn describe_crowding(
        &self,
        person: PersonId,
        account: AccountId,
        need: &Need<'_>,
        tasks: i64,
    ) -> Option<String> {
        let all = need.cost.saturating_times(tasks);
        let of_brake = self.allowances_on(person, account).find_map(|own| {
            let room = own.room().ok().filter(|room| (need.cost..all).contains(room))?;
            (own.bound == Bound::Brake && own.currency == *need.currency()).then(|| {
                let count = grouped(room.steps() / need.cost.steps());
                format!(
                    "Your weekly limit leaves {}, which is enough to start {count} of these jobs.",
                    need.show(room)
                )
            })
        });
        self.describe_funds(account, need, tasks)
            .into_iter()
            .chain(of_brake)
            .reduce(|all, own| format!("{all} {own}"))
    }

    /// Says so if these tasks and the jobs that wait already could cost more than the account has available.
    fn describe_funds(&self, account: AccountId, need: &Need<'_>, tasks: i64) -> Option<String> {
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
