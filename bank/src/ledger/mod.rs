//! The append-only ledger. Nothing posts to it but [`replay`], which works out what it should
//! hold and adds the difference.

mod balances;
mod burn_down;
mod entries;
mod position;

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::books::{Books, Entry, Pot, difference, net_change};
use bursar_domain::{AccountId, Instant};

pub use balances::{BalanceQuery, available, balances};
pub(crate) use burn_down::burn_down;
pub(crate) use entries::{fates, posted_since};
pub(crate) use position::{Costing, books_at};

use crate::db::Sql;
use crate::{Read, Result, Who, Write, funding, usage};

/// For each account, the earliest instant at which something about it changed.
pub(crate) type Changed = BTreeMap<AccountId, Instant>;

pub(crate) async fn has_closing_due(read: &Read) -> Result<bool> {
    Ok(!closing_due(read).await?.is_empty())
}

pub(crate) async fn post_closing_due(write: &Write) -> Result<()> {
    replay_as(write, closing_due(write).await?, Who::Bursar, "a period ended").await
}

async fn closing_due(read: &Read) -> Result<Changed> {
    let due = sql!(
        "SELECT id, next_closing_at FROM accounts WHERE centre_id = ? AND next_closing_at <= ?",
        read.centre.id,
        read.now
    );
    Ok(due.values(read.db()).await?.into_iter().collect())
}

/// Brings the ledger into line with the accounts' allocations and runs.
pub(crate) async fn replay(write: &Write, changed: Changed, reason: &str) -> Result<()> {
    replay_as(write, changed, write.who, reason).await
}

async fn replay_as(write: &Write, mut changed: Changed, author: Who, reason: &str) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    let pots = funding::pots(write, &Scope::Accounts(changed.keys().copied().collect())).await?;
    let funded: std::collections::BTreeSet<AccountId> =
        pots.iter().map(|pot| pot.allocation.account).collect();
    changed.retain(|account, _| funded.contains(account));
    let Some(&earliest) = changed.values().min() else {
        return Ok(());
    };
    let scope = Scope::Accounts(funded);
    let marks = Marks::load(write, &scope).await?;
    let from = write.calendar().start_of_day_at(marks.not_after_next_closing(earliest));
    let marks = marks.advanced_to(write.now);
    let (mut books, posted) = rewind(write, pots.clone(), from).await?;
    let charges = usage::daily_charges(write, &scope, from, Instant::LATEST).await?;
    let due = marks.keep_due(&pots, books.replay(&charges, Instant::LATEST)?);
    entries::append(write, &difference(&due, &posted)?, author, reason).await?;
    marks.save(write, &pots).await
}

/// The books as they were just before `from`, and the entries that have been posted since.
async fn rewind(read: &Read, mut pots: Vec<Pot>, from: Instant) -> Result<(Books, Vec<Entry>)> {
    let posted = posted_since(read, pots.iter().map(|pot| pot.allocation.id).collect(), from).await?;
    let since = net_change(&posted)?;
    for pot in &mut pots {
        pot.remaining = pot.remaining.minus(since.get(&pot.allocation.id).copied().unwrap_or_default())?;
    }
    Ok((Books::open(from, pots), posted))
}

/// How far each account has been closed, and when it next must be.
pub(crate) struct Marks(BTreeMap<AccountId, (Instant, Option<Instant>)>);

impl Marks {
    pub(crate) async fn load(read: &Read, scope: &Scope) -> Result<Self> {
        let query = sql!(
            "SELECT id, closed_through, next_closing_at FROM accounts WHERE centre_id = ?",
            read.centre.id
        );
        let rows =
            query.within(scope, "id").values::<(AccountId, Instant, Option<Instant>)>(read.db()).await?;
        Ok(Self(rows.into_iter().map(|(account, closed, next)| (account, (closed, next))).collect()))
    }

    /// The ledger is whole only up to the next closing, so no replay may begin after it.
    fn not_after_next_closing(&self, instant: Instant) -> Instant {
        self.0.values().filter_map(|(_, next)| *next).fold(instant, Instant::min)
    }

    /// A slow clock moves no mark back.
    fn advanced_to(mut self, now: Instant) -> Self {
        self.0.values_mut().for_each(|(closed, _)| *closed = now.max(*closed));
        self
    }

    /// Leaves out the closing entries whose time has not come.
    pub(crate) fn keep_due(&self, pots: &[Pot], mut entries: Vec<Entry>) -> Vec<Entry> {
        let closed_through: BTreeMap<_, _> =
            pots.iter().map(|pot| (pot.allocation.id, self.0[&pot.allocation.account].0)).collect();
        entries.retain(|entry| {
            let allocation = entry.from.allocation().or(entry.to.allocation());
            !entry.kind.is_closing() || allocation.is_some_and(|id| entry.effective_at <= closed_through[&id])
        });
        entries
    }

    async fn save(mut self, write: &Write, pots: &[Pot]) -> Result<()> {
        self.0.values_mut().for_each(|(_, next)| *next = None);
        for allocation in pots.iter().map(|pot| &pot.allocation) {
            if let Some((closed, next)) = self.0.get_mut(&allocation.account)
                && allocation.period.end > *closed
            {
                *next = Some(next.unwrap_or(Instant::LATEST).min(allocation.period.end));
            }
        }
        let centre = write.centre.id;
        let rows = self.0.into_iter().map(|(id, (closed, next))| values![centre, id, closed, next]).collect();
        Sql::for_rows(
            write.db(),
            "UPDATE accounts SET closed_through = v.column3, next_closing_at = v.column4 FROM (",
            rows,
            ") v WHERE centre_id = v.column1 AND id = v.column2",
        )
        .await
    }
}
