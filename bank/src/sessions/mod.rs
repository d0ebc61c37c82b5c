//! Browser sessions, which belong to no one centre. Only the hash of an id is stored.

mod entity;

use bursar_domain::Instant;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};

use crate::credentials::hash;
use crate::{Bank, Result};
use entity::{Column, Entity, Model};

pub struct Session {
    pub data: String,
    pub expires_at: Instant,
}

fn row(id: &str, session: Session) -> entity::ActiveModel {
    Model { id_hash: hash(id), data: session.data, expires_at: session.expires_at }.into_active_model()
}

/// Also deletes the sessions that have expired.
pub async fn create(bank: &Bank, id: &str, session: Session) -> Result<()> {
    Entity::delete_many().filter(Column::ExpiresAt.lte(bank.now())).exec(bank.db.writers()).await?;
    Entity::insert(row(id, session)).exec_without_returning(bank.db.writers()).await?;
    Ok(())
}

/// One that was deleted meanwhile stays deleted.
pub async fn update(bank: &Bank, id: &str, session: Session) -> Result<()> {
    let update = "UPDATE sessions SET data = ?, expires_at = ? WHERE id_hash = ?";
    sql!(update, session.data, session.expires_at, hash(id)).run(bank.db.writers()).await.map(drop)
}

pub async fn load(bank: &Bank, id: &str) -> Result<Option<Session>> {
    let row =
        Entity::find_by_id(hash(id)).filter(Column::ExpiresAt.gt(bank.now())).one(bank.db.readers()).await?;
    Ok(row.map(|row| Session { data: row.data, expires_at: row.expires_at }))
}

pub async fn delete(bank: &Bank, id: &str) -> Result<()> {
    Entity::delete_by_id(hash(id)).exec(bank.db.writers()).await?;
    Ok(())
}
