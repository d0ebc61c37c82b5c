//! Funding and the ledger.

use bursar_bank::ledger::{self, BalanceQuery, StatementQuery};
use bursar_bank::{funding, rates, runs};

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

pub static ALLOCATIONS: Listing = Listing {
    summary: "Grants, budgets and parts",
    path: "/allocations",
    columns: "key account amount left currency from through budget at_end clusters",
    filters: &[ACCOUNT],
    run: listing!(ask => funding::list::grants(ask.read, ask.form.filled("account"), ask.window).await),
};

pub static EQUIPMENT: Listing = Listing {
    summary: "What a paid pair has contributed",
    path: "/projects/{name}/equipment",
    columns: "from through cores",
    filters: &[],
    run: listing!(ask, whole => funding::list::equipment(ask.read, &ask.account().await?)),
};

pub static SHARES: Listing = Listing {
    summary: "A project's recharging shares",
    path: "/projects/{name}/shares",
    columns: "account condo set_point half_life_days from through",
    filters: &[],
    run: listing!(ask, whole => funding::list::shares(ask.read, &ask.account().await?).await?),
};

pub static TERMS: Listing = Listing {
    summary: "A project's credit limits, opening balances and required currencies",
    path: "/projects/{name}/terms",
    columns: "account term amount currency from",
    filters: &[],
    run: listing!(ask, whole => funding::list::terms(ask.read, &ask.account().await?).await?),
};

pub static REQUIRED: Listing = Listing {
    summary: "The currencies that an account must have",
    path: "/accounts/{name}/required-currencies",
    columns: "currencies",
    filters: &[],
    run: listing!(ask, whole => funding::list::required_currencies(ask.read, &ask.account().await?)),
};

pub static CURRENCIES: Listing = Listing {
    summary: "The centre's currencies",
    path: "/currencies",
    columns: "currency",
    filters: &[],
    run: listing!(ask, whole => rates::currencies_table(ask.read).await?),
};

pub static REFUNDS: Listing = Listing {
    summary: "Refunds",
    path: "/refunds",
    columns: "job_id account amount currency written_at reason run",
    filters: &[],
    run: listing!(ask, whole => runs::refunds_table(ask.read).await?),
};

pub static LEDGER: Listing = Listing {
    summary: "The ledger's entries",
    path: "/ledger",
    columns: "effective_at kind amount currency from to written_at by reason",
    filters: &[ACCOUNT],
    run: listing!(ask => ledger::journal(ask.read, ask.form.filled("account"), ask.window).await),
};

pub static BALANCES: Listing = Listing {
    summary: "What each account has to spend",
    path: "/balances",
    columns: "account currency amount held balance credit_limit available",
    filters: &[ACCOUNT, USER, CLUSTER, AT],
    run: listing!(ask, whole => {
        let [account, user, cluster, at] = ["account", "user", "cluster", "at"].map(|name| ask.text(name));
        ledger::balances(ask.read, &BalanceQuery { account, user, cluster, at }).await?
    }),
};

pub static STATEMENT: Listing = Listing {
    summary: "An account's statement",
    path: "/statement",
    columns: "date item detail credit debit balance",
    filters: &[ACCOUNT.required(), FROM, THROUGH, CURRENCY],
    run: listing!(ask, whole => {
        let [from, through, currency] = ["from", "through", "currency"].map(|name| ask.text(name));
        ledger::statement(ask.read, &StatementQuery { account: ask.form.needed(&ACCOUNT)?, from, through, currency }).await?
    }),
};
