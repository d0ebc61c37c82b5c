//! The append-only ledger. Nothing posts to it but a replay, which works out what it should hold
//! and adds the difference.

mod entries;
mod family;
mod inputs;
mod overage;
mod pairs;
mod position;
pub(crate) mod recurring;
mod saving;
mod spending;
mod watching;

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::access::Scope;
use bursar_domain::books::{Books, Entry, EntryKind, Pot, difference, net_change};
use bursar_domain::{AccountId, Amount, Instant};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

pub(crate) use entries::{miscounted, posted_since, posted_singly, written_after};
pub(crate) use family::Family;
pub(crate) use inputs::drop_history;
pub(crate) use overage::{Overage, overage};
pub(crate) use pairs::{cancel_pair_allocations, carried_into};
pub(crate) use position::{
    Costing, Position, View, live_wallets, live_wallets_since, payers, position, recent_usage, wallet_now,
};
pub(crate) use saving::save_allocation;
use spending::Rewound;
pub use watching::watch;
pub(crate) use watching::{coming_quarters, snapshots, touch};

use crate::books::allocations;
use crate::directory::accounts::{self, Account};
use crate::store::centres;
use crate::store::entities::account;
use crate::{Read, Result, Who, Write};

/// Closing so many accounts takes a few hundredths of a second, during which the centre's other writers wait.
const CLOSED_AT_ONCE: u16 = 100;

/// A large import has months of charges for each account, which are in memory while it is replayed.
const REPLAYED_AT_ONCE: usize = 50;

/// For each account, the earliest instant at which its charges or holds changed.
pub(crate) type Changed = BTreeMap<AccountId, Instant>;

#[boxed]
pub(crate) async fn has_closing_due(read: &Read) -> Result<bool> {
    Ok(!closing_due(read, 1).await?.is_empty())
}

/// Posts one batch of the closings that are due, and returns whether that was all of them.
#[boxed]
pub(crate) async fn post_some_closings(write: &Write) -> Result<bool> {
    let due = closing_due(write, CLOSED_AT_ONCE).await?;
    let is_all = due.len() < CLOSED_AT_ONCE.into();
    post_closings(write, due).await.map(|()| is_all)
}

/// Posts the closings that are due in the families of these accounts.
#[boxed]
pub(crate) async fn post_closings_of(write: &Write, accounts: BTreeSet<AccountId>) -> Result<()> {
    let family = Family::load(write, accounts).await?;
    let due = family.accounts.iter().filter(|account| closing_due_at(write, account).is_some());
    post_closings(write, due.map(|account| account.id).collect()).await
}

async fn post_closings(write: &Write, due: BTreeSet<AccountId>) -> Result<()> {
    if !due.is_empty() {
        tracing::debug!(accounts = due.len(), until = write.close_until().unix(), "posting closings");
    }
    replay_as(write, due, write.close_until(), Who::Bursar, "a period ended").await
}

async fn closing_due(read: &Read, most: u16) -> Result<BTreeSet<AccountId>> {
    let due = read
        .select::<account::Entity>()
        .filter(account::Column::NextClosingAt.lte(read.close_until()))
        .order_by(account::Column::NextClosingAt)
        .limit(most.into());
    Ok(due.values([account::Column::Id]).await?.into_iter().collect())
}

fn closing_due_at(read: &Read, account: &Account) -> Option<Instant> {
    account.next_closing_at.filter(|at| *at <= read.close_until())
}

/// Brings the ledger into line after runs or holds have changed. Only a change that comes before
/// one of its account's closings needs the account's whole family.
#[boxed]
pub(crate) async fn replay(write: &Write, changed: Changed, reason: &str) -> Result<()> {
    let Some(first_day) = changed.values().min().map(|at| write.calendar().start_of_day_at(*at)) else {
        return Ok(());
    };
    let mut pots =
        allocations::pots_since(write, &Scope::Accounts(changed.keys().copied().collect()), first_day)
            .await?;
    let has_rules = write.centre.has_recurring();
    if pots.is_empty() && !has_rules {
        return Ok(());
    }
    let ids = match has_rules {
        true => changed.keys().copied().collect(),
        false => pots.iter().map(|pot| pot.allocation.account).collect(),
    };
    let funded = accounts::within(write, &Scope::Accounts(ids)).await?;
    // A job from before its project was created may be its first, from which recurring allocations are counted.
    let older = funded.iter().filter(|each| has_rules && changed[&each.id] <= each.life.start);
    let outdated = match BTreeSet::from_iter(older.map(|account| account.id)) {
        older if older.is_empty() => older,
        older => out_of_step(write, &Scope::Accounts(older)).await?,
    };
    let last_closings = family::last_closings(write, &funded, &pots);
    let (reopened, current): (Vec<Account>, Vec<Account>) = funded.into_iter().partition(|account| {
        outdated.contains(&account.id)
            || closing_due_at(write, account).is_some()
            || last_closings.get(&account.id).is_some_and(|closing| changed[&account.id] < *closing)
    });
    let earliest = |accounts: &[Account]| accounts.iter().map(|account| changed[&account.id]).min();
    for current in current.chunks(REPLAYED_AT_ONCE) {
        let from = write.calendar().start_of_day_at(earliest(current).unwrap_or(first_day));
        let scope = accounts::scope_over(current);
        let pots = Vec::from_iter(pots.extract_if(.., |pot| scope.contains(pot.allocation.account)));
        let (books, mut posted) = rewind(write, current, pots.clone(), from).await?;
        let rewound = Rewound { books, accounts: current, pots: &pots, given: &posted, from };
        let due =
            rewound.spend(write, &|books, charges| books.respend(&posted, charges, Instant::LATEST)).await?;
        posted.retain(|entry| entry.kind == EntryKind::Charge);
        let missing = difference(&due, &posted)?;
        entries::append(write, &missing, write.who, reason).await?;
        tracing::debug!(
            accounts = current.len(),
            from = from.unix(),
            entries = missing.len(),
            "replayed charges"
        );
    }
    // Each replay goes through a whole family, so the accounts that share a budget go together.
    let in_budget: BTreeSet<AccountId> = pots
        .iter()
        .filter(|pot| pot.allocation.kind.parent().is_some())
        .map(|pot| pot.allocation.account)
        .collect();
    let (together, apart): (Vec<Account>, Vec<Account>) =
        reopened.into_iter().partition(|account| in_budget.contains(&account.id));
    for accounts in apart.chunks(REPLAYED_AT_ONCE).chain([&together[..]]) {
        if let Some(from) = earliest(accounts) {
            replay_families(write, accounts.iter().map(|account| account.id).collect(), from, reason).await?;
        }
    }
    Ok(())
}

