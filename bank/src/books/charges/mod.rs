//! What accounts are charged. The ledger and invoices read charges only from here, so they do not know what they are for.
//!
//! To charge for something new, implement [`ChargeSource::daily`] and add the source to [`SOURCES`]. Whatever changes a
//! source's charges must then call `ledger::replay` from the first day that changed.

mod jobs;
#[cfg(test)]
mod sample;
mod single_runs;

use std::collections::BTreeMap;

use async_trait::async_trait;
use bursar_domain::access::Scope;
use bursar_domain::books::Charge;
use bursar_domain::{AccountId, Amount, Currency, Instant, Period, RunId};
use bursar_macros::boxed;
use sea_orm::FromQueryResult;

pub(crate) use jobs::{priced_in, started_in};
pub(crate) use single_runs::{RunCharge, of_runs, recent_runs};

use crate::{Read, Result};

/// Jobs come first.
const SOURCES: &[&dyn ChargeSource] = &[
    &jobs::Jobs,
    #[cfg(test)]
    &sample::Rent,
];

/// Something that is charged for singly, so that a page can show which allocations paid for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Item {
    Run(RunId),
}

/// An account's charges in one month.
#[derive(Debug, Clone, Copy, FromQueryResult)]
pub(crate) struct Monthly {
    pub account: AccountId,
    pub starts_at: Instant,
    /// The number of runs among them.
    pub runs: i64,
    pub charged: Amount,
}

/// One kind of thing that costs funds. The provided methods suit a source whose charges all fall at the start of a day.
#[async_trait]
trait ChargeSource: Sync {
    /// One charge for each account, currency and day that starts in the period, dated at the start of that day.
    async fn daily(&self, read: &Read, scope: &Scope, period: Period) -> Result<Vec<Charge>>;

    /// [`Self::daily`] in one currency.
    async fn daily_in(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<Charge>> {
        Ok(in_currency(self.daily(read, scope, period).await?, currency).collect())
    }

    /// The charges of a part of one day, summed for each account and dated at the start of the period.
    async fn summed(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<Charge>> {
        self.daily_in(read, scope, currency, period).await
    }

    /// Each charge with its own time and cluster, in the order in which they are paid.
    async fn itemised(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<(Option<Item>, Charge)>> {
        Ok(in_currency(self.daily(read, scope, period).await?, currency)
            .map(|charge| (None, charge))
            .collect())
    }

    /// Amounts that add up to each account's charges in each month that starts in the period.
    async fn monthly(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<Monthly>> {
        let month_at = |at| read.calendar().month(read.calendar().month_of(at));
        let end = if period.end == Instant::LATEST { period.end } else { month_at(period.last_second()).end };
        let days = in_currency(self.daily(read, scope, Period { end, ..period }).await?, currency);
        let in_month = |day: Charge| Monthly {
            account: day.account,
            starts_at: month_at(day.at).start,
            runs: 0,
            charged: day.amount,
        };
        Ok(days.map(in_month).filter(|day| period.contains(day.starts_at)).collect())
    }

    /// Charges that add up to all that each account was ever charged.
    async fn lifetime(&self, read: &Read, scope: &Scope) -> Result<Vec<Charge>> {
        self.daily(read, scope, Period::ALWAYS).await
    }

    /// For each charge whose work was under way at the instant, the part that pays for the time after it.
    async fn unearned(&self, _: &Read, _: &Scope, _: &[&Currency], _at: Instant) -> Result<Vec<Charge>> {
        Ok(Vec::new())
    }
}

/// [`ChargeSource::daily`], from all sources.
#[boxed]
pub(crate) async fn daily(read: &Read, scope: &Scope, period: Period) -> Result<Vec<Charge>> {
    from_all(|source| source.daily(read, scope, period)).await
}

/// [`ChargeSource::daily_in`], from all sources.
#[boxed]
pub(crate) async fn daily_in(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<Charge>> {
    from_all(|source| source.daily_in(read, scope, currency, period)).await
}

/// [`ChargeSource::summed`], from all sources.
#[boxed]
pub(crate) async fn summed(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<Charge>> {
    from_all(|source| source.summed(read, scope, currency, period)).await
}

/// [`ChargeSource::itemised`], from all sources. Of two charges at one instant, that of the earlier source is paid first.
#[boxed]
pub(crate) async fn itemised(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<(Option<Item>, Charge)>> {
    let mut all = from_all(|source| source.itemised(read, scope, currency, period)).await?;
    all.sort_by_key(|(_, charge)| charge.at);
    Ok(all)
}

/// [`ChargeSource::lifetime`], from all sources.
#[boxed]
pub(crate) async fn lifetime(read: &Read, scope: &Scope) -> Result<Vec<Charge>> {
    from_all(|source| source.lifetime(read, scope)).await
}

/// [`ChargeSource::unearned`], from all sources.
#[boxed]
pub(crate) async fn unearned(
    read: &Read,
    scope: &Scope,
    currencies: &[&Currency],
    at: Instant,
) -> Result<Vec<Charge>> {
    from_all(|source| source.unearned(read, scope, currencies, at)).await
}

/// [`itemised`] without the jobs, for a caller that has its own sums of those.
#[boxed]
pub(crate) async fn besides_jobs(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<Charge>> {
    let mut all = Vec::new();
    for source in SOURCES.iter().skip(1) {
        all.extend(
            source.itemised(read, scope, currency, period).await?.into_iter().map(|(_, charge)| charge),
        );
    }
    Ok(all)
}

/// Each account's charges from all sources, for each month that starts in the period.
#[boxed]
pub(crate) async fn monthly(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<Monthly>> {
    let mut sums: BTreeMap<(AccountId, Instant), Monthly> = BTreeMap::new();
    for part in from_all(|source| source.monthly(read, scope, currency, period)).await? {
        let sum = sums.entry((part.account, part.starts_at)).or_insert(Monthly {
            runs: 0,
            charged: Amount::ZERO,
            ..part
        });
        (sum.runs, sum.charged) = (sum.runs + part.runs, sum.charged.plus(part.charged)?);
    }
    Ok(sums.into_values().collect())
}

fn in_currency(charges: Vec<Charge>, currency: &Currency) -> impl Iterator<Item = Charge> {
    charges.into_iter().filter(move |charge| charge.currency == *currency)
}

async fn from_all<T, Found: Future<Output = Result<Vec<T>>>>(
    ask: impl Fn(&'static dyn ChargeSource) -> Found,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for &source in SOURCES {
        all.append(&mut ask(source).await?);
    }
    Ok(all)
}
