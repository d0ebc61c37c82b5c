//! One run: how its price came about, and who paid it.

use bursar_domain::{Amount, Currency, Run, RunId, quoted};
use bursar_macros::use_case;

use crate::books::charges::Item;
use crate::books::ledger;
use crate::books::runs::{self, Refund, StoredRun};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, people};
use crate::reports::rates;
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::{Error, Read, Result, row};

pub struct JobDetail {
    pub run: Run,
    pub account: Account,
    pub username: String,
    pub cluster: String,
    /// Net of refunds.
    pub charged: Vec<(Currency, Amount)>,
    pub price: Table,
    pub payers: Table,
    pub refunds: Vec<Refund>,
    /// A refund would go back to an allocation that has ended, and share its fate.
    pub is_paid_by_ended: bool,
    /// It ran inside a reservation.
    pub is_prepaid: bool,
}

/// The run of a job id, which must be the only one that has it.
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
                format!("run {} (started {})", each.id.0, read.calendar().iso(each.run.started_at))
            });
            Err(Error::Conflict(format!(
                "the job {} has several runs; name one: {}",
                quoted(job_id),
                runs.collect::<Vec<_>>().join(", ")
            )))
        }
    }
}

#[use_case]
pub async fn detail(read: &Read, id: RunId) -> Result<JobDetail> {
    let stored = runs::visible_run(read, id).await?;
    let pricer = runs::Pricer::for_runs(read, [&stored]).await?;
    let (price, is_prepaid) =
        (rates::price_table(read, &pricer.quotes(&stored)?), pricer.reservation_of(&stored).is_some());
    let StoredRun { cluster_id, account_id, person_id, prices, run, .. } = stored;
    let account = accounts::by_id(read, account_id).await?;
    let columns = [
        ("allocation", "Paid from", Kind::Prose),
        ("through", "Last day", Kind::Time),
        ("amount", "Amount", Kind::Number),
    ];
    let (mut payers, mut is_paid_by_ended) = (Table::new("Who paid", read.calendar(), columns), false);
    for each in prices.iter().filter(|each| each.charged > Amount::ZERO) {
        let paid = ledger::payers(read, &account, Item::Run(id), run.started_at, &each.currency).await?;
        if paid.is_empty() {
            payers.rows.push(row!["No allocation", Cell::EMPTY, Cell::amount(each.charged, &each.currency)]);
        }
        for (allocation, amount) in paid {
            is_paid_by_ended |= allocation.period.end <= read.now;
            let last_day = (allocation.period.end < bursar_domain::Instant::LATEST)
                .then(|| read.calendar().last_day(allocation.period));
            payers.rows.push(row![allocation.key, last_day, Cell::amount(amount, &each.currency)]);
        }
    }
    Ok(JobDetail {
        username: people::by_id(read, person_id).await?.map(|person| person.username).unwrap_or_default(),
        cluster: clusters::by_id(read, cluster_id).await?.name,
        charged: prices.into_iter().map(|each| (each.currency, each.charged)).collect(),
        refunds: runs::refunds_of(read, [id]).await?,
        run,
        account,
        price,
        payers,
        is_paid_by_ended,
        is_prepaid,
    })
}

/// The latest first.
#[use_case]
pub async fn refunds(read: &Read) -> Result<Table> {
    let columns = [
        ("job_id", "Job", Kind::Text),
        ("account", "Account", Kind::Text),
        ("amount", "Refunded", Kind::Number),
        ("currency", "Currency", Kind::Text),
        ("written_at", "When", Kind::Time),
        ("reason", "Why", Kind::Prose),
        ("run", "Run", Kind::Number),
    ];
    let mut table = Table::new("Refunds", read.calendar(), columns);
    let seen =
        sql!("").within(&read.scope(), "r.account_id").of_visible_users(read, "r.account_id", "r.person_id");
    for Refund { run_id, job_id, account, currency, amount, reason, written_at, .. } in
        runs::select_refunds(read, seen).await?.into_iter().rev()
    {
        let (job, amount) =
            (Cell::from(job_id).leading_to(Link::Job(run_id)), Cell::amount(amount, &currency));
        table.rows.push(row![
            job,
            Cell::project(&account),
            amount,
            currency.as_str(),
            written_at,
            reason,
            run_id.0
        ]);
    }
    Ok(table)
}
