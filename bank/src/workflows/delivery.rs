//! Delivering email. A sender leases an email and commits, sends it, and then records the outcome, so no
//! transaction spans the network.

use bursar_domain::admission::brake::ANSWER_DAYS;
use bursar_domain::{Instant, MailId};
use bursar_macros::{boxed, use_case};

use crate::directory::{credentials, people};
use crate::store::db::{Sql, from_json};
use crate::store::entities::mail;
use crate::store::roles;
use crate::workflows::outbox::{self, VisibleAccounts};
use crate::workflows::{alerts, joining};
use crate::{Error, MailPurpose, MailState, Read, Result, Write};

/// A lease is longer than any attempt, so only a sender that died loses its lease.
const LEASE_SECONDS: i64 = 600;
const FIRST_RETRY_SECONDS: i64 = 60;
const LONGEST_RETRY_SECONDS: i64 = 6 * 3600;

pub struct Outgoing {
    pub id: MailId,
    /// The message id is the same at every attempt, so that a copy can be told from a new email.
    pub message_id: String,
    pub name: String,
    pub address: String,
    pub subject: String,
    pub body: String,
    /// The HTML is empty if the email has only text.
    pub html: String,
    /// The token for the email's unsubscribe link, if it has one.
    pub unsubscribe_token: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MailSelection {
    /// Skips emails that have failed lately.
    Due,
    AllWaiting,
}

pub enum Outcome {
    Sent,
    TryAgain(String),
    Refused(String),
}

/// Leases a new sign-in link or test if there is one, or else the next email after `last` that can go. Its recipient is
/// checked again, and addressed, now.
#[use_case]
pub async fn lease(
    write: &Write,
    selection: MailSelection,
    last: &mut Option<MailId>,
) -> Result<Option<Outgoing>> {
    write.require_admin()?;
    let first = async |condition: Sql| {
        let query = sql!(
            "SELECT o.* FROM outbox o JOIN people p ON p.centre_id = o.centre_id AND p.id = o.person_id
             WHERE o.centre_id = ? AND o.state = ? AND p.email IS NOT NULL AND (o.leased_until IS NULL OR o.leased_until <= ?)",
            write.centre.id,
            MailState::Waiting,
            write.now
        );
        Ok::<_, Error>(
            query.then(condition).then(sql!("LIMIT 1")).rows::<mail::Model>(write.db()).await?.pop(),
        )
    };
    loop {
        // People wait for sign-in links and tests, so those go first, and even while mail is held.
        let asked_for = sql!("AND o.purpose IN (?, ?)", MailPurpose::SignIn, MailPurpose::Test);
        let mut next = first(asked_for.clone().then(sql!("AND o.attempts = 0"))).await?;
        if next.is_none() {
            let due =
                (selection == MailSelection::Due).then(|| sql!("AND o.next_attempt_at <= ?", write.now));
            next = first(
                sql!("AND o.id > ?", last.unwrap_or(MailId(0)))
                    .then_some(due)
                    .then_some(write.centre.holds_mail.then_some(asked_for))
                    .then(sql!("ORDER BY o.id")),
            )
            .await?;
            *last = next.as_ref().map(|row| row.id).or(*last);
        }
        let Some(row) = next else {
            return Ok(None);
        };
        let person = people::by_id(write, row.person_id).await?;
        let addressed = person.and_then(|person| Some((person.display_name().to_owned(), person.email?)));
        let (Some((name, address)), true) =
            (addressed, outdated(write, std::slice::from_ref(&row)).await?.is_empty())
        else {
            outbox::withdraw(write, &[row.id]).await?;
            continue;
        };
        let leased_until = Some(write.now.plus_seconds(LEASE_SECONDS));
        write.save(mail::Model { leased_until, attempts: row.attempts + 1, ..row.clone() }).await?;
        tracing::debug!(mail = row.id.0, attempt = row.attempts + 1, "leased an email");
        let mail::Model { id, message_id, subject, body, html, unsubscribe_key, .. } = row;
        let unsubscribe_token = unsubscribe_key.map(|key| format!("{}-{key}", id.0));
        return Ok(Some(Outgoing { id, message_id, name, address, subject, body, html, unsubscribe_token }));
    }
}

#[use_case]
pub async fn finish(write: &Write, mail: MailId, outcome: Outcome) -> Result<()> {
    write.require_admin()?;
    let Some(row) = write.select::<mail::Entity>().where_eq(mail::Column::Id, mail).one().await? else {
        return Ok(());
    };
    let row = mail::Model { leased_until: None, ..row };
    let wait_seconds = (FIRST_RETRY_SECONDS << (row.attempts - 1).clamp(0, 20)).min(LONGEST_RETRY_SECONDS);
    let row = match outcome {
        Outcome::Sent => {
            mail::Model { sent_at: Some(write.now), problem: None, ..ended(row, MailState::Sent) }
        }
        Outcome::Refused(problem) => {
            // If the email's alert is still active by then, it is written again.
            let next_attempt_at = write.now.plus_seconds(Instant::DAY_SECONDS);
            mail::Model { problem: Some(problem), next_attempt_at, ..ended(row, MailState::Failed) }
        }
        Outcome::TryAgain(problem) => mail::Model {
            problem: Some(problem),
            next_attempt_at: write.now.plus_seconds(wait_seconds),
            ..row
        },
    };
    tracing::debug!(
        mail = mail.0,
        state = %row.state,
        attempts = row.attempts,
        "finished an attempt to send an email"
    );
    write.save(row).await
}

#[boxed]
pub(crate) async fn withdraw_outdated(write: &Write) -> Result<()> {
    let mut waiting =
        write.select::<mail::Entity>().where_eq(mail::Column::State, MailState::Waiting).all().await?;
    waiting.retain(|row| row.leased_until.is_none_or(|until| until <= write.now));
    outbox::withdraw(write, &outdated(write, &waiting).await?).await
}

async fn outdated(read: &Read, rows: &[mail::Model]) -> Result<Vec<MailId>> {
    let of_alerts =
        rows.iter().filter(|row| row.purpose == MailPurpose::Alert).map(|row| (row.id, row.person_id));
    let mut ids: Vec<MailId> = alerts::outdated_mail(read, &of_alerts.collect()).await?.into_iter().collect();
    let others = || rows.iter().filter(|row| row.purpose != MailPurpose::Alert);
    let people = people::by_ids(read, others().map(|row| row.person_id).collect()).await?;
    let actors = roles::actors(
        read,
        others().filter(|row| row.scope.is_some()).map(|row| row.person_id).collect::<Vec<_>>(),
    )
    .await?;
    for row in others() {
        let lasts_seconds = match row.purpose {
            MailPurpose::SignIn => credentials::MAILED_LINK_SECONDS,
            MailPurpose::Invitation => credentials::INVITATION_DAYS * Instant::DAY_SECONDS,
            MailPurpose::Brake => ANSWER_DAYS * Instant::DAY_SECONDS,
            MailPurpose::Join => joining::LINK_DAYS * Instant::DAY_SECONDS,
            _ => i64::MAX,
        };
        let shown: Option<VisibleAccounts> = row.scope.as_deref().map(from_json).transpose()?;
        let is_seen = shown.is_none_or(|shown| {
            actors.get(&row.person_id).is_some_and(|actor| VisibleAccounts::of(actor).covers(&shown))
        });
        let is_due = is_seen
            && !people[&row.person_id].is_removed
            && read.now.seconds_since(row.written_at) < lasts_seconds;
        ids.extend((!is_due).then_some(row.id));
    }
    Ok(ids)
}

fn ended(row: mail::Model, state: MailState) -> mail::Model {
    let body = if MailPurpose::WITH_LINK.contains(&row.purpose) { String::new() } else { row.body };
    mail::Model { state, body, html: String::new(), ..row }
}
