//! Making Bursar's projects of ColdFront's projects and their allocations.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bursar_domain::access::Role;
use bursar_domain::storage::Bytes;
use bursar_domain::{Amount, Currency, Invalid, Name, counted, grouped, quoted, signed};
use indexmap::{IndexMap, IndexSet};

use super::attributes::{
    ACCOUNT, Attribute, Attributes, CORE_HOURS, DIRECTORY, GPU_HOURS, IS_COURSE, QUOTA, UNIX_GROUP,
};
use super::dump::{ALLOCATION, Dump, PROJECT, RESOURCE, Record, SCIENCE, USER};
use super::outcomes;
use super::plan::{Allocation, Days, Plan, Project, Quota, key_of_account, title_of};
use super::resources::{Resource, name_from, plain};
use crate::workflows::adoption::Summary;

/// ColdFront gives a new project a description that begins like this.
const PLACEHOLDER: &str = "We do not have information about your research";

/// An allocation of ColdFront that comes over.
struct Source<'a> {
    record: &'a Record,
    /// This names it in the list of what is left out.
    label: String,
    days: Days,
    resources: Vec<(i64, Resource)>,
    attributes: Attributes,
    account: Option<Name>,
}

impl Source<'_> {
    fn is_for_jobs(&self) -> bool {
        self.resources.iter().any(|(_, own)| !matches!(own, Resource::Filesystem { .. }))
    }
}

