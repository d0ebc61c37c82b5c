//! Who is told of each step, and who is reminded. The words are the caller's.

use std::collections::BTreeMap;

use bursar_domain::access::Role;
use bursar_domain::requests::State;
use bursar_domain::{Instant, PersonId};
use bursar_macros::use_case;

use super::{Request, in_states, load};
use crate::directory::{committees, people};
use crate::store::entities::{request, review};
use crate::store::roles;
use crate::workflows::outbox::{self, Message};
use crate::{MailPurpose, Person, Read, Result, Write};

pub(crate) const REMINDER_SECONDS: i64 = 3 * Instant::DAY_SECONDS;

pub type Compose<'a> = &'a (dyn Fn(&News<'_>) -> Message + Sync);

pub struct News<'a> {
    pub to: &'a Person,
    pub event: Event<'a>,
    /// Never empty.
    pub requests: &'a [&'a Request],
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// To the applicant.
    Received,
    /// To those who decide.
    Submitted,
    Assigned {
        due_at: Instant,
        link_secret: Option<&'a str>,
    },
    /// To those who decide: every reviewer has answered.
    Reviewed,
    /// To those who decide: a reviewer has stood down.
    ConflictDeclared,
    Commented(&'a str),
    Returned(&'a str),
    Withdrawn,
    Published,
    DeadlineNears(Instant),
    ReviewsDue(Instant),
}

pub(super) async fn notify(
    write: &Write,
    post: Compose<'_>,
    to: &Person,
    event: Event<'_>,
    requests: &[&Request],
) -> Result<()> {
    if to.is_removed {
        return Ok(());
    }
    outbox::enqueue(write, to.id, MailPurpose::Request, post(&News { to, event, requests })).await.map(drop)
}

/// Tells the nearest who may decide it: its own chairs or officers, or else officers above, or else admins.
pub(super) async fn notify_deciders(
    write: &Write,
    post: Compose<'_>,
    request: &Request,
    event: Event<'_>,
) -> Result<()> {
    for person in deciders(write, request).await?.iter().filter(|person| Some(person.id) != request.reader) {
        notify(write, post, person, event, &[request]).await?;
    }
    Ok(())
}

async fn deciders(read: &Read, request: &Request) -> Result<Vec<Person>> {
    let (centre, addressee) = (read.centre.id, request.row.addressee_id);
    let own: Vec<(PersonId, Role)> = committees::members(read, addressee).await?;
    let candidates = "SELECT person_id FROM department_roles WHERE centre_id = ? UNION SELECT id FROM people WHERE centre_id = ? AND is_admin";
    let candidates: Vec<PersonId> = sql!(candidates, centre, centre).values(read.db()).await?;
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

/// Three days before a deadline, once: of a draft, and of the reviews that someone still owes. Returns the number of mails.
#[use_case]
pub async fn remind(write: &Write, post: Compose<'_>) -> Result<i64> {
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
            .filter(|draft| draft.proposal.currency == round.currency)
        {
            notify(write, post, &draft.applicant, Event::DeadlineNears(round.period.end), &[draft]).await?;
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
        notify(write, post, reviewer, Event::ReviewsDue(due_at), &requests).await?;
        written += 1;
    }
    Ok(written)
}
