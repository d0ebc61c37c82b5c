//! Holds and waived jobs, for people.

mod estimate;

use bursar_domain::priority::{Mark, Score};
use bursar_domain::{Amount, Currency, Instant};
use bursar_macros::use_case;

pub use estimate::{Estimate, estimate};

use crate::directory::accounts;
use crate::directory::clusters::Cluster;
use crate::tables::table::Kind::{Number, Prose, Text, Time};
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::workflows::admission::{self, QueueQuery, Queued};
use crate::workflows::scheduling::{Outlook, QueuePosition};
use crate::workflows::submissions::Submission;
use crate::{Read, Result, row};

/// The latest ten thousand that the actor may see, on some accounts or on all.
#[use_case]
pub async fn holds(read: &Read, accounts: Option<&[accounts::Account]>) -> Result<Table> {
    type Line = (String, String, String, String, Instant, Instant, bool, Currency, Amount);
    let scope = accounts
        .map_or(read.scope(), |accounts| read.scope().narrowed_to(accounts.iter().map(|account| account.id)));
    let query = sql!(
        "SELECT h.job_id, a.name, p.username, c.name, h.started_at, h.expires_at, h.is_lost, h.currency, h.amount FROM holds h
         JOIN accounts a ON a.centre_id = h.centre_id AND a.id = h.account_id
         JOIN people p ON p.centre_id = h.centre_id AND p.id = h.person_id
         JOIN clusters c ON c.centre_id = h.centre_id AND c.id = h.cluster_id WHERE h.centre_id = ?",
        read.centre.id
    );
    let mut table = Table::new(
        "Holds on jobs that have not reported an end",
        read.calendar(),
        [
            ("job_id", "Job", Kind::Text),
            ("amount", "Held", Kind::Number),
            ("currency", "Currency", Kind::Text),
            ("state", "State", Kind::Text),
            ("account", "Account", Kind::Text),
            ("user", "User", Kind::Text),
            ("cluster", "Cluster", Kind::Text),
            ("started_at", "Started", Kind::Time),
            ("expires_at", "Expires", Kind::Time),
        ],
    );
    let query = query
        .within(&scope, "h.account_id")
        .of_visible_users(read, "h.account_id", "h.person_id")
        .then(sql!("ORDER BY h.id DESC LIMIT 10000"));
    for (job, account, user, cluster, started_at, expires_at, is_lost, currency, amount) in
        query.values::<Line>(read.db()).await?
    {
        let state = if is_lost { "lost" } else { "held" };
        table.rows.push(row![
            job,
            Cell::amount(amount, &currency),
            currency.as_str(),
            state,
            Cell::project(&account),
            user,
            cluster,
            started_at,
            expires_at
        ]);
    }
    Ok(table)
}

/// The latest ten thousand jobs that enforcing would have stopped.
#[use_case]
pub async fn waived(read: &Read) -> Result<Table> {
    read.require_admin()?;
    let query = sql!(
        "SELECT w.job_id, c.name, w.username, w.started_at, w.decision, w.reason FROM waived_jobs w
         JOIN clusters c ON c.centre_id = w.centre_id AND c.id = w.cluster_id
         WHERE w.centre_id = ? ORDER BY w.started_at DESC LIMIT 10000",
        read.centre.id
    );
    let mut table = Table::new(
        "Jobs that enforcing would have stopped",
        read.calendar(),
        [
            ("job_id", "Job", Kind::Text),
            ("cluster", "Cluster", Kind::Text),
            ("user", "User", Kind::Text),
            ("started_at", "Started", Kind::Time),
            ("decision", "Would", Kind::Text),
            ("reason", "Why", Kind::Prose),
        ],
    );
    for (job, cluster, user, started_at, decision, reason) in
        query.values::<(String, String, String, Instant, String, String)>(read.db()).await?
    {
        table.rows.push(row![job, cluster, user, started_at, decision, reason]);
    }
    Ok(table)
}

