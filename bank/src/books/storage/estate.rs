//! Which project each directory belongs to, and what each project's quota is.
//!
//! A directory belongs to the project whose quota names it. At other times it belongs to the project whose name it has,
//! or had, or else to the last one whose quota named it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::storage::{Size, combined};
use bursar_domain::{AccountId, Calendar, DirectoryId, FilesystemId, Instant, Period};
use bursar_macros::boxed;

use super::quotas::{self, Version};
use crate::directory::accounts;
use crate::directory::filesystems::{self, Filesystem};
use crate::store::db::{Sql, from_json};
use crate::store::entities::storage_directory;
use crate::{Read, Result};

/// Snapshots that are this close may be of one run of reports.
const RUN_SECONDS: i64 = 3_600;

/// The main account of a project, or a personal account.
pub(super) struct Owner {
    pub name: String,
    /// These are the keys of its name and of its former names.
    keys: Vec<String>,
    is_personal: bool,
    pub life: Period,
    /// It was closed for these times, and has been reopened.
    closures: Vec<Period>,
}

impl Owner {
    pub(super) fn is_closed_at(&self, at: Instant) -> bool {
        at >= self.life.end || self.closures.iter().any(|own| own.contains(at))
    }
}

/// The key of the name that a quota gives a directory, or `None` for the project's own name.
pub(super) type Label = Option<String>;

/// What one project has on one file system.
#[derive(Default)]
pub(super) struct Allotment {
    pub quotas: Vec<(Label, Version)>,
    /// Each has a directory's position in the estate, and a time for which it is the project's.
    pub directories: Vec<(Label, usize, Period)>,
}

pub(crate) struct Estate {
    pub(crate) filesystems: Vec<Filesystem>,
    pub(crate) directories: Vec<storage_directory::Model>,
    pub(super) owners: HashMap<AccountId, Owner>,
    /// Each account in scope has one on each file system.
    pub(super) allotments: BTreeMap<(AccountId, FilesystemId), Allotment>,
    /// Other directories have taken the place of these.
    pub(super) renamed: BTreeSet<DirectoryId>,
    calendar: Calendar,
}

impl Estate {
    /// Loads the storage of some accounts. For the whole centre, it has the directories of no project too.
    #[boxed]
    pub(crate) async fn load(read: &Read, scope: &Scope) -> Result<Self> {
        let (filesystems, calendar) = (filesystems::all(read).await?, read.calendar().clone());
        let mut estate = Self {
            filesystems,
            directories: Vec::new(),
            owners: HashMap::new(),
            allotments: BTreeMap::new(),
            renamed: BTreeSet::new(),
            calendar,
        };
        if estate.filesystems.is_empty() {
            return Ok(estate);
        }
        estate.owners = owners(read, scope).await?;
        for (account, filesystem) in
            estate.owners.keys().flat_map(|id| estate.filesystems.iter().map(move |own| (*id, own.id)))
        {
            estate.allotments.insert((account, filesystem), Allotment::default());
        }
        let mut versions = quotas::select(read, sql!("").within(scope, "account_id")).await?;
        if *scope == Scope::WholeCentre {
            estate.directories = read.select::<storage_directory::Entity>().all().await?;
        } else {
            versions = estate.load_surroundings(read, versions).await?;
        }
        estate.assign(versions);
        Ok(estate)
    }

    /// Finds the directories that may be the owners', and returns all the quotas that bear on them.
    async fn load_surroundings(&mut self, read: &Read, own: Vec<Version>) -> Result<Vec<Version>> {
        let named = own.iter().filter_map(|own| own.row.directory_key.clone());
        let (centre, keys) =
            (read.centre.id, Sql::texts(self.owners.values().flat_map(|own| own.keys.clone()).chain(named)));
        let query = "SELECT * FROM storage_directories WHERE centre_id = ? AND name_key IN ?
            UNION SELECT * FROM storage_directories WHERE centre_id = ? AND alias_key IN ?";
        self.directories = sql!(query, centre, keys.clone(), centre, keys).rows(read.db()).await?;
        let keys = Sql::texts(self.directories.iter().flat_map(keys_of).map(str::to_owned));
        let query = "SELECT id FROM accounts WHERE centre_id = ? AND name_key IN ?
            UNION SELECT account_id FROM account_aliases WHERE centre_id = ? AND name_key IN ?
            UNION SELECT account_id FROM quotas WHERE centre_id = ? AND directory_key IN ?";
        let rivals: Vec<AccountId> =
            sql!(query, centre, keys.clone(), centre, keys.clone(), centre, keys).values(read.db()).await?;
        let rivals = BTreeSet::from_iter(rivals.into_iter().filter(|id| !self.owners.contains_key(id)));
        if rivals.is_empty() {
            return Ok(own);
        }
        let rivals = Scope::Accounts(rivals);
        self.owners.extend(owners(read, &rivals).await?);
        Ok([own, quotas::select(read, sql!("").within(&rivals, "account_id")).await?].concat())
    }

