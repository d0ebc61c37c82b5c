//! What a dump comes to in Bursar's terms. Nothing here reads the database.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Role;
use bursar_domain::outcomes::{Award, Paper};
use bursar_domain::storage::Bytes;
use bursar_domain::{Amount, Currency, Email, Invalid, Name, Title, counted, quoted};
use indexmap::IndexMap;
use jiff::civil::Date;

use super::attributes::Fields;
use super::dump::{Dump, SCIENCE, USER};
use super::planning::Planner;
use super::resources::{self, Resource};
use crate::workflows::adoption::Summary;

pub(super) struct Plan {
    /// The people are by their numbers in ColdFront, and so are the resources.
    pub people: BTreeMap<i64, Person>,
    pub resources: BTreeMap<i64, Resource>,
    pub sciences: Vec<Title>,
    pub fields: Fields,
    /// The projects are by [`Project::key`].
    pub projects: IndexMap<String, Project>,
}

pub(super) struct Person {
    pub username: Name,
    pub full_name: Option<Title>,
    pub email: Option<Email>,
    pub is_active: bool,
}

/// One of Bursar's projects: a Slurm account, or a project of ColdFront that has none.
#[derive(Clone)]
pub(super) struct Project {
    /// This is the same in every dump.
    pub key: String,
    /// The number of ColdFront's project.
    pub source: i64,
    pub name: Name,
    /// The name comes from the title, so an account that has it is not the same thing.
    pub is_name_made_up: bool,
    pub title: Option<Title>,
    pub created: Option<Date>,
    pub reviewed: Option<Date>,
    pub is_closed: bool,
    pub is_class: bool,
    pub description: String,
    pub science: Option<Title>,
    pub unix_group: Option<Name>,
    /// The roles are by the numbers of their holders, and the PI comes first.
    pub roles: IndexMap<i64, Role>,
    pub allocations: Vec<Allocation>,
    pub quotas: Vec<Quota>,
    /// The numbers of the resources that are queues kept for it.
    pub queues: Vec<i64>,
    /// The values are by the keys of their fields.
    pub values: IndexMap<String, String>,
    pub papers: Vec<(i64, Paper)>,
    pub grants: Vec<(i64, Award)>,
}

/// An allocation's days, as ColdFront has them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Days {
    pub from: Option<Date>,
    pub through: Option<Date>,
    pub is_current: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Allocation {
    pub source: i64,
    pub key: Name,
    pub days: Days,
    pub clusters: Vec<Name>,
    /// With no hours it is unlimited.
    pub hours: Option<Amount>,
    pub is_for_gpus: bool,
    /// ColdFront has it on a partition, and not on the cluster.
    pub is_for_queue: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Quota {
    pub source: i64,
    pub key: Name,
    pub days: Days,
    pub filesystem: Name,
    pub directory: Option<Name>,
    pub bytes: Bytes,
}

impl Quota {
    pub(super) fn key_for(filesystem: &str, source: i64) -> String {
        format!("{filesystem}-{source}")
    }
}

/// Cuts a text to the length of a title. It is `None` if the text is empty.
pub(super) fn title_of(text: &str) -> Option<Title> {
    text.parse()
        .or_else(|_| format!("{}…", String::from_iter(text.chars().take(199))).parse())
        .ok()
        .filter(|_| !text.is_empty())
}

impl Plan {
    /// Research grants are taken to be in `money`.
    pub(super) fn of(dump: &Dump, money: &Currency, summary: &mut Summary) -> Result<Self, Invalid> {
        let (people, resources) = (people(dump, summary), resources::all(dump, summary)?);
        let selectable = dump.all(SCIENCE).iter().filter(|own| own.flag("is_selectable") != Some(false));
        let sciences = BTreeMap::from_iter(
            selectable
                .filter_map(|own| title_of(&own.text("description")))
                .map(|own| (Name::key_of(own.as_str()), own)),
        );
        let mut plan = Self {
            people,
            resources,
            sciences: sciences.into_values().collect(),
            fields: Fields::default(),
            projects: IndexMap::new(),
        };
        Planner::new(dump, money, &mut plan, summary)?.projects()?;
        for (model, count) in &dump.unread {
            summary.leave_out(
                format!("{} of {}", counted(*count, "record"), quoted(model)),
                "Bursar has no place for these.",
            );
        }
        Ok(plan)
    }
}

fn people(dump: &Dump, summary: &mut Summary) -> BTreeMap<i64, Person> {
    let (mut all, mut taken, mut superusers) = (BTreeMap::new(), HashMap::new(), Vec::new());
    for user in dump.all(USER) {
        let (what, address) = (format!("The user {}", quoted(user.raw("username"))), user.given("email"));
        let Ok(username) = user.raw("username").parse::<Name>() else {
            summary.leave_out(what, "That cannot be a username in Bursar.");
            continue;
        };
        let first = taken.entry(username.key()).or_insert(username.clone());
        if *first != username {
            summary.leave_out(what, format!("Bursar takes no notice of letter case, and so takes them for {first}. Their roles are left out."));
            continue;
        }
        let email = address.as_ref().and_then(|own| own.parse().ok());
        if let Some(address) = address.filter(|_| email.is_none()) {
            summary.leave_out(
                format!("The email address of {username}"),
                format!("{} is not an address.", quoted(&address)),
            );
        }
        superusers.extend((user.flag("is_superuser") == Some(true)).then(|| username.to_string()));
        let full_name = title_of(format!("{} {}", user.text("first_name"), user.text("last_name")).trim());
        all.insert(
            user.pk,
            Person { username, full_name, email, is_active: user.flag("is_active") != Some(false) },
        );
    }
    summary.leave_out(
        "Passwords",
        "Bursar stores none. People sign in by an emailed link, or through their institution.",
    );
    if !superusers.is_empty() {
        summary.leave_out(
            format!("The powers of the superusers {}", superusers.join(", ")),
            "Make those who need it admins, under Admin, People.",
        );
    }
    all
}

pub(super) fn key_of_account(name: &Name) -> String {
    format!("account {}", name.key())
}

impl Project {
    /// Funds hold on a whole cluster, so an unlimited allocation on a queue would lift the project's limit there.
    pub(super) fn keep_to_its_hours(&mut self, summary: &mut Summary) {
        let limited = Vec::from_iter(
            self.allocations.iter().filter(|own| own.hours.is_some() && !own.is_for_gpus).cloned(),
        );
        self.allocations.retain(|own| {
if !own.is_for_queue || own.hours.is_some() { return true; }
let has_limit = limited.iter().any(|other| (other.days.is_current || !own.days.is_current) && other.clusters.iter().any(|cluster| own.clusters.contains(cluster)));
let why = match has_limit {
true => "The project may use that queue, and its jobs there count against its hours on the cluster. To make them free, give the queue a factor of 0 under Admin, Rates.",
false => "It is unlimited, and holds in every queue of the cluster that is not kept for other projects.",
};
if own.days.is_current { summary.leave_out(format!("That the allocation {} of {} is for one partition", own.source, self.name), why); }
!has_limit
});
    }

    /// Whether its name is that of a Slurm account.
    pub(super) fn is_in_slurm(&self) -> bool {
        self.key == key_of_account(&self.name)
    }
}
