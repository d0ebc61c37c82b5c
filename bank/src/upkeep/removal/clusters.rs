//! Removing a cluster that was added in error.

use bursar_domain::access::Scope;
use bursar_domain::{ImportId, counted};
use bursar_macros::use_case;

use crate::books::allocations;
use crate::directory::clusters::Cluster;
use crate::store::entities::{
    announcement, assignment, cluster, credential, hold, import, import_trace, maintenance, queue,
    queue_page, rate_card, run, scheduler_account, scheduler_report, set_aside_row, survey, waiting_cost,
    waived_job,
};
use crate::store::long_changes;
use crate::upkeep::schema::{OnRemoval, Reference};
use crate::workflows::{imports, reservations};
use crate::{Change, Error, ImportState, Read, Result, Write};

/// The cluster's own settings and reports go with it. It is refused while any record of a project depends on it.
#[use_case]
pub async fn remove_cluster(write: &Write, cluster: &Cluster) -> Result<()> {
    write.require_admin()?;
    long_changes::refuse_meanwhile(write).await?;
    if let Some(cause) = cause_to_keep(write, cluster).await? {
        return Err(Error::Conflict(format!(
            "the cluster {} cannot be removed, because {cause}",
            cluster.name
        )));
    }
    let of_cluster = write.select::<import::Entity>().where_eq(import::Column::ClusterId, cluster.id);
    let imports: Vec<ImportId> = of_cluster.values([import::Column::Id]).await?;
    write
        .delete::<set_aside_row::Entity>()
        .where_in(set_aside_row::Column::ImportId, imports.clone())
        .run()
        .await?;
    write.delete::<import_trace::Entity>().where_in(import_trace::Column::ImportId, imports).run().await?;
    let mut change = Change::event("cluster", &cluster.name, "removed");
    for (reference, rule) in cluster_rules().into_iter().filter(|(_, rule)| rule.deletes()) {
        let count = reference.delete(write, cluster.id.into()).await?;
        if let (OnRemoval::DeleteAndTell(noun), 1..) = (rule, count) {
            change.note(format!("{} removed with it", counted(count.try_into().unwrap_or(i64::MAX), noun)));
        }
    }
    write.delete::<cluster::Entity>().where_eq(cluster::Column::Id, cluster.id).run().await?;
    write.record(change);
    Ok(())
}

async fn cause_to_keep(read: &Read, cluster: &Cluster) -> Result<Option<String>> {
    for (reference, rule) in cluster_rules() {
        if let Some(cause) = reference.refusal(read, rule, cluster.id.into()).await? {
            return Ok(Some(cause.into()));
        }
    }
    let is_loading =
        |import: &imports::Import| import.cluster == cluster.name && import.state == ImportState::Running;
    let allocations = allocations::allocations(read, &Scope::WholeCentre).await?;
    let limited = allocations.iter().find(|each| !each.is_cancelled() && each.clusters.contains(&cluster.id));
    Ok(if imports::imports(read, None).await?.iter().any(is_loading) {
        Some("a log is being imported for it".into())
    } else if let Some(rule) = read
        .centre
        .recurring
        .iter()
        .find(|rule| rule.versions.iter().any(|each| each.clusters.contains(&cluster.id)))
    {
        Some(format!("the recurring allocation {} is limited to it. Change that first", rule.key))
    } else if let Some(allocation) = limited {
        Some(format!("the allocation {} is limited to it. Correct that allocation first", allocation.key))
    } else {
        reservations::any_on(read, cluster.id).await?.then(|| "reservations have been requested on it".into())
    })
}

/// The first rule that refuses gives the cause.
pub(crate) fn cluster_rules() -> Vec<(Reference, OnRemoval)> {
    use OnRemoval::{Delete, DeleteAndTell, Refuse, RefuseWhere};
    vec![
        (
            Reference::of(run::Column::ClusterId),
            Refuse("jobs are recorded on it. If they were imported in error, undo those imports first"),
        ),
        (
            Reference::of(hold::Column::ClusterId),
            RefuseWhere("NOT is_lost", "funds are reserved for jobs or reservations on it"),
        ),
        (Reference::of(queue::Column::ClusterId), DeleteAndTell("queue")),
        (Reference::of(rate_card::Column::ClusterId), DeleteAndTell("rate card")),
        (Reference::of(credential::Column::ClusterId), DeleteAndTell("token")),
        (Reference::of(maintenance::Column::ClusterId), DeleteAndTell("maintenance window")),
        (Reference::of(import::Column::ClusterId), DeleteAndTell("import")),
        (Reference::of(announcement::Column::ClusterId), DeleteAndTell("announcement")),
        (Reference::of(assignment::Column::ClusterId), Delete),
        (Reference::of(queue_page::Column::ClusterId), Delete),
        (Reference::of(scheduler_account::Column::ClusterId), Delete),
        (Reference::of(scheduler_report::Column::ClusterId), Delete),
        (Reference::of(survey::Column::ClusterId), Delete),
        (Reference::of(waiting_cost::Column::ClusterId), Delete),
        (Reference::of(waived_job::Column::ClusterId), Delete),
    ]
}
