//! A directory can be only one project's at a time, whatever the projects are called.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Name, Period, long_day, quoted};
use bursar_macros::boxed;

use super::belonging::keys_of;
use super::estate::Estate;
use super::owners::owners;
use super::quotas::{self, Version};
use crate::directory::accounts::Account;
use crate::store::entities::storage_directory::Model as Directory;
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
    let (owners, mut claims) = (owners(read, &scope).await?, HashMap::<_, Vec<(AccountId, Period)>>::new());
    for Version { row, quota } in &versions {
        let owner = &owners[&row.account_id];
        let by_name = owner
            .keys
            .iter()
            .flat_map(|key| owner.tenure_within(key, quota.period).into_iter().map(move |own| (key, own)));
        for (key, own) in
            row.directory_key.as_ref().map_or_else(|| by_name.collect(), |key| vec![(key, quota.period)])
        {
            let others = claims.entry((row.filesystem_id, key)).or_default();
            let rival = |(other, period): &(AccountId, Period)| {
                Some((*other, period.overlap(own)?)).filter(|_| *other != row.account_id)
            };
            if let Some((other, both)) = others.iter().find_map(rival) {
                return Err(Error::in_field(
                    "directory",
                    format!(
                        "the projects {} and {} would both have a quota for the directory {} on {}; end one before the other begins",
                        owners[&other].name,
                        owner.name,
                        quoted(key),
                        long_day(read.calendar().day_of(both.start))
                    ),
                ));
            }
            others.push((row.account_id, own));
        }
    }
    Ok(())
}

/// Checks a name that a project has just been given, and records which directories it gains and loses by it.
#[boxed]
pub(crate) async fn follow_new_name(write: &Write, project: &Account, name: &str) -> Result<()> {
    let (estate, key) =
        (Estate::load(write, &Scope::Accounts([project.id].into())).await?, Name::key_of(name));
    let today = write.calendar().start_of(write.today());
    for occupant in estate.occupants() {
        let on = &occupant.filesystem.name;
        let is_kept = |row: &Directory| {
            occupant.directories().any(|(_, own, period)| own.id == row.id && period.contains(today))
        };
        for (_, row, _) in occupant
            .directories()
            .filter(|(label, row, period)| label.is_none() && period.end == today && !is_kept(row))
        {
            let detail = format!("the directory {} on {on} no longer counts as this project's", row.name);
            write.record(Change::event("account", &project.name, detail));
        }
        let named = occupant
            .directories()
            .filter(|(_, own, period)| period.contains(write.now) && keys_of(own).any(|own| own == key));
        if let Some(at) = named.map(|(_, own, period)| own.first_at.max(period.start)).min() {
            let day = long_day(write.calendar().day_of(at));
            let detail = format!("the directory {name} on {on} counts as this project's from {day}");
            write.record(Change::event("account", &project.name, detail));
        }
    }
    refuse_shared_directories(write).await.map_err(|error| Error::Conflict(error.to_string()))
}
