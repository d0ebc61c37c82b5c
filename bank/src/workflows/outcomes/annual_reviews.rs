//! The review in which a PI confirms a project's members, description and outcomes once a year.

use bursar_domain::access::{Role, Scope};
use bursar_domain::outcomes::{ReviewSchedule, ReviewState};
use bursar_domain::{AccountId, Instant, PersonId, long_day};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use crate::directory::accounts::{self, Account};
use crate::directory::{outcomes, projects};
use crate::workflows::outbox::{self, Message, VisibleAccounts};
use crate::{Change, Error, MailPurpose, Person, Read, Result, Write};

/// Projects beyond this many wait for the next minute, so that no job waits.
const MAX_REMINDED_AT_ONCE: usize = 200;

/// Where one project stands with its review.
pub struct Standing {
    pub account: AccountId,
    pub name: String,
    pub pi: String,
    pub deadline: Date,
    pub state: ReviewState,
    pub reviewed_on: Option<Date>,
    /// The centre takes no new request for a project whose review is overdue.
    pub blocks_requests: bool,
    reminded_on: Option<Date>,
    pi_id: PersonId,
}

/// Lists the open projects in a scope that have a PI. Classes and personal accounts are not reviewed.
#[boxed]
pub(crate) async fn standings(read: &Read, scope: &Scope) -> Result<Vec<Standing>> {
    type Record = (AccountId, String, PersonId, String, Option<Instant>, Option<Instant>, Option<Instant>);
    let settings = outcomes::settings(read).await?;
    let Some(schedule) = settings.review else { return Ok(Vec::new()) };
    let query =
        "SELECT a.id, a.name, u.id, u.username, p.created_at, d.reviewed_at, d.reminded_at FROM accounts a
        JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id
        JOIN members m ON m.centre_id = p.centre_id AND m.project_id = p.id AND m.role = 'pi'
        JOIN people u ON u.centre_id = m.centre_id AND u.id = m.person_id
        LEFT JOIN project_details d ON d.centre_id = p.centre_id AND d.project_id = p.id
        WHERE a.centre_id = ? AND NOT (a.is_high_priority OR a.is_closed OR p.is_class OR p.is_personal)";
    let query = sql!(query, read.centre.id).within(scope, "a.id").then(sql!("ORDER BY a.name_key"));
    let standing = |(account, name, pi_id, pi, created, reviewed, reminded): Record| {
        let [created, reviewed_on, reminded_on] =
            [created, reviewed, reminded].map(|at| at.map(|at| read.calendar().day_of(at)));
        let deadline = schedule.deadline(created, reviewed_on);
        let state = ReviewSchedule::state(deadline, read.today());
        Standing {
            account,
            name,
            pi,
            pi_id,
            deadline,
            state,
            reviewed_on,
            reminded_on,
            blocks_requests: settings.review_blocks_requests,
        }
    };
    Ok(query.values(read.db()).await?.into_iter().map(standing).collect())
}

/// Returns `None` if the project is not reviewed.
#[use_case]
pub async fn standing(read: &Read, account: &Account) -> Result<Option<Standing>> {
    outcomes::project_to_see(read, account)?;
    Ok(standings(read, &Scope::Accounts([account.id].into())).await?.pop())
}

/// Lists the reviews that are due or overdue in the projects that the actor leads.
#[use_case]
pub async fn own_to_do(read: &Read) -> Result<Vec<Standing>> {
    let Some(person) = read.person() else { return Ok(Vec::new()) };
    let mut all = standings(read, &led_by(read, person.id).await?).await?;
    all.retain(|own| {
        own.state != ReviewState::UpToDate
            && read.actor().role_on(own.account).is_some_and(Role::leads_project)
    });
    Ok(all)
}

async fn led_by(read: &Read, person: PersonId) -> Result<Scope> {
    let query = "SELECT a.id FROM members m JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
        WHERE m.centre_id = ? AND m.person_id = ? AND m.role IN ('pi', 'manager')";
    Ok(Scope::Accounts(sql!(query, read.centre.id, person).values(read.db()).await?.into_iter().collect()))
}

