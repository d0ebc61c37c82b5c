//! Holds as they are stored: placed once, released by the run's report, or lost after their limit.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::admission::{Admitter, Answer, Decision, Mode};
use bursar_domain::books::{Charge, Hold};
use bursar_domain::{AccountId, Amount, ClusterId, Currency, HoldId, Identity, Instant, PersonId, Run};
use sea_orm::FromQueryResult;

use super::Start;
use crate::clusters::Cluster;
use crate::db::Sql;
use crate::ledger::{self, Changed};
use crate::runs::{self, Stored};
use crate::{Read, Result, Write};

#[derive(Debug, Clone, FromQueryResult)]
struct Row {
    id: HoldId,
    account_id: AccountId,
    person_id: PersonId,
    job_id: String,
    raw_job_id: Option<String>,
    submitted_at: Instant,
    attempt: Option<i64>,
    started_at: Instant,
    day: Instant,
    currency: Currency,
    amount: Amount,
    expires_at: Instant,
    is_lost: bool,
}

impl Row {
    fn hold(&self, cluster: ClusterId, amount: Amount) -> Hold {
        Hold { person: self.person_id, cluster, currency: self.currency.clone(), day: self.day, amount }
    }

    fn identity(&self) -> Identity<'_> {
        let (job_id, raw_job_id) = (&self.job_id, self.raw_job_id.as_deref());
        Identity {
            job_id,
            raw_job_id,
            submitted_at: Some(self.submitted_at),
            attempt: self.attempt,
            started_at: self.started_at,
        }
    }
}

async fn with_any_id(read: &Read, cluster: ClusterId, ids: Vec<&str>) -> Result<Vec<Row>> {
    let query = sql!("SELECT * FROM holds WHERE centre_id = ?", read.centre.id);
    let mut rows: Vec<Row> =
        query.then(runs::has_any_id(read, "holds", cluster, ids).await?).rows(read.db()).await?;
    rows.sort_unstable_by_key(|row| row.id);
    Ok(rows)
}

/// A hold counts as spent at a boundary, so one from an earlier day may have changed a closing.
fn reopened<'a>(read: &Read, rows: impl IntoIterator<Item = &'a Row>) -> Changed {
    let mut changed = Changed::new();
    for row in rows.into_iter().filter(|row| row.day < read.calendar().start_of_day_at(read.close_until())) {
        changed
            .entry(row.account_id)
            .and_modify(|earliest| *earliest = row.day.min(*earliest))
            .or_insert(row.day);
    }
    changed
}

/// The holds that one batch places, beside the holds and runs that are known of its jobs.
pub(super) struct Book<'a> {
    cluster: &'a Cluster,
    now: Instant,
    grace_seconds: i64,
    ended: Vec<Stored>,
    known: Vec<Row>,
    placed: Vec<Row>,
    replaced: Vec<Row>,
    next_id: i64,
    extended: Vec<(HoldId, Instant)>,
    waived: Vec<Vec<sea_orm::Value>>,
    deferred: std::collections::BTreeSet<(AccountId, PersonId)>,
    centre: bursar_domain::CentreId,
}

