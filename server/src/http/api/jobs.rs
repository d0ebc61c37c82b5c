//! The scheduler's calls.

use axum::Json;
use axum::extract::State;
use bursar_bank::directory::clusters;
use bursar_bank::workflows::admission::{Call, Reply};
use bursar_bank::{Error, Who, reports};
use bursar_domain::admission::{Answer, Decision, Mode};
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Amounts, Bearer, Body, Scheduler, amounts};
use super::job_body::JobBody;
use super::{Api, Problem};

#[derive(Serialize, ToSchema)]
pub struct Verdict {
    /// `run`, `defer` (it stays queued) or `refuse`. It is always `run` where the cluster warns or observes.
    #[schema(example = "run")]
    decision: String,
    /// A sentence or two for the user's terminal.
    reason: String,
    /// Whether the user should be shown the reason although the job runs.
    warning: bool,
    /// The decision that a cluster in enforce mode would get.
    enforced_decision: String,
    /// The account that pays, or would pay.
    account: Option<String>,
    /// The cost in each currency if the job runs for its whole time limit.
    #[schema(value_type = std::collections::BTreeMap<String, f64>)]
    cost: Amounts,
    /// The most money that would be billed to fund codes, for what no allocation covers.
    #[schema(value_type = std::collections::BTreeMap<String, f64>)]
    #[serde(skip_serializing_if = "Amounts::is_empty")]
    bill: Amounts,
    #[schema(value_type = std::collections::BTreeMap<String, f64>)]
    shortfall: Amounts,
    #[schema(format = DateTime)]
    funds_arrive_at: Option<String>,
    /// The longest time limit that the funds allow.
    fitting_time_limit_seconds: Option<i64>,
    /// The user's other accounts that could pay now.
    alternatives: Vec<String>,
    /// Whether the job must wait until its user has accepted the terms of use.
    awaits_terms: bool,
}

