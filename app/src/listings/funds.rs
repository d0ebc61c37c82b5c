//! Funding and the ledger.

use bursar_bank::reports;
use bursar_bank::reports::ledger::{BalanceQuery, StatementQuery};

use super::{ACCOUNT, AT, CLUSTER, CURRENCY, FROM, Listing, THROUGH, USER, listing};

pub(super) static ALL: &[&Listing] = &[
    &ALLOCATIONS,
    &EQUIPMENT,
    &SHARES,
    &TERMS,
    &REQUIRED,
    &CURRENCIES,
    &REFUNDS,
    &LEDGER,
    &BALANCES,
    &STATEMENT,
];

pub(crate) static ALLOCATIONS: Listing = Listing {
    summary: "Grants, budgets and parts",
    path: "/allocations",
    columns: "key account amount left currency from through budget at_end clusters",
    filters: &[ACCOUNT],
    run: listing!(cx => reports::funding::grants(cx.read, cx.form.filled("account"), cx.window).await),
};

pub(crate) static EQUIPMENT: Listing = Listing {
    summary: "What a paid pair has contributed",
    path: "/projects/{name}/equipment",
    columns: "from through cores",
    filters: &[],
    run: listing!(cx, whole => reports::funding::equipment(cx.read, &cx.account().await?)),
};

pub(crate) static SHARES: Listing = Listing {
    summary: "A project's recharging shares",
    path: "/projects/{name}/shares",
    columns: "account condo set_point half_life_days from through",
    filters: &[],
    run: listing!(cx, whole => reports::funding::shares(cx.read, &cx.account().await?).await?),
};

pub(crate) static TERMS: Listing = Listing {
    summary: "A project's credit limits, opening balances and required currencies",
    path: "/projects/{name}/terms",
    columns: "account term amount currency from",
    filters: &[],
    run: listing!(cx, whole => reports::funding::terms(cx.read, &cx.account().await?).await?),
};

pub(crate) static REQUIRED: Listing = Listing {
    summary: "The currencies that an account must have",
    path: "/accounts/{name}/required-currencies",
    columns: "currencies",
    filters: &[],
    run: listing!(cx, whole => reports::funding::required_currencies(cx.read, &cx.account().await?)),
};

pub(crate) static CURRENCIES: Listing = Listing {
    summary: "The centre's currencies",
    path: "/currencies",
    columns: "currency",
    filters: &[],
    run: listing!(cx, whole => reports::rates::currencies(cx.read).await?),
};

pub(crate) static REFUNDS: Listing = Listing {
    summary: "Refunds",
    path: "/refunds",
    columns: "job_id account amount currency written_at reason run",
    filters: &[],
    run: listing!(cx, whole => reports::jobs::refunds(cx.read).await?),
};

pub(crate) static LEDGER: Listing = Listing {
    summary: "The ledger's entries",
    path: "/ledger",
    columns: "effective_at kind amount currency from to written_at by reason",
    filters: &[ACCOUNT],
    run: listing!(cx => reports::ledger::journal(cx.read, cx.form.filled("account"), cx.window).await),
};

pub(crate) static BALANCES: Listing = Listing {
    summary: "What each account has to spend",
    path: "/balances",
    columns: "account currency amount held balance credit_limit available",
    filters: &[ACCOUNT, USER, CLUSTER, AT],
    run: listing!(cx, whole => {
        let [account, user, cluster, at] = ["account", "user", "cluster", "at"].map(|name| cx.text(name));
        reports::ledger::balances(cx.read, &BalanceQuery { account, user, cluster, at }).await?
    }),
};

pub(crate) static STATEMENT: Listing = Listing {
    summary: "An account's statement",
    path: "/statement",
    columns: "date item detail credit debit balance",
    filters: &[ACCOUNT.required(), FROM, THROUGH, CURRENCY],
    run: listing!(cx, whole => {
        let [from, through, currency] = ["from", "through", "currency"].map(|name| cx.text(name));
        reports::ledger::statement(cx.read, &StatementQuery { account: cx.form.needed(&ACCOUNT)?, from, through, currency }).await?
    }),
};