impl<'a> Book<'a> {
    pub async fn open(read: &Write, cluster: &'a Cluster, starts: &[&Start]) -> Result<Self> {
        let ids: Vec<&str> = starts.iter().flat_map(|start| start.identity().ids()).collect();
        let (ended, known) = match ids.is_empty() {
            true => Default::default(),
            false => (
                runs::with_any_id(read, cluster.id, ids.clone()).await?,
                with_any_id(read, cluster.id, ids).await?,
            ),
        };
        let next_id = if starts.is_empty() { 0 } else { read.next_id("holds").await? };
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

    pub fn hold(&mut self, admitter: &mut Admitter, start: &Start) -> Result<Answer> {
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
            |row: &&Row| is_same(row.identity()) && !self.replaced.iter().any(|old| old.id == row.id);
        let own: Vec<Row> = self.known.iter().chain(&self.placed).filter(is_own).cloned().collect();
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
                self.placed.push(Row {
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

    pub async fn save(self, write: &Write) -> Result<()> {
        let (centre, cluster) = (self.centre, self.cluster.id);
        let revived =
            self.known.iter().filter(|row| row.is_lost && self.extended.iter().any(|(id, _)| *id == row.id));
        let changed = reopened(write, self.placed.iter().chain(&self.replaced).chain(revived));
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
        delete(write, self.replaced.iter().collect()).await?;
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
pub(crate) async fn hold_ahead(
    write: &Write,
    cluster: &Cluster,
    (account_id, person_id): (AccountId, PersonId),
    run: &Run,
    cost: Vec<(Currency, Amount)>,
) -> Result<()> {
    let mut book = Book::open(write, cluster, &[]).await?;
    let (started_at, expires_at) = (run.started_at, run.ended_at.plus_seconds(book.grace_seconds));
    for (id, (currency, amount)) in (write.next_id("holds").await?..).map(HoldId).zip(cost) {
        let (job_id, day) = (run.job_id.clone(), write.calendar().start_of_day_at(started_at));
        book.placed.push(Row {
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

async fn delete(write: &Write, rows: Vec<&Row>) -> Result<()> {
    if !rows.is_empty() {
        let ids = Sql::ids(rows.iter().map(|row| row.id));
        sql!("DELETE FROM holds WHERE centre_id = ? AND id IN ?", write.centre.id, ids)
            .run(write.db())
            .await?;
    }
    Ok(())
}

/// Deletes the runs' holds. Returns for each run the account that it was held on, and what to replay.
pub(crate) async fn release_holds(
    write: &Write,
    cluster: &Cluster,
    runs: &[Identity<'_>],
) -> Result<(Vec<Option<AccountId>>, Changed)> {
    let rows = with_any_id(write, cluster.id, runs.iter().flat_map(|run| run.ids()).collect()).await?;
    let mut by_job_id: HashMap<&str, Vec<&Row>> = HashMap::new();
    rows.iter()
        .for_each(|row| row.identity().ids().for_each(|id| by_job_id.entry(id).or_default().push(row)));
    let mut released: Vec<&Row> = Vec::new();
    let mut release = |run: &Identity<'_>| {
        let candidates = run.ids().filter_map(|id| by_job_id.get(id)).flatten().copied();
        let own: Vec<&Row> =
            candidates.filter(|row| row.identity().is_same_as(*run, &cluster.log_calendar)).collect();
        released.extend(&own);
        own.first().map(|row| row.account_id)
    };
    let accounts = runs.iter().map(&mut release).collect();
    delete(write, released.clone()).await?;
    Ok((accounts, reopened(write, released)))
}

/// Releases and flags the holds whose runs were never reported. Returns how many runs that is.
pub async fn expire_holds(write: &Write) -> Result<usize> {
    write.require_admin()?;
    let update =
        "UPDATE holds SET is_lost = TRUE WHERE centre_id = ? AND NOT is_lost AND expires_at <= ? RETURNING *";
    let lost: Vec<Row> = sql!(update, write.centre.id, write.now).rows(write.db()).await?;
    ledger::replay(write, reopened(write, &lost), "a hold expired").await?;
    Ok(lost
        .iter()
        .map(|row| (&row.job_id, row.submitted_at, row.attempt))
        .collect::<std::collections::HashSet<_>>()
        .len())
}

/// By account, summed over the runs that are alike in all that matters to the books.
pub(crate) async fn open_holds(
    read: &Read,
    scope: &Scope,
    started_by: Instant,
) -> Result<BTreeMap<AccountId, Vec<Hold>>> {
    let query = sql!(
        "SELECT account_id, person_id, cluster_id, currency, day, CAST(SUM(amount) AS BIGINT) FROM holds
         WHERE centre_id = ? AND NOT is_lost AND started_at <= ?",
        read.centre.id,
        started_by
    );
    let mut holds: BTreeMap<AccountId, Vec<Hold>> = BTreeMap::new();
    for (account, person, cluster, currency, day, amount) in query
        .within(scope, "account_id")
        .then(sql!("GROUP BY 1, 2, 3, 4, 5 ORDER BY MIN(id)"))
        .values(read.db())
        .await?
    {
        holds.entry(account).or_default().push(Hold { person, cluster, currency, day, amount });
    }
    Ok(holds)
}

/// What the runs that are held had cost by the instant, taking each to spend its hold evenly.
pub(crate) async fn accrued(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Charge>> {
    Ok(accrued_with_names(read, scope, at).await?.into_iter().map(|(.., charge)| charge).collect())
}

/// Each with the name of its account and of its user.
pub(crate) async fn accrued_with_names(
    read: &Read,
    scope: &Scope,
    at: Instant,
) -> Result<Vec<(String, String, Charge)>> {
    type Row = (String, String, AccountId, Currency, ClusterId, Instant, Instant, Amount);
    let query = sql!(
        "SELECT a.name, p.username, h.account_id, h.currency, h.cluster_id, h.started_at, h.expires_at, h.amount FROM holds h
         JOIN accounts a ON a.centre_id = h.centre_id AND a.id = h.account_id
         JOIN people p ON p.centre_id = h.centre_id AND p.id = h.person_id
         WHERE h.centre_id = ? AND NOT h.is_lost AND h.started_at <= ?",
        read.centre.id,
        at
    );
    let grace_seconds = read.centre.policy.hold_grace_seconds();
    let so_far = |(name, username, account, currency, cluster, started_at, expires_at, amount): Row| {
        let limit_seconds = (expires_at.seconds_since(started_at) - grace_seconds).max(1);
        let amount = amount.prorated(at.seconds_since(started_at).min(limit_seconds), limit_seconds)?;
        Ok((name, username, Charge { account, currency, cluster: Some(cluster), at: started_at, amount }))
    };
    query.within(scope, "h.account_id").values(read.db()).await?.into_iter().map(so_far).collect()
}
