//! The departments that the actor may see, and who looks after them.

use bursar_domain::Share;
use bursar_domain::access::Role;
use bursar_macros::use_case;

use crate::directory::accounts::{self, Account};
use crate::tables::table::{Cell, Kind, Table};
use crate::{Read, Result, row};

/// All, or the one that is named.
#[use_case]
pub async fn list(read: &Read, name: Option<&str>) -> Result<Table> {
    let (centre, scope) = (read.centre.id, read.scope());
    let parent = sql!(
        "(SELECT name FROM accounts o WHERE o.centre_id = d.centre_id AND o.department_id = d.parent_id AND o.project_id IS NULL"
    );
    let query = sql!("SELECT a.name,").then(parent.within(&scope, "o.id")).then(sql!(
        "), (SELECT COUNT(*) FROM accounts j WHERE j.centre_id = d.centre_id AND j.department_id = d.id
                AND j.project_id IS NOT NULL AND NOT j.is_high_priority),
            (SELECT COUNT(*) FROM department_roles r WHERE r.centre_id = d.centre_id AND r.department_id = d.id AND r.role = 'officer'),
         d.fiscal_year_start, d.cost_centre, d.pace_margin
         FROM departments d JOIN accounts a ON a.centre_id = d.centre_id AND a.department_id = d.id AND a.project_id IS NULL
         WHERE d.centre_id = ? AND d.committee IS NULL",
        centre
    ));
    let columns = [
        ("name", "Department", Kind::Text),
        ("parent", "Inside", Kind::Text),
        ("projects", "Projects", Kind::Number),
        ("officers", "Officers", Kind::Number),
        ("fiscal_year_start", "Year begins in month", Kind::Number),
        ("cost_centre", "Cost centre", Kind::Text),
        ("pace_margin", "Pace margin", Kind::Number),
    ];
    let mut table = Table::new("Departments", read.calendar(), columns);
    let query =
        query.within(&accounts::scope_of(read, name).await?, "a.id").then(sql!("ORDER BY a.name_key"));
    for (name, parent, projects, officers, start, cost_centre, margin) in query
        .values::<(String, Option<String>, i64, i64, i64, Option<String>, Option<Share>)>(read.db())
        .await?
    {
        table.rows.push(row![
            Cell::project(&name),
            parent,
            projects,
            officers,
            start,
            cost_centre,
            margin.map(Share::whole_percent)
        ]);
    }
    Ok(table)
}

/// The officers and viewers of the department whose own account this is.
#[use_case]
pub async fn people(read: &Read, account: &Account) -> Result<Table> {
    let query = sql!(
        "SELECT p.username, p.full_name, r.role FROM accounts a
         JOIN department_roles r ON r.centre_id = a.centre_id AND r.department_id = a.department_id
         JOIN people p ON p.centre_id = r.centre_id AND p.id = r.person_id
         WHERE a.centre_id = ? AND a.id = ? AND a.project_id IS NULL",
        read.centre.id,
        account.id
    );
    let columns = [
        ("username", "Username", Kind::Text),
        ("full_name", "Name", Kind::Text),
        ("role", "Role", Kind::Text),
    ];
    let mut table = Table::new(
        if account.holder == accounts::Holder::Committee { "The committee" } else { "Officers and viewers" },
        read.calendar(),
        columns,
    );
    let query = query.within(&read.scope(), "a.id").then(sql!("ORDER BY r.role, p.name_key"));
    for (username, full_name, role) in query.values::<(String, Option<String>, Role)>(read.db()).await? {
        table.rows.push(row![username, full_name, role]);
    }
    Ok(table)
}
