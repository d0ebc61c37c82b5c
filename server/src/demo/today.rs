//! What is going on in the demo just now: running and waiting jobs, reservations, a lost hold, a refund, a transfer and tokens.

use bursar_bank::books::funding::{self, Movement, Side};
use bursar_bank::books::runs;
use bursar_bank::directory::clusters::scheduler_reports::{Check, CheckResult};
use bursar_bank::directory::credentials::{self, Owner, TokenRequest};
use bursar_bank::directory::{accounts, clusters, projects};
use bursar_bank::workflows::admission::{self, Call, SchedulerReport, Start};
use bursar_bank::workflows::reservations::{self, ReservationRequest};
use bursar_bank::workflows::scheduling::{self, ReportedQueue};
use bursar_bank::workflows::submissions::{QueuedJob, Resources, Submission};
use bursar_bank::{Bank, Caller, CredentialKind, Result, Write, reports};
use bursar_domain::priority::Mark;
use bursar_domain::{Amount, Currency, Period};
use jiff::ToSpan;

/// Each running job has its cluster, user, account and cores, its limit in hours, and how many minutes ago it
/// started.
const RUNNING: [(&str, &str, &str, i64, i64, i64); 6] = [
    ("aurora", "emil", "optics", 64, 12, 95),
    ("aurora", "bo", "optics", 32, 8, 20),
    ("aurora", "kofi", "climate-hi", 128, 24, 310),
    ("aurora", "zoe", "genomes", 8, 4, 45),
    // This job's end was never reported.
    ("aurora", "hana", "lensing", 16, 2, 1_500),
    // The cluster only warns, and this account has no funds.
    ("testbed", "lena", "catalysis", 32, 4, 60),
];

/// This account's waiting job is an array that could cost more than it has.
const ARRAY_ACCOUNT: &str = "turbulence";
const ARRAY_TASKS: i64 = 500;

/// Each waiting job has its user, account and cores, its limit in hours, the hours it has waited, its mark,
/// and Slurm's reason.
const WAITING: [(&str, &str, i64, i64, i64, Mark, &str); 8] = [
    ("bo", "bo", 128, 24, 1, Mark::Normal, "Slurm's limit for the account is about to be raised."),
    ("bo", "optics", 32, 8, 5, Mark::Normal, "Jobs of higher priority are ahead of it."),
    ("emil", "optics", 256, 12, 30, Mark::Normal, "It is waiting for enough free nodes."),
    ("emil", "optics", 8, 2, 2, Mark::High, "Jobs of higher priority are ahead of it."),
    ("zoe", "genomes", 16, 72, 3, Mark::Normal, "Nodes that it needs are reserved or down."),
    ("kofi", "climate-hi", 64, 4, 0, Mark::Normal, "It is next, and is waiting for enough free nodes."),
    // This job costs more than the student's cap will ever allow.
    ("tove", "phys410", 512, 72, 6, Mark::Normal, "It is held."),
    ("jun", ARRAY_ACCOUNT, 128, 24, 0, Mark::Normal, "Jobs of higher priority are ahead of it."),
];

const CHECKS: [(&str, CheckResult, &str); 4] = [
    ("Limits", CheckResult::Ok, "Slurm enforces the limits that Bursar sets."),
    ("Submit check", CheckResult::Ok, "Slurm asks Bursar about each new job."),
    ("Prolog", CheckResult::Ok, "The prolog reserves funds when a job starts."),
    (
        "Threads",
        CheckResult::Note,
        "Some nodes have several threads for each core. Slurm counts each thread as a CPU, so Bursar charges each as a core.",
    ),
];

async fn plan_ahead(write: &Write) -> Result<()> {
    let (aurora, testbed) = (clusters::find(write, "aurora").await?, clusters::find(write, "testbed").await?);
    let hours = |days_on: i64, from: i64, until: i64| {
        let midnight = write.calendar().start_of(write.today().saturating_add(days_on.days()));
        Period { start: midnight.plus_seconds(from * 3600), end: midnight.plus_seconds(until * 3600) }
    };
    scheduling::add_maintenance(write, &aurora, hours(12, 8, 17), &"An upgrade of the file system".parse()?)
        .await?;
    let wishes = [
        ("optics", "A workshop for new students", hours(3, 13, 16), vec![(aurora.clone(), 32)]),
        ("genomes", "A run coupled across both machines", hours(5, 9, 11), vec![(aurora, 64), (testbed, 16)]),
    ];
    for (account, purpose, period, parts) in wishes {
        let queue = (parts.len() == 1).then(|| "batch".parse()).transpose()?;
        reservations::request(
            write,
            &accounts::find(write, account).await?,
            ReservationRequest { period, parts, purpose: purpose.parse()?, queue },
        )
        .await?;
    }
    reservations::approve(write, "1", true).await
}

