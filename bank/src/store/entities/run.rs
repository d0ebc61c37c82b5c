//! One attempt of a job, with its price in SU.

use bursar_domain::{
    AccountId, Amount, CentreId, ClusterId, GpuCounts, GpuType, Instant, PersonId, ReservationId, RunId,
};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "runs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: RunId,
    pub cluster_id: ClusterId,
    pub account_id: AccountId,
    pub is_account_named: bool,
    pub person_id: PersonId,
    pub job_id: String,
    pub raw_job_id: Option<String>,
    pub submitted_at: Option<Instant>,
    pub attempt: Option<i64>,
    pub log_offset_seconds: Option<i64>,
    pub is_from_calls: bool,
    pub started_at: Instant,
    pub ended_at: Instant,
    pub elapsed_seconds: i64,
    pub is_elapsed_inferred: bool,
    pub cores: i64,
    pub gpus: i64,
    pub nodes: Option<i64>,
    pub memory_mib: Option<i64>,
    pub billing: Option<i64>,
    pub time_limit_seconds: Option<i64>,
    pub queue: Option<String>,
    pub qos: Option<String>,
    pub state: Option<String>,
    pub job_name: Option<String>,
    pub eligible_at: Option<Instant>,
    pub cpu_seconds: Option<i64>,
    pub reservation: Option<ReservationId>,
    pub price: Amount,
    pub refunded: Amount,
    pub charged: Amount,
    pub pieces: Option<String>,
    pub billing_millionths: Option<i64>,
    pub gpu_types: GpuCounts,
    pub queue_gpu_type: Option<GpuType>,
    pub gpu_rates: Option<GpuRates>,
    pub gpu_use_permille: Option<i64>,
    pub idle_gpus: Option<i64>,
    pub memory_used_mib: Option<i64>,
}

complete_entity!(in centre);

/// What each of a run's types of GPU cost in each currency, by which statistics divide its charge. The rates are in billionths, in
/// the order of the run's types.
#[derive(Debug, Clone, PartialEq, Eq, sea_orm::DeriveValueType)]
#[sea_orm(value_type = "String")]
pub struct GpuRates {
    pub by_currency: Vec<(bursar_domain::Currency, Vec<i64>)>,
}

impl std::str::FromStr for GpuRates {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text).map(|by_currency| Self { by_currency })
    }
}

impl std::fmt::Display for GpuRates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", serde_json::json!(self.by_currency))
    }
}
