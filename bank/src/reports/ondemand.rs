//! The two files from which Open OnDemand's dashboard warns of low balances and full quotas. It finds a user's rows by their
//! Unix username, so each member has rows of their own.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::admission::caps::Bound;
use bursar_domain::storage::Bytes;
use bursar_domain::{AccountId, Amount, Name, PersonId};
use bursar_macros::use_case;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::ledger::{self, BalanceQuery};
use crate::books::storage::{self, Holding};
use crate::directory::filesystems::{self, Filesystem};
use crate::store::db::to_json;
use crate::workflows::admission;
use crate::{Error, Read, Result};

/// Open OnDemand counts space in blocks of this many bytes.
const BLOCK: u64 = 1_024;

/// Lists each open account's members, under every username that they have.
async fn members(read: &Read) -> Result<HashMap<AccountId, Vec<(PersonId, String)>>> {
    let query = "SELECT a.id, p.id, n.username FROM people n JOIN people p ON p.centre_id = n.centre_id AND p.id = COALESCE(n.merged_into_id, n.id)
         JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE n.centre_id = ? AND NOT p.is_removed AND NOT a.is_closed ORDER BY n.name_key";
    let mut all = HashMap::<_, Vec<_>>::new();
    for (account, person, username) in sql!(query, read.centre.id).values(read.db()).await? {
        all.entry(account).or_default().push((person, username));
    }
    Ok(all)
}

#[derive(Serialize)]
struct Balance<'a> {
    user: &'a str,
    project: &'a str,
    value: Box<RawValue>,
}

/// Writes what each member can still spend on each account, in SU. An account whose jobs run on when its SU are gone is left
/// out, because the dashboard would warn of it for no reason.
#[use_case]
pub async fn balances(read: &Read, cluster: Option<&str>) -> Result<String> {
    #[derive(Serialize)]
    struct File<'a> {
        version: i64,
        timestamp: i64,
        config: serde_json::Value,
        balances: Vec<Balance<'a>>,
    }
    read.require_admin()?;
    let query = BalanceQuery { cluster: cluster.map(str::to_owned), ..BalanceQuery::default() };
    let (funds, members) = (ledger::funds(read, &query).await?, members(read).await?);
    let mut rooms = HashMap::<(PersonId, AccountId), Amount>::new();
    for cap in
        admission::allowances_of(read, members.values().flatten().map(|(_, name)| name.as_str()).collect())
            .await?
    {
        if cap.currency.is_su() && cap.bound != Bound::Brake {
            let room = cap.room()?.or_zero_if_negative();
            rooms.extend(cap.accounts.iter().map(|account| ((cap.person, *account), room)));
        }
    }
    let mut balances = Vec::new();
    for (account, currency, funds) in funds.iter().filter(|(_, currency, _)| currency.is_su()) {
        let runs_on = funds.is_unlimited || account.terms.metering.price(currency, read.now).is_some();
        for (person, user) in members.get(&account.id).into_iter().flatten() {
            let bounds = (!runs_on)
                .then_some(funds.available)
                .into_iter()
                .chain(rooms.get(&(*person, account.id)).copied());
            if let Some(value) = bounds.min() {
                balances.push(Balance {
                    user,
                    project: &account.name,
                    value: RawValue::from_string(value.plain()).map_err(Error::internal)?,
                });
            }
        }
    }
    to_json(&File {
        version: 1,
        timestamp: read.now.unix(),
        config: json!({"unit": "SU", "project_type": "project"}),
        balances,
    })
}

/// Writes each member's row for each of their projects' directories that has a quota and has been measured.
#[use_case]
pub async fn quotas(read: &Read) -> Result<String> {
    read.require_admin()?;
    let (filesystems, members) = (filesystems::all(read).await?, members(read).await?);
    let holdings = if filesystems.is_empty() {
        Vec::new()
    } else {
        storage::holdings(read, &Scope::WholeCentre, read.now).await?
    };
    let (blocks, mut quotas) = (|bytes: Bytes| bytes.0.unsigned_abs().div_ceil(BLOCK), Vec::new());
    for (own, users) in holdings.iter().zip(storage::largest_users(read, &holdings).await?) {
        let on = filesystems.iter().find(|each| each.id == own.filesystem);
        let (Some((account, _)), Some(on), Some(quota), Some(used)) =
            (&own.project, on, own.quota, own.used())
        else {
            continue;
        };
        let users: HashMap<String, _> =
            users.iter().map(|each| (Name::key_of(&each.username), each)).collect();
        for (_, user) in members.get(account).into_iter().flatten() {
            // The dashboard says how much of a fileset is the reader's, so the row is of one only if that is known.
            let share = users.get(&Name::key_of(user));
            let mut row = json!({
                "type": if share.is_some() { "fileset" } else { "user" }, "user": user, "path": path_of(on, own), "timestamp": used.at.unix(),
                "total_block_usage": blocks(used.bytes), "block_limit": blocks(quota.bytes),
                "total_file_usage": used.files.unwrap_or(0), "file_limit": quota.files.unwrap_or(0),
            });
            if let Some(share) = share {
                (row["block_usage"], row["file_usage"]) =
                    (blocks(share.bytes).into(), share.files.unwrap_or(0).into());
            }
            quotas.push(row);
        }
    }
    to_json(&json!({"version": 1, "timestamp": read.now.unix(), "quotas": quotas}))
}

fn path_of(on: &Filesystem, own: &Holding) -> String {
    let root = on.terms.path.clone().filter(|path| path.starts_with('/')).unwrap_or(format!("/{}", on.name));
    match on.place().relative(&own.name) {
        whole if whole.starts_with('/') => whole.to_owned(),
        rest => format!("{}/{rest}", root.trim_end_matches('/')),
    }
}
