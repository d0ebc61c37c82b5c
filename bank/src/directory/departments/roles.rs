//! Who looks after a department or sits on a committee.

use bursar_domain::Name;
use bursar_domain::access::{Permission, Role};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::{self, Account, Holder};
use crate::directory::people;
use crate::{Change, Error, Read, Result, Write};

/// An officer delegates to the departments below their own.
#[use_case]
pub async fn may_appoint(read: &Read, department: &Account) -> Result<bool> {
    let above = sql!(
        "SELECT 1 FROM departments d JOIN accounts a ON a.centre_id = d.centre_id AND a.department_id = d.parent_id
         WHERE d.centre_id = ? AND d.id = ? AND a.project_id IS NULL",
        read.centre.id,
        department.department_id
    );
    let above = above.within(&read.actor().scope(Permission::Subdivide), "a.id");
    Ok(department.holder == Holder::Department
        && (read.require_admin().is_ok() || above.exists(read.db()).await?))
}

/// Makes someone an officer or viewer of it and all below it, or with no role neither.
#[use_case]
pub async fn set_role(
    write: &Write,
    name: &Name,
    field: &'static str,
    username: &str,
    role: Option<Role>,
) -> Result<()> {
    let department = accounts::find(write, name.as_str()).await?;
    if !may_appoint(write, &department).await? {
        return Err(Error::no_such_page());
    } else if !matches!(role, None | Some(Role::Officer | Role::Viewer)) {
        return Err(Error::in_field("role", "it must be officer or viewer"));
    }
    put_role(write, &department, field, username, role).await
}

#[boxed]
pub(crate) async fn put_role(
    write: &Write,
    of: &Account,
    field: &'static str,
    username: &str,
    role: Option<Role>,
) -> Result<()> {
    let centre = write.centre.id;
    let (person, statement) = if let Some(role) = role {
        let person = people::vouched_for(write, field, username).await?;
        let upsert = "INSERT INTO department_roles AS d (centre_id, person_id, department_id, role) VALUES (?, ?, ?, ?)
                      ON CONFLICT (centre_id, person_id, department_id) DO UPDATE SET role = excluded.role WHERE d.role <> excluded.role";
        (person.username, sql!(upsert, centre, person.id, of.department_id, role))
    } else {
        let person = people::require(write, username).await?;
        let assigned = "DELETE FROM reviews WHERE centre_id = ? AND person_id = ? AND opinion IS NULL AND NOT is_conflict
                        AND request_id IN (SELECT id FROM requests WHERE centre_id = ? AND addressee_id = ?)";
        sql!(assigned, centre, person.id, centre, of.id).run(write.db()).await?;
        let given = "UPDATE reviews SET due_at = NULL WHERE centre_id = ? AND person_id = ?
            AND request_id IN (SELECT id FROM requests WHERE centre_id = ? AND addressee_id = ?)";
        sql!(given, centre, person.id, centre, of.id).run(write.db()).await?;
        let delete =
            "DELETE FROM department_roles WHERE centre_id = ? AND person_id = ? AND department_id = ?";
        (person.username, sql!(delete, centre, person.id, of.department_id))
    };
    if statement.run(write.db()).await? == 1 {
        let details = role.map_or(format!("{person} removed"), |role| format!("{role} {person}"));
        write.record(Change::event(&of.holder.to_string(), &of.name, details));
    }
    Ok(())
}
