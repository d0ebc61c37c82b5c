//! Lists of runs, for people.

use bursar_domain::{Amount, Currency, Name, Run, RunId, grouped};
use sea_orm::FromQueryResult;

use crate::accounts::Account;
use crate::db::Sql;
use crate::table::{Cell, Kind, Link, Table, Value};
use crate::{Error, Read, Result, row};

pub const MOST_JOBS_IN_DOWNLOAD: i64 = 200_000;

/// Each column's key, title and kind, and what it is sorted by.
const COLUMNS: [(&str, &str, Kind, &str); 11] = [
    ("job_id", "Job", Kind::Text, "LENGTH(r.job_id) {order}, r.job_id"),
    ("charged", "Cost", Kind::Number, "r.charged"),
    ("user", "User", Kind::Text, "p.name_key"),
    ("started_at", "Started", Kind::Time, "r.started_at"),
    ("elapsed_seconds", "Ran for", Kind::Number, "r.elapsed_seconds"),
    ("cores", "Cores", Kind::Number, "r.cores"),
    ("gpus", "GPUs", Kind::Number, "r.gpus"),
    ("account", "Account", Kind::Text, "a.name_key"),
    ("queue", "Queue", Kind::Text, "COALESCE(r.queue, '')"),
    ("state", "State", Kind::Text, "COALESCE(r.state, '')"),
    ("name", "Name", Kind::Text, "COALESCE(r.job_name, '')"),
];

#[derive(Debug, Clone, Default)]
pub struct JobQuery<'a> {
    pub user: Option<&'a str>,
    pub from: Option<&'a str>,
    pub through: Option<&'a str>,
    /// A column's key, and whether it descends. By default the latest come first.
    pub order: Option<(&'a str, bool)>,
    /// The first row and the number of rows. `None` is all, for a download.
    pub window: Option<(i64, i64)>,
}

pub struct Jobs {
    pub table: Table,
    /// Of all that match, whatever the window.
    pub count: i64,
    pub charged: Amount,
}

pub async fn jobs(read: &Read, accounts: &[Account], query: &JobQuery<'_>) -> Result<Jobs> {
    let period = read.days(query.from, query.through)?;
    let by_user = |user: &str| {
        let person = "AND r.person_id = (SELECT id FROM people WHERE centre_id = ? AND name_key = ?)";
        sql!(person, read.centre.id, Name::key_of(user))
    };
    let filter = sql!(
        "WHERE r.centre_id = ? AND r.started_at >= ? AND r.started_at < ?",
        read.centre.id,
        period.start,
        period.end
    );
    let scope = read.scope().narrowed_to(accounts.iter().map(|account| account.id));
    let filter = filter.within(&scope, "r.account_id").then_some(query.user.map(by_user));
    let totals =
        sql!("SELECT COUNT(*), CAST(COALESCE(SUM(r.charged), 0) AS BIGINT) FROM runs r").then(filter.clone());
    let (count, charged) = totals.first(read.db()).await?.unwrap_or_default();
    if query.window.is_none() && count > MOST_JOBS_IN_DOWNLOAD {
        let limit = grouped(MOST_JOBS_IN_DOWNLOAD);
        return Err(Error::invalid(format!(
            "a download holds at most {limit} jobs; choose a shorter period"
        )));
    }
    let (key, descending) = query.order.unwrap_or(("started_at", true));
    let column =
        COLUMNS.iter().find(|column| column.0 == key).ok_or_else(|| Error::no_such("column", key))?;
    let order = format!("ORDER BY {} {{order}}, r.id {{order}}", column.3);
    let order = order.replace("{order}", if descending { "DESC" } else { "ASC" });
    let (first, most) = query.window.unwrap_or((0, MOST_JOBS_IN_DOWNLOAD));
    let table = tabulate(read, filter.then(sql!(order)).then(sql!("LIMIT ? OFFSET ?", most, first))).await?;
    Ok(Jobs { table, count, charged })
}

/// The runs in the actor's scope that have the id, as displayed or raw.
pub(crate) async fn with_id(read: &Read, id: &str) -> Result<Table> {
    let centre = read.centre.id;
    let filter = sql!(
        "WHERE r.centre_id = ? AND r.id IN (SELECT id FROM runs WHERE centre_id = ? AND job_id = ?
         UNION SELECT id FROM runs WHERE centre_id = ? AND raw_job_id = ?)",
        centre,
        centre,
        id,
        centre,
        id
    );
    tabulate(
        read,
        filter.within(&read.scope(), "r.account_id").then(sql!("ORDER BY r.started_at DESC LIMIT 50")),
    )
    .await
}

async fn tabulate(read: &Read, filter_and_order: Sql) -> Result<Table> {
    #[derive(FromQueryResult)]
    struct Row {
        id: RunId,
        account: String,
        username: String,
        charged: Amount,
        #[sea_orm(nested)]
        run: Run,
    }
    let query = sql!(
        "SELECT r.*, a.name AS account, p.username FROM runs r
         JOIN accounts a ON a.centre_id = r.centre_id AND a.id = r.account_id
         JOIN people p ON p.centre_id = r.centre_id AND p.id = r.person_id"
    );
    let mut table =
        Table::new("Jobs", read.calendar(), COLUMNS.map(|(key, title, kind, _)| (key, title, kind)));
    for Row { id, account, username, charged, run } in query.then(filter_and_order).rows(read.db()).await? {
        table.rows.push(row![
            Cell::from(run.job_id).leading_to(Link::Job(id)),
            Cell::amount(charged, &Currency::su()),
            username,
            run.started_at,
            Value::Seconds(run.elapsed_seconds),
            run.cores,
            run.gpus,
            Cell::project(&account),
            run.queue,
            run.state,
            run.job_name,
        ]);
    }
    Ok(table)
}
