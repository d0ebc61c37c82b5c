//! The list of active alerts. The submodules report forecasts, past alerts, plans and alert settings.

mod forecasts;
mod history;
mod plans;
mod record;
mod tuning;

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::alerts::Kind;
use bursar_domain::books::{Pot, titles};
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{AccountId, Currency, Share};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

pub use forecasts::{ForecastRow, forecasts};
pub use history::{PastAlertRow, history};
pub use plans::{PlanRow, PlanTotalRow, plan, plans_against_capacity};
pub use record::{RecordRow, record};
pub use tuning::{TuningRow, tuning};

use crate::directory::{accounts, departments};
use crate::store::entities::account;
use crate::tables::paging::{self, Window};
use crate::tables::{Linked, Report, Row};
use crate::workflows::alerts::{self, About, Finding};
use crate::{Read, Result};

/// A page evaluates at most this many accounts, because more would take too long.
pub(crate) const MAX_JUDGED: i64 = 200;

#[derive(Debug, Clone, Default)]
pub struct AlertQuery {
    pub at: Option<String>,
    /// A project includes all its accounts, and a department includes every account below it.
    pub account: Option<String>,
}

/// An active alert.
#[derive(Row)]
pub struct AlertRow {
    /// An alert about a cluster or a file system has no account.
    #[row("Account")]
    pub account: Option<Linked>,
    #[row("Alert")]
    pub kind: Kind,
    #[row("Period")]
    pub period: Option<Span>,
    #[row("% used")]
    pub used_percent: Option<Share>,
    /// The percentage of the period that has elapsed, or the planned percentage if there is a plan.
    #[row("% of time elapsed (or planned)")]
    pub elapsed_percent: Option<Share>,
    #[row("Currency")]
    pub currency: Option<Currency>,
    /// This names the member, allocation, cluster or file system that the alert is about.
    #[row("Details")]
    pub about: Option<String>,
    #[row("Likely to run out, or ends")]
    pub day: Option<Date>,
    /// The last day of a planned burst of usage.
    #[row("Alerts paused until")]
    pub planned_through: Option<Date>,
}

/// Evaluates and lists the active alerts, without storing them or sending email.
#[use_case]
pub async fn active(read: &Read, query: &AlertQuery) -> Result<Report<AlertRow>> {
    let mut scope = accounts::scope_of_project(read, query.account.as_deref()).await?;
    if let Some(name) = &query.account
        && let Ok(department) = departments::open(read, name).await
    {
        let below =
            departments::below(read, &department.account).await?.into_iter().map(|(account, _)| account.id);
        scope = read.scope().narrowed_to(below.chain([department.account.id]));
    }
    Ok(tabulate(read, alerts::survey_within(read, &scope, read.instant_or_now(query.at.as_deref())?).await?))
}

