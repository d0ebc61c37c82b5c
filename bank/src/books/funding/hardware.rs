//! What contributed hardware is worth. A core earns 1 SU an hour, and a GPU its price in SU.

use std::collections::BTreeSet;

use bursar_domain::books::Hardware;
use bursar_domain::rates::{Card, Combine};
use bursar_domain::{Amount, GpuType, Instant};
use bursar_macros::use_case;
use rust_decimal::Decimal;

use crate::books::rates;
use crate::directory::clusters::{self, Cluster};
use crate::{Error, Read, Result};

const MAX_HOURLY_UNITS: i32 = 100_000_000;

/// Gives hardware with GPUs its worth, unless it has one. That goes by the rate card of its first day, or else the first later
/// one that has a price. The clusters that are known to have these types count, or else those whose types are not known.
#[use_case]
pub async fn valued(read: &Read, hardware: Hardware, since: Instant) -> Result<Hardware> {
    let limit = Amount::from_units(MAX_HOURLY_UNITS);
    let hourly_su = match hardware.hourly_su {
        None if hardware.gpus.is_empty() => return Ok(hardware),
        None => by_rate_cards(read, &hardware, since).await?,
        Some(given) => given,
    };
    match (Amount::CENT..=limit).contains(&hourly_su) {
        true => Ok(Hardware { hourly_su: Some(hourly_su), ..hardware }),
        false => Err(Error::in_field(
            "hourly_su",
            format!("an hour must be worth from 0.01 to {} SU", limit.in_units()),
        )),
    }
}

async fn by_rate_cards(read: &Read, hardware: &Hardware, since: Instant) -> Result<Amount> {
    let (mut cards, mut worths) = (rates::cards(read).await?, BTreeSet::new());
    cards.retain(|(_, card)| card.currency.is_su());
    let all = clusters::all(read).await?;
    let is_listed = all.iter().any(|cluster| has_types(cluster, hardware) == Some(true));
    for cluster in all.iter().filter(|cluster| has_types(cluster, hardware).unwrap_or(!is_listed)) {
        let own =
            Vec::from_iter(cards.iter().filter(|(name, _)| *name == cluster.name).map(|(_, card)| card));
        let current = own.iter().rposition(|card| card.from <= since).unwrap_or(0);
        worths.extend(own[current..].iter().find_map(|card| worth_on(card, hardware)));
    }
    let cause = match Vec::from_iter(worths)[..] {
        [only] => return Ok(only.normalize().to_string().parse()?),
        [] => "no rate card has a price in SU for",
        _ => "the clusters have different prices in SU for",
    };
    let advice =
        "Check the types and the rate cards, or say what the hardware is worth for an hour (hourly_su)";
    Err(Error::in_field("gpus", format!("{cause} {}. {advice}", hardware.gpus.in_words())))
}

/// Returns `None` if the cluster's GPUs are not listed by type.
fn has_types(cluster: &Cluster, hardware: &Hardware) -> Option<bool> {
    let known: Vec<&GpuType> = cluster.gpus_ever().flat_map(|gpus| gpus.types()).collect();
    (!known.is_empty()).then(|| hardware.gpus.types().all(|wanted| known.contains(&wanted)))
}

/// A mistyped type must not earn the general rate, so on a card with types it has no worth.
fn worth_on(Card { rates, .. }: &Card, hardware: &Hardware) -> Option<Decimal> {
    let price = |(gpu_type, count): (Option<&GpuType>, i64)| {
        let is_priced = !gpu_type.is_some_and(|own| rates.lacks_price_for(own));
        Some(rates.gpu_rate(gpu_type) * Decimal::from(count)).filter(|price| is_priced && !price.is_zero())
    };
    let (cores, gpus) =
        (Decimal::from(hardware.cores), hardware.gpus.iter().map(price).sum::<Option<Decimal>>()?);
    Some(if rates.combine == Combine::Max { cores.max(gpus) } else { cores + gpus }.round_dp(5))
}
