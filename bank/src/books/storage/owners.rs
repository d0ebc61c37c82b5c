//! The projects that can have storage: what each has been called, and when it was open.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Former, Instant, Period};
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
    /// These are keys too. A name that it had for less than a day is among them, so two may end at one instant.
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

    /// Lists the times for which it had a name. There are none for an alias that no rename left behind.
    pub(super) fn times_called(&self, key: &str) -> Vec<Period> {
        self.former_names.stretches(&self.keys[0]).filter(|(own, _)| *own == key).map(|(_, at)| at).collect()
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
