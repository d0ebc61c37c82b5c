//! Lists of runs, for people.

mod detail;
mod lines;

use bursar_domain::{Amount, Currency, Run, RunId, grouped};
use bursar_macros::{boxed, use_case};
use sea_orm::FromQueryResult;

pub use detail::{JobDetail, detail, find, refunds};
pub use lines::{JobRecord, JobTotal, lines, sums};

use crate::reports::stats::{self, Selection};
use crate::store::db::Sql;
use crate::tables::paging::{self, MAX_ROWS_IN_DOWNLOAD, Paged, SortedColumn, Window};
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::{Error, Read, Result, row};

const COLUMNS: [SortedColumn; 12] = [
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
    ("run", "Run", Kind::Number, "r.id"),
];

#[derive(Debug, Clone, Default)]
pub struct JobQuery<'a> {
    pub selection: Selection,
    /// As displayed or raw.
    pub job_id: Option<&'a str>,
    pub run: Option<RunId>,
}

pub struct Jobs {
    pub paged: Paged,
    /// Of all that match, whatever the window.
    pub charged: Amount,
}

/// By default the latest come first.
#[use_case]
pub async fn jobs(read: &Read, query: &JobQuery<'_>, window: &Window) -> Result<Jobs> {
    let (centre, window) = (read.centre.id, window.by_default("started_at", true));
    let by_id = |id: &str| {
        let either = "AND id IN (SELECT id FROM runs WHERE centre_id = ? AND job_id = ?
            UNION SELECT id FROM runs WHERE centre_id = ? AND raw_job_id = ?)";
        sql!(either, centre, id, centre, id)
    };
    let among = query.run.map(|run| sql!("AND id = ?", run)).or(query.job_id.map(by_id));
    let found = stats::find_runs(read, &query.selection, among, &window).await?;
    if !found.is_cut && found.count > MAX_ROWS_IN_DOWNLOAD {
        return Err(Error::invalid(format!(
            "at most {} jobs are downloaded, or sorted by a text; narrow the search",
            grouped(MAX_ROWS_IN_DOWNLOAD)
        )));
    }
    let rest = Window { rows: window.rows.filter(|_| !found.is_cut), ..window };
    let listed = sql!("WHERE r.centre_id = ? AND r.id IN ?", centre, Sql::ids(found.ids));
    let table = tabulate(read, listed.then(rest.clause(&COLUMNS, "r.id", 0)?)).await?;
    Ok(Jobs { paged: Paged { table, count: found.count }, charged: found.charged })
}

/// Of runs that the actor may see.
#[boxed]
pub(crate) async fn list_of(read: &Read, ids: Vec<RunId>) -> Result<Table> {
    tabulate(read, sql!("WHERE r.centre_id = ? AND r.id IN ?", read.centre.id, Sql::ids(ids))).await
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
    let mut table = paging::empty_table(read, "Jobs", &COLUMNS);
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
            id.0,
        ]);
    }
    Ok(table)
}
