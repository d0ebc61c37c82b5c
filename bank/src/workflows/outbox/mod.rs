//! Mail, written in the same transaction as its cause and sent later.

mod unsubscribing;

use bursar_domain::access::{Actor, Permission, Scope};
use bursar_domain::{MailId, PersonId};
use bursar_macros::{boxed, use_case};

pub use unsubscribing::{subscription, unsubscribe};

use crate::store::db::{Sql, to_json};
use crate::store::entities::mail;
use crate::store::secrets::random_secret;
use crate::{Error, MailPurpose, MailState, Result, Write};

/// The accounts that someone sees, and those on which they see the use of others.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct VisibleAccounts([Scope; 2]);

impl VisibleAccounts {
    pub fn of(actor: &Actor) -> Self {
        Self([Permission::View, Permission::ViewOthers].map(|action| actor.scope(action)))
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own.covers(other))
    }
}

pub struct Message {
    pub subject: String,
    pub body: String,
    /// What goes within the body of its HTML.
    pub html: String,
}

#[boxed]
pub(crate) async fn enqueue(
    write: &Write,
    person: PersonId,
    purpose: MailPurpose,
    letter: Message,
) -> Result<MailId> {
    Ok(enqueue_all(write, purpose, vec![(person, letter)], None).await?[0])
}

/// With a scope, a mail goes only if its reader may still see all of that.
#[boxed]
pub(crate) async fn enqueue_all(
    write: &Write,
    purpose: MailPurpose,
    letters: Vec<(PersonId, Message)>,
    scope: Option<&VisibleAccounts>,
) -> Result<Vec<MailId>> {
    let (mut ids, mut rows, scope) = (Vec::new(), Vec::new(), scope.map(to_json).transpose()?);
    for (id, (person, Message { subject, body, html })) in
        (write.next_id::<mail::Entity>().await?..).zip(letters)
    {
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
            MailState::Waiting,
            write.now,
            0_i64,
            write.now
        ]);
        ids.push(MailId(id));
    }
    let insert = "INSERT INTO outbox (centre_id, id, person_id, purpose, message_id, subject, body, html, unsubscribe_key, scope,
        state, written_at, attempts, next_attempt_at)";
    Sql::for_rows(write.db(), insert, rows, "").await.map(|_| ids)
}

/// To the admin who asks. It goes even while mail is held.
#[use_case]
pub async fn send_test(write: &Write, letter: Message) -> Result<MailId> {
    write.require_admin()?;
    let person = write.person().filter(|person| person.email.is_some());
    let person = person
        .ok_or_else(|| Error::Conflict("you have no mail address; give yourself one under People".into()))?;
    enqueue(write, person.id, MailPurpose::Test, letter).await
}

/// The mails will not go, so what still stands of them is told again at the next review.
async fn forget_notices(write: &Write, mails: &[MailId]) -> Result<()> {
    let delete = sql!(
        "DELETE FROM alert_notices WHERE centre_id = ? AND mail_id IN ?",
        write.centre.id,
        Sql::ids(mails.iter().copied())
    );
    delete.run(write.db()).await.map(drop)
}

#[boxed]
pub(crate) async fn give_failed_mail_another_chance(write: &Write, person: PersonId) -> Result<()> {
    let update = "UPDATE outbox SET next_attempt_at = ? WHERE centre_id = ? AND person_id = ? AND state = ?";
    sql!(update, write.now, write.centre.id, person, MailState::Failed).run(write.db()).await.map(drop)
}

#[boxed]
pub(crate) async fn withdraw(write: &Write, mails: &[MailId]) -> Result<()> {
    if mails.is_empty() {
        return Ok(());
    }
    forget_notices(write, mails).await?;
    // A summary that is still wanted is then written afresh.
    sql!(
        "DELETE FROM mailings WHERE centre_id = ? AND mail_id IN ?",
        write.centre.id,
        Sql::ids(mails.iter().copied())
    )
    .run(write.db())
    .await?;
    let update = "UPDATE outbox SET state = ?, html = '', body = CASE WHEN purpose IN ? THEN '' ELSE body END WHERE centre_id = ? AND id IN ?";
    sql!(
        update,
        MailState::Withdrawn,
        MailPurpose::with_link(),
        write.centre.id,
        Sql::ids(mails.iter().copied())
    )
    .run(write.db())
    .await
    .map(drop)
}
