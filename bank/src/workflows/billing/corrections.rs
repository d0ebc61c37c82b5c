//! Why a month that was invoiced has changed since.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use bursar_domain::{AccountId, Amount, Instant, Month, Period};
use sea_orm::ColumnTrait;

use super::invoiced::Invoiced;
use super::invoices;
use super::outstanding::Difference;
use crate::books::runs;
use crate::store::entities::{invoice, lock, refund, run};
use crate::{Read, Result};

const MAX_NAMED: usize = 5;

/// How far the jobs and refunds had come at some time. Version 0.1.0 kept only the time.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub at: Instant,
    pub last_run: Option<i64>,
    pub last_refund: Option<i64>,
}

impl Mark {
    pub(super) async fn now(read: &Read) -> Result<Self> {
        Ok(Self {
            at: read.now,
            last_run: read.select::<run::Entity>().max(run::Column::Id).await?.or(Some(0)),
            last_refund: read.select::<refund::Entity>().max(refund::Column::Id).await?.or(Some(0)),
        })
    }
}

/// Explains the corrections of one payer.
pub(super) struct Explainer<'a> {
    read: &'a Read,
    /// These are the numbers and periods of the payer's invoices.
    invoices: &'a [(i64, Period)],
    marks: HashMap<Month, Mark>,
}

impl<'a> Explainer<'a> {
    pub(super) fn new(read: &'a Read, invoices: &'a [(i64, Period)]) -> Self {
        Self { read, invoices, marks: HashMap::new() }
    }

    /// Gives the reason for all the corrections of one account's month.
    pub(super) async fn reason(
        &mut self,
        account: AccountId,
        month: Month,
        all: &[&Difference],
    ) -> Result<String> {
        let lines = Vec::from_iter(all.iter().map(|each| &each.line));
        let (read, period) = (self.read, self.read.calendar().month(month));
        let opposed = || {
            let pairs = lines.iter().flat_map(|one| lines.iter().map(move |other| (one, other)));
            pairs.filter(|(one, other)| {
                one.whole.item == other.whole.item && one.amount < Amount::ZERO && other.amount > Amount::ZERO
            })
        };
        let mut causes: Vec<String> = Vec::new();
        if opposed().any(|(one, other)| one.whole.unit_price != other.whole.unit_price) {
            causes.push("the price was changed".into());
        }
        if opposed().any(|(one, other)| one.fund_code != other.fund_code) {
            causes.push("the fund codes were changed".into());
        }
        let since = match self.marks.entry(month) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(last_billing(read, self.invoices, period).await?),
        };
        let has = |sign: Ordering| lines.iter().any(|line| line.amount.cmp(&Amount::ZERO) == sign);
        let ways = [has(Ordering::Less), has(Ordering::Greater)];
        let mut jobs = changed_jobs(read, account, period, since, ways).await?;
        // The month's other days may be another payer's.
        jobs.retain(|(at, _)| all[0].days & Invoiced::bit(read.calendar().day_of(*at)) != 0);
        if jobs.is_empty() && causes.is_empty() {
            // An earlier job may have freed, or used up, an allocation that pays for this month.
            jobs = changed_jobs(read, account, Period { end: period.start, ..Period::ALWAYS }, since, ways)
                .await?;
        }
        let more = (jobs.len() > MAX_NAMED).then(|| "other jobs changed too".to_owned());
        causes.extend(jobs.into_iter().map(|(_, cause)| cause).take(MAX_NAMED).chain(more));
        Ok(match causes.is_empty() {
            false => causes.join("; "),
            true if self.invoices.iter().all(|(_, each)| each.end < period.end) => {
                "these charges were on no earlier invoice".into()
            }
            true => "the month's jobs, rates, prices or allocations were corrected".into(),
        })
    }
}

/// When the payer was last billed for the month, or else when it was locked.
async fn last_billing(read: &Read, invoices: &[(i64, Period)], month: Period) -> Result<Mark> {
    let number = invoices.iter().filter(|(_, each)| each.end >= month.end).map(|(number, _)| *number).max();
    let condition = invoice::Column::Id.eq(number.unwrap_or(0));
    if let Some(last) = invoices::select_invoices_of_anyone(read, Some(condition)).await?.pop() {
        return Ok(Mark {
            at: last.issued_at,
            last_run: last.content.last_run,
            last_refund: last.content.last_refund,
        });
    }
    let locks = read.select::<lock::Entity>().filter(lock::Column::EndsAt.gte(month.end));
    Ok(match locks.order_by(lock::Column::EndsAt).all().await?.first() {
        Some(lock) => {
            Mark { at: lock.locked_at, last_run: lock.last_run_id, last_refund: lock.last_refund_id }
        }
        None => Mark { at: month.end, last_run: None, last_refund: None },
    })
}

/// Lists the refunds that could have lowered a bill, and the late jobs that could have raised it, with their starts.
async fn changed_jobs(
    read: &Read,
    account: AccountId,
    period: Period,
    since: Mark,
    [has_fallen, has_risen]: [bool; 2],
) -> Result<Vec<(Instant, String)>> {
    const MAX_READ: usize = 1_000;
    let own = sql!(
        "AND r.account_id = ? AND r.started_at >= ? AND r.started_at < ?",
        account,
        period.start,
        period.end
    );
    let mut jobs = Vec::new();
    if has_fallen {
        let newer =
            since.last_refund.map_or(sql!("AND f.written_at >= ?", since.at), |id| sql!("AND f.id > ?", id));
        let refunds = runs::select_refunds(read, own.clone().then(newer)).await?;
        jobs.extend(
            refunds
                .iter()
                .map(|each| (each.started_at, format!("job {} was refunded ({})", each.job_id, each.reason))),
        );
        jobs.dedup();
    }
    if let Some(id) = since.last_run.filter(|_| has_risen) {
        let late = sql!(
            "SELECT r.started_at, r.job_id FROM runs r WHERE r.centre_id = ? AND r.id + 0 > ?",
            read.centre.id,
            id
        )
        .then(own);
        let late: Vec<(Instant, String)> =
            late.then(sql!(format!("ORDER BY r.started_at LIMIT {MAX_READ}"))).values(read.db()).await?;
        jobs.extend(late.into_iter().map(|(at, job)| (at, format!("job {job} was reported late"))));
    }
    Ok(jobs)
}
