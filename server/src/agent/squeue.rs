//! The jobs that Slurm has waiting or running.

use bursar_bank::Result;
use bursar_domain::priority::Mark;
use bursar_domain::{Instant, Name};
use bursar_joblog::{Tres, duration_seconds};

use super::note::{AdminComment, Note};
use super::slurm;
use crate::http::api::job_body::{Id, JobBody, gpu_types_of};

const FIELDS: [&str; 20] = [
    "JobID",
    "JobArrayID",
    "HetJobID",
    "State",
    "UserName",
    "Account",
    "Partition",
    "QOS",
    "SubmitTime",
    "StartTime",
    "TimeLimit",
    "TimeUsed",
    "tres-alloc",
    "Reason",
    "EligibleTime",
    "Reservation",
    "PriorityLong",
    "Requeue",
    "admin_comment",
    "Comment",
];

/// A job whose reason begins with one of these waits only for free nodes or for funds.
const WAITS_FOR_ROOM: [&str; 8] = [
    "None",
    "Priority",
    "Resources",
    "ReqNodeNotAvail",
    "Reservation",
    "Nodes required",
    BEHIND_LIMIT,
    BEHIND_GPU_LIMIT,
];
const BEHIND_LIMIT: &str = "AssocGrpBillingMinutes";
const BEHIND_GPU_LIMIT: &str = "AssocGrpGRESMinutes";
/// `squeue` shows a flag of the state in place of the state. A job with one of these is waiting.
const WAITING: [&str; 6] =
    ["PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"];
const ENDED: [&str; 3] = ["COMPLETING", "REVOKED", "STAGE_OUT"];

pub struct Job {
    pub number: u64,
    /// This is the id that users see. For the last task of an array, the job's number would mean the whole
    /// array.
    pub id: String,
    /// This is the job's own number, or the one that all the parts of a heterogeneous job share.
    pub leader: u64,
    pub body: JobBody,
    pub admin_comment: AdminComment,
    pub may_requeue: bool,
    /// Someone has held the job, and it may have been Bursar.
    pub is_held: bool,
    /// Slurm says that its limit on minutes keeps the job waiting.
    pub is_behind_limit: bool,
}

impl Job {
    pub fn is_waiting(&self) -> bool {
        self.body.started_at.is_none()
    }

    /// Returns what `scontrol` must be given to change this job and no other. A range of tasks that `squeue` has cut
    /// short can be named only as the whole array.
    pub fn target(&self) -> String {
        match self.id.split_once('%') {
            _ if self.id.contains("...") => self.number.to_string(),
            Some((tasks, _)) => format!("{tasks}]"),
            None => self.id.clone(),
        }
    }

    /// Returns the job's account as Slurm keeps it, in lower case.
    pub fn account(&self) -> String {
        self.body.account.as_deref().unwrap_or_default().to_lowercase()
    }
}

pub async fn one(number: u64) -> Result<Option<Job>> {
    Ok(read(&[format!("--jobs={number}")]).await?.into_iter().find(|job| job.number == number))
}

/// Reads the jobs that pass some of `squeue`'s filters. It is given no `--states`, which leaves out any job whose
/// state has a flag.
pub async fn read(filters: &[String]) -> Result<Vec<Job>> {
    let delimiter = slurm::delimiter()?;
    let format = format!("--Format={}", FIELDS.map(|field| format!("{field}:{delimiter}")).join(","));
    // Of jobs from the same second, Bursar puts the one that is listed first in front. Unsorted, that can be the newest.
    let flags = ["--noheader", "--all", "--local", "--sort=i", &format];
    let arguments = flags.into_iter().chain(filters.iter().map(String::as_str));
    let text = slurm::run("squeue", Vec::from_iter(arguments)).await?;
    // A comment may have line breaks, so rows are told apart by counting.
    let mut cells = text.split(&delimiter).map(str::trim);
    let rows = std::iter::from_fn(|| {
        Some(Vec::from_iter(cells.by_ref().take(FIELDS.len()))).filter(|row| !row.is_empty())
    });
    Ok(rows.filter_map(|row| job(&row)).collect())
}

