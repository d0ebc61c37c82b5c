//! Giving a project a quota, changing it from a day on, and correcting it.

use std::collections::HashSet;

use bursar_domain::access::Scope;
use bursar_domain::storage::Size;
use bursar_domain::{Name, Period, long_day, quoted};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::from_day;
use crate::books::storage::quotas::{self, Version};
use crate::books::storage::{owners, refuse_shared_directories};
use crate::directory::accounts::{self, Account};
use crate::directory::filesystems::{self, Filesystem};
use crate::store::entities::quota::{Column, Entity, Model};
use crate::store::entities::storage_directory;
use crate::{Change, Error, Read, Result, Write};

pub struct Quota {
    /// With no key, it changes the quota that the directory has, unless it is an increase.
    pub key: Option<Name>,
    /// By default it is the directory of the project's other quotas there, or else the one with the project's name.
    pub directory: Option<Name>,
    pub size: Size,
    pub from: Date,
    pub through: Option<Date>,
    pub is_increase: bool,
}

/// Gives a key its quota from a day on. `former` is the first day of a version that this one corrects.
#[use_case]
pub async fn set_quota(
    write: &Write,
    project: &Account,
    filesystem: &Filesystem,
    mut wanted: Quota,
    former: Option<(&str, Date)>,
) -> Result<()> {
    write.require_admin()?;
    let condition = sql!("AND account_id = ? AND filesystem_id = ?", project.id, filesystem.id);
    let own = quotas::select(write, condition).await?;
    let start = write.calendar().start_of(wanted.from);
    let key_of = |name: Option<&str>| filesystem.place().key_of(name.unwrap_or(&project.name));
    let (seen, has_key) = (
        seen(
            write,
            filesystem,
            own.iter().map(|own| key_of(own.row.directory.as_deref())).chain([key_of(None)]).collect(),
        )
        .await?,
        wanted.key.is_some(),
    );
    if wanted.directory.is_none() && former.is_none() && (has_key || !seen.contains(&key_of(None))) {
        let named =
            || own.iter().filter(|own| wanted.key.as_ref().is_none_or(|key| key.key() == own.row.name_key));
        let latest = named()
            .max_by_key(|own| (own.quota.period.contains(start), !own.row.is_increase, own.row.starts_at));
        wanted.directory = latest.and_then(|own| own.row.directory.as_deref()).map(str::parse).transpose()?;
    }
    if wanted.key.is_none() {
        let directory = key_of(wanted.directory.as_ref().map(Name::as_str));
        let is_same =
            |own: &&Version| !own.row.is_increase && key_of(own.row.directory.as_deref()) == directory;
        // A quota whose directory no snapshot has ever had was only waiting for the right name.
        let is_waiting = |own: &&Version| {
            !own.row.is_increase
                && own.quota.period.contains(start)
                && !seen.contains(&key_of(own.row.directory.as_deref()))
        };
        let same = own
            .iter()
            .filter(is_same)
            .max_by_key(|own| (own.quota.period.contains(start), own.row.starts_at))
            .or(own.iter().find(is_waiting));
        let is_repeat = |own: &&Version| {
            own.quota.is_increase
                && (own.quota.size, own.row.starts_at) == (wanted.size, start)
                && key_of(own.row.directory.as_deref()) == directory
        };
        let known = if wanted.is_increase { own.iter().find(is_repeat) } else { same };
        wanted.key = former
            .map(|(key, _)| key)
            .or(known.map(|own| own.row.name.as_str()))
            .map(str::parse)
            .transpose()?;
    }
    if let Some((key, day)) = former.filter(|(key, day)| {
        (Some(Name::key_of(key)), *day) != (wanted.key.as_ref().map(Name::key), wanted.from)
    }) {
        delete_version(write, project, key, day).await?;
    }
    let after = resumed(write, &own, &wanted).transpose()?.filter(|_| !has_key && former.is_none());
    for quota in [wanted].into_iter().chain(after) {
        store_quota(write, project, filesystem, quota).await?;
    }
    refuse_shared_directories(write).await
}

/// Returns those of some directories' keys that a snapshot has had.
async fn seen(read: &Read, filesystem: &Filesystem, keys: Vec<String>) -> Result<HashSet<String>> {
    use storage_directory::Column::{AliasKey, FilesystemId, NameKey};
    let mut all = HashSet::new();
    for column in [NameKey, AliasKey] {
        let rows = read
            .select::<storage_directory::Entity>()
            .where_eq(FilesystemId, filesystem.id)
            .where_in(column, keys.clone());
        all.extend(rows.values::<String>([column]).await?);
    }
    Ok(all)
}

/// A change that has a last day is temporary, so the quota that it interrupts goes on afterwards.
fn resumed(read: &Read, own: &[Version], wanted: &Quota) -> Option<Result<Quota>> {
    let (calendar, from, key) = (read.calendar(), wanted.through?.tomorrow().ok()?, wanted.key.clone()?);
    let interrupted = |own: &&Version| {
        own.row.name_key == key.key()
            && own.row.starts_at < calendar.start_of(wanted.from)
            && own.quota.period.contains(calendar.start_of(from))
    };
    let version @ Version { row, quota } = own.iter().find(interrupted)?;
    let (_, through) = version.entered_days(calendar);
    let directory = row.directory.as_deref().map(str::parse).transpose().map_err(Error::from);
    Some(directory.map(|directory| Quota {
        key: Some(key),
        directory,
        size: quota.size,
        from,
        through,
        is_increase: row.is_increase,
    }))
}

