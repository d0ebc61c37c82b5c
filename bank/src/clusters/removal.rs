//! Removing a cluster that was added in error.

use bursar_domain::access::Scope;
use bursar_domain::counted;

use super::Cluster;
use crate::{Change, Error, Read, Result, Write, funding, imports, reservations};

/// The cluster's own settings and reports go with it. It is refused while any record of a project depends on it.
pub async fn remove(write: &Write, cluster: &Cluster) -> Result<()> {
    write.require_admin()?;
    if let Some(cause) = cause_to_keep(write, cluster).await? {
        return Err(Error::Conflict(format!(
            "the cluster {} cannot be removed, because {cause}",
            cluster.name
        )));
    }
    let (centre, mut change) = (write.centre.id, Change::event("cluster", &cluster.name, "removed"));
    for table in ["set_aside_rows", "import_traces"] {
        let delete = format!(
            "DELETE FROM {table} WHERE centre_id = ? AND import_id IN (SELECT id FROM imports WHERE centre_id = ? AND cluster_id = ?)"
        );
        sql!(delete, centre, centre, cluster.id).run(write.db()).await?;
    }
    for (table, noun) in [
        ("queues", Some("queue")),
        ("rate_cards", Some("rate card")),
        ("credentials", Some("token")),
        ("maintenance", Some("maintenance window")),
        ("imports", Some("import")),
        ("assignments", None),
        ("holds", None),
        ("queue_reports", None),
        ("waived_jobs", None),
        ("surveys", None),
    ] {
        let delete = format!("DELETE FROM {table} WHERE centre_id = ? AND cluster_id = ?");
        let count = sql!(delete, centre, cluster.id).run(write.db()).await?;
        if let Some(noun) = noun.filter(|_| count > 0) {
            change.note(format!("{} removed with it", counted(count.try_into().unwrap_or(i64::MAX), noun)));
        }
    }
    sql!("DELETE FROM clusters WHERE centre_id = ? AND id = ?", centre, cluster.id).run(write.db()).await?;
    write.record(change);
    Ok(())
}

async fn cause_to_keep(read: &Read, cluster: &Cluster) -> Result<Option<String>> {
    let has = async |rows: &str| {
        let query = format!("SELECT 1 FROM {rows} centre_id = ? AND cluster_id = ? LIMIT 1");
        sql!(query, read.centre.id, cluster.id).exists(read.db()).await
    };
    let is_loading =
        |import: &imports::Import| import.cluster == cluster.name && import.state == imports::State::Running;
    let allocations = funding::allocations(read, &Scope::WholeCentre).await?;
    let limited = allocations.iter().find(|each| !each.is_cancelled() && each.clusters.contains(&cluster.id));
    Ok(if has("runs WHERE").await? {
        Some("jobs are recorded on it. If they were imported in error, undo those imports first".into())
    } else if has("holds WHERE NOT is_lost AND").await? {
        Some("funds are reserved for jobs or reservations on it".into())
    } else if imports::imports(read, None).await?.iter().any(is_loading) {
        Some("a log is being imported for it".into())
    } else if let Some(allocation) = limited {
        Some(format!("the allocation {} is limited to it. Correct that allocation first", allocation.key))
    } else {
        reservations::any_on(read, cluster.id).await?.then(|| "reservations have been requested on it".into())
    })
}
