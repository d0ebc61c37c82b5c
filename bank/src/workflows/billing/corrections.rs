//! Why a month that was invoiced has changed since.

use bursar_domain::{Instant, Period};

use super::invoices::{self, InvoiceContent};
use super::lines::Line;
use super::outstanding::Outstanding;
use crate::books::runs;
use crate::store::entities::{invoice, lock};
use crate::{Read, Result};

const MAX_NAMED: usize = 5;

/// Names the jobs that were refunded or reported since the month was last billed. `others` are the account's other
/// corrections of that month.
pub(super) async fn reason(
    read: &Read,
    outstanding: &Outstanding,
    line: &Line,
    others: &[&Line],
) -> Result<String> {
    let month = read.calendar().month(line.whole.month);
    let mut causes = Vec::new();
    let opposite = || {
        others.iter().filter(|other| {
            other.whole.item == line.whole.item && (other.amount.steps() < 0) != (line.amount.steps() < 0)
        })
    };
    causes.extend(
        opposite()
            .any(|other| other.whole.unit_price != line.whole.unit_price)
            .then(|| "the price was changed".to_owned()),
    );
    causes.extend(
        opposite()
            .any(|other| other.fund_code != line.fund_code)
            .then(|| "the fund codes were changed".to_owned()),
    );
    let (since, content) = last_billing(read, outstanding, line, month).await?;
    let mut jobs = changed_jobs(read, line, month, since, content.as_ref()).await?;
    if jobs.is_empty() && causes.is_empty() {
        // An earlier job may have freed, or used up, an allocation that pays for this month.
        jobs =
            changed_jobs(read, line, Period { end: month.start, ..Period::ALWAYS }, since, content.as_ref())
                .await?;
    }
    let more = (jobs.len() > MAX_NAMED).then(|| "other jobs changed too".to_owned());
    causes.extend(jobs.into_iter().take(MAX_NAMED).chain(more));
    Ok(if causes.is_empty() {
        "the month's jobs, rates, prices or allocations were corrected".into()
    } else {
        causes.join("; ")
    })
}

/// When the payer was last billed for the month, or else when it was locked.
async fn last_billing(
    read: &Read,
    outstanding: &Outstanding,
    line: &Line,
    month: Period,
) -> Result<(Instant, Option<InvoiceContent>)> {
    use sea_orm::ColumnTrait;
    let own = outstanding.invoiced.headings.iter().filter(|(_, each)| {
        each.payer == line.payer && each.money == line.whole.money && each.period.end >= month.end
    });
    if let Some(number) = own.map(|(number, _)| *number).max()
        && let Some(last) =
            invoices::select_invoices_of_anyone(read, Some(invoice::Column::Id.eq(number))).await?.pop()
    {
        return Ok((last.issued_at, Some(last.content)));
    }
    let locks = read
        .select::<lock::Entity>()
        .filter(lock::Column::EndsAt.gte(month.end))
        .order_by(lock::Column::EndsAt);
    Ok((locks.value(lock::Column::LockedAt).await?.unwrap_or(month.end), None))
}

async fn changed_jobs(
    read: &Read,
    line: &Line,
    period: Period,
    since: Instant,
    last: Option<&InvoiceContent>,
) -> Result<Vec<String>> {
    let own = sql!(
        "AND r.account_id = ? AND r.started_at >= ? AND r.started_at < ?",
        line.whole.account,
        period.start,
        period.end
    );
    let newer = last
        .and_then(|last| last.last_refund)
        .map_or(sql!("AND f.written_at >= ?", since), |id| sql!("AND f.id > ?", id));
    let refunds = runs::select_refunds(read, own.clone().then(newer)).await?;
    let mut jobs: Vec<String> =
        refunds.iter().map(|each| format!("job {} was refunded ({})", each.job_id, each.reason)).collect();
    jobs.dedup();
    // With no invoice to go by, all of the month's jobs are late.
    if let Some(id) = last.map_or((period.start > Instant::EARLIEST).then_some(0), |last| last.last_run) {
        let late =
            sql!("SELECT r.job_id FROM runs r WHERE r.centre_id = ? AND r.id + 0 > ?", read.centre.id, id)
                .then(own);
        let late: Vec<String> = late
            .then(sql!(format!("ORDER BY r.started_at LIMIT {}", MAX_NAMED + 1)))
            .values(read.db())
            .await?;
        jobs.extend(late.iter().map(|job| format!("job {job} was reported late")));
    }
    Ok(jobs)
}
