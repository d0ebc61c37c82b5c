//! What each account has to spend.

use bursar_domain::access::Scope;
use bursar_domain::books::Funds;
use bursar_domain::{AccountId, Currency, Name};
use bursar_macros::use_case;

use crate::books::ledger::{self, View};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, people};
use crate::tables::{ExactQuantity, Linked, Omittable, Report, Row};
use crate::{Error, Read, Result, key};

#[derive(Debug, Clone, Default)]
pub struct BalanceQuery {
    pub account: Option<String>,
    /// This keeps only the accounts of which the person is a member.
    pub user: Option<String>,
    /// This counts only the funds that can be spent on the cluster.
    pub cluster: Option<String>,
    pub at: Option<String>,
}

/// Lists the accounts that a query selects, in order of name.
#[use_case]
pub async fn accounts_for(read: &Read, query: &BalanceQuery) -> Result<Vec<Account>> {
    let mut scope = accounts::scope_of(read, query.account.as_deref()).await?;
    if let Some(username) = &query.user {
        scope = accounts_of(read, username, &scope).await?;
    }
    accounts::within(read, &scope).await
}

/// Returns the funds of each account, in each currency in which it was ever funded.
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

/// What an account has to spend in one currency.
#[derive(Row)]
pub struct BalanceRow {
    #[row("Account", account)]
    pub account: Linked,
    #[row("Currency")]
    pub currency: Currency,
    /// The funds left in the current allocations.
    #[row("Amount")]
    pub amount: ExactQuantity,
    /// The funds that are reserved, and so cannot be spent on new jobs.
    #[row("Reserved")]
    pub held: ExactQuantity,
    /// The amount minus the reserved funds.
    #[row("Balance")]
    pub balance: ExactQuantity,
    #[row("Credit limit")]
    pub credit_limit: ExactQuantity,
    /// The balance plus the credit limit.
    #[row("Available")]
    pub available: ExactQuantity,
    /// An unlimited allocation is current. The other figures are those of any allocations beside it.
    #[row("Unlimited")]
    pub unlimited: Omittable<bool>,
}

#[use_case]
pub async fn balances(read: &Read, query: &BalanceQuery) -> Result<Report<BalanceRow>> {
    let (mut report, all) = (Report::new("Balances", read.calendar()), funds(read, query).await?);
    let has_unlimited = all.iter().any(|(.., funds)| funds.is_unlimited);
    if !has_unlimited {
        report.omit(key!(BalanceRow: unlimited));
    }
    for (account, currency, Funds { amount, held, balance, credit_limit, available, is_unlimited }) in all {
        let [amount, held, balance, credit_limit, available] =
            [amount, held, balance, credit_limit, available]
                .map(|amount| ExactQuantity::new(amount, &currency));
        let account = Linked::project(&account.name);
        report.rows.push(BalanceRow {
            account,
            currency,
            amount,
            held,
            balance,
            credit_limit,
            available,
            unlimited: Omittable(has_unlimited.then_some(is_unlimited)),
        });
    }
    Ok(report)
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
