//! Which email told of which alert, and at which level.

use bursar_domain::{AlertId, CentreId, MailId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "alert_notices")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub mail_id: MailId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub alert_id: AlertId,
    pub level: i64,
}

complete_entity!(in centre);