/// Adds an increase that was awarded, to the directory that the project has.
#[boxed]
pub(crate) async fn award(
    write: &Write,
    project: &Account,
    filesystem: &str,
    key: &str,
    size: Size,
    days: [Date; 2],
) -> Result<()> {
    let filesystem = filesystems::find(write, filesystem).await?;
    let own =
        quotas::select(write, sql!("AND account_id = ? AND filesystem_id = ?", project.id, filesystem.id))
            .await?;
    let start = write.calendar().start_of(days[0]);
    let largest = own.iter().max_by_key(|own| (own.quota.period.contains(start), own.row.bytes));
    let directory = largest.and_then(|own| own.row.directory.as_deref()).map(str::parse).transpose()?;
    let key = Some(unused_key(write, key).await?);
    let quota = Quota { key, directory, size, from: days[0], through: Some(days[1]), is_increase: true };
    store_quota(write, project, &filesystem, quota).await?;
    refuse_shared_directories(write).await
}

async fn unused_key(read: &Read, wanted: &str) -> Result<Name> {
    let wanted: String = wanted.chars().take(120).collect();
    let (mut key, mut number): (Name, _) = (wanted.parse()?, 1);
    while read.select::<Entity>().where_eq(Column::NameKey, key.key()).exists().await? {
        number += 1;
        key = format!("{wanted}-{number}").parse()?;
    }
    Ok(key)
}

/// Stores a quota just as it is given. The caller must call [`refuse_shared_directories`] after its last one.
#[boxed]
pub(crate) async fn store_quota(
    write: &Write,
    project: &Account,
    filesystem: &Filesystem,
    wanted: Quota,
) -> Result<()> {
    write.require_admin()?;
    project.require_main()?;
    let period = write
        .calendar()
        .range(Some(wanted.from), wanted.through)
        .map_err(|cause| Error::in_field("through", cause))?;
    let key = match wanted.key {
        Some(key) => key,
        None => unused_key(write, &format!("{}-{}", project.name, filesystem.name)).await?,
    };
    let versions = write.select::<Entity>().where_eq(Column::NameKey, key.key()).all().await?;
    if versions.iter().any(|own| (own.account_id, own.filesystem_id) != (project.id, filesystem.id)) {
        return Err(Error::in_field(
            "key",
            format!("the key {key} is that of another project's or file system's quota; choose another"),
        ));
    }
    let directory = wanted.directory.map(|name| name.to_string());
    let row = Model {
        centre_id: write.centre.id,
        name_key: key.key(),
        starts_at: period.start,
        ends_at: period.end,
        name: versions.first().map_or(key.to_string(), |own| own.name.clone()),
        account_id: project.id,
        filesystem_id: filesystem.id,
        directory_key: directory.as_deref().map(|name| filesystem.place().key_of(name)),
        directory,
        bytes: wanted.size.bytes,
        files: wanted.size.files,
        is_increase: wanted.is_increase,
    };
    if versions.contains(&row) {
        return Ok(());
    }
    let mut change = Change::to("quota", &row.name, versions.is_empty())
        .headed(format!("quota of {} on {}", project.name, filesystem.name));
    let (more, last) = (
        if row.is_increase { " more" } else { "" },
        wanted.through.map(|day| format!(" through {}", long_day(day))),
    );
    change.note(format!(
        "{}{more} for {} on {}{}{}",
        wanted.size,
        project.name,
        filesystem.name,
        from_day(write, row.starts_at),
        last.unwrap_or_default()
    ));
    row.directory.iter().for_each(|name| change.note(format!("directory {name}")));
    if let Some(key) = &row.directory_key
        && let Some(other) =
            accounts::named(write, key).await?.filter(|other| other.id != project.id && other.is_main())
        && owners(write, &Scope::Accounts([other.id].into()))
            .await?
            .values()
            .any(|own| !own.tenure_within(key, Period { start: row.starts_at, end: row.ends_at }).is_empty())
    {
        change.note(format!(
            "for these days the directory no longer counts for the project {}, whose name it has",
            other.name
        ));
    }
    write.record(change);
    write.save(row).await
}

/// Removes one version, as if it had never been entered.
#[use_case]
pub async fn remove_quota(write: &Write, project: &Account, key: &str, from: Date) -> Result<()> {
    write.require_admin()?;
    delete_version(write, project, key, from).await?;
    // The version before it may now last longer.
    refuse_shared_directories(write).await
}

async fn delete_version(write: &Write, project: &Account, key: &str, from: Date) -> Result<()> {
    let start = write.calendar().start_of(from);
    let own = write
        .delete::<Entity>()
        .where_eq(Column::NameKey, Name::key_of(key))
        .where_eq(Column::AccountId, project.id);
    if own.where_eq(Column::StartsAt, start).run().await? == 0 {
        return Err(Error::in_field(
            "from",
            format!("the project {} has no quota {} with this first day", project.name, quoted(key)),
        ));
    }
    let change = Change::event("quota", key, format!("what it gave{} is removed", from_day(write, start)));
    write.record(change.headed(format!("quota of {}", project.name)));
    Ok(())
}
