//! Clusters and their queues.

mod access;
mod capacity;
pub mod scheduler_accounts;
pub mod scheduler_reports;

use std::collections::HashMap;

use bursar_domain::admission::{Mode, Queue, QueueGpuType, Rules};
use bursar_domain::priority::Scheduling;
use bursar_domain::{Calendar, ClusterId, GpuCounts, Instant, Name, Run};
use bursar_macros::{boxed, use_case};

pub use access::set_access;
pub(crate) use access::{merge_bars, projects_of_queue};
pub use capacity::{Resizing, set_capacity};

use crate::store::db::{from_json, to_json};
use crate::store::entities::{cluster, queue};
use crate::store::secrets;
use crate::{Change, Error, Read, Result, Write};

#[derive(Debug, Clone)]
pub struct Cluster {
    pub id: ClusterId,
    pub name: String,
    /// The zone in which the cluster's logs are read, where their times have no offset.
    pub log_calendar: Calendar,
    pub rules: Rules,
    pub scheduling: Scheduling,
    pub feed_key: String,
    pub synced_at: Option<Instant>,
    /// The cluster's cores before the first change in `capacity`.
    cores: Option<i64>,
    /// The cluster's cores from each day on, the earliest day first.
    pub(crate) capacity: Vec<(jiff::civil::Date, i64)>,
    /// These two are like `cores` and `capacity`.
    gpus: GpuCounts,
    pub(crate) gpu_capacity: Vec<(jiff::civil::Date, GpuCounts)>,
    has_gpu_jobs: bool,
    /// Some job has come with figures for its use of GPUs or memory.
    pub has_use_figures: bool,
    pub(crate) last_run_ended_at: Option<Instant>,
    longest_run_seconds: i64,
}

#[use_case]
pub async fn all(read: &Read) -> Result<Vec<Cluster>> {
    let cluster = |row: cluster::Model| {
        let own_calendar = row.time_zone.as_deref().map(Calendar::in_zone).transpose()?;
        Ok(Cluster {
            id: row.id,
            name: row.name,
            log_calendar: own_calendar.unwrap_or_else(|| read.calendar().clone()),
            cores: row.cores,
            capacity: from_json(&row.capacity)?,
            gpus: row.gpus,
            gpu_capacity: from_json(&row.gpu_capacity)?,
            has_gpu_jobs: row.has_gpu_jobs,
            has_use_figures: row.has_use_figures,
            rules: from_json(&row.rules)?,
            scheduling: from_json(&row.scheduling)?,
            feed_key: row.feed_key,
            synced_at: row.synced_at,
            last_run_ended_at: row.last_run_ended_at,
            longest_run_seconds: row.longest_run_seconds,
        })
    };
    read.select::<cluster::Entity>()
        .order_by(cluster::Column::NameKey)
        .all()
        .await?
        .into_iter()
        .map(cluster)
        .collect()
}

#[use_case]
pub async fn by_id(read: &Read, id: ClusterId) -> Result<Cluster> {
    all(read)
        .await?
        .into_iter()
        .find(|cluster| cluster.id == id)
        .ok_or_else(|| Error::no_such("cluster", &id.0.to_string()))
}

#[use_case]
pub async fn find(read: &Read, name: &str) -> Result<Cluster> {
    choose(read, Some(name)).await
}

/// Finds the cluster that is named, or else the centre's only one.
#[use_case]
pub async fn choose(read: &Read, name: Option<&str>) -> Result<Cluster> {
    let mut all = all(read).await?;
    let is_meant = |cluster: &Cluster| {
        name.map_or(all.len() == 1, |name| Name::key_of(name) == Name::key_of(&cluster.name))
    };
    if let Some(position) = all.iter().position(is_meant) {
        return Ok(all.swap_remove(position));
    }
    let advice = match all.iter().map(|cluster| cluster.name.as_str()).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => "the centre has no clusters yet, so add it first".to_owned(),
        names => format!("the centre has {names}"),
    };
    Err(match name {
        Some(name) => Error::NotFound(format!("{}; {advice}", Error::no_such("cluster", name))),
        None => Error::in_field("cluster", format!("say which cluster; {advice}")),
    })
}

/// Loads a cluster's queues, by [`Name::key`].
#[use_case]
pub async fn queues(read: &Read, cluster: ClusterId) -> Result<HashMap<String, Queue>> {
    let rows = read.select::<queue::Entity>().where_eq(queue::Column::ClusterId, cluster).all().await?;
    let queue = |queue::Model { name_key, max_seconds, high_priority_only, access, gpu_type, .. }| {
        let (access, gpu_type) = (from_json(&access)?, from_json(&gpu_type)?);
        Ok((name_key, Queue { max_seconds, high_priority_only, access, gpu_type }))
    };
    rows.into_iter().map(queue).collect()
}

