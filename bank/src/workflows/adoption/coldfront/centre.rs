//! Bringing over what belongs to the whole centre: people, clusters, queues, file systems and fields.

use std::collections::{HashMap, HashSet};

use bursar_domain::outcomes::FieldKind;
use bursar_domain::{Name, quoted};
use bursar_macros::boxed;

use super::attributes::Field;
use super::memory::{Made, News};
use super::resources::Resource;
use super::{Adopter, CLUSTERS, FIELDS, FILESYSTEMS, PEOPLE, QUEUES};
use crate::directory::outcomes::{self, FieldDeclaration};
use crate::directory::{clusters, filesystems, people};
use crate::workflows::{self, storage};
use crate::{Error, Result};

impl Adopter<'_> {
    /// Returns the people whom ColdFront has newly made inactive. They are removed last, as they may be PIs.
    #[boxed]
    pub(super) async fn people(&mut self) -> Result<Vec<i64>> {
        let (write, plan, mut inactive) = (self.write, self.plan, Vec::new());
        let usernames = Vec::from_iter(plan.people.values().map(|own| own.username.to_string()));
        let known = people::by_usernames(write, &usernames).await?;
        let unknown = Vec::from_iter(
            plan.people.values().map(|own| &own.username).filter(|name| !known.contains_key(&name.key())),
        );
        let (erased, mut newcomers) =
            (HashSet::<Name>::from_iter(people::erased_among(write, &unknown).await?), Vec::new());
        for (number, own) in &plan.people {
            if erased.contains(&own.username) {
                self.summary
                    .leave_out(format!("The user numbered {number}"), "They have been anonymised in Bursar.");
                continue;
            }
            let (key, stored, before) =
                (own.username.key(), known.get(&own.username.key()), write.change_count());
            let texts =
                [own.full_name.as_ref().map(|own| own.as_str()), own.email.as_ref().map(|own| own.as_str())];
            let news = self.memory.compare(&format!("person {key}"), None, texts)?;
            let mut wanted = workflows::people::Declaration {
                username: own.username.clone(),
                full_name: own.full_name.clone().map(Some),
                email: own.email.clone().map(Some),
                stays_unconfirmed: false,
            };
            match self.memory.compare(&format!("state of {key}"), None, own.is_active)? {
                News::Changed(_) if own.is_active => {
                    workflows::people::set_removed(write, own.username.as_str(), false).await?
                }
                news => inactive.extend((news.is_news() && !own.is_active).then_some(*number)),
            }
            match stored {
                None => newcomers.push(wanted),
                Some(stored) if news.is_news() => {
                    wanted.full_name.take_if(|_| !news.wins(stored.full_name.is_none()));
                    let kept = wanted
                        .email
                        .take_if(|_| !news.wins(stored.email.is_none() || stored.is_unconfirmed()));
                    if let Some((theirs, ours)) = kept
                        .flatten()
                        .zip(stored.email.as_ref())
                        .filter(|(theirs, ours)| !theirs.as_str().eq_ignore_ascii_case(ours))
                    {
                        self.summary.leave_out(
                            format!("The email address {theirs} of {}", own.username),
                            format!("Bursar has {ours} for them, and keeps it."),
                        );
                    }
                    workflows::people::declare(write, wanted).await?;
                }
                Some(_) => {}
            }
            self.summary.count(PEOPLE, stored.is_none() || write.change_count() > before);
        }
        workflows::people::add_all(write, newcomers).await?;
        let all = people::by_usernames(write, &usernames).await?;
        self.people = plan
            .people
            .iter()
            .filter_map(|(number, own)| Some((*number, all.get(&own.username.key())?.clone())))
            .collect();
        Ok(inactive)
    }

    #[boxed]
    pub(super) async fn remove(&mut self, inactive: Vec<i64>) -> Result<()> {
        let admins = people::admins(self.write).await?;
        for number in inactive {
            let (person, name) = (&self.people[&number], &self.plan.people[&number].username);
            if admins.iter().any(|admin| admin.id == person.id)
                || Name::key_of(&person.username) != name.key()
            {
                self.summary.leave_out(
                    format!("That {name} is inactive"),
                    "They are an admin in Bursar, or have another username there, and so are not removed.",
                );
            } else {
                workflows::people::set_removed(self.write, &person.username, true).await?;
            }
        }
        Ok(())
    }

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
        for project in self.plan.projects.values().filter(|own| self.names.contains_key(own.key.as_str())) {
            project
                .queues
                .iter()
                .for_each(|number| holders.entry(*number).or_default().push(project.key.as_str()));
        }
        for (number, resource) in &self.plan.resources {
            let Resource::Queue { cluster, name } = resource else { continue };
            let (key, mut projects, before) = (
                format!("queue {} of {}", name.key(), cluster.key()),
                holders.remove(number).unwrap_or_default(),
                write.change_count(),
            );
            projects.sort_unstable();
            projects.dedup();
            let news = self.memory.compare(&key, None, &projects)?;
            open.extend(projects.is_empty().then(|| name.as_str()));
            if news.is_news() {
                // An empty list would open the queue to everyone.
                let names = (!projects.is_empty())
                    .then(|| projects.iter().map(|own| self.names[own].clone()).collect());
                let outcome = async {
                    clusters::set_access(
                        write,
                        &clusters::find(write, cluster.as_str()).await?,
                        name,
                        names,
                        None,
                    )
                    .await
                }
                .await;
                if self.tried((&key, news), || format!("The queue {name}"), outcome)?.is_none() {
                    continue;
                }
            }
            self.summary.count(QUEUES, write.change_count() > before);
        }
        if !open.is_empty() {
            let why = "No project has a current allocation on these, so this keeps them for nobody in particular. Check who may use them, under Admin, Clusters.";
            self.summary.leave_out(format!("Who may use the queues {}", open.join(", ")), why);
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
