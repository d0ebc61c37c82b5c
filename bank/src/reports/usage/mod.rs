//! The usage table.

mod members;
mod quarter;

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Currency, Overflow, Period, Usage};
use bursar_macros::use_case;

pub use members::by_account_and_month;
pub(crate) use members::by_member_and_month;
pub use quarter::{QUARTER_ROW, QuarterSummary, quarter_summary, quarters};

use crate::books::packs::Measure;
use crate::books::usage::{self, Grouping};
use crate::directory::{accounts, currencies};
use crate::reports::stats::{self, ANY_GPU, Filter, Selection};
use crate::tables::{Cells, Linked, Omittable, Quantity, Report, Row};
use crate::{Read, Result, keys};

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum By {
    #[default]
    Account,
    User,
    Month,
    /// Jobs with no GPUs are left out.
    GpuType,
}

#[derive(Debug, Clone, Default)]
pub struct UsageQuery {
    pub by: By,
    pub account: Option<String>,
    pub from: Option<String>,
    pub through: Option<String>,
    pub currency: Option<String>,
}

/// The usage of one account, user, month or type of GPU. The row has only the key that the query groups by.
#[derive(Row)]
pub struct UsageRow {
    #[row("Account")]
    pub account: Omittable<Linked>,
    #[row("User")]
    pub user: Omittable<String>,
    /// A month is written like 2026-07.
    #[row("Month")]
    pub month: Omittable<String>,
    /// A job with several types is divided among them, and counts as a job of the type that it had most of.
    #[row("GPU type")]
    pub gpu_type: Omittable<String>,
    /// The number of job attempts.
    #[row("Jobs")]
    pub runs: i64,
    #[row("Core-seconds")]
    pub core_seconds: i64,
    #[row("GPU-seconds")]
    pub gpu_seconds: i64,
    #[row("Used")]
    pub charged: Quantity,
}

/// Sums usage by group. Months are in date order, and accounts and users have the largest charge first.
#[use_case]
pub async fn report(read: &Read, query: &UsageQuery) -> Result<Report<UsageRow>> {
    let currency = currencies::currency(read, query.currency.as_deref()).await?;
    let period = read.days(query.from.as_deref(), query.through.as_deref())?;
    let scope = accounts::scope_of(read, query.account.as_deref()).await?;
    let (grouping, omitted) = match query.by {
        By::Account => (Some(Grouping::ACCOUNT), keys!(UsageRow: user, month, gpu_type)),
        By::User => (Some(Grouping::USER), keys!(UsageRow: account, month, gpu_type)),
        By::Month => (Some(Grouping::MONTH), keys!(UsageRow: account, user, gpu_type)),
        By::GpuType => (None, keys!(UsageRow: account, user, month)),
    };
    let plain = |value: String| Linked { value, link: None };
    let totals: Vec<(Linked, Usage)> = match grouping {
        Some(grouping) => {
            let mut totals = usage::totals_in(read, &scope, &currency, period, grouping).await?;
            totals.sort_by_key(|total| (total.month, std::cmp::Reverse(total.usage.charged)));
            let named = |total: usage::Total| match total.month {
                Some(month) => (plain(month.to_string()), total.usage),
                None if grouping.user => (plain(total.user), total.usage),
                None => (Linked::project(&total.account), total.usage),
            };
            totals.into_iter().map(named).collect()
        }
        None => {
            let totals = by_gpu_type(read, scope, &currency, period).await?;
            totals.into_iter().map(|(name, usage)| (plain(name), usage)).collect()
        }
    };
    let caption = format!("Usage by {}", query.by.to_string().replace("gpu_", "GPU "));
    let mut report = Report::new(&caption, read.calendar());
    omitted.iter().for_each(|key| report.omit(key));
    let row = |group: Linked, usage: Usage| UsageRow {
        user: Omittable((query.by == By::User).then(|| group.value.clone())),
        month: Omittable((query.by == By::Month).then(|| group.value.clone())),
        gpu_type: Omittable((query.by == By::GpuType).then(|| group.value.clone())),
        account: Omittable((query.by == By::Account).then_some(group)),
        runs: usage.runs,
        core_seconds: usage.core_seconds,
        gpu_seconds: usage.gpu_seconds,
        charged: Quantity::new(usage.charged, &currency),
    };
    report
        .footer
        .push(row(plain("Total".into()), Usage::sum(totals.iter().map(|(_, usage)| *usage))?).cells());
    report.rows.extend(totals.into_iter().map(|(group, usage)| row(group, usage)));
    Ok(report)
}

/// The roll-ups do not tell types apart, so this reads the statistics. The type with most GPU-hours comes first.
async fn by_gpu_type(
    read: &Read,
    scope: Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<(String, Usage)>> {
    let mut filter =
        Filter::of(read, &Selection::default().with("gpu_type", ANY_GPU)).await?.during(read, period);
    filter.scope = scope;
    let (measures, mut all) = ([Measure::CoreHours, Measure::GpuHours, Measure::Charge], Vec::new());
    for group in stats::totals(read, filter, stats::By::GpuType, &measures, currency).await? {
        let sum = |which: usize| i64::try_from(group.tallies[which].sum).map_err(|_| Overflow);
        let (runs, charged) = (group.tallies[1].runs, Amount::from_steps(sum(2)?));
        all.push((group.name.clone(), Usage { runs, core_seconds: sum(0)?, gpu_seconds: sum(1)?, charged }));
    }
    all.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.gpu_seconds));
    Ok(all)
}