async fn stored_queue(read: &Read, cluster: ClusterId, name: &Name) -> Result<Option<queue::Model>> {
    let queues = read.select::<queue::Entity>().where_eq(queue::Column::ClusterId, cluster);
    queues.where_eq(queue::Column::NameKey, name.key()).one().await
}

/// How early a run can have started that was under way at the instant; `None` if none was.
#[boxed]
pub(crate) async fn earliest_start_of_runs_at(read: &Read, at: Instant) -> Result<Option<Instant>> {
    let busy = all(read).await?.into_iter().filter(|cluster| cluster.last_run_ended_at > Some(at));
    Ok(busy.map(|cluster| at.plus_seconds(-cluster.longest_run_seconds)).min())
}

/// What a cluster keeps of a batch of its runs.
#[derive(Clone, Copy)]
pub(crate) struct RunsSeen {
    last_end: Instant,
    longest_seconds: i64,
    has_gpus: bool,
    has_use_figures: bool,
}

impl RunsSeen {
    /// Returns `None` if there are no runs.
    pub(crate) fn of<'a>(runs: impl Iterator<Item = &'a Run>) -> Option<Self> {
        let one = |run: &Run| Self {
            last_end: run.ended_at,
            longest_seconds: run.ended_at.seconds_since(run.started_at),
            has_gpus: run.gpus > 0,
            has_use_figures: run.idle_gpus.or(run.gpu_use_permille).or(run.memory_used_mib).is_some(),
        };
        runs.map(one).reduce(|one, other| Self {
            last_end: one.last_end.max(other.last_end),
            longest_seconds: one.longest_seconds.max(other.longest_seconds),
            has_gpus: one.has_gpus || other.has_gpus,
            has_use_figures: one.has_use_figures || other.has_use_figures,
        })
    }
}

#[boxed]
pub(crate) async fn note_runs(write: &Write, cluster: ClusterId, seen: RunsSeen) -> Result<()> {
    let RunsSeen { last_end, longest_seconds, has_gpus, has_use_figures } = seen;
    // Every batch of runs comes here, so one statement both compares and writes.
    let update = sql!(
        "UPDATE clusters SET heard_at = ?, last_run_ended_at = CASE WHEN last_run_ended_at > ? THEN last_run_ended_at ELSE ? END,
         longest_run_seconds = CASE WHEN longest_run_seconds > ? THEN longest_run_seconds ELSE ? END,
         has_gpu_jobs = has_gpu_jobs OR ?, has_use_figures = has_use_figures OR ?
         WHERE centre_id = ? AND id = ?",
        write.now, last_end, last_end, longest_seconds, longest_seconds, has_gpus, has_use_figures, write.centre.id, cluster
    );
    update.run(write.db()).await.map(drop)
}

/// A cluster's settings. A field that is `None` stays as it is, and `Some(None)` clears it.
pub struct Declaration {
    pub name: Name,
    pub cores: Option<Option<i64>>,
    pub gpus: Option<GpuCounts>,
    pub log_calendar: Option<Option<Calendar>>,
    pub mode: Option<Mode>,
    pub default_limit_seconds: Option<i64>,
    pub refuse_when_empty: Option<bool>,
    pub refuse_when_unreachable: Option<bool>,
}

impl Declaration {
    /// Returns a declaration that changes nothing.
    pub fn of(name: Name) -> Self {
        Self {
            name,
            cores: None,
            gpus: None,
            log_calendar: None,
            mode: None,
            default_limit_seconds: None,
            refuse_when_empty: None,
            refuse_when_unreachable: None,
        }
    }
}

pub struct QueueDeclaration {
    pub name: Name,
    pub max_seconds: Option<Option<i64>>,
    pub high_priority_only: Option<bool>,
}

