//! Sign-in links and API tokens. Only a secret's hash is stored.

mod entity;

use bursar_domain::{Instant, PersonId};
use sea_orm::{ColumnTrait, ExprTrait};
use sha2::{Digest, Sha256};

use crate::outbox::{self, Letter, Purpose};
use crate::people::{self, Person};
use crate::{Bank, Caller, Error, Read, Result, Who, Write};
use entity::{Column, Entity, Model};

/// A printed link may have to be passed on by hand.
const PRINTED_LINK_SECONDS: i64 = Instant::DAY_SECONDS;
pub const MAILED_LINK_SECONDS: i64 = 30 * 60;
const TOKEN_SECONDS: i64 = 90 * Instant::DAY_SECONDS;
/// Anyone can ask for a link, so this bounds the mail that a stranger can cause.
const MOST_UNUSED_MAILED_LINKS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Kind {
    PrintedLink,
    MailedLink,
    PersonalToken,
}

/// 192 random bits, in hexadecimal.
pub fn random_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(hex::encode(bytes))
}

pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

async fn issue(write: &Write, person: PersonId, kind: Kind, lasts_seconds: i64) -> Result<String> {
    let centre_id = write.centre.id;
    sql!("DELETE FROM credentials WHERE centre_id = ? AND expires_at <= ?", centre_id, write.now)
        .run(write.db())
        .await?;
    let secret = random_secret()?;
    let expires_at = write.now.plus_seconds(lasts_seconds);
    write.save(Model { centre_id, secret_hash: hash(&secret), kind, person_id: person, expires_at }).await?;
    Ok(secret)
}

async fn valid(read: &Read, secret: &str, kinds: &[Kind]) -> Result<Option<Model>> {
    let row = read.one_where::<Entity>(Column::SecretHash.eq(hash(secret))).await?;
    Ok(row.filter(|row| kinds.contains(&row.kind) && row.expires_at > read.now))
}

/// Returns the link's secret.
pub async fn create_link(write: &Write, username: &str) -> Result<String> {
    write.require_admin()?;
    issue(write, people::require(write, username).await?.id, Kind::PrintedLink, PRINTED_LINK_SECONDS).await
}

/// Mails a link to whoever has the username or address. It says nothing of whether anyone does.
pub async fn mail_link(
    write: &Write,
    username_or_email: &str,
    compose: impl Fn(&Person, &str) -> Letter,
) -> Result<()> {
    for person in people::by_username_or_email(write, username_or_email).await? {
        let theirs = Column::PersonId.eq(person.id).and(Column::Kind.eq(Kind::MailedLink));
        let unused = write.all_where::<Entity>(theirs.and(Column::ExpiresAt.gt(write.now))).await?;
        if person.email.is_some() && unused.len() < MOST_UNUSED_MAILED_LINKS {
            let secret = issue(write, person.id, Kind::MailedLink, MAILED_LINK_SECONDS).await?;
            outbox::enqueue(write, person.id, Purpose::SignIn, compose(&person, &secret)).await?;
        }
    }
    Ok(())
}

/// Whose link it is. Looking does not use it up, as mail scanners open links.
pub async fn link_owner(read: &Read, secret: &str) -> Result<Option<Person>> {
    match valid(read, secret, &[Kind::PrintedLink, Kind::MailedLink]).await? {
        Some(row) => people::by_id(read, row.person_id).await,
        None => Ok(None),
    }
}

pub async fn use_link(write: &Write, secret: &str) -> Result<Option<Person>> {
    let owner = link_owner(write, secret).await?;
    if owner.is_some() {
        let delete = sql!(
            "DELETE FROM credentials WHERE centre_id = ? AND secret_hash = ?",
            write.centre.id,
            hash(secret)
        );
        delete.run(write.db()).await?;
    }
    Ok(owner)
}

/// A token that reads what its owner may. It begins with the centre's slug.
pub async fn create_personal_token(write: &Write, username: &str) -> Result<String> {
    write.require_admin()?;
    let secret =
        issue(write, people::require(write, username).await?.id, Kind::PersonalToken, TOKEN_SECONDS).await?;
    Ok(format!("{}.{secret}", write.centre.slug))
}

/// Returns how many there were.
pub async fn revoke_personal_tokens(write: &Write, username: &str) -> Result<u64> {
    write.require_admin()?;
    let person = people::require(write, username).await?.id;
    let delete = "DELETE FROM credentials WHERE centre_id = ? AND person_id = ? AND kind = ?";
    sql!(delete, write.centre.id, person, Kind::PersonalToken).run(write.db()).await
}

/// On whose behalf a token acts, if it is good.
pub async fn bearer(bank: &Bank, token: &str) -> Result<Option<Caller>> {
    let (centre, secret) = token.split_once('.').unwrap_or_default();
    let query = sql!(
        "SELECT k.person_id FROM credentials k JOIN centres c ON c.id = k.centre_id
         WHERE c.slug = ? AND k.secret_hash = ? AND k.kind = ? AND k.expires_at > ?",
        centre,
        hash(secret),
        Kind::PersonalToken,
        bank.now()
    );
    Ok(query.first(bank.db.readers()).await?.map(|person| Caller::new(centre, Who::Person(person))))
}
