//! Who used the centre in a year, who was new, and how its use has grown.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Currency, Instant, Month, Share};
use bursar_macros::use_case;

use super::ReportYear;
use crate::books::packs::Measure;
use crate::directory::accounts::{self, UNASSIGNED};
use crate::directory::departments;
use crate::reports::stats::{self, By, Filter, GroupTotals};
use crate::tables::table::Link;
use crate::tables::{Cells, Hundredths, Linked, Report, Row};
use crate::{Read, Result, key};

const MEASURES: [Measure; 4] = [Measure::Jobs, Measure::ActiveUsers, Measure::CoreHours, Measure::GpuHours];
const YEARS_OF_GROWTH: usize = 5;

#[derive(Clone, Copy, Default)]
struct Sums {
    jobs: i64,
    users: i64,
    core_seconds: i64,
    gpu_seconds: i64,
}

impl Sums {
    fn of(group: &GroupTotals) -> Self {
        let [jobs, users, core_seconds, gpu_seconds] =
            [0, 1, 2, 3].map(|which| group.tallies[which].sum.try_into().unwrap_or(i64::MAX));
        Self { jobs, users, core_seconds, gpu_seconds }
    }
}

pub(super) fn hours(seconds: i64) -> Option<Hundredths> {
    stats::ratio(seconds.into(), 3_600)
}

pub(super) fn change(now: i64, before: i64) -> Option<Share> {
    Share::of(now - before, before).filter(|_| before > 0)
}

async fn totals(read: &Read, year: ReportYear, by: By, measures: &[Measure]) -> Result<Vec<GroupTotals>> {
    stats::totals(read, Filter::of(read, &year.selection()).await?, by, measures, &Currency::su()).await
}

async fn overall(read: &Read, year: ReportYear) -> Result<Sums> {
    Ok(totals(read, year, By::Total, &MEASURES).await?.first().map(Sums::of).unwrap_or_default())
}

/// The jobs that one college, department or field of science started in the year.
#[derive(Row)]
pub struct AnnualUsageRow {
    #[row("Group")]
    pub group: Linked,
    /// Someone who ran jobs in two groups counts in both, and once in the total.
    #[row("Users")]
    pub users: i64,
    #[row("Jobs")]
    pub runs: i64,
    #[row("Core-hours")]
    pub core_hours: Option<Hundredths>,
    #[row("Share of core-hours")]
    pub percent: Option<Share>,
    #[row("GPU-hours")]
    pub gpu_hours: Option<Hundredths>,
    #[row("Core-hours the year before")]
    pub core_hours_before: Option<Hundredths>,
    #[row("Change")]
    pub change_percent: Option<Share>,
}

/// Lists the groups that had jobs in the year or the one before, the largest first. A job counts where its project was on
/// the day on which it started.
#[use_case]
pub async fn usage_by(read: &Read, year: ReportYear, by: By) -> Result<Report<AnnualUsageRow>> {
    let mut groups = indexmap::IndexMap::<String, (Option<String>, [Sums; 2])>::new();
    for (which, year) in [year, year.previous()].into_iter().enumerate() {
        for group in totals(read, year, by, &MEASURES).await? {
            // The mark goes by today's tree, so it would change a past year's report.
            let name = group.name.trim_end_matches(stats::OWN_PROJECTS);
            groups.entry(name.to_owned()).or_insert((group.filter_value.clone(), Default::default())).1
                [which] = Sums::of(&group);
        }
    }
    groups.sort_by_cached_key(|_, (_, [now, _])| std::cmp::Reverse(now.core_seconds));
    let all = [overall(read, year).await?, overall(read, year.previous()).await?];
    let row = |group: Linked, [now, before]: [Sums; 2]| AnnualUsageRow {
        group,
        users: now.users,
        runs: now.jobs,
        core_hours: hours(now.core_seconds),
        percent: Share::of(now.core_seconds, all[0].core_seconds),
        gpu_hours: hours(now.gpu_seconds).filter(|_| all[0].gpu_seconds > 0),
        core_hours_before: hours(before.core_seconds).filter(|_| all[1].jobs > 0),
        change_percent: change(now.core_seconds, before.core_seconds),
    };
    let mut report = Report::new(&format!("Use by {}", by.title().to_lowercase()), read.calendar());
    report.set_title(key!(AnnualUsageRow: group), by.title());
    for (value, (filter_value, sums)) in groups {
        let link = by
            .filter()
            .zip(filter_value)
            .map(|(key, own)| Link::Search(year.selection().with(key, own).pairs()));
        report.rows.push(row(Linked { value, link }, sums));
    }
    report.footer.push(row(Linked { value: "Total".into(), link: None }, all).cells());
    Ok(report)
}

