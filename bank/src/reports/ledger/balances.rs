//! What each account has to spend.

use bursar_domain::access::Scope;
use bursar_domain::books::Funds;
use bursar_domain::{AccountId, Currency, Name};
use bursar_macros::use_case;

use crate::books::ledger::{self, View};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, people};
use crate::tables::table::{Cell, Kind, Table};
use crate::{Error, Read, Result, row};

#[derive(Debug, Clone, Default)]
pub struct BalanceQuery {
    pub account: Option<String>,
    /// Only the accounts of which this person is a member.
    pub user: Option<String>,
    /// Only what can be spent there.
    pub cluster: Option<String>,
    pub at: Option<String>,
}

/// The accounts that a query is about, in order of name.
#[use_case]
pub async fn accounts_for(read: &Read, query: &BalanceQuery) -> Result<Vec<Account>> {
    let mut scope = accounts::scope_of(read, query.account.as_deref()).await?;
    if let Some(username) = &query.user {
        scope = accounts_of(read, username, &scope).await?;
    }
    accounts::within(read, &scope).await
}

/// For each account and currency that was ever funded.
#[use_case]
pub async fn funds(read: &Read, query: &BalanceQuery) -> Result<Vec<(Account, Currency, Funds)>> {
    let (at, accounts) = (read.instant_or_now(query.at.as_deref())?, accounts_for(read, query).await?);
    let cluster = match &query.cluster {
        Some(name) => Some(clusters::find(read, name).await?.id),
        None => None,
    };
    let (wallets, mut all) = (ledger::position(read, &accounts, View::at(at)).await?.wallets, Vec::new());
    for (account, wallet) in accounts.iter().map(|account| (account, &wallets[&account.id])) {
        for currency in wallet.currencies() {
            all.push((
                account.clone(),
                currency.clone(),
                wallet.funds(currency, cluster, at)?.unwrap_or_default(),
            ));
        }
    }
    Ok(all)
}

#[use_case]
pub async fn balances(read: &Read, query: &BalanceQuery) -> Result<Table> {
    let mut table = Table::new(
        "Balances",
        read.calendar(),
        [
            ("account", "Account", Kind::Text),
            ("currency", "Currency", Kind::Text),
            ("amount", "Amount", Kind::Number),
            ("held", "Held", Kind::Number),
            ("balance", "Balance", Kind::Number),
            ("credit_limit", "Credit limit", Kind::Number),
            ("available", "Available", Kind::Number),
        ],
    );
    for (account, currency, Funds { amount, held, balance, credit_limit, available }) in
        funds(read, query).await?
    {
        let amounts =
            [amount, held, balance, credit_limit, available].map(|amount| Cell::amount(amount, &currency));
        table
            .rows
            .push(row![Cell::project(&account.name), currency.as_str()].into_iter().chain(amounts).collect());
    }
    Ok(table)
}

async fn accounts_of(read: &Read, username: &str, scope: &Scope) -> Result<Scope> {
    let query = sql!(
        "SELECT a.id FROM people p
         JOIN members m ON m.centre_id = p.centre_id AND m.person_id = COALESCE(p.merged_into_id, p.id)
         JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE p.centre_id = ? AND p.name_key = ?",
        read.centre.id,
        Name::key_of(username)
    );
    // Only an admin learns whether someone exists.
    if read.require_admin().is_ok() && people::by_username(read, username).await?.is_none() {
        return Err(Error::no_such("person", username));
    }
    let query = query.of_visible_users(read, "a.id", "m.person_id");
    Ok(scope.narrowed_to(query.values::<AccountId>(read.db()).await?))
}
