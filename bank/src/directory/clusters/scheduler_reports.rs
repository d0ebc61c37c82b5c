//! What a cluster's scheduler has said of itself: whether its set-up is sound, and what it can do.

use bursar_domain::{ClusterId, Instant};
use bursar_macros::boxed;
use serde::{Deserialize, Serialize};

use crate::store::db::Sql;
use crate::store::entities::scheduler_report::{Column, Entity, Model};
use crate::{Error, Read, Result};

/// A scheduler that has said nothing for this long is not counted on to create a reservation.
const SILENT_SECONDS: i64 = 3_600;

/// One thing about a scheduler's set-up that its agent has looked at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub subject: String,
    pub result: CheckResult,
    /// What was found, and what to do about it.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckResult {
    Fault,
    /// Nothing is wrong, but admins should know of it.
    Note,
    Ok,
}

/// Loads a cluster's last report, or an empty one.
#[boxed]
pub(crate) async fn last(read: &Read, cluster_id: ClusterId) -> Result<Model> {
    let stored = read.select::<Entity>().where_eq(Column::ClusterId, cluster_id).one().await?;
    Ok(stored.unwrap_or_else(|| Model {
        centre_id: read.centre.id,
        cluster_id,
        reported_at: Instant::EARLIEST,
        places_reservations: false,
        checked_at: None,
        queue_version: 0,
        checks: b"[]".into(),
        demand: b"{}".into(),
    }))
}

#[boxed]
pub(crate) async fn places_reservations(read: &Read, cluster: ClusterId) -> Result<bool> {
    let report = last(read, cluster).await?;
    Ok(report.places_reservations && read.now.seconds_since(report.reported_at) < SILENT_SECONDS)
}

/// The `FROM` and `WHERE` of a query for the pages `q` of the clusters' queues, with their accounts `a`. A report
/// that is a day old is left out.
pub(crate) fn from_current_queues(read: &Read, at: Instant) -> Sql {
    let text = "FROM queue_pages q
        JOIN scheduler_reports r ON r.centre_id = q.centre_id AND r.cluster_id = q.cluster_id AND r.queue_version = q.version
        JOIN clusters c ON c.centre_id = q.centre_id AND c.id = q.cluster_id
        JOIN accounts a ON a.centre_id = q.centre_id AND a.id = q.account_id WHERE q.centre_id = ? AND c.synced_at > ?";
    sql!(text, read.centre.id, at.plus_seconds(-Instant::DAY_SECONDS))
}

impl Model {
    pub(crate) fn checks(&self) -> Result<Vec<Check>> {
        serde_json::from_slice(&self.checks).map_err(Error::internal)
    }

    pub(crate) fn set_checks(&mut self, checks: &[Check], at: Instant) -> Result<()> {
        (self.checks, self.checked_at) = (serde_json::to_vec(checks).map_err(Error::internal)?, Some(at));
        Ok(())
    }
}
