//! The commands that move funds. Each shows what is available before and after.

use bursar_bank::accounts::{self, Account};
use bursar_bank::funding::{self, Movement, Side};
use bursar_bank::{Read, Result, Write, centres, ledger, runs};
use bursar_domain::{Amount, Currency, RunId};

use super::print_line;
use crate::cli::{Deed, Refund};

/// An account's name, and perhaps the key of one of its allocations.
type Named = Option<(String, Option<String>)>;

pub async fn move_funds(write: Write, from: Named, to: Named, amount: Amount, deed: Deed) -> Result<()> {
    let currency = centres::currency(&write, deed.currency.as_deref()).await?;
    let mut touched = Vec::new();
    for (name, _) in from.iter().chain(&to) {
        touched.push(accounts::find(&write, name).await?);
    }
    let before = available(&write, &touched, &currency).await?;
    let from = from
        .as_ref()
        .zip(touched.first())
        .map(|((_, key), account)| Side { account, allocation: key.as_deref() });
    let to = to
        .as_ref()
        .zip(touched.last())
        .map(|((_, key), account)| Side { account, allocation: key.as_deref() });
    funding::move_funds(
        &write,
        Movement { from, to, amount, currency: currency.clone(), reason: deed.reason },
    )
    .await?;
    conclude(write, &touched, &currency, before, deed.dry_run).await
}

pub async fn refund(write: Write, Refund { job, cluster, run, amount, deed }: Refund) -> Result<()> {
    let run = match run {
        Some(number) => RunId(number),
        None => runs::find(&write, cluster.as_deref(), &job.unwrap_or_default()).await?,
    };
    let (job, currency) =
        (runs::detail(&write, run).await?, centres::currency(&write, deed.currency.as_deref()).await?);
    let touched = [job.account];
    let before = available(&write, &touched, &currency).await?;
    let refunded =
        runs::refund(&write, run, amount.map(|amount| (currency.clone(), amount)), &deed.reason).await?;
    if job.is_paid_by_ended {
        eprintln!(
            "warning: an allocation that paid has ended, and what goes back to it shares its fate; a new grant would not"
        );
    }
    conclude(write, &touched, &currency, before, deed.dry_run).await?;
    let verb = if deed.dry_run { "would refund" } else { "refunded" };
    refunded.iter().try_for_each(|(currency, amount)| {
        print_line(format!("job {}: {verb} {} {currency}", job.run.job_id, amount.in_units()))
    })
}

async fn available(read: &Read, accounts: &[Account], currency: &Currency) -> Result<Vec<Amount>> {
    let mut amounts = Vec::new();
    for account in accounts {
        amounts.push(ledger::available(read, account, currency).await?);
    }
    Ok(amounts)
}

async fn conclude(
    write: Write,
    touched: &[Account],
    currency: &Currency,
    before: Vec<Amount>,
    dry_run: bool,
) -> Result<()> {
    let after = available(&write, touched, currency).await?;
    if dry_run {
        eprintln!("This is a dry run: nothing is changed.");
    } else {
        write.commit().await?;
    }
    touched.iter().zip(before).zip(after).try_for_each(|((account, before), after)| {
        print_line(format!(
            "{}: {} {currency} available before, {} after",
            account.name,
            before.in_units(),
            after.in_units()
        ))
    })
}
