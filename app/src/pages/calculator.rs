//! The fields that describe a job, and the island that prices it while they are typed.

use bursar_bank::books::rates;
use bursar_bank::directory::clusters;
use bursar_bank::{Read, Result};
use bursar_domain::Run;
use bursar_islands::{ClusterPrices, Prices};

use crate::ui::form::{Control, Field, Options};

const COUNT: Control = Control::Integer(0, Run::MAX_PROCESSORS);
pub(crate) const CLUSTER: Field = Field::new("cluster", "Cluster", Control::Text);
pub(crate) const CORES: Field = Field::new("cores", "Cores", Control::Integer(1, Run::MAX_PROCESSORS))
    .hint("The total over all nodes.")
    .required();
pub(crate) const TIME_LIMIT: Field = Field::new("time_limit", "Time limit", Control::TimeLimit)
    .hint("Like 1.5h, 90m or 2-00:00:00. As in Slurm, a number alone is minutes.");
pub(crate) const GPUS: Field = Field::new("gpus", "GPUs", COUNT).hint("Optional. The total over all nodes.");
pub(crate) const GPU_TYPE: Field =
    Field::new("gpu_type", "GPU type", Control::Text).menu("Any", Options::GpuTypes).for_gpus();
pub(crate) const NODES: Field = Field::new("nodes", "Nodes", COUNT).hint("Optional.");
pub(crate) const MEMORY: Field =
    Field::new("memory_gib", "Memory in GiB", COUNT).hint("Optional. The total over all nodes.");
pub(crate) const QUEUE: Field =
    Field::new("queue", "Queue", Control::Name).menu("The default", Options::Queues);
pub(crate) const QOS: Field = Field::new("qos", "QOS", Control::Name).menu("The default", Options::Qoses);
pub(crate) const JOBS: Field = Field::new("jobs", "Number of jobs", COUNT);

pub(crate) async fn prices(read: &Read) -> Result<Prices> {
    let mut clusters = Vec::new();
    for cluster in clusters::all(read).await? {
        let queues = clusters::queues(read, cluster.id).await?.into_iter();
        let mut queues =
            Vec::from_iter(queues.filter_map(|(key, own)| Some((key, own.gpu_type.at(read.now())?.clone()))));
        queues.sort();
        clusters.push(ClusterPrices {
            cards: rates::cards_in_force(read, &cluster).await?,
            gpu_types: cluster.gpu_types_on(read.calendar().day_of(read.now())),
            name: cluster.name,
            queues,
        });
    }
    let offset_seconds = read.calendar().offset_seconds(read.now()).try_into().unwrap_or_default();
    Ok(Prices { clusters, now: read.now(), offset_seconds })
}

pub(crate) fn cluster_choices(prices: &Prices) -> Vec<(String, String)> {
    prices.clusters.iter().map(|own| (own.name.clone(), own.name.clone())).collect()
}
