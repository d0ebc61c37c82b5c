//! How many cores and GPUs a cluster has had.

use bursar_domain::{GpuCounts, GpuType};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::Cluster;
use crate::store::db::to_json;
use crate::store::entities::cluster;
use crate::{Change, Result, Write};

fn on_day<T>(changes: &[(Date, T)], day: Date) -> Option<&T> {
    changes.iter().rfind(|(from, _)| *from <= day).map(|(_, size)| size)
}

impl Cluster {
    pub(crate) fn cores_on(&self, day: Date) -> Option<i64> {
        on_day(&self.capacity, day).copied().or(self.cores)
    }

    pub(crate) fn gpus_on(&self, day: Date) -> &GpuCounts {
        on_day(&self.gpu_capacity, day).unwrap_or(&self.gpus)
    }

    /// Lists the types that a job could get on a day. The list is empty if some of the GPUs have no type.
    pub fn gpu_types_on(&self, day: Date) -> Vec<GpuType> {
        let all: Option<Vec<GpuType>> =
            self.gpus_on(day).iter().map(|(gpu_type, _)| gpu_type.cloned()).collect();
        all.unwrap_or_default()
    }

    pub(crate) fn gpus_ever(&self) -> impl Iterator<Item = &GpuCounts> {
        [&self.gpus].into_iter().chain(self.gpu_capacity.iter().map(|(_, gpus)| gpus))
    }

    pub fn has_gpus(&self) -> bool {
        self.has_gpu_jobs || self.gpus_ever().any(|gpus| !gpus.is_empty())
    }
}

/// A cluster's size from a day on. A field that is `None` stays as it is, and `Some(None)` forgets that day's change of it.
pub struct Resizing {
    pub cores: Option<Option<i64>>,
    pub gpus: Option<Option<GpuCounts>>,
}

impl Resizing {
    pub const FORGET: Self = Self { cores: Some(None), gpus: Some(None) };
}

fn resized<T: Clone>(changes: &[(Date, T)], from: Date, wanted: Option<Option<T>>) -> Vec<(Date, T)> {
    let mut changes = changes.to_vec();
    if let Some(wanted) = wanted {
        changes.retain(|(day, _)| *day != from);
        changes.extend(wanted.map(|size| (from, size)));
        changes.sort_by_key(|(day, _)| *day);
    }
    changes
}

#[use_case]
pub async fn set_capacity(write: &Write, cluster: &str, from: Date, wanted: Resizing) -> Result<()> {
    write.require_admin()?;
    let cluster = super::find(write, cluster).await?;
    let (cores, gpus) =
        (resized(&cluster.capacity, from, wanted.cores), resized(&cluster.gpu_capacity, from, wanted.gpus));
    if (&cores, &gpus) != (&cluster.capacity, &cluster.gpu_capacity) {
        let of_cores =
            cores.iter().filter(|(day, _)| *day == from).map(|(_, cores)| format!("{cores} cores"));
        let of_gpus = gpus.iter().filter(|(day, _)| *day == from).map(|(_, gpus)| gpus.in_words());
        let details = match Vec::from_iter(of_cores.chain(of_gpus)).join(" and ") {
            none if none.is_empty() => format!("the change in size on {from} is removed"),
            size => format!("{size} from {from}"),
        };
        write.record(Change::event("cluster", &cluster.name, details));
    }
    let update = write.update::<cluster::Entity>().where_eq(cluster::Column::Id, cluster.id);
    let update = update.set(cluster::Column::Capacity, to_json(&cores)?);
    update.set(cluster::Column::GpuCapacity, to_json(&gpus)?).run().await.map(drop)
}
