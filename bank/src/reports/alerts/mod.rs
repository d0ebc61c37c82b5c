//! The alerts that stand, and those that have stood.

mod plans;

use std::collections::HashMap;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::alerts::Kind;
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{AccountId, Share};
use bursar_macros::{boxed, use_case};

pub use plans::{plan, plans_against_capacity};

use crate::directory::accounts::{self, Account};
use crate::directory::departments;
use crate::tables::paging::{self, Paged, Window};
use crate::tables::table::Kind::{Number, Text, Time};
use crate::tables::table::{self, Cell, Table, Value};
use crate::workflows::alerts::{self, About, Alert, Finding};
use crate::{Read, Result, row};

/// Judging more accounts than this for a page takes too long.
pub(crate) const MAX_JUDGED: i64 = 200;

#[derive(Debug, Clone, Default)]
pub struct AlertQuery {
    pub at: Option<String>,
    /// With all of its project, or all below it if it is a department.
    pub account: Option<String>,
}

fn term(kind: Kind) -> Value {
    Value::Term(Some(kind.to_string()), kind.label())
}

/// It sends and stores nothing.
#[use_case]
pub async fn active(read: &Read, query: &AlertQuery) -> Result<Table> {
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

/// Among many accounts, it has only those alerts that the last review found.
#[use_case]
pub async fn page_of_active(read: &Read, query: &AlertQuery, window: &Window) -> Result<Paged> {
    let (centre, scope) = (read.centre.id, read.scope());
    let accounts =
        paging::count(read, &sql!("FROM accounts WHERE centre_id = ?", centre).within(&scope, "id")).await?;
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
    findings.extend(
        alerts::survey_within(read, &scope.narrowed_to(page.values().flatten().copied()), read.now).await?,
    );
    findings.retain(|finding| page.contains_key(&finding.topic()));
    Ok(Paged { table: tabulate(read, findings), count: paging::count(read, &open).await? })
}

fn tabulate(read: &Read, findings: Vec<Finding>) -> Table {
    let columns = [
        ("account", "Account", Text),
        ("kind", "Alert", Text),
        ("period", "Period", Text),
        ("used_percent", "Used", Number),
        ("elapsed_percent", "Time gone, or by plan", Number),
        ("currency", "Currency", Text),
        ("about", "About", Text),
        ("day", "Runs out or ends", Time),
        ("planned_through", "Planned through", Time),
    ];
    let (mut table, calendar) = (Table::new("Alerts that stand", read.calendar(), columns), read.calendar());
    for finding in findings.into_iter().filter(Finding::stands) {
        let (health, username) = (finding.health.as_deref(), finding.person.map(|(_, username)| username));
        let standing = health.map(|health| &health.standing);
        let (about, day) = match (
            finding.about,
            health.filter(|health| health.standing.span != Span::Month).map(|health| health.forecast.outlook),
        ) {
            (About::Ending(pot), _) => (Some(pot.allocation.key), Some(pot.allocation.period.last_second())),
            (About::Cluster(name, _), _) => (Some(name), None),
            (_, Some(Outlook::RunsOut { at })) => (username, Some(at)),
            _ => (username, None),
        };
        let planned =
            health.and_then(|health| health.planned_until).filter(|_| finding.kind.can_be_planned());
        table.rows.push(row![
            finding.account.map(|account| Cell::project(&account.name)),
            term(finding.kind),
            standing.map(|standing| standing.span.to_string()),
            standing.map(|standing| standing.used),
            standing.map(|standing| standing.elapsed),
            standing.map(|standing| standing.currency.as_str()),
            about,
            day.map(|at| calendar.day_of(at)),
            planned.map(|end| calendar.day_of(end.plus_seconds(-1))),
        ]);
    }
    table
}

/// Of a project or department, the latest thousand.
#[use_case]
pub async fn history(read: &Read, account: &Account) -> Result<Table> {
    #[derive(sea_orm::FromQueryResult)]
    struct Row {
        username: Option<String>,
        mails: i64,
        #[sea_orm(nested)]
        alert: Alert,
    }
    let columns = [
        ("began_at", "Began", Time),
        ("kind", "Alert", Text),
        ("period", "Period", Text),
        ("user", "User", Text),
        ("used_percent", "Used", Number),
        ("elapsed_percent", "Time gone, or by plan", Number),
        ("mails", "Mails", Number),
        ("cleared_at", "Cleared", Time),
    ];
    let mut table = Table::new("History of alerts", read.calendar(), columns);
    let query = sql!(
        "SELECT l.*, p.username, (SELECT COUNT(*) FROM alert_notices n WHERE n.centre_id = l.centre_id AND n.alert_id = l.id) AS mails
         FROM alerts l LEFT JOIN people p ON p.centre_id = l.centre_id AND p.id = l.person_id WHERE l.centre_id = ?",
        read.centre.id
    );
    let query = query
        .within(&accounts::scope_of_project(read, Some(&account.name)).await?, "l.account_id")
        .then(sql!("ORDER BY l.id DESC LIMIT 1000"));
    let (sees_all, own) = (
        read.actor().may(Permission::ViewOthers, Target::Account(account.id)),
        read.person().map(|own| own.id),
    );
    for Row { username, mails, alert } in query.rows(read.db()).await? {
        if sees_all || alert.person_id.is_none() || alert.person_id == own {
            let cleared = alert.cleared_at.map_or(Cell::nothing("Not yet"), Cell::from);
            table.rows.push(row![
                alert.began_at,
                term(alert.kind),
                alert.span.map(|span| span.to_string()),
                username,
                alert.used,
                alert.elapsed,
                mails,
                cleared
            ]);
        }
    }
    Ok(table)
}

/// The accounts that the last review found ahead of their pace or empty, the furthest ahead first.
#[boxed]
pub(crate) async fn ahead_when_evaluated(read: &Read, scope: &Scope) -> Result<Vec<AccountId>> {
    let open = "SELECT account_id FROM alerts WHERE centre_id = ? AND cleared_at IS NULL AND kind IN (?, ?) AND used IS NOT NULL";
    let query = sql!(open, read.centre.id, Kind::Pace, Kind::Empty).within(scope, "account_id + 0");
    query.then(sql!("GROUP BY 1 ORDER BY MAX(used - elapsed) DESC, 1")).values(read.db()).await
}

#[use_case]
pub async fn tuning(read: &Read, account: &Account) -> Result<Table> {
    let columns = [
        ("margin_in_force", "Pace margin, in points"),
        ("pace_margin", "Its own margin"),
        ("through", "A burst is planned through"),
    ];
    let mut table = Table::new(
        "Its alerts",
        read.calendar(),
        columns.map(|(key, title)| (key, title, table::Kind::Text)),
    );
    let (own, margins) = (alerts::own_margin(read, account).await?, departments::pace_margins(read).await?);
    let in_force = own
        .or(account.department_id.and_then(|id| margins.get(&id).copied()))
        .unwrap_or(read.centre.pace_margin);
    let planned =
        alerts::bursts(read, &read.scope().narrowed_to([account.id]), read.now).await?.remove(&account.id);
    table.rows.push(row![
        in_force.whole_percent(),
        own.map(Share::whole_percent),
        planned.map(|end| read.calendar().day_of(end.plus_seconds(-1)))
    ]);
    Ok(table)
}
