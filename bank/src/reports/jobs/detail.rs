//! The details of one attempt of a job: how it was priced, and which allocations paid.

use bursar_domain::{Amount, Currency, GpuCounts, Run, RunId, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::charges::Item;
use crate::books::ledger;
use crate::books::runs::{self, Refund, StoredRun};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, people};
use crate::reports::rates;
use crate::tables::table::Table;
use crate::tables::{ExactQuantity, Report, Row};
use crate::{Error, Read, Result};

pub struct JobDetail {
    pub run: Run,
    /// All the GPUs, with the type of the queue for those that the record gives none.
    pub gpus: GpuCounts,
    pub account: Account,
    pub username: String,
    pub cluster: String,
    /// The charges after refunds.
    pub charged: Vec<(Currency, Amount)>,
    pub price: Table,
    pub payers: Table,
    pub refunds: Vec<Refund>,
    /// An allocation that paid has ended, so a refund would be treated like its other unspent funds.
    pub is_paid_by_ended: bool,
    /// The job ran inside a reservation, which was already paid for.
    pub is_prepaid: bool,
}

/// Finds the attempt with this job id. It is an error if there are several.
#[use_case]
pub async fn find(read: &Read, cluster: Option<&str>, job_id: &str) -> Result<RunId> {
    let named = match cluster {
        Some(name) => vec![clusters::find(read, name).await?],
        None => clusters::all(read).await?,
    };
    let mut runs = Vec::new();
    for cluster in named {
        runs.extend(runs::with_any_id(read, cluster.id, vec![job_id]).await?);
    }
    runs.retain(|run| {
        read.scope().contains(run.account_id) && read.sees_use_of(run.person_id, run.account_id)
    });
    match &runs[..] {
        [only] => Ok(only.id),
        [] => Err(Error::no_such("job", job_id)),
        several => {
            let runs = several.iter().map(|each| {
                format!("attempt {} (started {})", each.id.0, read.calendar().iso(each.run.started_at))
            });
            Err(Error::Conflict(format!(
                "the job {} has several attempts; choose one with --run: {}",
                quoted(job_id),
                runs.collect::<Vec<_>>().join(", ")
            )))
        }
    }
}

/// An allocation that paid for some of a job.
#[derive(Row)]
struct PayerRow {
    #[row("Paid from", allocation)]
    allocation: String,
    #[row("Last day")]
    through: Option<Date>,
    #[row("Amount")]
    amount: ExactQuantity,
}

#[use_case]
pub async fn detail(read: &Read, id: RunId) -> Result<JobDetail> {
    let stored = runs::visible_run(read, id).await?;
    let pricer = runs::Pricer::for_runs(read, [&stored]).await?;
    let (price, is_prepaid) =
        (rates::price_table(read, &pricer.quotes(&stored)?), pricer.reservation_of(&stored).is_some());
    let StoredRun { cluster_id, account_id, person_id, prices, run, queue_gpu_type, .. } = stored;
    let account = accounts::by_id(read, account_id).await?;
    let (mut payers, mut is_paid_by_ended) = (Report::new("Allocations that paid", read.calendar()), false);
    for each in prices.iter().filter(|each| each.charged > Amount::ZERO) {
        let paid = ledger::payers(read, &account, Item::Run(id), run.started_at, &each.currency).await?;
        let rest = each.charged.minus(Amount::sum(paid.iter().map(|(_, amount)| *amount))?)?;
        let is_history = account.terms.cut_over(&each.currency) > Some(run.started_at);
        let price = account.terms.metering.price(&each.currency, run.started_at).filter(|_| !is_history);
        let allocation = match price {
            Some(price) => format!(
                "Billed to fund codes: {} at {}",
                price.cost(rest)?.in_full(&price.money),
                price.in_words()
            ),
            None => "No allocation".into(),
        };
        let unpaid = (rest > Amount::ZERO).then(|| PayerRow {
            allocation,
            through: None,
            amount: ExactQuantity::new(rest, &each.currency),
        });
        for (allocation, amount) in paid {
            is_paid_by_ended |= allocation.period.end <= read.now;
            let through = (allocation.period.end < bursar_domain::Instant::LATEST)
                .then(|| read.calendar().last_day(allocation.period));
            let amount = ExactQuantity::new(amount, &each.currency);
            payers.rows.push(PayerRow { allocation: allocation.key, through, amount });
        }
        payers.rows.extend(unpaid);
    }
    Ok(JobDetail {
        username: people::by_id(read, person_id).await?.map(|person| person.username).unwrap_or_default(),
        cluster: clusters::by_id(read, cluster_id).await?.name,
        charged: prices.into_iter().map(|each| (each.currency, each.charged)).collect(),
        refunds: runs::refunds_of(read, [id]).await?,
        gpus: run.gpu_types.completed(run.gpus, queue_gpu_type.as_ref()),
        run,
        account,
        price,
        payers: payers.table(),
        is_paid_by_ended,
        is_prepaid,
    })
}
