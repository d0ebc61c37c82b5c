//! Reservations, for people.

use std::collections::BTreeMap;

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Amount, Currency, Period, ReservationId, counted};
use sea_orm::ColumnTrait;

use super::{Column, Entity, Model, State};
use crate::table::{Cell, Kind, Table, Value};
use crate::{Error, Read, Result, accounts, rates, row};

const MOST_LISTED: usize = 200;

pub struct Reservation {
    pub id: ReservationId,
    pub account: String,
    pub purpose: String,
    pub period: Period,
    pub state: State,
    pub is_placed: bool,
    /// `64 cores of aurora and 8 cores of testbed`.
    pub cores: String,
    /// Of what is held for it, or else of all its time.
    pub price: String,
    pub price_in_su: Amount,
    pub remark: Option<String>,
    pub may_cancel: bool,
}

pub(super) async fn visible_row(read: &Read, number: &str) -> Result<Model> {
    let row = read.one_where::<Entity>(Column::Id.eq(number.parse::<i64>().unwrap_or(0))).await?;
    row.filter(|row| read.scope().contains(row.account_id))
        .ok_or_else(|| Error::no_such("reservation", number))
}

pub async fn find(read: &Read, number: &str) -> Result<Reservation> {
    describe(read, visible_row(read, number).await?).await
}

/// Of each part for so long, in every currency that its cluster has a rate for.
pub(super) async fn prices(read: &Read, row: &Model, seconds: i64) -> Result<Vec<Vec<(Currency, Amount)>>> {
    let (is_high_priority, mut all) =
        (accounts::by_id(read, row.account_id).await?.is_high_priority, Vec::new());
    for part in row.parts()? {
        let (tariff, run) = (rates::tariff(read, part.cluster).await?, row.run(part.cores, seconds));
        all.push(
            tariff
                .quotes(&run.job(is_high_priority), read.calendar())?
                .iter()
                .map(|quote| (quote.card.currency.clone(), quote.amount))
                .collect(),
        );
    }
    Ok(all)
}

pub(super) async fn describe(read: &Read, row: Model) -> Result<Reservation> {
    let mut sums: BTreeMap<Currency, Amount> = BTreeMap::new();
    for (currency, amount) in
        prices(read, &row, if row.owed_seconds > 0 { row.owed_seconds } else { row.period().seconds() })
            .await?
            .concat()
    {
        let sum = sums.entry(currency).or_default();
        *sum = sum.plus(amount)?;
    }
    let cores: Vec<String> = row
        .clusters(read)
        .await?
        .iter()
        .map(|(cluster, cores)| format!("{} of {}", counted(*cores, "core"), cluster.name))
        .collect();
    let is_to_come = [State::Asked, State::Approved].contains(&row.state) && read.now < row.starts_at;
    Ok(Reservation {
        id: row.id,
        account: accounts::by_id(read, row.account_id).await?.name,
        period: row.period(),
        state: row.state,
        is_placed: row.parts()?.iter().all(|part| part.is_placed),
        cores: cores.join(" and "),
        price: sums
            .iter()
            .map(|(currency, sum)| format!("{} {currency}", sum.in_units()))
            .collect::<Vec<_>>()
            .join(" and "),
        price_in_su: sums.get(&Currency::su()).copied().unwrap_or_default(),
        may_cancel: is_to_come && read.actor().may(Permission::Manage, Target::Account(row.account_id)),
        purpose: row.purpose,
        remark: row.remark,
    })
}

/// The latest that the actor may see, of one project or of all. Those that wait for a decision come first.
pub async fn table(read: &Read, project: Option<&str>) -> Result<Table> {
    let columns = [
        ("reservation", "Number", Kind::Number),
        ("state", "State", Kind::Text),
        ("account", "Account", Kind::Text),
        ("starts_at", "From", Kind::Time),
        ("ends_at", "Until", Kind::Time),
        ("what", "Of", Kind::Text),
        ("cores", "Cores", Kind::Number),
        ("cost", "Price", Kind::Text),
        ("price", "Price in SU", Kind::Number),
        ("purpose", "Purpose", Kind::Prose),
        ("remark", "Note", Kind::Prose),
        ("about", "About", Kind::Prose),
        ("is_placed", "Scheduler has it", Kind::Text),
        ("may_cancel", "Can be cancelled", Kind::Text),
    ];
    let (mut table, scope) = (
        Table::new("Reservations", read.calendar(), columns),
        accounts::scope_of_project(read, project).await?,
    );
    let mut rows = read.select::<Entity>().all(read.db()).await?;
    rows.retain(|row| scope.contains(row.account_id));
    rows.sort_by_key(|row| (row.state != State::Asked, std::cmp::Reverse(row.id)));
    for row in rows.into_iter().take(MOST_LISTED) {
        let is_free =
            row.owed_seconds == 0 && [State::Declined, State::Cancelled, State::Failed].contains(&row.state);
        let all_cores: i64 = row.parts()?.iter().map(|part| part.cores).sum();
        let Reservation {
            id,
            account,
            purpose,
            period,
            state,
            is_placed,
            cores,
            price,
            price_in_su,
            remark,
            may_cancel,
        } = describe(read, row).await?;
        let (label, remark) = match state {
            State::Asked => ("Asked", remark),
            State::Approved if is_placed => {
                ("Approved", Some(format!("Submit with --reservation={}", id.name())))
            }
            State::Approved => ("Approved", Some("The scheduler has not got it yet.".into())),
            State::Charged => ("Charged", remark),
            State::Declined => ("Declined", remark),
            State::Cancelled => ("Cancelled", remark),
            State::Failed => ("Failed", remark),
        };
        let about =
            [purpose.as_str(), &cores].into_iter().chain(remark.as_deref()).collect::<Vec<_>>().join("\n");
        let state = Value::Term(Some(state.to_string()), label);
        table.rows.push(row![
            id.0,
            state,
            Cell::project(&account),
            period.start,
            period.end,
            cores,
            all_cores,
            Some(price).filter(|_| !is_free),
            Value::Exact(if is_free { Amount::ZERO } else { price_in_su }, Currency::su()),
            purpose,
            remark,
            about,
            is_placed,
            may_cancel
        ]);
    }
    Ok(table)
}
