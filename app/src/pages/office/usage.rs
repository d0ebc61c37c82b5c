//! A department's quarterly summary and stats.

use bursar_bank::stats::Interval;
use bursar_bank::usage;
use bursar_domain::Quarter;

use super::{Named, Office};
use crate::pages::project::quarter::{chart, with_chart};
use crate::pages::stats::usage::content;
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

/// Weeks take reading every account's runs, where months have summaries.
const MOST_ACCOUNTS_BY_WEEK: usize = 100;

pub async fn quarter(named: Named, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let chosen = visit.address.get("quarter").map(str::parse::<Quarter>).transpose()?;
    let quarter = chosen.unwrap_or(read.calendar().quarter_of(read.now()));
    let summary = usage::quarter_summary(&read, &office.account, quarter).await?;
    let interval =
        if summary.table.rows.len() > MOST_ACCOUNTS_BY_WEEK { Interval::Month } else { Interval::Week };
    let chart = chart(&read, ("department", &office.account.name), quarter, interval).await?;
    let files = [("quarter", Some(&summary.table)), (chart.id, Some(&chart.table))];
    if let Some(file) = table::download(&visit, &format!("{}-{quarter}", office.account.name), &files)? {
        return Ok(file);
    }
    let choices =
        usage::quarters(&read).await?.into_iter().map(|each| (each.to_string(), each.label())).collect();
    Ok(office.render(
        "Quarter",
        office.picker("quarter", "Quarter", choices, &quarter.to_string()),
        with_chart(&visit, &summary, &chart),
    ))
}

pub async fn stats(named: Named, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    Ok(content(&visit, &read, Some(("department", &office.account.name)))
        .await?
        .framed(|body| office.render("Stats", None, body)))
}
