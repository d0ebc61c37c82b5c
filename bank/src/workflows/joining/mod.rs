//! How people join a project by themselves: by asking its PI, or with a class's link.

mod class_links;
mod requests;

use bursar_macros::use_case;

pub use class_links::{class_of_link, join_by_link, set_class_link};
pub use requests::{
    Answer, JoinRequest, LINK_DAYS, News, answer, ask, follow_link, own_requests, waiting, withdraw,
};

use crate::directory::accounts::Account;
use crate::directory::projects::{self, Membership};
use crate::{Change, Error, Person, Read, Result, Write};

/// This is true of the projects that anyone may find and ask to join. It calls the accounts `a` and the projects `p`.
pub(crate) const IS_LISTED: &str = "NOT a.is_high_priority AND NOT a.is_closed AND NOT p.is_personal AND NOT p.is_unlisted
    AND EXISTS (SELECT 1 FROM members l JOIN people u ON u.centre_id = l.centre_id AND u.id = l.person_id
        WHERE l.centre_id = p.centre_id AND l.project_id = p.id AND l.role IN ('pi', 'manager') AND NOT u.is_removed)";

#[use_case]
pub async fn set_listed(write: &Write, account: &Account, is_listed: bool) -> Result<()> {
    Membership::to_manage(write, account).await?;
    let (mut row, mut change) =
        (projects::row_of(write, account).await?, Change::to("project", &account.name, false));
    change.switch(&mut row.is_unlisted, Some(!is_listed), "unlisted", "listed");
    write.record(change);
    write.save(row).await
}

/// Returns the actor, if they may join projects. Whoever reads an address that a PI gave may not be the username's owner.
fn newcomer(read: &Read) -> Result<&Person> {
    match read.person().ok_or_else(Error::no_such_page)? {
        person if person.is_unconfirmed() => Err(Error::Conflict(
            "a PI gave your email address, and an admin must confirm it before you can join another project by yourself. \
             Ask the centre's admins, or ask that project's PI to add you"
                .into(),
        )),
        person => Ok(person),
    }
}
