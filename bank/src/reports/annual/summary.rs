//! The year's main figures beside those of the year before, and the report as a whole.

use std::collections::BTreeMap;

use bursar_domain::{Amount, Currency, Share, counted, grouped, long_day, signed};
use bursar_macros::use_case;

use super::usage::change;
use super::{
    GrowthRow, ReportYear, clusters, growth, income, new_groups, outcomes, publications, research_funding,
    usage_by,
};
use crate::directory;
use crate::reports::names;
use crate::reports::stats::{By, Chart, Shape};
use crate::tables::table::Table;
use crate::tables::{AnyNumber, ExactQuantity, Hundredths, Report, Row};
use crate::{Read, Result};

/// One of the year's main figures.
#[derive(Row)]
pub struct AnnualFigureRow {
    #[row("Figure", prose)]
    pub figure: String,
    #[row("The year")]
    pub value: AnyNumber,
    #[row("The year before")]
    pub before: AnyNumber,
    #[row("Change")]
    pub change_percent: Option<Share>,
}

#[use_case]
pub async fn summary(read: &Read, year: ReportYear) -> Result<Report<AnnualFigureRow>> {
    figures(read, year, &growth(read, year).await?.rows).await
}

async fn figures(read: &Read, year: ReportYear, growth: &[GrowthRow]) -> Result<Report<AnnualFigureRow>> {
    let (mut report, both) = (Report::new("The year in figures", read.calendar()), [year, year.previous()]);
    report.set_title("value", &both[0].0.to_string());
    report.set_title("before", &both[1].0.to_string());
    let mut add = |figure: &str, [now, before]: [i64; 2], number: &dyn Fn(i64) -> AnyNumber| {
        report.rows.push(AnnualFigureRow {
            figure: figure.into(),
            value: number(now),
            before: number(before),
            change_percent: change(now, before),
        });
    };
    let of_use =
        |pick: &dyn Fn(&GrowthRow) -> i64| [0, 1].map(|back| growth.iter().nth_back(back).map_or(0, pick));
    add("Groups that ran jobs", of_use(&|row| signed(row.groups)), &AnyNumber::of);
    add("New groups", of_use(&|row| signed(row.new_groups)), &AnyNumber::of);
    add("Users who ran jobs", of_use(&|row| row.users), &AnyNumber::of);
    add("Jobs", of_use(&|row| row.runs), &AnyNumber::of);
    add("Core-hours", of_use(&|row| whole_hours(&row.core_hours)), &AnyNumber::of);
    let gpu_hours = of_use(&|row| whole_hours(&row.gpu_hours));
    if gpu_hours != [0, 0] {
        add("GPU-hours", gpu_hours, &AnyNumber::of);
    }
    let papers = outcomes::all_papers(read).await?;
    if !papers.is_empty() {
        let counts = both.map(|year| {
            signed(papers.iter().filter(|(own, _)| own.year == Some(outcomes::year_of_papers(year))).count())
        });
        add("Publications", counts, &AnyNumber::of);
    }
    let mut money = BTreeMap::<(&str, Currency), [Amount; 2]>::new();
    for (which, year) in both.into_iter().enumerate() {
        let funding = research_funding(read, year).await?.rows.into_iter();
        let funding = funding.flat_map(|row| {
            [
                ("Research grants of active PIs, total awarded", row.amount),
                ("Research grants of active PIs, the year's part", row.in_year),
            ]
        });
        for (figure, own) in
            income(read, year).await?.rows.into_iter().map(|row| ("Income", row.total)).chain(funding)
        {
            let sum = &mut money.entry((figure, own.currency)).or_default()[which];
            *sum = sum.plus(own.amount)?;
        }
    }
    for ((figure, currency), sums) in money {
        add(figure, sums.map(Amount::steps), &|steps| {
            AnyNumber::of(ExactQuantity::new(Amount::from_steps(steps), &currency))
        });
    }
    Ok(report)
}

