//! Clusters and their queues.

mod entity;
mod queue_entity;

use std::collections::HashMap;

use bursar_domain::admission::{Mode, Queue, Rules};
use bursar_domain::{Calendar, ClusterId, Instant, Name};
use sea_orm::{ColumnTrait, ExprTrait};

use crate::db::{from_json, to_json};
use crate::{Change, Error, Read, Result, Write};
use entity::{Column, Entity, Model};

#[derive(Debug, Clone)]
pub struct Cluster {
    pub id: ClusterId,
    pub name: String,
    /// The zone of its logs' times, where they have no offset.
    pub log_calendar: Calendar,
    pub rules: Rules,
    last_run_ended_at: Option<Instant>,
    longest_run_seconds: i64,
}

pub async fn all(read: &Read) -> Result<Vec<Cluster>> {
    let cluster = |row: Model| {
        let own_calendar = row.time_zone.as_deref().map(Calendar::in_zone).transpose()?;
        Ok(Cluster {
            id: row.id,
            name: row.name,
            log_calendar: own_calendar.unwrap_or_else(|| read.calendar().clone()),
            rules: from_json(&row.rules)?,
            last_run_ended_at: row.last_run_ended_at,
            longest_run_seconds: row.longest_run_seconds,
        })
    };
    sql!("SELECT * FROM clusters WHERE centre_id = ? ORDER BY id", read.centre.id)
        .rows(read.db())
        .await?
        .into_iter()
        .map(cluster)
        .collect()
}

pub async fn by_id(read: &Read, id: ClusterId) -> Result<Cluster> {
    all(read)
        .await?
        .into_iter()
        .find(|cluster| cluster.id == id)
        .ok_or_else(|| Error::no_such("cluster", &id.0.to_string()))
}

pub async fn find(read: &Read, name: &str) -> Result<Cluster> {
    choose(read, Some(name)).await
}

/// The one that is named, or else the only one.
pub async fn choose(read: &Read, name: Option<&str>) -> Result<Cluster> {
    let mut all = all(read).await?;
    let is_meant = |cluster: &Cluster| {
        name.map_or(all.len() == 1, |name| Name::key_of(name) == Name::key_of(&cluster.name))
    };
    if let Some(position) = all.iter().position(is_meant) {
        return Ok(all.swap_remove(position));
    }
    let advice = match all.iter().map(|cluster| cluster.name.as_str()).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => "declare it under [[clusters]] in a centre file".to_owned(),
        names => format!("the centre has {names}"),
    };
    Err(match name {
        Some(name) => Error::NotFound(format!("{}; {advice}", Error::no_such("cluster", name))),
        None => Error::in_field("cluster", format!("name one; {advice}")),
    })
}

/// By [`Name::key`].
pub(crate) async fn queues(read: &Read, cluster: ClusterId) -> Result<HashMap<String, Queue>> {
    let query = sql!(
        "SELECT name_key, max_seconds, high_priority_only FROM queues WHERE centre_id = ? AND cluster_id = ?",
        read.centre.id,
        cluster
    );
    let rows = query.values(read.db()).await?.into_iter();
    Ok(rows
        .map(|(key, max_seconds, high_priority_only)| (key, Queue { max_seconds, high_priority_only }))
        .collect())
}

/// How early a run can have started that was under way at the instant; `None` if none was.
pub(crate) async fn earliest_start_of_runs_at(read: &Read, at: Instant) -> Result<Option<Instant>> {
    let busy = all(read).await?.into_iter().filter(|cluster| cluster.last_run_ended_at > Some(at));
    Ok(busy.map(|cluster| at.plus_seconds(-cluster.longest_run_seconds)).min())
}

pub(crate) async fn note_runs(
    write: &Write,
    cluster: ClusterId,
    last_end: Instant,
    longest_seconds: i64,
) -> Result<()> {
    let update = sql!(
        "UPDATE clusters SET last_run_ended_at = CASE WHEN last_run_ended_at > ? THEN last_run_ended_at ELSE ? END,
         longest_run_seconds = CASE WHEN longest_run_seconds > ? THEN longest_run_seconds ELSE ? END
         WHERE centre_id = ? AND id = ?",
        last_end, last_end, longest_seconds, longest_seconds, write.centre.id, cluster
    );
    update.run(write.db()).await.map(drop)
}

/// What is `None` stays as it is.
pub struct Declaration {
    pub name: Name,
    pub cores: Option<i64>,
    pub log_calendar: Option<Calendar>,
    pub mode: Option<Mode>,
    pub default_limit_seconds: Option<i64>,
    pub refuse_when_empty: Option<bool>,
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
        rules: to_json(&Rules::default())?,
        last_run_ended_at: None,
        longest_run_seconds: 0,
    });
    let zone = wanted.log_calendar.map(|calendar| calendar.zone_name().to_owned());
    change.fill(&mut row.cores, wanted.cores, |cores| format!("{cores} cores"));
    change.fill(&mut row.time_zone, zone, |zone| format!("logs in {zone}"));
    let mut rules: Rules = from_json(&row.rules)?;
    change.set(&mut rules.mode, wanted.mode, |mode| format!("mode {mode}"));
    change.set(&mut rules.default_limit_seconds, wanted.default_limit_seconds, |seconds| {
        format!("default limit {} minutes", seconds / 60)
    });
    change.set(&mut rules.refuse_when_empty, wanted.refuse_when_empty, |refuse| {
        format!("refuse when empty {refuse}")
    });
    let cluster = row.id;
    write.save(Model { rules: to_json(&rules)?, ..row }).await?;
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
