//! The keys of a centre file.

use bursar_domain::admission::Mode;
use bursar_domain::admission::caps::Per;
use bursar_domain::books::AtEnd;
use bursar_domain::rates::Factor;
use bursar_domain::{Currency, Email, Name, Share, Slug, Title};
use rust_decimal::Decimal;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::values::{Day, Hours, OneOrMore, Text, Within, Zone, given};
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
    #[serde(default)]
    pub rates: Vec<Spanned<Rates>>,
    #[serde(default)]
    pub departments: Vec<Spanned<Department>>,
    #[serde(default)]
    pub credit_limits: Vec<Spanned<CreditLimit>>,
    #[serde(default)]
    pub opening_balances: Vec<Spanned<OpeningBalance>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Centre {
    slug: Text<Slug>,
    name: Option<Text<Title>>,
    time_zone: Option<Zone>,
    pace_margin: Option<Within<0, 100>>,
    carry_debt: Option<bool>,
    overhead_percent: Option<Within<0, 99>>,
    calendar_hours: Option<bool>,
    hold_grace_minutes: Option<Within<0, 100_000>>,
    #[serde(default)]
    pub admins: Vec<Spanned<Text<Name>>>,
}

impl Centre {
    pub fn declaration(&self) -> centres::Declaration {
        centres::Declaration {
            slug: self.slug.0.clone(),
            carry_debt: self.carry_debt,
            overhead_percent: self.overhead_percent.map(|percent| percent.0),
            calendar_hours: self.calendar_hours,
            hold_grace_minutes: self.hold_grace_minutes.map(|minutes| minutes.0),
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
    pub personal_account_in: Option<Text<Name>>,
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
    mode: Option<Mode>,
    default_hours: Option<Hours>,
    refuse_when_empty: Option<bool>,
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
            mode: self.mode,
            default_limit_seconds: self.default_hours.map(|hours| hours.seconds),
            refuse_when_empty: self.refuse_when_empty,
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
    department: Option<Text<Name>>,
    closed: Option<bool>,
    pub paid: Option<OneOrMore<Equipment>>,
    pub recharge: Option<Recharge>,
    pub condo: Option<Equipment>,
    pub requires: Option<Vec<String>>,
    #[serde(default)]
    pub caps: Vec<Spanned<Cap>>,
    pace_margin: Option<Within<0, 100>>,
}

impl Project {
    pub fn declaration(&self) -> projects::Declaration {
        projects::Declaration {
            name: self.name.0.clone(),
            title: given(&self.title),
            is_personal: false,
            department: given(&self.department),
            is_closed: self.closed,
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
    pub clusters: Option<Vec<String>>,
    pub parent: Option<Text<Name>>,
    pub made: Option<Day>,
    pub at_end: Option<AtEnd>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Equipment {
    pub cores: Within<1, 10_000_000>,
    pub from: Day,
    pub through: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recharge {
    pub set_point: Spanned<Value>,
    pub half_life_days: Option<f64>,
    pub from: Day,
    pub through: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cap {
    pub member: Option<Text<Name>>,
    pub amount: Option<Spanned<Value>>,
    pub percent: Option<Within<0, 100>>,
    pub currency: Option<String>,
    #[serde(default)]
    pub per: Per,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    pub cluster: Text<Name>,
    pub currency: Option<Text<Currency>>,
    pub from: Option<Day>,
    core_hour: Option<Decimal>,
    gpu_hour: Option<Decimal>,
    gib_hour: Option<Decimal>,
    node_hour: Option<Decimal>,
    billing_hour: Option<Decimal>,
    #[serde(default)]
    factors: Vec<Factor>,
}

impl Rates {
    pub fn rates(&self) -> bursar_domain::rates::Rates {
        let [core_hour, gpu_hour, gib_hour, node_hour, billing_hour] =
            [self.core_hour, self.gpu_hour, self.gib_hour, self.node_hour, self.billing_hour]
                .map(Option::unwrap_or_default);
        bursar_domain::rates::Rates {
            core_hour,
            gpu_hour,
            gib_hour,
            node_hour,
            billing_hour,
            factors: self.factors.clone(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Department {
    pub name: Text<Name>,
    pub parent: Option<Text<Name>>,
    #[serde(default)]
    pub officers: Vec<Text<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreditLimit {
    pub account: Spanned<Text<Name>>,
    pub amount: Spanned<Value>,
    pub currency: Option<String>,
    pub from: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpeningBalance {
    pub account: Spanned<Text<Name>>,
    pub amount: Spanned<Value>,
    pub currency: Option<String>,
    pub at: Spanned<Value>,
    pub through: Option<Day>,
}
