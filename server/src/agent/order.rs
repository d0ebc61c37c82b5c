//! Gives Slurm the order of the waiting jobs, as each one's site factor.

use std::collections::HashMap;

use bursar_bank::Result;
use bursar_domain::Instant;

use super::{slurm, squeue};
use crate::http::api::sync::JobOrders;

/// Each update locks the controller, so a round makes only this many. Jobs at the front of the queue come
/// first.
const MAX_UPDATES: usize = 1_000;
/// Every job gains a point a second. Taking one away again keeps the factors still, and then they must be raised now and again.
const LEVELLING_SECONDS: i64 = 30 * Instant::DAY_SECONDS;
/// Points can be a little below 0, and a new job has the factor 0.
const MIN_FACTOR: i64 = 1_000_000;

/// The factors that Slurm has been given, by each job's number and submit time.
#[derive(Default)]
pub struct Order(HashMap<(u64, Option<String>), i64>);

impl Order {
    pub async fn apply(&mut self, wanted: &[JobOrders], jobs: &[squeue::Job], now: Instant) -> Result<()> {
        let by_number: HashMap<String, &squeue::Job> =
            jobs.iter().map(|job| (job.number.to_string(), job)).collect();
        let (level, mut given, mut lines) =
            (MIN_FACTOR + LEVELLING_SECONDS - now.unix() % LEVELLING_SECONDS, HashMap::new(), Vec::new());
        for class in wanted.chunk_by(|one, next| one.high_priority == next.high_priority) {
            let mut above = i64::MAX;
            for (place, own) in class.iter().enumerate() {
                let Some(job) = own.raw_job_id.as_ref().and_then(|number| by_number.get(number)) else {
                    continue;
                };
                let key = (job.number, job.body.submitted_at.clone());
                let old = self.0.get(&key).copied();
                let below =
                    class.get(place + 1).and_then(|next| next.points).map_or(0, |points| points + level);
                // A factor that still puts its job in the right place stays.
                let new = own.points.map(|points| {
                    old.filter(|old| (below + 1..above).contains(old))
                        .unwrap_or((points + level).min(above - 1))
                });
                above = new.unwrap_or(above);
                let is_sent = new != old && lines.len() < MAX_UPDATES;
                lines.extend(
                    is_sent.then(|| format!("update JobId={} SiteFactor={}\n", job.number, new.unwrap_or(0))),
                );
                given.extend(if is_sent { new } else { old }.map(|factor| (key, factor)));
            }
        }
        if !lines.is_empty() {
            slurm::scontrol(lines.concat()).await?;
        }
        self.0 = given;
        Ok(())
    }
}
