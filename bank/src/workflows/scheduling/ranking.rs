//! Puts a cluster's waiting jobs in order, and finds what each can be told. No sentence names another project.

use bursar_domain::admission::Decision;
use bursar_domain::priority::{Basis, Contender, Mark, Scheduling, Score, Weekly, order};
use bursar_domain::{Calendar, Instant, clock_time};

use super::{Event, EventKind, Job, JudgedQueue, QueueHistory};
use crate::Read;
use crate::directory::clusters::Cluster;

/// What a waiting job's user is told.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Outlook {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<QueuePosition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hindrance: Option<Blocker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_wait_seconds: Option<i64>,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct QueuePosition {
    /// Positions are counted from 1.
    pub number: usize,
    pub of: usize,
    pub score: Score,
    pub mark: Mark,
    /// Why a newer job went first, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overtaken: Option<String>,
}

/// Maintenance or a rundown that a job's time limit reaches into.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Blocker {
    pub sentence: String,
    pub fitting_limit_seconds: Option<i64>,
}

/// What the scheduler is told of a waiting job.
pub struct Priority<'a> {
    pub job_id: &'a str,
    pub raw_job_id: Option<&'a str>,
    pub points: Option<i64>,
    pub is_high_priority: bool,
    /// A large job may run in the rundown.
    pub is_large: bool,
    pub decision: Decision,
}

/// Keeps only the next rundown, and that only if a large job is waiting.
pub(crate) fn due_events(mut events: Vec<Event>, mut has_large_job: bool) -> Vec<Event> {
    events.retain(|event| event.kind != EventKind::Rundown || std::mem::take(&mut has_large_job));
    events
}

/// A cluster's policy at one instant.
struct Scorer {
    policy: Scheduling,
    capacity: i64,
    is_bonus_time: bool,
    now: Instant,
}

impl Scorer {
    /// No rundown would make room for a job that is larger than the cluster.
    fn is_large(&self, job: Job<'_>) -> bool {
        self.policy.is_large(job.resources.cores) && job.resources.cores <= self.capacity
    }

    fn contender(&self, job: Job<'_>) -> Contender {
        let own = job.reported;
        let ready_at = own.eligible_at.unwrap_or(if own.is_blocked { self.now } else { own.submitted_at });
        let factors = job.member.map(|member| member.factors).unwrap_or_default();
        Contender {
            account: job.member.filter(|_| job.waits_for_room()).map(|member| member.account),
            is_high_priority: job.member.is_some_and(|member| member.is_high_priority),
            score: self.policy.score(
                self.now.seconds_since(ready_at),
                factors,
                self.is_bonus_time && self.is_large(job),
            ),
            mark: own.mark,
            submitted_at: own.submitted_at,
        }
    }
}

/// A waiting job's place. Sentences are made only when they are asked for, as there can be a million places.
struct Place {
    job: u32,
    /// This is the newest job that is ahead of it and waits for room, or else the job itself.
    newest_ahead: u32,
    points: i64,
}

pub(crate) struct Ranking {
    pub queue: JudgedQueue,
    pub has_large_job: bool,
    scorer: Scorer,
    calendar: Calendar,
    events: Vec<Event>,
    places: Vec<Place>,
    /// Each job's position in `places`, if it is waiting.
    place_of: Vec<Option<u32>>,
    newest_running: Option<Contender>,
}

impl Ranking {
    pub(crate) fn of(read: &Read, cluster: &Cluster, queue: JudgedQueue, events: &[Event]) -> Self {
        let policy = cluster.scheduling.clone();
        let is_bonus_time = [&policy.bonus_times, &policy.rundowns]
            .into_iter()
            .any(|times| Weekly::any_contains(times, read.now, read.calendar()));
        let scorer = Scorer {
            policy,
            capacity: cluster.cores_on(read.today()).unwrap_or(i64::MAX),
            is_bonus_time,
            now: read.now,
        };
        let waiting: Vec<u32> =
            (0..).zip(queue.jobs()).filter(|(_, job)| job.is_waiting()).map(|(index, _)| index).collect();
        let job = |index: u32| queue.job(index as usize);
        let ordered = order(waiting.iter().map(|index| scorer.contender(job(*index))));
        let (mut place_of, mut newest_ahead) = (vec![None; queue.decisions.len()], None::<u32>);
        let to_place = |(place, (index, points)): (usize, (usize, i64))| {
            let own = waiting[index];
            place_of[own as usize] = Some(place as u32);
            let place = Place { job: own, newest_ahead: newest_ahead.unwrap_or(own), points };
            let is_newest = newest_ahead
                .is_none_or(|other| job(own).reported.submitted_at > job(other).reported.submitted_at);
            if job(own).waits_for_room() && is_newest {
                newest_ahead = Some(own);
            }
            place
        };
        // The places take over the memory of the order.
        let places = ordered.into_iter().enumerate().map(to_place).collect();
        let newest_running =
            queue.jobs().filter(|job| !job.is_waiting()).max_by_key(|job| job.reported.submitted_at);
        let has_large_job = queue.jobs().any(|job| job.waits_for_room() && scorer.is_large(job));
        Self {
            newest_running: newest_running.map(|job| scorer.contender(job)),
            events: due_events(events.to_vec(), has_large_job),
            calendar: read.calendar().clone(),
            queue,
            has_large_job,
            scorer,
            places,
            place_of,
        }
    }

