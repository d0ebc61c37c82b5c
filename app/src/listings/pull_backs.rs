//! Pull-back rules, and the warnings under them.

use bursar_bank::reports::pull_backs::{self, PullBackRow, PullBackRuleRow};

use super::{Listing, rows};

pub(super) static ALL: &[&Listing] = &[&RULES, &PULL_BACKS];

pub(crate) static RULES: Listing = Listing {
    summary: "The pull-back rules of a committee or department",
    path: "/accounts/{name}/pull-back-rules",
    filters: &[],
    rows: rows!(PullBackRuleRow, cx => pull_backs::rules(cx.read, &cx.account().await?).await?),
};

pub(crate) static PULL_BACKS: Listing = Listing {
    summary: "The allocations that have been warned of a pull-back, of a project, a committee or a department",
    path: "/accounts/{name}/pull-backs",
    filters: &[],
    rows: rows!(PullBackRow, cx => pull_backs::list(cx.read, &cx.account().await?).await?),
};
