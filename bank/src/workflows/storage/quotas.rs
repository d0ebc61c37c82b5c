//! Giving a project a quota, changing it from a day on, and correcting it.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::storage::Size;
use bursar_domain::{AccountId, Name, Period, long_day, quoted};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::from_day;
use crate::books::storage::quotas::{self, Version};
use crate::directory::accounts::{self, Account};
use crate::directory::filesystems::{self, Filesystem};
use crate::store::entities::quota::{Column, Entity, Model};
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
    if wanted.directory.is_none() && former.is_none() {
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
        let same = own
            .iter()
            .filter(is_same)
            .max_by_key(|own| (own.quota.period.contains(start), own.row.starts_at));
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
    store_quota(write, project, filesystem, wanted).await?;
    refuse_shared_directories(write).await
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
    write.record(change);
    write.save(row).await
}

/// Refuses if two projects have a quota for one directory on the same day, as its use would then be billed to only one.
#[boxed]
pub(crate) async fn refuse_shared_directories(read: &Read) -> Result<()> {
    let shared = "AND account_id IN (
        WITH named AS (
            SELECT account_id, filesystem_id, directory_key AS name_key FROM quotas WHERE centre_id = ? AND directory_key IS NOT NULL
            UNION SELECT q.account_id, q.filesystem_id, a.name_key FROM quotas q
                JOIN accounts a ON a.centre_id = q.centre_id AND a.id = q.account_id WHERE q.centre_id = ? AND q.directory_key IS NULL
            UNION SELECT q.account_id, q.filesystem_id, a.name_key FROM quotas q
                JOIN account_aliases a ON a.centre_id = q.centre_id AND a.account_id = q.account_id WHERE q.centre_id = ? AND q.directory_key IS NULL)
        SELECT account_id FROM named WHERE name_key IN (SELECT name_key FROM named GROUP BY filesystem_id, name_key HAVING COUNT(*) > 1))";
    let versions = quotas::select(read, sql!(shared, read.centre.id, read.centre.id, read.centre.id)).await?;
    let scope = Scope::Accounts(versions.iter().map(|own| own.row.account_id).collect());
    let names: HashMap<AccountId, String> =
        accounts::within(read, &scope).await?.into_iter().map(|own| (own.id, own.name)).collect();
    let (aliases, mut claims) =
        (accounts::aliases(read, &scope).await?, HashMap::<_, Vec<(AccountId, Period)>>::new());
    for Version { row, quota } in &versions {
        let own = || {
            [Name::key_of(&names[&row.account_id])]
                .into_iter()
                .chain(aliases.get(&row.account_id).cloned().unwrap_or_default())
        };
        for key in row.directory_key.clone().map_or_else(|| own().collect(), |key| vec![key]) {
            let others = claims.entry((row.filesystem_id, key.clone())).or_default();
            let rival = |(other, period): &(AccountId, Period)| {
                Some((*other, period.overlap(quota.period)?)).filter(|_| *other != row.account_id)
            };
            if let Some((other, both)) = others.iter().find_map(rival) {
                return Err(Error::in_field(
                    "directory",
                    format!(
                        "the projects {} and {} would both have a quota for the directory {} on {}; end one before the other begins",
                        names[&other],
                        names[&row.account_id],
                        quoted(&key),
                        long_day(read.calendar().day_of(both.start))
                    ),
                ));
            }
            others.push((row.account_id, quota.period));
        }
    }
    Ok(())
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
