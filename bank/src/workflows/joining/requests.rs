//! Asking to join a project, and the answer of its PI or a manager.

use std::collections::HashMap;

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::{Instant, PersonId, long_day, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::{IS_LISTED, newcomer};
use crate::directory::accounts::{self, Account};
use crate::directory::people;
use crate::directory::projects::{self, LastDay, Membership};
use crate::store::db::Sql;
use crate::store::entities::join_request::{Column, Entity, Model};
use crate::store::secrets;
use crate::workflows::answer_links::{AnswerLink, expired};
use crate::workflows::outbox::{self, Message, VisibleAccounts};
use crate::{Change, Error, JoinState, MailPurpose, Person, Read, Result, Write};

pub const LINK_DAYS: i64 = 14;
/// These three bound the email that one person can cause.
const MAX_WAITING: usize = 5;
const MAX_IN_A_DAY: usize = 10;
const DAYS_AFTER_DECLINING: i64 = 7;
const MAX_CHARACTERS: usize = 1_000;

pub struct JoinRequest {
    pub account: Account,
    pub person: Person,
    pub state: JoinState,
    pub reason: String,
    pub asked_at: Instant,
    pub note: Option<String>,
    row: Model,
}

pub enum Answer {
    Approve(LastDay),
    Decline,
}

/// What an email says.
pub enum News<'a> {
    /// The token is for its reader's link.
    Asked {
        request: &'a JoinRequest,
        token: &'a str,
    },
    Answered {
        request: &'a JoinRequest,
        last_day: Option<Date>,
    },
}

/// Loads requests, the oldest first. One counts as approved if its person has been added in another way, and is left out if
/// its project has been closed. `condition` calls the table `r`.
async fn select(read: &Read, condition: Sql) -> Result<Vec<JoinRequest>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Record {
        #[sea_orm(nested)]
        row: Model,
        is_member: bool,
    }
    let query = sql!(
        "SELECT r.*, EXISTS (SELECT 1 FROM members m WHERE m.centre_id = r.centre_id AND m.project_id = r.project_id
            AND m.person_id = r.person_id) AS is_member FROM join_requests r WHERE r.centre_id = ?",
        read.centre.id
    );
    let records: Vec<Record> =
        query.then(condition).then(sql!("ORDER BY r.asked_at, r.person_id")).rows(read.db()).await?;
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Sql::ids(records.iter().map(|own| own.row.project_id));
    let open = accounts::select(
        read,
        sql!("AND NOT a.is_high_priority AND NOT a.is_closed AND a.project_id IN ?", ids),
    )
    .await?;
    let open: HashMap<_, _> = open.iter().map(|own| (own.project_id, own)).collect();
    let people = people::by_ids(read, records.iter().map(|own| own.row.person_id).collect()).await?;
    let request = |Record { row, is_member }| {
        Some(JoinRequest {
            account: (*open.get(&Some(row.project_id))?).clone(),
            person: people[&row.person_id].clone(),
            state: if is_member { JoinState::Approved } else { row.state },
            reason: row.reason.clone(),
            asked_at: row.asked_at,
            note: row.note.clone(),
            row,
        })
    };
    Ok(records.into_iter().filter_map(request).collect())
}

#[use_case]
pub async fn own_requests(read: &Read) -> Result<Vec<JoinRequest>> {
    select(read, sql!("AND r.person_id = ?", read.person().map(|own| own.id))).await
}

/// Lists the requests that the actor can answer, in one project or else in all those that the actor leads.
#[use_case]
pub async fn waiting(read: &Read, account: Option<&Account>) -> Result<Vec<JoinRequest>> {
    let among = match account {
        Some(account) => sql!("= ?", account.project_id),
        None => sql!(
            "IN (SELECT project_id FROM members WHERE centre_id = ? AND person_id = ? AND role IN ('pi', 'manager'))",
            read.centre.id,
            read.person().map(|own| own.id)
        ),
    };
    let mut all =
        select(read, sql!("AND r.state = ? AND r.project_id", JoinState::Waiting).then(among)).await?;
    all.retain(|own| {
        own.state == JoinState::Waiting
            && read.actor().may(Permission::Manage, Target::Account(own.account.id))
    });
    Ok(all)
}

