//! Clusters and queues as tables. Anyone who has signed in may see them.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::admission::{QueueAccess, Rules};
use bursar_macros::use_case;

use crate::directory::{accounts, clusters, people};
use crate::store::db::from_json;
use crate::store::entities::{cluster, queue};
use crate::tables::table::Kind::{Number, Prose, Text, Time};
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::{Read, Result, row};

#[use_case]
pub async fn list(read: &Read) -> Result<Table> {
    let columns = [
        ("cluster", "Cluster", Text),
        ("mode", "Mode", Text),
        ("cores", "Cores", Number),
        ("default_hours", "Default limit in hours", Number),
        ("refuse_when_empty", "Refuses when empty", Text),
        ("refuse_when_unreachable", "Refuses when cut off", Text),
        ("time_zone", "Zone of its logs", Text),
        ("last_job_ended_at", "Last job", Time),
        ("synced_at", "Last sync", Time),
    ];
    let mut table = Table::new("Clusters", read.calendar(), columns);
    for cluster::Model { name, cores, time_zone, rules, last_run_ended_at, synced_at, .. } in
        read.select::<cluster::Entity>().all().await?
    {
        let Rules { mode, default_limit_seconds, refuse_when_empty, refuse_when_unreachable } =
            from_json(&rules)?;
        let hours = Value::in_units_of(default_limit_seconds, 3600);
        table.rows.push(row![
            Cell::from(name.as_str()).leading_to(Link::Cluster(name.clone())),
            mode.to_string(),
            cores,
            hours,
            refuse_when_empty,
            refuse_when_unreachable,
            time_zone,
            last_run_ended_at,
            synced_at
        ]);
    }
    table.sort(0, false);
    Ok(table)
}

/// Of one cluster, or of all.
#[use_case]
pub async fn queues(read: &Read, cluster: Option<&str>) -> Result<Table> {
    let columns = [
        ("queue", "Queue", Text),
        ("cluster", "Cluster", Text),
        ("max_hours", "Longest limit in hours", Number),
        ("high_priority_only", "High priority only", Text),
    ];
    let mut table = Table::new("Queues", read.calendar(), columns);
    let clusters = match cluster {
        Some(name) => vec![clusters::find(read, name).await?],
        None => clusters::all(read).await?,
    };
    for queue in read.select::<queue::Entity>().all().await? {
        if let Some(cluster) = clusters.iter().find(|cluster| cluster.id == queue.cluster_id) {
            let hours = queue.max_seconds.map(|seconds| Value::in_units_of(seconds, 3600));
            table.rows.push(row![queue.name, cluster.name.as_str(), hours, queue.high_priority_only]);
        }
    }
    table.sort(0, false);
    table.sort(1, false);
    Ok(table)
}

/// Only the queues that are not open to all.
#[use_case]
pub async fn queue_access(read: &Read) -> Result<Table> {
    read.require_admin()?;
    let columns = [
        ("queue", "Queue", Text),
        ("cluster", "Cluster", Text),
        ("projects", "Only for", Prose),
        ("barred", "Barred", Prose),
    ];
    let (mut table, clusters) =
        (Table::new("Who may use a queue", read.calendar(), columns), clusters::all(read).await?);
    let main_accounts = accounts::within(read, &Scope::WholeCentre)
        .await?
        .into_iter()
        .filter(|account| !account.is_high_priority);
    let names: HashMap<_, String> =
        main_accounts.filter_map(|account| Some((account.project_id?, account.name))).collect();
    for queue::Model { name, cluster_id, access, .. } in read.select::<queue::Entity>().all().await? {
        let access: QueueAccess = from_json(&access)?;
        if access != QueueAccess::default() {
            let people = people::by_ids(read, access.barred.iter().copied().collect()).await?;
            let projects: Vec<&str> =
                access.projects.iter().filter_map(|project| names.get(project)).map(String::as_str).collect();
            let barred: Vec<&str> = access
                .barred
                .iter()
                .filter_map(|person| people.get(person))
                .map(|person| person.username.as_str())
                .collect();
            let cluster =
                clusters.iter().find(|cluster| cluster.id == cluster_id).map(|cluster| cluster.name.as_str());
            table.rows.push(row![name, cluster, projects.join("\n"), barred.join("\n")]);
        }
    }
    table.sort(0, false);
    Ok(table)
}

/// Of one cluster, or of all.
#[use_case]
pub async fn capacity(read: &Read, cluster: Option<&str>) -> Result<Table> {
    let columns =
        [("cluster", "Cluster", Kind::Text), ("from", "From", Kind::Time), ("cores", "Cores", Kind::Number)];
    let mut table = Table::new("Changes of capacity", read.calendar(), columns);
    for each in clusters::all(read).await?.iter().filter(|each| cluster.is_none_or(|name| name == each.name))
    {
        table.rows.extend(each.capacity.iter().map(|(from, cores)| row![each.name.as_str(), *from, *cores]));
    }
    Ok(table)
}
