//! The kinds of value in a centre file. Each is checked as it is read, so an error has its line.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::str::FromStr;

use bursar_domain::rates::GpuPrices;
use bursar_domain::{Calendar, GpuCounts, GpuType, Invalid, limit_in_hours, parse_day};
use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Value;

pub(super) fn given<T: Clone>(text: &Option<Text<T>>) -> Option<T> {
    text.as_ref().map(|text| text.0.clone())
}

pub(super) struct Text<T>(pub T);

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

/// No error repeats it.
pub(super) struct Secret(pub String);

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)
            .map(Self)
            .map_err(|_| D::Error::custom("a secret is written in quotes"))
    }
}

pub(super) struct Zone(pub Calendar);

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Calendar::in_zone(&String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// A date, in quotes or not.
pub(super) struct Day(pub Date);

/// Reads a day's text, whether or not it is in quotes.
pub(super) fn text_of_day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        Value::Datetime(date) => date.to_string(),
        other => other.to_string(),
    })
}

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_day(&text_of_day(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Within<const LEAST: i32, const MOST: i32>(pub i32);

impl<'de, const LEAST: i32, const MOST: i32> Deserialize<'de> for Within<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_integer().and_then(|number| i32::try_from(number).ok());
        (number.filter(|number| (LEAST..=MOST).contains(number)).map(Self))
            .ok_or_else(|| D::Error::custom(format!("{value} is not a whole number from {LEAST} to {MOST}")))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Hours {
    pub seconds: i64,
}

impl<'de> Deserialize<'de> for Hours {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        limit_in_hours(f64::deserialize(deserializer)?)
            .map(|seconds| Self { seconds })
            .map_err(D::Error::custom)
    }
}

/// A number of GPUs, or a table with a number for each type.
pub(super) struct Gpus(pub GpuCounts);

/// In a table, this key stands for the GPUs that have no type.
pub(super) const NO_GPU_TYPE: &str = "";

impl<'de> Deserialize<'de> for Gpus {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let counts = match &value {
            Value::Integer(count) => Some(vec![(None, *count)]),
            Value::Table(types) => (types.iter())
                .map(|(name, count)| {
                    Some(((name != NO_GPU_TYPE).then_some(name.as_str()), count.as_integer()?))
                })
                .collect(),
            _ => None,
        };
        let unreadable = || D::Error::custom(format!("{value} is not a table of GPUs like {TABLE_OF_GPUS}"));
        GpuCounts::checked(counts.ok_or_else(unreadable)?).map(Self).map_err(D::Error::custom)
    }
}

const TABLE_OF_GPUS: &str = "{ a100 = 32, \"1g.10gb\" = 14 }, where a type with a dot is in quotes";

impl Gpus {
    pub(super) fn export(counts: &GpuCounts) -> serde_json::Value {
        match counts.types().next() {
            None => counts.total().into(),
            Some(_) => counts
                .iter()
                .map(|(name, count)| (name.map_or(NO_GPU_TYPE, GpuType::as_str), count))
                .collect(),
        }
    }
}

/// A table with a price for each type of GPU.
pub(super) struct GpuRates(pub GpuPrices);

impl<'de> Deserialize<'de> for GpuRates {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let unreadable =
            |_| D::Error::custom(format!("{value} is not a table of prices like {TABLE_OF_GPUS}"));
        let prices: BTreeMap<String, Decimal> = value.clone().try_into().map_err(unreadable)?;
        prices.try_into().map(Self).map_err(D::Error::custom)
    }
}

/// A table, or a list of them.
pub(super) struct OneOrMore<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a table or a list of tables")
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Vec<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(table)).map(|one| vec![one])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, tables: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(tables))
            }
        }

        let tables = deserializer.deserialize_any(Either(PhantomData))?;
        if tables.is_empty() { Err(D::Error::custom("the list is empty")) } else { Ok(Self(tables)) }
    }
}
