//! What a job that was turned back had been given. An exclusive job, for one, gets more than it asks for, so its
//! request alone would say that it has the funds, and it would be started and turned back for ever.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_bank::Result;
use serde::{Deserialize, Serialize};

use super::now;
use super::squeue::Job;
use super::state::{SIZES, State};
use crate::http::api::job_body::JobBody;

/// A requeued job is out of the queue while its nodes are cleaned up.
const KEPT_SECONDS: i64 = 600;

#[derive(PartialEq, Serialize, Deserialize)]
struct Size {
    queue: Option<String>,
    cores: i64,
    gpus: Option<i64>,
    gpu_types: Option<BTreeMap<String, i64>>,
    nodes: Option<i64>,
    memory_mib: Option<i64>,
    billing: Option<i64>,
}

impl Size {
    fn of(job: &JobBody) -> Self {
        let JobBody { cores, gpus, nodes, memory_mib, billing, .. } = *job;
        Self {
            queue: job.queue.clone(),
            cores,
            gpus,
            gpu_types: job.gpu_types.clone(),
            nodes,
            memory_mib,
            billing,
        }
    }
}

/// The tasks of an array share a size.
fn key_of(job: &Job) -> &str {
    job.id.split('_').next().unwrap_or_default()
}

fn file_of(key: &str) -> String {
    format!("{SIZES}/{key}")
}

pub fn note(state: &State, job: &Job) -> Result<()> {
    state.write(&file_of(key_of(job)), &serde_json::json!(Size::of(&job.body)).to_string())
}

/// What each of those jobs asked for when it was next seen. If its user changes that, its size is unknown again.
#[derive(Default)]
pub struct Sizes(HashMap<u64, Size>);

impl Sizes {
    /// Gives each waiting job the size that it last got. Returns the numbers of the jobs that have one.
    pub fn apply(&mut self, state: &State, jobs: &mut [Job]) -> Result<HashSet<u64>> {
        let read =
            |key: String| Some((serde_json::from_str::<Size>(&state.read(&file_of(&key))?).ok()?, key));
        let sizes: HashMap<String, Size> =
            state.names_in(SIZES).into_iter().filter_map(read).map(|(size, key)| (key, size)).collect();
        let (mut unused, mut sized): (HashSet<&String>, _) = (sizes.keys().collect(), HashSet::new());
        for job in jobs.iter_mut().filter(|job| job.is_waiting()) {
            let Some((key, size)) = sizes.get_key_value(key_of(job)) else { continue };
            unused.remove(key);
            if *self.0.entry(job.number).or_insert_with(|| Size::of(&job.body)) != Size::of(&job.body) {
                state.set(&file_of(key), false)?;
                continue;
            }
            let Size { cores, gpus, nodes, memory_mib, billing, .. } = *size;
            job.body = JobBody {
                queue: size.queue.clone(),
                cores,
                gpus,
                gpu_types: size.gpu_types.clone(),
                nodes,
                memory_mib,
                billing,
                ..job.body.clone()
            };
            sized.insert(job.number);
        }
        self.0.retain(|number, _| sized.contains(number));
        for file in unused.into_iter().map(|key| file_of(key)) {
            state.set(&file, state.touched_at(&file) > Some(now().plus_seconds(-KEPT_SECONDS)))?;
        }
        Ok(sized)
    }
}
