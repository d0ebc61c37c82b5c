//! What a run costs: elapsed × (the sum of each resource × its rate, or the dearest of those) × factors.

mod factor;
mod gpus;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

pub use factor::{Factor, Hours, Priority, Weekday};
pub use gpus::{GpuPrices, Untyped};

use crate::{Amount, Calendar, Currency, GpuCounts, GpuType, Instant, Invalid, grouped, invalid, quoted};

/// This limit is far above any real job, and far enough below the range of an amount that totals are safe.
const MAX_UNITS_A_RUN: i64 = 10_000_000_000;

/// What a price depends on.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    pub started_at: Instant,
    pub seconds: i64,
    pub cores: i64,
    pub gpus: i64,
    /// The types of some or all of the GPUs.
    pub gpu_types: &'a GpuCounts,
    pub untyped: Untyped<'a>,
    /// An unknown number of nodes counts as one.
    pub nodes: Option<i64>,
    pub memory_mib: Option<i64>,
    /// An unknown billing figure counts as the number of cores.
    pub billing: Option<Decimal>,
    pub queue: Option<&'a str>,
    pub qos: Option<&'a str>,
    pub is_high_priority: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rates {
    pub core_hour: Decimal,
    /// The general rate, for GPUs that `gpu_types` does not price.
    pub gpu_hour: Decimal,
    #[serde(skip_serializing_if = "GpuPrices::is_empty")]
    pub gpu_types: GpuPrices,
    pub gib_hour: Decimal,
    pub node_hour: Decimal,
    pub billing_hour: Decimal,
    #[serde(skip_serializing_if = "Combine::is_sum")]
    pub combine: Combine,
    pub factors: Vec<Factor>,
}

/// How the costs of a job's cores, GPUs, memory and nodes make its price.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Combine {
    #[default]
    Sum,
    /// Only the dearest counts. GPUs of all types count as one resource.
    Max,
}

impl Combine {
    pub fn is_sum(&self) -> bool {
        *self == Self::Sum
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Cores,
    Gpus,
    Memory,
    Nodes,
    Billing,
}

/// How much of one resource a job has, and the rate an hour for each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub resource: Resource,
    pub gpu_type: Option<GpuType>,
    pub count: Decimal,
    pub rate: Decimal,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub currency: Currency,
    pub from: Instant,
    pub rates: Rates,
}

/// All the cards of one cluster.
#[derive(Debug, Clone)]
pub struct Tariff {
    /// The cards are sorted with SU first, and then by currency and date.
    cards: Vec<Card>,
}

/// A price, with how it came about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quote<'a> {
    pub card: &'a Card,
    /// The resources that have a rate. The lines of one resource are next to each other.
    pub lines: Vec<Line>,
    pub stretches: Vec<Stretch<'a>>,
    pub amount: Amount,
}

/// The seconds of a run to which the same factors apply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stretch<'a> {
    pub seconds: i64,
    pub factors: Vec<&'a Factor>,
}

impl Rates {
    pub fn check(&self) -> Result<(), Invalid> {
        const MAX_FACTORS: usize = 100;
        let by_resource = || {
            let general = [self.core_hour, self.gpu_hour, self.gib_hour, self.node_hour];
            general.into_iter().chain(self.gpu_types.0.values().copied())
        };
        let mut numbers =
            by_resource().chain([self.billing_hour]).chain(self.factors.iter().map(|f| f.times));
        let mut names = self.factors.iter().flat_map(|factor| factor.queue.iter().chain(&factor.qos));
        let is_sound =
            |number: &Decimal| (Decimal::ZERO..=1_000_000.into()).contains(number) && number.scale() <= 9;
        if let Some(number) = numbers.find(|number| !is_sound(&number.normalize())) {
            Err(invalid!(
                "{number} is not a rate or factor from 0 to 1,000,000, with at most nine decimal places"
            ))
        } else if !self.billing_hour.is_zero() && by_resource().any(|rate| !rate.is_zero()) {
            Err(invalid!(
                "the price per billing unit (billing_hour) replaces the other prices; give either it or \
                them"
            ))
        } else if let Some(list) = names.find(|name| name.contains(',')) {
            Err(invalid!("{} names several queues or QOSs; add a factor for each of them", quoted(list)))
        } else if self.factors.len() > MAX_FACTORS {
            Err(invalid!("a card has at most {MAX_FACTORS} factors"))
        } else {
            Ok(())
        }
    }
}

