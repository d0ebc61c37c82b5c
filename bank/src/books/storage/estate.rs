//! Which project each directory belongs to, and what each project's quota is.
//!
//! A directory belongs to the project whose name it has, or had, until a quota of another project names it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::storage::{Size, combined};
use bursar_domain::{AccountId, Calendar, FilesystemId, Instant, Period};
use bursar_macros::boxed;

use super::quotas::{self, Version};
use crate::directory::accounts;
use crate::directory::filesystems::{self, Filesystem};
use crate::store::db::Sql;
use crate::store::entities::storage_directory;
use crate::{Read, Result};

/// The main account of a project, or a personal account.
pub(super) struct Owner {
    pub name: String,
    /// These are the keys of its name and of its former names.
    keys: Vec<String>,
    is_personal: bool,
    pub life: Period,
}

/// The key of the name that a quota gives a directory, or `None` for the project's own name.
pub(super) type Label = Option<String>;

/// What one project has on one file system.
#[derive(Default)]
pub(super) struct Tenancy {
    pub quotas: Vec<(Label, Version)>,
    /// Each has a directory's position in the estate, and a time for which it is the project's.
    pub directories: Vec<(Label, usize, Period)>,
}

pub(crate) struct Estate {
    pub(crate) filesystems: Vec<Filesystem>,
    pub(crate) directories: Vec<storage_directory::Model>,
    pub(super) owners: HashMap<AccountId, Owner>,
    /// Each account in scope has one on each file system.
    pub(super) tenancies: BTreeMap<(AccountId, FilesystemId), Tenancy>,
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
            tenancies: BTreeMap::new(),
            calendar,
        };
        if estate.filesystems.is_empty() {
            return Ok(estate);
        }
        estate.owners = owners(read, scope).await?;
        for (account, filesystem) in
            estate.owners.keys().flat_map(|id| estate.filesystems.iter().map(move |own| (*id, own.id)))
        {
            estate.tenancies.insert((account, filesystem), Tenancy::default());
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
        for Version { row, .. } in &versions {
            let (Some(owner), label) = (self.owners.get(&row.account_id), label_of(&self.owners, row)) else {
                continue;
            };
            let keys = if label.is_some() { row.directory_key.as_slice() } else { &owner.keys };
            for key in keys {
                claims.entry((row.filesystem_id, key)).or_default().push((
                    row.starts_at,
                    row.account_id,
                    label.clone(),
                ));
            }
        }
        self.directories.sort_by_key(|directory| directory.id);
        for (position, directory) in self.directories.iter().enumerate() {
            let namesake =
                keys_of(directory).find_map(|key| Some((Instant::EARLIEST, *namesakes.get(key)?, None)));
            let claimed =
                keys_of(directory).filter_map(|key| claims.get(&(directory.filesystem_id, key))).flatten();
            let mut holders = Vec::from_iter(namesake.into_iter().chain(claimed.cloned()));
            holders.sort();
            let ends = Vec::from_iter(holders.iter().skip(1).map(|next| next.0).chain([Instant::LATEST]));
            for ((start, account, label), end) in holders.into_iter().zip(ends) {
                if let Some(tenancy) = self.tenancies.get_mut(&(account, directory.filesystem_id)) {
                    tenancy.directories.push((label, position, Period { start, end }));
                }
            }
        }
        for version in versions {
            if let Some(tenancy) =
                self.tenancies.get_mut(&(version.row.account_id, version.row.filesystem_id))
            {
                tenancy.quotas.push((label_of(&self.owners, &version.row), version));
            }
        }
    }

    /// Lists each project's storage on each file system.
    pub(super) fn tenants(&self) -> impl Iterator<Item = Tenant<'_>> {
        self.tenancies.iter().filter_map(|((account, filesystem), tenancy)| {
            let (owner, filesystem) =
                (&self.owners[account], self.filesystems.iter().find(|own| own.id == *filesystem)?);
            let seen = tenancy
                .directories
                .iter()
                .map(|(_, position, own)| self.directories[*position].first_at.max(own.start));
            let first_seen = seen.min();
            let began = self
                .calendar
                .start_of_day_at(first_seen.map_or(owner.life.start, |at| at.min(owner.life.start)));
            Some(Tenant { account: *account, owner, filesystem, tenancy, first_seen, began })
        })
    }
}

pub(super) struct Tenant<'a> {
    pub account: AccountId,
    pub owner: &'a Owner,
    pub filesystem: &'a Filesystem,
    pub tenancy: &'a Tenancy,
    pub first_seen: Option<Instant>,
    /// The day on which the project was created or its directory was first seen, whichever is earlier.
    pub began: Instant,
}

impl Tenant<'_> {
    /// Closing a project ends its quotas.
    pub(super) fn current(&self, at: Instant) -> impl Iterator<Item = &(Label, Version)> {
        self.tenancy
            .quotas
            .iter()
            .filter(move |(_, own)| own.quota.period.contains(at) && at < self.owner.life.end)
    }

    pub(super) fn default_at(&self, at: Instant) -> Option<Size> {
        let is_due = !self.owner.is_personal && (self.began..self.owner.life.end).contains(&at);
        self.filesystem
            .terms
            .default_at(at)
            .filter(|_| is_due && self.current(at).all(|(_, own)| own.quota.is_increase))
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

fn keys_of(directory: &storage_directory::Model) -> impl Iterator<Item = &str> {
    [directory.name_key.as_str()].into_iter().chain(directory.alias_key.as_deref())
}

fn label_of(owners: &HashMap<AccountId, Owner>, quota: &crate::store::entities::quota::Model) -> Label {
    quota
        .directory_key
        .clone()
        .filter(|key| owners.get(&quota.account_id).is_none_or(|own| !own.keys.contains(key)))
}

async fn owners(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Owner>> {
    type Row = (AccountId, String, String, bool, bool, Option<Instant>, Option<Instant>);
    let query = "SELECT a.id, a.name, a.name_key, a.is_closed, p.is_personal, p.created_at, p.closed_at FROM accounts a
        JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id WHERE a.centre_id = ? AND NOT a.is_high_priority";
    let rows: Vec<Row> = sql!(query, read.centre.id).within(scope, "a.id").values(read.db()).await?;
    let mut aliases = accounts::aliases(read, scope).await?;
    let owner = |(id, name, key, is_closed, is_personal, created_at, closed_at): Row| {
        let keys = [key].into_iter().chain(aliases.remove(&id).unwrap_or_default()).collect();
        let end = if is_closed { closed_at.unwrap_or(Instant::EARLIEST) } else { Instant::LATEST };
        (
            id,
            Owner {
                name,
                keys,
                is_personal,
                life: Period { start: created_at.unwrap_or(Instant::EARLIEST), end },
            },
        )
    };
    Ok(rows.into_iter().map(owner).collect())
}

/// From this instant, a quota of this project names a directory.
type Claim = (Instant, AccountId, Label);
