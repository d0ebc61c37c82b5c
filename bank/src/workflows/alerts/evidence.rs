//! What forecasts go by: recent spending, and the jobs that are running or waiting. Nothing here looks past its instant.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::{Charge, Wallet};
use bursar_domain::forecast::{Pending, RECENT_DAYS};
use bursar_domain::{AccountId, Amount, Currency, Instant, Period};

use crate::books::charges;
use crate::books::waiting::{self, Waiting};
use crate::directory::clusters;
use crate::{Read, Result};

/// In a view of the past, a job that waited for longer than this is not found.
const LONGEST_WAIT_DAYS: i64 = 30;

/// Returns each account's recent charges by day. A finished run counts on the day of its start, and a running one
/// evenly on each of its days.
pub(super) async fn recent_spending(
    read: &Read,
    (scope, currencies): (&Scope, &BTreeSet<Currency>),
    at: Instant,
    running: &[Charge],
    to_come: &[Charge],
) -> Result<HashMap<AccountId, Vec<Charge>>> {
    let (calendar, end) = (read.calendar(), at.plus_seconds(1));
    let since = calendar.start_of_day_at(at.plus_seconds(-RECENT_DAYS * Instant::DAY_SECONDS));
    // The total of a past day also has the runs that started later on that day.
    let whole_days_end = if at < read.now { calendar.start_of_day_at(at) } else { end };
    let mut charges = charges::daily(read, scope, Period { start: since, end: whole_days_end }).await?;
    for currency in currencies.iter().filter(|_| whole_days_end < end) {
        charges.extend(charges::summed(read, scope, currency, Period { start: whole_days_end, end }).await?);
    }
    for charge in to_come.iter().filter(|charge| charge.at >= since) {
        let (at, amount) = (calendar.start_of_day_at(charge.at), charge.amount.negated()?);
        charges.push(Charge { at, amount, ..charge.clone() });
    }
    for run in running {
        let days = at.seconds_since(run.at) / Instant::DAY_SECONDS + 1;
        let amount = run.amount.prorated(1, days)?;
        charges.extend((0..days).map(|day| Charge {
            at: run.at.plus_seconds(day * Instant::DAY_SECONDS),
            amount,
            ..run.clone()
        }));
    }
    let mut recent: HashMap<AccountId, Vec<Charge>> = HashMap::new();
    charges.into_iter().for_each(|charge| recent.entry(charge.account).or_default().push(charge));
    Ok(recent)
}

/// The jobs that were running or waiting at an instant.
#[derive(Default)]
pub(super) struct PendingJobs {
    costs: HashMap<(AccountId, Currency), Pending>,
    /// What the schedulers have reported as waiting, for each member.
    pub queued: HashMap<AccountId, Vec<Waiting>>,
}

impl PendingJobs {
    /// `running` is what the jobs with reserved funds have cost so far.
    pub(super) async fn load(
        read: &Read,
        (scope, currencies): (&Scope, &BTreeSet<Currency>),
        at: Instant,
        wallets: &HashMap<AccountId, Wallet>,
        running: &[Charge],
    ) -> Result<Self> {
        let mut pending = Self::default();
        for (account, wallet) in wallets {
            for hold in &wallet.holds {
                pending.of_account(*account, &hold.currency).add(hold.amount, Amount::ZERO);
            }
        }
        for run in running {
            pending.of_account(run.account, &run.currency).add(run.amount.negated()?, Amount::ZERO);
        }
        for each in waiting::waiting(read, scope, at).await? {
            pending.of_account(each.account, &each.currency).add(Amount::ZERO, each.startable);
            pending.queued.entry(each.account).or_default().push(each);
        }
        if let Some(earliest) = clusters::earliest_start_of_runs_at(read, at).await? {
            for currency in currencies {
                pending.add_ended_runs(read, scope, currency, earliest, at).await?;
            }
        }
        Ok(pending)
    }

    /// A run that has ended since counts at its time limit, as nobody knew then how long it would take.
    async fn add_ended_runs(
        &mut self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        earliest: Instant,
        at: Instant,
    ) -> Result<()> {
        let period =
            Period { start: earliest, end: at.plus_seconds(LONGEST_WAIT_DAYS * Instant::DAY_SECONDS) };
        let columns = "account_id, started_at, elapsed_seconds, time_limit_seconds, charged";
        let query = charges::started_in(read, columns, scope, currency, period).then(sql!(
            "AND ended_at > ? AND (started_at <= ? OR submitted_at <= ?) AND elapsed_seconds > 0 AND time_limit_seconds > 0",
            at,
            at,
            at
        ));
        for (account, started_at, elapsed, limit, charged) in
            query.values::<(AccountId, Instant, i64, i64, Amount)>(read.db()).await?
        {
            let seconds_left = (limit - at.seconds_since(started_at).max(0)).max(0);
            let cost = charged.prorated(seconds_left, elapsed).unwrap_or(Amount::BOUNDLESS);
            let [running, waiting] =
                if started_at <= at { [cost, Amount::ZERO] } else { [Amount::ZERO, cost] };
            self.of_account(account, currency).add(running, waiting);
        }
        Ok(())
    }

    fn of_account(&mut self, account: AccountId, currency: &Currency) -> &mut Pending {
        self.costs.entry((account, currency.clone())).or_default()
    }

    pub(super) fn of(&self, accounts: &BTreeSet<AccountId>, currency: &Currency) -> Pending {
        let mut sum = Pending::default();
        for own in accounts.iter().filter_map(|account| self.costs.get(&(*account, currency.clone()))) {
            sum.add(own.running, own.waiting);
        }
        sum
    }
}
