//! Sign-in links and API tokens. Only a secret's hash is stored.

mod entity;

use bursar_domain::{ClusterId, Instant, PersonId};
use sea_orm::{ColumnTrait, ExprTrait};
use sha2::{Digest, Sha256};

use crate::clusters::Cluster;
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
    ReadingToken,
    WritingToken,
    SchedulerToken,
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

async fn issue(write: &Write, owner: Who, kind: Kind, lasts_seconds: i64) -> Result<String> {
    let centre_id = write.centre.id;
    sql!("DELETE FROM credentials WHERE centre_id = ? AND expires_at <= ?", centre_id, write.now)
        .run(write.db())
        .await?;
    let secret = random_secret()?;
    let expires_at = write.now.plus_seconds(lasts_seconds);
    let (person_id, cluster_id) = match owner {
        Who::Person(person) => (Some(person), None),
        Who::Scheduler(cluster) => (None, Some(cluster)),
        _ => (None, None),
    };
    write
        .save(Model { centre_id, secret_hash: hash(&secret), kind, person_id, cluster_id, expires_at })
        .await?;
    Ok(secret)
}

async fn valid(read: &Read, secret: &str, kinds: &[Kind]) -> Result<Option<Model>> {
    let row = read.one_where::<Entity>(Column::SecretHash.eq(hash(secret))).await?;
    Ok(row.filter(|row| kinds.contains(&row.kind) && row.expires_at > read.now))
}

/// Returns the link's secret.
pub async fn create_link(write: &Write, username: &str) -> Result<String> {
    write.require_admin()?;
    issue(
        write,
        Who::Person(people::require(write, username).await?.id),
        Kind::PrintedLink,
        PRINTED_LINK_SECONDS,
    )
    .await
}

/// Mails a link to whoever has the username or address. Returns whether it wrote any, which the
/// asker must not learn.
pub async fn mail_link(
    write: &Write,
    username_or_email: &str,
    compose: impl Fn(&Person, &str) -> Letter,
) -> Result<bool> {
    let mut wrote = false;
    for person in people::by_username_or_email(write, username_or_email).await? {
        let theirs = Column::PersonId.eq(person.id).and(Column::Kind.eq(Kind::MailedLink));
        let unused = write.all_where::<Entity>(theirs.and(Column::ExpiresAt.gt(write.now))).await?;
        if person.email.is_some() && unused.len() < MOST_UNUSED_MAILED_LINKS {
            let secret = issue(write, Who::Person(person.id), Kind::MailedLink, MAILED_LINK_SECONDS).await?;
            outbox::enqueue(write, person.id, Purpose::SignIn, compose(&person, &secret)).await?;
            wrote = true;
        }
    }
    Ok(wrote)
}

/// Whose link it is. Looking does not use it up, as mail scanners open links.
pub async fn link_owner(read: &Read, secret: &str) -> Result<Option<Person>> {
    match valid(read, secret, &[Kind::PrintedLink, Kind::MailedLink]).await?.and_then(|row| row.person_id) {
        Some(person) => people::by_id(read, person).await,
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

/// Whose token it is.
pub enum Owner<'a> {
    /// It does what they may, for 90 days.
    Person(&'a str),
    /// It checks, holds and settles that cluster's jobs, and does not expire.
    Cluster(&'a Cluster),
}

/// A token begins with its centre's slug. A person's only reads, unless it may write.
pub async fn create_token(write: &Write, owner: Owner<'_>, may_write: bool) -> Result<String> {
    write.require_admin()?;
    let secret = match owner {
        Owner::Person(username) => {
            issue(
                write,
                Who::Person(people::require(write, username).await?.id),
                if may_write { Kind::WritingToken } else { Kind::ReadingToken },
                TOKEN_SECONDS,
            )
            .await?
        }
        Owner::Cluster(cluster) => {
            issue(write, Who::Scheduler(cluster.id), Kind::SchedulerToken, i64::MAX).await?
        }
    };
    Ok(format!("{}.{secret}", write.centre.slug))
}

/// Returns how many there were.
pub async fn revoke_tokens(write: &Write, owner: Owner<'_>) -> Result<u64> {
    write.require_admin()?;
    let whose = match owner {
        Owner::Person(username) => sql!(
            "AND person_id = ? AND kind IN (?, ?)",
            people::require(write, username).await?.id,
            Kind::ReadingToken,
            Kind::WritingToken
        ),
        Owner::Cluster(cluster) => sql!("AND cluster_id = ?", cluster.id),
    };
    sql!("DELETE FROM credentials WHERE centre_id = ?", write.centre.id).then(whose).run(write.db()).await
}

/// On whose behalf a token acts and what kind it is, if it is good.
pub async fn bearer(bank: &Bank, token: &str) -> Result<Option<(Caller, Kind)>> {
    let (centre, secret) = token.split_once('.').unwrap_or_default();
    let query = sql!(
        "SELECT k.kind, k.person_id, k.cluster_id FROM centres c JOIN credentials k ON k.centre_id = c.id
         WHERE c.slug = ? AND k.secret_hash = ? AND k.expires_at > ?",
        centre,
        hash(secret),
        bank.now()
    );
    let found: Option<(Kind, Option<PersonId>, Option<ClusterId>)> = query.first(bank.db.readers()).await?;
    let token = found.filter(|(kind, ..)| !matches!(kind, Kind::PrintedLink | Kind::MailedLink));
    Ok(token.and_then(|(kind, person, cluster)| {
        Some((Caller::new(centre, person.map(Who::Person).or(cluster.map(Who::Scheduler))?), kind))
    }))
}

/// Whether a token that was good has not been revoked since.
pub(crate) async fn is_unrevoked(read: &Read, token: &str) -> Result<bool> {
    let query = sql!(
        "SELECT 1 FROM credentials WHERE centre_id = ? AND secret_hash = ?",
        read.centre.id,
        hash(token.split_once('.').unwrap_or_default().1)
    );
    Ok(query.first::<i32>(read.db()).await?.is_some())
}
