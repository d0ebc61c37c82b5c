//! Centre files: a centre's people, clusters, rates, projects and funding, in TOML.

mod funds;
mod source;
mod syntax;
mod values;

use std::collections::HashSet;

use bursar_domain::{Currency, Name};
use toml::Spanned;

use crate::accounts::{self, Account};
use crate::funding::Funder;
use crate::{
    Bank, Change, Error, Result, Write, centres, clusters, departments, ledger, people, projects, rates,
};
pub use source::MOST_BYTES;
use source::Source;
use syntax::File;
use values::Text;

/// Makes the centre agree with the file. Nothing lasts until the caller commits the write.
pub async fn apply(bank: &Bank, bytes: &[u8]) -> Result<(Write, Vec<Change>)> {
    let source = Source::decode(bytes)?;
    let file: File = source.parse()?;
    refuse_repeats(&source, &file)?;
    let declared = centres::declare(bank, file.centre.get_ref().declaration()).await;
    let (write, change, is_new_policy) = declared.map_err(source.blame(&file.centre))?;
    let mut applier = Applier { write: &write, source: &source, file: &file, changes: vec![change] };
    if is_new_policy {
        ledger::replay_everything(&write, "the centre's policy changed").await?;
    }
    applier.people_and_clusters().await?;
    applier.departments_and_projects().await?;
    let mut funder = Funder::new(&write);
    applier.funds(&mut funder).await?;
    let finished = funder.finish("a centre file was applied").await;
    finished
        .map_err(|error| source.blame_named(&file.allocations, |allocation| &allocation.key.0, error))
        .map_err(|error| {
            source.blame_named(&file.opening_balances, |opening| &opening.account.get_ref().0, error)
        })
        .map_err(|error| {
            source.blame_named(&file.allocations, |allocation| &allocation.account.get_ref().0, error)
        })
        .map_err(|error| source.blame_named(&file.projects, |project| &project.name.0, error))?;
    let mut changes = applier.changes;
    changes.retain(|change| !change.is_empty());
    Ok((write, changes))
}

struct Applier<'a> {
    write: &'a Write,
    source: &'a Source,
    file: &'a File,
    changes: Vec<Change>,
}

impl Applier<'_> {
    /// Keeps the change, or puts the refusal on the item's line.
    fn note<T>(&mut self, item: &Spanned<T>, outcome: Result<Change>) -> Result<()> {
        self.changes.push(outcome.map_err(self.source.blame(item))?);
        Ok(())
    }

    async fn account(&self, name: &Spanned<Text<Name>>) -> Result<Account> {
        let found = accounts::find(self.write, name.get_ref().0.as_str()).await;
        let advise =
            |missing| Error::invalid(format!("{missing}; declare it under [[projects]] or [[departments]]"));
        found
            .map_err(|error| if let Error::NotFound(missing) = error { advise(missing) } else { error })
            .map_err(self.source.blame(name))
    }

    async fn people_and_clusters(&mut self) -> Result<()> {
        let (write, file) = (self.write, self.file);
        for person in &file.people {
            self.note(person, people::declare(write, person.get_ref().declaration()).await)?;
        }
        for admin in &file.centre.get_ref().admins {
            self.note(admin, people::make_admin(write, admin.get_ref().0.as_str()).await)?;
        }
        for cluster in &file.clusters {
            self.note(cluster, clusters::declare(write, cluster.get_ref().declaration()).await)?;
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
                return self.note(
                    card,
                    Err(Error::invalid("there is a card above for this cluster, currency and day")),
                );
            }
            self.note(card, rates::declare(write, &cluster, currency, from, wanted.rates()).await)?;
        }
        Ok(())
    }

    async fn departments_and_projects(&mut self) -> Result<()> {
        let (write, file) = (self.write, self.file);
        for department in &file.departments {
            let officers: Vec<Name> =
                department.get_ref().officers.iter().map(|name| name.0.clone()).collect();
            self.note(
                department,
                departments::declare(write, &department.get_ref().name.0, &officers).await,
            )?;
        }
        for department in &file.departments {
            if let Some(parent) = &department.get_ref().parent {
                self.note(
                    department,
                    departments::set_parent(write, &department.get_ref().name.0, &parent.0).await,
                )?;
            }
        }
        for project in &file.projects {
            let wanted = project.get_ref();
            self.note(project, projects::declare(write, wanted.declaration()).await)?;
            for (suffix, _) in [("hi", wanted.paid.is_some()), ("condo", wanted.condo.is_some())]
                .into_iter()
                .filter(|each| each.1)
            {
                let main = accounts::find(write, wanted.name.0.as_str()).await?;
                projects::high_priority_account(write, &main, suffix)
                    .await
                    .map_err(self.source.blame(project))?;
            }
        }
        for person in &file.people {
            let wanted = person.get_ref();
            if let Some(department) = values::given(&wanted.personal_account_in) {
                self.note(
                    person,
                    projects::declare(write, projects::Declaration::personal(&wanted.username.0, department))
                        .await,
                )?;
            }
        }
        for person in &file.people {
            if let Some(account) = &person.get_ref().default_account {
                let account = self.account(account).await?;
                self.note(
                    person,
                    people::set_default_account(write, person.get_ref().username.0.as_str(), &account).await,
                )?;
            }
        }
        Ok(())
    }
}

/// Two declarations of one thing would undo each other at every apply.
fn refuse_repeats(source: &Source, file: &File) -> Result<()> {
    source.refuse_repeats("person", &file.people, |person| &person.username.0)?;
    source.refuse_repeats("cluster", &file.clusters, |cluster| &cluster.name.0)?;
    source.refuse_repeats("department", &file.departments, |department| &department.name.0)?;
    source.refuse_repeats("project", &file.projects, |project| &project.name.0)?;
    source.refuse_repeats("allocation", &file.allocations, |allocation| &allocation.key.0)?;
    let mut queues = file.clusters.iter().map(|cluster| &cluster.get_ref().queues);
    queues.try_for_each(|queues| source.refuse_repeats("queue", queues, |queue| &queue.name.0))
}
