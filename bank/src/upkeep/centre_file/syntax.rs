//! The keys of a centre file.

use std::collections::BTreeMap;

use bursar_domain::admission::Mode;
use bursar_domain::admission::caps::Per;
use bursar_domain::books::AtEnd;
use bursar_domain::priority::{Basis, Weekly};
use bursar_domain::rates::{Combine, Factor};
use bursar_domain::{Colour, Currency, DepartmentId, Email, Former, GpuType, Name, Share, Slug, Title};
use rust_decimal::Decimal;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::pull_backs::PullBack;
use super::values::{Day, GpuRates, Gpus, Hours, OneOrMore, Secret, Text, Within, Zone, given};
use super::{billing, members, notices, outcomes, storage, unix_groups};
use crate::ClaimIs;
use crate::directory::{clusters, people, providers};
use crate::workflows::branding::{self, HelpUrl, Logo};
use crate::workflows::{self, centres, projects, scheduling};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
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
    #[serde(default)]
    pub providers: Vec<Spanned<Provider>>,
    #[serde(default)]
    pub movements: Vec<Spanned<Movement>>,
    #[serde(default)]
    pub aliases: Vec<Spanned<Aliases>>,
    #[serde(default)]
    pub committees: Vec<Spanned<Committee>>,
    #[serde(default)]
    pub recurring: Vec<Spanned<billing::Recurring>>,
    #[serde(default)]
    pub prices: Vec<Spanned<billing::Price>>,
    pub billing: Option<Spanned<billing::Settings>>,
    #[serde(default)]
    pub filesystems: Vec<Spanned<storage::Filesystem>>,
    #[serde(default)]
    pub storage: Vec<Spanned<storage::Quota>>,
    #[serde(default)]
    pub terms_of_use: Vec<Spanned<notices::Terms>>,
    #[serde(default)]
    pub announcements: Vec<Spanned<notices::Announcement>>,
    #[serde(default)]
    pub unix_groups: Vec<Spanned<unix_groups::UnixGroup>>,
    pub outcomes: Option<Spanned<outcomes::Settings>>,
    #[serde(default)]
    pub custom_fields: Vec<Spanned<outcomes::CustomField>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Centre {
    pub slug: Text<Slug>,
    name: Option<Text<Title>>,
    time_zone: Option<Zone>,
    pace_margin: Option<Within<0, 100>>,
    carry_debt: Option<bool>,
    hold_mail: Option<bool>,
    overhead_percent: Option<Within<0, 99>>,
    calendar_hours: Option<bool>,
    hold_grace_minutes: Option<Within<0, 100_000>>,
    cancel_notice_hours: Option<Within<0, 10_000>>,
    late_cancel_percent: Option<Within<0, 100>>,
    purposes: Option<Vec<Text<Name>>>,
    logo: Option<Text<Logo>>,
    colour: Option<Text<Colour>>,
    help_url: Option<Text<HelpUrl>>,
    contact: Option<Text<Email>>,
    pub keep_unix_groups: Option<bool>,
    #[serde(default)]
    pub admins: Vec<Spanned<Text<Name>>>,
    #[serde(default)]
    pub imported_accounts: Vec<Text<Name>>,
    #[serde(default)]
    pub currencies: Vec<Text<Currency>>,
}

impl Centre {
    pub(crate) fn branding(&self) -> branding::Declaration {
        branding::Declaration {
            logo: given(&self.logo).map(Some),
            colour: given(&self.colour).map(Some),
            help_url: given(&self.help_url).map(Some),
            contact: given(&self.contact).map(Some),
        }
    }

