//! Bringing over what belongs to the whole centre: clusters, queues, file systems and fields.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::outcomes::FieldKind;
use bursar_domain::{Name, quoted};
use bursar_macros::boxed;

use super::attributes::Field;
use super::memory::{Made, News};
use super::resources::Resource;
use super::{Adopter, CLUSTERS, FIELDS, FILESYSTEMS, QUEUES};
use crate::directory::accounts::{self, Account};
use crate::directory::outcomes::{self, FieldDeclaration};
use crate::directory::{clusters, filesystems};
use crate::workflows::storage;
use crate::{Error, Result};

impl Adopter<'_> {
    /// Adds the clusters and file systems. One that has been removed from Bursar since is not added again.
    #[boxed]
    pub(super) async fn resources(&mut self) -> Result<()> {
        let (write, mut seen) = (self.write, HashSet::new());
        for resource in self.plan.resources.values() {
            let before = write.change_count();
            match resource {
                Resource::Cluster { name, cores } if seen.insert((CLUSTERS, name.key())) => {
                    let is_first =
                        self.memory.compare(&format!("cluster {}", name.key()), None, ())?.is_news();
                    if is_first
                        && matches!(clusters::find(write, name.as_str()).await, Err(Error::NotFound(_)))
                    {
                        clusters::declare(
                            write,
                            clusters::Declaration {
                                cores: cores.map(Some),
                                ..clusters::Declaration::of(name.clone())
                            },
                        )
                        .await?;
                    }
                    self.summary.count(CLUSTERS, write.change_count() > before);
                }
                Resource::Filesystem { name, .. } if seen.insert((FILESYSTEMS, name.key())) => {
                    let key = format!("file system {}", name.key());
                    let news = self.memory.compare(&key, None, ())?;
                    let found = if news.is_news() {
                        storage::declare(write, name, Default::default()).await
                    } else {
                        filesystems::find(write, name.as_str()).await
                    };
                    if let Some(own) = self.tried(
                        (&key, News::Same(Made::Nothing)),
                        || format!("The file system {name}"),
                        found,
                    )? {
                        self.filesystems.insert(name.key(), own);
                        self.summary.count(FILESYSTEMS, write.change_count() > before);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Keeps each queue for the projects that have a current allocation on it.
    #[boxed]
    pub(super) async fn queues(&mut self) -> Result<()> {
        let (write, mut holders, mut open) = (self.write, HashMap::<i64, Vec<_>>::new(), Vec::new());
        for project in self.plan.projects.values() {
            for number in &project.queues {
                holders.entry(*number).or_default().extend(self.names.get(project.key.as_str()).cloned());
            }
        }
        for (number, resource) in &self.plan.resources {
            let Resource::Queue { cluster, name } = resource else { continue };
            let (key, before) = (format!("queue {} of {}", name.key(), cluster.key()), write.change_count());
            let (news, holders) =
                (self.memory.compare(&key, None, ())?, holders.remove(number).unwrap_or_default());
            open.extend(holders.is_empty().then(|| name.as_str()));
            let outcome = self.queue((&key, news), [cluster, name], &holders).await;
            if self.tried((&key, news), || format!("The queue {name}"), outcome)?.is_some() {
                self.summary.count(QUEUES, write.change_count() > before);
            }
        }
        if !open.is_empty() {
            let why = "No project has a current allocation on these, so a new one is open to all projects, and another stays with its last. Check who may use them, under Admin, Clusters.";
            self.summary.leave_out(format!("Who may use the queues {}", open.join(", ")), why);
        }
        Ok(())
    }

    /// Adds the projects that ColdFront has newly let into a queue, and removes those that it no longer does. Others stay.
    async fn queue(
        &mut self,
        (key, news): (&str, News),
        [cluster, name]: [&Name; 2],
        holders: &[Name],
    ) -> Result<()> {
        let (write, cluster) = (self.write, clusters::find(self.write, cluster.as_str()).await?);
        let mut all = BTreeMap::<_, (Account, [bool; 2])>::new();
        for account in clusters::projects_of_queue(write, &cluster, name).await? {
            all.insert(account.id, (account, [true, false]));
        }
        for holder in holders {
            let account = accounts::find(write, holder.as_str()).await?;
            all.entry(account.id).or_insert((account, [false; 2])).1[1] = true;
        }
        let (mut names, mut is_changed) = (Vec::new(), false);
        for (id, (account, [is_in_bursar, is_in_dump])) in all {
            let is_kept =
                match self.memory.compare(&format!("{key} for {}", id.0), None, is_in_dump)?.wins(is_in_dump)
                {
                    true => is_in_dump,
                    false => is_in_bursar,
                };
            is_changed |= is_kept != is_in_bursar;
            names.extend(is_kept.then(|| account.name.parse()).transpose()?);
        }
        // An empty list would open the queue to everyone.
        let names = Some(names).filter(|names| is_changed && !names.is_empty());
        if news.is_news() || names.is_some() {
            clusters::set_access(write, &cluster, name, names, None).await?;
        }
        Ok(())
    }

    /// Adds the fields of science and the custom fields.
    #[boxed]
    pub(super) async fn fields(&mut self) -> Result<()> {
        let (write, plan) = (self.write, self.plan);
        let news = self.memory.compare(
            "fields of science",
            None,
            Vec::from_iter(plan.sciences.iter().map(|own| own.as_str())),
        )?;
        if news.wins(outcomes::settings(write).await?.sciences.is_empty()) && !plan.sciences.is_empty() {
            let outcome = outcomes::declare(
                write,
                outcomes::Declaration { sciences: Some(plan.sciences.clone()), ..Default::default() },
            )
            .await;
            self.tried(("fields of science", news), || "The list of fields of science".into(), outcome)?;
        }
        let stored = outcomes::custom_fields(write).await?;
        for (name_key, Field { name, kind, is_required, is_private }) in &plan.fields.0 {
            let (key, before) = (format!("field {name_key}"), write.change_count());
            let news = self.memory.compare(&key, None, (is_required, is_private))?;
            let known = stored
                .iter()
                .find(|own| news.made() == Made::Field(own.id))
                .or(stored.iter().find(|own| own.is_called(name)))
                .cloned();
            let outcome = match known {
                Some(own) if news == News::First && *is_private && !own.is_private => {
                    Err(Error::invalid("it is private in ColdFront, and Bursar's field of that name is not"))
                }
                Some(own) if !matches!(news, News::Changed(_)) => Ok(own),
                None if news != News::First => continue,
                known => {
                    let choices = Field::CHOICES.iter().map(|own| own.parse()).collect::<Result<_, _>>()?;
                    let is_choice = known.is_none() && *kind == FieldKind::Choice;
                    let (kind, choices) = (known.is_none().then_some(*kind), is_choice.then_some(choices));
                    async {
                        let name = known.as_ref().map_or(name, |own| &own.name).parse()?;
                        outcomes::declare_field(
                            write,
                            known,
                            FieldDeclaration {
                                name,
                                kind,
                                choices,
                                is_required: Some(*is_required),
                                is_private: Some(*is_private),
                            },
                        )
                        .await
                    }
                    .await
                }
            };
            if let Some(own) =
                self.tried((&key, news), || format!("The attribute {}", quoted(name)), outcome)?
            {
                self.memory.note(&key, Made::Field(own.id));
                self.summary.count(FIELDS, write.change_count() > before);
                self.fields.insert(name_key.clone(), own);
            }
        }
        Ok(())
    }
}
