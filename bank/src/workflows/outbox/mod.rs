//! The outbox. An email is written in the same transaction as its cause, and sent later.

mod unsubscribing;

use bursar_domain::access::{Actor, Permission, Scope};
use bursar_domain::{AccountId, MailId, PersonId};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

pub use unsubscribing::{subscription, unsubscribe};

use crate::store::db::to_json;
use crate::store::entities::{alert_notice, mail, mailing};
use crate::store::secrets::random_secret;
use crate::{Error, MailPurpose, MailState, Result, Write};

/// The accounts that someone sees, and those on which they see the use of others.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct VisibleAccounts([Scope; 2]);

impl VisibleAccounts {
    pub fn of(actor: &Actor) -> Self {
        Self([Permission::View, Permission::ViewOthers].map(|action| actor.scope(action)))
    }

    pub(crate) fn only(account: AccountId) -> Self {
        Self([(); 2].map(|()| Scope::Accounts([account].into())))
    }

    /// The email says nothing of what others have used, so a student may get it.
    pub(crate) fn seen_only(scope: Scope) -> Self {
        Self([scope, Scope::Accounts([].into())])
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
    message: Message,
) -> Result<MailId> {
    Ok(enqueue_all(write, purpose, vec![(person, message, None)]).await?[0])
}

/// [`enqueue_all`] for emails that each have a scope of their own. Returns their number.
pub(crate) async fn enqueue_each(
    write: &Write,
    purpose: MailPurpose,
    messages: Vec<(PersonId, Message, VisibleAccounts)>,
) -> Result<i64> {
    let (messages, scopes): (Vec<_>, Vec<_>) =
        messages.into_iter().map(|(to, own, scope)| ((to, own), scope)).unzip();
    let all = messages.into_iter().zip(&scopes).map(|((to, own), scope)| (to, own, Some(scope))).collect();
    Ok(bursar_domain::signed(enqueue_all(write, purpose, all).await?.len()))
}

/// With a scope, an email is sent only if its reader may still see all of that scope.
#[boxed]
pub(crate) async fn enqueue_all(
    write: &Write,
    purpose: MailPurpose,
    messages: Vec<(PersonId, Message, Option<&VisibleAccounts>)>,
) -> Result<Vec<MailId>> {
    let (mut ids, mut rows) = (Vec::new(), Vec::new());
    for (id, (person_id, Message { subject, body, html }, scope)) in
        (write.next_id::<mail::Entity>().await?..).zip(messages)
    {
        rows.push(mail::Model {
            centre_id: write.centre.id,
            id: MailId(id),
            person_id,
            purpose,
            message_id: random_secret()?,
            subject,
            body,
            html,
            unsubscribe_key: purpose.is_optional().then(random_secret).transpose()?,
            scope: scope.map(to_json).transpose()?,
            state: MailState::Waiting,
            written_at: write.now,
            attempts: 0,
            next_attempt_at: write.now,
            leased_until: None,
            sent_at: None,
            problem: None,
        });
        ids.push(MailId(id));
    }
    write.insert_all(rows).await?;
    if let Some(first) = ids.first() {
        tracing::debug!(%purpose, first = first.0, count = ids.len(), "enqueued emails");
    }
    Ok(ids)
}

/// Enqueues a test email to the admin who asks. It is sent even while mail is held.
#[use_case]
pub async fn send_test(write: &Write, message: Message) -> Result<MailId> {
    write.require_admin()?;
    let person = write.person().filter(|person| person.email.is_some());
    let person = person
        .ok_or_else(|| Error::Conflict("you have no email address; add yours under Admin, People".into()))?;
    enqueue(write, person.id, MailPurpose::Test, message).await
}

#[boxed]
pub(crate) async fn retry_failed(write: &Write, person: PersonId) -> Result<()> {
    write
        .update::<mail::Entity>()
        .where_eq(mail::Column::PersonId, person)
        .where_eq(mail::Column::State, MailState::Failed)
        .set(mail::Column::NextAttemptAt, write.now)
        .run()
        .await
        .map(drop)
}

/// Withdraws the alerts that waited while email was paused, so that those still active are written with today's figures.
#[boxed]
pub(crate) async fn withdraw_alerts(write: &Write) -> Result<()> {
    let query = "SELECT DISTINCT m.id FROM outbox m JOIN alert_notices n ON n.centre_id = m.centre_id AND n.mail_id = m.id
        WHERE m.centre_id = ? AND m.state = 'waiting'";
    withdraw(write, &sql!(query, write.centre.id).values(write.db()).await?).await
}

#[boxed]
pub(crate) async fn withdraw(write: &Write, mails: &[MailId]) -> Result<()> {
    if mails.is_empty() {
        return Ok(());
    }
    let ids = || mails.iter().copied();
    // Without these records, an alert that is still active or a summary that is still wanted is written afresh.
    write.delete::<alert_notice::Entity>().where_in(alert_notice::Column::MailId, ids()).run().await?;
    write.delete::<mailing::Entity>().where_in(mailing::Column::MailId, ids()).run().await?;
    let update = || write.update::<mail::Entity>().where_in(mail::Column::Id, ids());
    update().set(mail::Column::State, MailState::Withdrawn).set(mail::Column::Html, "").run().await?;
    // A link that signs someone in is a secret, so its text is not kept.
    update()
        .filter(mail::Column::Purpose.is_in(MailPurpose::WITH_LINK))
        .set(mail::Column::Body, "")
        .run()
        .await?;
    tracing::debug!(count = mails.len(), "withdrew emails");
    Ok(())
}
