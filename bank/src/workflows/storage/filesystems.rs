//! Adding, changing and removing a file system.

use bursar_domain::storage::{Bytes, Counted, System, Terms};
use bursar_domain::{FilesystemId, Name, Title, counted, signed};
use bursar_macros::use_case;
use sea_orm::EntityName;

use crate::directory::currencies;
use crate::directory::filesystems::{self, Filesystem};
use crate::store::entities::{
    credential, filesystem, invoiced_charge, locked_storage, quota, storage_day, storage_directory,
    storage_month,
};
use crate::workflows::billing;
use crate::{Change, Error, Result, Write};

/// A field that is `None` stays as it is, and `Some(None)` clears it.
#[derive(Default)]
pub struct Declaration {
    pub system: Option<Option<System>>,
    pub path: Option<Option<Title>>,
    pub counts: Option<Option<Counted>>,
    pub capacity: Option<Option<Bytes>>,
    pub hard_limit_percent: Option<i32>,
    pub silent_days: Option<i32>,
    pub takes_requests: Option<bool>,
}

#[use_case]
pub async fn declare(write: &Write, name: &Name, wanted: Declaration) -> Result<Filesystem> {
    write.require_admin()?;
    let (mut own, is_new) = match filesystems::find(write, name.as_str()).await {
        Err(Error::NotFound(_)) => (named(write, name).await?, true),
        found => (found?, false),
    };
    let (mut change, mut terms, old_path) =
        (Change::to("file system", &own.name, is_new), own.terms.clone(), own.terms.path.clone());

    change.edit(&mut terms.system, wanted.system, "type", ToString::to_string);
    change.edit(&mut terms.path, wanted.path.map(|path| Some(path?.to_string())), "path", String::clone);
    change.set(&mut terms.counts, wanted.counts, |kind| {
        format!("counts {}", kind.map_or("whatever its reports have", Counted::in_words))
    });
    change.edit(&mut terms.capacity, wanted.capacity, "capacity", ToString::to_string);
    change.set(&mut terms.hard_limit_percent, wanted.hard_limit_percent, |percent| {
        format!("hard limits {percent}% above the quota")
    });
    change.set(&mut terms.silent_days, wanted.silent_days, |days| match days {
        0 => "no alert when snapshots stop".into(),
        days => format!("alert after {} with no snapshot", counted((*days).into(), "day")),
    });
    change.switch(
        &mut terms.takes_requests,
        wanted.takes_requests,
        "PIs can ask for space",
        "PIs cannot ask for space",
    );
    if terms.system == Some(System::Lustre) && !terms.path.as_ref().is_some_and(|path| path.starts_with('/'))
    {
        return Err(Error::in_field(
            "path",
            "Lustre's commands need the mount point; give one like /lustre/work",
        ));
    } else if terms.system == Some(System::Zfs)
        && terms.path.as_ref().is_none_or(|path| path.starts_with('/'))
    {
        return Err(Error::in_field(
            "path",
            "ZFS's commands need the dataset above the projects'; give one like tank/work",
        ));
    } else if terms.system == Some(System::Gpfs)
        && terms.path.as_ref().is_some_and(|path| path.trim_start_matches("/dev/").contains('/'))
    {
        return Err(Error::in_field(
            "path",
            "GPFS's commands need the device; give one like gpfs0, or none if it has the file system's name",
        ));
    }
    own.terms = terms;
    own.save(write).await?;
    if own.terms.path != old_path {
        match_again(write, &own).await?;
    }
    write.record(change);
    Ok(own)
}

/// A file system's name is its item on invoices, so it must not be that of any other item.
async fn named(write: &Write, name: &Name) -> Result<Filesystem> {
    if !Name::is_plain(name.as_str()) {
        return Err(Error::in_field(
            "filesystem",
            "a file system's name can have only letters, digits and _.@-",
        ));
    } else if billing::is_other_item(&name.key())
        || currencies::currency(write, Some(name.as_str())).await.is_ok()
    {
        return Err(Error::in_field(
            "filesystem",
            format!("invoices use the name {name} for something else; choose another"),
        ));
    }
    let id = FilesystemId(write.next_id::<filesystem::Entity>().await?);
    Ok(Filesystem { id, name: name.to_string(), terms: Terms::default() })
}

/// Names are matched below the file system's path, so another path gives them other keys.
async fn match_again(write: &Write, own: &Filesystem) -> Result<()> {
    let key = |name: &Option<String>| name.as_deref().map(|name| own.place().key_of(name));
    let quotas = write.select::<quota::Entity>().where_eq(quota::Column::FilesystemId, own.id).all().await?;
    write
        .save_all(quotas.into_iter().map(|row| quota::Model { directory_key: key(&row.directory), ..row }))
        .await?;
    let rows = write
        .select::<storage_directory::Entity>()
        .where_eq(storage_directory::Column::FilesystemId, own.id)
        .all()
        .await?;
    let rekeyed = |row: storage_directory::Model| storage_directory::Model {
        name_key: own.place().key_of(&row.name),
        alias_key: key(&row.alias),
        ..row
    };
    write.save_all(rows.into_iter().map(rekeyed)).await
}

/// Removes a file system from Bursar with its quotas, snapshots and tokens, unless it has been billed for.
#[use_case]
pub async fn remove(write: &Write, own: &Filesystem) -> Result<()> {
    write.require_admin()?;
    if write
        .select::<invoiced_charge::Entity>()
        .where_eq(invoiced_charge::Column::Item, &own.name)
        .exists()
        .await?
        || write
            .select::<locked_storage::Entity>()
            .where_eq(locked_storage::Column::Item, &own.name)
            .exists()
            .await?
    {
        return Err(Error::Conflict(format!(
            "the file system {} cannot be removed, because invoices or locked books have charges for it. To retire it, \
             add a price that bills nothing, and end its quotas",
            own.name
        )));
    }
    let directories =
        write.select::<storage_directory::Entity>().where_eq(storage_directory::Column::FilesystemId, own.id);
    let ids: Vec<i64> = directories.values([storage_directory::Column::Id]).await?;
    write.delete::<storage_month::Entity>().where_in(storage_month::Column::DirectoryId, ids).run().await?;
    let mut change = Change::event("file system", &own.name, "removed");
    for (table, noun) in [
        (quota::Entity.table_name(), Some("quota")),
        (storage_day::Entity.table_name(), Some("daily snapshot")),
        (storage_directory::Entity.table_name(), None),
        (credential::Entity.table_name(), Some("token")),
    ] {
        let delete = sql!(
            format!("DELETE FROM {table} WHERE centre_id = ? AND filesystem_id = ?"),
            write.centre.id,
            own.id
        );
        let count = signed(delete.run(write.db()).await?.try_into().unwrap_or_default());
        noun.iter()
            .filter(|_| count > 0)
            .for_each(|noun| change.note(format!("{} removed", counted(count, noun))));
    }
    write.record(change);
    write.delete::<filesystem::Entity>().where_eq(filesystem::Column::Id, own.id).run().await.map(drop)
}
