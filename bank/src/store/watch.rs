//! The balances as they were before a write, which a preview compares with those after it.

use std::collections::BTreeMap;

use bursar_domain::books::{Pot, Wallet};
use bursar_domain::{AccountId, Amount, Currency};

pub(crate) struct Watch {
    /// Any account with a higher id is new, and had nothing before.
    pub(crate) last_account: AccountId,
    pub(crate) before: BTreeMap<AccountId, Snapshot>,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) wallet: Wallet,
    /// The account's allocations, with the sums of all their entries, whatever the dates.
    pub(crate) pots: Vec<Pot>,
    /// What it has been charged, less what is billed to fund codes.
    pub(crate) used: BTreeMap<Currency, Amount>,
    /// What is billed to fund codes, by the money that it is in.
    pub(crate) billable: BTreeMap<Currency, Amount>,
    /// A pair's allotments for this quarter and those after it. Only its normal account has them.
    pub(crate) allotments: Vec<Amount>,
}
