//! Taking a person's names out of directories and quotas. Each keeps its project.

use bursar_domain::storage::UserUse;
use bursar_domain::{AccountId, Name};

use super::scrub::Scrubber;
use crate::directory::people::Pseudonyms;
use crate::store::db::{from_json, to_json};
use crate::store::entities::{quota, storage_directory, storage_summary};
use crate::{Result, Write};

/// Their names must have been erased already.
pub(super) async fn forget(write: &Write, own_accounts: &[AccountId], scrubber: &Scrubber) -> Result<()> {
    let pseudonyms = Pseudonyms::load(write).await?;
    for old in write.select::<storage_directory::Entity>().all().await? {
        let mut row = old.clone();
        if let Some(name) = pseudonyms.in_place_of(write, &row.name_key).await? {
            (row.name, row.name_key) = (name.to_string(), name.key());
        }
        if let Some(name) =
            pseudonyms.in_place_of(write, row.alias_key.as_deref().unwrap_or_default()).await?
        {
            (row.alias, row.alias_key) = (Some(name.to_string()), Some(name.key()));
        }
        if let Some(text) = &mut row.users {
            let mut users: Vec<UserUse> = from_json(text)?;
            users.iter_mut().for_each(|own| own.username = scrubber.clean_as(&own.username, true));
            *text = to_json(&users)?;
        }
        if row != old {
            write.save(row).await?;
        }
    }
    for old in write.select::<quota::Entity>().all().await? {
        let mut row = old.clone();
        if let Some(name) =
            pseudonyms.in_place_of(write, row.directory_key.as_deref().unwrap_or_default()).await?
        {
            (row.directory, row.directory_key) = (Some(name.to_string()), Some(name.key()));
        }
        if own_accounts.contains(&row.account_id) {
            row.name = scrubber.clean_as(&row.name, true);
            row.name_key = Name::key_of(&row.name);
        }
        if row != old {
            let own = write.delete::<quota::Entity>().where_eq(quota::Column::NameKey, old.name_key);
            own.where_eq(quota::Column::StartsAt, old.starts_at).run().await?;
            write.insert(row).await?;
        }
    }
    write.delete::<storage_summary::Entity>().run().await.map(drop)
}
