//! The operator's sign-in links, sessions and tokens. Only the hash of each secret is stored.

use bursar_domain::Instant;
use bursar_macros::use_case;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};

use crate::store::db::INSTALLATION_LOCK;
use crate::store::entities::operator_key::{Column, Entity, Model};
use crate::store::secrets::{hash, random_secret};
use crate::{Bank, Result};

/// Proof that the caller is the operator. Only a valid key gives one.
#[derive(Clone)]
pub struct Operator(());

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    /// `serve` prints this link on an empty database. It may end up in a log, so it expires once a centre exists.
    SetUpLink,
    Link,
    Session,
    Token,
}

/// Creates a key. This needs no permission, because whoever has a `Bank` already has the database.
#[use_case]
pub async fn create_key(bank: &Bank, kind: Key) -> Result<String> {
    let lasts_seconds = match kind {
        Key::SetUpLink | Key::Link => Instant::DAY_SECONDS,
        Key::Session => 12 * 3600,
        Key::Token => 90 * Instant::DAY_SECONDS,
    };
    let (secret, now) = (random_secret()?, bank.now());
    let expired = Entity::delete_many().filter(Column::ExpiresAt.lte(now));
    let row = Model {
        secret_hash: hash(&secret),
        kind: kind.to_string(),
        expires_at: now.plus_seconds(lasts_seconds),
    };
    let insert = Entity::insert(row.into_active_model());
    bank.db.commit(INSTALLATION_LOCK, vec![bank.db.build(expired), bank.db.build(insert)]).await?;
    Ok(secret)
}

#[use_case]
pub async fn holder_of(bank: &Bank, secret: &str, kinds: &[Key]) -> Result<Option<Operator>> {
    let db = bank.db.lookups();
    let row = Entity::find_by_id(hash(secret)).filter(Column::ExpiresAt.gt(bank.now())).one(db).await?;
    let is_good = match row.and_then(|row| row.kind.parse().ok()).filter(|kind| kinds.contains(kind)) {
        Some(Key::SetUpLink) => super::slugs(bank).await?.is_empty(),
        kind => kind.is_some(),
    };
    Ok(is_good.then_some(Operator(())))
}

/// Uses the link up, and returns a session's key.
#[use_case]
pub async fn trade_link(bank: &Bank, secret: &str) -> Result<Option<String>> {
    let is_good = holder_of(bank, secret, &[Key::SetUpLink, Key::Link]).await?.is_some();
    if is_good && end_key(bank, secret).await? {
        create_key(bank, Key::Session).await.map(Some)
    } else {
        Ok(None)
    }
}

/// Returns false if the key had ended already.
#[use_case]
pub async fn end_key(bank: &Bank, secret: &str) -> Result<bool> {
    let delete = Entity::delete_many().filter(Column::SecretHash.eq(hash(secret)));
    Ok(bank.db.commit(INSTALLATION_LOCK, vec![bank.db.build(delete)]).await? == 1)
}

/// Ends every link, session and token of the operator, and returns how many there were.
#[use_case]
pub async fn revoke_keys(bank: &Bank) -> Result<u64> {
    bank.db.commit(INSTALLATION_LOCK, vec![bank.db.build(Entity::delete_many())]).await
}
