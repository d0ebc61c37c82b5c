//! The jobs in the clusters' queues, and why each waits. The funds are judged now, and the rest is as last reported.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::admission::{Answer, Decision, Mode};
use bursar_domain::{AccountId, ClusterId, Instant, Name, PersonId, grouped, signed, unsigned};
use bursar_macros::{boxed, use_case};

use super::loading;
use crate::books::prepaid;
use crate::directory::clusters::{self, Cluster, scheduler_reports};
use crate::directory::{accounts, people};
use crate::store::db::Sql;
use crate::tables::paging::{MAX_ROWS_IN_DOWNLOAD, Window};
use crate::workflows::scheduling::Outlook;
use crate::workflows::submissions::{Resources, Submission};
use crate::{Error, Read, Result};

const PAGES_AT_ONCE: usize = 50;

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct QueueEntry {
    pub job_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_job_id: Option<String>,
    pub resources: Resources,
    /// These other parts of a heterogeneous job need the same funds at the same time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_parts: Vec<Resources>,
    /// Bursar does not manage its account in the scheduler, so a lack of funds does not keep it waiting.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unmanaged: bool,
    pub submitted_at: Instant,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Instant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub outlook: Outlook,
}

/// Returns the number with which a job's id begins, or 0.
pub(super) fn number_in(id: &str) -> i64 {
    id.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

impl QueueEntry {
    /// Where the scheduler keeps its own order, jobs are shown in the order of their submission.
    pub(super) fn place(&self) -> i64 {
        self.outlook.place.as_ref().map_or(self.submitted_at.unix(), |place| signed(place.number))
    }

    /// A job number alone matches all of an array, and a task's id matches the tasks that wait together with it.
    fn is_meant_by(&self, id: &str) -> bool {
        let number = |id: &str| id.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().to_owned();
        let is_among = self.job_id.contains("_[") && number(id) == number(&self.job_id);
        self.job_id == id || self.raw_job_id.as_deref() == Some(id) || number(&self.job_id) == id || is_among
    }
}

#[derive(Debug, Clone, Default)]
pub struct QueueQuery {
    /// Naming an account selects the jobs of its whole project.
    pub account: Option<String>,
    pub user: Option<String>,
    pub job_id: Option<String>,
}

pub struct Queued {
    pub job_id: String,
    pub account: String,
    pub cluster: Cluster,
    pub submission: Submission,
    pub submitted_at: Instant,
    pub started_at: Option<Instant>,
    /// The obstacle is Bursar's answer, if it would not let the job start now.
    pub obstacle: Option<Answer>,
    pub why: String,
    pub outlook: Outlook,
}

#[derive(Clone, Copy)]
pub(crate) enum QueueOrder {
    Oldest,
    /// The order in which one cluster's jobs should start.
    PlaceOn(ClusterId),
}

/// What is known of a stored page without reading its jobs.
#[derive(sea_orm::FromQueryResult)]
struct Head {
    cluster_id: ClusterId,
    version: i64,
    jobs_before: i64,
    account_id: AccountId,
    account: String,
    person_id: PersonId,
    jobs: i64,
    waiting_jobs: i64,
    first: i64,
}

/// A job's key in the order that was asked for, and then its cluster and its position there, which break ties.
type SortKey = (i64, ClusterId, i64);

/// Returns the waiting and running jobs that the actor may see, the oldest first.
#[use_case]
pub async fn queued(read: &Read, query: &QueueQuery) -> Result<Vec<Queued>> {
    let heads = heads(read, query, QueueOrder::Oldest).await?;
    if query.job_id.is_none() {
        refuse_too_many(heads.iter().map(|head| head.jobs).sum())?;
    }
    let is_wanted = |entry: &QueueEntry| query.job_id.as_ref().is_none_or(|id| entry.is_meant_by(id));
    explain(read, first_entries(read, &heads, QueueOrder::Oldest, usize::MAX, is_wanted).await?).await
}

/// Returns the waiting jobs that the actor may see. If it can, it reads only the window's jobs, and also returns how
/// many there are in all.
#[boxed]
pub(crate) async fn waiting(
    read: &Read,
    query: &QueueQuery,
    order: QueueOrder,
    window: &Window,
) -> Result<(Vec<Queued>, Option<i64>)> {
    let mut heads = heads(read, query, order).await?;
    heads.retain(|head| head.waiting_jobs > 0);
    let count = heads.iter().map(|head| head.waiting_jobs).sum();
    let rows = window.rows.filter(|_| window.order.is_none() && query.job_id.is_none());
    let (skipped, most) = rows.unwrap_or((0, i64::MAX));
    if query.job_id.is_none() {
        refuse_too_many(skipped.saturating_add(most).min(count))?;
    }
    let is_wanted = |entry: &QueueEntry| {
        entry.started_at.is_none() && query.job_id.as_ref().is_none_or(|id| entry.is_meant_by(id))
    };
    let mut entries =
        first_entries(read, &heads, order, unsigned(skipped.saturating_add(most)), is_wanted).await?;
    entries.drain(..entries.len().min(unsigned(skipped)));
    Ok((explain(read, entries).await?, rows.map(|_| count)))
}

fn refuse_too_many(jobs: i64) -> Result<()> {
    if jobs > MAX_ROWS_IN_DOWNLOAD {
        let limit = grouped(MAX_ROWS_IN_DOWNLOAD);
        return Err(Error::invalid(format!(
            "at most {limit} jobs of a queue can be listed or sorted; name an account or a user"
        )));
    }
    Ok(())
}

/// Lists the pages that may have jobs of the query, in order.
async fn heads(read: &Read, query: &QueueQuery, order: QueueOrder) -> Result<Vec<Head>> {
    let scope = accounts::scope_of_project(read, query.account.as_deref()).await?;
    let only = match &query.user {
        Some(username) => Some(people::by_username(read, username).await?.map(|person| person.id)),
        None => None,
    };
    let (first, cluster) = match order {
        QueueOrder::Oldest => ("first_submitted_at", None),
        QueueOrder::PlaceOn(cluster) => ("first_place", Some(cluster)),
    };
    let select = format!(
        "SELECT q.cluster_id, q.version, q.jobs_before, q.account_id, a.name AS account, q.person_id, q.jobs, q.waiting_jobs,
            q.{first} AS first"
    );
    let pages = sql!(select)
        .then(scheduler_reports::from_current_queues(read, read.now))
        .then_some(cluster.map(|cluster| sql!("AND q.cluster_id = ?", cluster)))
        .then_some(only.map(|person| sql!("AND q.person_id = ?", person)))
        .then_some(
            query
                .job_id
                .as_ref()
                .map(|id| sql!("AND ? BETWEEN q.lowest_number AND q.highest_number", number_in(id))),
        );
    let mut heads: Vec<Head> = pages.within(&scope, "q.account_id").rows(read.db()).await?;
    heads.retain(|head| read.sees_use_of(head.person_id, head.account_id));
    heads.sort_unstable_by_key(|head| (head.first, head.cluster_id, head.jobs_before));
    Ok(heads)
}

/// Reads pages until no later one could have one of the first `most` jobs.
async fn first_entries<'a>(
    read: &Read,
    heads: &'a [Head],
    order: QueueOrder,
    most: usize,
    is_wanted: impl Fn(&QueueEntry) -> bool,
) -> Result<Vec<(&'a Head, QueueEntry)>> {
    let mut found = BTreeMap::<SortKey, (&Head, QueueEntry)>::new();
    for next in heads.chunks(PAGES_AT_ONCE) {
        let earliest = (next[0].first, next[0].cluster_id, next[0].jobs_before);
        if found.len() == most && found.last_key_value().is_none_or(|(last, _)| *last < earliest) {
            break;
        }
        for (cluster, version) in BTreeSet::from_iter(next.iter().map(|head| (head.cluster_id, head.version)))
        {
            let own: HashMap<i64, &Head> = next
                .iter()
                .filter(|head| head.cluster_id == cluster)
                .map(|head| (head.jobs_before, head))
                .collect();
            let query = "SELECT jobs_before, content FROM queue_pages WHERE centre_id = ? AND cluster_id = ? AND version = ? AND jobs_before IN ?";
            let pages = sql!(query, read.centre.id, cluster, version, Sql::ids(own.keys().copied()));
            for (jobs_before, content) in pages.values::<(i64, Vec<u8>)>(read.db()).await? {
                let entries: Vec<QueueEntry> = serde_json::from_slice(&content).map_err(Error::internal)?;
                for (position, entry) in (jobs_before..).zip(entries).filter(|(_, entry)| is_wanted(entry)) {
                    let key = if let QueueOrder::Oldest = order {
                        entry.submitted_at.unix()
                    } else {
                        entry.place()
                    };
                    found.insert((key, cluster, position), (own[&jobs_before], entry));
                    if found.len() > most {
                        found.pop_last();
                    }
                }
            }
        }
    }
    Ok(found.into_values().collect())
}

