//! A request to a committee or department.

use bursar_domain::requests::State;
use bursar_domain::{AccountId, AllocationId, CentreId, Instant, PersonId, RequestId, RoundId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "requests")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: RequestId,
    pub applicant_id: PersonId,
    pub addressee_id: AccountId,
    pub account_id: Option<AccountId>,
    pub round_id: Option<RoundId>,
    pub state: State,
    pub proposal: String,
    /// What the applicant has made of the proposal since it was returned.
    pub amendment: Option<String>,
    pub decision: Option<String>,
    pub award_id: Option<AllocationId>,
    pub submitted_at: Option<Instant>,
    pub published_at: Option<Instant>,
    pub reminded_deadline_at: Option<Instant>,
    /// An award in several currencies is several allocations, of which `award_id` is the first.
    pub other_award_ids: String,
}

complete_entity!(in centre);
