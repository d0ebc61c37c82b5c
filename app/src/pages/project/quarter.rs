//! The quarterly summary, on a page of its own that prints well.

use bursar_bank::directory::accounts::Account;
use bursar_bank::reports::stats::{Chart, Interval, Query, Selection};
use bursar_bank::reports::usage::QuarterSummary;
use bursar_bank::tables::table::Table;
use bursar_bank::{Read, Result, reports};
use bursar_domain::{Amount, Currency, Quarter, Share, Usage, counted};

use super::{Project, Tab};
use crate::portal::visit::Visit;
use crate::routes::QuarterPath;
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::phrases::percent;
use crate::ui::{charts, table};

pub(crate) async fn show(path: QuarterPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let mut overview =
        reports::projects::overview(&read, &project.accounts, project.chosen_quarter()?).await?;
    let subject = format!("{}-{}", project.account.name, overview.summary.quarter);
    let chart =
        chart(&read, ("project", &project.account.name), overview.summary.quarter, Interval::Week).await?;
    let storage = reports::storage::charges_in(&read, &project.account, &overview.summary).await?.table();
    let files = [
        ("quarter", Some(&overview.summary.table)),
        (chart.id, Some(&chart.table)),
        ("storage", Some(&storage)),
    ];
    if let Some(file) = table::download(&visit, &subject, &files)? {
        return Ok(file);
    }
    reports::names::fill_in(&read, &mut overview.summary.table).await?;
    let picker = project.quarter_picker(overview.summary.quarter, &overview.quarters);
    Ok(project.render(Tab::Quarter, Some(picker), whole(&visit, &overview.summary, &storage, &chart)))
}

/// Charts the quarter's charges. `whose` is the name of a filter and its value.
pub(crate) async fn chart(
    read: &Read,
    whose: (&'static str, &str),
    quarter: Quarter,
    interval: Interval,
) -> Result<Chart> {
    let [first, _, last] = quarter.months();
    let selection = Selection::default()
        .with(whose.0, whose.1)
        .with("from", first.first_day())
        .with("through", last.last_day());
    let mut chart =
        reports::stats::answer(read, &Query { selection, interval: Some(interval), ..Query::default() })
            .await?
            .over_time;
    reports::names::fill_in(read, &mut chart.table).await?;
    Ok(chart)
}

/// Shows the summary, the charges for storage if there are any, and the chart.
pub(crate) fn whole(visit: &Visit, quarter: &QuarterSummary, storage: &Table, chart: &Chart) -> Html {
    html! {
        {summary(visit, quarter)}
        {(!storage.rows.is_empty())
            .then(|| {
                html! {
                    <section class="card">
                        {table::html(visit, "storage", storage)}
                        <p class="hint">
                            "These follow from the snapshots and prices as they are today. If an invoiced month has changed since, the difference goes on a later invoice."
                        </p>
                    </section>
                }
            })}
        {(!chart.table.rows.is_empty()).then(|| charts::card(visit, chart))}
    }
}

pub(crate) fn summary(visit: &Visit, summary: &QuarterSummary) -> Html {
    let su = |amount: Amount| amount.readable(&Currency::su());
    let used = format!("{} used in {}", su(summary.used.charged), counted(summary.used.runs, "job"));
    let finding = match Share::of(summary.used.charged.steps(), summary.allocated.steps()) {
        Some(share) if summary.is_recharging => {
            format!(
                "{used}, which is {} of the maximum balance of {}. The allocation refills, so a \
                    quarter can use more than that.",
                percent(share),
                su(summary.allocated)
            )
        }
        Some(share) => {
            format!(
                "{used}, which is {} of the {} allocated for this quarter.",
                percent(share),
                su(summary.allocated)
            )
        }
        None if summary.is_unlimited => format!("{used}, from an unlimited allocation."),
        None => format!("{used}, with no allocation in this quarter."),
    };
    let carried = summary.carried_in.map(|amount| {
        format!(" The high-priority account began the quarter with {} from the quarter before.", su(amount))
    });
    let on_account = |(account, used): &(Account, Usage)| {
        let priority = if account.is_high_priority { "high" } else { "normal" };
        format!("{} at {priority} priority ({})", su(used.charged), account.name)
    };
    let split: Vec<String> = summary.used_by_account.iter().map(on_account).collect();
    let split = (!split.is_empty()).then(|| format!(" The project used {}.", split.join(" and ")));
    let content = if summary.table.rows.is_empty() {
        html! {
            <Empty heading="No job started in this quarter">
                <p>"The use in each month appears here."</p>
            </Empty>
        }
    } else {
        table::html_unpaged(visit, "quarter", &summary.table, &[])
    };
    html! {
        <section class="card">
            <h2>{format!("Quarterly summary, {}", summary.quarter.label())}</h2>
            <p class="hint">{finding}{split}{carried}</p>
            {content}
        </section>
    }
}
