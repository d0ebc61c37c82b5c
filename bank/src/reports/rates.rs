//! Rate cards, currencies, and the explanation of a price.

use bursar_domain::rates::{Card, Combine, Factor, GpuPrices, Line, Quote, Rates, Resource, Stretch};
use bursar_domain::{Currency, Instant, clock_time};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::books::rates;
use crate::directory::currencies;
use crate::tables::table::Table;
use crate::tables::{ExactQuantity, OrLabel, Report, Row, Worded};
use crate::{Read, Result};

/// A currency of the centre.
#[derive(Row)]
pub struct CurrencyRow {
    #[row("Currency")]
    pub currency: Currency,
}

/// Lists the currencies. Anyone who has signed in may see them.
#[use_case]
pub async fn currencies(read: &Read) -> Result<Report<CurrencyRow>> {
    let mut report = Report::new("Currencies", read.calendar());
    report
        .rows
        .extend(currencies::currencies(read).await?.into_iter().map(|currency| CurrencyRow { currency }));
    Ok(report)
}

/// A rate card. A rate is null if that resource is not charged for.
#[derive(Row)]
pub struct RateCardRow {
    #[row("Cluster")]
    pub cluster: String,
    #[row("Currency")]
    pub currency: Currency,
    /// This is null for a card with no first day.
    #[row("First day")]
    pub from: OrLabel<Date>,
    #[row("Per core-hour")]
    pub core_hour: Option<Decimal>,
    #[row("Per GPU-hour")]
    pub gpu_hour: Option<Decimal>,
    /// The types that have a price of their own, like `a100=20, h100=40`.
    #[row("Per GPU-hour by type")]
    pub gpu_types: Option<GpuPrices>,
    #[row("Per GiB-hour")]
    pub gib_hour: Option<Decimal>,
    #[row("Per node-hour")]
    pub node_hour: Option<Decimal>,
    #[row("Per billing-hour")]
    pub billing_hour: Option<Decimal>,
    /// This is null if a job pays for all its resources together.
    #[row("A job pays for")]
    pub combine: Option<Combine>,
    /// Each factor is on a line of its own.
    #[row("Factors", prose)]
    pub factors: Option<Worded>,
}

/// Lists the rate cards. Anyone who has signed in may see them.
#[use_case]
pub async fn list(read: &Read) -> Result<Report<RateCardRow>> {
    let mut report = Report::new("Rate cards", read.calendar());
    for (cluster, Card { currency, from, rates }) in rates::cards(read).await? {
        let from = OrLabel((from > Instant::EARLIEST).then(|| read.calendar().day_of(from)), "None");
        let Rates { core_hour, gpu_hour, gpu_types, gib_hour, node_hour, billing_hour, combine, factors } =
            rates;
        let charged = |rate: Decimal| (!rate.is_zero()).then_some(rate);
        let lines = |write: fn(&Factor) -> String| factors.iter().map(write).collect::<Vec<_>>().join("\n");
        report.rows.push(RateCardRow {
            cluster,
            currency,
            from,
            core_hour: charged(core_hour),
            gpu_hour: charged(gpu_hour),
            gpu_types: Some(gpu_types).filter(|prices| !prices.is_empty()),
            combine: Some(combine).filter(|combine| !combine.is_sum()),
            gib_hour: charged(gib_hour),
            node_hour: charged(node_hour),
            billing_hour: charged(billing_hour),
            factors: (!factors.is_empty())
                .then(|| Worded { text: lines(Factor::as_typed), words: lines(Factor::to_string) }),
        });
    }
    Ok(report)
}

/// A job's price in one currency, and how it was calculated.
#[derive(Row)]
struct PriceRow {
    #[row("Currency")]
    currency: Currency,
    #[row("Price")]
    cost: ExactQuantity,
    #[row("How it is calculated", prose)]
    working: String,
}

fn working_of(Line { resource, gpu_type, count, rate }: &Line) -> String {
    let name = match resource {
        Resource::Cores => "cores",
        Resource::Gpus => "GPUs",
        Resource::Memory => "GiB",
        Resource::Nodes => "nodes",
        Resource::Billing => "billing units",
    };
    let name = if *count == Decimal::ONE { name.trim_end_matches('s') } else { name };
    let gpu_type = gpu_type.as_ref().map(|own| format!("{own} ")).unwrap_or_default();
    format!("{} {gpu_type}{name} × {}", count.normalize(), rate.normalize())
}

/// Shows the price in each currency, and how it was calculated.
pub(crate) fn price_table(read: &Read, quotes: &[Quote<'_>]) -> Table {
    let mut report = Report::new("The price", read.calendar());
    for Quote { card, lines, stretches, amount } in quotes {
        let resource = |own: &[Line]| Vec::from_iter(own.iter().map(working_of)).join(" + ");
        let resources =
            Vec::from_iter(lines.chunk_by(|one, next| one.resource == next.resource).map(resource));
        let hourly = match card.rates.combine {
            Combine::Max if resources.len() > 1 => format!("The dearest of ({})", resources.join("; ")),
            _ => resources.join(" + "),
        };
        let stretch = |Stretch { seconds, factors }: &Stretch<'_>| {
            factors.iter().fold(clock_time(*seconds), |text, factor| format!("{text} {factor}"))
        };
        let stretches: Vec<String> = stretches.iter().map(stretch).collect();
        let working = match hourly {
            hourly if hourly.is_empty() => "Nothing that this job uses has a price".into(),
            hourly => format!("{hourly} {} an hour, for {}", card.currency, stretches.join(", and for ")),
        };
        let cost = ExactQuantity::new(*amount, &card.currency);
        report.rows.push(PriceRow { currency: card.currency.clone(), cost, working });
    }
    report.table()
}