impl Verdict {
    fn new(decision: Decision, mode: Mode, answer: Answer) -> Self {
        let is_waived = decision != answer.decision;
        Self {
            decision: decision.to_string(),
            reason: if is_waived {
                format!(
                    "Bursar lets it pass, as this cluster does not enforce yet. Otherwise: {}",
                    answer.reason
                )
            } else {
                answer.reason
            },
            warning: (mode != Mode::Observe || !answer.bill.is_empty()) && (answer.is_warning || is_waived),
            bill: amounts(&answer.bill),
            enforced_decision: answer.decision.to_string(),
            account: answer.account,
            cost: amounts(&answer.cost),
            shortfall: amounts(&answer.shortfall),
            funds_arrive_at: answer.funds_arrive_at.map(|at| at.timestamp().to_string()),
            fitting_time_limit_seconds: answer.fitting_limit_seconds,
            alternatives: answer.alternatives,
            awaits_terms: answer.awaits_terms,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Settlement {
    /// `new`, `changed` or `repeated`; or `outdated` if Bursar already has a better record of the attempt.
    status: String,
    /// The attempt's total charge in each currency.
    #[schema(value_type = std::collections::BTreeMap<String, f64>)]
    charged: Amounts,
}

#[derive(Serialize, ToSchema)]
pub struct Quote {
    time_limit_seconds: i64,
    /// The cost at the time limit, in every currency for which the cluster has a rate.
    #[schema(value_type = std::collections::BTreeMap<String, f64>)]
    cost: Amounts,
    /// What a check would answer now, if a user is named.
    check: Option<Verdict>,
    /// A warning that the queue, QOS or GPU type may be misspelt, which would change the price.
    caveat: Option<String>,
}

fn verdict(api: &Api, scheduler: &Scheduler, reply: Reply) -> Result<Json<Verdict>, Problem> {
    match reply {
        Reply::Decided { decision, mode, mut answer } => {
            if answer.awaits_terms {
                answer.reason +=
                    &format!(" They are at {}", api.portal.public_url().terms_page(scheduler.centre()));
            }
            Ok(Json(Verdict::new(decision, mode, answer)))
        }
        Reply::Settled(_) => Err(Error::internal("a question was answered with a settlement").into()),
    }
}

/// Check a job at submission
///
/// This call needs `user` and `cores`. It reserves no funds, and refuses only a job that can never run.
#[utoipa::path(post, path = "/api/v1/jobs/check", tag = "scheduler", request_body = JobBody, responses((status = 200, description = "The decision", body = Verdict)))]
pub async fn check(
    State(api): State<Api>,
    scheduler: Scheduler,
    Body(job): Body<JobBody>,
) -> Result<Json<Verdict>, Problem> {
    verdict(
        &api,
        &scheduler,
        scheduler.call(Call::Check(job.submission()?, job.tasks()?.unwrap_or(1))).await?,
    )
}

/// Reserve funds when a job starts
///
/// This call needs `user`, `cores`, `job_id`, `submitted_at` and `started_at`. Repeating it reserves nothing
/// more.
#[utoipa::path(post, path = "/api/v1/jobs/hold", tag = "scheduler", request_body = JobBody, responses((status = 200, description = "The decision, once the reserved funds are saved", body = Verdict)))]
pub async fn hold(
    State(api): State<Api>,
    scheduler: Scheduler,
    Body(job): Body<JobBody>,
) -> Result<Json<Verdict>, Problem> {
    verdict(&api, &scheduler, scheduler.call(Call::Hold(job.start(api.bank().now())?)).await?)
}

/// Release a job's reserved funds, and charge what it used
///
/// This call needs what `hold` needs, with `ended_at` and `elapsed_seconds`. It never fails for lack of
/// funds, and repeating it charges nothing more.
#[utoipa::path(post, path = "/api/v1/jobs/settle", tag = "scheduler", request_body = JobBody, responses((status = 200, description = "The charge is saved", body = Settlement)))]
pub async fn settle(
    State(api): State<Api>,
    scheduler: Scheduler,
    Body(job): Body<JobBody>,
) -> Result<Json<Settlement>, Problem> {
    match scheduler.call(Call::Settle(job.report(api.bank().now())?)).await? {
        Reply::Settled(recorded) => {
            Ok(Json(Settlement { status: recorded.novelty.to_string(), charged: amounts(&recorded.charged) }))
        }
        Reply::Decided { .. } => Err(Error::internal("a settlement was answered with a decision").into()),
    }
}

/// Price a job
///
/// This call needs only `cores`, and takes a personal token or a cluster's. The price is for `started_at`, or else for now.
#[utoipa::path(post, path = "/api/v1/jobs/quote", tag = "scheduler", request_body = JobBody, responses((status = 200, description = "The price", body = Quote)))]
pub async fn quote(
    State(api): State<Api>,
    bearer: Bearer,
    body: Result<Body<JobBody>, Problem>,
) -> Result<Json<Quote>, Problem> {
    use bursar_bank::CredentialKind::{Login, Read, Scheduler, Write};
    let caller = bearer.of_kind(&[Read, Write, Scheduler, Login], "a personal token or a cluster's")?;
    let Body(job) = body?;
    let ((user, account), resources) = (job.user_and_account()?, job.resources()?);
    let read = api.bank().read(caller).await?;
    let cluster = match bearer.caller.who {
        Who::Scheduler(id) => clusters::by_id(&read, id).await?,
        _ => clusters::choose(&read, job.cluster.as_deref()).await?,
    };
    let estimate =
        reports::queue::estimate(&read, &cluster, user, account, resources, job.starts_at()?).await?;
    let check = estimate.answer.map(|answer| Verdict::new(answer.decision, Mode::Enforce, answer));
    Ok(Json(Quote {
        time_limit_seconds: estimate.time_limit_seconds,
        cost: amounts(&estimate.cost),
        check,
        caveat: estimate.caveat,
    }))
}
