//! Browser sessions, which belong to no one centre. Only the hash of an id is stored.

use bursar_domain::Instant;
use bursar_macros::use_case;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};

use crate::store::entities::session::{Column, Entity, Model};
use crate::store::secrets::hash;
use crate::{Bank, Result};

/// The name of the write lock. It has a space, which no slug has.
const LOCK: &str = "the sessions";

pub struct Session {
    pub data: String,
    pub expires_at: Instant,
}

/// Also deletes the sessions that have expired.
#[use_case]
pub async fn create(bank: &Bank, id: &str, Session { data, expires_at }: Session) -> Result<()> {
    let expired = Entity::delete_many().filter(Column::ExpiresAt.lte(bank.now()));
    let insert = Entity::insert(Model { id_hash: hash(id), data, expires_at }.into_active_model());
    bank.db.commit(LOCK, vec![bank.db.build(expired), bank.db.build(insert)]).await.map(drop)
}

/// A session that was deleted meanwhile stays deleted.
#[use_case]
pub async fn update(bank: &Bank, id: &str, session: Session) -> Result<()> {
    let update = Entity::update_many().filter(Column::IdHash.eq(hash(id)));
    let update = update
        .col_expr(Column::Data, session.data.into())
        .col_expr(Column::ExpiresAt, session.expires_at.into());
    bank.db.commit(LOCK, vec![bank.db.build(update)]).await.map(drop)
}

#[use_case]
pub async fn load(bank: &Bank, id: &str) -> Result<Option<Session>> {
    let row =
        Entity::find_by_id(hash(id)).filter(Column::ExpiresAt.gt(bank.now())).one(bank.db.lookups()).await?;
    Ok(row.map(|Model { data, expires_at, .. }| Session { data, expires_at }))
}

#[use_case]
pub async fn delete(bank: &Bank, id: &str) -> Result<()> {
    let delete = Entity::delete_many().filter(Column::IdHash.eq(hash(id)));
    bank.db.commit(LOCK, vec![bank.db.build(delete)]).await.map(drop)
}
