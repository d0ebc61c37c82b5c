//! What subsidies take off a bill, and where a pay-as-you-go account stands in a month.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::billing::Price;
use bursar_domain::books::{Charge, EntryKind, Wallet};
use bursar_domain::{AccountId, Amount, Currency, Instant, Overflow, Period};
use bursar_macros::boxed;

use super::allocations::pot;
use super::ledger::{self, Overage, overage};
use crate::directory::accounts::Account;
use crate::store::entities::allocation;
use crate::{Read, Result};

/// What subsidies paid on each day that starts in the period. What overspent one is not subsidised.
#[boxed]
pub(crate) async fn subsidised(read: &Read, scope: &Scope, period: Period) -> Result<Vec<Charge>> {
    let rows = read.select::<allocation::Entity>().where_eq(allocation::Column::IsSubsidy, true);
    let mut all = Vec::new();
    for row in rows.within(scope, allocation::Column::AccountId).all().await? {
        let subsidy = pot(row)?.allocation;
        if subsidy.period.overlap(period).is_none() {
            continue;
        }
        let mut entries = ledger::posted_since(read, vec![subsidy.id], Instant::EARLIEST).await?;
        entries.sort_by_key(|entry| (read.calendar().start_of_day_at(entry.effective_at), entry.kind));
        let mut left = Amount::ZERO;
        for entry in entries {
            if entry.kind == EntryKind::Charge && period.contains(entry.effective_at) {
                let amount = if subsidy.is_unlimited {
                    entry.amount
                } else {
                    entry.amount.min(left.or_zero_if_negative())
                };
                all.push(Charge {
                    account: subsidy.account,
                    currency: subsidy.currency.clone(),
                    cluster: None,
                    at: entry.effective_at,
                    amount,
                });
            }
            left = if entry.to.allocation() == Some(subsidy.id) {
                left.plus(entry.amount)?
            } else {
                left.minus(entry.amount)?
            };
        }
    }
    Ok(all)
}

/// Where a pay-as-you-go account stands in a month.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Meter {
    pub month: Period,
    pub prices: Vec<Price>,
    /// The amounts below are in this money, which is that of the first price.
    pub money: Currency,
    pub billed: Amount,
    /// What running jobs would be billed if they ran to their time limits.
    pub reserved: Amount,
    pub limit: Option<Amount>,
    /// The allocations have nothing left in some currency that has a price.
    pub is_used_up: bool,
    /// When the fund codes next leave a gap.
    pub gap: Option<Instant>,
}

impl Meter {
    pub fn price(&self, currency: &Currency) -> Option<&Price> {
        self.prices.iter().find(|price| price.currency == *currency)
    }

    pub fn committed(&self) -> Amount {
        self.billed.plus(self.reserved).unwrap_or(self.billed)
    }

    pub fn left_of_limit(&self) -> Option<Amount> {
        self.limit.map(|limit| limit.minus(self.committed()).unwrap_or_default().or_zero_if_negative())
    }
}

/// Reads the meters of those of the accounts that pay as they go at the instant.
#[boxed]
pub(crate) async fn meters(
    read: &Read,
    accounts: &[Account],
    wallets: &BTreeMap<AccountId, Wallet>,
    at: Instant,
) -> Result<HashMap<AccountId, Meter>> {
    let month = read.calendar().month(read.calendar().month_of(at));
    let (billed, mut meters) =
        (billed(read, accounts, Period { end: at.plus_seconds(1), ..month }).await?, HashMap::new());
    for (id, wallet) in wallets {
        let (terms, is_billed) =
            (&wallet.terms, |price: &&Price| wallet.price(&price.currency, at).is_some());
        let mut prices: Vec<Price> = terms.metering.prices_at(at).filter(is_billed).cloned().collect();
        prices.sort_by_key(|price| !price.currency.is_su());
        let Some(money) = prices.first().map(|price| price.money.clone()) else { continue };
        let funds =
            prices.iter().map(|price| Ok(wallet.funds(&price.currency, None, at)?.unwrap_or_default()));
        let funds: Vec<_> = funds.collect::<Result<_, Overflow>>()?;
        meters.insert(
            *id,
            Meter {
                month,
                billed: billed.get(&(*id, money.clone())).copied().unwrap_or_default(),
                reserved: wallet.reserved_money(&money, month)?,
                limit: terms.billing.monthly_limit,
                is_used_up: funds.iter().any(|funds| funds.amount <= Amount::ZERO && !funds.is_unlimited),
                gap: terms.billing.fund_codes.next_gap(at),
                prices,
                money,
            },
        );
    }
    Ok(meters)
}

/// Sums the money that each account's overage costs, before rounding.
#[boxed]
pub(crate) async fn billed(
    read: &Read,
    accounts: &[Account],
    period: Period,
) -> Result<BTreeMap<(AccountId, Currency), Amount>> {
    let mut sums: BTreeMap<(AccountId, Currency), Amount> = BTreeMap::new();
    for Overage { account, quantity, price, .. } in overage(read, accounts, period).await? {
        let sum = sums.entry((account, price.money.clone())).or_default();
        *sum = sum.plus(price.cost(quantity)?)?;
    }
    Ok(sums)
}
