//! Jobs as lines of a statement, listed singly or summed.

use bursar_domain::{Amount, Instant, Period, grouped};
use bursar_macros::use_case;
use sea_orm::FromQueryResult;

use crate::directory::accounts::Account;
use crate::directory::people;
use crate::store::db::Sql;
use crate::tables::paging::MAX_ROWS_IN_DOWNLOAD;
use crate::{Error, Read, Result};

#[derive(FromQueryResult)]
pub struct JobRecord {
    pub job_id: String,
    pub account: String,
    pub username: String,
    pub cluster: String,
    pub queue: Option<String>,
    pub state: Option<String>,
    pub submitted_at: Option<Instant>,
    pub started_at: Instant,
    pub charged: Amount,
}

#[derive(FromQueryResult)]
pub struct JobTotal {
    pub account: String,
    pub username: String,
    pub cluster: String,
    pub charged: Amount,
    pub runs: i64,
}

fn started_in(read: &Read, accounts: &[Account], period: Period) -> Sql {
    let query = sql!(
        "FROM runs r JOIN accounts a ON a.centre_id = r.centre_id AND a.id = r.account_id
         JOIN people p ON p.centre_id = r.centre_id AND p.id = r.person_id
         JOIN clusters c ON c.centre_id = r.centre_id AND c.id = r.cluster_id
         WHERE r.centre_id = ? AND r.started_at >= ? AND r.started_at < ?",
        read.centre.id,
        period.start,
        period.end
    );
    query
        .within(&read.scope().narrowed_to(accounts.iter().map(|account| account.id)), "r.account_id")
        .of_visible_users(read, "r.account_id", "r.person_id")
}

/// Lists the jobs that started in the period, in order of start, with charges in SU.
#[use_case]
pub async fn lines(
    read: &Read,
    accounts: &[Account],
    user: Option<&str>,
    period: Period,
) -> Result<Vec<JobRecord>> {
    let whose = match user {
        Some(username) => Some(sql!(
            "AND r.person_id = ?",
            people::by_username(read, username).await?.map(|person| person.id)
        )),
        None => None,
    };
    let columns = sql!(
        "SELECT r.job_id, a.name AS account, p.username, c.name AS cluster, r.queue, r.state, r.submitted_at, r.started_at, r.charged"
    );
    let query = columns
        .then(started_in(read, accounts, period))
        .then_some(whose)
        .then(sql!("LIMIT ?", MAX_ROWS_IN_DOWNLOAD + 1));
    let mut lines: Vec<JobRecord> = query.rows(read.db()).await?;
    if i64::try_from(lines.len()).unwrap_or(i64::MAX) > MAX_ROWS_IN_DOWNLOAD {
        return Err(Error::invalid(format!(
            "that is more than the limit of {} jobs; choose a shorter period",
            grouped(MAX_ROWS_IN_DOWNLOAD)
        )));
    }
    lines.sort_by(|one, other| (one.started_at, &one.job_id).cmp(&(other.started_at, &other.job_id)));
    Ok(lines)
}

/// Sums the jobs of the period by account, user and cluster, and sorts them in that order.
#[use_case]
pub async fn sums(read: &Read, accounts: &[Account], period: Period) -> Result<Vec<JobTotal>> {
    let columns = sql!(
        "SELECT a.name AS account, p.username, c.name AS cluster, CAST(SUM(r.charged) AS BIGINT) AS charged, COUNT(*) AS runs"
    );
    let mut sums: Vec<JobTotal> = columns
        .then(started_in(read, accounts, period))
        .then(sql!("GROUP BY 1, 2, 3"))
        .rows(read.db())
        .await?;
    sums.sort_by_cached_key(|sum| {
        [&sum.account, &sum.username, &sum.cluster].map(|name| name.to_lowercase())
    });
    Ok(sums)
}
