//! Planned usage, by project and against the clusters' capacity.

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Currency, Month, Share};
use bursar_macros::use_case;

use crate::directory::accounts::Account;
use crate::directory::clusters;
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::workflows::plans;
use crate::{Read, Result, row};

#[use_case]
pub async fn plan(read: &Read, account: &Account) -> Result<Table> {
    let mut table = Table::new(
        "The plan",
        read.calendar(),
        [("month", "Month", Kind::Time), ("planned", "Planned", Kind::Number)],
    );
    table.rows.extend(
        plans::plan(read, account)
            .await?
            .into_iter()
            .map(|(month, amount)| row![Value::Month(month), Cell::exact(amount, &Currency::su())]),
    );
    Ok(table)
}

/// For twelve months from this one. Capacity is the clusters' core-hours, taken as 1 SU each.
#[use_case]
pub async fn plans_against_capacity(read: &Read) -> Result<Table> {
    read.require_admin()?;
    let figures = [
        ("projects", "Projects with a plan"),
        ("planned", "Planned"),
        ("capacity", "Capacity"),
        ("planned_percent", "Of capacity"),
    ];
    let mut table = Table::new(
        "Plans against capacity",
        read.calendar(),
        [("month", "Month", Kind::Time)]
            .into_iter()
            .chain(figures.map(|(key, title)| (key, title, Kind::Number))),
    );
    let (plans, clusters) = (plans::all(read, &Scope::WholeCentre).await?, clusters::all(read).await?);
    for month in (0..12).map(|ahead| Month::of(read.today()).plus(ahead)) {
        let amounts: Vec<Amount> = plans.values().filter_map(|plan| plan.get(&month)).copied().collect();
        let days =
            month.first_day().series(jiff::Span::new().days(1)).take_while(|day| *day <= month.last_day());
        let core_days: Option<i64> =
            days.flat_map(|day| clusters.iter().map(move |cluster| cluster.cores_on(day))).sum();
        let capacity = core_days
            .filter(|_| !clusters.is_empty())
            .map(|core_days| Amount::from_units(24).prorated(core_days, 1))
            .transpose()?;
        let planned = Amount::sum(amounts.iter().copied())?;
        let share = capacity.and_then(|capacity| Share::of(planned.steps(), capacity.steps()));
        let [planned, capacity] = [Some(planned), capacity]
            .map(|amount| amount.map(|amount| Cell::amount(amount, &Currency::su())));
        table.rows.push(row![Value::Month(month), amounts.len(), planned, capacity, share]);
    }
    Ok(table)
}
