//! What invoices have billed so far, and to whom.

use std::collections::{HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Currency, Instant, Month, Period};
use jiff::civil::Date;

use crate::store::entities::{invoice, invoiced_charge};
use crate::{Read, Result};

/// An invoice that no credit note has cancelled.
pub(super) struct Heading {
    pub payer: AccountId,
    pub money: Currency,
    pub period: Period,
}

pub(super) struct Invoiced {
    pub headings: HashMap<i64, Heading>,
    /// These are the charges of the invoices in `headings`. A cancelled invoice and its credit note add up to nothing.
    pub charges: Vec<invoiced_charge::Model>,
    payers: HashMap<(AccountId, Month), Vec<(i64, i64)>>,
    by_payer: HashMap<AccountId, Vec<i64>>,
    /// These accounts' months have had an invoice of their own that was cancelled.
    pub reopened: HashSet<(AccountId, Instant)>,
}

impl Invoiced {
    /// Loads the charges of some accounts in the months that start in a period.
    pub(super) async fn load(read: &Read, scope: &Scope, period: Period) -> Result<Self> {
        use invoice::Column::{Cancels, Currency as Money, EndsAt, Id, PayerId, StartsAt};
        use invoiced_charge::Column;
        use sea_orm::ColumnTrait;
        let query = read.select::<invoice::Entity>().values([Id, PayerId, Money, StartsAt, EndsAt, Cancels]);
        let all: Vec<(i64, AccountId, Currency, Instant, Instant, Option<i64>)> = query.await?;
        let void: HashSet<i64> = all.iter().filter_map(|row| Some([row.0, row.5?])).flatten().collect();
        let heading = |(number, payer, money, start, end, _)| {
            (number, Heading { payer, money, period: Period { start, end } })
        };
        let mut headings: HashMap<i64, Heading> = all.into_iter().map(heading).collect();
        let rows = read.select::<invoiced_charge::Entity>().within(scope, Column::AccountId);
        let mut charges = rows
            .filter(Column::StartsAt.gte(period.start))
            .filter(Column::StartsAt.lt(period.end))
            .all()
            .await?;
        let is_correction =
            |row: &invoiced_charge::Model| !headings[&row.invoice_id].period.contains(row.starts_at);
        // A correction says who pays only for a month that has never had an invoice of its own.
        let own: HashSet<_> = charges
            .iter()
            .filter(|row| !is_correction(row))
            .map(|row| (row.account_id, row.starts_at))
            .collect();
        let cancelled = charges.extract_if(.., |row| void.contains(&row.invoice_id));
        let reopened =
            cancelled.filter(|row| !is_correction(row)).map(|row| (row.account_id, row.starts_at)).collect();
        charges.sort_by_key(|row| (row.invoice_id, row.line));
        let mut payers: HashMap<_, Vec<_>> = HashMap::new();
        for row in charges
            .iter()
            .filter(|row| !is_correction(row) || !own.contains(&(row.account_id, row.starts_at)))
        {
            payers
                .entry((row.account_id, read.calendar().month_of(row.starts_at)))
                .or_default()
                .push((row.days, row.invoice_id));
        }
        headings.retain(|number, _| !void.contains(number));
        let mut by_payer: HashMap<AccountId, Vec<i64>> = HashMap::new();
        headings.iter().for_each(|(number, each)| by_payer.entry(each.payer).or_default().push(*number));
        Ok(Self { headings, charges, payers, by_payer, reopened })
    }

    /// Lists the numbers and periods of a payer's invoices.
    pub(super) fn of_payer(&self, payer: AccountId, money: &Currency) -> impl Iterator<Item = (i64, Period)> {
        let own =
            self.by_payer.get(&payer).into_iter().flatten().map(|number| (*number, &self.headings[number]));
        own.filter(move |(_, each)| each.money == *money).map(|(number, each)| (number, each.period))
    }

    pub(super) fn covers(&self, payer: AccountId, money: &Currency, at: Instant) -> bool {
        self.of_payer(payer, money).any(|(_, period)| period.contains(at))
    }

    pub(super) fn bit(day: Date) -> i64 {
        1 << (day.day() - 1)
    }

    /// Lists the days of a month on which one invoice takes over from another, or from none.
    pub(super) fn changes(&self, account: AccountId, month: Month) -> impl Iterator<Item = Date> {
        let flips = self
            .payers
            .get(&(account, month))
            .into_iter()
            .flatten()
            .fold(0, |all, (days, _)| all | (days ^ (days << 1)));
        let days = month
            .first_day()
            .series(jiff::ToSpan::day(1))
            .take_while(move |day| *day <= month.last_day() && flips >= Self::bit(*day));
        days.filter(move |day| flips & Self::bit(*day) != 0)
    }

    pub(super) fn payer(&self, account: AccountId, money: &Currency, day: Date) -> Option<AccountId> {
        let covering = self
            .payers
            .get(&(account, Month::of(day)))?
            .iter()
            .filter(|(days, _)| days & Self::bit(day) != 0);
        covering
            .map(|(_, number)| &self.headings[number])
            .find(|heading| heading.money == *money)
            .map(|heading| heading.payer)
    }
}
