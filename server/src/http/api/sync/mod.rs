//! A scheduler reports its queue, and is told its accounts. Neither message is ever in memory whole.

mod memory;
mod messages;

use std::fmt;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bursar_bank::directory::clusters::scheduler_reports;
use bursar_bank::workflows::admission::{self, AccountSettings, Association, SchedulerReport, Synced};
use bursar_bank::workflows::reservations;
use bursar_bank::workflows::scheduling::{Event, Priority, ReportedQueue};
use bursar_bank::{Error, Who};
use bursar_domain::{ReservationId, grouped};
use serde::de::{Deserialize, Deserializer, Error as _, SeqAccess, Visitor};

use memory::PromptRelease;
use messages::Queue;
pub use messages::{AccountOrders, Check, JobOrders, MemberOrders, Orders, Placement, ReservationOrders};

use super::extract::{Bearer, Scheduler, parse_stream};
use super::job_body::{JobBody, printable};
use super::{Api, Problem};

const MAX_BYTES: u64 = 1 << 30;
const MAX_CHECKS: usize = 100;
const MAX_DETAIL_CHARACTERS: usize = 1_000;
const MANY_JOBS: usize = 100_000;
const JOBS_IN_PIECE: usize = 1_000;

#[derive(Default)]
struct Jobs {
    queue: ReportedQueue,
    unread: usize,
}

impl<'a> Deserialize<'a> for Jobs {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'a> Visitor<'a> for Jobs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of jobs")
    }

    fn visit_seq<List: SeqAccess<'a>>(mut self, mut list: List) -> Result<Self, List::Error> {
        for _ in 0..=ReportedQueue::MAX_JOBS {
            match list.next_element::<JobBody>()?.map(|job| job.in_queue()) {
                Some(Ok(job)) => self.queue.push(job),
                Some(Err(_)) => self.unread += 1,
                None => return Ok(self),
            }
        }
        Err(List::Error::custom(format!(
            "there are more than the limit of {} jobs",
            grouped(ReportedQueue::MAX_JOBS)
        )))
    }
}

/// Report the queue, and get the accounts
///
/// The queue in this call replaces the one that was last reported. It can have a million jobs.
#[utoipa::path(post, path = "/api/v1/sync", tag = "scheduler", request_body = Queue,
    responses((status = 200, description = "Every account that can run jobs", body = Orders)))]
pub(super) async fn sync(
    State(api): State<Api>,
    bearer: Bearer,
    // The token is checked before the body, so only a scheduler can have a large body read.
    _: Scheduler,
    request: Request,
) -> Result<Response, Problem> {
    let caller = &bearer.caller;
    let Who::Scheduler(cluster) = caller.who else { return Err(Error::no_such_page().into()) };
    let Queue { jobs, reservations, places_reservations, accounts, checks } =
        parse_stream(request, MAX_BYTES).await?;
    if !reservations.is_empty() {
        let write = api.bank().write(caller).await?;
        for (id, Placement { problem, .. }) in
            reservations.iter().take(1_000).filter_map(|each| Some((ReservationId::named(&each.name)?, each)))
        {
            reservations::note_placement(&write, cluster, id, printable(problem).as_deref()).await?;
        }
        write.commit().await?;
    }
    let unread_jobs = jobs.as_ref().map_or(0, |jobs| jobs.unread);
    let release =
        jobs.as_ref().filter(|jobs| jobs.queue.job_count() >= MANY_JOBS).map(|_| PromptRelease::begin());
    let report = SchedulerReport {
        queue: jobs.map(|jobs| jobs.queue),
        accounts,
        checks: checks.map(|checks| checks.into_iter().take(MAX_CHECKS).map(stored_check).collect()),
        places_reservations: places_reservations.unwrap_or(true),
    };
    let synced = admission::sync(&api.bank().read(caller).await?, cluster, report).await?;
    synced.save(api.bank(), caller).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], answer(synced, unread_jobs, release)?).into_response())
}

fn stored_check(Check { subject, result, detail }: Check) -> scheduler_reports::Check {
    let [subject, detail] = [subject, detail].map(|text| {
        String::from_iter(text.chars().take(MAX_DETAIL_CHARACTERS)).replace(char::is_control, " ")
    });
    scheduler_reports::Check { subject, result, detail }
}

/// Sends the orders with their last field, the list of jobs, left open, and then the jobs a piece at a time.
fn answer(mut synced: Synced, unread_jobs: usize, release: Option<PromptRelease>) -> Result<Body, Error> {
    const END: &[u8] = b"]}";
    let orders = Orders {
        mode: synced.rules.mode,
        refuse_when_unreachable: synced.rules.refuse_when_unreachable,
        high_priority_qos: synced.high_priority_qos.take(),
        prices_gpus: synced.prices_gpus,
        priced_gpu_types: synced.priced_gpu_types.iter().map(ToString::to_string).collect(),
        accounts: synced.accounts.drain(..).map(account).collect(),
        reservations: synced.events.drain(..).map(reservation).collect(),
        orders_jobs: synced.orders_jobs,
        unread_jobs,
        jobs: Vec::new(),
    };
    let mut opening = serde_json::to_vec(&orders).map_err(Error::internal)?;
    opening.truncate(opening.len() - END.len());
    // The queue is freed with the last piece, and before its guard.
    let kept = (synced, release);
    let pieces = (0..kept.0.waiting_jobs()).step_by(JOBS_IN_PIECE).map(move |first| {
        let (synced, _release) = &kept;
        let mut piece = Vec::new();
        for (place, priority) in
            (first..first + JOBS_IN_PIECE).map_while(|place| Some((place, synced.priority_at(place)?)))
        {
            piece.extend((place > 0).then_some(b','));
            serde_json::to_writer(&mut piece, &job(priority))?;
        }
        Ok::<_, serde_json::Error>(piece)
    });
    Ok(Body::from_stream(futures_util::stream::iter(
        [Ok(opening)].into_iter().chain(pieces).chain([Ok(END.to_vec())]),
    )))
}

fn account(
    AccountSettings { name, former_names, is_high_priority, shares, fair_share, minutes, members }: AccountSettings,
) -> AccountOrders {
    let member = |Association { username, is_default, minutes }| MemberOrders {
        user: username,
        default: is_default,
        minutes: minutes.billing,
        gpu_minutes: minutes.gpu,
    };
    let members = members.into_iter().map(member).collect();
    AccountOrders {
        name,
        former_names,
        high_priority: is_high_priority,
        shares,
        fair_share,
        minutes: minutes.billing,
        gpu_minutes: minutes.gpu,
        members,
    }
}

fn job(
    Priority { job_id, raw_job_id, points, is_high_priority, is_large, decision }: Priority<'_>,
) -> JobOrders {
    let (job_id, raw_job_id) = (job_id.to_owned(), raw_job_id.map(str::to_owned));
    JobOrders { job_id, raw_job_id, high_priority: is_high_priority, points, large: is_large, decision }
}

fn reservation((event, accounts): (Event, Vec<String>)) -> ReservationOrders {
    ReservationOrders {
        name: event.name(),
        kind: event.kind.to_string(),
        starts_at: event.period.start.timestamp(),
        ends_at: event.period.end.timestamp(),
        cores: event.cores,
        queue: event.queue,
        accounts,
    }
}
