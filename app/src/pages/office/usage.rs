//! A department's quarterly summary and stats.

use bursar_bank::reports;
use bursar_bank::reports::stats::Interval;
use bursar_domain::Quarter;

use super::{Office, OfficeName};
use crate::pages::project::quarter::{chart, whole};
use crate::pages::stats::usage::content;
use crate::portal::visit::Visit;
use crate::ui::error_page::PageResult;
use crate::ui::table;

/// A larger department is charted by month, because weeks need every account's runs and months have
/// summaries.
const MAX_ACCOUNTS_BY_WEEK: usize = 100;

pub(crate) async fn quarter(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let chosen = visit.address.get("quarter").map(str::parse::<Quarter>).transpose()?;
    let quarter = chosen.unwrap_or(read.calendar().quarter_of(read.now()));
    let summary = reports::usage::quarter_summary(&read, &office.account, quarter).await?;
    let interval =
        if summary.table.rows.len() > MAX_ACCOUNTS_BY_WEEK { Interval::Month } else { Interval::Week };
    let chart = chart(&read, ("department", &office.account.name), quarter, interval).await?;
    let storage = reports::storage::charges_in(&read, &office.account, &summary).await?.table();
    let files =
        [("quarter", Some(&summary.table)), (chart.id, Some(&chart.table)), ("storage", Some(&storage))];
    if let Some(file) = table::download(&visit, &format!("{}-{quarter}", office.account.name), &files)? {
        return Ok(file);
    }
    let choices = reports::usage::quarters(&read)
        .await?
        .into_iter()
        .map(|each| (each.to_string(), each.label()))
        .collect();
    Ok(office.render(
        "Quarterly summary",
        office.picker("quarter", "Quarter", choices, &quarter.to_string()),
        whole(&visit, &summary, &storage, &chart),
    ))
}

pub(crate) async fn stats(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    Ok(content(&visit, &read, Some(("department", &office.account.name)))
        .await?
        .framed(|body| office.render("Charts", None, body)))
}