pub(super) struct Planner<'a> {
    dump: &'a Dump,
    money: &'a Currency,
    plan: &'a mut Plan,
    summary: &'a mut Summary,
    /// The Active users of each allocation, by its number.
    users: HashMap<i64, Vec<i64>>,
    /// The project that has each directory of a file system.
    directories: HashMap<(String, String), String>,
    /// The projects that have each of the attributes with Slurm's own settings.
    slurm_settings: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        dump: &'a Dump,
        money: &'a Currency,
        plan: &'a mut Plan,
        summary: &'a mut Summary,
    ) -> Result<Self, Invalid> {
        let mut users = HashMap::<_, Vec<_>>::new();
        for own in dump.all("allocation.allocationuser") {
            if dump.label(own, "status", "allocation.allocationuserstatuschoice")? == "Active" {
                users
                    .entry(dump.one(own, "allocation", ALLOCATION)?.pk)
                    .or_default()
                    .push(dump.one(own, "user", USER)?.pk);
            }
        }
        Ok(Self {
            dump,
            money,
            plan,
            summary,
            users,
            directories: HashMap::new(),
            slurm_settings: BTreeMap::new(),
        })
    }

    pub(super) fn projects(mut self) -> Result<(), Invalid> {
        let dump = self.dump;
        let (mut sources, mut attributes) = (self.sources()?, Attributes::of_projects(dump)?);
        let [users, papers, grants, reviews] =
            ["project.projectuser", "publication.publication", "grant.grant", "project.projectreview"]
                .map(|model| dump.grouped(model, "project", PROJECT));
        let (users, papers, grants, reviews) = (users?, papers?, grants?, reviews?);
        // Projects can share a Slurm account. It goes to the first that has a current allocation on it.
        let mut order = Vec::new();
        for record in dump.all(PROJECT) {
            let is_closed = dump.label(record, "status", "project.projectstatuschoice")? == "Archived";
            let has_current = sources
                .get(&record.pk)
                .is_some_and(|all| all.iter().any(|own| own.days.is_current && own.account.is_some()));
            order.push(((is_closed, !has_current), record));
        }
        order.sort_by_key(|(rank, _)| *rank);
        for ((is_closed, _), record) in order {
            let of =
                |all: &'_ HashMap<i64, Vec<&'a Record>>| all.get(&record.pk).cloned().unwrap_or_default();
            let (sources, mut template) =
                (sources.remove(&record.pk).unwrap_or_default(), self.template(record, is_closed)?);
            template.reviewed = of(&reviews).iter().filter_map(|own| own.day("created")).max();
            let members = self.add_managers(&mut template, &of(&users))?;
            let own = self.accounts(&template, &sources)?;
            for source in &sources {
                self.bring(source, &source.account.as_ref().map_or(own[0].clone(), key_of_account))?;
            }
            self.add_members(&template, &own[0], &members, &sources);
            for attribute in attributes.remove(&record.pk).unwrap_or_default().0 {
                own.iter().for_each(|key| self.add_value(key, &attribute));
            }
            self.add_outcomes(&own[0], &of(&papers), &of(&grants))?;
        }
        self.plan.projects.values_mut().for_each(|own| own.keep_to_its_hours(self.summary));
        for (name, projects) in std::mem::take(&mut self.slurm_settings) {
            let why = "Bursar does not copy settings of Slurm. Check the limits and QOSs that it gives before Bursar manages these accounts.";
            self.summary
                .leave_out(format!("The attribute {name} of {}", Vec::from_iter(projects).join(", ")), why);
        }
        let justified =
            dump.all(ALLOCATION).iter().filter(|own| own.given("justification").is_some()).count();
        if justified > 0 {
            self.summary.leave_out(
                format!("The justification of {}", counted(signed(justified), "allocation")),
                "Bursar keeps justifications only with its own requests.",
            );
        }
        Ok(())
    }

    /// Lists the allocations that come over, the current ones first, by the number of their project.
    fn sources(&mut self) -> Result<HashMap<i64, Vec<Source<'a>>>, Invalid> {
        let (dump, mut all) = (self.dump, HashMap::<_, Vec<Source<'a>>>::new());
        let mut attributes = Attributes::of_allocations(dump)?;
        for record in dump.all(ALLOCATION) {
            let (project, on) =
                (dump.one(record, "project", PROJECT)?, dump.many(record, "resources", RESOURCE)?);
            let status = dump.label(record, "status", "allocation.allocationstatuschoice")?;
            let names = Vec::from_iter(on.iter().map(|own| own.text("name"))).join(" and ");
            let label = format!("allocation {} of {} on {names}", record.pk, quoted(&project.text("title")));
            let mut resources =
                Vec::from_iter(on.iter().map(|own| (own.pk, self.plan.resources[&own.pk].clone())));
            resources.retain(|(_, own)| !matches!(own, Resource::Other));
            let (attributes, is_current) = (
                attributes.remove(&record.pk).unwrap_or_default(),
                ["Active", "Renewal Requested"].contains(&status.as_str()),
            );
            let days = Days {
                from: record.day("start_date").or(record.day("created")),
                through: record.day("end_date"),
                is_current,
            };
            let account = attributes.value(ACCOUNT).map(|name| plain(name).ok_or(name)).transpose();
            let why = match account {
                _ if resources.is_empty() => {
                    "It is not on a cluster or a file system, so neither it nor its attributes come over."
                        .into()
                }
                _ if !is_current && (status != "Expired" || days.through.is_none()) => {
                    format!("Its status is {}.", quoted(&status))
                }
                Err(name) => {
                    format!("Its {ACCOUNT} {} is not one name of letters, digits and _.@-", quoted(name))
                }
                Ok(account) => {
                    all.entry(project.pk).or_default().push(Source {
                        record,
                        label,
                        days,
                        resources,
                        attributes,
                        account,
                    });
                    continue;
                }
            };
            self.summary.leave_out(format!("The {label}"), why);
        }
        all.values_mut().for_each(|own| own.sort_by_key(|source| !source.days.is_current));
        Ok(all)
    }

    /// Returns what all the accounts of one of ColdFront's projects share.
    fn template(&mut self, record: &Record, is_closed: bool) -> Result<Project, Invalid> {
        let (text, code) = (record.text("title"), plain(&record.text("project_code")));
        let title = title_of(&text);
        if title.as_ref().is_some_and(|own| own.as_str() != text) {
            self.summary.leave_out(
                format!("The end of the title {}", quoted(&text)),
                "A title has at most 200 characters.",
            );
        }
        let description = record.raw("description").trim();
        Ok(Project {
            key: format!("project {}", record.pk),
            source: record.pk,
            is_name_made_up: code.is_none(),
            name: code.map_or_else(|| name_from(&text, &format!("project-{}", record.pk)), Ok)?,
            title,
            created: record.day("created"),
            reviewed: None,
            is_closed,
            is_class: false,
            description: if description.starts_with(PLACEHOLDER) { "" } else { description }.into(),
            science: title_of(&self.dump.label(record, "field_of_science", SCIENCE)?),
            unix_group: None,
            roles: [(self.dump.one(record, "pi", USER)?.pk, Role::Pi)].into(),
            allocations: Vec::new(),
            quotas: Vec::new(),
            queues: Vec::new(),
            values: IndexMap::new(),
            papers: Vec::new(),
            grants: Vec::new(),
        })
    }

    /// Returns the project's other Active users.
    fn add_managers(&self, project: &mut Project, users: &[&Record]) -> Result<Vec<i64>, Invalid> {
        let (dump, mut others) = (self.dump, Vec::new());
        for own in users {
            let (user, is_active) = (
                dump.one(own, "user", USER)?.pk,
                dump.label(own, "status", "project.projectuserstatuschoice")? == "Active",
            );
            match dump.label(own, "role", "project.projectuserrolechoice")?.as_str() {
                "Manager" if is_active => _ = project.roles.entry(user).or_insert(Role::Manager),
                _ => others.extend(is_active.then_some(user)),
            }
        }
        Ok(others)
    }

    /// Adds a project for each Slurm account that is not another's yet, or else one for the project itself. Returns their keys,
    /// in the order of their allocations, with the current ones first.
    fn accounts(&mut self, template: &Project, sources: &[Source<'_>]) -> Result<Vec<String>, Invalid> {
        let (mut own, mut seen) = (Vec::new(), HashSet::new());
        let mut sources = Vec::from_iter(sources);
        sources.sort_by_key(|source| (!source.days.is_current, source.record.pk));
        for name in
            sources.iter().filter_map(|source| source.account.as_ref()).filter(|name| seen.insert(name.key()))
        {
            let key = key_of_account(name);
            if let Some(owner) = self.plan.projects.get(&key) {
                let [title, other] = [template, owner]
                    .map(|own| quoted(own.title.as_ref().map_or("", |title| title.as_str())));
                self.summary.leave_out(
                    format!("The account {name} of {title}"),
                    format!(
                        "It is also the account of {other}, which gets these allocations and their users."
                    ),
                );
            } else {
                self.plan.projects.insert(
                    key.clone(),
                    Project {
                        key: key.clone(),
                        name: name.clone(),
                        is_name_made_up: false,
                        ..template.clone()
                    },
                );
                own.push(key);
            }
        }
        if own.is_empty() {
            self.plan.projects.insert(template.key.clone(), template.clone());
            own.push(template.key.clone());
        }
        Ok(own)
    }

    /// Being on a project or its storage let nobody run jobs in ColdFront, so it makes a member only where there are no funds to spend.
    fn add_members(&mut self, template: &Project, first: &str, users: &[i64], sources: &[Source<'_>]) {
        let current = || sources.iter().filter(|own| own.days.is_current);
        let users_of = |own: &Source<'_>| self.users.get(&own.record.pk).cloned().unwrap_or_default();
        let with_access: HashSet<i64> =
            current().filter(|own| own.is_for_jobs()).flat_map(users_of).collect();
        let users = IndexSet::<i64>::from_iter(users.iter().copied().chain(current().flat_map(users_of)));
        let (project, without) = (
            &mut self.plan.projects[first],
            users.iter().filter(|user| !with_access.contains(user) && !template.roles.contains_key(*user)),
        );
        if !project.allocations.iter().any(|own| own.days.is_current) {
            users.iter().for_each(|user| _ = project.roles.entry(*user).or_insert(Role::Member));
        } else if let names @ [_, ..] = &Vec::from_iter(
            without.filter_map(|user| Some(self.plan.people.get(user)?.username.as_str())),
        )[..]
        {
            self.summary.leave_out(format!("{} as members of {}", names.join(", "), project.name), "They are on none of its current allocations on a cluster, and a member can run jobs. The PI can add them.");
        }
    }

    fn bring(&mut self, source: &Source<'_>, key: &str) -> Result<(), Invalid> {
        let (mut clusters, mut placed) = (Vec::new(), vec![ACCOUNT, UNIX_GROUP, IS_COURSE]);
        for (number, resource) in &source.resources {
            match resource {
                Resource::Cluster { name, .. } => clusters.push(name.clone()),
                Resource::Queue { cluster, .. } => {
                    clusters.push(cluster.clone());
                    self.plan.projects[key].queues.extend(source.days.is_current.then_some(*number));
                }
                Resource::Filesystem { name, unit } => {
                    placed.extend([QUOTA, DIRECTORY]);
                    self.add_quota(source, key, name, *unit)?;
                }
                Resource::Other => {}
            }
        }
        if !clusters.is_empty() {
            placed.extend([CORE_HOURS, GPU_HOURS]);
            self.add_funds(source, key, clusters)?;
        }
        if !source.days.is_current {
            if source.attributes.0.iter().any(|own| !placed.contains(&own.name.as_str())) {
                self.summary.leave_out(
                    format!("The other attributes of the {}", source.label),
                    "It has expired, so only its days and amounts come over.",
                );
            }
            return Ok(());
        }
        let project = &mut self.plan.projects[key];
        project.is_class |=
            source.attributes.value(IS_COURSE).is_some_and(|own| own.eq_ignore_ascii_case("yes"));
        for user in self.users.get(&source.record.pk).into_iter().flatten().filter(|_| source.is_for_jobs()) {
            project.roles.entry(*user).or_insert(Role::Member);
        }
        for own in source
            .attributes
            .0
            .iter()
            .filter(|own| own.name != UNIX_GROUP && placed.contains(&own.name.as_str()))
        {
            if source.attributes.value(&own.name) != Some(&own.value) {
                self.summary.leave_out(
                    format!("The {} {} of the {}", own.name, quoted(&own.value), source.label),
                    "Only the first one of an allocation comes over.",
                );
            }
        }
        for own in source.attributes.0.iter().filter(|own| own.name == UNIX_GROUP) {
            project.unix_group = project.unix_group.take().or(plain(&own.value));
            if project.unix_group.as_ref().is_none_or(|first| first.as_str() != own.value) {
                self.summary.leave_out(
                    format!("The Unix group {} of {}", quoted(&own.value), project.name),
                    "A project has one Unix group, whose name has only letters, digits and _.@-",
                );
            }
        }
        for own in source.attributes.0.iter().filter(|own| !placed.contains(&own.name.as_str())) {
            if own.name.starts_with("slurm_") {
                self.slurm_settings
                    .entry(own.name.clone())
                    .or_default()
                    .insert(self.plan.projects[key].name.to_string());
            } else {
                self.add_value(key, own);
            }
        }
        Ok(())
    }

    fn add_funds(&mut self, source: &Source<'_>, key: &str, clusters: Vec<Name>) -> Result<(), Invalid> {
        let (number, project) = (source.record.pk, &mut self.plan.projects[key]);
        let amounts = [CORE_HOURS, GPU_HOURS]
            .map(|name| source.attributes.value(name).map(str::parse::<Amount>).transpose());
        let [Ok(cores), Ok(gpus)] = amounts else {
            self.summary.leave_out(format!("The {}", source.label), "Its hours are not a number. Correct them in ColdFront, or give the project an allocation here.");
            return Ok(());
        };
        for (hours, is_for_gpus) in [(cores, false)].into_iter().chain(gpus.map(|own| (Some(own), true))) {
            let key =
                format!("{}-{}{number}", clusters[0], if is_for_gpus { "gpus-" } else { "" }).parse()?;
            project.allocations.push(Allocation {
                source: number,
                key,
                days: source.days,
                clusters: clusters.clone(),
                hours,
                is_for_gpus,
                is_for_queue: source
                    .resources
                    .iter()
                    .all(|(_, own)| !matches!(own, Resource::Cluster { .. })),
            });
        }
        let used = [CORE_HOURS, GPU_HOURS].into_iter().filter_map(|name| {
            Some((name, source.attributes.named(name)?.used.as_ref()?.parse::<f64>().ok()?))
        });
        for (name, hours) in used.filter(|(_, hours)| *hours >= 1.0 && source.days.is_current) {
            let what = format!(
                "The {} hours of {name} that the {} has used",
                grouped(format!("{hours:.0}")),
                source.label
            );
            self.summary.leave_out(
                what,
                "The allocation comes over whole. Import the cluster's jobs, and they are charged to it.",
            );
        }
        Ok(())
    }

    fn add_quota(
        &mut self,
        source: &Source<'_>,
        key: &str,
        filesystem: &Name,
        unit: Option<Bytes>,
    ) -> Result<(), Invalid> {
        let (project, stated) = (&mut self.plan.projects[key], source.attributes.value(QUOTA));
        let bytes = match stated {
            Some(size) => format!("{size} GB").parse().ok(),
            None => unit.and_then(|unit| unit.times(&source.record.text("quantity")).ok()),
        };
        let directory: Option<Name> = source.attributes.value(DIRECTORY).and_then(|own| own.parse().ok());
        let place = (filesystem.key(), directory.as_ref().unwrap_or(&project.name).key());
        let why = match (bytes.filter(|own| *own > Bytes::ZERO), self.directories.get(&place)) {
            _ if !source.days.is_current => "It has expired, and only current quotas come over.".into(),
            (None, _) => format!("It has no {QUOTA} above 0. Give the project a quota under Admin, Storage."),
            (_, Some(other)) if other != key => {
                format!("Another project has a quota for the directory {}.", quoted(&place.1))
            }
            (Some(bytes), _) => {
                if stated.is_none() {
                    self.summary.leave_out(
                        format!("The size of the {}", source.label),
                        format!("It has no {QUOTA}, so its quantity is read as {bytes}. Check that."),
                    );
                }
                self.directories.insert(place, key.to_owned());
                let key = Quota::key_for(filesystem.as_str(), source.record.pk).parse()?;
                project.quotas.push(Quota {
                    source: source.record.pk,
                    key,
                    days: source.days,
                    filesystem: filesystem.clone(),
                    directory,
                    bytes,
                });
                return Ok(());
            }
        };
        self.summary.leave_out(format!("The {}", source.label), why);
        Ok(())
    }

    fn add_value(&mut self, key: &str, own: &Attribute) {
        let (field, project) = (self.plan.fields.add(own), &mut self.plan.projects[key]);
        let kept = project.values.entry(field).or_insert(own.value.clone());
        if *kept != own.value {
            self.summary.leave_out(
                format!("The value {} of {} in {}", quoted(&own.value), own.name, project.name),
                format!("A custom field has one value for each project, which is {}.", quoted(kept)),
            );
        }
    }

    fn add_outcomes(&mut self, key: &str, papers: &[&Record], grants: &[&Record]) -> Result<(), Invalid> {
        let project = &mut self.plan.projects[key];
        project.papers.extend(papers.iter().map(|own| (own.pk, outcomes::paper(own))));
        for own in grants {
            match outcomes::award(self.dump, own, self.money)? {
                Ok(award) => project.grants.push((own.pk, award)),
                Err(cause) => self.summary.leave_out(
                    format!("The grant {} of {}", quoted(&own.text("title")), project.name),
                    format!("It is left out because {cause}."),
                ),
            }
        }
        Ok(())
    }
}
