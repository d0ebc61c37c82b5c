//! One search over the projects, people and job ids that the actor may see.

use bursar_domain::Name;
use bursar_domain::access::Scope;
use bursar_macros::use_case;

use crate::reports::jobs::{self, JobQuery, JobRow};
use crate::store::db::Sql;
use crate::tables::paging::Window;
use crate::tables::table::{Link, Table};
use crate::tables::{Linked, Report, Row};
use crate::{Read, Result, key};

const MAX_HITS: i64 = 50;

pub struct Hits {
    pub projects: Table,
    pub people: Table,
    pub jobs: Table,
}

#[use_case]
pub async fn search(read: &Read, text: &str) -> Result<Hits> {
    let text = text.trim();
    Ok(Hits {
        projects: projects(read, text).await?,
        people: people(read, text).await?,
        jobs: jobs(read, text).await?,
    })
}

async fn jobs(read: &Read, id: &str) -> Result<Table> {
    let (query, window) = (
        JobQuery { job_id: Some(id), ..Default::default() },
        Window { order: None, rows: Some((0, MAX_HITS)) },
    );
    let mut report = jobs::jobs(read, &query, &window).await?.report;
    report.omit(key!(JobRow: run));
    Ok(report.table())
}

/// A project that a search has found.
#[derive(Row)]
struct ProjectHitRow {
    #[row("Project")]
    account: Linked,
    #[row("Title")]
    title: Option<String>,
}

async fn projects(read: &Read, text: &str) -> Result<Table> {
    let sought = Name::key_of(text);
    // SQLite folds the case of ASCII letters alone, so titles are matched here.
    let could_match =
        sql!("AND (a.name_key LIKE ? ESCAPE '!' OR p.title IS NOT NULL)", Sql::containing(text));
    let query = sql!(
        "SELECT a.name, p.title FROM accounts a LEFT JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id WHERE a.centre_id = ?",
        read.centre.id
    );
    let mut found: Vec<(String, Option<String>)> =
        query.then(could_match).within(&read.scope(), "a.id").values(read.db()).await?;
    found
        .retain(|(name, title)| title.iter().chain([name]).any(|text| text.to_lowercase().contains(&sought)));
    found.sort_by_cached_key(|(name, _)| (name.len(), Name::key_of(name)));
    let mut report = Report::new("Projects", read.calendar());
    for (_, (name, title)) in (0..MAX_HITS).zip(found) {
        report.rows.push(ProjectHitRow { account: Linked::project(&name), title });
    }
    Ok(report.table())
}

/// A person that a search has found, with one of their projects.
#[derive(Row)]
struct PersonHitRow {
    #[row("User")]
    user: Linked,
    #[row("Name")]
    name: Option<String>,
    #[row("Project")]
    account: Linked,
}

/// A person is found through the accounts that they belong to or have used.
async fn people(read: &Read, text: &str) -> Result<Table> {
    let (centre, scope) = (read.centre.id, read.scope());
    let matches = sql!(
        "(p.name_key LIKE ? ESCAPE '!' OR p.full_name_key LIKE ? ESCAPE '!')",
        Sql::containing(text),
        Sql::containing(text)
    );
    // In the whole centre it is quicker to begin with the people than with the accounts.
    let mut among = None;
    if scope == Scope::WholeCentre {
        let first = sql!("SELECT p.id FROM people p WHERE p.centre_id = ? AND", centre)
            .then(matches.clone())
            .then(sql!(
                "AND (EXISTS (SELECT 1 FROM members m WHERE m.centre_id = p.centre_id AND m.person_id = p.id)
             OR EXISTS (SELECT 1 FROM usage_months u WHERE u.centre_id = p.centre_id AND u.person_id = p.id))
             ORDER BY LENGTH(p.username), p.name_key LIMIT ?",
                MAX_HITS
            ));
        among = Some(sql!("AND person_id IN ?", Sql::ids(first.values::<i64>(read.db()).await?)));
    }
    let members = sql!(
        "SELECT a.id AS account_id, m.person_id FROM accounts a
         JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id WHERE a.centre_id = ?",
        centre
    )
    .then_some(among.clone());
    let users = sql!("UNION SELECT account_id, person_id FROM usage_months WHERE centre_id = ?", centre)
        .then_some(among);
    let query = sql!("SELECT p.username, p.full_name, a.name FROM (")
        .then(members.within(&scope, "a.id").of_visible_users(read, "a.id", "m.person_id"))
        .then(users.within(&scope, "account_id").of_visible_users(read, "account_id", "person_id"))
        .then(sql!(
            ") t JOIN people p ON p.centre_id = ? AND p.id = t.person_id
             JOIN accounts a ON a.centre_id = p.centre_id AND a.id = t.account_id
             WHERE",
            centre
        ))
        .then(matches)
        .then(sql!("ORDER BY LENGTH(p.username), p.name_key, a.name_key LIMIT ?", MAX_HITS));
    let mut report = Report::new("People", read.calendar());
    for (username, full_name, account) in query.values::<(String, Option<String>, String)>(read.db()).await? {
        let jobs = Link::Jobs { account: account.clone(), user: Some(username.clone()), days: None };
        report.rows.push(PersonHitRow {
            user: Linked::new(username, jobs),
            name: full_name,
            account: Linked::project(&account),
        });
    }
    Ok(report.table())
}
