//! Clusters and queues as tables. Anyone who has signed in may see them.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::admission::{Mode, QueueAccess, QueueGpuType, Rules};
use bursar_domain::{GpuCounts, GpuType, Instant};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::directory::{accounts, clusters, people};
use crate::store::db::from_json;
use crate::store::entities::{cluster, queue};
use crate::tables::table::Link;
use crate::tables::{Linked, Report, Row, in_units_of};
use crate::{Read, Result, key};

/// A cluster, with its rules for admitting jobs.
#[derive(Row)]
pub struct ClusterRow {
    #[row("Cluster")]
    pub cluster: Linked,
    #[row("Mode")]
    pub mode: Mode,
    /// The number of cores before the first recorded change of capacity.
    #[row("Cores")]
    pub cores: Option<i64>,
    /// The GPUs before the first recorded change of them, like `a100=32, h100=16`.
    #[row("GPUs")]
    pub gpus: Option<GpuCounts>,
    #[row("Default time limit in hours")]
    pub default_hours: Decimal,
    #[row("Refuses jobs with no funds")]
    pub refuse_when_empty: bool,
    #[row("Refuses jobs when Bursar is unreachable")]
    pub refuse_when_unreachable: bool,
    /// This is null if the logs are in the centre's zone.
    #[row("Time zone of its logs")]
    pub time_zone: Option<String>,
    #[row("Last job")]
    pub last_job_ended_at: Option<Instant>,
    #[row("Last report from the scheduler")]
    pub synced_at: Option<Instant>,
}

#[use_case]
pub async fn list(read: &Read) -> Result<Report<ClusterRow>> {
    let mut report = Report::new("Clusters", read.calendar());
    for cluster::Model { name, cores, gpus, time_zone, rules, last_run_ended_at, synced_at, .. } in
        read.select::<cluster::Entity>().all().await?
    {
        let Rules { mode, default_limit_seconds, refuse_when_empty, refuse_when_unreachable } =
            from_json(&rules)?;
        report.rows.push(ClusterRow {
            cluster: Linked::new(name.clone(), Link::Cluster(name)),
            mode,
            cores,
            gpus: Some(gpus).filter(|gpus| !gpus.is_empty()),
            default_hours: in_units_of(default_limit_seconds, 3600),
            refuse_when_empty,
            refuse_when_unreachable,
            time_zone,
            last_job_ended_at: last_run_ended_at,
            synced_at,
        });
    }
    report.sort(key!(ClusterRow: cluster));
    Ok(report)
}

/// A queue that has been declared on a cluster.
#[derive(Row)]
pub struct QueueRow {
    #[row("Queue")]
    pub queue: String,
    #[row("Cluster")]
    pub cluster: String,
    #[row("Longest time limit in hours")]
    pub max_hours: Option<Decimal>,
    #[row("High priority only")]
    pub high_priority_only: bool,
    /// The type of the GPUs of a job that names none.
    #[row("GPU type")]
    pub gpu_type: Option<GpuType>,
    /// This is null if the queue has never had another type.
    #[row("GPU type since")]
    pub gpu_type_from: Option<Date>,
}

/// Lists the queues of the named cluster, or of all clusters.
#[use_case]
pub async fn queues(read: &Read, cluster: Option<&str>) -> Result<Report<QueueRow>> {
    let mut report = Report::new("Queues", read.calendar());
    let clusters = match cluster {
        Some(name) => vec![clusters::find(read, name).await?],
        None => clusters::all(read).await?,
    };
    for queue in read.select::<queue::Entity>().all().await? {
        if let Some(cluster) = clusters.iter().find(|cluster| cluster.id == queue.cluster_id) {
            let QueueGpuType { current, former } = from_json(&queue.gpu_type)?;
            report.rows.push(QueueRow {
                gpu_type: current,
                gpu_type_from: former.changes().last().map(|at| read.calendar().day_of(at)),
                queue: queue.name,
                cluster: cluster.name.clone(),
                max_hours: queue.max_seconds.map(|seconds| in_units_of(seconds, 3600)),
                high_priority_only: queue.high_priority_only,
            });
        }
    }
    report.sort(key!(QueueRow: queue));
    report.sort(key!(QueueRow: cluster));
    Ok(report)
}

/// A queue that only some projects or people may use.
#[derive(Row)]
pub struct QueueAccessRow {
    #[row("Queue")]
    pub queue: String,
    #[row("Cluster")]
    pub cluster: String,
    /// The projects that may use the queue, one on each line.
    #[row("Only for", prose)]
    pub projects: String,
    /// The usernames that may not use the queue, one on each line.
    #[row("People who may not use it", prose)]
    pub barred: String,
}

/// Lists the queues that have access restrictions.
#[use_case]
pub async fn queue_access(read: &Read) -> Result<Report<QueueAccessRow>> {
    read.require_admin()?;
    let (mut report, clusters) =
        (Report::new("Who may use a queue", read.calendar()), clusters::all(read).await?);
    let main_accounts = accounts::within(read, &Scope::WholeCentre)
        .await?
        .into_iter()
        .filter(|account| !account.is_high_priority);
    let names: HashMap<_, String> =
        main_accounts.filter_map(|account| Some((account.project_id?, account.name))).collect();
    for queue::Model { name, cluster_id, access, .. } in read.select::<queue::Entity>().all().await? {
        let access: QueueAccess = from_json(&access)?;
        if access != QueueAccess::default()
            && let Some(cluster) = clusters.iter().find(|cluster| cluster.id == cluster_id)
        {
            let people = people::by_ids(read, access.barred.iter().copied().collect()).await?;
            let projects: Vec<&str> =
                access.projects.iter().filter_map(|project| names.get(project)).map(String::as_str).collect();
            let barred: Vec<&str> = access
                .barred
                .iter()
                .filter_map(|person| people.get(person))
                .map(|person| person.username.as_str())
                .collect();
            report.rows.push(QueueAccessRow {
                queue: name,
                cluster: cluster.name.clone(),
                projects: projects.join("\n"),
                barred: barred.join("\n"),
            });
        }
    }
    report.sort(key!(QueueAccessRow: queue));
    Ok(report)
}

/// A change of a cluster's cores or GPUs. What did not change is null.
#[derive(Row)]
pub struct CapacityRow {
    #[row("Cluster")]
    pub cluster: String,
    #[row("From")]
    pub from: Date,
    #[row("Cores")]
    pub cores: Option<i64>,
    /// All the GPUs from that day on, like `a100=32, h100=16`.
    #[row("GPUs")]
    pub gpus: Option<GpuCounts>,
}

/// Lists the changes of capacity of the named cluster, or of all clusters.
#[use_case]
pub async fn capacity(read: &Read, cluster: Option<&str>) -> Result<Report<CapacityRow>> {
    let mut report = Report::new("Changes in size", read.calendar());
    for each in clusters::all(read).await?.iter().filter(|each| cluster.is_none_or(|name| name == each.name))
    {
        let mut days: BTreeMap<Date, (Option<i64>, Option<GpuCounts>)> = BTreeMap::new();
        each.capacity.iter().for_each(|(from, cores)| days.entry(*from).or_default().0 = Some(*cores));
        each.gpu_capacity
            .iter()
            .for_each(|(from, gpus)| days.entry(*from).or_default().1 = Some(gpus.clone()));
        let row = |(from, (cores, gpus))| CapacityRow { cluster: each.name.clone(), from, cores, gpus };
        report.rows.extend(days.into_iter().map(row));
    }
    Ok(report)
}
