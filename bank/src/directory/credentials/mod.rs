//! Sign-in links and API tokens. Only a secret's hash is stored.

mod tokens;

use bursar_domain::{ClusterId, Instant, PersonId};
use bursar_macros::boxed;

pub(crate) use tokens::{ID_LENGTH, is_unrevoked, owned_by, resolve_owner, visible_tokens};
pub use tokens::{
    Owner, TOKEN_DAYS, TokenRequest, act_by_token, bearer, create_token, revoke_token, revoke_tokens,
    unix_user,
};

use crate::store::db::Sql;
use crate::store::entities::credential;
use crate::store::secrets;
use crate::{CredentialKind, MailPurpose, MailState, Result, Write};

#[boxed]
pub(crate) async fn issue(
    write: &Write,
    (person_id, cluster_id): (Option<PersonId>, Option<ClusterId>),
    kind: CredentialKind,
    label: Option<String>,
    expires_at: Instant,
) -> Result<String> {
    let (centre_id, created_at) = (write.centre.id, write.now);
    // Tokens and invitations stay, since they may have expired only by a clock that is ahead.
    let expired = "DELETE FROM credentials WHERE centre_id = ? AND expires_at <= ? AND kind IN (?, ?)";
    sql!(expired, centre_id, write.now, CredentialKind::PrintedLink, CredentialKind::MailedLink)
        .run(write.db())
        .await?;
    let secret = secrets::random_secret()?;
    let secret_hash = secrets::hash(&secret);
    write
        .save(credential::Model {
            centre_id,
            secret_hash,
            kind,
            person_id,
            cluster_id,
            label,
            created_at,
            expires_at,
        })
        .await?;
    Ok(secret)
}

/// Ends a person's links and tokens.
#[boxed]
pub(crate) async fn end_all(write: &Write, person: PersonId) -> Result<()> {
    end_links(write, person).await?;
    sql!("DELETE FROM credentials WHERE centre_id = ? AND person_id = ?", write.centre.id, person)
        .run(write.db())
        .await
        .map(drop)
}

pub const MAILED_LINK_SECONDS: i64 = 30 * 60;
pub const INVITATION_DAYS: i64 = 7;

#[boxed]
pub(crate) async fn end_links(write: &Write, person: PersonId) -> Result<()> {
    let kinds = Sql::texts(CredentialKind::LINKS.map(|kind| kind.to_string()));
    let delete = "DELETE FROM credentials WHERE centre_id = ? AND person_id = ? AND kind IN ?";
    sql!(delete, write.centre.id, person, kinds).run(write.db()).await?;
    withdraw_links(write, person).await
}

/// Their links no longer work.
async fn withdraw_links(write: &Write, person: PersonId) -> Result<()> {
    let update = "UPDATE outbox SET state = ?, body = '', html = '' WHERE centre_id = ? AND person_id = ? AND state = ? AND purpose IN ?";
    sql!(update, MailState::Withdrawn, write.centre.id, person, MailState::Waiting, MailPurpose::with_link())
        .run(write.db())
        .await
        .map(drop)
}
