//! Capacity plans: what each project expects to use, by month.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::{AccountId, Amount, Currency, Instant, Month, Share};

use crate::accounts::Account;
use crate::db::Sql;
use crate::table::{Cell, Kind, Table, Value};
use crate::{Change, Error, Read, Result, Write, clusters, row};

/// From this month, either way.
const MOST_MONTHS: i8 = 60;

pub(crate) async fn all(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, BTreeMap<Month, Amount>>> {
    let query = sql!("SELECT account_id, starts_at, amount FROM plans WHERE centre_id = ?", read.centre.id)
        .within(scope, "account_id");
    let mut plans: HashMap<AccountId, BTreeMap<Month, Amount>> = HashMap::new();
    for (account, starts_at, amount) in query.values::<(AccountId, Instant, Amount)>(read.db()).await? {
        plans.entry(account).or_default().insert(read.calendar().month_of(starts_at), amount);
    }
    Ok(plans)
}

/// Of a project's main account.
pub async fn plan(read: &Read, account: &Account) -> Result<BTreeMap<Month, Amount>> {
    Ok(all(read, &read.scope().narrowed_to([account.id])).await?.remove(&account.id).unwrap_or_default())
}

/// Months that are not given stay as they are, and one with no amount is no longer planned.
pub async fn set_plan(write: &Write, account: &Account, months: Vec<(Month, Option<Amount>)>) -> Result<()> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    if account.project_id.is_none() {
        return Err(Error::in_field(
            "months",
            format!("{} is not a project, so it cannot have a plan", account.name),
        ));
    }
    let (stored, this_month, centre) =
        (plan(write, account).await?, Month::of(write.today()), write.centre.id);
    let (mut wanted, mut change) = (stored.clone(), Change::to("project", &account.name, false));
    for (month, amount) in months.into_iter().filter(|(month, amount)| stored.get(month) != amount.as_ref()) {
        // An exported centre file may have months that have grown older than that since.
        let is_too_old = month < this_month.plus(-MOST_MONTHS) && write.who != crate::Who::Operator;
        if is_too_old || month > this_month.plus(MOST_MONTHS) {
            return Err(Error::in_field(
                "months",
                format!("{month} cannot be planned; a project plans within five years of now"),
            ));
        }
        change.note(amount.map_or(format!("no plan for {month}"), |amount| {
            format!("{} SU planned for {month}", amount.in_units())
        }));
        wanted.remove(&month);
        wanted.extend(amount.map(|amount| (month, amount)));
    }
    if !Amount::sum(wanted.values().copied())
        .is_ok_and(|all| all.steps() / Amount::STEPS_PER_UNIT <= Amount::MOST_UNITS)
    {
        return Err(Error::in_field(
            "months",
            format!(
                "the plan adds up to more than the limit of {} SU",
                bursar_domain::grouped(Amount::MOST_UNITS)
            ),
        ));
    }
    sql!("DELETE FROM plans WHERE centre_id = ? AND account_id = ?", centre, account.id)
        .run(write.db())
        .await?;
    let rows = wanted
        .into_iter()
        .map(|(month, amount)| values![centre, account.id, write.calendar().month(month).start, amount]);
    write.record(change);
    Sql::for_rows(
        write.db(),
        "INSERT INTO plans (centre_id, account_id, starts_at, amount)",
        rows.collect(),
        "",
    )
    .await
}

pub async fn plan_table(read: &Read, account: &Account) -> Result<Table> {
    let mut table = Table::new(
        "The plan",
        read.calendar(),
        [("month", "Month", Kind::Time), ("planned", "Planned", Kind::Number)],
    );
    table.rows.extend(
        plan(read, account)
            .await?
            .into_iter()
            .map(|(month, amount)| row![Value::Month(month), Cell::exact(amount, &Currency::su())]),
    );
    Ok(table)
}

/// For twelve months from this one. Capacity is the clusters' core-hours, taken as 1 SU each.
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
    let (plans, clusters) = (all(read, &Scope::WholeCentre).await?, clusters::all(read).await?);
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