    fn assign(&mut self, versions: Vec<Version>) {
        let namesakes: HashMap<&str, AccountId> =
            self.owners.iter().flat_map(|(id, own)| own.keys.iter().map(|key| (key.as_str(), *id))).collect();
        let mut claims = HashMap::<(FilesystemId, &str), Vec<Claim>>::new();
        for Version { row, quota } in &versions {
            let (Some(owner), label) = (self.owners.get(&row.account_id), label_of(&self.owners, row)) else {
                continue;
            };
            let keys = if label.is_some() { row.directory_key.as_slice() } else { &owner.keys };
            for key in keys {
                claims.entry((row.filesystem_id, key)).or_default().push((
                    quota.period,
                    row.account_id,
                    label.clone(),
                ));
            }
        }
        self.directories.sort_by_key(|directory| directory.id);
        for (position, directory) in self.directories.iter().enumerate() {
            let namesake = keys_of(directory).find_map(|key| namesakes.get(key).copied());
            let claimed =
                keys_of(directory).filter_map(|key| claims.get(&(directory.filesystem_id, key))).flatten();
            let mut holders = Vec::from_iter(
                claimed.clone().map(|(period, account, label)| (period.start, *account, label.clone())),
            );
            let is_unclaimed = |at: &Instant| {
                *at < Instant::LATEST && !claimed.clone().any(|(period, ..)| period.contains(*at))
            };
            let unclaimed = claimed
                .clone()
                .map(|(period, ..)| period.end)
                .filter(is_unclaimed)
                .chain([Instant::EARLIEST]);
            holders.extend(unclaimed.filter_map(|at| Some((at, namesake?, None))));
            holders.sort();
            let ends = Vec::from_iter(holders.iter().skip(1).map(|next| next.0).chain([Instant::LATEST]));
            for ((start, account, label), end) in holders.into_iter().zip(ends) {
                if let Some(allotment) = self.allotments.get_mut(&(account, directory.filesystem_id)) {
                    allotment.directories.push((label, position, Period { start, end }));
                }
            }
        }
        self.follow_renames();
        for version in versions {
            if let Some(allotment) =
                self.allotments.get_mut(&(version.row.account_id, version.row.filesystem_id))
            {
                allotment.quotas.push((label_of(&self.owners, &version.row), version));
            }
        }
    }

    /// A directory that first appears after another of the same project and label has gone is that one by a new name.
    fn follow_renames(&mut self) {
        for allotment in self.allotments.values_mut().filter(|own| own.directories.len() > 1) {
            let all = allotment.directories.clone();
            for (label, position, period) in &mut allotment.directories {
                let old = &self.directories[*position];
                let later = all
                    .iter()
                    .filter(|(own, ..)| own == label)
                    .map(|(_, other, _)| self.directories[*other].first_at);
                if let Some(at) = later.filter(|at| *at > old.seen_at.plus_seconds(RUN_SECONDS)).min() {
                    period.end = period.end.min(self.calendar.start_of_day_at(at)).max(period.start);
                    self.renamed.insert(old.id);
                }
            }
        }
    }