/// Returns a page of active alerts. With many accounts, it checks only those that the last evaluation found, to stay
/// fast.
#[use_case]
pub async fn page_of_active(read: &Read, query: &AlertQuery, window: &Window) -> Result<Report<AlertRow>> {
    let (centre, scope) = (read.centre.id, read.scope());
    let accounts = read.select::<account::Entity>().within(&scope, account::Column::Id).count().await?;
    let is_plain = query.at.is_none() && query.account.is_none() && window.order.is_none();
    let Some((first, most)) = window.rows.filter(|_| is_plain && accounts > MAX_JUDGED) else {
        return window.cut(active(read, query).await?);
    };
    let open = sql!(
        "FROM alerts l LEFT JOIN accounts a ON a.centre_id = l.centre_id AND a.id = l.account_id
         WHERE l.centre_id = ? AND l.cleared_at IS NULL AND NOT l.is_lingering AND (l.person_id IS NULL OR TRUE",
        centre
    );
    let open = open
        .of_visible_users(read, "l.account_id", "l.person_id")
        .then(sql!(")"))
        .within(&scope, "l.account_id + 0");
    let page = sql!("SELECT l.topic, l.account_id").then(open.clone());
    let page = page.then(sql!("ORDER BY COALESCE(a.name_key, ''), l.id LIMIT ? OFFSET ?", most, first));
    let page: HashMap<String, Option<AccountId>> = page.values(read.db()).await?.into_iter().collect();
    let mut findings = alerts::silent_clusters(read, read.now).await?;
    if page.values().any(Option::is_none) {
        findings.extend(alerts::of_filesystems(read, read.now).await?);
    }
    findings.extend(
        alerts::survey_within(read, &scope.narrowed_to(page.values().flatten().copied()), read.now).await?,
    );
    findings.retain(|finding| page.contains_key(&finding.topic()));
    Ok(tabulate(read, findings).page_of(paging::count(read, &open).await?))
}

fn tabulate(read: &Read, findings: Vec<Finding>) -> Report<AlertRow> {
    let (mut report, calendar) = (Report::new("Active alerts", read.calendar()), read.calendar());
    for finding in findings.into_iter().filter(Finding::is_active) {
        let (health, username) = (finding.health.as_deref(), finding.person.map(|(_, username)| username));
        let standing = health.map(|health| &health.standing);
        let mut used = standing.map(|standing| standing.used);
        let (about, day) = match (
            finding.about,
            health.filter(|health| health.standing.span != Span::Month).map(|health| health.forecast.outlook),
        ) {
            (About::Ending(Pot { allocation, .. }), _) => {
                let name = if allocation.kind.is_recurring() {
                    titles::title_of(&allocation.key)
                } else {
                    allocation.key
                };
                (Some(name), Some(allocation.period.last_second()))
            }
            (About::Queue(crowd), _) => (crowd.members.into_iter().next().map(|own| own.username), None),
            (About::Cluster(name, _) | About::Filesystem(name, _), _) => (Some(name), None),
            (About::Missing(own), _) => (Some(own.filesystem), None),
            (About::Storage(own), _) if finding.kind == Kind::QuotaEnding => {
                (Some(own.filesystem.clone()), own.holding.fall.map(|fall| fall.period.last_second()))
            }
            (About::Storage(own), _) => {
                used = own.holding.fullness().filter(|_| own.holding.quota.is_some());
                (Some(own.filesystem.clone()), own.holding.full_at())
            }
            (About::Meter(meter), _) => {
                (None, meter.gap.filter(|_| finding.kind == Kind::FundCodes).map(|gap| gap.plus_seconds(-1)))
            }
            _ if finding.kind == Kind::Unused => (None, standing.map(|own| own.period.last_second())),
            (_, Some(Outlook::RunsOut { at })) => (username, Some(at)),
            _ => (username, None),
        };
        let planned =
            health.and_then(|health| health.planned_until).filter(|_| finding.kind.can_be_planned());
        report.rows.push(AlertRow {
            account: finding.account.map(|account| Linked::project(&account.name)),
            kind: finding.kind,
            period: standing.map(|standing| standing.span),
            used_percent: used,
            elapsed_percent: standing.map(|standing| standing.elapsed),
            currency: standing.map(|standing| standing.currency.clone()),
            about,
            day: day.map(|at| calendar.day_of(at)),
            planned_through: planned.map(|end| calendar.last_day_before(end)),
        });
    }
    report
}

/// Lists the accounts that the last evaluation found ahead of pace or empty, the furthest ahead first.
#[boxed]
pub(crate) async fn ahead_when_evaluated(read: &Read, scope: &Scope) -> Result<Vec<AccountId>> {
    let open = "SELECT account_id FROM alerts WHERE centre_id = ? AND cleared_at IS NULL AND kind IN (?, ?) AND used IS NOT NULL";
    let query = sql!(open, read.centre.id, Kind::Pace, Kind::Empty).within(scope, "account_id + 0");
    query.then(sql!("GROUP BY 1 ORDER BY MAX(used - elapsed) DESC, 1")).values(read.db()).await
}
