//! Which projects may use a queue, and who may not.

use std::collections::BTreeSet;

use bursar_domain::admission::QueueAccess;
use bursar_domain::{Name, PersonId};
use bursar_macros::{boxed, use_case};

use super::{Cluster, QueueDeclaration, declare_queue, stored_queue};
use crate::directory::accounts::{self, Account};
use crate::directory::people;
use crate::store::db::{from_json, to_json};
use crate::store::entities::queue;
use crate::{Change, Error, Read, Result, Write};

/// Sets who may use a queue, and declares the queue if it is new. A list that is `None` stays as it is.
#[use_case]
pub async fn set_access(
    write: &Write,
    cluster: &Cluster,
    queue: &Name,
    projects: Option<Vec<Name>>,
    barred: Option<Vec<Name>>,
) -> Result<()> {
    declare_queue(
        write,
        cluster,
        QueueDeclaration { name: queue.clone(), max_seconds: None, high_priority_only: None },
    )
    .await?;
    let row = stored_queue(write, cluster.id, queue).await?;
    let row = row.ok_or_else(|| Error::no_such("queue", queue.as_str()))?;
    let (mut access, mut change): (QueueAccess, _) =
        (from_json(&row.access)?, Change::to("queue", format!("{queue} on {}", cluster.name), false));
    let listed = |names: &[Name]| names.iter().map(Name::as_str).collect::<Vec<_>>().join(" ");
    if let Some(names) = projects {
        let mut ids = BTreeSet::new();
        for name in &names {
            let account =
                accounts::find(write, name.as_str()).await.map_err(|error| error.about_field("projects"))?;
            ids.insert(account.project_id.ok_or_else(|| {
                Error::in_field("projects", format!("the account {name} is not a project"))
            })?);
        }
        let details = if names.is_empty() {
            "open to all projects".into()
        } else {
            format!("only for {}", listed(&names))
        };
        change.set(&mut access.projects, Some(ids.into_iter().collect()), |_| details);
    }
    if let Some(names) = barred {
        let mut ids = BTreeSet::new();
        for name in &names {
            ids.insert(
                people::require(write, name.as_str()).await.map_err(|error| error.about_field("barred"))?.id,
            );
        }
        let details =
            if names.is_empty() { "nobody is barred".into() } else { format!("barred {}", listed(&names)) };
        change.set(&mut access.barred, Some(ids.into_iter().collect()), |_| details);
    }
    write.record(change);
    write.save(queue::Model { access: to_json(&access)?, ..row }).await
}

/// Lists the main accounts of the projects for which a queue is kept.
#[boxed]
pub(crate) async fn projects_of_queue(read: &Read, cluster: &Cluster, queue: &Name) -> Result<Vec<Account>> {
    let Some(row) = stored_queue(read, cluster.id, queue).await? else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    for project in from_json::<QueueAccess>(&row.access)?.projects {
        all.extend(
            accounts::select(read, sql!("AND a.project_id = ? AND NOT a.is_high_priority", project)).await?,
        );
    }
    Ok(all)
}

/// Moves one person's bars to another, when two usernames turn out to be one person.
#[boxed]
pub(crate) async fn merge_bars(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    for row in write.select::<queue::Entity>().all().await? {
        let mut access: QueueAccess = from_json(&row.access)?;
        if access.barred.contains(&gone) {
            access.barred.retain(|person| ![gone, kept].contains(person));
            access.barred.push(kept);
            access.barred.sort();
            write.save(queue::Model { access: to_json(&access)?, ..row }).await?;
        }
    }
    Ok(())
}
