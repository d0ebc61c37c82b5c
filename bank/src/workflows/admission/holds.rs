//! Placing holds. A job is held once, however often its scheduler asks and however often it tries to start it.

use std::collections::BTreeSet;

use bursar_domain::admission::{Admitter, Answer, Decision, Mode};
use bursar_domain::{
    AccountId, Amount, CentreId, Currency, HoldId, Identity, Instant, PersonId, ProjectId, Run,
};
use bursar_macros::boxed;

use super::Start;
use crate::books::runs::{self, StoredRun};
use crate::books::{holds, ledger};
use crate::directory::clusters::Cluster;
use crate::directory::projects;
use crate::store::entities::{deferral, hold, waived_job};
use crate::{Result, Write};

/// The holds that one batch places, beside the holds and runs that are known of its jobs.
pub(super) struct HoldBatch<'a> {
    cluster: &'a Cluster,
    now: Instant,
    grace_seconds: i64,
    ended: Vec<StoredRun>,
    known: Vec<hold::Model>,
    placed: Vec<hold::Model>,
    replaced: Vec<hold::Model>,
    next_id: i64,
    extended: Vec<(HoldId, Instant)>,
    waived: Vec<waived_job::Model>,
    deferred: BTreeSet<(AccountId, PersonId)>,
    braked: BTreeSet<(PersonId, ProjectId)>,
    centre: CentreId,
}

impl<'a> HoldBatch<'a> {
    pub(crate) async fn open(read: &Write, cluster: &'a Cluster, starts: &[&Start]) -> Result<Self> {
        let ids: Vec<&str> = starts.iter().flat_map(|start| start.identity().ids()).collect();
        let (ended, known) = match ids.is_empty() {
            true => Default::default(),
            false => (
                runs::with_any_id(read, cluster.id, ids.clone()).await?,
                runs::holds_with_any_id(read, cluster.id, ids).await?,
            ),
        };
        let next_id = if starts.is_empty() { 0 } else { read.next_id::<hold::Entity>().await? };
        let (now, centre, grace_seconds) =
            (read.now, read.centre.id, read.centre.policy.hold_grace_seconds());
        Ok(Self {
            cluster,
            now,
            centre,
            grace_seconds,
            ended,
            known,
            placed: Vec::new(),
            replaced: Vec::new(),
            next_id,
            extended: Vec::new(),
            waived: Vec::new(),
            deferred: Default::default(),
            braked: Default::default(),
        })
    }

