//! Accounts whose closing entries depend on each other: a pair, or budgets and all their parts.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::access::Scope;
use bursar_domain::books::{Funding, Pot};
use bursar_domain::{AccountId, Instant};
use bursar_macros::boxed;

use super::{pairs, recurring, saving};
use crate::books::{allocations, holds};
use crate::directory::accounts::{self, Account};
use crate::store::db::Sql;
use crate::store::entities::account;
use crate::{Read, Result, Write};

pub(crate) struct Family {
    pub accounts: Vec<Account>,
    pub pots: Vec<Pot>,
}

impl Family {
    /// Loads the families of all these accounts as one family.
    #[boxed]
    pub(crate) async fn load(read: &Read, mut members: BTreeSet<AccountId>) -> Result<Self> {
        let (mut accounts, mut newcomers) = (Vec::new(), members.clone());
        while !newcomers.is_empty() {
            let (centre, ids) = (read.centre.id, Sql::ids(newcomers.iter().copied()));
            let linked = sql!(
                "SELECT p.account_id FROM allocations c JOIN allocations p ON p.centre_id = c.centre_id AND p.id = c.parent_id
                 WHERE c.centre_id = ? AND c.account_id IN ?
                 UNION SELECT c.account_id FROM allocations p JOIN allocations c ON c.centre_id = p.centre_id AND c.parent_id = p.id
                 WHERE p.centre_id = ? AND p.account_id IN ?",
                centre, ids.clone(), centre, ids
            );
            let found = accounts::within(read, &Scope::Accounts(newcomers)).await?;
            let partners = found
                .iter()
                .filter_map(|account| account.terms.pair.as_ref())
                .flat_map(|pair| [pair.normal, pair.high]);
            newcomers = linked
                .values::<AccountId>(read.db())
                .await?
                .into_iter()
                .chain(partners)
                .filter(|id| members.insert(*id))
                .collect();
            accounts.extend(found);
        }
        Ok(Self { accounts, pots: allocations::pots(read, &Scope::Accounts(members)).await? })
    }

    /// Brings the allocations of pairs and of recurring rules up to date. If any changed, it returns from when.
    pub(super) async fn sync(&mut self, write: &Write) -> Result<Option<Instant>> {
        let recurring = recurring::outdated(write, &self.accounts, &self.pots, write.close_until()).await?;
        let mut since = recurring.iter().map(|(_, since)| *since).min();
        if since.is_some() {
            saving::save_allocations(write, &Vec::from_iter(recurring.into_iter().map(|(each, _)| each)))
                .await?;
        }
        for account in &self.accounts {
            if pairs::sync_pair(write, account, &self.pots).await? {
                since = since.or(Some(Instant::LATEST));
            }
        }
        if since.is_some() {
            self.pots = allocations::pots(write, &accounts::scope_over(&self.accounts)).await?;
        }
        Ok(since)
    }

    #[boxed]
    pub(crate) async fn funding(&self, read: &Read, close_until: Instant) -> Result<Funding> {
        let ids: Vec<_> = self.pots.iter().map(|pot| pot.allocation.id).collect();
        Ok(Funding {
            policy: read.centre.policy,
            terms: self.accounts.iter().map(|account| (account.id, account.terms.clone())).collect(),
            movements: allocations::movements(read, &ids)
                .await?
                .into_iter()
                .map(|recorded| recorded.entry)
                .collect(),
            holds: holds::open_holds(read, &accounts::scope_over(&self.accounts), Instant::LATEST).await?,
            close_until,
        })
    }

    /// Each account's first boundary that has not come yet.
    pub(crate) fn next_closings(&self, read: &Read) -> BTreeMap<AccountId, Instant> {
        let after = read.close_until().plus_seconds(1);
        let top_ups = self.accounts.iter().filter_map(|account| {
            Some((account.id, account.terms.pair.as_ref()?.top_ups(after, read.calendar()).next()?))
        });
        let mut next = BTreeMap::new();
        // When a recurring allocation begins, the one after it must be made.
        let recurring = self.pots.iter().map(|pot| &pot.allocation).filter(|each| each.kind.is_recurring());
        let boundaries = ends(&self.pots).chain(recurring.map(|each| (each.account, each.period.start)));
        for (account, at) in boundaries.filter(|(_, at)| (after..Instant::LATEST).contains(at)).chain(top_ups)
        {
            next.entry(account).and_modify(|next: &mut Instant| *next = at.min(*next)).or_insert(at);
        }
        next
    }

    pub(super) async fn note_next_closings(&self, write: &Write) -> Result<()> {
        let next = self.next_closings(write);
        let outdated =
            self.accounts.iter().filter(|account| account.next_closing_at != next.get(&account.id).copied());
        let rows: Vec<_> =
            outdated.map(|account| (account.id, [next.get(&account.id).copied().into()])).collect();
        write
            .update_each::<account::Entity, 1>(account::Column::Id, [account::Column::NextClosingAt], rows)
            .await
    }
}

fn ends(pots: &[Pot]) -> impl Iterator<Item = (AccountId, Instant)> {
    pots.iter().map(|pot| (pot.allocation.account, pot.allocation.period.end))
}

/// Each account's latest boundary that has passed.
pub(super) fn last_closings(read: &Read, accounts: &[Account], pots: &[Pot]) -> BTreeMap<AccountId, Instant> {
    let (calendar, until) = (read.calendar(), read.close_until());
    let this_month = calendar.month(calendar.month_of(until)).start;
    let top_ups = accounts.iter().filter_map(|account| {
        Some((account.id, account.terms.pair.as_ref()?.top_ups(this_month, calendar).next()?))
    });
    let mut last = BTreeMap::new();
    for (account, at) in ends(pots).chain(top_ups).filter(|(_, at)| *at <= until) {
        last.entry(account).and_modify(|last: &mut Instant| *last = at.max(*last)).or_insert(at);
    }
    last
}