    pub(crate) fn waiting_jobs(&self) -> usize {
        self.places.len()
    }

    /// Returns the position in the reported queue of the job that has a place, counted from 0.
    pub(crate) fn job_at(&self, place: usize) -> usize {
        self.places[place].job as usize
    }

    pub(crate) fn priority_at(&self, place: usize) -> Priority<'_> {
        let job = self.queue.job(self.job_at(place));
        let (job_id, raw_job_id) = self.queue.reported.ids_of(job.reported);
        Priority {
            job_id,
            raw_job_id,
            points: self.is_scored().then_some(self.places[place].points),
            is_high_priority: job.member.is_some_and(|member| member.is_high_priority),
            is_large: job.waits_for_room() && self.scorer.is_large(job),
            decision: job.decision,
        }
    }

    fn is_scored(&self) -> bool {
        self.scorer.policy.basis != Basis::Scheduler
    }

    pub(crate) fn outlook(&self, index: usize, survey: &QueueHistory) -> Outlook {
        let (job, Some(place)) = (self.queue.job(index), self.place_of[index]) else {
            return Outlook::default();
        };
        let own = self.scorer.contender(job);
        Outlook {
            place: self.is_scored().then(|| QueuePosition {
                number: place as usize + 1,
                of: self.places.len(),
                score: own.score,
                mark: own.mark,
                overtaken: job
                    .waits_for_room()
                    .then(|| self.overtaken(&own, &self.places[place as usize]))
                    .flatten(),
            }),
            hindrance: self.blocker(job),
            usual_wait_seconds: survey
                .usual_wait_seconds(job.resources.queue.as_deref(), job.resources.cores),
        }
    }

    fn overtaken(&self, own: &Contender, place: &Place) -> Option<String> {
        let ahead = self.scorer.contender(self.queue.job(place.newest_ahead as usize));
        let is_newer = |other: &Contender| other.submitted_at > own.submitted_at;
        let cause = |other: Contender| advantage(&other, own, self.scorer.policy.basis);
        Some(match is_newer(&ahead) {
            true => format!(
                "A newer job is ahead of it, because {}.",
                cause(ahead).unwrap_or("its project has marked some jobs high or low")
            ),
            false => format!(
                "A newer job has started first, because {}.",
                cause(self.newest_running.filter(is_newer)?)
                    .unwrap_or("it fitted into a gap that this one did not")
            ),
        })
    }

    fn blocker(&self, job: Job<'_>) -> Option<Blocker> {
        let now = self.scorer.now;
        let stops = |event: &&Event| {
            event.kind == EventKind::Maintenance
                || (event.kind == EventKind::Rundown && !self.scorer.is_large(job))
        };
        let end = now.plus_seconds(job.limit_seconds);
        let event = self
            .events
            .iter()
            .filter(stops)
            .find(|event| job.waits_for_room() && event.period.start < end)?;
        let what = if event.kind == EventKind::Rundown { "a drain for large jobs" } else { "maintenance" };
        // The limit leaves the user two minutes to read the advice and act on it.
        let fitting_limit_seconds =
            Some((event.period.start.seconds_since(now) / 60 - 2) * 60).filter(|seconds| *seconds > 0);
        let advice = fitting_limit_seconds
            .map(|seconds| format!(" With a time limit of {} it could start now.", clock_time(seconds)));
        let sentence = format!(
            "It has to wait for {what}, {}.{}",
            self.calendar.span_in_words(event.period),
            advice.unwrap_or_default()
        );
        Some(Blocker { sentence, fitting_limit_seconds })
    }
}

/// What does most to put a newer job before an older one, if its score does.
fn advantage(newer: &Contender, older: &Contender, basis: Basis) -> Option<&'static str> {
    let (new, old) = (newer.score, older.score);
    let by_share = if basis == Basis::Allocation {
        "its project has a larger allocation"
    } else {
        "its project has lately used less of its share"
    };
    let leads = [
        (new.share - old.share, by_share),
        (new.bonus - old.bonus, "large jobs have a bonus at this time"),
        (new.plan - old.plan, "its project keeps closer to its plan"),
        (new.waiting - old.waiting, "it has been ready to start for longer"),
    ];
    if newer.is_high_priority != older.is_high_priority {
        newer.is_high_priority.then_some("it is on a high-priority account")
    } else if newer.account.is_some() && newer.account == older.account && newer.mark < older.mark {
        Some("it is marked higher within this project")
    } else {
        leads
            .into_iter()
            .max_by_key(|(lead, _)| *lead)
            .filter(|_| new.total() > old.total())
            .map(|(_, cause)| cause)
    }
}
