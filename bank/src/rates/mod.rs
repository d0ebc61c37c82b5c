//! Rate cards: one for each cluster, currency and date.

mod entity;

use bursar_domain::rates::{Card, Quote, Rates, Stretch, Tariff};
use bursar_domain::{ClusterId, Currency, Instant, clock_time, counted};
use jiff::civil::Date;
use sea_orm::{ColumnTrait, ExprTrait};

use crate::clusters::Cluster;
use crate::db::{from_json, to_json};
use crate::table::{Cell, Kind, Table};
use crate::{Change, Read, Result, Write, centres, row, runs};
use entity::{Column, Entity, Model};

pub(crate) async fn tariff(read: &Read, cluster: ClusterId) -> Result<Tariff> {
    let query = sql!(
        "SELECT currency, starts_at, rates FROM rate_cards WHERE centre_id = ? AND cluster_id = ?",
        read.centre.id,
        cluster
    );
    let card = |(currency, from, rates): (Currency, Instant, String)| {
        Ok(Card { currency, from, rates: from_json(&rates)? })
    };
    Ok(Tariff::new(query.values(read.db()).await?.into_iter().map(card).collect::<Result<_>>()?))
}

/// Adds or replaces a card, and prices again the runs that started since. A new code creates its currency.
pub async fn declare(
    write: &Write,
    cluster: &Cluster,
    currency: Currency,
    from: Option<Date>,
    rates: Rates,
) -> Result<Change> {
    write.require_admin()?;
    rates.check()?;
    let currency = centres::find_or_create_currency(write, currency).await?;
    let starts_at = from.map_or(Instant::EARLIEST, |day| write.calendar().start_of(day));
    let key = Column::ClusterId
        .eq(cluster.id)
        .and(Column::Currency.eq(currency.as_str()))
        .and(Column::StartsAt.eq(starts_at));
    let stored =
        write.one_where::<Entity>(key).await?.map(|row| from_json::<Rates>(&row.rates)).transpose()?;
    let since = from.map(|day| format!(" from {day}")).unwrap_or_default();
    let mut change =
        Change::to("rates", format!("in {currency} on {}{since}", cluster.name), stored.is_none());
    if stored.as_ref() != Some(&rates) {
        let row = Model {
            centre_id: write.centre.id,
            cluster_id: cluster.id,
            currency: currency.to_string(),
            starts_at,
            rates: to_json(&rates)?,
        };
        write.save(row).await?;
        let repriced =
            runs::reprice(write, sql!("AND cluster_id = ? AND started_at >= ?", cluster.id, starts_at))
                .await?;
        change.note(format!("{} repriced", counted(repriced, "run")));
    }
    Ok(change)
}

/// A row for each currency, with its working.
pub(crate) fn price_table(read: &Read, quotes: &[Quote<'_>]) -> Table {
    let columns = [
        ("currency", "Currency", Kind::Text),
        ("cost", "Price", Kind::Number),
        ("working", "How it comes about", Kind::Prose),
    ];
    let mut table = Table::new("The price", read.calendar(), columns);
    for Quote { card, resources, stretches, amount } in quotes {
        let hourly: Vec<String> = resources
            .iter()
            .map(|(name, count, rate)| format!("{} {name} × {}", count.normalize(), rate.normalize()))
            .collect();
        let stretch = |Stretch { seconds, factors }: &Stretch<'_>| {
            factors.iter().fold(clock_time(*seconds), |text, factor| format!("{text} {factor}"))
        };
        let stretches: Vec<String> = stretches.iter().map(stretch).collect();
        let working = match hourly.join(" + ") {
            hourly if hourly.is_empty() => "Nothing that it uses has a rate".into(),
            hourly => format!("{hourly} {} an hour, for {}", card.currency, stretches.join(", and for ")),
        };
        table.rows.push(row![card.currency.as_str(), Cell::amount(*amount, &card.currency), working]);
    }
    table
}
