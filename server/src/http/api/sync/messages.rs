//! What a scheduler and Bursar say to each other in a sync.

use bursar_bank::directory::clusters::scheduler_reports::CheckResult;
use bursar_domain::admission::{Decision, Mode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Jobs;
use crate::http::api::job_body::JobBody;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Queue {
    /// Every job that is waiting or running. Each needs `job_id`, `user`, `cores` and `submitted_at`. A
    /// running job also needs `started_at`. Without this list, the queue stays as it was last reported.
    #[schema(value_type = Vec<JobBody>, required = false)]
    pub(super) jobs: Option<Jobs>,
    /// The outcome of each reservation that Bursar asked the scheduler to create.
    #[serde(default)]
    pub reservations: Vec<Placement>,
    /// Give false if the scheduler never creates the reservations that Bursar asks for.
    pub places_reservations: Option<bool>,
    /// The names of all the scheduler's accounts. With this list, the answer leaves out each of them that Bursar did
    /// not make and no admin has adopted.
    pub accounts: Option<Vec<String>>,
    /// What the agent has found of the scheduler's set-up. Admins see it on the cluster's page.
    pub checks: Option<Vec<Check>>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub subject: String,
    /// `ok`, `note` or `fault`.
    #[schema(value_type = String, example = "ok")]
    pub result: CheckResult,
    pub detail: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Placement {
    pub name: String,
    /// The scheduler's reason for refusing the reservation. Null means that the reservation exists.
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Orders {
    #[schema(value_type = String, example = "enforce")]
    pub mode: Mode,
    pub refuse_when_unreachable: bool,
    /// The site's own QOS for high-priority accounts, if it has named one.
    pub high_priority_qos: Option<String>,
    /// A current rate card of the cluster has a price for GPUs, so its limits on GPU-minutes are Bursar's to set.
    #[serde(default)]
    pub prices_gpus: bool,
    /// These types of GPU have a price of their own, so the scheduler must report them.
    #[serde(default)]
    pub priced_gpu_types: Vec<String>,
    pub accounts: Vec<AccountOrders>,
    /// All of Bursar's reservations that the scheduler should have, in order of their start.
    pub reservations: Vec<ReservationOrders>,
    /// Bursar orders the waiting jobs, so the scheduler's own weights must not.
    pub orders_jobs: bool,
    /// How many of the jobs could not be read, and were left out.
    pub unread_jobs: usize,
    // This comes last, as it is sent in pieces.
    /// The waiting jobs of this report, from the one that should start first.
    pub jobs: Vec<JobOrders>,
}

impl Orders {
    pub fn limits_gpus(&self) -> bool {
        self.prices_gpus && self.mode == Mode::Enforce
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobOrders {
    pub job_id: String,
    pub raw_job_id: Option<String>,
    /// Jobs on high-priority accounts go before all others.
    pub high_priority: bool,
    /// A job with a higher score goes first. One point is worth one second of waiting. This is null where the
    /// scheduler keeps its own order.
    pub points: Option<i64>,
    /// The job may run during a drain for large jobs.
    pub large: bool,
    /// `run`; `defer` if the job must wait for funds; or `refuse` if waiting will not help it. It is always `run`
    /// where the cluster warns or observes.
    #[schema(value_type = String, example = "run")]
    pub decision: Decision,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ReservationOrders {
    pub name: String,
    /// `maintenance`, `rundown` or `reservation`. The first two take the whole cluster.
    pub kind: String,
    #[schema(value_type = String, format = DateTime)]
    pub starts_at: jiff::Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub ends_at: jiff::Timestamp,
    pub cores: Option<i64>,
    /// The queue from which a reservation takes its cores. Null means the default queue.
    pub queue: Option<String>,
    pub accounts: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AccountOrders {
    pub name: String,
    pub former_names: Vec<String>,
    pub high_priority: bool,
    /// The SU that the account has been allocated.
    pub shares: i64,
    /// The account's fair share, from 0 to 1.
    pub fair_share: f64,
    /// The core-minutes or billing-minutes that the account's funds allow, beyond what is reserved for
    /// running jobs. Null means no limit.
    pub minutes: Option<i64>,
    /// The same in minutes of the cluster's dearest GPU. It is left out if there is no such limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_minutes: Option<i64>,
    pub members: Vec<MemberOrders>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct MemberOrders {
    pub user: String,
    /// This account is the user's default account.
    pub default: bool,
    /// The minutes that the user's cap still allows.
    pub minutes: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_minutes: Option<i64>,
}
