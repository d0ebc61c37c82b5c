//! Which project a directory belongs to, at each time.
//!
//! It belongs to the project whose quota names it. At other times it belongs to the project whose name it has, or had, or
//! else to the last one whose quota named it.

use std::collections::HashMap;

use bursar_domain::storage::Quota;
use bursar_domain::{AccountId, FilesystemId, Instant, Period};

use super::owners::Owner;
use super::quotas::Version;
use crate::store::entities::storage_directory::Model as Directory;

/// The key of the name that a quota gives a directory, or `None` for the project's own name.
pub(super) type Label = Option<String>;

/// How a project comes by a directory. The later in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    EndedQuota,
    /// The project has the directory's second name, such as its number or path.
    OtherName,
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
    namesakes: HashMap<&'a str, (AccountId, &'a Owner)>,
    of_quotas: HashMap<(FilesystemId, &'a str), Vec<Claim>>,
}

impl<'a> Claims<'a> {
    pub(super) fn new(owners: &'a HashMap<AccountId, Owner>, versions: &'a [(Label, Version)]) -> Self {
        let namesakes = owners
            .iter()
            .flat_map(|(id, own)| own.keys.iter().map(move |key| (key.as_str(), (*id, own))))
            .collect();
        let mut of_quotas = HashMap::<_, Vec<Claim>>::new();
        for (label, Version { row, quota }) in versions {
            let owner = &owners[&row.account_id];
            for key in if label.is_some() { row.directory_key.as_slice() } else { &owner.keys } {
                let claim =
                    |ground, period| Claim { ground, period, account: row.account_id, label: label.clone() };
                let all = of_quotas.entry((row.filesystem_id, key.as_str())).or_default();
                if row.directory_key.as_ref() == Some(key) {
                    let after = Period { start: quota.period.end, end: Instant::LATEST };
                    all.extend([claim(Ground::Quota, quota.period), claim(Ground::EndedQuota, after)]);
                } else {
                    let times = owner.tenure_within(key, quota.period).into_iter();
                    all.extend(times.map(|period| claim(Ground::QuotaByName, period)));
                }
            }
        }
        Self { namesakes, of_quotas }
    }

    /// Lists the projects that a directory has belonged to, in order, each with its time.
    pub(super) fn holders(&self, directory: &Directory) -> Vec<(AccountId, Label, Period)> {
        let claims = self.of_directory(directory);
        let changes = claims.iter().flat_map(|own| [own.period.start, own.period.end]);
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

    fn of_directory(&self, directory: &Directory) -> Vec<Claim> {
        let mut all = Vec::new();
        for (key, ground) in keys_of(directory).zip([Ground::Name, Ground::OtherName]) {
            all.extend(self.of_quotas.get(&(directory.filesystem_id, key)).into_iter().flatten().cloned());
            if let Some((account, owner)) = self.namesakes.get(key) {
                let claim = |period| Claim { ground, period, account: *account, label: None };
                // A PI's row may have been filed under a name earlier on the day on which the project gave it up.
                let grace = if directory.is_pis_total { Instant::DAY_SECONDS } else { 0 };
                let longer = |own: Period| Period { end: own.end.plus_seconds(grace), ..own };
                all.extend(owner.tenure(key).into_iter().map(longer).map(claim));
            }
        }
        all
    }
}

pub(super) fn keys_of(directory: &Directory) -> impl Iterator<Item = &str> {
    [directory.name_key.as_str()].into_iter().chain(directory.alias_key.as_deref())
}

/// Labels a quota. It is cut where the directory that it names begins or ceases to be one of the project's own names.
pub(super) fn labelled(owner: &Owner, version: &Version) -> Vec<(Label, Version)> {
    let key = &version.row.directory_key;
    let times = key.iter().filter(|key| owner.has_key(key)).flat_map(|key| owner.tenure(key));
    let times = Vec::from_iter(times);
    let piece = |period: Period| {
        let label = key.clone().filter(|_| !times.iter().any(|own| own.contains(period.start)));
        (label, Version { quota: Quota { period, ..version.quota }, row: version.row.clone() })
    };
    version
        .quota
        .period
        .cut_at(times.iter().flat_map(|own| [own.start, own.end]))
        .into_iter()
        .map(piece)
        .collect()
}
