//! Ending a person's sessions and their access.

use super::{required_row, self_or_anyone, set_admin};
use crate::{Change, Result, Write, credentials};

/// Also ends their unused links. Their tokens stay.
pub async fn sign_out_everywhere(write: &Write, username: &str) -> Result<()> {
    let person = self_or_anyone(write, username).await?;
    let update = "UPDATE people SET session_epoch = session_epoch + 1 WHERE centre_id = ? AND id = ?";
    sql!(update, write.centre.id, person.id).run(write.db()).await?;
    write.record(Change::event("person", &person.username, "signed out everywhere"));
    credentials::end_links(write, person.id).await
}

/// Removing ends their roles, sessions and tokens, for good. Their usage stays, and so does their name as a PI,
/// with no power until they are restored.
pub async fn set_removed(write: &Write, username: &str, is_removed: bool) -> Result<()> {
    write.require_admin()?;
    if is_removed {
        set_admin(write, username, false).await?;
    }
    let mut row = required_row(write, username).await?;
    let mut change = Change::to("person", &row.username, false);
    change.switch(&mut row.is_removed, Some(is_removed), "removed", "restored");
    if is_removed && !change.is_empty() {
        let (centre, person) = (write.centre.id, row.id);
        let members = "DELETE FROM members WHERE centre_id = ? AND person_id = ? AND role <> 'pi'";
        let departments = "DELETE FROM department_roles WHERE centre_id = ? AND person_id = ?";
        let mut roles = 0;
        for delete in [members, departments] {
            roles += sql!(delete, centre, person).run(write.db()).await?;
        }
        change.note(format!(
            "{} ended",
            bursar_domain::counted(i64::try_from(roles).unwrap_or(i64::MAX), "role")
        ));
        crate::requests::release(write, person).await?;
        crate::projects::drop_caps_of(write, person, None).await?;
        credentials::end_all(write, person).await?;
        (row.default_account_id, row.session_epoch) = (None, row.session_epoch + 1);
    }
    write.record(change);
    write.save(row).await
}