    pub(crate) fn declaration(&self) -> centres::Declaration {
        centres::Declaration {
            purposes: self.purposes.as_ref().map(|all| all.iter().map(|purpose| purpose.0.clone()).collect()),
            carry_debt: self.carry_debt,
            holds_mail: self.hold_mail,
            overhead_percent: self.overhead_percent.map(|percent| percent.0),
            calendar_hours: self.calendar_hours,
            hold_grace_minutes: self.hold_grace_minutes.map(|minutes| minutes.0),
            cancel_notice_hours: self.cancel_notice_hours.map(|hours| hours.0),
            late_cancel_percent: self.late_cancel_percent.map(|percent| percent.0),
            name: given(&self.name),
            calendar: self.time_zone.as_ref().map(|zone| zone.0.clone()),
            pace_margin: self.pace_margin.map(|points| Share::from_percent(points.0)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Person {
    pub username: Text<Name>,
    name: Option<Text<Title>>,
    email: Option<Text<Email>>,
    pub default_account: Option<Spanned<Text<Name>>>,
    pub personal_account_in: Option<Text<Name>>,
    #[serde(default)]
    pub aliases: Vec<Text<Name>>,
    pub removed: Option<bool>,
    #[serde(default)]
    to_review: bool,
    pub address_from: Option<Spanned<Text<Name>>>,
    pub alerts: Option<people::Cadence>,
    pub monthly_summary: Option<bool>,
    pub quarterly_summary: Option<bool>,
    pub named: Option<bool>,
    #[serde(default)]
    pub views: Vec<View>,
    #[serde(default)]
    pub erased_names: Vec<ErasedName>,
    #[serde(default)]
    pub accepted_terms: Vec<notices::Acceptance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct View {
    pub name: Text<Title>,
    pub query: String,
    pub mailed: Option<people::Cadence>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ErasedName {
    pub hash: Text<Name>,
    pub at: Spanned<Value>,
    pub account: Option<Spanned<Text<Name>>>,
}

impl Person {
    pub(crate) fn is_unreviewed(&self) -> bool {
        self.to_review || self.address_from.is_some()
    }

    pub(crate) fn declaration(&self, is_new: bool) -> workflows::people::Declaration {
        workflows::people::Declaration {
            username: self.username.0.clone(),
            full_name: given(&self.name).map(Some),
            email: given(&self.email).map(Some),
            stays_unconfirmed: self.is_unreviewed() && !is_new,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cluster {
    pub name: Text<Name>,
    cores: Option<Within<1, 1_000_000_000>>,
    gpus: Option<Gpus>,
    time_zone: Option<Zone>,
    mode: Option<Mode>,
    default_hours: Option<Hours>,
    refuse_when_empty: Option<bool>,
    refuse_when_unreachable: Option<bool>,
    #[serde(default)]
    pub queues: Vec<Spanned<Queue>>,
    #[serde(default)]
    pub capacity: Vec<Spanned<Capacity>>,
    pub scheduling: Option<Scheduling>,
    #[serde(default)]
    pub adopted_accounts: Vec<Text<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scheduling {
    basis: Option<Basis>,
    large_cores: Option<Within<1, 50_000_000>>,
    large_bonus: Option<Within<0, 200>>,
    bonus_times: Option<Vec<Weekly>>,
    rundowns: Option<Vec<Weekly>>,
    plan_weight: Option<Within<0, 100>>,
    high_priority_qos: Option<Text<Name>>,
}

impl Scheduling {
    pub(crate) fn declaration(&self) -> scheduling::Declaration {
        scheduling::Declaration {
            basis: self.basis,
            large_cores: self.large_cores.map(|cores| Some(cores.0.into())),
            large_bonus: self.large_bonus.map(|points| points.0),
            bonus_times: self.bonus_times.clone(),
            rundowns: self.rundowns.clone(),
            plan_weight: self.plan_weight.map(|points| points.0),
            high_priority_qos: given(&self.high_priority_qos).map(Some),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Capacity {
    pub from: Day,
    cores: Option<Within<0, 1_000_000_000>>,
    gpus: Option<Gpus>,
}

impl Capacity {
    pub(crate) fn resizing(&self) -> crate::Result<clusters::Resizing> {
        let (cores, gpus) =
            (self.cores.map(|cores| cores.0.into()), self.gpus.as_ref().map(|gpus| gpus.0.clone()));
        match (cores, gpus) {
            (None, None) => Err(crate::Error::invalid("a change of capacity needs cores or gpus")),
            (cores, gpus) => Ok(clusters::Resizing { cores: cores.map(Some), gpus: gpus.map(Some) }),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    pub name: Text<Name>,
    max_hours: Option<Hours>,
    high_priority_only: Option<bool>,
    pub projects: Option<Vec<Text<Name>>>,
    pub barred: Option<Vec<Text<Name>>>,
    pub gpu_type: Option<Text<GpuType>>,
    pub former_gpu_types: Option<Vec<Earlier>>,
}

impl Queue {
    pub(crate) fn declaration(&self) -> clusters::QueueDeclaration {
        clusters::QueueDeclaration {
            name: self.name.0.clone(),
            max_seconds: self.max_hours.map(|hours| Some(hours.seconds)),
            high_priority_only: self.high_priority_only,
        }
    }
}

impl Cluster {
    pub(crate) fn declaration(&self) -> clusters::Declaration {
        clusters::Declaration {
            name: self.name.0.clone(),
            cores: self.cores.map(|cores| Some(cores.0.into())),
            gpus: self.gpus.as_ref().map(|gpus| gpus.0.clone()),
            mode: self.mode,
            default_limit_seconds: self.default_hours.map(|hours| hours.seconds),
            refuse_when_empty: self.refuse_when_empty,
            refuse_when_unreachable: self.refuse_when_unreachable,
            log_calendar: self.time_zone.as_ref().map(|zone| Some(zone.0.clone())),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Project {
    pub name: Text<Name>,
    title: Option<Text<Title>>,
    pi: Option<Text<Name>>,
    #[serde(default)]
    pub managers: Vec<members::Member>,
    #[serde(default)]
    pub members: Vec<members::Member>,
    listed: Option<bool>,
    term_ends: Option<members::Through>,
    /// An empty name stops following.
    pub follows_group: Option<String>,
    department: Option<Text<Name>>,
    closed: Option<bool>,
    class: Option<bool>,
    #[serde(default)]
    personal: bool,
    pub paid: Option<OneOrMore<Equipment>>,
    pub recharge: Option<OneOrMore<Recharge>>,
    pub condo: Option<OneOrMore<Recharge>>,
    pub requires: Option<Vec<String>>,
    #[serde(default)]
    pub caps: Vec<Spanned<Cap>>,
    /// A percentage, where 0 removes the limit.
    pub weekly_limit: Option<Within<0, 100>>,
    pace_margin: Option<Within<0, 100>>,
    #[serde(default)]
    awaits_pi: bool,
    /// The endings of second accounts that neither `paid` nor `condo` brings.
    #[serde(default)]
    pub high_priority: Vec<Ending>,
    /// The planned amounts, by month.
    #[serde(default)]
    pub plan: BTreeMap<String, Spanned<Value>>,
    pub burst_through: Option<Day>,
    pub fund_codes: Option<Vec<billing::FundCode>>,
    pub monthly_limit: Option<Spanned<Value>>,
    pub price_list: Option<Text<Name>>,
    pub former_price_lists: Option<Vec<Earlier>>,
    pub former_departments: Option<Vec<Earlier>>,
    #[serde(default)]
    pub recurring: Vec<billing::OwnAmount>,
    created: Option<Day>,
    closed_on: Option<Day>,
    was_closed: Option<Vec<storage::Closure>>,
    former_names: Option<Vec<storage::FormerName>>,
    pub description: Option<String>,
    /// An empty name clears it.
    pub field_of_science: Option<String>,
    pub former_fields_of_science: Option<Vec<outcomes::FormerScience>>,
    pub reviewed_on: Option<Day>,
    #[serde(default)]
    pub custom: BTreeMap<String, Spanned<Value>>,
    #[serde(default)]
    pub publications: Vec<outcomes::Publication>,
    #[serde(default)]
    pub research_grants: Vec<Spanned<outcomes::ResearchGrant>>,
}

/// An earlier department, parent, price list or GPU type. With no name, there was none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Earlier {
    pub name: Option<Text<Name>>,
    pub through: Day,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ending {
    Hi,
    Condo,
}

impl Project {
    pub(crate) fn declaration(
        &self,
        former_departments: Option<Former<Option<DepartmentId>>>,
    ) -> crate::Result<projects::Declaration> {
        let [created, closed_on] = [&self.created, &self.closed_on].map(|day| day.as_ref().map(|day| day.0));
        Ok(projects::Declaration {
            moved_on: None,
            history: projects::History {
                created,
                closed_on,
                former_departments,
                was_closed: self
                    .was_closed
                    .as_ref()
                    .map(|all| all.iter().map(|own| (own.from.0, own.through.0)).collect()),
                former_names: self.former_names.as_ref().map(|all| {
                    all.iter()
                        .map(|own| (own.name.0.clone(), own.through.as_ref().map(|day| day.0)))
                        .collect()
                }),
            },
            name: self.name.0.clone(),
            title: given(&self.title).map(Some),
            is_personal: self.personal,
            department: given(&self.department).map(Some),
            is_closed: self.closed,
            is_class: self.class,
            pace_margin: self.pace_margin.map(|points| Some(Share::from_percent(points.0))),
            pi: given(&self.pi),
            may_await_pi: self.awaits_pi,
            managers: self.managers.iter().map(|own| own.username.0.clone()).collect(),
            members: self.members.iter().map(|own| own.username.0.clone()).collect(),
            last_days: members::last_days(self)?,
            term_ends: self.term_ends.as_ref().map(members::Through::day),
            is_listed: self.listed,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Allocation {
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
    pub subsidy: Option<bool>,
    pub overbooking: Option<Decimal>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Equipment {
    pub cores: Option<Within<0, 10_000_000>>,
    pub gpus: Option<Gpus>,
    pub hourly_su: Option<Spanned<Value>>,
    pub from: Day,
    pub through: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recharge {
    pub set_point: Option<Spanned<Value>>,
    /// Contributed cores and GPUs may be given in place of a set point, which is then the one that keeps them busy.
    pub cores: Option<Within<1, 10_000_000>>,
    pub gpus: Option<Gpus>,
    pub half_life_days: Option<f64>,
    pub from: Day,
    pub through: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cap {
    pub member: Option<Text<Name>>,
    pub amount: Option<Spanned<Value>>,
    pub percent: Option<Within<0, 100>>,
    pub currency: Option<String>,
    #[serde(default)]
    pub per: Per,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rates {
    pub cluster: Text<Name>,
    pub currency: Option<Text<Currency>>,
    pub from: Option<Day>,
    core_hour: Option<Decimal>,
    gpu_hour: Option<Decimal>,
    gpu_types: Option<GpuRates>,
    gib_hour: Option<Decimal>,
    node_hour: Option<Decimal>,
    billing_hour: Option<Decimal>,
    #[serde(default)]
    combine: Combine,
    #[serde(default)]
    factors: Vec<Factor>,
}

impl Rates {
    pub(crate) fn rates(&self) -> bursar_domain::rates::Rates {
        let [core_hour, gpu_hour, gib_hour, node_hour, billing_hour] =
            [self.core_hour, self.gpu_hour, self.gib_hour, self.node_hour, self.billing_hour]
                .map(Option::unwrap_or_default);
        bursar_domain::rates::Rates {
            core_hour,
            gpu_hour,
            gib_hour,
            node_hour,
            billing_hour,
            gpu_types: self.gpu_types.as_ref().map(|prices| prices.0.clone()).unwrap_or_default(),
            combine: self.combine,
            factors: self.factors.clone(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Department {
    pub name: Text<Name>,
    pub parent: Option<Text<Name>>,
    #[serde(default)]
    pub officers: Vec<Text<Name>>,
    #[serde(default)]
    pub viewers: Vec<Text<Name>>,
    pub fiscal_year_start: Option<Within<1, 12>>,
    pub cost_centre: Option<Text<Title>>,
    pub former_parents: Option<Vec<Earlier>>,
    pub burst_through: Option<Day>,
    pub pace_margin: Option<Within<0, 100>>,
    pub pull_backs: Option<Vec<Spanned<PullBack>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CreditLimit {
    pub account: Spanned<Text<Name>>,
    pub amount: Spanned<Value>,
    pub currency: Option<String>,
    pub from: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OpeningBalance {
    pub account: Spanned<Text<Name>>,
    pub amount: Spanned<Value>,
    pub currency: Option<String>,
    pub at: Spanned<Value>,
    pub through: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Provider {
    name: Text<Slug>,
    label: Option<Text<Title>>,
    issuer: Option<Text<Title>>,
    client_id: Option<Text<Title>>,
    client_secret: Option<Secret>,
    scopes: Option<String>,
    claim: Option<Text<Title>>,
    claim_is: Option<ClaimIs>,
    claim_domain: Option<Text<Name>>,
    admits_newcomers: Option<bool>,
    required: Option<bool>,
}

impl Provider {
    pub(crate) fn declaration(&self) -> providers::Declaration {
        providers::Declaration {
            name: self.name.0.clone(),
            label: given(&self.label),
            issuer: given(&self.issuer),
            client_id: given(&self.client_id),
            client_secret: self.client_secret.as_ref().map(|secret| secret.0.clone()),
            scopes: self.scopes.clone(),
            claim: given(&self.claim).map(Some),
            claim_is: self.claim_is,
            claim_domain: given(&self.claim_domain).map(Some),
            admits_newcomers: self.admits_newcomers,
            is_required: self.required,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Movement {
    pub at: Spanned<Value>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub steps: i64,
    pub reason: Text<Title>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Aliases {
    pub account: Spanned<Text<Name>>,
    pub names: Vec<Text<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Committee {
    pub name: Text<Name>,
    pub title: Option<Text<Title>>,
    pub about: Option<Text<Title>>,
    pub criteria: Option<Vec<Text<Title>>>,
    pub rolling: Option<bool>,
    pub reviews_needed: Option<Within<0, 10>>,
    pub chair_alone_up_to: Option<Spanned<Value>>,
    #[serde(default)]
    pub chairs: Vec<Text<Name>>,
    #[serde(default)]
    pub deputies: Vec<Text<Name>>,
    #[serde(default)]
    pub reviewers: Vec<Text<Name>>,
    #[serde(default)]
    pub rounds: Vec<Spanned<Round>>,
    pub pull_backs: Option<Vec<Spanned<PullBack>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Round {
    pub name: Text<Name>,
    pub pool: Text<Name>,
    pub other_pools: Option<Vec<Text<Name>>>,
    pub opens: Day,
    pub deadline: Day,
    pub reviews_due: Day,
}
