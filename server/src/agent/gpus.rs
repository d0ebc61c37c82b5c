//! The types of GPU in each of Slurm's partitions. A job that asks for no type is reckoned at the dearest of them.

use std::collections::{BTreeMap, BTreeSet};

use bursar_bank::Result;
use bursar_domain::{GpuType, MAX_GPU_TYPES};
use serde::{Deserialize, Serialize};

use super::slurm;
use super::state::State;
use crate::http::api::job_body::JobBody;

const FILE: &str = "gpu-types";

/// A partition has `None` among its types if some of its GPUs have none.
#[derive(Default, Serialize, Deserialize)]
pub struct PartitionGpus(BTreeMap<String, BTreeSet<Option<GpuType>>>);

impl PartitionGpus {
    pub async fn read() -> Result<Self> {
        let listed = slurm::run("sinfo", ["--noheader", "--all", "--exact", "--format=%R %G"]).await?;
        let mut all = Self::default();
        for (partition, resources) in listed.lines().filter_map(|line| line.split_once(' ')) {
            // A resource is like gpu:a100:4(S:0,1), where the type and the sockets may be missing.
            for resource in resources.split(',').filter_map(|each| each.split('(').next()) {
                let gpu_type = match Vec::from_iter(resource.split(':'))[..] {
                    ["gpu", name, _, ..] => name.parse().ok(),
                    ["gpu", ..] => None,
                    _ => continue,
                };
                all.0.entry(partition.to_owned()).or_default().insert(gpu_type);
            }
        }
        Ok(all)
    }

    /// Reads what the agent last noted, for the submit check.
    pub fn noted(state: &State) -> Self {
        state.read(FILE).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub fn note(&self, state: &State) -> Result<()> {
        state.write(FILE, &serde_json::json!(self).to_string())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn types(&self) -> BTreeSet<&GpuType> {
        self.0.values().flatten().flatten().collect()
    }

    pub fn has_slices(&self, partition: &str) -> bool {
        self.0.get(partition).into_iter().flatten().flatten().any(GpuType::is_slice)
    }

    /// Tells Bursar which types a job could get, if it has GPUs of no type and all those of its partitions have one.
    pub fn complete(&self, job: &mut JobBody) {
        if job.gpus.unwrap_or(0) > job.gpu_types.iter().flatten().map(|(_, count)| count).sum() {
            let partitions = job.queue.iter().flat_map(|queues| queues.split(','));
            let all = BTreeSet::from_iter(partitions.filter_map(|name| self.0.get(name)).flatten());
            let names: Option<Vec<String>> =
                all.into_iter().map(|each| Some(each.as_ref()?.to_string())).collect();
            job.possible_gpu_types = names.filter(|names| (1..=MAX_GPU_TYPES).contains(&names.len()));
        }
    }
}