fn whole_hours(hours: &Option<Hundredths>) -> i64 {
    let rounded = hours
        .as_ref()
        .map(|own| own.0.round_dp_with_strategy(0, rust_decimal::RoundingStrategy::MidpointAwayFromZero));
    rounded.and_then(|own| own.try_into().ok()).unwrap_or_default()
}

pub struct Whole {
    /// This says in a sentence what the year came to.
    pub headline: String,
    /// These say what the figures leave out, or could be mistaken for.
    pub notes: Vec<String>,
    /// The core-hours of each year, if there are several.
    pub chart: Option<Chart>,
    /// Each table has an id. Those with nothing to say are left out.
    pub tables: Vec<(&'static str, Table)>,
}

#[use_case]
pub async fn whole(read: &Read, year: ReportYear) -> Result<Whole> {
    let growth = growth(read, year).await?;
    let mut tables = vec![("summary", figures(read, year, &growth.rows).await?.table())];
    for (id, by) in [("colleges", By::College), ("departments", By::Department), ("fields", By::Field)] {
        let own = usage_by(read, year, by).await?;
        // One row for "(none)" says nothing, and nor do colleges in a tree that has only one level.
        let has_groups = own.rows.iter().any(|row| row.group.value != "(none)");
        tables.pop_if(|(id, above)| *id == "colleges" && above.rows == own.table().rows);
        tables.extend(has_groups.then(|| (id, own.table())));
    }
    tables.extend([
        ("growth", growth.table()),
        ("clusters", clusters(read, year).await?.table()),
        ("new-groups", new_groups(read, year).await?.table()),
        ("income", income(read, year).await?.table()),
        ("publications", publications(read, year).await?.table()),
        ("funding", research_funding(read, year).await?.table()),
    ]);
    tables.retain(|(_, table)| !table.rows.is_empty());
    for (_, table) in &mut tables {
        names::fill_in(read, table).await?;
    }
    let mut drawn = growth.table();
    ["groups", "new_groups", "users", "runs", "gpu_hours", "change_percent"]
        .into_iter()
        .for_each(|key| drawn.remove_column(key));
    drawn.caption = "Core-hours by year".into();
    let chart = (drawn.rows.len() > 1)
        .then(|| Chart::new("core-hours", Shape::Bars, "core-hours", String::new(), drawn));
    let headline = match growth.rows.last().filter(|row| row.runs > 0) {
        Some(row) => format!(
            "In {}, {} in {} ran {}, for {} core-hours.",
            year.0,
            counted(row.users, "user"),
            counted(signed(row.groups), "group"),
            counted(row.runs, "job"),
            grouped(whole_hours(&row.core_hours))
        ),
        None => format!("Bursar has no job that started in {}.", year.0),
    };
    Ok(Whole { headline, notes: notes(read, year).await?, chart, tables })
}

async fn notes(read: &Read, year: ReportYear) -> Result<Vec<String>> {
    let (first, last) = year.0.days();
    let undated = outcomes::all_papers(read).await?.iter().filter(|(own, _)| own.year.is_none()).count();
    let all = [
        (true, format!("The year runs from {} to {}.", long_day(first), long_day(last))),
        (
            last >= read.today(),
            format!(
                "It is not over, so the figures end on {}, and are compared with a whole year.",
                long_day(read.today())
            ),
        ),
        (
            !year.has_past(read).await?,
            "Bursar has no jobs from before it, so every group counts as new.".into(),
        ),
        (
            !directory::currencies::money_currencies(read).await?.is_empty(),
            "Income is what has been invoiced so far for the year's months.".into(),
        ),
        (
            first.year() != last.year() && directory::outcomes::are_in_use(read).await?,
            format!(
                "A publication has only a year, so those of {} are counted.",
                outcomes::year_of_papers(year)
            ),
        ),
        (
            undated > 0,
            format!(
                "No year has been entered for {}, which no report counts.",
                counted(signed(undated), "publication")
            ),
        ),
    ];
    Ok(all.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect())
}
