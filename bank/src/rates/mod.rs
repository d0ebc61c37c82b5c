//! Rate cards: one for each cluster, currency and date.

mod currencies;
mod entity;

use bursar_domain::rates::{Card, Factor, Quote, Rates, Stretch, Tariff};
use bursar_domain::{ClusterId, Currency, Instant, clock_time};
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::clusters::Cluster;
use crate::db::{Sql, from_json, to_json};
use crate::table::{Cell, Kind, Table};
use crate::{Change, Error, Read, Result, Write, centres, row, runs};
pub use currencies::{currencies_table, remove_currency};
use entity::Model;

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

/// What tells a card from all others.
#[derive(Clone)]
pub struct CardKey {
    pub cluster: Cluster,
    pub currency: Currency,
    /// A card with no first day has always held.
    pub from: Option<Date>,
}

impl CardKey {
    fn starts_at(&self, read: &Read) -> Instant {
        self.from.map_or(Instant::EARLIEST, |day| read.calendar().start_of(day))
    }

    fn name(&self) -> String {
        let since = self.from.map(|day| format!(" from {day}")).unwrap_or_default();
        format!("in {} on {}{since}", self.currency, self.cluster.name)
    }

    fn selecting(&self, read: &Read, verb: &str) -> Sql {
        let text = format!(
            "{verb} FROM rate_cards WHERE centre_id = ? AND cluster_id = ? AND LOWER(currency) = LOWER(?) AND starts_at = ?"
        );
        sql!(text, read.centre.id, self.cluster.id, self.currency.as_str(), self.starts_at(read))
    }

    async fn stored(&self, read: &Read) -> Result<Option<Rates>> {
        let rates: Option<String> = self.selecting(read, "SELECT rates").first(read.db()).await?;
        rates.map(|rates| from_json(&rates)).transpose()
    }

    async fn delete(&self, write: &Write) -> Result<()> {
        match self.selecting(write, "DELETE").run(write.db()).await? {
            0 => Err(Error::in_field("from", format!("there is no card {}", self.name()))),
            _ => Ok(()),
        }
    }
}

/// Adds or replaces a card, and prices again the runs that started since. A new code creates its currency. The card takes
/// the place of `former`, if that is given.
pub async fn declare(write: &Write, key: CardKey, rates: Rates, former: Option<CardKey>) -> Result<()> {
    write.require_admin()?;
    rates.check()?;
    let key =
        CardKey { currency: centres::find_or_create_currency(write, key.currency.clone()).await?, ..key };
    let stored = former.as_ref().unwrap_or(&key).stored(write).await?;
    let (cluster, mut since) = (&key.cluster, key.starts_at(write));
    let moved = former.filter(|former| former.name().to_lowercase() != key.name().to_lowercase());
    if moved.is_none() && stored.as_ref() == Some(&rates) {
        return Ok(());
    }
    let mut change = Change::to("rates", key.name(), stored.is_none());
    change.note(describe(&rates));
    if let Some(stored) = stored.filter(|stored| *stored != rates) {
        change.note(format!("was {}", describe(&stored)));
    }
    let row = Model {
        centre_id: write.centre.id,
        cluster_id: cluster.id,
        currency: key.currency.to_string(),
        starts_at: since,
        rates: to_json(&rates)?,
    };
    write.save(row).await?;
    match moved {
        Some(former) if former.cluster.id != cluster.id => remove(write, &former).await?,
        Some(former) => {
            former.delete(write).await?;
            change.note(format!("in place of the card {}", former.name()));
            since = since.min(former.starts_at(write));
        }
        None => {}
    }
    change.note(reprice_from(write, cluster, since).await?);
    write.record(change);
    Ok(())
}

/// The card before it goes on in its place.
pub async fn remove(write: &Write, key: &CardKey) -> Result<()> {
    write.require_admin()?;
    key.delete(write).await?;
    let repriced = reprice_from(write, &key.cluster, key.starts_at(write)).await?;
    write.record(Change::event("rates", key.name(), format!("removed, {repriced}")));
    Ok(())
}

async fn reprice_from(write: &Write, cluster: &Cluster, start: Instant) -> Result<String> {
    runs::reprice(write, sql!("AND cluster_id = ? AND started_at >= ?", cluster.id, start)).await
}

fn hourly(rates: &Rates) -> [(&'static str, &'static str, Decimal); 5] {
    [
        ("core_hour", "Core-hour", rates.core_hour),
        ("gpu_hour", "GPU-hour", rates.gpu_hour),
        ("gib_hour", "GiB-hour", rates.gib_hour),
        ("node_hour", "Node-hour", rates.node_hour),
        ("billing_hour", "Billing-hour", rates.billing_hour),
    ]
}

fn describe(rates: &Rates) -> String {
    let rated = hourly(rates).into_iter().filter(|(.., rate)| !rate.is_zero());
    let terms: Vec<String> = rated.map(|(key, _, rate)| format!("{key} {}", rate.normalize())).collect();
    let terms = if terms.is_empty() { vec!["free".into()] } else { terms };
    terms.into_iter().chain(rates.factors.iter().map(ToString::to_string)).collect::<Vec<_>>().join(", ")
}

/// Every card that has been declared, with its cluster's name.
pub(crate) async fn cards(read: &Read) -> Result<Vec<(String, Card)>> {
    let query = sql!(
        "SELECT c.name, r.currency, r.starts_at, r.rates FROM rate_cards r
         JOIN clusters c ON c.centre_id = r.centre_id AND c.id = r.cluster_id
         WHERE r.centre_id = ? ORDER BY c.name_key, r.currency, r.starts_at",
        read.centre.id
    );
    let card = |(cluster, currency, from, rates): (String, Currency, Instant, String)| {
        Ok((cluster, Card { currency, from, rates: from_json(&rates)? }))
    };
    query.values(read.db()).await?.into_iter().map(card).collect()
}

/// Anyone who has signed in may see them.
pub async fn list(read: &Read) -> Result<Table> {
    let head = [
        ("cluster", "Cluster", Kind::Text),
        ("currency", "Currency", Kind::Text),
        ("from", "From", Kind::Time),
    ];
    let rated = hourly(&Rates::default()).map(|(key, title, _)| (key, title, Kind::Number));
    let columns = head.into_iter().chain(rated).chain([("factors", "Factors", Kind::Prose)]);
    let mut table = Table::new("Rate cards", read.calendar(), columns);
    for (cluster, Card { currency, from, rates }) in cards(read).await? {
        let from = if from > Instant::EARLIEST {
            read.calendar().day_of(from).into()
        } else {
            Cell::nothing("Always")
        };
        let mut cells = row![cluster, currency.as_str(), from];
        cells.extend(hourly(&rates).map(|(.., rate)| Some(rate).filter(|rate| !rate.is_zero()).into()));
        let factors: Vec<String> = rates.factors.iter().map(Factor::as_typed).collect();
        cells.push((!factors.is_empty()).then(|| factors.join("\n")).into());
        table.rows.push(cells);
    }
    Ok(table)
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

/// One for each currency.
pub async fn cards_in_force(read: &Read, cluster: &Cluster) -> Result<Vec<Card>> {
    Ok(tariff(read, cluster.id).await?.cards_at(read.now).cloned().collect())
}
