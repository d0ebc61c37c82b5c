//! Sign-in links and API tokens. Only a secret's hash is stored.

mod entity;
mod links;
mod tokens;

use bursar_domain::{ClusterId, Instant, PersonId};
use sha2::{Digest, Sha256};

pub use links::{
    INVITATION_DAYS, Link, LinkId, MAILED_LINK_SECONDS, create_link, invite, look_at_link, mail_link,
    use_link,
};
pub(crate) use links::{end_links, mail_invitation, spend};
pub(crate) use tokens::is_unrevoked;
pub use tokens::{
    Owner, TOKEN_DAYS, TokenRequest, act_by_token, bearer, create_token, revoke_token, revoke_tokens, tokens,
    unix_user,
};

use crate::{Error, Result, Write};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Kind {
    PrintedLink,
    MailedLink,
    Invitation,
    /// A personal token that only reads.
    Read,
    Write,
    Scheduler,
    /// It reads as whichever Unix user a login node says is asking.
    Login,
}

impl Kind {
    pub(crate) const LINKS: [Self; 3] = [Self::PrintedLink, Self::MailedLink, Self::Invitation];
}

/// 192 random bits, in hexadecimal.
pub fn random_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(hex::encode(bytes))
}

pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

async fn issue(
    write: &Write,
    (person_id, cluster_id): (Option<PersonId>, Option<ClusterId>),
    kind: Kind,
    label: Option<String>,
    expires_at: Instant,
) -> Result<String> {
    let (centre_id, created_at) = (write.centre.id, write.now);
    // Tokens and invitations stay, since they may have expired only by a clock that is ahead.
    let expired = "DELETE FROM credentials WHERE centre_id = ? AND expires_at <= ? AND kind IN (?, ?)";
    sql!(expired, centre_id, write.now, Kind::PrintedLink, Kind::MailedLink).run(write.db()).await?;
    let secret = random_secret()?;
    let secret_hash = hash(&secret);
    write
        .save(entity::Model {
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
pub(crate) async fn end_all(write: &Write, person: PersonId) -> Result<()> {
    end_links(write, person).await?;
    sql!("DELETE FROM credentials WHERE centre_id = ? AND person_id = ?", write.centre.id, person)
        .run(write.db())
        .await
        .map(drop)
}
