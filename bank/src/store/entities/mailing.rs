//! The last period for which a summary or saved view was emailed to a person.

use bursar_domain::{CentreId, Instant, MailId, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "mailings")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub topic: String,
    pub due_at: Instant,
    pub mail_id: Option<MailId>,
}

complete_entity!(in centre);
