//! An email in the outbox.

use bursar_domain::{CentreId, Instant, MailId, PersonId};
use sea_orm::entity::prelude::*;

use crate::store::db::Sql;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "outbox")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: MailId,
    pub person_id: PersonId,
    pub purpose: MailPurpose,
    pub message_id: String,
    pub subject: String,
    pub body: String,
    pub html: String,
    pub unsubscribe_key: Option<String>,
    pub scope: Option<String>,
    pub state: MailState,
    pub written_at: Instant,
    pub attempts: i64,
    pub next_attempt_at: Instant,
    pub leased_until: Option<Instant>,
    pub sent_at: Option<Instant>,
    pub problem: Option<String>,
}

complete_entity!(in centre);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum MailPurpose {
    Alert,
    Request,
    Billing,
    Summary,
    View,
    Test,
    SignIn,
    Invitation,
    /// It asks a PI about a member who has reached the weekly limit.
    Brake,
    /// It asks a PI whether someone may join their project.
    Join,
    /// It is about funds, limits, membership or the centre, and its reader cannot unsubscribe.
    Notice,
}

impl MailPurpose {
    /// These hold a secret, so nobody reads one in the portal and it is erased once it has gone.
    pub(crate) const WITH_LINK: [Self; 4] = [Self::SignIn, Self::Invitation, Self::Brake, Self::Join];

    /// Its reader can unsubscribe.
    pub(crate) fn is_optional(self) -> bool {
        matches!(self, Self::Alert | Self::Summary | Self::View)
    }

    pub(crate) fn with_link() -> sea_orm::Value {
        Sql::texts(Self::WITH_LINK.map(|purpose| purpose.to_string()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum MailState {
    Waiting,
    Sent,
    /// The mail server refused it for good.
    Failed,
    /// It was out of date before it could be sent.
    Withdrawn,
}

impl MailState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "Waiting",
            Self::Sent => "Sent",
            Self::Failed => "Failed",
            Self::Withdrawn => "Withdrawn",
        }
    }
}
