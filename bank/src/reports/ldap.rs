//! The projects' Unix groups, and how the syncs with the directory go.

use bursar_domain::{Calendar, Instant};
use bursar_macros::use_case;

use crate::directory::ldap;
use crate::tables::{Linked, Report, Row};
use crate::workflows::ldap::{DirectoryPerson, wanted};
use crate::{Read, Result};

/// How the last sync with the directory went.
#[derive(Row)]
pub struct DirectoryStateRow {
    #[row("Bursar keeps the Unix groups")]
    pub keeps_groups: bool,
    #[row("Last tried")]
    pub tried_at: Option<Instant>,
    #[row("Last succeeded")]
    pub succeeded_at: Option<Instant>,
    /// Why the last sync broke off. This is null if it did not.
    #[row("Why it failed", prose)]
    pub failure: Option<String>,
    #[row("Last change")]
    pub changed_at: Option<Instant>,
    #[row("What was changed then", prose)]
    pub changes: Option<String>,
    #[row("Problems with single projects")]
    pub problems: usize,
}

#[use_case]
pub async fn state(read: &Read) -> Result<Report<DirectoryStateRow>> {
    read.require_admin()?;
    let (own, mut report) = (ldap::state(read).await?, Report::new("The last sync", read.calendar()));
    report.rows.push(DirectoryStateRow {
        problems: ldap::problems(&own)?.len(),
        keeps_groups: own.keeps_groups,
        tried_at: own.tried_at,
        succeeded_at: own.succeeded_at,
        failure: own.failure,
        changed_at: own.changed_at,
        changes: own.last_changes,
    });
    Ok(report)
}

/// A project, with the Unix group that Bursar keeps for it and the group that it follows.
#[derive(Row)]
pub struct UnixGroupRow {
    #[row("Project")]
    pub name: Linked,
    #[row("Unix group")]
    pub group: Option<String>,
    #[row("GID")]
    pub gid: Option<String>,
    #[row("Adopted")]
    pub adopted: bool,
    /// Whether people who have never been members of the project are removed from its group.
    #[row("Only for its members")]
    pub remove_others: bool,
    #[row("Follows")]
    pub follows: Option<String>,
    #[row("Problem", prose)]
    pub problem: Option<String>,
}

/// Lists the open projects and those that have a group. Those with a problem come first.
#[use_case]
pub async fn groups(read: &Read) -> Result<Report<UnixGroupRow>> {
    let (projects, problems) = (wanted(read).await?.projects, ldap::problems(&ldap::state(read).await?)?);
    let mut report = Report::new("Groups", read.calendar());
    for own in projects.into_iter().filter(|own| !own.is_closed || own.group.is_some()) {
        let problem = problems.iter().filter(|each| each.project == own.id).map(|each| each.text.clone());
        report.rows.push(UnixGroupRow {
            name: Linked::project(&own.name),
            gid: own.group.as_ref().and_then(|group| Some(group.gid?.to_string())),
            adopted: own.group.as_ref().is_some_and(|group| group.is_adopted),
            remove_others: own.group.as_ref().is_some_and(|group| group.removes_others),
            group: own.group.map(|group| group.name),
            follows: own.followed,
            problem: problem.reduce(|all, own| format!("{all} {own}")),
        });
    }
    report.rows.sort_by_key(|row| row.problem.is_none());
    Ok(report)
}

/// What a sync does to one group, project or person, or cannot do.
#[derive(Row)]
pub struct SyncStepRow {
    #[row("What")]
    pub subject: String,
    #[row("How it changes", prose)]
    pub change: Option<String>,
    #[row("Problem", prose)]
    pub problem: Option<String>,
}

pub fn steps(calendar: &Calendar, rows: Vec<SyncStepRow>) -> Report<SyncStepRow> {
    let mut report = Report::new("Changes", calendar);
    report.rows = rows;
    report
}

/// Someone who was found in the directory.
#[derive(Row)]
pub struct DirectoryPersonRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub full_name: Option<String>,
    #[row("Email address")]
    pub email: Option<String>,
}

pub fn people(calendar: &Calendar, found: Vec<DirectoryPerson>) -> Report<DirectoryPersonRow> {
    let mut report = Report::new("People in the directory", calendar);
    report.rows.extend(found.into_iter().map(|own| DirectoryPersonRow {
        username: own.username.to_string(),
        full_name: own.full_name.map(|name| name.to_string()),
        email: own.email.map(|email| email.to_string()),
    }));
    report
}