fn job(cells: &[&str]) -> Option<Job> {
    let [
        number,
        id,
        leader,
        state,
        user,
        account,
        partition,
        qos,
        submit,
        start,
        limit,
        used,
        tres,
        reason,
        eligible,
        reservation,
        priority,
        requeue,
        admin_comment,
        comment,
    ] = cells[..]
    else {
        return None;
    };
    if ENDED.contains(&state) {
        return None;
    }
    let (number, tres, time) = (number.parse().ok()?, Tres::parse(tres).ok()?, |text: &str| {
        Instant::from_unix(text.parse().ok()?).ok()
    });
    let named = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty() && text != "(null)");
    let started_at = time(start).filter(|_| !WAITING.contains(&state));
    let (admin_comment, is_held_by_user) =
        (AdminComment::parse(&named(admin_comment).unwrap_or_default()), reason == "JobHeldUser");
    let is_held_by_user = is_held_by_user && admin_comment.note != Some(Note::AtSubmission);
    let is_held_for_funds =
        priority == "0" && !is_held_by_user && admin_comment.note.as_ref().is_some_and(Note::is_hold);
    let body = JobBody {
        job_id: Some(Id::Text(id.to_owned())),
        raw_job_id: Some(Id::Number(number)),
        user: named(user),
        account: named(account),
        queue: named(partition)
            .filter(|all| all.parse::<Name>().is_ok())
            .or_else(|| named(partition.split(',').next()?)),
        qos: named(qos),
        submitted_at: Some(time(submit)?.timestamp().to_string()),
        started_at: started_at.map(|at| at.timestamp().to_string()),
        suspended_seconds: started_at
            .zip(duration_seconds(used).ok())
            .map(|(at, used)| super::now().seconds_since(at) - used)
            .filter(|seconds| *seconds >= 60),
        time_limit_seconds: duration_seconds(limit).ok().filter(|seconds| *seconds > 0),
        cores: tres.cores?,
        gpus: Some(tres.gpus),
        gpu_types: gpu_types_of(&tres.gpu_types),
        nodes: tres.nodes,
        memory_mib: tres.memory_mib,
        billing: tres.billing,
        reason: match state {
            _ if started_at.is_none() && is_held_for_funds => {
                Some("It was held for funds, and will be released in its turn.".into())
            }
            _ if started_at.is_none() => Some(in_words(reason)),
            "SUSPENDED" | "STOPPED" => Some("It is suspended, which costs nothing.".into()),
            _ => None,
        },
        blocked: (!is_held_for_funds && !WAITS_FOR_ROOM.iter().any(|start| reason.starts_with(start)))
            .then_some(true),
        held_for_funds: is_held_for_funds.then_some(true),
        eligible_at: time(eligible).map(|at| at.timestamp().to_string()),
        mark: comment.parse::<Mark>().ok().map(|mark| mark.to_string()),
        reservation: named(reservation),
        ..JobBody::default()
    };
    Some(Job {
        number,
        id: id.to_owned(),
        leader: leader.parse().unwrap_or(number),
        body,
        admin_comment,
        may_requeue: requeue != "0",
        is_held: priority == "0",
        is_behind_limit: [BEHIND_LIMIT, BEHIND_GPU_LIMIT].contains(&reason),
    })
}

fn in_words(reason: &str) -> String {
    let sentence = match reason {
        "None" => "Slurm has not looked at it yet.",
        "Priority" => "Jobs of higher priority are ahead of it.",
        "Resources" => "It is next, and is waiting for enough free nodes.",
        "Reservation" => "Its reservation has not begun.",
        _ if reason.starts_with("ReqNodeNotAvail") => "Nodes that it needs are reserved or down.",
        "Dependency" => "It is waiting for another job.",
        "DependencyNeverSatisfied" => "The job that it depends on has failed, so it will never start.",
        "BeginTime" => "Its earliest start has not come yet.",
        "JobHeldUser" => "Its user has put it on hold.",
        "JobHeldAdmin" => "An admin has put it on hold.",
        "JobArrayTaskLimit" => "As many tasks of its array are running as it allows.",
        "PartitionTimeLimit" => "Its time limit is longer than its queue allows.",
        "job requeued in held state" | "launch failed requeued held" => "It was requeued, and is on hold.",
        BEHIND_LIMIT | BEHIND_GPU_LIMIT => {
            "Slurm's limit for the account is about to be raised. If it goes on waiting, the whole nodes that it would get cost more than is left."
        }
        _ => return format!("Slurm gives the reason {reason}."),
    };
    sentence.into()
}