#[use_case]
pub async fn declare(write: &Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let stored =
        write.select::<cluster::Entity>().where_eq(cluster::Column::NameKey, wanted.name.key()).one().await?;
    let mut change = Change::to("cluster", &wanted.name, stored.is_none());
    let mut row = stored.unwrap_or(cluster::Model {
        centre_id: write.centre.id,
        id: ClusterId(write.next_id::<cluster::Entity>().await?),
        name: wanted.name.to_string(),
        name_key: wanted.name.key(),
        cores: None,
        capacity: "[]".into(),
        time_zone: None,
        rules: to_json(&Rules::default())?,
        scheduling: to_json(&Scheduling::default())?,
        feed_key: new_feed_key()?,
        last_run_ended_at: None,
        heard_at: None,
        synced_at: None,
        longest_run_seconds: 0,
        gpus: GpuCounts::default(),
        gpu_capacity: "[]".into(),
        has_gpu_jobs: false,
        has_use_figures: false,
    });
    let zone = wanted.log_calendar.map(|calendar| Some(calendar?.zone_name().to_owned()));
    change.edit(&mut row.cores, wanted.cores, "cores", i64::to_string);
    change.set(&mut row.gpus, wanted.gpus, GpuCounts::in_words);
    change.edit(&mut row.time_zone, zone, "time zone of logs", String::clone);
    let mut rules: Rules = from_json(&row.rules)?;
    change.set(&mut rules.mode, wanted.mode, |mode| format!("mode {mode}"));
    change.set(&mut rules.default_limit_seconds, wanted.default_limit_seconds, |seconds| {
        format!("default time limit {} minutes", seconds / 60)
    });
    change.switch(
        &mut rules.refuse_when_empty,
        wanted.refuse_when_empty,
        "refuses jobs that have no funds",
        "lets jobs wait for funds",
    );
    change.switch(
        &mut rules.refuse_when_unreachable,
        wanted.refuse_when_unreachable,
        "refuses jobs while Bursar is unreachable",
        "runs jobs while Bursar is unreachable",
    );
    write.record(change);
    write.save(cluster::Model { rules: to_json(&rules)?, ..row }).await
}

#[use_case]
pub async fn declare_queue(write: &Write, cluster: &Cluster, wanted: QueueDeclaration) -> Result<()> {
    write.require_admin()?;
    let name = &wanted.name;
    let stored = stored_queue(write, cluster.id, name).await?;
    let mut change = Change::to("queue", format!("{name} on {}", cluster.name), stored.is_none());
    let mut row = stored.unwrap_or(queue::Model {
        centre_id: write.centre.id,
        cluster_id: cluster.id,
        name_key: name.key(),
        name: name.to_string(),
        max_seconds: None,
        high_priority_only: false,
        access: "{}".into(),
        gpu_type: to_json(&QueueGpuType::default())?,
    });
    change.edit(&mut row.max_seconds, wanted.max_seconds, "limit", |seconds| {
        format!("{} minutes", seconds / 60)
    });
    change.switch(
        &mut row.high_priority_only,
        wanted.high_priority_only,
        "for high priority only",
        "open to all",
    );
    write.record(change);
    write.save(row).await
}

/// A queue that gives past jobs their GPU type must stay listed under its name, or their prices would change.
#[boxed]
pub(crate) async fn require_no_gpu_type(read: &Read, cluster: &Cluster, name: &str) -> Result<()> {
    let queue = queues(read, cluster.id).await?.remove(&Name::key_of(name)).unwrap_or_default();
    (queue.gpu_type == QueueGpuType::default()).then_some(()).ok_or_else(|| {
        Error::Conflict(format!(
            "the queue {name} gives its past jobs their GPU type, so it must stay listed under this name. Add any \
             new name as another queue, or else clear the GPU type first"
        ))
    })
}

/// Forgets a queue's settings. Jobs may still name the queue, which then has no limit and is open to all.
#[use_case]
pub async fn remove_queue(write: &Write, cluster: &Cluster, name: &str) -> Result<()> {
    write.require_admin()?;
    require_no_gpu_type(write, cluster, name).await?;
    let delete = write.delete::<queue::Entity>().where_eq(queue::Column::ClusterId, cluster.id);
    if delete.where_eq(queue::Column::NameKey, Name::key_of(name)).run().await? == 0 {
        return Err(Error::no_such("queue", name));
    }
    write.record(Change::event(
        "queue",
        format!("{name} on {}", cluster.name),
        "removed; jobs in this queue have no time limit, and anyone may submit them",
    ));
    Ok(())
}

/// Gives the cluster's calendar feed a new address, so that the old one stops working.
#[use_case]
pub async fn renew_feed_key(write: &Write, cluster: &Cluster) -> Result<()> {
    write.require_admin()?;
    let update = write.update::<cluster::Entity>().where_eq(cluster::Column::Id, cluster.id);
    update.set(cluster::Column::FeedKey, new_feed_key()?).run().await?;
    write.record(Change::event("cluster", &cluster.name, "its calendar has a new address"));
    Ok(())
}

fn new_feed_key() -> Result<String> {
    Ok(secrets::random_secret()?[..32].to_owned())
}

/// Finds the ids of some clusters, in order.
#[use_case]
pub async fn ids_of(read: &Read, names: Vec<&str>) -> Result<Vec<ClusterId>> {
    let mut ids = Vec::new();
    for name in names {
        ids.push(find(read, name).await?.id);
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}
