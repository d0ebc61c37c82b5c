//! The projects that can have storage: what each has been called, and when it was open.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Former, Instant, Name, Period};
use bursar_macros::boxed;

use crate::directory::accounts;
use crate::store::db::from_json;
use crate::{Read, Result};

/// The main account of a project, or a personal account.
#[derive(Clone)]
pub(crate) struct Owner {
    pub name: String,
    /// These are the keys of its name and then of its aliases.
    pub(super) keys: Vec<String>,
    /// Two can end at one instant, after two renames in a day. A name that ends at the earliest instant was an alias
    /// before a rename made it the project's name, and counts at all times as it did then.
    pub former_names: Former<String>,
    pub is_personal: bool,
    pub life: Period,
    /// It was closed for these times, and has been reopened.
    pub closures: Vec<Period>,
}

impl Owner {
    pub(crate) fn is_closed_at(&self, at: Instant) -> bool {
        at >= self.life.end || self.closures.iter().any(|own| own.contains(at))
    }

    /// Lists the times for which one of its keys is its own. A name is that from the day on which the project takes it, so
    /// that a rename changes no past bill, and until it goes back to an earlier name. Any other alias always is.
    pub(super) fn tenure(&self, key: &str) -> Vec<Period> {
        let all =
            || self.former_names.stretches(&self.name).map(|(name, period)| (Name::key_of(name), period));
        if all().find(|(name, _)| name == key).is_none_or(|(_, first)| first.end == Instant::EARLIEST) {
            return vec![Period::ALWAYS];
        }
        let (mut names, mut times) = (Vec::new(), Vec::<Period>::new());
        for (name, period) in all().filter(|(_, period)| period.start < period.end) {
            names.truncate(names.iter().position(|own| *own == name).unwrap_or(names.len()));
            names.push(name);
            if names.iter().any(|own| own == key) {
                let before = times.pop_if(|last| last.end == period.start);
                times.push(before.map_or(period, |before| before.hull(period)));
            }
        }
        times
    }

    /// Lists those parts of a period for which one of its keys is its own.
    pub(crate) fn tenure_within(&self, key: &str, period: Period) -> Vec<Period> {
        self.tenure(key).into_iter().filter_map(|own| own.overlap(period)).collect()
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }

    /// The name that it had at an instant, unless it has since been freed for others.
    pub(crate) fn name_at(&self, at: Instant) -> &str {
        Some(self.former_names.at(&self.name, at))
            .filter(|name| self.has_key(&Name::key_of(name)))
            .unwrap_or(&self.name)
    }
}

#[boxed]
pub(crate) async fn owners(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Owner>> {
    type Row = (AccountId, String, String, bool, bool, Option<Instant>, Option<Instant>, String, String);
    let query = "SELECT a.id, a.name, a.name_key, a.is_closed, p.is_personal, p.created_at, p.closed_at, p.closures, p.former_names
        FROM accounts a JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id
        WHERE a.centre_id = ? AND NOT a.is_high_priority";
    let rows: Vec<Row> = sql!(query, read.centre.id).within(scope, "a.id").values(read.db()).await?;
    let mut aliases = accounts::aliases(read, scope).await?;
    let owner = |(id, name, key, is_closed, is_personal, created_at, closed_at, closures, names): Row| {
        let keys = [key].into_iter().chain(aliases.remove(&id).unwrap_or_default()).collect();
        let end = if is_closed { closed_at.unwrap_or(Instant::EARLIEST) } else { Instant::LATEST };
        let life = Period { start: created_at.unwrap_or(Instant::EARLIEST), end };
        let (closures, former_names) = (from_json(&closures)?, from_json(&names)?);
        Ok((id, Owner { name, keys, former_names, is_personal, life, closures }))
    };
    rows.into_iter().map(owner).collect()
}
