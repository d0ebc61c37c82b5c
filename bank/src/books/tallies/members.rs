//! The tally of what each member was charged in the period of a cap.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, Instant, Period, PersonId};
use bursar_macros::boxed;

use super::Tallies;
use crate::books::usage;
use crate::store::db::Sql;
use crate::store::entities::member_tally::{Column, Entity, Model};
use crate::{Read, Result, Write};

/// Caps and the brake need at most four periods at a time in one currency. Any others are left from earlier funding.
const MAX_PERIODS: usize = 6;

/// The charges that a cap bounds on one account.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CapPeriod {
    account: AccountId,
    currency: Currency,
    start: Instant,
    end: Instant,
}

impl CapPeriod {
    pub(crate) fn new(account: AccountId, currency: &Currency, Period { start, end }: Period) -> Self {
        Self { account, currency: currency.clone(), start, end }
    }
}

pub(super) type MemberSums = BTreeMap<(CapPeriod, PersonId), Amount>;

pub(super) fn sums_of(rows: Vec<Model>) -> MemberSums {
    let sum = |Model { person_id, account_id, currency, starts_at, ends_at, charged, .. }| {
        ((CapPeriod { account: account_id, currency, start: starts_at, end: ends_at }, person_id), charged)
    };
    rows.into_iter().map(sum).collect()
}

impl Tallies {
    /// Finds what some people were charged in some periods. A sum of nothing is left out.
    #[boxed]
    pub(crate) async fn charged(
        &mut self,
        read: &Read,
        periods: BTreeSet<CapPeriod>,
        people: Vec<PersonId>,
    ) -> Result<MemberSums> {
        self.load(read, periods.iter().map(|each| each.account).collect()).await?;
        // All weekly limits have the same period, so one query serves them.
        let mut missing = BTreeMap::<_, BTreeSet<AccountId>>::new();
        for CapPeriod { account, currency, start, end } in periods {
            if !self.of_account[&account].cap_periods.contains(&(currency.clone(), Period { start, end })) {
                missing.entry((currency, start, end)).or_default().insert(account);
            }
        }
        for ((currency, start, end), accounts) in missing {
            let (period, scope) = (Period { start, end }, Scope::Accounts(accounts.clone()));
            for ((account, person), sum) in usage::charged_by_person(read, &scope, &currency, period).await? {
                self.members.insert((CapPeriod::new(account, &currency, period), person), sum);
            }
            accounts
                .into_iter()
                .for_each(|account| self.begin_period(read, account, currency.clone(), period));
        }
        let mut sums = sums_of(read.select::<Entity>().where_in(Column::PersonId, people).all().await?);
        sums.extend(self.members.clone());
        Ok(sums)
    }

    fn begin_period(&mut self, read: &Read, account: AccountId, currency: Currency, period: Period) {
        let periods = &mut self.edit(account).cap_periods;
        let mut dropped: Vec<_> = periods.extract_if(.., |(_, each)| each.end <= read.now).collect();
        let alike: Vec<usize> = (0..periods.len()).filter(|index| periods[*index].0 == currency).collect();
        if alike.len() >= MAX_PERIODS {
            dropped.push(periods.remove(alike[0]));
        }
        periods.push((currency, period));
        self.dropped
            .extend(dropped.iter().map(|(currency, period)| CapPeriod::new(account, currency, *period)));
    }
}

/// Deletes the rows of periods that are no longer tallied, and adds the sums to the stored ones.
pub(super) async fn save(write: &Write, dropped: Vec<CapPeriod>, sums: MemberSums) -> Result<()> {
    for CapPeriod { account, currency, start, end } in dropped {
        let rows =
            write.delete::<Entity>().where_eq(Column::AccountId, account).where_eq(Column::StartsAt, start);
        rows.where_eq(Column::EndsAt, end).where_eq(Column::Currency, currency).run().await?;
    }
    let (mut rows, mut shrunk) = (Vec::new(), Vec::new());
    for ((CapPeriod { account, currency, start, end }, person), amount) in sums {
        let key = values![write.centre.id, person, account, currency, start, end];
        shrunk.extend((amount < Amount::ZERO).then(|| key.clone()));
        rows.extend((amount != Amount::ZERO).then(|| [key, values![amount]].concat()));
    }
    let key = "centre_id, person_id, account_id, currency, starts_at, ends_at";
    let insert = format!("INSERT INTO member_tallies AS t ({key}, charged)");
    let add = format!("ON CONFLICT ({key}) DO UPDATE SET charged = t.charged + excluded.charged");
    Sql::for_rows(write.db(), &insert, rows, &add).await?;
    Sql::delete_keys(write.db(), "member_tallies", key, shrunk, "charged = 0").await
}