pub async fn report_queue(bank: &Bank, caller: &Caller) -> Result<()> {
    let (read, mut jobs) = (bank.read(caller).await?, ReportedQueue::default());
    for (id, (user, account, cores, hours, waited_hours, mark, reason)) in (4_200_010..).zip(WAITING) {
        let resources = Resources {
            queue: Some("batch".into()),
            cores,
            time_limit_seconds: Some(hours * 3600),
            ..Default::default()
        };
        let submission = Submission { user: user.parse()?, account: Some(account.parse()?), resources };
        let submitted_at = read.now().plus_seconds(-waited_hours * 3600 - cores * 7);
        let is_array = account == ARRAY_ACCOUNT;
        jobs.push(QueuedJob {
            job_id: if is_array { format!("{id}_[1-{ARRAY_TASKS}]") } else { format!("{id}") },
            raw_job_id: None,
            submission,
            tasks: if is_array { ARRAY_TASKS } else { 1 },
            submitted_at,
            started_at: None,
            eligible_at: None,
            is_blocked: false,
            is_held_for_funds: false,
            mark,
            reason: Some(reason.into()),
        });
    }
    let check = |(subject, result, detail): (&str, _, &str)| Check {
        subject: subject.into(),
        result,
        detail: detail.into(),
    };
    let report = SchedulerReport {
        queue: Some(jobs),
        // The site made folding itself, and its own account texts has a former name of the project corpora.
        accounts: Some(["root", "operations", "folding", "texts"].map(String::from).into()),
        checks: Some(CHECKS.map(check).into()),
        places_reservations: true,
    };
    admission::sync(&read, clusters::find(&read, "aurora").await?.id, report).await?.save(bank, caller).await
}

pub async fn happen(write: &Write, job_to_refund: &str) -> Result<()> {
    for (id, (cluster, user, account, cores, hours, minutes_ago)) in (4_200_000..).zip(RUNNING) {
        let started_at = write.now().plus_seconds(-60 * minutes_ago);
        let resources = Resources {
            queue: Some("batch".into()),
            cores,
            time_limit_seconds: Some(hours * 3600),
            ..Default::default()
        };
        let start = Start {
            submission: Submission { user: user.parse()?, account: Some(account.parse()?), resources },
            job_id: format!("{id}"),
            raw_job_id: None,
            submitted_at: started_at,
            attempt: None,
            started_at,
            suspended_seconds: 0,
        };
        admission::decide(write, clusters::find(write, cluster).await?.id, &[Call::Hold(start)])
            .await?
            .remove(0)?;
    }
    plan_ahead(write).await?;
    projects::set_brake(write, &accounts::find(write, "optics").await?, Some(3)).await?;
    runs::refund(
        write,
        reports::jobs::find(write, Some("aurora"), job_to_refund).await?,
        None,
        None,
        &"A node failed under it".parse()?,
    )
    .await?;
    for kind in [CredentialKind::Scheduler, CredentialKind::Login] {
        let (cluster, label) = (clusters::find(write, "aurora").await?, Some("Sample token".parse()?));
        credentials::create_token(
            write,
            TokenRequest { owner: Owner::Cluster(&cluster), kind, label, days: None },
        )
        .await?;
    }
    let [from, to] = [accounts::find(write, "physics").await?, accounts::find(write, "lensing").await?];
    let [from, to] = [&from, &to].map(|account| Some(Side { account, allocation: None }));
    let reason = "For the data release".parse()?;
    funding::move_funds(
        write,
        Movement { from, to, amount: Amount::from_units(5_000), currency: Currency::su(), reason },
    )
    .await
}