#[use_case]
pub async fn waiting(read: &Read, query: &QueueQuery) -> Result<Table> {
    let columns = [
        ("job_id", "Job", Text),
        ("why", "Why it waits", Prose),
        ("user", "User", Text),
        ("account", "Account", Text),
        ("submitted_at", "Submitted", Time),
        ("cluster", "Cluster", Text),
        ("queue", "Queue", Text),
        ("shortfall", "Short by", Number),
        ("currency", "Currency", Text),
        ("funds_arrive_at", "Funds come", Time),
        ("fitting_time_limit_seconds", "Limit that would fit", Number),
        ("reported_at", "As of", Time),
    ];
    let mut table = Table::new("Waiting jobs", read.calendar(), columns);
    for job in admission::queued(read, query).await?.into_iter().filter(|job| job.started_at.is_none()) {
        let (obstacle, Submission { user, resources, .. }) = (job.obstacle.as_ref(), job.submission);
        let short = obstacle.and_then(|answer| answer.shortfall.first());
        table.rows.push(row![
            job.job_id,
            job.why,
            user.as_str(),
            Cell::project(&job.account),
            job.submitted_at,
            job.cluster.name,
            resources.queue,
            short.map(|(currency, amount)| Cell::amount(*amount, currency)),
            short.map(|(currency, _)| currency.as_str()),
            obstacle.and_then(|answer| answer.funds_arrive_at),
            obstacle
                .map_or(
                    job.outlook.hindrance.and_then(|hindrance| hindrance.fitting_limit_seconds),
                    |answer| answer.fitting_limit_seconds
                )
                .map(Value::Seconds),
            job.cluster.synced_at,
        ]);
    }
    Ok(table)
}

/// The waiting jobs of one cluster that the actor may see, in the order in which they should start.
#[use_case]
pub async fn queue(read: &Read, cluster: &Cluster) -> Result<Table> {
    let columns = [
        ("job_id", "Job", Text),
        ("place", "Place", Number),
        ("out_of", "Of", Number),
        ("user", "User", Text),
        ("account", "Account", Text),
        ("cores", "Cores", Number),
        ("score", "Score", Number),
        ("waiting", "Waiting", Number),
        ("share", "Share", Number),
        ("bonus", "Large", Number),
        ("plan", "Plan", Number),
        ("mark", "Mark", Text),
        ("usual_wait_seconds", "Usual wait", Number),
        ("why", "Why it waits", Prose),
    ];
    let mut jobs = admission::queued_on(read, Some(cluster.id), &QueueQuery::default()).await?;
    jobs.retain(|job| job.started_at.is_none());
    jobs.sort_by_key(|job| job.outlook.place.as_ref().map(|place| place.number));
    let all = jobs.first().and_then(|job| job.outlook.place.as_ref()).map_or(jobs.len(), |place| place.of);
    let caption = if all > jobs.len() {
        format!("{} of the {all} waiting jobs", jobs.len())
    } else {
        "Waiting jobs".into()
    };
    let mut table = Table::new(caption, read.calendar(), columns);
    for Queued {
        job_id, account, submission, why, outlook: Outlook { place, usual_wait_seconds, .. }, ..
    } in jobs
    {
        let part =
            |points: fn(Score) -> i64| place.as_ref().map(|place| Score::as_share(points(place.score)));
        table.rows.push(row![
            job_id,
            place.as_ref().map(|place| place.number),
            place.as_ref().map(|place| place.of),
            submission.user.as_str(),
            Cell::project(&account),
            submission.resources.cores,
            part(Score::total),
            part(|score| score.waiting),
            part(|score| score.share),
            part(|score| score.bonus),
            part(|score| score.plan),
            place
                .as_ref()
                .filter(|place| place.mark != Mark::Normal)
                .map(|QueuePosition { mark, .. }| mark.to_string()),
            usual_wait_seconds.map(Value::Seconds),
            why,
        ]);
    }
    Ok(table)
}