impl Tariff {
    pub fn new(mut cards: Vec<Card>) -> Self {
        let rates = Rates { core_hour: Decimal::ONE, ..Rates::default() };
        cards.insert(0, Card { currency: Currency::su(), from: Instant::EARLIEST, rates });
        cards.sort_by_key(|card| (!card.currency.is_su(), card.currency.clone(), card.from));
        Self { cards }
    }

    /// The card of each currency that is in force, SU first.
    pub fn cards_at(&self, at: Instant) -> impl Iterator<Item = &Card> {
        let by_currency = self.cards.chunk_by(|one, other| one.currency == other.currency);
        by_currency.filter_map(move |cards| cards.iter().rfind(|card| card.from <= at))
    }

    pub fn goes_by_priority(&self) -> bool {
        self.cards.iter().flat_map(|card| &card.rates.factors).any(|factor| factor.priority.is_some())
    }

    pub fn prices_gpus(&self, at: Instant) -> bool {
        self.cards_at(at).any(|card| !card.rates.dearest_gpu_rate(Untyped::Any).is_zero())
    }

    /// Whether a card that is in force charges the general rate for this type, for lack of a price.
    pub fn lacks_price_for(&self, gpu_type: &GpuType, at: Instant) -> bool {
        self.cards_at(at).any(|card| card.rates.lacks_price_for(gpu_type))
    }

    pub fn quotes(&self, job: &Job<'_>, calendar: &Calendar) -> Result<Vec<Quote<'_>>, Invalid> {
        self.cards_at(job.started_at).map(|card| card.quote(job, calendar)).collect()
    }
}

impl Job<'_> {
    /// The job without those of its cores that a reservation has paid for.
    pub fn beyond(self, reserved_cores: i64) -> Self {
        let paid = self.cores.min(reserved_cores);
        Self {
            cores: self.cores - paid,
            billing: self.billing.map(|billing| (billing - Decimal::from(paid)).max(Decimal::ZERO)),
            ..self
        }
    }
}

impl Card {
    /// Prices a job. The price is rounded once, half up.
    pub fn quote(&self, job: &Job<'_>, calendar: &Calendar) -> Result<Quote<'_>, Invalid> {
        let rates = &self.rates;
        let gib = Decimal::from(job.memory_mib.unwrap_or(0)) / Decimal::from(1024);
        let line = |resource, count: Decimal, rate| Line { resource, gpu_type: None, count, rate };
        let others = [
            line(Resource::Memory, gib, rates.gib_hour),
            line(Resource::Nodes, job.nodes.unwrap_or(1).into(), rates.node_hour),
            line(Resource::Billing, job.billing.unwrap_or(job.cores.into()), rates.billing_hour),
        ];
        let all = [line(Resource::Cores, job.cores.into(), rates.core_hour)]
            .into_iter()
            .chain(rates.gpu_lines(job));
        let lines =
            Vec::from_iter(all.chain(others).filter(|line| !line.rate.is_zero() && !line.count.is_zero()));
        let stretches = factor::stretches(&rates.factors, job, calendar);
        let steps = exact_steps(&lines, rates.combine, &stretches)
            .and_then(|steps| {
                steps.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero).to_i64()
            })
            .filter(|steps| steps / Amount::STEPS_PER_UNIT <= MAX_UNITS_A_RUN)
            .ok_or_else(|| {
                invalid!(
                    "it would cost more than the limit of {} {}",
                    grouped(MAX_UNITS_A_RUN),
                    self.currency
                )
            })?;
        Ok(Quote { card: self, lines, stretches, amount: Amount::from_steps(steps) })
    }
}

fn exact_steps(lines: &[Line], combine: Combine, stretches: &[Stretch<'_>]) -> Option<Decimal> {
    let mut hourly = Decimal::ZERO;
    for resource in lines.chunk_by(|one, next| one.resource == next.resource) {
        let add = |sum: Decimal, line: &Line| sum.checked_add(line.count.checked_mul(line.rate)?);
        hourly = match combine {
            Combine::Sum => resource.iter().try_fold(hourly, add)?,
            Combine::Max => resource.iter().try_fold(Decimal::ZERO, add)?.max(hourly),
        };
    }
    let mut seconds = Decimal::ZERO;
    for stretch in stretches {
        let weighted = stretch
            .factors
            .iter()
            .try_fold(Decimal::from(stretch.seconds), |sum, f| sum.checked_mul(f.times));
        seconds = seconds.checked_add(weighted?)?;
    }
    hourly.checked_mul(seconds)?.checked_mul((Amount::STEPS_PER_UNIT / 3600).into())
}
