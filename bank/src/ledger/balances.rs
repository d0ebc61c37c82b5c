//! What each account has to spend.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::books::Pot;
use bursar_domain::{AccountId, Amount, Currency, Instant, Name};
use serde::Deserialize;

use super::{Costing, books_at};
use crate::accounts::Account;
use crate::table::{Cell, Kind, Table};
use crate::{Error, Read, Result, accounts, people, row};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BalanceQuery {
    pub account: Option<String>,
    /// Only the accounts of which this person is a member.
    pub user: Option<String>,
    pub at: Option<String>,
}

/// One row for each account and currency that was ever funded.
pub async fn balances(read: &Read, query: &BalanceQuery) -> Result<Table> {
    let at = read.instant_or_now(query.at.as_deref())?;
    let mut scope = accounts::scope_of(read, query.account.as_deref()).await?;
    if let Some(username) = &query.user {
        scope = accounts_of(read, username, &scope).await?;
    }
    let names: HashMap<AccountId, String> =
        accounts::within(read, &scope).await?.into_iter().map(|account| (account.id, account.name)).collect();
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
    for (account, currency, pots) in books_at(read, &scope, at, Costing::Final).await?.purses() {
        let amount = Cell::amount(in_force(pots, at)?, currency);
        // Only finished runs are recorded and no account has credit, so nothing is held or added.
        let nothing = Cell::amount(Amount::ZERO, currency);
        let name = Cell::project(&names[&account]);
        table.rows.push(row![
            name,
            currency.as_str(),
            amount.clone(),
            nothing.clone(),
            amount.clone(),
            nothing,
            amount
        ]);
    }
    table.sort(0, false);
    Ok(table)
}

/// The SU that the account can spend now.
pub async fn available(read: &Read, account: &Account) -> Result<Amount> {
    let books = books_at(read, &read.scope().narrowed_to([account.id]), read.now, Costing::Final).await?;
    let su = books.purses().find(|(_, currency, _)| **currency == Currency::su());
    su.map_or(Ok(Amount::ZERO), |(_, _, pots)| in_force(pots, read.now))
}

fn in_force(pots: &[Pot], at: Instant) -> Result<Amount> {
    Ok(Amount::sum(pots.iter().filter(|pot| pot.allocation.in_force(at)).map(|pot| pot.remaining))?)
}

async fn accounts_of(read: &Read, username: &str, scope: &Scope) -> Result<Scope> {
    let query = sql!(
        "SELECT a.id FROM people p
         JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id
         JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE p.centre_id = ? AND p.name_key = ?",
        read.centre.id,
        Name::key_of(username)
    );
    // Only an admin learns whether someone exists.
    if read.require_admin().is_ok() && people::by_username(read, username).await?.is_none() {
        return Err(Error::no_such("person", username));
    }
    Ok(scope.narrowed_to(query.values::<AccountId>(read.db()).await?))
}
