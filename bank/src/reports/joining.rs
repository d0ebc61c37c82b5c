//! Finding a project to join, the requests to join, and how a project takes new members.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Instant, Name, ProjectId};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::directory::accounts::Account;
use crate::directory::{ldap, projects};
use crate::store::entities::{member, unix_group};
use crate::tables::{Omittable, Report, Row};
use crate::workflows::joining::{self, IS_LISTED};
use crate::{Error, JoinState, Read, Result, key};

const MAX_HITS: usize = 25;

/// A project that anyone may ask to join. Nothing else of it is shown to those who are not on it.
#[derive(Row)]
pub struct ListedProjectRow {
    #[row("Project")]
    pub project: String,

    #[row("PI")]
    pub pi: Option<String>,
    #[row("You are a member")]
    pub is_member: bool,
}

/// Finds the first few listed projects whose name and PI have each word of the text between them.
#[use_case]
pub async fn search(read: &Read, text: &str) -> Result<Report<ListedProjectRow>> {
    type Record = (ProjectId, String, Option<String>, Option<String>);
    let person = read.person().ok_or_else(Error::no_such_page)?;
    let (sought, mut report) = (Name::key_of(text), Report::new("Projects", read.calendar()));
    let words = Vec::from_iter(sought.split([' ', ',']).filter(|word| !word.is_empty()));
    if words.is_empty() {
        return Ok(report);
    } else if words.concat().chars().count() < 2 {
        return Err(Error::in_field("search", "type at least two letters"));
    }
    let query = format!(
        "SELECT p.id, a.name, i.username, i.full_name FROM accounts a JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id
         LEFT JOIN members m ON m.centre_id = p.centre_id AND m.project_id = p.id AND m.role = 'pi'
         LEFT JOIN people i ON i.centre_id = m.centre_id AND i.id = m.person_id AND NOT i.is_removed WHERE a.centre_id = ? AND {IS_LISTED}"
    );
    // SQLite folds the case of ASCII letters alone, so the words are matched here.
    let mut found: Vec<Record> = sql!(query, read.centre.id).values(read.db()).await?;
    found.retain(|(_, name, username, full_name)| {
        let all = Name::key_of(
            &Vec::from_iter([name].into_iter().chain(username).chain(full_name).map(String::as_str))
                .join(" "),
        );
        words.iter().all(|word| all.contains(word))
    });
    found.sort_by_cached_key(|(_, name, ..)| (Name::key_of(name) != sought, Name::key_of(name)));
    let own: Vec<ProjectId> = read
        .select::<member::Entity>()
        .where_eq(member::Column::PersonId, person.id)
        .values([member::Column::ProjectId])
        .await?;
    if found.len() > MAX_HITS {
        report.caption = format!("The first {MAX_HITS} projects; type more to narrow them down");
    }
    for (id, project, username, full_name) in found.into_iter().take(MAX_HITS) {
        report.rows.push(ListedProjectRow {
            project,
            pi: full_name.or(username),
            is_member: own.contains(&id),
        });
    }
    Ok(report)
}

/// One of your own requests to join a project.
#[derive(Row)]
pub struct OwnJoinRequestRow {
    #[row("Project")]
    pub project: String,
    #[row("Asked")]
    pub asked_at: Instant,
    #[row("State")]
    pub state: JoinState,
    #[row("The PI's note", prose)]
    pub note: Option<String>,
}

#[use_case]
pub async fn own_requests(read: &Read) -> Result<Report<OwnJoinRequestRow>> {
    let mut report = Report::new("My requests to join", read.calendar());
    for own in joining::own_requests(read).await?.into_iter().rev() {
        report.rows.push(OwnJoinRequestRow {
            project: own.account.name,
            asked_at: own.asked_at,
            state: own.state,
            note: own.note,
        });
    }
    Ok(report)
}

/// A request to join a project that waits for an answer.
#[derive(Row)]
pub struct JoinRequestRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub full_name: Option<String>,
    #[row("Email address")]
    pub email: Option<String>,
    #[row("Asked")]
    pub asked_at: Instant,
    #[row("Reason", prose)]
    pub reason: String,
}

/// Only those who manage the project see any.
#[use_case]
pub async fn requests(read: &Read, account: &Account) -> Result<Report<JoinRequestRow>> {
    let mut report = Report::new("Requests to join", read.calendar());
    for joining::JoinRequest { person, asked_at, reason, .. } in joining::waiting(read, Some(account)).await?
    {
        report.rows.push(JoinRequestRow {
            username: person.username,
            full_name: person.full_name,
            email: person.email,
            asked_at,
            reason,
        });
    }
    Ok(report)
}

/// How people join and leave a project. A key is present only if it applies to the project.
#[derive(Row)]
pub struct JoiningRow {
    #[row("People can find it and ask to join")]
    pub listed: bool,
    /// The last day of the term, if someone has set it.
    #[row("Last day of the term")]
    pub term_ends: Omittable<Date>,
    /// The day on which the class's funds end. It is the students' last day while no term is set.
    #[row("The term ends with the funds, on")]
    pub funds_end: Omittable<Date>,
    /// This key is present only if you manage the class.
    #[row("Join link")]
    pub join_link: Omittable<String>,
    #[row("Follows the group")]
    pub group: Omittable<String>,
    #[row("Problem with that group", prose)]
    pub problem: Omittable<String>,
    #[row("Unix group")]
    pub unix_group: Omittable<String>,
    #[row("Class")]
    pub class: bool,
}

/// `link` makes the address of a join link from its secret.
#[use_case]
pub async fn settings(
    read: &Read,
    account: &Account,
    link: impl Fn(&str) -> String + Send + Sync,
) -> Result<Report<JoiningRow>> {
    read.require(Permission::View, Target::Account(account.id))?;
    let (row, term) = (projects::row_of(read, account).await?, projects::term(read, account).await?);
    let manages = read.actor().may(Permission::Manage, Target::Account(account.id));
    let problem = match manages && row.followed_group.is_some() {
        true => {
            let state = ldap::state(read).await?;
            let own =
                ldap::problems(&state)?.into_iter().find(|own| own.project == row.id && own.is_of_following);
            state
                .failure
                .map(|_| "The directory cannot be read just now, so the members stay as they are.".into())
                .or(own.map(|own| own.text))
        }
        false => None,
    };
    let kept = read.select::<unix_group::Entity>().where_eq(unix_group::Column::ProjectId, row.id);
    let day = |is_from_funds| {
        Omittable(term.filter(|own| own.is_from_funds == is_from_funds).map(|own| own.last_day))
    };
    let own = JoiningRow {
        listed: !row.is_unlisted,
        term_ends: day(false),
        funds_end: day(true),
        join_link: Omittable(row.join_secret.filter(|_| manages).map(|secret| link(&secret))),
        group: Omittable(row.followed_group),
        problem: Omittable(problem),
        unix_group: Omittable(
            kept.where_eq(unix_group::Column::IsReleased, false).value(unix_group::Column::Name).await?,
        ),
        class: row.is_class,
    };
    let mut report = Report::new("Joining and leaving", read.calendar());
    macro_rules! omit_absent {
        ($($field:ident),+) => {$(
            if own.$field.0.is_none() {
                report.omit(key!(JoiningRow: $field));
            }
        )+};
    }
    omit_absent!(term_ends, funds_end, join_link, group, problem, unix_group);
    report.rows.push(own);
    Ok(report)
}
