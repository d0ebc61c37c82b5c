//! Who is notified of each step of a request, and who is reminded. The caller composes the emails.

use std::collections::BTreeMap;

use bursar_domain::access::Role;
use bursar_domain::requests::State;
use bursar_domain::{Instant, PersonId};
use bursar_macros::{boxed, use_case};

use super::{Request, in_states, load};
use crate::directory::{committees, people};
use crate::store::entities::{department_role, person, request, review};
use crate::store::roles;
use crate::workflows::outbox::{self, Message};
use crate::{MailPurpose, Person, Read, Result, Write};

pub(crate) const REMINDER_SECONDS: i64 = 3 * Instant::DAY_SECONDS;

pub type Compose<'a> = &'a (dyn Fn(&Notification<'_>) -> Message + Sync);

pub struct Notification<'a> {
    pub to: &'a Person,
    pub event: Event<'a>,
    /// There is always at least one request.
    pub requests: &'a [&'a Request],
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The applicant is told that the request has been received.
    Received,
    /// Those who decide are told that there is a new request.
    Submitted,
    Assigned {
        due_at: Instant,
        link_secret: Option<&'a str>,
    },
    /// Those who decide are told that every reviewer has answered.
    Reviewed,
    /// Those who decide are told that a reviewer has stood down.
    ConflictDeclared,
    Commented(&'a str),
    Returned(&'a str),
    Withdrawn,
    Published,
    DeadlineNears(Instant),
    ReviewsDue(Instant),
}

#[boxed]
pub(super) async fn notify(
    write: &Write,
    compose: Compose<'_>,
    to: &Person,
    event: Event<'_>,
    requests: &[&Request],
) -> Result<()> {
    if to.is_removed {
        return Ok(());
    }
    outbox::enqueue(write, to.id, MailPurpose::Request, compose(&Notification { to, event, requests }))
        .await
        .map(drop)
}

/// Notifies the nearest people who may decide the request: its own chairs or officers, or else officers above, or
/// else admins.
#[boxed]
pub(super) async fn notify_deciders(
    write: &Write,
    compose: Compose<'_>,
    request: &Request,
    event: Event<'_>,
) -> Result<()> {
    for person in deciders(write, request).await?.iter().filter(|person| Some(person.id) != request.reader) {
        notify(write, compose, person, event, &[request]).await?;
    }
    Ok(())
}

async fn deciders(read: &Read, request: &Request) -> Result<Vec<Person>> {
    let addressee = request.row.addressee_id;
    let own: Vec<(PersonId, Role)> = committees::members(read, addressee).await?;
    let mut candidates: Vec<PersonId> =
        read.select::<department_role::Entity>().values([department_role::Column::PersonId]).await?;
    let admins = read.select::<person::Entity>().where_eq(person::Column::IsAdmin, true);
    candidates.extend(admins.values::<PersonId>([person::Column::Id]).await?);
    candidates.sort_unstable();
    candidates.dedup();
    let mut by_nearness: BTreeMap<(bool, bool), Vec<PersonId>> = BTreeMap::new();
    for (person, actor) in roles::actors(read, candidates)
        .await?
        .into_iter()
        .filter(|(person, actor)| actor.rights(request.ties(Some(*person))).decide)
    {
        let is_own =
            own.iter().any(|(id, role)| *id == person && !matches!(role, Role::Reviewer | Role::Viewer));
        by_nearness
            .entry((is_own, actor.role_on(addressee) == Some(Role::Officer)))
            .or_default()
            .push(person);
    }
    let nearest = by_nearness.into_values().next_back().unwrap_or_default();
    let mut people: Vec<Person> =
        people::by_ids(read, nearest.into_iter().collect()).await?.into_values().collect();
    people.sort_by_key(|person| person.id);
    Ok(people)
}

/// Reminds people once, three days before a deadline, of their drafts and of the reviews that they still owe.
/// Returns the number of emails.
#[use_case]
pub async fn remind(write: &Write, compose: Compose<'_>) -> Result<i64> {
    write.require_admin()?;
    let (soon, mut written) = (write.now.plus_seconds(REMINDER_SECONDS), 0);
    for round in committees::rounds(write)
        .await?
        .iter()
        .filter(|round| round.period.contains(write.now) && round.period.end <= soon)
    {
        let unreminded = sql!(
            "AND addressee_id = ? AND COALESCE(reminded_deadline_at, 0) < ?",
            round.committee,
            round.period.end
        );
        for draft in load(write, in_states(&[State::Draft]).then(unreminded))
            .await?
            .iter()
            .filter(|draft| draft.suits(round))
        {
            notify(write, compose, &draft.applicant, Event::DeadlineNears(round.period.end), &[draft])
                .await?;
            write
                .save(request::Model { reminded_deadline_at: Some(round.period.end), ..draft.row.clone() })
                .await?;
            written += 1;
        }
    }
    let owing =
        "AND id IN (SELECT request_id FROM reviews WHERE centre_id = ? AND NOT is_reminded AND due_at <= ?)";
    let requests =
        load(write, in_states(&[State::InReview]).then(sql!(owing, write.centre.id, soon))).await?;
    let mut owed: BTreeMap<(PersonId, Instant), (&Person, Vec<&Request>)> = BTreeMap::new();
    for request in &requests {
        for review in request
            .counted_reviews()
            .filter(|review| review.opinion.is_none() && !review.row.is_reminded)
            .collect::<Vec<_>>()
        {
            let Some(due_at) = review.row.due_at.filter(|due_at| *due_at <= soon) else { continue };
            owed.entry((review.reviewer.id, due_at))
                .or_insert((&review.reviewer, Vec::new()))
                .1
                .push(request);
            write.save(review::Model { is_reminded: true, ..review.row.clone() }).await?;
        }
    }
    for ((_, due_at), (reviewer, requests)) in owed {
        notify(write, compose, reviewer, Event::ReviewsDue(due_at), &requests).await?;
        written += 1;
    }
    Ok(written)
}