    /// Finds the holds that this batch has not replaced.
    fn holds_where(&self, is_wanted: impl Fn(Identity<'_>) -> bool) -> Vec<hold::Model> {
        let is_found = |row: &&hold::Model| {
            is_wanted(runs::identity_of(row)) && !self.replaced.iter().any(|old| old.id == row.id)
        };
        self.known.iter().chain(&self.placed).filter(is_found).cloned().collect()
    }

    fn has_later_attempt(&self, start: &Start) -> bool {
        let is_later =
            |other: Identity<'_>| start.identity().is_earlier_attempt_than(other, &self.cluster.log_calendar);
        self.ended.iter().any(|stored| is_later(stored.run.identity()))
            || !self.holds_where(is_later).is_empty()
    }

    pub(crate) fn hold(&mut self, admitter: &mut Admitter, start: &Start) -> Result<Answer> {
        let calendar = &self.cluster.log_calendar;
        let is_same = |other: Identity<'_>| other.is_same_as(start.identity(), calendar);
        if self.ended.iter().any(|stored| is_same(stored.run.identity())) {
            return Ok(Answer::new(Decision::Run, "This job has ended and has been charged already.".into()));
        }
        if self.has_later_attempt(start) {
            return Ok(Answer::new(Decision::Run, "A later attempt of this job has started already.".into()));
        }
        // An earlier attempt is over, whatever becomes of this one. If it really ran, its own report charges it.
        let earlier = self.holds_where(|other| other.is_earlier_attempt_than(start.identity(), calendar));
        release(admitter, &earlier)?;
        self.replaced.extend(earlier);
        // A scheduler's clock may be a little ahead of ours.
        let started_at = start.started_at.min(self.now);
        let request = start.submission.request_to_start(admitter, started_at);
        let expires_at =
            start.started_at.plus_seconds(request.job.seconds + start.suspended_seconds + self.grace_seconds);
        let own = self.holds_where(is_same);
        if let Some(first) = own.first() {
            let cost: Vec<_> = own.iter().map(|row| (row.currency.clone(), row.amount)).collect();
            // A suspended job is running, so its hold comes back whatever the funds.
            let is_live = !first.is_lost || start.suspended_seconds > 0;
            if is_live && admitter.is_covered(&request, first.account_id, &cost)? {
                self.extended.extend(
                    own.iter().filter(|row| row.expires_at < expires_at).map(|row| (row.id, expires_at)),
                );
                let account = admitter.payers.get(&first.account_id).map(|payer| payer.name.clone());
                return Ok(Answer {
                    account,
                    cost,
                    ..Answer::new(Decision::Run, "Funds are reserved for this job already.".into())
                });
            }
        }
        // The run is new, or asks for more or for another account. What it holds already counts towards that.
        let cluster = self.cluster.id;
        release(admitter, &own)?;
        let decided = admitter.hold(&request);
        if matches!(decided, Ok((_, Some(_)))) {
            self.replaced.extend(own.iter().cloned());
        } else {
            for row in own.iter().filter(|row| !row.is_lost) {
                admitter.add_hold(row.account_id, row.person_id, runs::as_hold(row, row.amount))?;
            }
        }
        let (answer, holder) = decided?;
        let Start { job_id, raw_job_id, submitted_at, attempt, .. } = start.clone();
        if let Some((person_id, account_id)) = holder {
            let day = admitter.calendar.start_of_day_at(started_at);
            for (currency, amount) in answer.cost.iter().cloned() {
                let (id, job_id, raw_job_id) = (HoldId(self.next_id), job_id.clone(), raw_job_id.clone());
                self.placed.push(hold::Model {
                    centre_id: self.centre,
                    cluster_id: cluster,
                    id,
                    account_id,
                    person_id,
                    job_id,
                    raw_job_id,
                    submitted_at,
                    attempt,
                    started_at,
                    day,
                    currency,
                    amount,
                    expires_at,
                    is_lost: false,
                });
                self.next_id += 1;
            }
        } else if answer.decision != Decision::Run && self.cluster.rules.mode != Mode::Enforce {
            self.waived.push(waived_job::Model {
                centre_id: self.centre,
                cluster_id: cluster,
                job_id,
                submitted_at,
                started_at,
                username: start.submission.user.to_string(),
                decision: answer.decision.to_string(),
                reason: answer.reason.clone(),
            });
        } else if answer.decision == Decision::Defer
            && !answer.awaits_terms
            && let Ok((user, account)) = admitter.choose_account(&request)
        {
            match admitter.payers[&account].project.filter(|_| answer.is_braked) {
                Some(project) => self.braked.insert((user.id, project)),
                None => self.deferred.insert((account, user.id)),
            };
        }
        Ok(answer)
    }

    pub(crate) async fn save(self, write: &Write) -> Result<()> {
        let is_revived =
            |row: &&hold::Model| row.is_lost && self.extended.iter().any(|(id, _)| *id == row.id);
        let revived: Vec<&hold::Model> = self.known.iter().filter(is_revived).collect();
        let opened = || self.placed.iter().chain(revived.iter().copied());
        let changed = runs::reopened_by_holds(write, opened().chain(&self.replaced));
        holds::count(write, Vec::new(), opened().collect()).await?;
        write.insert_all(self.placed).await?;
        let extended =
            self.extended.into_iter().map(|(id, expires_at)| (id, [expires_at.into(), false.into()]));
        let columns = [hold::Column::ExpiresAt, hold::Column::IsLost];
        write.update_each::<hold::Entity, _>(hold::Column::Id, columns, extended).await?;
        runs::delete_holds(write, self.replaced.iter().collect()).await?;
        write.insert_new(self.waived).await?;
        let deferral = |(account_id, person_id)| deferral::Model {
            centre_id: self.centre,
            account_id,
            person_id,
            deferred_at: write.now,
        };
        write.save_all(self.deferred.into_iter().map(deferral)).await?;
        projects::note_braked(write, &self.braked).await?;
        ledger::replay(write, changed, "a job was held after its period had closed").await
    }
}

/// Lets the admitter count on the funds of holds that are to be replaced.
fn release(admitter: &mut Admitter, rows: &[hold::Model]) -> Result<()> {
    for row in rows.iter().filter(|row| !row.is_lost) {
        admitter.add_hold(row.account_id, row.person_id, runs::as_hold(row, row.amount.negated()?))?;
    }
    Ok(())
}

/// Holds funds for a run that is still to come, and is known to be affordable.
#[boxed]
pub(crate) async fn hold_ahead(
    write: &Write,
    cluster: &Cluster,
    (account_id, person_id): (AccountId, PersonId),
    run: &Run,
    cost: Vec<(Currency, Amount)>,
) -> Result<()> {
    let mut batch = HoldBatch::open(write, cluster, &[]).await?;
    let (started_at, expires_at) = (run.started_at, run.ended_at.plus_seconds(batch.grace_seconds));
    for (id, (currency, amount)) in (write.next_id::<hold::Entity>().await?..).map(HoldId).zip(cost) {
        let (job_id, day) = (run.job_id.clone(), write.calendar().start_of_day_at(started_at));
        batch.placed.push(hold::Model {
            centre_id: write.centre.id,
            cluster_id: cluster.id,
            id,
            account_id,
            person_id,
            job_id,
            raw_job_id: None,
            submitted_at: started_at,
            attempt: None,
            started_at,
            day,
            currency,
            amount,
            expires_at,
            is_lost: false,
        });
    }
    batch.save(write).await
}
