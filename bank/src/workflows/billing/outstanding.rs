//! What is due and has not been billed, or has been billed and is no longer due.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Instant, Period};

use super::invoiced::Invoiced;
use super::lines::{self, Line, Payers, Whole};
use crate::books::locks;
use crate::directory::accounts::{self, Account, Holder};

use crate::{Error, Read, Result};

pub(super) struct Difference {
    pub line: Line,
    /// There is a bit for each day of the month that is the payer's.
    pub days: i64,
    /// A correction goes on the payer's next invoice. Any other line waits for the invoice of its own month.
    pub is_correction: bool,
}

#[derive(Default)]
struct Sum {
    quantity: Amount,
    amount: Amount,
}

/// The whole centre's differences, up to some month's end.
pub(super) struct Outstanding {
    pub accounts: HashMap<AccountId, Account>,
    pub invoiced: Invoiced,
    /// They are in order of account and month.
    pub differences: Vec<Difference>,
}

impl Outstanding {
    /// Besides the period, it looks at each earlier month that has been invoiced or should be.
    pub(super) async fn load(read: &Read, period: Period) -> Result<Self> {
        let (accounts, first) = (
            accounts::within(read, &Scope::WholeCentre).await?,
            read.centre.invoices_from.unwrap_or(Instant::EARLIEST),
        );
        let invoiced =
            Invoiced::load(read, &Scope::WholeCentre, Period { end: period.end, ..Period::ALWAYS }).await?;
        let start = invoiced
            .headings
            .values()
            .map(|each| each.period.start)
            .chain(invoiced.charges.iter().map(|row| row.starts_at))
            .fold(first.min(period.start), Instant::min);
        let payers = Payers::load(read, &accounts, &invoiced).await?;
        // Each line has what is due, and then what has been billed.
        let mut sums: BTreeMap<(Whole, AccountId, Option<String>), (Sum, Sum)> = BTreeMap::new();
        for Line { whole, payer, fund_code, quantity, amount } in
            lines::due(read, &accounts, &payers, Period { start, ..period }).await?
        {
            sums.entry((whole, payer, fund_code)).or_default().0 = Sum { quantity, amount };
        }
        for row in &invoiced.charges {
            let (heading, month) =
                (&invoiced.headings[&row.invoice_id], read.calendar().month_of(row.starts_at));
            let unit_price = row.unit_price.parse().map_err(Error::internal)?;
            let whole = Whole {
                account: row.account_id,
                month,
                money: heading.money.clone(),
                item: row.item.clone(),
                unit_price,
            };
            let Sum { quantity, amount } =
                &mut sums.entry((whole, heading.payer, row.fund_code.clone())).or_default().1;
            (*quantity, *amount) = (quantity.plus(row.quantity)?, amount.plus(row.amount)?);
        }
        let (locked_until, mut differences) = (locks::locked_until(read).await?, Vec::new());
        for ((whole, payer, fund_code), (due, billed)) in sums {
            let amount = due.amount.minus(billed.amount.to_places(whole.places())?)?;
            let at = read.calendar().month(whole.month).start;
            let is_covered = invoiced.covers(payer, &whole.money, at);
            let is_settled = Some(at) < locked_until && !invoiced.reopened.contains(&(whole.account, at));
            let is_correction = is_covered
                || due.amount == Amount::ZERO
                || (is_settled && (at >= first || billed.amount != Amount::ZERO));
            // A difference of less than a coin waits until it has grown.
            if amount != Amount::ZERO
                && (is_correction
                    || at >= first
                    || period.contains(at)
                    || invoiced.reopened.contains(&(whole.account, at)))
            {
                let line =
                    Line { whole, payer, fund_code, quantity: due.quantity.minus(billed.quantity)?, amount };
                differences.push(Difference { days: payers.days_of(&line), line, is_correction });
            }
        }
        Ok(Self {
            accounts: accounts.into_iter().map(|account| (account.id, account)).collect(),
            invoiced,
            differences,
        })
    }

    /// An imported account has nobody to send an invoice to, until it becomes a project.
    pub(super) fn has_payer(&self, line: &Line) -> bool {
        self.accounts[&line.payer].holder != Holder::Nobody
    }
}
