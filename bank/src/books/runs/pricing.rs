//! Pricing runs by their clusters' rate cards, less what their reservations have paid for.

use std::collections::{HashMap, HashSet};

use bursar_domain::admission::{Prepaid, Queue};
use bursar_domain::rates::{Job, Quote, Tariff};
use bursar_domain::{AccountId, Amount, Calendar, ClusterId, Currency, GpuType, Name, Period, quoted};

use super::stored::{Price, StoredRun};
use crate::books::{prepaid, rates};
use crate::directory::{accounts, clusters};
use crate::store::entities::run::GpuRates;
use crate::{Error, Read, Result};

/// The rates of some clusters, and which of some accounts have high priority.
pub(crate) struct Pricer {
    calendar: Calendar,
    tariffs: HashMap<ClusterId, Tariff>,
    /// These are loaded only for clusters whose runs have GPUs of no type.
    queues: HashMap<ClusterId, HashMap<String, Queue>>,
    high_priority: HashSet<AccountId>,
    prepaid: Vec<Prepaid>,
}

impl Pricer {
    pub(crate) async fn for_runs<'a>(
        read: &Read,
        runs: impl IntoIterator<Item = &'a StoredRun>,
    ) -> Result<Self> {
        let (mut clusters, mut accounts, mut named) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut queues = HashMap::new();
        for stored in runs {
            queues.extend(stored.run.has_untyped_gpus().then(|| (stored.cluster_id, HashMap::new())));
            clusters.insert(stored.cluster_id);
            accounts.insert(stored.account_id);
            named.extend(stored.run.reservation);
        }
        let mut tariffs = HashMap::new();
        for cluster in clusters {
            tariffs.insert(cluster, rates::tariff(read, cluster).await?);
        }
        for (cluster, own) in &mut queues {
            *own = clusters::queues(read, *cluster).await?;
        }
        let goes_by_priority = tariffs.values().any(Tariff::goes_by_priority);
        let high_priority =
            if goes_by_priority { accounts::high_priority(read, accounts).await? } else { HashSet::new() };
        Ok(Self {
            calendar: read.calendar().clone(),
            tariffs,
            queues,
            high_priority,
            prepaid: prepaid::prepaid(read, named).await?,
        })
    }

    /// Finds the paid reservation in which the run started.
    pub(crate) fn reservation_of(
        &self,
        StoredRun { run, cluster_id, account_id, .. }: &StoredRun,
    ) -> Option<&Prepaid> {
        self.prepaid.iter().find(|each| {
            each.is_for(run.reservation, *cluster_id, *account_id) && each.period.contains(run.started_at)
        })
    }

    fn queue_gpu_type(&self, StoredRun { run, cluster_id, .. }: &StoredRun) -> Option<&GpuType> {
        let name = run.queue.as_ref().filter(|_| run.has_untyped_gpus())?;
        self.queues.get(cluster_id)?.get(&Name::key_of(name))?.gpu_type.at(run.started_at)
    }

    pub(crate) fn quotes(&self, stored: &StoredRun) -> Result<Vec<Quote<'_>>> {
        /// A scheduler takes a while to end the jobs of a reservation that is over.
        const GRACE_SECONDS: i64 = 600;
        let (job, tariff) = (
            stored.run.job(self.high_priority.contains(&stored.account_id), self.queue_gpu_type(stored)),
            &self.tariffs[&stored.cluster_id],
        );
        let too_expensive = |cause| Error::invalid(format!("job {}: {cause}", quoted(&stored.run.job_id)));
        let Some(&Prepaid { cores, period: Period { end, .. }, .. }) = self.reservation_of(stored) else {
            return tariff.quotes(&job, &self.calendar).map_err(too_expensive);
        };
        let mut quotes = tariff.quotes(&job.beyond(cores), &self.calendar).map_err(too_expensive)?;
        let seconds = job.seconds - end.seconds_since(job.started_at);
        let cores = job.cores.min(cores);
        let billing = job.billing.map(|billing| billing.min(cores.into()));
        let overrun = Job {
            started_at: end,
            seconds,
            cores,
            gpus: 0,
            nodes: Some(0),
            memory_mib: None,
            billing,
            ..job
        };
        for quote in quotes.iter_mut().filter(|_| seconds > GRACE_SECONDS) {
            quote.amount = quote
                .amount
                .plus(quote.card.quote(&overrun, &self.calendar).map_err(too_expensive)?.amount)?;
        }
        Ok(quotes)
    }

    /// Sets a run's price in every currency that has a card, and keeps its refunds.
    pub(crate) fn price(&self, stored: &mut StoredRun) -> Result<()> {
        stored.queue_gpu_type = self.queue_gpu_type(stored).cloned();
        let quotes = self.quotes(stored)?;
        stored.gpu_rates = gpu_rates(stored, &quotes);
        let refunded = |currency: &Currency| {
            stored.prices.iter().find(|old| old.currency == *currency).map(|old| old.refunded)
        };
        let prices = quotes.iter().map(|quote| {
            Price::new(
                quote.card.currency.clone(),
                quote.amount,
                refunded(&quote.card.currency).unwrap_or_default(),
            )
        });
        // A refund outlives its card, which may come back.
        let unpriced = stored.prices.iter().filter(|old| {
            old.refunded > Amount::ZERO && quotes.iter().all(|quote| quote.card.currency != old.currency)
        });
        let mut prices: Vec<Price> = prices
            .chain(unpriced.map(|old| Price::new(old.currency.clone(), Amount::ZERO, old.refunded)))
            .collect::<Result<_, _>>()?;
        prices[1..].sort_by(|one, other| one.currency.cmp(&other.currency));
        stored.prices = prices;
        Ok(())
    }
}

/// Returns `None` unless the run has several types of GPU.
fn gpu_rates(StoredRun { run, queue_gpu_type, .. }: &StoredRun, quotes: &[Quote<'_>]) -> Option<GpuRates> {
    let gpus =
        (!run.gpu_types.is_empty()).then(|| run.gpu_types.completed(run.gpus, queue_gpu_type.as_ref()))?;
    let of_card = |Quote { card, .. }: &Quote<'_>| {
        let billionths =
            |(gpu_type, _)| card.rates.gpu_rate(gpu_type) * rust_decimal::Decimal::from(1_000_000_000);
        (card.currency.clone(), gpus.iter().map(|each| billionths(each).try_into().unwrap_or(0)).collect())
    };
    gpus.iter().nth(1).map(|_| GpuRates { by_currency: quotes.iter().map(of_card).collect() })
}
