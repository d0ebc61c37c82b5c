//! Mail, written in the same transaction as its cause and sent later.

mod delivery;
mod entity;
mod reading;
mod unsubscribing;

use bursar_domain::access::{Actor, Permission, Scope};
use bursar_domain::{MailId, PersonId};

pub use delivery::{Outcome, Outgoing, Pick, finish, lease};
pub(crate) use delivery::{give_failed_mail_another_chance, set_back, withdraw_links, withdraw_outdated};
pub use reading::{Mail, count, list, open};

pub use unsubscribing::{subscription, unsubscribe};

use crate::audit::Scrubber;
use crate::credentials::random_secret;
use crate::db::{Sql, to_json};
use crate::{Error, Result, Write};

/// The accounts that someone sees, and those on which they see the use of others.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Sight([Scope; 2]);

impl Sight {
    pub fn of(actor: &Actor) -> Self {
        Self([Permission::View, Permission::ViewOthers].map(|action| actor.scope(action)))
    }

    fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own.covers(other))
    }
}

pub struct Letter {
    pub subject: String,
    pub body: String,
    /// What goes within the body of its HTML.
    pub html: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Purpose {
    Alert,
    Request,
    Summary,
    View,
    Test,
    SignIn,
    Invitation,
}

impl Purpose {
    /// These hold a secret, so nobody reads one in the portal and it is erased once it has gone.
    const WITH_LINK: [Self; 2] = [Self::SignIn, Self::Invitation];

    /// Its reader can unsubscribe.
    fn is_optional(self) -> bool {
        matches!(self, Self::Alert | Self::Summary | Self::View)
    }

    fn with_link() -> sea_orm::Value {
        Sql::texts(Self::WITH_LINK.map(|purpose| purpose.to_string()))
    }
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
    Ok(enqueue_all(write, purpose, vec![(person, letter)], None).await?[0])
}

/// With a scope, a mail goes only if its reader may still see all of that.
pub(crate) async fn enqueue_all(
    write: &Write,
    purpose: Purpose,
    letters: Vec<(PersonId, Letter)>,
    scope: Option<&Sight>,
) -> Result<Vec<MailId>> {
    let (mut ids, mut rows, scope) = (Vec::new(), Vec::new(), scope.map(to_json).transpose()?);
    for (id, (person, Letter { subject, body, html })) in (write.next_id("outbox").await?..).zip(letters) {
        let (message_id, key) = (random_secret()?, purpose.is_optional().then(random_secret).transpose()?);
        rows.push(values![
            write.centre.id,
            id,
            person,
            purpose,
            message_id,
            subject,
            body,
            html,
            key,
            scope.clone(),
            State::Waiting,
            write.now,
            0_i64,
            write.now
        ]);
        ids.push(MailId(id));
    }
    let insert = "INSERT INTO outbox (centre_id, id, person_id, purpose, message_id, subject, body, html, unsubscribe_key, scope,
        state, written_at, attempts, next_attempt_at)";
    Sql::for_rows(write.db(), insert, rows, "").await.map(|()| ids)
}

/// To the admin who asks. It goes even while mail is held.
pub async fn send_test(write: &Write, letter: Letter) -> Result<MailId> {
    write.require_admin()?;
    let person = write.person().filter(|person| person.email.is_some());
    let person = person
        .ok_or_else(|| Error::Conflict("you have no mail address; give yourself one under People".into()))?;
    enqueue(write, person.id, Purpose::Test, letter).await
}

/// Erases the mail to a person, and their names in mail to others.
pub(crate) async fn forget(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    let centre = write.centre.id;
    let erase = "UPDATE outbox SET subject = '(erased)', body = '', html = '', problem = NULL WHERE centre_id = ? AND person_id = ?";
    sql!(erase, centre, person).run(write.db()).await?;
    let mentions = sql!(
        "SELECT id, subject, body FROM outbox WHERE centre_id = ? AND NOT (purpose IN ?)",
        centre,
        Purpose::with_link()
    );
    let mentions: Vec<(MailId, String, String)> =
        mentions.then(scrubber.mentioned_in("body")).values(write.db()).await?;
    let rows = mentions
        .iter()
        .map(|(id, subject, body)| values![centre, *id, scrubber.clean(subject), scrubber.clean(body)]);
    let update = "UPDATE outbox SET subject = v.column3, body = v.column4, html = '' FROM (";
    Sql::for_rows(write.db(), update, rows.collect(), ") v WHERE centre_id = v.column1 AND id = v.column2")
        .await
}
