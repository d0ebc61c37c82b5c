//! A directory can be only one project's at a time, whatever the projects are called.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Name, Period, long_day, quoted};
use bursar_macros::boxed;

use super::belonging::keys_of;
use super::estate::Estate;
use super::quotas::{self, Version};
use crate::directory::accounts::{self, Account};
use crate::{Change, Error, Read, Result, Write};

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

/// Checks a name that a project has just been given, and records from when a directory of that name is the project's.
#[boxed]
pub(crate) async fn follow_new_name(write: &Write, project: &Account, name: &str) -> Result<()> {
    let (estate, key) =
        (Estate::load(write, &Scope::Accounts([project.id].into())).await?, Name::key_of(name));
    for occupant in estate.occupants() {
        let directories = occupant.allotment.directories.iter();
        let held = directories.map(|(_, position, period)| (&estate.directories[*position], period.start));
        let named = held.filter(|(own, _)| keys_of(own).any(|own| own == key));
        if let Some(at) = named.map(|(own, start)| own.first_at.max(start)).min() {
            let (on, day) = (&occupant.filesystem.name, long_day(write.calendar().day_of(at)));
            let detail = format!("the directory {name} on {on} counts as this project's from {day}");
            write.record(Change::event("account", &project.name, detail));
        }
    }
    refuse_shared_directories(write).await.map_err(|error| Error::Conflict(error.to_string()))
}