/// Judges the jobs' funds as they are now.
async fn explain(read: &Read, entries: Vec<(&Head, QueueEntry)>) -> Result<Vec<Queued>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let people = people::by_ids(read, entries.iter().map(|(head, _)| head.person_id).collect()).await?;
    let usernames: Vec<Name> = people.values().filter_map(|person| person.username.parse().ok()).collect();
    let mut admitters = HashMap::new();
    for cluster in clusters::all(read).await? {
        if entries.iter().any(|(head, _)| head.cluster_id == cluster.id) {
            let mut admitter = loading::load_admitter(read, &cluster, &Vec::from_iter(&usernames)).await?;
            let reservations = entries.iter().filter_map(|(_, entry)| entry.resources.reservation).collect();
            admitter.prepaid = prepaid::prepaid(read, reservations).await?;
            admitter.narrow_to(&read.scope());
            admitter.rules.refuse_when_empty = false;
            admitters.insert(cluster.id, (cluster, admitter));
        }
    }
    let explained = |(head, entry): (&Head, QueueEntry)| {
        let (cluster, admitter) = admitters.get(&head.cluster_id).ok_or_else(Error::no_such_page)?;
        let QueueEntry {
            job_id,
            resources,
            other_parts,
            is_unmanaged,
            submitted_at,
            started_at,
            reason,
            outlook,
            ..
        } = entry;
        let submission = Submission {
            user: people[&head.person_id].username.parse()?,
            account: Some(head.account.parse()?),
            resources,
        };
        let obstacle = (started_at.is_none() && !is_unmanaged && cluster.rules.mode == Mode::Enforce)
            .then(|| submission.consider(admitter, &other_parts, read.now).ok())
            .flatten()
            .filter(|answer| answer.decision != Decision::Run);
        let why = match (&obstacle, started_at) {
            (Some(answer), _) if read.person().is_some_and(|own| own.id == head.person_id) => {
                answer.reason.clone()
            }
            (Some(answer), _) => answer.reason.replace("Your ", "Their ").replace("You could", "They could"),
            (None, Some(_)) => reason.unwrap_or("This job is running.".into()),
            (None, None) if is_unmanaged => reason.unwrap_or("The scheduler has not started it yet.".into()),
            (None, None) => why_a_funded_job_waits(&outlook, reason.as_deref()),
        };
        let (account, cluster) = (head.account.clone(), cluster.clone());
        Ok(Queued { job_id, account, cluster, submission, submitted_at, started_at, obstacle, why, outlook })
    };
    entries.into_iter().map(explained).collect()
}

fn why_a_funded_job_waits(outlook: &Outlook, reason: Option<&str>) -> String {
    if let Some(hindrance) = &outlook.hindrance {
        return hindrance.sentence.clone();
    }
    let overtaken = outlook.place.as_ref().and_then(|place| place.overtaken.as_deref());
    let sentences = ["This job has enough funds.", reason.unwrap_or("The scheduler has not started it yet.")];
    Vec::from_iter(sentences.into_iter().chain(overtaken)).join(" ")
}
