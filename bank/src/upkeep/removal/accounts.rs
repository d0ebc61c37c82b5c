//! Removing an account that an import created.

use std::collections::HashMap;

use bursar_domain::AccountId;
use bursar_domain::books::Terms;
use bursar_macros::{boxed, use_case};

use crate::books::runs;
use crate::directory::accounts::{self, Account, Holder};
use crate::store::db::Sql;
use crate::store::entities::{
    account, account_alias, alert, allocation, deferral, erased_name, hold, hold_sum, invoice,
    invoiced_charge, locked_storage, locked_usage, member_tally, person, plan, planned_burst, queue_page,
    quota, request, reservation, round, run, run_pack, tally, usage_day, usage_month, waiting_cost,
};
use crate::store::long_changes::{self, Kind};
use crate::upkeep::schema::{OnRemoval, Reference};
use crate::{Change, Error, Read, Result, Write};

/// Removes an imported account that nothing depends on any more. Its name becomes free.
#[use_case]
pub async fn remove_account(write: &Write, account: &Account) -> Result<()> {
    write.require_admin()?;
    long_changes::refuse_during(write, Kind::Undoing).await?;
    if account.holder != Holder::Nobody {
        return Err(Error::Conflict(format!(
            "the account {} is not an imported account without a project",
            account.name
        )));
    }
    match obstacles(write, &[account.id]).await?.remove(&account.id) {
        Some(cause) => Err(Error::Conflict(format!(
            "the account {} cannot be removed, because {cause}; make it a project, or merge it into one",
            account.name
        ))),
        None => delete_account(write, account, "removed".into()).await,
    }
}

/// Removes those of the accounts that an import created, that nobody has claimed, and that have nothing left on them.
#[boxed]
pub(crate) async fn remove_emptied_accounts(write: &Write, among: Vec<AccountId>) -> Result<()> {
    let accounts = accounts::select(write, sql!("AND a.needs_review AND a.id IN ?", Sql::ids(among))).await?;
    let obstacles = obstacles(write, &accounts.iter().map(|account| account.id).collect::<Vec<_>>()).await?;
    for account in accounts {
        if !obstacles.contains_key(&account.id) && account.terms == Terms::default() {
            delete_account(write, &account, "removed, as it has no jobs any more".into()).await?;
        }
    }
    Ok(())
}

/// The accounts that cannot be removed, each with the cause.
async fn obstacles(read: &Read, accounts: &[AccountId]) -> Result<HashMap<AccountId, String>> {
    let mut found = HashMap::new();
    let ids: Vec<i64> = accounts.iter().map(|account| account.0).collect();
    for (reference, rule) in account_rules() {
        for (account, cause) in reference.refusals(read, rule, &ids).await? {
            found.entry(AccountId(account)).or_insert_with(|| cause.to_owned());
        }
    }
    if found.len() < accounts.len() {
        for (account, import) in runs::accounts_needed_by_undo(read).await? {
            found.entry(account).or_insert_with(|| {
                format!("undoing an import would give it jobs again (see import {})", import.0)
            });
        }
    }
    Ok(found)
}

/// The account has no runs, so what still refers to it is empty or was worked out from runs that have gone.
#[boxed]
pub(crate) async fn delete_account(write: &Write, account: &Account, outcome: String) -> Result<()> {
    for (reference, _) in account_rules().into_iter().filter(|(_, rule)| rule.deletes()) {
        reference.delete(write, account.id.into()).await?;
    }
    write.delete::<account::Entity>().where_eq(account::Column::Id, account.id).run().await?;
    let mut change = Change::event("account", &account.name, outcome);
    if account.terms != Terms::default() {
        change.note("its own credit limit and required currencies end");
    }
    write.record(change);
    Ok(())
}

/// The first rule that refuses gives the cause.
pub(crate) fn account_rules() -> Vec<(Reference, OnRemoval)> {
    use OnRemoval::{Delete, Impossible, Refuse, RefuseWhere};
    vec![
        (Reference::of(usage_month::Column::AccountId), Refuse("it has jobs")),
        (Reference::of(hold::Column::AccountId), Refuse("it has running jobs")),
        (Reference::of(allocation::Column::AccountId), Refuse("it has been funded")),
        (
            Reference::of(locked_usage::Column::AccountId),
            RefuseWhere("charged <> 0", "it has charges in months that are locked"),
        ),
        (Reference::of(person::Column::DefaultAccountId), Refuse("it is someone's default account")),
        (
            Reference::of(erased_name::Column::AccountId),
            Refuse("it has a name that was erased by anonymising"),
        ),
        (Reference::of(account_alias::Column::AccountId), Delete),
        (Reference::of(deferral::Column::AccountId), Delete),
        (Reference::of(queue_page::Column::AccountId), Delete),
        (Reference::of(waiting_cost::Column::AccountId), Delete),
        (Reference::of(run_pack::Column::AccountId), Delete),
        (Reference::of(member_tally::Column::AccountId), Delete),
        (Reference::of(tally::Column::AccountId), Delete),
        // The rule for holds covers their sums.
        (Reference::of(hold_sum::Column::AccountId), Impossible),
        // The rule for monthly sums covers these two.
        (Reference::of(run::Column::AccountId), Impossible),
        (Reference::of(usage_day::Column::AccountId), Impossible),
        // An imported account that has not been funded has none of these.
        (Reference::of(alert::Column::AccountId), Impossible),
        (Reference::of(invoice::Column::PayerId), Impossible),
        (Reference::of(invoiced_charge::Column::AccountId), Impossible),
        (Reference::of(locked_storage::Column::AccountId), Impossible),
        (Reference::of(locked_storage::Column::PayerId), Impossible),
        (Reference::of(quota::Column::AccountId), Impossible),
        (Reference::of(plan::Column::AccountId), Impossible),
        (Reference::of(planned_burst::Column::AccountId), Impossible),
        (Reference::of(request::Column::AccountId), Impossible),
        (Reference::of(request::Column::AddresseeId), Impossible),
        (Reference::of(reservation::Column::AccountId), Impossible),
        (Reference::of(round::Column::CommitteeAccountId), Impossible),
    ]
}