fn checked(field: &'static str, text: &str) -> Result<String> {
    match text.chars().nth(MAX_CHARACTERS) {
        Some(_) => {
            Err(Error::in_field(field, "this is longer than 1,000 characters; a sentence or two will do"))
        }
        None => Ok(text.trim().replace("\r\n", "\n")),
    }
}

/// Asks to join a listed project, and emails its PI and managers. Asking again within a day only changes the reason.
#[use_case]
pub async fn ask(
    write: &Write,
    name: &str,
    reason: &str,
    compose: impl Fn(&Person, &News<'_>) -> Message + Send + Sync,
) -> Result<()> {
    let (person, reason) = (newcomer(write)?, checked("reason", reason)?);
    let named = accounts::named(write, name).await?.and_then(|account| account.project_id);
    let listed =
        accounts::select(write, sql!(format!("AND a.project_id = ? AND {IS_LISTED}"), named)).await?.pop();
    let account = listed.ok_or_else(|| {
        Error::NotFound(format!("there is no project {} that you can ask to join", quoted(name)))
    })?;
    let project_id = projects::row_of(write, &account).await?.id;
    let (earlier, others): (Vec<_>, Vec<_>) =
        own_requests(write).await?.into_iter().partition(|own| own.account.id == account.id);
    let days_ago = |days: i64| write.now.plus_seconds(-days * Instant::DAY_SECONDS);
    let declined =
        earlier.iter().filter(|own| own.state == JoinState::Declined).find_map(|own| own.row.answered_at);
    let obstacle = if Membership::of(write, project_id).await?.role_of(person.id).is_some() {
        Some(format!("you are a member of {} already", account.name))
    } else if let Some(at) = declined.filter(|at| *at > days_ago(DAYS_AFTER_DECLINING)) {
        let day = write.calendar().day_of(at.plus_seconds((DAYS_AFTER_DECLINING + 1) * Instant::DAY_SECONDS));
        Some(format!("your last request was declined. Talk to the PI, or ask again on {}", long_day(day)))
    } else if others.iter().filter(|own| own.state == JoinState::Waiting).count() >= MAX_WAITING {
        Some(format!("you have {MAX_WAITING} requests waiting already; withdraw one first"))
    } else {
        let is_many = others.iter().filter(|own| own.asked_at > days_ago(1)).count() >= MAX_IN_A_DAY;
        is_many.then(|| format!("you have asked {MAX_IN_A_DAY} projects within a day; try again tomorrow"))
    };
    obstacle.map_or(Ok(()), |cause| Err(Error::Conflict(cause)))?;
    let recent = earlier.into_iter().next().filter(|own| own.asked_at > days_ago(1));
    let (asked_at, secret) = match &recent {
        Some(own) => (own.asked_at, own.row.secret.clone()),
        None => (write.now, secrets::random_secret()?),
    };
    let (centre_id, person_id, state) = (write.centre.id, person.id, JoinState::Waiting);
    write
        .save(Model {
            centre_id,
            project_id,
            person_id,
            state,
            reason,
            asked_at,
            secret,
            answered_at: None,
            note: None,
        })
        .await?;
    write.record(Change::event(
        "project",
        &account.name,
        format!("{} asked to join", quoted(&person.username)),
    ));
    if recent.is_none() {
        let (request, mut messages) =
            (&find(write, &account, person.id).await?.ok_or_else(Error::no_such_page)?, Vec::new());
        for leader in projects::leaders(write, account.id).await? {
            let token = &AnswerLink { project: project_id, person: person_id, leader: leader.id }
                .token(write, &request.row.secret)
                .await?;
            messages.push((
                leader.id,
                compose(&leader, &News::Asked { request, token }),
                VisibleAccounts::only(account.id),
            ));
        }
        outbox::enqueue_each(write, MailPurpose::Join, messages).await?;
    }
    Ok(())
}

async fn find(read: &Read, account: &Account, person: PersonId) -> Result<Option<JoinRequest>> {
    Ok(select(read, sql!("AND r.project_id = ? AND r.person_id = ?", account.project_id, person))
        .await?
        .pop())
}

#[use_case]
pub async fn withdraw(write: &Write, name: &str) -> Result<()> {
    let project = accounts::named(write, name).await?.and_then(|account| account.project_id);
    let mut own = own_requests(write).await?.into_iter().filter(|own| own.state == JoinState::Waiting);
    let request = own.find(|own| Some(own.row.project_id) == project);
    let request = request
        .ok_or_else(|| Error::NotFound(format!("you have no waiting request to join {}", quoted(name))))?;
    write.record(Change::event(
        "project",
        &request.account.name,
        format!("{} withdrew their request to join", quoted(&request.person.username)),
    ));
    write.save(Model { state: JoinState::Withdrawn, ..request.row }).await
}

/// Returns what an email's link is about, and who was sent it. Looking changes nothing, as mail scanners open links.
#[use_case]
pub async fn follow_link(read: &Read, token: &str) -> Result<(JoinRequest, PersonId)> {
    let (claim, since) =
        (AnswerLink::claimed_by(token), read.now.plus_seconds(-LINK_DAYS * Instant::DAY_SECONDS));
    let own = sql!(
        "AND r.project_id = ? AND r.person_id = ? AND r.asked_at > ?",
        claim.project,
        claim.person,
        since
    );
    let request = select(read, own).await?.pop().ok_or_else(expired)?;
    let is_genuine = claim.is_genuine(read, request.account.id, &request.row.secret, token).await?;
    is_genuine.then_some((request, claim.leader)).ok_or_else(expired)
}

/// Answers a request, and emails the person. A request that was declined can still be approved.
#[use_case]
pub async fn answer(
    write: &Write,
    account: &Account,
    username: &str,
    answer: Answer,
    note: Option<&str>,
    compose: impl Fn(&Person, &News<'_>) -> Message + Send + Sync,
) -> Result<()> {
    let mut membership = Membership::to_manage(write, account).await?;
    let none = || Error::NotFound(format!("{} has not asked to join {}", quoted(username), account.name));
    let person = people::by_username(write, username).await?.ok_or_else(none)?;
    let request = find(write, account, person.id).await?.ok_or_else(none)?;
    let (name, mut change) = (person.display_name(), Change::to("project", &account.name, false));
    let state = match (request.state, answer) {
        (JoinState::Approved, Answer::Approve(_)) | (JoinState::Declined, Answer::Decline) => return Ok(()),
        (JoinState::Withdrawn, _) => {
            return Err(Error::Conflict(format!("the request of {name} has been withdrawn")));
        }
        (JoinState::Approved, Answer::Decline) => {
            return Err(Error::Conflict(format!(
                "the request of {name} has been approved already; remove them on the People tab"
            )));
        }
        (JoinState::Waiting | JoinState::Declined, Answer::Approve(last_day)) => {
            membership.refuse_past("through", Role::Member, last_day)?;
            membership.raise(&person, Role::Member, &mut change).await?;
            membership.set_last_day(&person, last_day, &mut change).await?;
            JoinState::Approved
        }
        (JoinState::Waiting, Answer::Decline) => {
            change.note(format!("declined the request of {} to join", quoted(&person.username)));
            JoinState::Declined
        }
    };
    let note = note.map(|note| checked("note", note)).transpose()?;
    let update = write
        .update::<Entity>()
        .where_eq(Column::ProjectId, membership.project)
        .where_eq(Column::PersonId, person.id);
    update
        .set(Column::State, state)
        .set(Column::AnsweredAt, write.now)
        .set(Column::Note, note.clone())
        .run()
        .await?;
    write.record(change);
    let news = News::Answered {
        request: &JoinRequest { state, note, ..request },
        last_day: membership.last_day_of(person.id),
    };
    outbox::enqueue(write, person.id, MailPurpose::Notice, compose(&person, &news)).await.map(drop)
}
