//! Who has spent an account's funds, for the alerts and emails that name them.

use std::collections::BTreeMap;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::{Amount, Currency, Instant, Period, Usage};

use super::Health;
use crate::books::{holds, usage};
use crate::directory::accounts::Holder;
use crate::{Read, Result};

/// Returns who spent each set of funds in its period, running jobs included, the largest first. Spenders are users,
/// or accounts for a department. Funds with the same period and currency share a query.
pub(crate) async fn spending_by_user<'a>(
    read: &Read,
    wanted: impl IntoIterator<Item = (&'a Health, Period)>,
) -> Result<Vec<Vec<usage::Spender>>> {
    let wanted: Vec<(&Health, Period)> = wanted.into_iter().collect();
    let mut groups: BTreeMap<(Instant, Instant, &Currency), Vec<usize>> = BTreeMap::new();
    wanted.iter().enumerate().for_each(|(index, (health, period))| {
        groups.entry((period.start, period.end, &health.standing.currency)).or_default().push(index)
    });
    let mut all = vec![Vec::new(); wanted.len()];
    for ((start, end, currency), indices) in groups {
        let scope =
            Scope::Accounts(indices.iter().flat_map(|index| &wanted[*index].0.spending).copied().collect());
        let mut by_account =
            usage::by_account_and_user(read, &scope, currency, Period { start, end }).await?;
        for (account, user, run) in holds::accrued_with_names(read, &scope, end.plus_seconds(-1)).await? {
            let is_seen = read.actor().may(Permission::ViewOthers, Target::Account(run.account))
                || read.person().is_some_and(|own| own.username == user);
            if is_seen && run.currency == *currency && run.at >= start && run.amount > Amount::ZERO {
                let usage = Usage { runs: 1, charged: run.amount, ..Usage::default() };
                by_account.entry(run.account).or_default().push(usage::Total {
                    account,
                    user,
                    usage,
                    month: None,
                });
            }
        }
        for index in indices {
            let health = wanted[index].0;
            let totals = health.spending.iter().filter_map(|account| by_account.get(account)).flatten();
            all[index] = usage::ranked(totals.map(|total| {
                (
                    if health.account.holder == Holder::Department { &total.account } else { &total.user },
                    total.usage,
                )
            }))?;
        }
    }
    Ok(all)
}