/// Replays the accounts, and all that share a pair or a budget with them, from the day of `from`.
#[boxed]
pub(crate) async fn replay_families(
    write: &Write,
    accounts: BTreeSet<AccountId>,
    from: Instant,
    reason: &str,
) -> Result<()> {
    replay_as(write, accounts, from, write.who, reason).await
}

/// Lists the accounts whose recurring allocations are no longer as the rules say.
#[boxed]
pub(crate) async fn out_of_step(read: &Read, scope: &Scope) -> Result<BTreeSet<AccountId>> {
    if read.centre.recurring.is_empty() {
        return Ok(BTreeSet::new());
    }
    let (accounts, pots) = (accounts::within(read, scope).await?, allocations::pots(read, scope).await?);
    let outdated = recurring::outdated(read, &accounts, &pots, read.close_until()).await?;
    Ok(outdated.iter().map(|(each, _)| each.account).collect())
}

#[boxed]
pub(crate) async fn replay_everything(write: &Write, reason: &str) -> Result<()> {
    let funded = allocations::allocations(write, &Scope::WholeCentre)
        .await?
        .iter()
        .map(|allocation| allocation.account)
        .collect();
    replay_families(write, funded, Instant::EARLIEST, reason).await
}

async fn replay_as(
    write: &Write,
    accounts: BTreeSet<AccountId>,
    from: Instant,
    author: Who,
    reason: &str,
) -> Result<()> {
    if accounts.is_empty() {
        return Ok(());
    }
    let mut family = Family::load(write, accounts).await?;
    let synced = family.sync(write).await?;
    // A debt that has been waiting for a next allocation may have one now.
    let in_debt = family
        .pots
        .iter()
        .filter(|pot| synced.is_some() && pot.remaining < Amount::ZERO && pot.allocation.is_closed_at_end());
    let unposted = family.accounts.iter().filter_map(|account| closing_due_at(write, account));
    let from = write.calendar().start_of_day_at(
        in_debt.map(|pot| pot.allocation.period.end).chain(unposted).chain(synced).fold(from, Instant::min),
    );
    let (books, posted) = rewind(write, &family.accounts, family.pots.clone(), from).await?;
    let funding = family.funding(write, write.close_until()).await?;
    let rewound =
        Rewound { books, accounts: &family.accounts, pots: &family.pots, given: &funding.movements, from };
    let due =
        rewound.spend(write, &|books, charges| books.replay(&funding, charges, Instant::LATEST)).await?;
    let missing = difference(&due, &posted)?;
    entries::append(write, &missing, author, reason).await?;
    tracing::debug!(
        accounts = family.accounts.len(),
        from = from.unix(),
        entries = missing.len(),
        "replayed families"
    );
    family.note_next_closings(write).await?;
    centres::note_closed(write).await
}

/// The books as they were just before `from`, which is the start of a day, and the entries posted since.
async fn rewind(
    read: &Read,
    accounts: &[Account],
    mut pots: Vec<Pot>,
    from: Instant,
) -> Result<(Books, Vec<Entry>)> {
    let posted = posted_since(read, pots.iter().map(|pot| pot.allocation.id).collect(), from).await?;
    let since = net_change(&posted)?;
    for pot in &mut pots {
        let net = since.get(&pot.allocation.id).copied().unwrap_or_default();
        (pot.remaining, pot.spent) = (pot.remaining.minus(net.remaining)?, pot.spent.minus(net.spent)?);
    }
    Ok((Books::open(read.calendar(), from, pots, accounts::terms_of(accounts)), posted))
}