    /// Lists each project's storage on each file system.
    pub(super) fn occupants(&self) -> impl Iterator<Item = Occupant<'_>> {
        self.allotments.iter().filter_map(|((account, filesystem), allotment)| {
            let (owner, filesystem) =
                (&self.owners[account], self.filesystems.iter().find(|own| own.id == *filesystem)?);
            let seen = allotment
                .directories
                .iter()
                .map(|(_, position, own)| self.directories[*position].first_at.max(own.start));
            let first_seen = seen.min();
            let began = self
                .calendar
                .start_of_day_at(first_seen.map_or(owner.life.start, |at| at.min(owner.life.start)));
            let lifetime = |(_, position, _): &(Label, usize, Period)| {
                let row = &self.directories[*position];
                Period {
                    start: self.calendar.start_of_day_at(row.first_at),
                    end: row.deleted_at.unwrap_or(Instant::LATEST),
                }
            };
            let own_directory = allotment
                .directories
                .iter()
                .filter(|(label, ..)| label.is_none())
                .map(lifetime)
                .reduce(Period::hull);
            Some(Occupant {
                account: *account,
                owner,
                filesystem,
                allotment,
                first_seen,
                began,
                own_directory,
            })
        })
    }
}

pub(super) struct Occupant<'a> {
    pub account: AccountId,
    pub owner: &'a Owner,
    pub filesystem: &'a Filesystem,
    pub allotment: &'a Allotment,
    pub first_seen: Option<Instant>,
    /// The day on which the project was created or its directory was first seen, whichever is earlier.
    pub began: Instant,
    /// The time for which a directory of the project's own name exists.
    own_directory: Option<Period>,
}

impl Occupant<'_> {
    /// Closing a project ends its quotas.
    pub(super) fn current(&self, at: Instant) -> impl Iterator<Item = &(Label, Version)> {
        self.allotment
            .quotas
            .iter()
            .filter(move |(_, own)| own.quota.period.contains(at) && !self.owner.is_closed_at(at))
    }

    pub(super) fn default_at(&self, at: Instant) -> Option<Size> {
        let is_due = !self.owner.is_personal && at >= self.began && !self.owner.is_closed_at(at);
        // A quota for another directory leaves the default to the one that has the project's name.
        let has_own = self.own_directory.is_some_and(|own| own.contains(at));
        let leaves_it =
            |(label, own): &(Label, Version)| own.quota.is_increase || (has_own && label.is_some());
        self.filesystem.terms.default_at(at).filter(|_| is_due && self.current(at).all(leaves_it))
    }

    pub(super) fn quota_of(&self, label: &Label, gets_default: bool, at: Instant) -> Option<Size> {
        let own = self.current(at).filter(|(own, _)| own == label).map(|(_, own)| own.quota);
        combined(own, self.default_at(at).filter(|_| gets_default))
    }

    /// The quota of all the project's directories together.
    pub(super) fn quota_at(&self, at: Instant) -> Option<Size> {
        combined(self.current(at).map(|(_, own)| own.quota), self.default_at(at))
    }
}

fn keys_of(directory: &storage_directory::Model) -> impl Iterator<Item = &str> + Clone {
    [directory.name_key.as_str()].into_iter().chain(directory.alias_key.as_deref())
}

fn label_of(owners: &HashMap<AccountId, Owner>, quota: &crate::store::entities::quota::Model) -> Label {
    quota
        .directory_key
        .clone()
        .filter(|key| owners.get(&quota.account_id).is_none_or(|own| !own.keys.contains(key)))
}

async fn owners(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Owner>> {
    type Row = (AccountId, String, String, bool, bool, Option<Instant>, Option<Instant>, Option<String>);
    let query = "SELECT a.id, a.name, a.name_key, a.is_closed, p.is_personal, p.created_at, p.closed_at, p.closures FROM accounts a
        JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id WHERE a.centre_id = ? AND NOT a.is_high_priority";
    let rows: Vec<Row> = sql!(query, read.centre.id).within(scope, "a.id").values(read.db()).await?;
    let mut aliases = accounts::aliases(read, scope).await?;
    let owner = |(id, name, key, is_closed, is_personal, created_at, closed_at, closures): Row| {
        let keys = [key].into_iter().chain(aliases.remove(&id).unwrap_or_default()).collect();
        let end = if is_closed { closed_at.unwrap_or(Instant::EARLIEST) } else { Instant::LATEST };
        let (life, closures) = (
            Period { start: created_at.unwrap_or(Instant::EARLIEST), end },
            closures.as_deref().map(from_json).transpose()?,
        );
        Ok((id, Owner { name, keys, is_personal, life, closures: closures.unwrap_or_default() }))
    };
    rows.into_iter().map(owner).collect()
}

/// For this time, a quota of this project names a directory.
type Claim = (Period, AccountId, Label);
