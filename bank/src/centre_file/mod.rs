//! Centre files: a centre's people, clusters, projects and grants, in TOML.

mod source;
mod syntax;

use bursar_domain::Name;
use toml::Spanned;

use crate::{Bank, Change, Error, Result, Write, accounts, centres, clusters, funding, people, projects};
pub use source::MOST_BYTES;
use source::Source;
use syntax::File;

/// Makes the centre agree with the file. Nothing lasts until the caller commits the write.
pub async fn apply(bank: &Bank, bytes: &[u8]) -> Result<(Write, Vec<Change>)> {
    let source = Source::decode(bytes)?;
    let file: File = source.parse()?;
    refuse_repeats(&source, &file)?;
    let centre = file.centre.get_ref();
    let declared = centres::declare(bank, centre.declaration()).await;
    let (write, change) = declared.map_err(source.blame(&file.centre))?;
    let mut changes = vec![change];
    for person in &file.people {
        changes.push(
            people::declare(&write, person.get_ref().declaration()).await.map_err(source.blame(person))?,
        );
    }
    for admin in &centre.admins {
        let made = people::make_admin(&write, admin.get_ref().0.as_str()).await;
        changes.push(made.map_err(undeclared("people")).map_err(source.blame(admin))?);
    }
    for cluster in &file.clusters {
        changes.push(
            clusters::declare(&write, cluster.get_ref().declaration())
                .await
                .map_err(source.blame(cluster))?,
        );
    }
    for project in &file.projects {
        changes.push(
            projects::declare(&write, project.get_ref().declaration())
                .await
                .map_err(source.blame(project))?,
        );
    }
    let find_account = async |name: &Spanned<syntax::Text<Name>>| {
        let found = accounts::find(&write, name.get_ref().0.as_str()).await;
        found.map_err(undeclared("projects")).map_err(source.blame(name))
    };
    for person in file.people.iter().map(Spanned::get_ref) {
        if let Some(account) = &person.default_account {
            changes.push(
                people::set_default_account(
                    &write,
                    person.username.0.as_str(),
                    &find_account(account).await?,
                )
                .await?,
            );
        }
    }
    for allocation in &file.allocations {
        let wanted = allocation.get_ref();
        let account = find_account(&wanted.account).await?;
        let currency =
            centres::currency(&write, wanted.currency.as_deref()).await.map_err(source.blame(allocation))?;
        let grant = funding::Grant {
            key: wanted.key.0.clone(),
            amount: source.number(&wanted.amount)?,
            currency,
            from: wanted.from.0,
            through: wanted.through.0,
        };
        changes.push(funding::grant(&write, &account, grant).await.map_err(source.blame(allocation))?);
    }
    changes.retain(|change| !change.is_empty());
    Ok((write, changes))
}

fn undeclared(table: &'static str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::NotFound(missing) => Error::invalid(format!("{missing}; declare it under [[{table}]]")),
        other => other,
    }
}

/// Two declarations of one thing would undo each other at every apply.
fn refuse_repeats(source: &Source, file: &File) -> Result<()> {
    source.refuse_repeats("person", &file.people, |person| &person.username.0)?;
    source.refuse_repeats("cluster", &file.clusters, |cluster| &cluster.name.0)?;
    source.refuse_repeats("project", &file.projects, |project| &project.name.0)?;
    source.refuse_repeats("allocation", &file.allocations, |allocation| &allocation.key.0)?;
    let mut queues = file.clusters.iter().map(|cluster| &cluster.get_ref().queues);
    queues.try_for_each(|queues| source.refuse_repeats("queue", queues, |queue| &queue.name.0))
}
