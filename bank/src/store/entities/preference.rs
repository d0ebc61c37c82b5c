//! A person's own choices. Someone with no row has the usual ones.

use bursar_domain::{CentreId, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "preferences")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub content: String,
}

complete_entity!(in centre);
