//! Accounts that an import created, until an admin says whose they are.

use std::collections::BTreeMap;

use bursar_domain::{Period, Usage};
use bursar_macros::use_case;

use crate::books::usage::{self, Grouping, Total};
use crate::directory::accounts::{self, Account, UNASSIGNED};
use crate::{Read, Result};

pub struct UnclaimedAccount {
    pub name: String,
    pub usage: Usage,
    /// The user with the largest charges comes first.
    pub users: Vec<String>,
}

/// Returns all unclaimed accounts, the largest first, or the one that is named. The account of unassigned runs is
/// not among them, as nobody can adopt it.
#[use_case]
pub async fn unclaimed(read: &Read, name: Option<&str>) -> Result<Vec<UnclaimedAccount>> {
    read.require_admin()?;
    let accounts = accounts::select(
        read,
        sql!("AND a.needs_review AND a.name_key <> ?", UNASSIGNED)
            .within(&accounts::scope_of(read, name).await?, "a.id"),
    )
    .await?;
    let blank = |account: &Account| UnclaimedAccount {
        name: account.name.clone(),
        usage: Usage::default(),
        users: Vec::new(),
    };
    let mut all: BTreeMap<&str, UnclaimedAccount> =
        accounts.iter().map(|account| (account.name.as_str(), blank(account))).collect();
    let mut totals =
        usage::totals(read, &accounts::scope_over(&accounts), Period::ALWAYS, Grouping::ACCOUNT_AND_USER)
            .await?;
    totals.sort_by_key(|total| std::cmp::Reverse(total.usage.charged));
    for Total { account, user, usage, .. } in totals {
        if let Some(each) = all.get_mut(account.as_str()) {
            each.usage.add(usage)?;
            each.users.push(user);
        }
    }
    let mut all: Vec<UnclaimedAccount> = all.into_values().collect();
    all.sort_by_key(|each| std::cmp::Reverse(each.usage.charged));
    Ok(all)
}
