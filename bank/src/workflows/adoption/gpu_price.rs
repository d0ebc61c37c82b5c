//! The funds that another system's GPU-hours become.

use bursar_domain::rates::Rates;
use bursar_domain::{Amount, Currency, Name};
use rust_decimal::Decimal;

use crate::books::rates;
use crate::directory::{clusters, currencies};
use crate::{Error, Result, Write};

pub(super) struct GpuPrice {
    currency: Currency,
    /// This is `None` if no rate card charges in the currency yet.
    hourly: Option<Decimal>,
}

impl GpuPrice {
    /// Finds the price in a rate card that charges for GPUs alone, and not in money, trying one cluster first. Adding such a
    /// card here would stop the GPU jobs of accounts that have no limit, so that is left to the admin.
    pub(super) async fn find(write: &Write, preferred: Option<&Name>) -> Result<Self> {
        let (mut all, money) = (clusters::all(write).await?, currencies::money_currencies(write).await?);
        all.sort_by_key(|cluster| preferred.is_none_or(|own| own.key() != Name::key_of(&cluster.name)));
        for cluster in &all {
            for card in rates::cards_in_force(write, cluster).await? {
                let Rates { gpu_hour, core_hour, gib_hour, node_hour, .. } = card.rates;
                // The hours are those of GPUs of any type, so the general rate converts them.
                let is_for_gpus = !gpu_hour.is_zero() && (core_hour + gib_hour + node_hour).is_zero();
                if is_for_gpus && !card.currency.is_su() && !money.contains(&card.currency) {
                    return Ok(Self { currency: card.currency, hourly: Some(gpu_hour.normalize()) });
                }
            }
        }
        Ok(Self {
            currency: currencies::find_or_create_currency(write, "GPUh".parse()?).await?,
            hourly: None,
        })
    }

    /// Says what is left to do before such funds bound anything.
    pub(super) fn caveat(&self, subject: &str) -> Option<String> {
        let currency = &self.currency;
        self.hourly.is_none().then(|| format!("{subject} become {currency}, which stop no job until you add a rate card that charges 1 {currency} for a GPU-hour."))
    }

    pub(super) fn of(&self, hours: Amount) -> Result<(Currency, Amount)> {
        let rate = self.hourly.unwrap_or(Decimal::ONE);
        let part = i64::try_from(rate.mantissa()).map_err(Error::internal)?;
        // A centre file can hold no more places than five.
        Ok((self.currency.clone(), hours.prorated(part, 10_i64.pow(rate.scale()))?.to_places(5)?))
    }
}
