//! Rate cards, currencies, and the explanation of a price.

use bursar_domain::rates::{Card, Factor, Quote, Rates, Stretch};
use bursar_domain::{Instant, clock_time};
use bursar_macros::use_case;

use crate::books::rates;
use crate::directory::currencies;
use crate::tables::table::{Cell, Kind, Table};
use crate::{Read, Result, row};

/// Anyone who has signed in may see them.
#[use_case]
pub async fn currencies(read: &Read) -> Result<Table> {
    let mut table = Table::new("Currencies", read.calendar(), [("currency", "Currency", Kind::Text)]);
    table.rows.extend(currencies::currencies(read).await?.iter().map(|currency| row![currency.as_str()]));
    Ok(table)
}

/// Anyone who has signed in may see them.
#[use_case]
pub async fn list(read: &Read) -> Result<Table> {
    let head = [
        ("cluster", "Cluster", Kind::Text),
        ("currency", "Currency", Kind::Text),
        ("from", "From", Kind::Time),
    ];
    let rated = rates::hourly(&Rates::default()).map(|(key, title, _)| (key, title, Kind::Number));
    let columns = head.into_iter().chain(rated).chain([("factors", "Factors", Kind::Prose)]);
    let mut table = Table::new("Rate cards", read.calendar(), columns);
    for (cluster, Card { currency, from, rates }) in rates::cards(read).await? {
        let from = if from > Instant::EARLIEST {
            read.calendar().day_of(from).into()
        } else {
            Cell::nothing("Always")
        };
        let mut cells = row![cluster, currency.as_str(), from];
        cells
            .extend(rates::hourly(&rates).map(|(.., rate)| Some(rate).filter(|rate| !rate.is_zero()).into()));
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
