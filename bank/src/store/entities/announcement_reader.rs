//! Someone to whom an announcement was sent.

use bursar_domain::{CentreId, MailId, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "announcement_readers")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub announcement_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub mail_id: Option<MailId>,
}

complete_entity!(in centre);
