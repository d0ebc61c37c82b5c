//! Making Gold's balances the opening balances of accounts.

use std::collections::BTreeMap;

use bursar_domain::books::Dated;
use bursar_domain::{Amount, Currency, Instant, Name, quoted};
use jiff::civil::Date;

use super::gold::{Balances, Fund};
use crate::books::allocations;
use crate::books::funding::Funder;
use crate::directory::accounts::{self, Account};
use crate::directory::clusters;
use crate::{Error, Read, Result, Write};

/// Returns a sentence for each thing that is not brought over.
pub(super) async fn open(
    write: &Write,
    funder: &mut Funder<'_>,
    balances: &Balances,
    through: Date,
) -> Result<Vec<String>> {
    let unread = |heading: &String| format!("The column {} of the balances is not read.", quoted(heading));
    let (mut left_out, mut totals): (Vec<_>, _) =
        (balances.unread.iter().map(unread).collect(), BTreeMap::new());
    let is_everywhere = match &clusters::all(write).await?[..] {
        [only] => Some(Name::key_of(&format!("on {}", only.name))),
        _ => None,
    };
    for fund in &balances.funds {
        let (account, restriction) = account_of(write, fund).await?;
        if let Some(restriction) = restriction.filter(|text| Some(Name::key_of(text)) != is_everywhere) {
            left_out.push(format!(
                "The funds of {} join those of {}, and are no longer only {restriction}.",
                quoted(fund.name.as_str()),
                account.name
            ));
        }
        let (_, balance, credit) = totals.entry(account.id).or_insert((account, Amount::ZERO, Amount::ZERO));
        (*balance, *credit) = (balance.plus(fund.balance)?, credit.plus(fund.credit_limit)?);
    }
    let dated = |at, amount| Dated { currency: Currency::su(), at, amount };
    for (account, balance, credit_limit) in totals.into_values() {
        if credit_limit > Amount::ZERO {
            funder.set_credit_limit(&account, dated(Instant::EARLIEST, credit_limit)).await?;
        }
        let account = accounts::by_id(write, account.id).await?;
        // Setting the same balance again would forgive what has been spent since.
        if account.terms.openings.iter().any(|known| known.currency.is_su() && known.amount == balance) {
            continue;
        }
        let own =
            allocations::allocations(write, &accounts::scope_over(std::slice::from_ref(&account))).await?;
        let is_funded = own.iter().any(|each| each.currency.is_su() && each.in_force(write.now));
        funder
            .set_opening_balance(&account, dated(write.now, balance), (!is_funded).then_some(through))
            .await?;
    }
    Ok(left_out)
}

/// Returns the fund's account, and the words of its name that restrict it to a machine or a user.
async fn account_of<'a>(read: &Read, fund: &'a Fund) -> Result<(Account, Option<&'a str>)> {
    let (name, restriction) = match fund.project_and_restriction() {
        Some((project, restriction)) if accounts::named(read, fund.name.as_str()).await?.is_none() => {
            (project, Some(restriction))
        }
        _ => (fund.name.as_str(), None),
    };
    let missing =
        || Error::in_field("balances", format!("line {}: {}", fund.line, Error::no_such("account", name)));
    Ok((accounts::named(read, name).await?.ok_or_else(missing)?, restriction))
}
