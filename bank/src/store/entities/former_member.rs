//! A membership that has ended. Coming back deletes the row.

use bursar_domain::access::Role;
use bursar_domain::{CentreId, Instant, PersonId, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "former_members")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub project_id: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub role: Role,
    pub ended_at: Instant,
    pub cause: Departure,
    /// Their own caps, in JSON. An extension brings these back, and their default account.
    pub caps: String,
    pub was_default: bool,
}

complete_entity!(in centre);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Departure {
    /// A last day of their own has passed.
    LastDay,
    TermEnded,
    Removed,
    LeftGroup,
}

impl Departure {
    /// These come by the clock, so a later last day takes them back.
    pub(crate) const BY_DATE: [Self; 2] = [Self::LastDay, Self::TermEnded];

    pub fn is_by_date(self) -> bool {
        Self::BY_DATE.contains(&self)
    }
}
