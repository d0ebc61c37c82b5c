//! Imports, the rows that they set aside, and the accounts that they created.

use bursar_domain::{Currency, ImportId};
use bursar_macros::use_case;

use crate::tables::table::{Cell, Kind, Link, Table};
use crate::workflows::imports::{self, Import};
use crate::workflows::projects::{self, UnclaimedAccount};
use crate::{ImportState, Read, Result, row};

#[use_case]
pub async fn unclaimed_accounts(read: &Read, name: Option<&str>) -> Result<Table> {
    let columns = [
        ("name", "Account", Kind::Text),
        ("charged", "Used", Kind::Number),
        ("runs", "Jobs", Kind::Number),
        ("users", "Users", Kind::Number),
        ("pi", "Largest user", Kind::Text),
    ];
    let mut table = Table::new("Accounts to review", read.calendar(), columns);
    for UnclaimedAccount { name, usage, users } in projects::unclaimed(read, name).await? {
        let charged = Cell::amount(usage.charged, &Currency::su());
        table.rows.push(row![Cell::project(&name), charged, usage.runs, users.len(), users.first().cloned()]);
    }
    Ok(table)
}

#[use_case]
pub async fn list(read: &Read, id: Option<ImportId>) -> Result<Table> {
    let columns = [
        ("name", "Log", Kind::Text),
        ("import", "Number", Kind::Number),
        ("cluster", "Cluster", Kind::Text),
        ("started_at", "Started", Kind::Time),
        ("state", "State", Kind::Text),
        ("percent", "% read", Kind::Number),
        ("new", "New", Kind::Number),
        ("changed", "Changed", Kind::Number),
        ("repeated", "Repeated", Kind::Number),
        ("set_aside", "Set aside", Kind::Number),
        ("charged", "Charged", Kind::Text),
        ("problem", "Problem", Kind::Prose),
    ];
    let mut table = Table::new("Imports", read.calendar(), columns);
    for Import { id, name, cluster, state, started_at, percent, summary, problem } in
        imports::imports(read, id).await?
    {
        table.rows.push(row![
            Cell::from(name).leading_to(Link::Import(id)),
            id.0,
            cluster,
            started_at,
            if summary.is_dry_run && state != ImportState::Running { ImportState::Previewed } else { state }
                .to_string(),
            percent,
            summary.tally.new,
            summary.tally.changed,
            summary.tally.repeated,
            summary.reading.set_aside,
            summary.charges.totals().filter(|_| !summary.is_dry_run),
            problem
        ]);
    }
    Ok(table)
}

#[use_case]
pub async fn set_aside(read: &Read, number: &str) -> Result<Table> {
    let import = imports::find(read, number).await?;
    let columns = [
        ("line", "Line", Kind::Number),
        ("cause", "Cause", Kind::Prose),
        ("file", "File", Kind::Text),
        ("row", "Row", Kind::Prose),
    ];
    let mut table = Table::new("Rows set aside", read.calendar(), columns);
    let query = "SELECT line, cause, file, content FROM set_aside_rows WHERE centre_id = ? AND import_id = ? ORDER BY id";
    let rows =
        sql!(query, read.centre.id, import.id).values::<(i64, String, String, String)>(read.db()).await?;
    table.rows.extend(rows.into_iter().map(|(line, cause, file, content)| row![line, cause, file, content]));
    Ok(table)
}
