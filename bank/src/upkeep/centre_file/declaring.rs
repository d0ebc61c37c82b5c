//! The parts of a centre file that say who and what there is: people, clusters, rates, departments and projects.

use std::collections::HashSet;

use bursar_domain::access::Role;
use bursar_domain::{Currency, Name, PersonId};
use toml::Spanned;

use super::Applier;
use super::syntax::{Aliases, Ending, Person, Project};
use super::values::{self, Text};
use crate::books::funding;
use crate::directory::{accounts, clusters, currencies, departments, people, providers};
use crate::upkeep::merge;
use crate::workflows::{self, alerts, projects, queues, rates, scheduling};
use crate::{Change, Error, Result};

impl Applier<'_> {
    pub(super) async fn people(&self, some: &[Spanned<Person>]) -> Result<()> {
        let write = self.write;
        for person in some {
            let (wanted, username) = (person.get_ref(), person.get_ref().username.0.as_str());
            let is_new = !people::exists(write, username).await?;
            self.at(person, workflows::people::declare(write, wanted.declaration(is_new)).await)?;
            if wanted.removed == Some(false) {
                self.at(person, workflows::people::set_removed(write, username, false).await)?;
            }
            let (others, _) =
                people::find_or_create(write, &wanted.aliases.iter().map(|name| &name.0).collect::<Vec<_>>())
                    .await?;
            for alias in wanted.aliases.iter().map(|name| &name.0) {
                if others[&alias.key()].id != people::require(write, username).await?.id {
                    self.at(person, merge::merge(write, alias.as_str(), username).await)?;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn admins_and_providers(&self) -> Result<()> {
        let (write, file) = (self.write, self.file);
        for admin in &file.centre.get_ref().admins {
            self.at(admin, people::set_admin(write, admin.get_ref().0.as_str(), true).await)?;
        }
        for provider in &file.providers {
            self.at(provider, providers::declare(write, provider.get_ref().declaration()).await)?;
        }
        Ok(())
    }

    /// Last of all, as nobody is given a role once they are removed or unconfirmed. Whoever came after `last_known` is new.
    pub(super) async fn states_of_people(
        &self,
        some: &[Spanned<Person>],
        last_known: PersonId,
    ) -> Result<()> {
        for person in some {
            let (wanted, username) = (person.get_ref(), &person.get_ref().username.0);
            if wanted.is_unreviewed() && people::require(self.write, username.as_str()).await?.id > last_known
            {
                let sponsor = match &wanted.address_from {
                    Some(name) => Some(self.account(name).await?),
                    None => None,
                };
                workflows::people::mark_unconfirmed(self.write, username.as_str(), sponsor.as_ref()).await?;
            }
            if wanted.removed == Some(true) {
                self.at(person, workflows::people::set_removed(self.write, username.as_str(), true).await)?;
            }
            for erased in &wanted.erased_names {
                let account_id = match &erased.account {
                    Some(name) => Some(self.account(name).await?.id),
                    None => None,
                };
                let person_id = people::require(self.write, username.as_str()).await?.id;
                let (name_hash, erased_at) = (erased.hash.0.to_string(), self.instant(&erased.at)?);
                if (people::ErasedName { name_hash, person_id, account_id, erased_at })
                    .store(self.write)
                    .await?
                {
                    self.write.record(Change::event(
                        "person",
                        username,
                        "an erased name is recognised in logs",
                    ));
                }
            }
        }
        Ok(())
    }

    pub(super) async fn clusters(&self) -> Result<()> {
        let (write, file) = (self.write, self.file);
        let known = currencies::currencies(write).await?;
        for code in &file.centre.get_ref().currencies {
            let currency = currencies::find_or_create_currency(write, code.0.clone()).await?;
            write.record(Change::to("currency", &currency, !known.contains(&currency)));
        }
        for cluster in &file.clusters {
            self.at(cluster, clusters::declare(write, cluster.get_ref().declaration()).await)?;
            let stored = clusters::find(write, cluster.get_ref().name.0.as_str()).await?;
            if let Some(wanted) = &cluster.get_ref().scheduling {
                self.at(cluster, scheduling::declare(write, &stored, wanted.declaration()).await)?;
            }
            for change in &cluster.get_ref().capacity {
                let wanted = self.at(change, change.get_ref().resizing())?;
                clusters::set_capacity(write, &stored.name, change.get_ref().from.0, wanted).await?;
            }
            for queue in &cluster.get_ref().queues {
                self.at(queue, clusters::declare_queue(write, &stored, queue.get_ref().declaration()).await)?;
                self.at(queue, self.queue_gpu_type(&stored, queue.get_ref()).await)?;
            }
        }
        let mut seen = HashSet::new();
        for card in &file.rates {
            let wanted = card.get_ref();
            let cluster =
                clusters::find(write, wanted.cluster.0.as_str()).await.map_err(self.source.blame(card))?;
            let (currency, from) = (
                values::given(&wanted.currency).unwrap_or(Currency::su()),
                wanted.from.as_ref().map(|day| day.0),
            );
            if !seen.insert((cluster.id, Name::key_of(currency.as_str()), from)) {
                return self.at(
                    card,
                    Err(Error::invalid("there is a card above for this cluster, currency and day")),
                );
            }
            self.at(
                card,
                rates::declare(write, rates::CardKey { cluster, currency, from }, wanted.rates(), None).await,
            )?;
        }
        Ok(())
    }

    async fn queue_gpu_type(&self, cluster: &clusters::Cluster, queue: &super::syntax::Queue) -> Result<()> {
        let former = match (&queue.former_gpu_types, &queue.gpu_type) {
            (None, None) => return Ok(()),
            (None, Some(_)) => None,
            (Some(earlier), _) => {
                let names = earlier
                    .iter()
                    .map(|each| each.name.as_ref().map(|name| name.0.as_str().parse()).transpose());
                Some(self.former("former_gpu_types", earlier, names.collect::<Result<_, _>>()?)?)
            }
        };
        let (name, current) = (queue.name.0.clone(), values::given(&queue.gpu_type));
        queues::set_gpu_type(self.write, cluster, name, current, queues::Since::After(former)).await.map(drop)
    }

    pub(super) async fn adopted_accounts(&self) -> Result<()> {
        for cluster in
            self.file.clusters.iter().filter(|cluster| !cluster.get_ref().adopted_accounts.is_empty())
        {
            let stored = clusters::find(self.write, cluster.get_ref().name.0.as_str()).await?;
            let names = Vec::from_iter(cluster.get_ref().adopted_accounts.iter().map(|name| name.0.clone()));
            self.at(cluster, clusters::scheduler_accounts::adopt(self.write, &stored, &names).await)?;
        }
        Ok(())
    }

    pub(super) async fn queue_access(&self) -> Result<()> {
        let names =
            |list: &Option<Vec<Text<Name>>>| Some(list.as_ref()?.iter().map(|name| name.0.clone()).collect());
        for cluster in self.file.clusters.iter().map(Spanned::get_ref) {
            let stored = clusters::find(self.write, cluster.name.0.as_str()).await?;
            for (queue, wanted) in cluster.queues.iter().map(|queue| (queue, queue.get_ref())) {
                self.at(
                    queue,
                    clusters::set_access(
                        self.write,
                        &stored,
                        &wanted.name.0,
                        names(&wanted.projects),
                        names(&wanted.barred),
                    )
                    .await,
                )?;
            }
        }
        Ok(())
    }

    pub(super) async fn departments(&self) -> Result<()> {
        let (write, file) = (self.write, self.file);
        for department in &file.departments {
            let wanted = department.get_ref();
            self.at(department, departments::declare(write, &wanted.name.0).await)?;

            if let Some(points) = wanted.pace_margin {
                let account = accounts::find(write, wanted.name.0.as_str()).await?;
                alerts::set_margin(write, &account, Some(bursar_domain::Share::from_percent(points.0)))
                    .await?;
            }
            let is_viewer_alone = |viewer: &&Text<Name>| {
                !wanted.officers.iter().any(|officer| officer.0.key() == viewer.0.key())
            };
            let viewers =
                wanted.viewers.iter().filter(is_viewer_alone).map(|name| (name, "viewers", Role::Viewer));
            for (name, field, role) in
                viewers.chain(wanted.officers.iter().map(|name| (name, "officers", Role::Officer)))
            {
                self.at(
                    department,
                    departments::set_role(write, &wanted.name.0, field, name.0.as_str(), Some(role)).await,
                )?;
            }
        }
        for (department, wanted) in file.departments.iter().map(|each| (each, each.get_ref())) {
            if let Some(parent) = &wanted.parent {
                self.at(department, departments::set_parent(write, &wanted.name.0, Some(&parent.0)).await)?;
            }
            if let Some(former) =
                self.at(department, self.former_departments("former_parents", &wanted.former_parents).await)?
            {
                departments::set_former_parents(write, &wanted.name.0, &former).await?;
            }
        }
        // A fiscal year is passed down, so each department's own must be set after those above it.
        let (tree, mut by_depth) = (departments::Tree::load(write).await?, Vec::new());
        for wanted in file.departments.iter().map(Spanned::get_ref) {
            by_depth.push((
                tree.upwards(Some(departments::find(write, "name", &wanted.name.0).await?), write.now)
                    .count(),
                wanted,
            ));
        }
        by_depth.sort_by_key(|(depth, _)| *depth);
        for (_, wanted) in by_depth {
            let (start, cost_centre) = (
                wanted.fiscal_year_start.map(|month| month.0.into()),
                values::given(&wanted.cost_centre).map(Some),
            );
            departments::set_accounting(write, &wanted.name.0, start, cost_centre).await?;
        }
        Ok(())
    }

    pub(super) async fn projects(&self, some: &[Spanned<Project>]) -> Result<()> {
        let write = self.write;
        for project in some {
            let wanted = project.get_ref();
            let former = self.at(
                project,
                self.former_departments("former_departments", &wanted.former_departments).await,
            )?;
            self.at(project, projects::declare(write, self.at(project, wanted.declaration(former))?).await)?;
            self.at(project, self.followed_group(wanted).await)?;
            self.outcomes(project).await?;
            for (suffix, _) in [
                ("hi", wanted.paid.is_some() || wanted.high_priority.contains(&Ending::Hi)),
                ("condo", wanted.condo.is_some() || wanted.high_priority.contains(&Ending::Condo)),
            ]
            .into_iter()
            .filter(|each| each.1)
            {
                let main = accounts::find(write, wanted.name.0.as_str()).await?;
                funding::high_priority_account(write, &main, suffix)
                    .await
                    .map_err(self.source.blame(project))?;
            }
        }
        Ok(())
    }

    pub(super) async fn personal_accounts(&self, some: &[Spanned<Person>]) -> Result<()> {
        let write = self.write;
        for person in some {
            let wanted = person.get_ref();
            if let Some(department) = values::given(&wanted.personal_account_in) {
                self.at(
                    person,
                    projects::declare(write, projects::Declaration::personal(&wanted.username.0, department))
                        .await,
                )?;
            }
        }
        Ok(())
    }

    pub(super) async fn imported_accounts(&self) -> Result<()> {
        let (write, file) = (self.write, self.file);
        let imported: Vec<&Name> =
            file.centre.get_ref().imported_accounts.iter().map(|name| &name.0).collect();
        if let (_, created @ 1..) = accounts::find_or_create(write, &imported).await? {
            write.record(Change::event(
                "centre",
                &write.centre.slug,
                format!("{} imported, with no project yet", bursar_domain::counted(created, "account")),
            ));
        }
        Ok(())
    }

    pub(super) async fn aliases(&self, some: &[Spanned<Aliases>]) -> Result<()> {
        let write = self.write;
        for aliases in some {
            let account = self.account(&aliases.get_ref().account).await?;
            for name in &aliases.get_ref().names {
                self.at(aliases, accounts::add_alias(write, &account, &name.0).await)?;
            }
        }
        if !some.is_empty() {
            self.check_quotas().await?;
        }
        Ok(())
    }

    pub(super) async fn default_accounts(&self, some: &[Spanned<Person>]) -> Result<()> {
        let write = self.write;
        for person in some {
            if let Some(account) = &person.get_ref().default_account {
                let account = self.account(account).await?;
                if self.has_left(&account, &person.get_ref().username.0).await? {
                    continue;
                }
                self.at(
                    person,
                    workflows::people::set_default_account(
                        write,
                        person.get_ref().username.0.as_str(),
                        Some(&account),
                    )
                    .await,
                )?;
            }
        }
        Ok(())
    }
}
