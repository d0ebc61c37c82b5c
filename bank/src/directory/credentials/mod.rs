//! Sign-in links and API tokens. Only a secret's hash is stored.

mod tokens;

use bursar_domain::{ClusterId, FilesystemId, Instant, PersonId};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

pub(crate) use tokens::{ID_LENGTH, is_valid, owned_by, resolve_owner, visible_tokens};
pub use tokens::{
    Owner, TOKEN_DAYS, TokenRequest, act_by_token, bearer, create_token, revoke_token, revoke_tokens,
    unix_user,
};

use crate::store::entities::{credential, mail};
use crate::store::secrets;
use crate::{CredentialKind, MailPurpose, MailState, Result, Write};

pub const MAILED_LINK_SECONDS: i64 = 30 * 60;
pub const INVITATION_DAYS: i64 = 7;

/// A credential has exactly one of these.
#[derive(Clone, Copy, Default)]
pub(crate) struct OwnerIds {
    pub person_id: Option<PersonId>,
    pub cluster_id: Option<ClusterId>,
    pub filesystem_id: Option<FilesystemId>,
}

#[boxed]
pub(crate) async fn issue(
    write: &Write,
    OwnerIds { person_id, cluster_id, filesystem_id }: OwnerIds,
    kind: CredentialKind,
    label: Option<String>,
    expires_at: Instant,
) -> Result<String> {
    let (centre_id, created_at) = (write.centre.id, write.now);
    // Tokens and invitations stay, since they may have expired only by a clock that is ahead.
    write
        .delete::<credential::Entity>()
        .filter(credential::Column::ExpiresAt.lte(write.now))
        .where_in(credential::Column::Kind, [CredentialKind::PrintedLink, CredentialKind::MailedLink])
        .run()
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
            filesystem_id,
            label,
            created_at,
            expires_at,
        })
        .await?;
    Ok(secret)
}

/// Ends a person's links and tokens.
#[boxed]
pub(crate) async fn revoke_all(write: &Write, person: PersonId) -> Result<()> {
    revoke_links(write, person).await?;
    write.delete::<credential::Entity>().where_eq(credential::Column::PersonId, person).run().await.map(drop)
}

#[boxed]
pub(crate) async fn revoke_links(write: &Write, person: PersonId) -> Result<()> {
    let delete = write.delete::<credential::Entity>().where_eq(credential::Column::PersonId, person);
    delete.where_in(credential::Column::Kind, CredentialKind::LINKS).run().await?;
    withdraw_mail_with_links(write, person).await
}

/// Withdraws the person's unsent emails that hold a link, since those links no longer work.
async fn withdraw_mail_with_links(write: &Write, person: PersonId) -> Result<()> {
    write
        .update::<mail::Entity>()
        .where_eq(mail::Column::PersonId, person)
        .where_eq(mail::Column::State, MailState::Waiting)
        .where_in(mail::Column::Purpose, MailPurpose::WITH_LINK)
        .set(mail::Column::State, MailState::Withdrawn)
        .set(mail::Column::Body, "")
        .set(mail::Column::Html, "")
        .run()
        .await
        .map(drop)
}
