//! Clusters and their queues.

mod entity;
mod queue_entity;

use bursar_domain::{Calendar, ClusterId, Instant, Name};
use sea_orm::{ColumnTrait, ExprTrait};

use crate::{Change, Error, Read, Result, Write};
use entity::{Column, Entity, Model};

#[derive(Debug, Clone)]
pub struct Cluster {
    pub id: ClusterId,
    pub name: String,
    /// The zone of its logs' times, where they have no offset.
    pub log_calendar: Calendar,
}

pub async fn find(read: &Read, name: &str) -> Result<Cluster> {
    let Some(row) = read.one_where::<Entity>(Column::NameKey.eq(Name::key_of(name))).await? else {
        let all = read.select::<Entity>().all(read.db()).await?;
        let advice = match all.iter().map(|row| row.name.as_str()).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "declare it under [[clusters]] in a centre file".to_owned(),
            names => format!("the centre has {names}"),
        };
        return Err(Error::NotFound(format!("{}; {advice}", Error::no_such("cluster", name))));
    };
    let own_calendar = row.time_zone.as_deref().map(Calendar::in_zone).transpose()?;
    Ok(Cluster {
        id: row.id,
        name: row.name,
        log_calendar: own_calendar.unwrap_or_else(|| read.calendar().clone()),
    })
}

/// When the latest run that is known, on any cluster, ended.
pub async fn last_run_ended_at(read: &Read) -> Result<Option<Instant>> {
    sql!("SELECT MAX(last_run_ended_at) FROM clusters WHERE centre_id = ?", read.centre.id)
        .aggregate(read.db())
        .await
}

pub(crate) async fn note_run_ended(write: &Write, cluster: ClusterId, ended_at: Instant) -> Result<()> {
    let update = sql!(
        "UPDATE clusters SET last_run_ended_at = ?
         WHERE centre_id = ? AND id = ? AND (last_run_ended_at IS NULL OR last_run_ended_at < ?)",
        ended_at,
        write.centre.id,
        cluster,
        ended_at
    );
    update.run(write.db()).await.map(drop)
}

/// What is `None` stays as it is.
pub struct Declaration {
    pub name: Name,
    pub cores: Option<i64>,
    pub log_calendar: Option<Calendar>,
    pub queues: Vec<QueueDeclaration>,
}

pub struct QueueDeclaration {
    pub name: Name,
    pub max_seconds: Option<i64>,
    pub high_priority_only: Option<bool>,
}

pub async fn declare(write: &Write, wanted: Declaration) -> Result<Change> {
    write.require_admin()?;
    let stored = write.one_where::<Entity>(Column::NameKey.eq(wanted.name.key())).await?;
    let mut change = Change::to("cluster", &wanted.name, stored.is_none());
    let mut row = stored.unwrap_or(Model {
        centre_id: write.centre.id,
        id: ClusterId(write.next_id("clusters").await?),
        name: wanted.name.to_string(),
        name_key: wanted.name.key(),
        cores: None,
        time_zone: None,
        last_run_ended_at: None,
    });
    let zone = wanted.log_calendar.map(|calendar| calendar.zone_name().to_owned());
    change.fill(&mut row.cores, wanted.cores, |cores| format!("{cores} cores"));
    change.fill(&mut row.time_zone, zone, |zone| format!("logs in {zone}"));
    let cluster = row.id;
    write.save(row).await?;
    for queue in wanted.queues {
        declare_queue(write, cluster, queue, &mut change).await?;
    }
    Ok(change)
}

async fn declare_queue(
    write: &Write,
    cluster: ClusterId,
    wanted: QueueDeclaration,
    change: &mut Change,
) -> Result<()> {
    use queue_entity::{Column, Entity, Model};
    let name = &wanted.name;
    let stored =
        write.one_where::<Entity>(Column::ClusterId.eq(cluster).and(Column::NameKey.eq(name.key()))).await?;
    if stored.is_none() {
        change.note(format!("queue {name}"));
    }
    let mut row = stored.unwrap_or(Model {
        centre_id: write.centre.id,
        cluster_id: cluster,
        name_key: name.key(),
        name: name.to_string(),
        max_seconds: None,
        high_priority_only: false,
    });
    change.fill(&mut row.max_seconds, wanted.max_seconds, |seconds| {
        format!("{name} up to {} minutes", seconds / 60)
    });
    change.set(&mut row.high_priority_only, wanted.high_priority_only, |only| {
        format!("{name} {}", if *only { "for high priority only" } else { "open to all" })
    });
    write.save(row).await
}
