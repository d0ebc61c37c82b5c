//! Signing in by a link or through an identity provider, and signing out.

mod links;

use bursar_macros::use_case;

pub use links::{Link, LinkId, create_link, invite, look_at_link, mail_link, use_link};
pub(crate) use links::{mail_invitation, spend_link};

use crate::directory::{credentials, people};
use crate::{Change, Result, Write};

/// Also ends their unused links. Their tokens stay.
#[use_case]
pub async fn sign_out_everywhere(write: &Write, username: &str) -> Result<()> {
    let person = people::self_or_anyone(write, username).await?;
    let update = "UPDATE people SET session_epoch = session_epoch + 1 WHERE centre_id = ? AND id = ?";
    sql!(update, write.centre.id, person.id).run(write.db()).await?;
    write.record(Change::event("person", &person.username, "signed out everywhere"));
    credentials::end_links(write, person.id).await
}
