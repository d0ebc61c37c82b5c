//! Some projects' directories and quotas, matched with each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::storage::{Size, combined};
use bursar_domain::{AccountId, Calendar, FilesystemId, Instant, Period};
use bursar_macros::boxed;

use super::belonging::{Claims, Label, keys_of, labelled};
use super::owners::{Owner, owners};
use super::quotas::{self, Version};
use crate::directory::filesystems::{self, Filesystem};
use crate::store::db::Sql;
use crate::store::entities::storage_directory;
use crate::{Read, Result};

/// What one project has on one file system.
#[derive(Default)]
pub(super) struct Allotment {
    pub quotas: Vec<(Label, Version)>,
    /// Each has a directory's position in the estate, and a time for which it is the project's.
    pub directories: Vec<(Label, usize, Period)>,
}

pub(super) struct Estate {
    pub filesystems: Vec<Filesystem>,
    pub directories: Vec<storage_directory::Model>,
    owners: HashMap<AccountId, Owner>,
    /// Each account in scope has one on each file system.
    allotments: BTreeMap<(AccountId, FilesystemId), Allotment>,
    calendar: Calendar,
}

impl Estate {
    /// Loads the storage of some accounts. For the whole centre, it has the directories of no project too.
    #[boxed]
    pub(super) async fn load(read: &Read, scope: &Scope) -> Result<Self> {
        let (filesystems, calendar) = (filesystems::all(read).await?, read.calendar().clone());
        let mut estate = Self {
            filesystems,
            directories: Vec::new(),
            owners: HashMap::new(),
            allotments: BTreeMap::new(),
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
        estate.assign(&versions);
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

    fn assign(&mut self, versions: &[Version]) {
        self.directories.sort_by_key(|directory| directory.id);
        let versions =
            Vec::from_iter(versions.iter().flat_map(|own| labelled(&self.owners[&own.row.account_id], own)));
        let claims = Claims::new(&self.owners, &versions);
        for (position, directory) in self.directories.iter().enumerate() {
            for (account, label, period) in claims.holders(directory) {
                if let Some(allotment) = self.allotments.get_mut(&(account, directory.filesystem_id)) {
                    allotment.directories.push((label, position, period));
                }
            }
        }
        for (label, version) in versions {
            if let Some(allotment) =
                self.allotments.get_mut(&(version.row.account_id, version.row.filesystem_id))
            {
                allotment.quotas.push((label, version));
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
            Some(Occupant {
                account: *account,
                owner,
                filesystem,
                allotment,
                first_seen,
                began,
                estate: self,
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
    estate: &'a Estate,
}

impl<'a> Occupant<'a> {
    /// Lists its directories, each with a time for which it is the project's.
    pub(super) fn directories(
        &self,
    ) -> impl Iterator<Item = (&'a Label, &'a storage_directory::Model, Period)> + use<'a> {
        let rows = &self.estate.directories;
        self.allotment.directories.iter().map(|(label, position, period)| (label, &rows[*position], *period))
    }

    /// Whether a directory of the project's own name exists.
    fn has_own_directory(&self, at: Instant) -> bool {
        self.directories().any(|(label, row, period)| {
            let start = self.estate.calendar.start_of_day_at(row.first_at);
            label.is_none()
                && period.contains(at)
                && (start..row.deleted_at.unwrap_or(Instant::LATEST)).contains(&at)
        })
    }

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
        let leaves_it = |(label, own): &(Label, Version)| {
            own.quota.is_increase || (label.is_some() && self.has_own_directory(at))
        };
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
