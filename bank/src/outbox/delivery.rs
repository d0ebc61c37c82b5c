//! Lease a mail and commit, send it, then record how it went. No transaction spans the network.

use bursar_domain::{Instant, MailId, PersonId, ReservationId};
use sea_orm::ColumnTrait;

use super::entity::{Column, Entity, Model};
use super::{Purpose, Sight, State};
use crate::db::{Sql, from_json};
use crate::{Read, Result, Write, alerts, credentials, people};

/// Longer than any attempt, so only a sender that died loses its lease.
const LEASE_SECONDS: i64 = 600;
const FIRST_RETRY_SECONDS: i64 = 60;
const LONGEST_RETRY_SECONDS: i64 = 6 * 3600;

pub struct Outgoing {
    pub id: MailId,
    /// The same at every attempt, so that a copy can be told from a new mail.
    pub message_id: String,
    pub name: String,
    pub address: String,
    pub subject: String,
    pub body: String,
    /// It may be empty.
    pub html: String,
    /// For its link to unsubscribe, if it has one.
    pub unsubscribe_token: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    /// Leave what has failed lately.
    Due,
    AllWaiting,
}

pub enum Outcome {
    Sent,
    TryAgain(String),
    Refused(String),
}

/// The next mail after `last` that can go, or first a new sign-in link. Its recipient is checked again, and addressed, now.
pub async fn lease(write: &Write, pick: Pick, last: &mut Option<MailId>) -> Result<Option<Outgoing>> {
    write.require_admin()?;
    let first = async |condition: Sql| {
        let query = sql!(
            "SELECT o.* FROM outbox o JOIN people p ON p.centre_id = o.centre_id AND p.id = o.person_id
             WHERE o.centre_id = ? AND o.state = ? AND p.email IS NOT NULL AND (o.leased_until IS NULL OR o.leased_until <= ?)",
            write.centre.id,
            State::Waiting,
            write.now
        );
        Ok::<_, crate::Error>(
            query.then(condition).then(sql!("LIMIT 1")).rows::<Model>(write.db()).await?.pop(),
        )
    };
    loop {
        let mut next = first(sql!("AND o.purpose = ? AND o.attempts = 0", Purpose::SignIn)).await?;
        if next.is_none() {
            let due = (pick == Pick::Due).then(|| sql!("AND o.next_attempt_at <= ?", write.now));
            // People wait for these two, so they go even while mail is held.
            let asked_for = write
                .centre
                .holds_mail
                .then(|| sql!("AND o.purpose IN (?, ?)", Purpose::SignIn, Purpose::Test));
            next = first(
                sql!("AND o.id > ?", last.unwrap_or(MailId(0)))
                    .then_some(due)
                    .then_some(asked_for)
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
            withdraw(write, &[row.id]).await?;
            continue;
        };
        let leased_until = Some(write.now.plus_seconds(LEASE_SECONDS));
        write.save(Model { leased_until, attempts: row.attempts + 1, ..row.clone() }).await?;
        let Model { id, message_id, subject, body, html, unsubscribe_key, .. } = row;
        let unsubscribe_token = unsubscribe_key.map(|key| format!("{}-{key}", id.0));
        return Ok(Some(Outgoing { id, message_id, name, address, subject, body, html, unsubscribe_token }));
    }
}

pub async fn finish(write: &Write, mail: MailId, outcome: Outcome) -> Result<()> {
    write.require_admin()?;
    let Some(row) = write.one_where::<Entity>(Column::Id.eq(mail)).await? else {
        return Ok(());
    };
    let row = Model { leased_until: None, ..row };
    let wait_seconds = (FIRST_RETRY_SECONDS << (row.attempts - 1).clamp(0, 20)).min(LONGEST_RETRY_SECONDS);
    let row = match outcome {
        Outcome::Sent => Model { sent_at: Some(write.now), problem: None, ..ended(row, State::Sent) },
        Outcome::Refused(problem) => {
            // If its alert still stands by then, it is written again.
            let next_attempt_at = write.now.plus_seconds(Instant::DAY_SECONDS);
            Model { problem: Some(problem), next_attempt_at, ..ended(row, State::Failed) }
        }
        Outcome::TryAgain(problem) => {
            Model { problem: Some(problem), next_attempt_at: write.now.plus_seconds(wait_seconds), ..row }
        }
    };
    write.save(row).await
}

pub(crate) async fn give_failed_mail_another_chance(write: &Write, person: PersonId) -> Result<()> {
    let update = "UPDATE outbox SET next_attempt_at = ? WHERE centre_id = ? AND person_id = ? AND state = ?";
    sql!(update, write.now, write.centre.id, person, State::Failed).run(write.db()).await.map(drop)
}

/// Their links no longer work.
pub(crate) async fn withdraw_links(write: &Write, person: PersonId) -> Result<()> {
    let update = "UPDATE outbox SET state = ?, body = '', html = '' WHERE centre_id = ? AND person_id = ? AND state = ? AND purpose IN ?";
    sql!(update, State::Withdrawn, write.centre.id, person, State::Waiting, Purpose::with_link())
        .run(write.db())
        .await
        .map(drop)
}

pub(crate) async fn withdraw_outdated(write: &Write) -> Result<()> {
    let mut waiting = write.all_where::<Entity>(Column::State.eq(State::Waiting)).await?;
    waiting.retain(|row| row.leased_until.is_none_or(|until| until <= write.now));
    withdraw(write, &outdated(write, &waiting).await?).await
}

/// Of the waiting mail that was written under a clock that was ahead, withdraws what only that clock caused. The
/// rest goes now.
pub(crate) async fn set_back(write: &Write, revived: &[ReservationId]) -> Result<()> {
    let (centre, now) = (write.centre.id, write.now);
    let waiting = write.all_where::<Entity>(Column::State.eq(State::Waiting)).await?;
    let is_false = |row: &&Model| {
        let is_about = |id: &ReservationId| row.subject.starts_with(&format!("Reservation {} ", id.0));
        row.written_at > now && (row.purpose.is_optional() || revived.iter().any(is_about))
    };
    withdraw(write, &waiting.iter().filter(is_false).map(|row| row.id).collect::<Vec<_>>()).await?;
    for column in ["written_at", "sent_at", "next_attempt_at", "leased_until"] {
        let update = format!("UPDATE outbox SET {column} = ? WHERE centre_id = ? AND {column} > ?");
        sql!(update, now, centre, now).run(write.db()).await?;
    }
    Ok(())
}

async fn outdated(read: &Read, rows: &[Model]) -> Result<Vec<MailId>> {
    let of_alerts =
        rows.iter().filter(|row| row.purpose == Purpose::Alert).map(|row| (row.id, row.person_id));
    let mut ids: Vec<MailId> = alerts::outdated_mail(read, &of_alerts.collect()).await?.into_iter().collect();
    let others = || rows.iter().filter(|row| row.purpose != Purpose::Alert);
    let people = people::by_ids(read, others().map(|row| row.person_id).collect()).await?;
    let actors = people::actors(
        read,
        others().filter(|row| row.scope.is_some()).map(|row| row.person_id).collect::<Vec<_>>(),
    )
    .await?;
    for row in others() {
        let lasts_seconds = match row.purpose {
            Purpose::SignIn => credentials::MAILED_LINK_SECONDS,
            Purpose::Invitation => credentials::INVITATION_DAYS * Instant::DAY_SECONDS,
            _ => i64::MAX,
        };
        let shown: Option<Sight> = row.scope.as_deref().map(from_json).transpose()?;
        let is_seen = shown.is_none_or(|shown| {
            actors.get(&row.person_id).is_some_and(|actor| Sight::of(actor).covers(&shown))
        });
        let is_due = is_seen
            && !people[&row.person_id].is_removed
            && read.now.seconds_since(row.written_at) < lasts_seconds;
        ids.extend((!is_due).then_some(row.id));
    }
    Ok(ids)
}

pub(super) async fn withdraw(write: &Write, mails: &[MailId]) -> Result<()> {
    if mails.is_empty() {
        return Ok(());
    }
    alerts::forget_notices(write, mails).await?;
    // A summary that is still wanted is then written afresh.
    sql!(
        "DELETE FROM mailings WHERE centre_id = ? AND mail_id IN ?",
        write.centre.id,
        Sql::ids(mails.iter().copied())
    )
    .run(write.db())
    .await?;
    let update = "UPDATE outbox SET state = ?, html = '', body = CASE WHEN purpose IN ? THEN '' ELSE body END WHERE centre_id = ? AND id IN ?";
    sql!(update, State::Withdrawn, Purpose::with_link(), write.centre.id, Sql::ids(mails.iter().copied()))
        .run(write.db())
        .await
        .map(drop)
}

fn ended(row: Model, state: State) -> Model {
    let body = if Purpose::WITH_LINK.contains(&row.purpose) { String::new() } else { row.body };
    Model { state, body, html: String::new(), ..row }
}
