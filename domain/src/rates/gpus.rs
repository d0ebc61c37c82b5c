//! The price of a GPU, by its type.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Job, Line, Rates, Resource};
use crate::{GpuType, Invalid, gpus, invalid, quoted};

/// The price of an hour for each type that has its own. As text it is `a100=20, h100=40`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, Decimal>")]
pub struct GpuPrices(pub BTreeMap<GpuType, Decimal>);

impl GpuPrices {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn checked<'a>(all: impl Iterator<Item = Result<(&'a str, Decimal), Invalid>>) -> Result<Self, Invalid> {
        let typed = all.map(|each| each.and_then(|(name, price)| Ok((name.parse()?, price))));
        gpus::by_gpu_type(typed, |name| format!("the type {name}")).map(Self)
    }
}

impl TryFrom<BTreeMap<String, Decimal>> for GpuPrices {
    type Error = Invalid;

    fn try_from(all: BTreeMap<String, Decimal>) -> Result<Self, Invalid> {
        Self::checked(all.iter().map(|(name, price)| Ok((name.as_str(), *price))))
    }
}

impl FromStr for GpuPrices {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::checked(gpus::items(text).map(|(name, price)| {
            let unreadable = || invalid!("{} is not a list of prices like a100=20, h100=40.5", quoted(text));
            name.zip(price.parse().ok()).ok_or_else(unreadable)
        }))
    }
}

impl Display for GpuPrices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|(name, price)| format!("{name}={}", price.normalize()));
        f.write_str(&Vec::from_iter(each).join(", "))
    }
}

/// What is known of those of a job's GPUs that have no type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untyped<'a> {
    /// The job has had them, and they cost the general rate.
    General,
    /// They cost as much as the dearest of these.
    OneOf(&'a [GpuType]),
    /// The same, or as much as this type, which they have if the job's record comes to name none.
    OneOfOr(&'a [GpuType], &'a GpuType),
    /// The job may get any, so they cost as much as the dearest on the card.
    Any,
}

impl Rates {
    /// A type with no price of its own has the general rate.
    pub fn gpu_rate(&self, gpu_type: Option<&GpuType>) -> Decimal {
        gpu_type.and_then(|name| self.gpu_types.0.get(name)).copied().unwrap_or(self.gpu_hour)
    }

    /// Whether the card goes by type, and yet has no price for this one.
    pub fn lacks_price_for(&self, gpu_type: &GpuType) -> bool {
        !self.gpu_types.is_empty() && !self.gpu_types.0.contains_key(gpu_type)
    }

    /// The type by which GPUs of no type are priced. With `None`, they have the general rate.
    pub fn dearest<'a>(&'a self, untyped: Untyped<'a>) -> Option<&'a GpuType> {
        let rate = |gpu_type: &Option<&GpuType>| self.gpu_rate(*gpu_type);
        match untyped {
            Untyped::General => None,
            Untyped::OneOf([only]) => Some(only),
            _ if self.gpu_types.is_empty() => None,
            Untyped::OneOf(all) => all.iter().map(Some).max_by_key(rate)?,
            Untyped::OneOfOr(all, assumed) => all.iter().chain([assumed]).map(Some).max_by_key(rate)?,
            Untyped::Any => self.gpu_types.0.keys().map(Some).chain([None]).max_by_key(rate)?,
        }
    }

    pub fn dearest_gpu_rate(&self, untyped: Untyped<'_>) -> Decimal {
        self.gpu_rate(self.dearest(untyped))
    }

    pub(super) fn gpu_lines(&self, job: &Job<'_>) -> Vec<Line> {
        if job.gpus == 0 {
            return Vec::new();
        }
        let line = |(gpu_type, count): (Option<&GpuType>, i64)| Line {
            resource: Resource::Gpus,
            gpu_type: gpu_type.cloned(),
            count: count.into(),
            rate: self.gpu_rate(gpu_type),
        };
        job.gpu_types.completed(job.gpus, self.dearest(job.untyped)).iter().map(line).collect()
    }

    pub fn charges_for_gpus_of(&self, job: &Job<'_>) -> bool {
        self.gpu_lines(job).iter().any(|line| !line.rate.is_zero())
    }
}