/// Refuses a new request for a project whose review is overdue, if the centre has chosen so. A request for a new project is
/// refused if the applicant is the PI of such a one.
#[boxed]
pub(crate) async fn refuse_overdue(
    read: &Read,
    project: Option<AccountId>,
    applicant: PersonId,
) -> Result<()> {
    let scope = match project {
        Some(account) => Scope::Accounts([account].into()),
        None => led_by(read, applicant).await?,
    };
    let blocks = |own: &Standing| {
        own.blocks_requests
            && own.state == ReviewState::Overdue
            && (project.is_some() || own.pi_id == applicant)
    };
    match standings(read, &scope).await?.into_iter().find(blocks) {
        Some(Standing { name, deadline, .. }) => Err(Error::Conflict(format!(
            "the annual review of {name} was due on {}. Its PI or a manager must complete it, on the project's Outcomes tab, before this request can be submitted",
            long_day(deadline)
        ))),
        None => Ok(()),
    }
}

/// Records that the project's details are right today. They must be complete, except for what only admins see.
#[use_case]
pub async fn confirm(write: &Write, account: &Account) -> Result<()> {
    let project = outcomes::project_to_manage(write, account)?;
    let own = outcomes::details(write, project).await?;
    if standing(write, account).await?.is_none() {
        return Err(Error::Conflict(format!("the project {} has no annual review", account.name)));
    } else if own.description.is_empty() {
        return Err(Error::in_field("description", "say what the project is about"));
    } else if own.science.is_none() {
        return Err(Error::in_field("field_of_science", "choose the project's field of science"));
    }
    let values = outcomes::values_of(write, account).await?;
    match values.iter().find(|(field, value)| field.is_required && !field.is_private && value.is_none()) {
        Some((field, _)) => Err(field.missing()),
        None => note_review(write, account, write.today()).await,
    }
}

/// Notes a review on a day that is not in the future. An earlier day never replaces a later one.
#[boxed]
pub(crate) async fn note_review(write: &Write, account: &Account, day: Date) -> Result<()> {
    let project = outcomes::project_to_manage(write, account)?;
    let (own, reviewed_at) = (outcomes::details(write, project).await?, Some(write.calendar().start_of(day)));
    if day > write.today() {
        return Err(Error::in_field("reviewed_on", "a review cannot be entered ahead"));
    } else if own.reviewed_at < reviewed_at {
        write.record(Change::event("project", &account.name, format!("annual review completed on {day}")));
        outcomes::Details { reviewed_at, ..own }.save(write, project).await?;
    }
    Ok(())
}

/// Reminds PIs and managers of the reviews that they have not done. Returns the number of emails.
#[use_case]
pub async fn remind(
    write: &Write,
    compose: impl Fn(&Person, &Standing) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    // Reminders that waited out a pause would be about reviews that have been done since.
    let mut due =
        if write.centre.holds_mail { Vec::new() } else { standings(write, &Scope::WholeCentre).await? };
    due.retain(|own| ReviewSchedule::last_reminder(own.deadline, write.today()) > own.reminded_on);
    due.truncate(MAX_REMINDED_AT_ONCE);
    let (leaders, mut messages) =
        (projects::leaders_of_each(write, due.iter().map(|own| own.account).collect()).await?, Vec::new());
    for own in &due {
        let project = outcomes::project_to_manage(write, &accounts::by_id(write, own.account).await?)?;
        outcomes::Details { reminded_at: Some(write.now), ..outcomes::details(write, project).await? }
            .save(write, project)
            .await?;
        let readers = leaders.get(&own.account).into_iter().flatten().filter(|person| person.email.is_some());
        messages.extend(
            readers.map(|person| (person.id, compose(person, own), VisibleAccounts::only(own.account))),
        );
    }
    outbox::enqueue_each(write, MailPurpose::Notice, messages).await
}
