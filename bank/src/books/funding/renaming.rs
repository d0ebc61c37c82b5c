//! Changing the keys of allocations that are named after their account.

use bursar_domain::access::Scope;
use bursar_domain::books::Allocation;
use bursar_domain::{AccountId, Name};
use bursar_macros::boxed;

use crate::books::{allocations, ledger};
use crate::{Result, Write};

pub(crate) async fn rekey(
    write: &Write,
    account: AccountId,
    new_key: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    for allocation in allocations::allocations(write, &Scope::Accounts([account].into())).await? {
        if let Some(key) = new_key(&allocation.key) {
            ledger::save_allocation(write, &Allocation { key, ..allocation }).await?;
        }
    }
    Ok(())
}

#[boxed]
pub(crate) async fn rename_own_keys(write: &Write, account: AccountId, name: &Name) -> Result<()> {
    rekey(write, account, |key| key.rsplit_once('/').map(|(_, what)| format!("{name}/{what}"))).await
}
