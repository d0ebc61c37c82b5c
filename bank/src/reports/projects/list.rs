//! Lists of projects, and of one project's members.

use std::collections::HashMap;

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::admission::caps::Limit;
use bursar_domain::{Currency, Period, Share, Usage};
use bursar_macros::use_case;

use crate::books::usage;
use crate::directory::accounts::{self, Account};
use crate::directory::projects;
use crate::store::db::Sql;
use crate::tables::paging::{self, Paged, SortedColumn, Window};
use crate::tables::table::{Cell, Kind, Table};
use crate::{Error, Read, Result, row};

const COLUMNS: [SortedColumn; 8] = [
    ("name", "Project", Kind::Text, "a.name_key"),
    ("title", "Title", Kind::Text, "COALESCE(j.title, '')"),
    ("pi", "PI", Kind::Text, "COALESCE(p.name_key, '')"),
    ("department", "Department", Kind::Text, "COALESCE(d.name_key, '')"),
    ("class", "Class", Kind::Text, "j.is_class"),
    ("personal", "Personal", Kind::Text, "j.is_personal"),
    ("closed", "Closed", Kind::Text, "a.is_closed"),
    ("pace_margin", "Pace margin", Kind::Number, "COALESCE(j.pace_margin, -1)"),
];

/// Projects and personal accounts: all that the actor may see, one by name, or those with some text.
#[use_case]
pub async fn list(read: &Read, name: Option<&str>, text: Option<&str>, window: &Window) -> Result<Paged> {
    type Row = (String, Option<String>, Option<String>, Option<String>, bool, bool, bool, Option<Share>);
    let from = sql!(
        "FROM accounts a JOIN projects j ON j.centre_id = a.centre_id AND j.id = a.project_id
         LEFT JOIN members m ON m.centre_id = j.centre_id AND m.project_id = j.id AND m.role = 'pi'
         LEFT JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
         LEFT JOIN accounts d ON d.centre_id = a.centre_id AND d.department_id = a.department_id AND d.project_id IS NULL
         WHERE a.centre_id = ? AND NOT a.is_high_priority",
        read.centre.id
    );
    let has_text = |text| {
        sql!(
            "AND a.name_key || ' ' || COALESCE(p.name_key, '') || ' ' || LOWER(COALESCE(j.title, '')) LIKE ? ESCAPE '!'",
            Sql::containing(text)
        )
    };
    let scope = accounts::scope_of(read, name).await?;
    let from = from.within(&scope, "a.id").then_some(text.map(has_text));
    let all = sql!(
        "FROM accounts WHERE centre_id = ? AND project_id + 0 > 0 AND NOT is_high_priority",
        read.centre.id
    )
    .within(&scope, "id");
    let count = paging::count(read, if text.is_some() { &from } else { &all }).await?;
    let page = sql!(
        "SELECT a.name, j.title, p.username, d.name, j.is_class, j.is_personal, a.is_closed, j.pace_margin"
    )
    .then(from)
    .then(window.by_default("name", false).clause(&COLUMNS, "a.id", count)?);
    let mut table = paging::empty_table(read, "Projects", &COLUMNS);
    for (name, title, pi, department, is_class, is_personal, is_closed, margin) in
        page.values::<Row>(read.db()).await?
    {
        let margin = margin.map(Share::whole_percent);
        table.rows.push(row![
            Cell::project(&name),
            title,
            pi,
            department,
            is_class,
            is_personal,
            is_closed,
            margin
        ]);
    }
    Ok(Paged { table, count })
}

async fn use_by_username(read: &Read, account: &Account) -> Result<HashMap<String, Usage>> {
    let spenders =
        usage::spenders(read, &accounts::scope_of_project(read, Some(&account.name)).await?, Period::ALWAYS)
            .await?;
    Ok(spenders.into_iter().map(|each| (each.username, each.usage)).collect())
}

/// How many plain members have never run a job on it.
#[use_case]
pub async fn never_ran(read: &Read, account: &Account) -> Result<usize> {
    let used = use_by_username(read, account).await?;
    Ok(projects::members(read, account)
        .await?
        .iter()
        .filter(|each| each.role == Role::Member && !used.contains_key(&each.username))
        .count())
}

/// With all that each has ever used of it. Addresses and defaults are for those who manage it.
#[use_case]
pub async fn members(read: &Read, account: &Account) -> Result<Table> {
    let used = use_by_username(read, account).await?;
    let columns = [
        ("username", "Username", Kind::Text),
        ("full_name", "Name", Kind::Text),
        ("role", "Role", Kind::Text),
        ("runs", "Jobs", Kind::Number),
        ("charged", "Used", Kind::Number),
        ("email", "Mail address", Kind::Text),
        ("is_default", "Their default", Kind::Text),
    ];
    let mut table = Table::new("Members", read.calendar(), columns);
    for member in projects::members(read, account).await? {
        let usage = Some(used.get(&member.username).copied().unwrap_or_default());
        let usage = usage.filter(|_| read.sees_use_of(member.id, account.id));
        let charged = usage.map(|usage| Cell::amount(usage.charged, &Currency::su()));
        let runs = usage.map(|usage| usage.runs);
        table.rows.push(row![
            member.username,
            member.full_name,
            member.role,
            runs,
            charged,
            member.email,
            member.is_default
        ]);
    }
    if !read.actor().may(Permission::Manage, Target::Account(account.id)) {
        table.remove_column("email");
        table.remove_column("is_default");
    }
    Ok(table)
}

/// The one with no member is for all who have none of their own.
#[use_case]
pub async fn caps(read: &Read, account: &Account) -> Result<Table> {
    read.require(Permission::View, Target::Account(account.id))
        .map_err(|_| Error::no_such("account", &account.name))?;
    let columns = [
        ("member", "Member", Kind::Text),
        ("amount", "Amount", Kind::Number),
        ("percent", "Or % of the funds", Kind::Number),
        ("currency", "Currency", Kind::Text),
        ("per", "Per", Kind::Text),
    ];
    let (mut table, members) =
        (Table::new("Caps", read.calendar(), columns), projects::members(read, account).await?);
    for cap in account.caps.iter().filter(|cap| cap.member.is_none_or(|id| read.sees_use_of(id, account.id)))
    {
        let username = members
            .iter()
            .find(|member| Some(member.id) == cap.member)
            .map(|member| member.username.as_str());
        let (amount, percent) = match cap.limit {
            Some(Limit::Amount(amount)) => (Some(Cell::amount(amount, &cap.currency)), None),
            Some(Limit::Percent(percent)) => (None, Some(i64::from(percent))),
            None => (None, None),
        };
        let whom = username.map_or(Cell::nothing("Everyone"), Cell::from);
        table.rows.push(row![whom, amount, percent, cap.currency.as_str(), cap.per.to_string()]);
    }
    table.sort(0, false);
    Ok(table)
}
