//! Believable jobs: busier on weekdays and by day, in campaigns, and a few that fail or time out.

use bursar_bank::{Error, Result};
use bursar_domain::{Calendar, GpuCounts, Instant, Reported, Run};
use jiff::ToSpan;
use jiff::civil::Weekday;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

use super::groups::{Funding, Group};

const RUSH_FACTOR: f64 = 1.6;

/// Generates the runs that have ended by `now`, in order of submission.
pub fn generate(groups: &[Group], seed: u64, calendar: &Calendar, now: Instant) -> Result<Vec<Reported>> {
    let mut sampler = Sampler(StdRng::seed_from_u64(seed));
    let mut reports = Vec::new();
    for (index, group) in (0..).zip(groups) {
        for days_ago in group.active_days_ago.1..=group.active_days_ago.0 {
            let day = calendar.day_of(now).checked_sub(days_ago.days()).map_err(Error::internal)?;
            let weekend =
                if matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday) { 0.4 } else { 1.0 };
            let campaign = 1.0 + 0.3 * (days_ago as f64 / 7.0 + f64::from(index)).sin();
            let usual = sampler.around(group.jobs_a_day * weekend * campaign, 0.3);
            let rush = if days_ago < group.rush_days {
                sampler.around(group.jobs_a_day * RUSH_FACTOR, 0.2)
            } else {
                0
            };
            for number in 0..usual + rush {
                let user = if number < usual { sampler.user(group) } else { group.users[0] };
                let submitted_at = calendar.start_of(day).plus_seconds(sampler.around(13.5 * 3600.0, 0.25));
                let run = sampler.run(group, submitted_at);
                if run.ended_at <= now {
                    reports.push(Reported {
                        user: user.parse()?,
                        account: Some(sampler.account(group).parse()?),
                        run,
                    });
                }
            }
        }
    }
    reports.sort_by_key(|report| report.run.submitted_at);
    Ok(reports)
}

/// Gives the runs their ids, in order of submission.
pub fn numbered(mut reports: Vec<Reported>, first_id: i64) -> Vec<Reported> {
    reports.sort_by_key(|report| report.run.submitted_at);
    (first_id..).zip(&mut reports).for_each(|(id, report)| report.run.job_id = id.to_string());
    reports
}

struct Sampler(StdRng);

impl Sampler {
    /// Draws a number from a log-normal distribution.
    fn around(&mut self, median: f64, spread: f64) -> i64 {
        let normal: f64 = StandardNormal.sample(&mut self.0);
        (median * (spread * normal).exp()).round() as i64
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    fn user(&mut self, group: &Group) -> &'static str {
        let found = group.users.iter().find(|_| self.0.random_bool(0.3)).copied();
        found.unwrap_or_else(|| self.pick(group.users))
    }

    fn account(&mut self, group: &Group) -> String {
        let suffix = match group.funding {
            Funding::Pair if self.0.random_bool(0.7) => "-hi",
            Funding::Recharge if self.0.random_bool(0.25) => "-condo",
            _ => "",
        };
        format!("{}{suffix}", group.account)
    }

    fn run(&mut self, group: &Group, submitted_at: Instant) -> Run {
        const LIMIT_HOURS: [i64; 7] = [1, 2, 4, 8, 12, 24, 48];
        let cores = self.pick(group.core_counts);
        let needed_seconds = self.around(group.median_minutes * 60.0, 0.8);
        let guess_seconds = self.around(needed_seconds as f64 * 1.6, 0.5);
        let limit_seconds =
            LIMIT_HOURS.into_iter().find(|hours| hours * 3600 >= guess_seconds).unwrap_or(48) * 3600;
        let (state, elapsed_seconds) = match self.0.random_range(0..100) {
            0..7 => ("FAILED", self.around(20.0, 1.2).min(needed_seconds)),
            7..11 => ("CANCELLED", needed_seconds.min(limit_seconds) / 3),
            _ if needed_seconds > limit_seconds => ("TIMEOUT", limit_seconds + 12),
            _ => ("COMPLETED", needed_seconds),
        };
        let started_at =
            submitted_at.plus_seconds(self.around(6.0 * cores as f64, 1.6).min(2 * Instant::DAY_SECONDS));
        // These values use no random numbers, so each job's cost is the same with and without them.
        let luck = submitted_at.unix() % 100;
        let eligible_at = submitted_at.plus_seconds(if luck < 15 {
            started_at.seconds_since(submitted_at) * 3 / 4
        } else {
            0
        });
        let busy_percent = if luck == 99 && cores > 64 { 90 * 64 / cores } else { 99 - luck * luck / 200 };
        let queue = match (group.gpus, limit_seconds) {
            (1.., _) => "gpu",
            (_, 3600) => "debug",
            _ if self.0.random_bool(0.04) => "scavenge",
            _ => "batch",
        };
        Run {
            job_id: String::new(),
            raw_job_id: None,
            submitted_at: Some(submitted_at),
            started_at,
            ended_at: started_at.plus_seconds(elapsed_seconds),
            attempt: None,
            elapsed_seconds,
            is_elapsed_inferred: false,
            memory_mib: Some(cores * 4096),
            billing: None,
            billing_millionths: None,
            cores,
            gpus: group.gpus,
            gpu_types: GpuCounts::default(),
            nodes: Some((cores + 63) / 64),
            time_limit_seconds: Some(limit_seconds),
            queue: Some(queue.into()),
            qos: Some("normal".into()),
            state: Some(state.into()),
            job_name: Some(self.pick(group.job_names).into()),
            eligible_at: Some(eligible_at),
            cpu_seconds: Some(cores * elapsed_seconds * busy_percent / 100),
            gpu_use_permille: None,
            idle_gpus: None,
            memory_used_mib: None,
            reservation: None,
        }
    }
}
