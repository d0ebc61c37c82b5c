//! Lists of people, and of one person's roles.

use bursar_macros::use_case;

use crate::directory::people::{self, Preferences};
use crate::store::db::Sql;
use crate::store::entities::person;
use crate::tables::paging::{self, Paged, SortedColumn, Window};
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::{Read, Result, row};

#[derive(Debug, Clone, Default)]
pub struct PeopleQuery<'a> {
    /// Anyone may ask for themselves. All else is for admins.
    pub username: Option<&'a str>,
    /// Part of a username, name or address.
    pub text: Option<&'a str>,
    pub state: Option<&'a str>,
}

const STATE: &str = "CASE WHEN p.is_removed THEN 'removed' WHEN p.sponsor_id IS NOT NULL THEN 'unconfirmed'
    WHEN p.needs_review THEN 'to_review' ELSE 'active' END";
const IS_CONNECTED: &str =
    "EXISTS (SELECT 1 FROM identities i WHERE i.centre_id = p.centre_id AND i.person_id = p.id)";

const COLUMNS: [SortedColumn; 7] = [
    ("username", "Username", Kind::Text, "p.name_key"),
    ("full_name", "Name", Kind::Text, "COALESCE(p.full_name_key, '')"),
    ("email", "Mail address", Kind::Text, "COALESCE(p.email, '')"),
    ("state", "State", Kind::Text, STATE),
    ("admin", "Admin", Kind::Text, "p.is_admin"),
    ("default_account", "Default account", Kind::Text, "COALESCE(a.name_key, '')"),
    ("connected", "Has a provider", Kind::Text, IS_CONNECTED),
];

#[use_case]
pub async fn list(read: &Read, query: &PeopleQuery<'_>, window: &Window) -> Result<Paged> {
    #[derive(sea_orm::FromQueryResult)]
    struct Row {
        #[sea_orm(nested)]
        person: person::Model,
        state: String,
        account: Option<String>,
        is_connected: bool,
    }
    let one = match query.username {
        Some(username) => Some(sql!("AND p.id = ?", people::self_or_anyone(read, username).await?.id)),
        None => read.require_admin().map(|()| None)?,
    };
    let has_text = |text| {
        let condition = "AND p.name_key || ' ' || COALESCE(p.full_name_key, '') || ' ' || LOWER(COALESCE(p.email, '')) LIKE ? ESCAPE '!'";
        sql!(condition, Sql::containing(text))
    };
    let from = sql!(
        "FROM people p LEFT JOIN accounts a ON a.centre_id = p.centre_id AND a.id = p.default_account_id
         WHERE p.centre_id = ? AND p.merged_into_id IS NULL",
        read.centre.id
    );
    let in_state = query.state.map(|state| sql!(format!("AND {STATE} = ?"), state));
    let from = from.then_some(one).then_some(query.text.map(has_text)).then_some(in_state);
    let count = paging::count(read, &from).await?;
    let page =
        sql!(format!("SELECT p.*, {STATE} AS state, a.name AS account, {IS_CONNECTED} AS is_connected"))
            .then(from)
            .then(window.by_default("username", false).clause(&COLUMNS, "p.id", count)?);
    let mut table = paging::empty_table(read, "People", &COLUMNS);
    for Row { person, state, account, is_connected } in page.rows(read.db()).await? {
        let state = if state == "to_review" {
            Value::Term(Some(state), "to review").into()
        } else {
            Cell::from(state)
        };
        let username = Cell::from(person.username.as_str()).leading_to(Link::Person(person.username));
        table.rows.push(row![
            username,
            person.full_name,
            person.email,
            state,
            person.is_admin,
            account,
            is_connected
        ]);
    }
    Ok(Paged { table, count })
}

/// On projects and departments, as far as the actor sees those.
#[use_case]
pub async fn roles_of(read: &Read, username: &str) -> Result<Table> {
    let columns = [("account", "Account", Kind::Text), ("role", "Role", Kind::Text)];
    let mut table = Table::new("Roles", read.calendar(), columns);
    let held = people::roles_held(read, people::self_or_anyone(read, username).await?.id).await?;
    table.rows.extend(held.into_iter().map(|(account, role)| row![Cell::project(&account), role]));
    Ok(table)
}

#[use_case]
pub async fn preferences(read: &Read) -> Result<Table> {
    let Preferences { stays_unnamed, alerts, monthly_summary, quarterly_summary } =
        people::preferences(read).await?;
    let columns = [
        ("alerts", "Alerts by mail"),
        ("monthly_summary", "Monthly summary"),
        ("quarterly_summary", "Quarterly summary"),
        ("named", "Named among the best estimators"),
    ];
    let mut table =
        Table::new("My choices", read.calendar(), columns.map(|(key, title)| (key, title, Kind::Text)));
    let alerts = Value::Term(
        Some(alerts.to_string()),
        ["At once", "Daily", "Weekly", "Monthly", "Quarterly", "Never"][alerts as usize],
    );
    table.rows.push(row![alerts, monthly_summary, quarterly_summary, !stays_unnamed]);
    Ok(table)
}
