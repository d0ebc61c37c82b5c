//! Open XDMoD's reports may name a PI where others name a directory. Each such row goes to the project of its own day.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::storage::Reading;
use bursar_domain::{AccountId, Instant, Name};
use bursar_joblog::quotas::Entry;
use bursar_macros::boxed;

use super::intake::{Incoming, Intake};
use crate::books::storage::quotas::{self, Version};
use crate::books::storage::{Owner, owners};
use crate::store::db::Sql;
use crate::{Read, Result};

struct Project {
    owner: Owner,
    quotas: Vec<Version>,
}

impl Project {
    fn quota_at(&self, at: Instant) -> Option<&Version> {
        self.quotas
            .iter()
            .filter(|own| own.row.starts_at <= at)
            .max_by_key(|own| (own.quota.period.contains(at), own.row.bytes))
    }
}

/// Names the directory of the PI's only project at that time, or of the only one with a quota here.
fn directory_at(projects: &[Project], at: Instant) -> Option<&str> {
    let open = || projects.iter().filter(|own| !own.owner.is_closed_at(at));
    let with_quota = Vec::from_iter(open().filter(|own| own.quota_at(at).is_some()));
    let existing = Vec::from_iter(open().filter(|own| own.owner.life.start <= at));
    let only = [with_quota, existing, open().collect()]
        .into_iter()
        .find(|own| !own.is_empty())
        .filter(|own| own.len() == 1)?[0];
    Some(only.quota_at(at).and_then(|own| own.row.directory.as_deref()).unwrap_or(only.owner.name_at(at)))
}

impl Intake {
    #[boxed]
    pub(super) async fn resolve_pis(&mut self, read: &Read) -> Result<()> {
        let names = Vec::from_iter(
            self.directories.iter().filter(|(_, own)| own.entry.may_be_pi).map(|(name, _)| name.clone()),
        );
        if names.is_empty() {
            return Ok(());
        }
        let led = self.projects_of(read, &names).await?;
        for name in names {
            let Some(projects) = led.get(&Name::key_of(&name)) else { continue };
            // A name that Bursar knows means that project or directory, but one of the PI's own may have had another then.
            let key = self.filesystem.place().key_of(&name);
            let namesake = projects.iter().find(|own| own.owner.has_key(&key));
            if namesake.is_none() && self.known.contains(&key) {
                continue;
            }
            let Some(Incoming { entry, readings, .. }) = self.directories.swap_remove(&name) else {
                continue;
            };
            let mut by_directory = BTreeMap::<Option<&str>, Vec<Reading>>::new();
            for own in readings {
                let directory = namesake
                    .map(|project| project.owner.name_at(own.at))
                    .or_else(|| directory_at(projects, own.at));
                by_directory.entry(directory).or_default().push(own);
            }
            for (directory, readings) in by_directory {
                let (is_pis_total, directory) = (directory.is_some(), directory.unwrap_or(&name));
                let Some(Reading { at, bytes, files, .. }) =
                    readings.iter().max_by_key(|own| (own.at, own.bytes)).copied()
                else {
                    continue;
                };
                let users = if Some(at) == entry.at { entry.users.clone() } else { Vec::new() };
                let entry =
                    Entry { name: directory.to_owned(), at: Some(at), bytes, files, users, ..entry.clone() };
                self.put(
                    self.filesystem.place().relative(directory).to_owned(),
                    Incoming { entry, readings, is_pis_total },
                );
            }
        }
        Ok(())
    }

    async fn projects_of(&self, read: &Read, usernames: &[String]) -> Result<HashMap<String, Vec<Project>>> {
        let query = sql!(
            "SELECT u.name_key, a.id
             FROM people u JOIN members m ON m.centre_id = u.centre_id AND m.person_id = COALESCE(u.merged_into_id, u.id)
             JOIN projects p ON p.centre_id = m.centre_id AND p.id = m.project_id
             JOIN accounts a ON a.centre_id = p.centre_id AND a.project_id = p.id
             WHERE u.centre_id = ? AND u.name_key IN ? AND m.role = 'pi' AND NOT (p.is_personal OR a.is_high_priority)",
            read.centre.id, Sql::texts(usernames.iter().map(|name| Name::key_of(name)))
        );
        let rows: Vec<(String, AccountId)> = query.values(read.db()).await?;
        let owners = owners(read, &Scope::Accounts(rows.iter().map(|(_, id)| *id).collect())).await?;
        let (mut quotas, mut led) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for own in quotas::select(read, sql!("AND filesystem_id = ?", self.filesystem.id)).await? {
            quotas.entry(own.row.account_id).or_default().push(own);
        }
        for (pi, account) in rows {
            let (owner, quotas) =
                (owners[&account].clone(), quotas.get(&account).cloned().unwrap_or_default());
            led.entry(pi).or_default().push(Project { owner, quotas });
        }
        Ok(led)
    }
}
