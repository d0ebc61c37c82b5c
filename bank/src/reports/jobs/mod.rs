//! The list of finished jobs, with one row for each attempt.

mod detail;
mod lines;
mod refunds;

use bursar_domain::{Amount, GpuCounts, GpuType, Instant, Run, RunId, Share, grouped};
use bursar_macros::{boxed, use_case};
use sea_orm::FromQueryResult;

pub use detail::{JobDetail, detail, find};
pub use lines::{JobRecord, JobTotal, lines, sums};
pub use refunds::{RefundRow, refunds};

use crate::reports::stats::{self, Selection};
use crate::store::db::Sql;
use crate::tables::paging::{MAX_ROWS_IN_DOWNLOAD, Window};
use crate::tables::table::Link;
use crate::tables::{Linked, Quantity, Report, Row, Seconds};
use crate::{Error, Read, Result, key};

/// One attempt of a job that has ended.
#[derive(Row)]
pub struct JobRow {
    #[row("Job", sort = "LENGTH(r.job_id) {order}, r.job_id")]
    pub job_id: Linked,
    /// The cost of the attempt, in SU.
    #[row("Used", sort = "r.charged")]
    pub charged: Quantity,
    #[row("User", person, sort = "p.name_key")]
    pub user: String,
    #[row("Started", sort = "r.started_at")]
    pub started_at: Instant,
    #[row("Ran for", sort = "r.elapsed_seconds")]
    pub elapsed_seconds: Seconds,
    #[row("Cores", sort = "r.cores")]
    pub cores: i64,
    #[row("GPUs", sort = "r.gpus")]
    pub gpus: i64,
    #[row("Account", sort = "a.name_key")]
    pub account: Linked,
    #[row("Queue", sort = "COALESCE(r.queue, '')")]
    pub queue: Option<String>,
    /// This is the scheduler's own word for how the job ended.
    #[row("State", sort = "COALESCE(r.state, '')")]
    pub state: Option<String>,
    #[row("Name", sort = "COALESCE(r.job_name, '')")]
    pub name: Option<String>,
    /// Bursar gives each attempt of a job this number.
    #[row("Attempt", sort = "r.id")]
    pub run: i64,
    /// The types of the GPUs, like `a100=2, h100=1`. This is null if none is known.
    #[row("GPU types", sort = "r.gpu_types {order}, COALESCE(r.queue_gpu_type, '')")]
    pub gpu_types: Option<GpuCounts>,
    /// How busy the GPUs were on average. It is 0 if they are known never to have been used.
    #[row(
        "GPU use",
        sort = "COALESCE(r.gpu_use_permille, CASE WHEN r.idle_gpus = r.gpus THEN 0 ELSE -1 END)"
    )]
    pub gpu_use_percent: Option<Share>,
    /// The peak of memory, as a share of what was allocated.
    #[row("Memory use", sort = "COALESCE(r.memory_used_mib * 1000 / NULLIF(r.memory_mib, 0), -1)")]
    pub memory_use_percent: Option<Share>,
}

#[derive(Debug, Clone, Default)]
pub struct JobQuery<'a> {
    pub selection: Selection,
    /// This matches either the displayed job id or the scheduler's raw one.
    pub job_id: Option<&'a str>,
    pub run: Option<RunId>,
}

pub struct Jobs {
    pub report: Report<JobRow>,
    /// The total for all matching jobs, including those on other pages.
    pub charged: Amount,
}

/// Lists the matching jobs, by default the latest first.
#[use_case]
pub async fn jobs(read: &Read, query: &JobQuery<'_>, window: &Window) -> Result<Jobs> {
    let (centre, window) = (read.centre.id, window.by_default(key!(JobRow: started_at), true));
    let by_id = |id: &str| {
        let either = "AND id IN (SELECT id FROM runs WHERE centre_id = ? AND job_id = ?
            UNION SELECT id FROM runs WHERE centre_id = ? AND raw_job_id = ?)";
        sql!(either, centre, id, centre, id)
    };
    let among = query.run.map(|run| sql!("AND id = ?", run)).or(query.job_id.map(by_id));
    let found = stats::find_runs(read, &query.selection, among, &window).await?;
    if !found.is_cut && found.count > MAX_ROWS_IN_DOWNLOAD {
        return Err(Error::invalid(format!(
            "you can download at most {} jobs, or sort that many by a text column; narrow the search",
            grouped(MAX_ROWS_IN_DOWNLOAD)
        )));
    }
    let rest = Window { rows: window.rows.filter(|_| !found.is_cut), ..window };
    let listed = sql!("WHERE r.centre_id = ? AND r.id IN ?", centre, Sql::ids(found.ids));
    let report = tabulate(read, listed.then(rest.clause(JobRow::TYPE, "r.id", 0)?)).await?;
    Ok(Jobs { report: report.page_of(found.count), charged: found.charged })
}

/// Lists these attempts. The caller must have checked that the actor may see them.
#[boxed]
pub(crate) async fn list_of(read: &Read, ids: Vec<RunId>) -> Result<Report<JobRow>> {
    tabulate(read, sql!("WHERE r.centre_id = ? AND r.id IN ?", read.centre.id, Sql::ids(ids))).await
}

async fn tabulate(read: &Read, filter_and_order: Sql) -> Result<Report<JobRow>> {
    #[derive(FromQueryResult)]
    struct Record {
        id: RunId,
        account: String,
        username: String,
        charged: Amount,
        queue_gpu_type: Option<GpuType>,
        #[sea_orm(nested)]
        run: Run,
    }
    let query = sql!(
        "SELECT r.*, a.name AS account, p.username FROM runs r
         JOIN accounts a ON a.centre_id = r.centre_id AND a.id = r.account_id
         JOIN people p ON p.centre_id = r.centre_id AND p.id = r.person_id"
    );
    let mut report = Report::new("Jobs", read.calendar());
    for Record { id, account, username, charged, queue_gpu_type, run } in
        query.then(filter_and_order).rows(read.db()).await?
    {
        let gpu_types = run.gpu_types.completed(run.gpus, queue_gpu_type.as_ref());
        report.rows.push(JobRow {
            gpu_types: Some(gpu_types).filter(|all| all.types().next().is_some()),
            gpu_use_percent: run.gpu_use(),
            memory_use_percent: run.memory_use(),
            job_id: Linked::new(run.job_id, Link::Job(id)),
            charged: Quantity::su(charged),
            user: username,
            started_at: run.started_at,
            elapsed_seconds: Seconds(run.elapsed_seconds),
            cores: run.cores,
            gpus: run.gpus,
            account: Linked::project(&account),
            queue: run.queue,
            state: run.state,
            name: run.job_name,
            run: id.0,
        });
    }
    Ok(report)
}
