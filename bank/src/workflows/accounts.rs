//! Renaming an account. Its old name stays as an alias, so that logs, scripts and links that use it keep working.

use bursar_domain::{Former, Instant, Name};
use bursar_macros::{boxed, use_case};

use crate::books::{funding, storage};
use crate::directory::accounts::{self, Account, UNASSIGNED};
use crate::directory::projects;
use crate::store::db::{from_json, to_json};
use crate::store::entities::{account, project};
use crate::{Change, Error, Result, Write};

/// Renames all the accounts of its project: `NAME-hi` follows `NAME`.
#[use_case]
pub async fn rename(write: &Write, account: &Account, name: &Name) -> Result<()> {
    write.require_admin()?;
    if Name::key_of(&account.name) == UNASSIGNED {
        return Err(Error::Conflict(format!("the account {UNASSIGNED} cannot be renamed")));
    }
    let accounts = accounts::with_siblings(write, account).await?;
    for each in &accounts {
        let suffix = each.suffix();
        let name: Name = format!("{name}{suffix}").parse()?;
        let is_alias = accounts::refuse_taken(write, each, &name, "new_name").await?;
        if name.as_str() != each.name {
            set_name(write, each, &name).await?;
            if name.key() != Name::key_of(&each.name) {
                accounts::insert_alias(write, each.id, &Name::key_of(&each.name)).await?;
                date_old_name(write, each, is_alias.then_some(&name)).await?;
            }
            write.record(Change::event("account", &each.name, format!("renamed to {name}")));
            storage::follow_new_name(write, each, name.as_str()).await?;
        }
    }
    Ok(())
}

/// Notes that a project's name ends today, because directories follow its names. `alias` is the new name, if it
/// already had that.
async fn date_old_name(write: &Write, account: &Account, alias: Option<&Name>) -> Result<()> {
    if !account.is_main() {
        return Ok(());
    }
    let row = projects::row_of(write, account).await?;
    let mut names: Former<String> = from_json(&row.former_names)?;
    if let Some(alias) =
        alias.filter(|alias| names.0.iter().all(|(name, _)| Name::key_of(name) != alias.key()))
    {
        names.0.insert(0, (alias.to_string(), Instant::EARLIEST));
    }
    let end = names.changes().fold(write.calendar().start_of(write.today()), Instant::max);
    names.0.push((account.name.clone(), end));
    write.save(project::Model { former_names: to_json(&names)?, ..row }).await
}

#[boxed]
pub(crate) async fn set_name(write: &Write, account: &Account, name: &Name) -> Result<()> {
    accounts::remove_alias(write, &name.key()).await?;
    write
        .update::<account::Entity>()
        .where_eq(account::Column::Id, account.id)
        .set(account::Column::Name, name.as_str())
        .set(account::Column::NameKey, name.key())
        .run()
        .await?;
    funding::rename_own_keys(write, account.id, name).await
}
