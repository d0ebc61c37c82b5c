//! Merging an account that an import created into a project.

use bursar_domain::{Name, counted};
use bursar_macros::use_case;

use crate::books::{allocations, holds, runs};
use crate::directory::accounts::{self, Account, Holder, UNASSIGNED};
use crate::store::entities::{
    account_alias, alert, allocation, deferral, erased_name, hold, hold_sum, invoice, invoiced_charge,
    locked_storage, locked_usage, member_tally, person, plan, planned_burst, queue_page, quota, request,
    reservation, round, run, run_pack, tally, usage_day, usage_month, waiting_cost,
};
use crate::store::long_changes::{self, Kind};
use crate::upkeep::removal;
use crate::upkeep::schema::Reference;
use crate::{Error, Result, Write};

/// Merges an imported account that is only another name of one that exists. Its runs move there, and are charged there.
#[use_case]
pub async fn fold(write: &Write, imported: &Account, into: &Account) -> Result<()> {
    write.require_admin()?;
    // An undoing keeps the ids of the accounts that it is about to give runs to.
    long_changes::refuse_during(write, Kind::Undoing).await?;
    let key = Name::key_of(&imported.name);
    if imported.holder != Holder::Nobody || key == UNASSIGNED {
        return Err(Error::Conflict(format!(
            "the account {} is not an imported account without a project",
            imported.name
        )));
    } else if !matches!(into.holder, Holder::Project | Holder::Person) {
        return Err(Error::in_field("into", "choose a project or a personal account"));
    } else if !allocations::pots(write, &accounts::scope_over(std::slice::from_ref(imported)))
        .await?
        .is_empty()
    {
        return Err(Error::Conflict(format!(
            "the account {} has been funded, so it cannot be merged; make it a project instead",
            imported.name
        )));
    }
    holds::move_to_account(write, imported.id, into.id).await?;
    let moved = runs::move_to_account(write, imported.id, into.id).await?;
    runs::note_account_merge(write, imported.id, into.id).await?;
    for (reference, _) in rules().into_iter().filter(|(_, rule)| *rule == OnFold::Repoint) {
        reference.repoint(write, imported.id.0, into.id.0).await?;
    }
    removal::delete_account(
        write,
        imported,
        format!("merged into {} with {}", into.name, counted(moved, "job")),
    )
    .await?;
    accounts::insert_alias(write, into.id, &key).await?;
    crate::books::storage::follow_new_name(write, into, &imported.name).await
}

/// What a fold does with a column that refers to the imported account.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub(crate) enum OnFold {
    Repoint,
    /// Moving the runs and their holds moves these rows.
    MovesWithRuns,
    /// The rules for removing an account delete these rows.
    GoesWithAccount,
    /// An imported account that has not been funded has no such rows.
    Impossible,
}

pub(crate) fn rules() -> Vec<(Reference, OnFold)> {
    use OnFold::{GoesWithAccount, Impossible, MovesWithRuns, Repoint};
    vec![
        (Reference::of(account_alias::Column::AccountId), Repoint),
        (Reference::of(erased_name::Column::AccountId), Repoint),
        (Reference::of(person::Column::DefaultAccountId), Repoint),
        (Reference::of(hold::Column::AccountId), MovesWithRuns),
        (Reference::of(hold_sum::Column::AccountId), MovesWithRuns),
        (Reference::of(run::Column::AccountId), MovesWithRuns),
        (Reference::of(usage_day::Column::AccountId), MovesWithRuns),
        (Reference::of(usage_month::Column::AccountId), MovesWithRuns),
        // What was locked for the imported account becomes an adjustment of the other.
        (Reference::of(locked_usage::Column::AccountId), GoesWithAccount),
        (Reference::of(deferral::Column::AccountId), GoesWithAccount),
        (Reference::of(queue_page::Column::AccountId), GoesWithAccount),
        (Reference::of(waiting_cost::Column::AccountId), GoesWithAccount),
        (Reference::of(run_pack::Column::AccountId), GoesWithAccount),
        (Reference::of(member_tally::Column::AccountId), GoesWithAccount),
        (Reference::of(tally::Column::AccountId), GoesWithAccount),
        (Reference::of(alert::Column::AccountId), Impossible),
        (Reference::of(allocation::Column::AccountId), Impossible),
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