/// The whole centre's use in one year.
#[derive(Row)]
pub struct GrowthRow {
    #[row("Year")]
    pub year: String,
    /// The projects that started a job. An imported account that has no project yet counts as one.
    #[row("Groups")]
    pub groups: usize,
    /// These groups had no job in any earlier year.
    #[row("New groups")]
    pub new_groups: usize,
    #[row("Users")]
    pub users: i64,
    #[row("Jobs")]
    pub runs: i64,
    #[row("Core-hours")]
    pub core_hours: Option<Hundredths>,
    #[row("GPU-hours")]
    pub gpu_hours: Option<Hundredths>,
    #[row("Change in core-hours")]
    pub change_percent: Option<Share>,
}

/// Lists the year and a few before it, back to the first that has jobs.
#[use_case]
pub async fn growth(read: &Read, year: ReportYear) -> Result<Report<GrowthRow>> {
    let (first_months, mut report) = (first_months(read).await?, Report::new("Growth", read.calendar()));
    let (mut year, mut now) = (year, overall(read, year).await?);
    loop {
        let before = overall(read, year.previous()).await?;
        let groups = totals(read, year, By::Project, &[Measure::Jobs]).await?;
        let row = GrowthRow {
            year: year.0.to_string(),
            groups: groups.iter().filter(|own| own.name != UNASSIGNED).count(),
            new_groups: first_months.values().filter(|first| year.period(read).contains(**first)).count(),
            users: now.users,
            runs: now.jobs,
            core_hours: hours(now.core_seconds),
            gpu_hours: hours(now.gpu_seconds).filter(|_| now.gpu_seconds > 0),
            change_percent: change(now.core_seconds, before.core_seconds),
        };
        report.rows.insert(0, row);
        if report.rows.len() == YEARS_OF_GROWTH || !year.has_past(read).await? {
            return Ok(report);
        }
        (year, now) = (year.previous(), before);
    }
}

/// Finds the month of each group's first job, by its main account.
async fn first_months(read: &Read) -> Result<HashMap<AccountId, Instant>> {
    let query = "SELECT COALESCE(m.id, a.id), MIN(u.first) FROM (
            SELECT account_id, MIN(starts_at) AS first FROM usage_months WHERE centre_id = ? AND runs > 0 GROUP BY account_id) u
        JOIN accounts a ON a.centre_id = ? AND a.id = u.account_id
        LEFT JOIN accounts m ON m.centre_id = a.centre_id AND m.project_id = a.project_id AND NOT m.is_high_priority
        WHERE a.name_key <> ? GROUP BY COALESCE(m.id, a.id)";
    Ok(sql!(query, read.centre.id, read.centre.id, UNASSIGNED).values(read.db()).await?.into_iter().collect())
}

/// A group whose first job was in the year.
#[derive(Row)]
pub struct NewGroupRow {
    #[row("Project")]
    pub project: Linked,
    #[row("Title", prose)]
    pub title: Option<String>,
    #[row("PI", person)]
    pub pi: Option<String>,
    /// The department that it was in at the end of the year.
    #[row("Department")]
    pub department: Option<String>,
    #[row("First job")]
    pub first_month: Month,
    #[row("Core-hours")]
    pub core_hours: Option<Hundredths>,
}

#[use_case]
pub async fn new_groups(read: &Read, year: ReportYear) -> Result<Report<NewGroupRow>> {
    let (period, mut first_months) = (year.period(read), first_months(read).await?);
    first_months.retain(|_, first| period.contains(*first));
    let used = totals(read, year, By::Project, &[Measure::CoreHours]).await?;
    let used: HashMap<_, _> = used.into_iter().map(|own| (own.name, own.tallies[0].sum)).collect();
    let (departments, pis) = (departments::accounts_of_all(read).await?, super::outcomes::pis(read).await?);
    let mut report = Report::new("New groups", read.calendar());
    for own in accounts::within(read, &Scope::Accounts(first_months.keys().copied().collect())).await? {
        report.rows.push(NewGroupRow {
            project: Linked::project(&own.name),
            pi: own.project_id.and_then(|id| pis.get(&id)?.1.clone()),
            department: own
                .department_at(period.last_second())
                .and_then(|id| Some(departments.get(&id)?.name.clone())),
            first_month: read.calendar().month_of(first_months[&own.id]),
            core_hours: stats::ratio(used.get(&own.name).copied().unwrap_or_default(), 3_600),
            title: own.title,
        });
    }
    report.rows.sort_by_key(|row| row.first_month);
    Ok(report)
}
