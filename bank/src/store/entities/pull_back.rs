//! An allocation whose PI has been warned under a pull-back rule, and what came of it.

use bursar_domain::{AllocationId, Amount, CentreId, Instant, Share};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "pull_backs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub allocation_id: AllocationId,
    /// The rule that the warning named, or the one by which funds were then taken.
    pub rule: String,
    pub warned_at: Instant,
    /// No more is ever taken than this, which the warning named.
    pub at_risk: Amount,
    /// Nothing is taken once this is used, as the warning promised.
    pub needed: Amount,
    /// The share that the PI's plan expected by the rule's day. A plan that is changed after the warning does not count.
    pub planned: Option<Share>,
    /// What the PI has given back since the warning counts towards the loss.
    pub given_back: Amount,
    pub state: PullBackState,
    /// The last state that emails were written about.
    pub told: Option<PullBackState>,
    /// When those who decide were told that it is due.
    pub announced_at: Option<Instant>,
    /// When it was found to be spared or withdrawn.
    pub ended_at: Option<Instant>,
    /// Why the PI asks for an exemption, and the note that came with the answer.
    pub reason: Option<String>,
    pub note: Option<String>,
    pub pulled: Amount,
}

complete_entity!(in centre);

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString, sea_orm::DeriveValueType,
)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum PullBackState {
    Warned,
    ExemptionAsked,
    ExemptionDeclined,
    Exempt,
    /// Enough was used or given back by the day, or the allocation has ended.
    Spared,
    /// The rule was removed.
    Withdrawn,
    PulledBack,
}

impl PullBackState {
    pub(crate) const OPEN: [Self; 3] = [Self::Warned, Self::ExemptionAsked, Self::ExemptionDeclined];

    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }
}
