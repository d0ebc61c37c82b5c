//! A cluster's calendar, its policy and its accounts' priorities.

use bursar_domain::access::Scope;
use bursar_domain::priority::Basis;
use bursar_macros::use_case;
use rust_decimal::Decimal;

use crate::books::ledger::{self, View};
use crate::directory::accounts;
use crate::directory::clusters::Cluster;
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::workflows::scheduling::{self, Event, EventKind, Standing};
use crate::{Read, Result, row};

#[use_case]
pub async fn calendar(read: &Read, cluster: &Cluster) -> Result<Table> {
    let columns = [
        ("kind", "What", Kind::Text),
        ("starts_at", "From", Kind::Time),
        ("ends_at", "Until", Kind::Time),
        ("title", "About", Kind::Prose),
        ("number", "Number", Kind::Number),
    ];
    let mut table = Table::new("What is coming", read.calendar(), columns);
    for Event { kind, number, title, period, .. } in scheduling::events(read, cluster).await? {
        let label = match kind {
            EventKind::Maintenance => "Maintenance",
            EventKind::Rundown => "Rundown",
            EventKind::Reservation => "Reservation",
        };
        table.rows.push(row![
            Value::Term(Some(kind.to_string()), label),
            period.start,
            period.end,
            title,
            number
        ]);
    }
    Ok(table)
}

/// One row, whose keys are those of a centre file. Anyone who has signed in may see it.
pub fn policy(read: &Read, Cluster { name, scheduling: policy, .. }: &Cluster) -> Table {
    let columns = [
        ("cluster", "Cluster"),
        ("basis", "Jobs are ordered by"),
        ("large_cores", "A job is large from so many cores"),
        ("large_bonus", "Bonus for large jobs, in %"),
        ("bonus_times", "Times of the bonus"),
        ("rundowns", "Rundowns, which have the bonus too"),
        ("plan_weight", "Weight of keeping to the plan, in %"),
    ];
    let mut table =
        Table::new("The policy", read.calendar(), columns.map(|(key, title)| (key, title, Kind::Text)));
    let basis = match policy.basis {
        Basis::FairShare => "Half waiting, and half fair share",
        Basis::Allocation => "Half waiting, and half size of allocation",
        Basis::Scheduler => "The scheduler's own rules",
    };
    let [bonus_times, rundowns] = [&policy.bonus_times, &policy.rundowns]
        .map(|times| Some(scheduling::listed(times, "\n")).filter(|text| !text.is_empty()));
    table.rows.push(row![
        name.as_str(),
        Value::Term(Some(policy.basis.to_string()), basis),
        policy.large_cores,
        i64::from(policy.large_bonus),
        bonus_times,
        rundowns,
        i64::from(policy.plan_weight)
    ]);
    table
}

/// The rows that the actor may see, of shares in the whole centre.
#[use_case]
pub async fn priorities(read: &Read, at: Option<&str>) -> Result<Table> {
    let (at, mut accounts) = (read.instant_or_now(at)?, accounts::within(read, &Scope::WholeCentre).await?);
    accounts.retain(|account| !account.holder.passes_funds_on() && !account.is_closed);
    let wallets = ledger::position(read, &accounts, View::at(at)).await?.wallets;
    let given = wallets
        .iter()
        .map(|(account, wallet)| Ok((*account, scheduling::shares_given(read, wallet, None, at)?)))
        .collect::<Result<_>>()?;
    let (standings, scope) =
        (scheduling::standings(given, &scheduling::recent_usage(read, at).await?), read.scope());
    let columns = [
        ("account", "Account", Kind::Text),
        ("allocation_share", "Share of allocations", Kind::Number),
        ("usage_share", "Share of recent use", Kind::Number),
        ("fair_share", "Fair share", Kind::Number),
    ];
    let mut table = Table::new("Fair share", read.calendar(), columns);
    for account in accounts.iter().filter(|account| scope.contains(account.id)) {
        if let Some(Standing { allocation_share, usage_share, factors }) = standings.get(&account.id) {
            let [given, used, fair] = [*allocation_share, *usage_share, factors.fair_share]
                .map(|share| Decimal::new((share * 1e6).round() as i64, 6));
            table.rows.push(row![Cell::project(&account.name), given, used, fair]);
        }
    }
    Ok(table)
}
