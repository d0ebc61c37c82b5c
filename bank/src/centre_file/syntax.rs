//! The keys of a centre file. Values are checked as they are read, so an error has its line.

use std::str::FromStr;

use bursar_domain::{Calendar, Email, Invalid, Name, Share, Slug, Title, parse_day};
use jiff::civil::Date;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use crate::{centres, clusters, people, projects};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub centre: Spanned<Centre>,
    #[serde(default)]
    pub people: Vec<Spanned<Person>>,
    #[serde(default)]
    pub clusters: Vec<Spanned<Cluster>>,
    #[serde(default)]
    pub projects: Vec<Spanned<Project>>,
    #[serde(default)]
    pub allocations: Vec<Spanned<Allocation>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Centre {
    slug: Text<Slug>,
    name: Option<Text<Title>>,
    time_zone: Option<Zone>,
    pace_margin: Option<Within<0, 100>>,
    #[serde(default)]
    pub admins: Vec<Spanned<Text<Name>>>,
}

impl Centre {
    pub fn declaration(&self) -> centres::Declaration {
        centres::Declaration {
            slug: self.slug.0.clone(),
            name: given(&self.name),
            calendar: self.time_zone.as_ref().map(|zone| zone.0.clone()),
            pace_margin: self.pace_margin.map(|points| Share::from_percent(points.0)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Person {
    pub username: Text<Name>,
    name: Option<Text<Title>>,
    email: Option<Text<Email>>,
    pub default_account: Option<Spanned<Text<Name>>>,
}

impl Person {
    pub fn declaration(&self) -> people::Declaration {
        people::Declaration {
            username: self.username.0.clone(),
            full_name: given(&self.name),
            email: given(&self.email),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    pub name: Text<Name>,
    cores: Option<Within<1, 1_000_000_000>>,
    time_zone: Option<Zone>,
    #[serde(default)]
    pub queues: Vec<Spanned<Queue>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Queue {
    pub name: Text<Name>,
    max_hours: Option<Hours>,
    high_priority_only: Option<bool>,
}

impl Cluster {
    pub fn declaration(&self) -> clusters::Declaration {
        let queue = |queue: &Queue| clusters::QueueDeclaration {
            name: queue.name.0.clone(),
            max_seconds: queue.max_hours.map(|hours| hours.seconds),
            high_priority_only: queue.high_priority_only,
        };
        clusters::Declaration {
            name: self.name.0.clone(),
            cores: self.cores.map(|cores| cores.0.into()),
            log_calendar: self.time_zone.as_ref().map(|zone| zone.0.clone()),
            queues: self.queues.iter().map(Spanned::get_ref).map(queue).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub name: Text<Name>,
    title: Option<Text<Title>>,
    pi: Option<Text<Name>>,
    #[serde(default)]
    managers: Vec<Text<Name>>,
    #[serde(default)]
    members: Vec<Text<Name>>,
    pace_margin: Option<Within<0, 100>>,
}

impl Project {
    pub fn declaration(&self) -> projects::Declaration {
        projects::Declaration {
            name: self.name.0.clone(),
            title: given(&self.title),
            pace_margin: self.pace_margin.map(|points| Share::from_percent(points.0)),
            pi: given(&self.pi),
            managers: self.managers.iter().map(|name| name.0.clone()).collect(),
            members: self.members.iter().map(|name| name.0.clone()).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allocation {
    pub key: Text<Name>,
    pub account: Spanned<Text<Name>>,
    pub amount: Spanned<Value>,
    pub currency: Option<String>,
    pub from: Day,
    pub through: Day,
}

fn given<T: Clone>(text: &Option<Text<T>>) -> Option<T> {
    text.as_ref().map(|text| text.0.clone())
}

pub struct Text<T>(pub T);

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

struct Zone(Calendar);

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Calendar::in_zone(&String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// A date, in quotes or not.
pub struct Day(pub Date);

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            Value::Datetime(date) => date.to_string(),
            other => other.to_string(),
        };
        parse_day(&text).map(Self).map_err(D::Error::custom)
    }
}

#[derive(Clone, Copy)]
struct Within<const LEAST: i32, const MOST: i32>(i32);

impl<'de, const LEAST: i32, const MOST: i32> Deserialize<'de> for Within<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_integer().and_then(|number| i32::try_from(number).ok());
        (number.filter(|number| (LEAST..=MOST).contains(number)).map(Self))
            .ok_or_else(|| D::Error::custom(format!("{value} is not a whole number from {LEAST} to {MOST}")))
    }
}

#[derive(Clone, Copy)]
struct Hours {
    seconds: i64,
}

impl<'de> Deserialize<'de> for Hours {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            hours @ 0.01..=43_800.0 => Ok(Self { seconds: (hours * 3600.0).round() as i64 }),
            hours => Err(D::Error::custom(format!("{hours} is not a number of hours from 0.01 to 43,800"))),
        }
    }
}
