//! A cluster's policy on the order of jobs.

use bursar_domain::Name;
use bursar_domain::priority::{Basis, Weekly};
use bursar_macros::use_case;

use crate::directory::clusters::Cluster;
use crate::store::db::to_json;
use crate::store::entities::cluster;
use crate::{Change, Error, Result, Write};

const MAX_TIMES: usize = 50;

/// A field that is `None` stays as it is, and `Some(None)` clears it.
pub struct Declaration {
    pub basis: Option<Basis>,
    pub large_cores: Option<Option<i64>>,
    pub large_bonus: Option<i32>,
    pub bonus_times: Option<Vec<Weekly>>,
    pub rundowns: Option<Vec<Weekly>>,
    pub plan_weight: Option<i32>,
    pub high_priority_qos: Option<Option<Name>>,
}

pub(crate) fn join_times(times: &[Weekly], between: &str) -> String {
    times.iter().map(Weekly::to_string).collect::<Vec<_>>().join(between)
}

#[use_case]
pub async fn declare(write: &Write, cluster: &Cluster, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let (mut policy, mut change) =
        (cluster.scheduling.clone(), Change::to("scheduling", format!("on {}", cluster.name), false));
    change.set(&mut policy.basis, wanted.basis, |basis| {
        format!("jobs are ordered by {}", basis.to_string().replace('_', " "))
    });
    change.edit(&mut policy.large_cores, wanted.large_cores, "large jobs", |cores| {
        format!("from {cores} cores")
    });
    change.set(&mut policy.large_bonus, wanted.large_bonus, |points| format!("bonus {points}"));
    change.set(&mut policy.bonus_times, wanted.bonus_times, |times| {
        format!("bonus at [{}]", join_times(times, "; "))
    });
    change.set(&mut policy.rundowns, wanted.rundowns, |times| {
        format!("drains for large jobs at [{}]", join_times(times, "; "))
    });
    change.set(&mut policy.plan_weight, wanted.plan_weight, |points| format!("weight of plans {points}"));
    (wanted.high_priority_qos.iter().flatten().try_for_each(Name::require_plain))
        .map_err(|cause| Error::in_field("high_priority_qos", cause))?;
    let qos = wanted.high_priority_qos.map(|name| name.as_ref().map(Name::key));
    change.edit(&mut policy.high_priority_qos, qos, "QOS for high priority", String::clone);
    for (field, times) in [("bonus_times", &policy.bonus_times), ("rundowns", &policy.rundowns)] {
        if times.len() > MAX_TIMES {
            return Err(Error::in_field(field, format!("there are more than the limit of {MAX_TIMES}")));
        } else if !times.is_empty() && policy.large_cores.is_none() {
            return Err(Error::in_field("large_cores", "enter the fewest cores that make a job large"));
        }
    }
    write.record(change);
    write
        .update::<cluster::Entity>()
        .where_eq(cluster::Column::Id, cluster.id)
        .set(cluster::Column::Scheduling, to_json(&policy)?)
        .run()
        .await
        .map(drop)
}
