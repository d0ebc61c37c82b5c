//! Mail, written in the same transaction as its cause and sent later.

mod delivery;
mod entity;
mod reading;

use bursar_domain::{MailId, PersonId};

pub use delivery::{Outcome, Outgoing, Pick, finish, lease};
pub(crate) use delivery::{give_failed_mail_another_chance, withdraw_outdated};
pub use reading::{Mail, count, list, open};

use crate::credentials::random_secret;
use crate::{Result, Write};

pub struct Letter {
    pub subject: String,
    pub body: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Purpose {
    Alert,
    /// It holds a secret, so nobody reads it in the portal and it is erased once it has gone.
    SignIn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum State {
    Waiting,
    Sent,
    /// The mail server refused it for good.
    Failed,
    /// It was out of date before it could be sent.
    Withdrawn,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "Waiting",
            Self::Sent => "Sent",
            Self::Failed => "Failed",
            Self::Withdrawn => "Withdrawn",
        }
    }
}

pub(crate) async fn enqueue(
    write: &Write,
    person: PersonId,
    purpose: Purpose,
    letter: Letter,
) -> Result<MailId> {
    let id = MailId(write.next_id("outbox").await?);
    let row = entity::Model {
        centre_id: write.centre.id,
        id,
        person_id: person,
        purpose,
        message_id: random_secret()?,
        subject: letter.subject,
        body: letter.body,
        state: State::Waiting,
        written_at: write.now,
        attempts: 0,
        next_attempt_at: write.now,
        leased_until: None,
        sent_at: None,
        problem: None,
    };
    write.save(row).await?;
    Ok(id)
}
