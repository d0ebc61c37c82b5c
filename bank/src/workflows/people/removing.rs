//! Removing a person from a centre, and restoring them.

use bursar_macros::use_case;

use crate::directory::{credentials, departments, people, projects};
use crate::store::entities::department_role;
use crate::{Change, Result, Write};

/// Removing ends their roles, sessions and tokens, for good. Their usage stays, and so does their name as a PI,
/// with no power until they are restored.
#[use_case]
pub async fn set_removed(write: &Write, username: &str, is_removed: bool) -> Result<()> {
    write.require_admin()?;
    if is_removed {
        people::set_admin(write, username, false).await?;
    }
    let mut row = people::required_row(write, username).await?;
    let mut change = Change::to("person", &row.username, false);
    change.switch(&mut row.is_removed, Some(is_removed), "removed", "restored");
    if is_removed && !change.is_empty() {
        let person = row.id;
        let in_departments =
            write.delete::<department_role::Entity>().where_eq(department_role::Column::PersonId, person);
        let roles = projects::leave_all(write, person).await? + in_departments.run().await?;
        change.note(format!(
            "{} ended",
            bursar_domain::counted(i64::try_from(roles).unwrap_or(i64::MAX), "role")
        ));
        departments::release_reviewer(write, person, None).await?;
        projects::drop_caps_of(write, person).await?;
        credentials::revoke_all(write, person).await?;
        (row.default_account_id, row.session_epoch) = (None, row.session_epoch + 1);
    }
    write.record(change);
    write.save(row).await
}
