//! Holds as they are stored: placed once, released by the run's report, or lost after their limit.

use bursar_domain::admission::{Admitter, Answer, Decision, Mode};
use bursar_domain::{AccountId, Amount, Currency, HoldId, Identity, Instant, PersonId, Run};
use bursar_macros::boxed;

use super::Start;
use crate::books::ledger;
use crate::books::runs::{self, HoldRow, StoredRun};
use crate::directory::clusters::Cluster;
use crate::store::db::Sql;
use crate::store::entities::hold;
use crate::{Result, Write};

/// The holds that one batch places, beside the holds and runs that are known of its jobs.
pub(super) struct HoldBatch<'a> {
    cluster: &'a Cluster,
    now: Instant,
    grace_seconds: i64,
    ended: Vec<StoredRun>,
    known: Vec<HoldRow>,
    placed: Vec<HoldRow>,
    replaced: Vec<HoldRow>,
    next_id: i64,
    extended: Vec<(HoldId, Instant)>,
    waived: Vec<Vec<sea_orm::Value>>,
    deferred: std::collections::BTreeSet<(AccountId, PersonId)>,
    centre: bursar_domain::CentreId,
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
        })
    }

    pub(crate) fn hold(&mut self, admitter: &mut Admitter, start: &Start) -> Result<Answer> {
        let is_same = |other: Identity<'_>| other.is_same_as(start.identity(), &self.cluster.log_calendar);
        if self.ended.iter().any(|stored| is_same(stored.run.identity())) {
            return Ok(Answer::new(Decision::Run, "This run has ended and been charged already.".into()));
        }
        // A scheduler's clock may be a little ahead of ours.
        let started_at = start.started_at.min(self.now);
        let request = start.submission.request_to_start(admitter, started_at);
        let expires_at =
            start.started_at.plus_seconds(request.job.seconds + start.suspended_seconds + self.grace_seconds);
        let is_own =
            |row: &&HoldRow| is_same(row.identity()) && !self.replaced.iter().any(|old| old.id == row.id);
        let own: Vec<HoldRow> = self.known.iter().chain(&self.placed).filter(is_own).cloned().collect();
        if let Some(first) = own.first() {
            let cost: Vec<_> = own.iter().map(|row| (row.currency.clone(), row.amount)).collect();
            // A suspended job is running, so its hold comes back whatever the funds.
            let stands = !first.is_lost || start.suspended_seconds > 0;
            if stands && admitter.is_covered(&request, first.account_id, &cost)? {
                self.extended.extend(
                    own.iter().filter(|row| row.expires_at < expires_at).map(|row| (row.id, expires_at)),
                );
                let account = admitter.payers.get(&first.account_id).map(|payer| payer.name.clone());
                return Ok(Answer {
                    account,
                    cost,
                    ..Answer::new(Decision::Run, "Funds have been held for this run already.".into())
                });
            }
        }
        // It is new, or asks for more or for another account. What it has counts towards that.
        let cluster = self.cluster.id;
        let open = || own.iter().filter(|row| !row.is_lost);
        open().try_for_each(|row| {
            admitter.add_hold(row.account_id, row.hold(cluster, row.amount.negated()?))
        })?;
        let decided = admitter.hold(&request);
        if matches!(decided, Ok((_, Some(_)))) {
            self.replaced.extend(own.iter().cloned());
        } else {
            open().try_for_each(|row| admitter.add_hold(row.account_id, row.hold(cluster, row.amount)))?;
        }
        let (answer, holder) = decided?;
        let Start { job_id, raw_job_id, submitted_at, attempt, .. } = start.clone();
        if let Some((person_id, account_id)) = holder {
            let day = admitter.calendar.start_of_day_at(started_at);
            for (currency, amount) in answer.cost.iter().cloned() {
                let (id, job_id, raw_job_id) = (HoldId(self.next_id), job_id.clone(), raw_job_id.clone());
                self.placed.push(HoldRow {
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
            let (user, decision) = (start.submission.user.as_str(), answer.decision.to_string());
            self.waived.push(values![
                self.centre,
                self.cluster.id,
                job_id,
                submitted_at,
                started_at,
                user,
                decision,
                &answer.reason
            ]);
        } else if answer.decision == Decision::Defer {
            self.deferred.extend(admitter.choose_account(&request).map(|(user, account)| (account, user.id)));
        }
        Ok(answer)
    }

    pub(crate) async fn save(self, write: &Write) -> Result<()> {
        let (centre, cluster) = (self.centre, self.cluster.id);
        let revived =
            self.known.iter().filter(|row| row.is_lost && self.extended.iter().any(|(id, _)| *id == row.id));
        let changed = runs::reopened_by_holds(write, self.placed.iter().chain(&self.replaced).chain(revived));
        let rows = self.placed.into_iter().map(|row| {
            values![
                centre,
                row.id,
                cluster,
                row.account_id,
                row.person_id,
                row.job_id,
                row.raw_job_id,
                row.submitted_at,
                row.attempt,
                row.started_at,
                row.day,
                row.currency,
                row.amount,
                row.expires_at,
                row.is_lost
            ]
        });
        let insert =
            "INSERT INTO holds (centre_id, id, cluster_id, account_id, person_id, job_id, raw_job_id,
                      submitted_at, attempt, started_at, day, currency, amount, expires_at, is_lost)";
        Sql::for_rows(write.db(), insert, rows.collect(), "").await?;
        runs::delete_holds(write, self.replaced.iter().collect()).await?;
        let extended =
            self.extended.into_iter().map(|(id, expires_at)| values![centre, id, expires_at]).collect();
        let update = "UPDATE holds SET expires_at = v.column3, is_lost = FALSE FROM (";
        Sql::for_rows(write.db(), update, extended, ") v WHERE centre_id = v.column1 AND id = v.column2")
            .await?;
        let insert = "INSERT INTO waived_jobs (centre_id, cluster_id, job_id, submitted_at, started_at, username, decision, reason)";
        Sql::for_rows(write.db(), insert, self.waived, "ON CONFLICT DO NOTHING").await?;
        let deferred =
            self.deferred.into_iter().map(|(account, person)| values![centre, account, person, write.now]);
        let replace =
            "ON CONFLICT (centre_id, account_id, person_id) DO UPDATE SET deferred_at = excluded.deferred_at";
        Sql::for_rows(
            write.db(),
            "INSERT INTO deferrals (centre_id, account_id, person_id, deferred_at)",
            deferred.collect(),
            replace,
        )
        .await?;
        ledger::replay(write, changed, "a job was held after its period had closed").await
    }
}

/// For a run that is to come, and is known to be affordable.
#[boxed]
pub(crate) async fn hold_ahead(
    write: &Write,
    cluster: &Cluster,
    (account_id, person_id): (AccountId, PersonId),
    run: &Run,
    cost: Vec<(Currency, Amount)>,
) -> Result<()> {
    let mut book = HoldBatch::open(write, cluster, &[]).await?;
    let (started_at, expires_at) = (run.started_at, run.ended_at.plus_seconds(book.grace_seconds));
    for (id, (currency, amount)) in (write.next_id::<hold::Entity>().await?..).map(HoldId).zip(cost) {
        let (job_id, day) = (run.job_id.clone(), write.calendar().start_of_day_at(started_at));
        book.placed.push(HoldRow {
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
    book.save(write).await
}
