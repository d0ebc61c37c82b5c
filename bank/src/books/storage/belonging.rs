//! Which project a directory belongs to, at each time.
//!
//! It belongs to the project whose quota names it. At other times it belongs to the project whose name it has, or had, or
//! else to the last one whose quota named it.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::{AccountId, FilesystemId, Instant, Period};

use super::owners::Owner;
use super::quotas::Version;
use crate::store::entities::quota;
use crate::store::entities::storage_directory::Model as Directory;

/// Snapshots that are this close may be of one run of reports.
const RUN_SECONDS: i64 = 3_600;

/// The key of the name that a quota gives a directory, or `None` for the project's own name.
pub(super) type Label = Option<String>;

/// How a project comes by a directory. The later in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    EndedQuota,
    Name,
    /// The project has a quota for the directory of its own name.
    QuotaByName,
    Quota,
}

#[derive(Clone)]
struct Claim {
    ground: Ground,
    period: Period,
    account: AccountId,
    label: Label,
}

pub(super) struct Claims<'a> {
    owners: &'a HashMap<AccountId, Owner>,
    directories: &'a [Directory],
    namesakes: HashMap<&'a str, AccountId>,
    of_quotas: HashMap<(FilesystemId, &'a str), Vec<Claim>>,
}

impl<'a> Claims<'a> {
    pub(super) fn new(
        owners: &'a HashMap<AccountId, Owner>,
        directories: &'a [Directory],
        versions: &'a [Version],
    ) -> Self {
        let namesakes =
            owners.iter().flat_map(|(id, own)| own.keys.iter().map(|key| (key.as_str(), *id))).collect();
        let mut of_quotas = HashMap::<_, Vec<Claim>>::new();
        for Version { row, quota } in versions {
            let Some(owner) = owners.get(&row.account_id) else { continue };
            let label = label_of(owner, row);
            for key in if label.is_some() { row.directory_key.as_slice() } else { &owner.keys } {
                let is_named = row.directory_key.as_ref() == Some(key);
                of_quotas.entry((row.filesystem_id, key.as_str())).or_default().push(Claim {
                    ground: if is_named { Ground::Quota } else { Ground::QuotaByName },
                    period: quota.period,
                    account: row.account_id,
                    label: label.clone(),
                });
            }
        }
        Self { owners, directories, namesakes, of_quotas }
    }

    /// Lists the projects that a directory has belonged to, in order, each with its time.
    pub(super) fn holders(&self, directory: &Directory) -> Vec<(AccountId, Label, Period)> {
        let claims = self.on(directory);
        let changes = BTreeSet::from_iter(claims.iter().flat_map(|own| [own.period.start, own.period.end]));
        let mut all = Vec::<(AccountId, Label, Period)>::new();
        for period in Period::ALWAYS.cut_at(changes) {
            let current = claims.iter().filter(|own| own.period.contains(period.start));
            let Some(Claim { account, label, .. }) =
                current.max_by_key(|own| (own.ground, own.period.start, own.account, &own.label))
            else {
                continue;
            };
            match all.last_mut() {
                Some(last) if (&last.0, &last.1, last.2.end) == (account, label, period.start) => {
                    last.2.end = period.end;
                }
                _ => all.push((*account, label.clone(), period)),
            }
        }
        all
    }

    fn on(&self, directory: &Directory) -> Vec<Claim> {
        let by_name = keys_of(directory).find_map(|key| {
            let account = *self.namesakes.get(key)?;
            Some((key, Claim { ground: Ground::Name, period: Period::ALWAYS, account, label: None }))
        });
        let by_quota = keys_of(directory).flat_map(|key| {
            let own = self.of_quotas.get(&(directory.filesystem_id, key));
            own.into_iter().flatten().map(move |claim| (key, claim.clone()))
        });
        let mut all = Vec::new();
        for (key, claim) in by_quota.chain(by_name) {
            if claim.ground == Ground::Quota {
                let period = Period { start: claim.period.end, end: Instant::LATEST };
                all.extend([Claim { ground: Ground::EndedQuota, period, ..claim.clone() }, claim]);
            } else {
                let times = self.tenure(&self.owners[&claim.account], key, directory);
                let times = times.into_iter().filter_map(|own| own.overlap(claim.period));
                all.extend(times.map(|period| Claim { period, ..claim.clone() }));
            }
        }
        all
    }

    /// A directory that was there before a project took its name is the project's only while it has that name, so a
    /// rename bills nobody for a stranger's past.
    fn tenure(&self, owner: &Owner, key: &str, directory: &Directory) -> Vec<Period> {
        let times = owner.times_called(key);
        let is_old_self = |other: &Directory| {
            other.filesystem_id == directory.filesystem_id
                && comes_after(directory, other)
                && keys_of(other).any(|key| owner.keys.iter().any(|own| own == key))
        };
        let is_older = times.first().is_some_and(|first| directory.first_at < first.start);
        if is_older && !self.directories.iter().any(is_old_self) { times } else { vec![Period::ALWAYS] }
    }
}

/// Whether a directory first appeared after another had gone, and so may be that one by a new name.
pub(super) fn comes_after(new: &Directory, old: &Directory) -> bool {
    new.first_at > old.seen_at.plus_seconds(RUN_SECONDS)
}

pub(super) fn keys_of(directory: &Directory) -> impl Iterator<Item = &str> {
    [directory.name_key.as_str()].into_iter().chain(directory.alias_key.as_deref())
}

pub(super) fn label_of(owner: &Owner, quota: &quota::Model) -> Label {
    quota.directory_key.clone().filter(|key| !owner.keys.contains(key))
}
