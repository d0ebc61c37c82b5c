//! The keys that make a second submission of a form or call harmless.

use bursar_domain::Instant;
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use crate::store::entities::form_key::{Column, Entity, Model};
use crate::store::secrets::hash;
use crate::{Error, Result, Write};

/// No session lasts this long, so no form can be sent again by then.
const REMEMBERED_SECONDS: i64 = 60 * Instant::DAY_SECONDS;

/// The first use of a key.
pub struct FirstUse {
    pub made_id: Option<String>,
}

/// Returns the first use if the key has been spent before, and the caller must then do nothing. That use must have
/// been for the same `call`.
#[use_case]
pub async fn spend_key(write: &Write, key: &str, call: &str) -> Result<Option<FirstUse>> {
    let forgotten = write.now.plus_seconds(-REMEMBERED_SECONDS);
    write.delete::<Entity>().filter(Column::UsedAt.lt(forgotten)).run().await?;
    let (form_key, call_hash) = (hash(key), hash(call));
    match write.select::<Entity>().where_eq(Column::FormKey, &form_key).one().await? {
        Some(first) if first.call_hash == call_hash => Ok(Some(FirstUse { made_id: first.made_id })),
        Some(_) => Err(Error::Conflict("this key has been used for another call; choose a new one".into())),
        None => {
            let row =
                Model { centre_id: write.centre.id, form_key, call_hash, made_id: None, used_at: write.now };
            write.insert(row).await.map(|()| None)
        }
    }
}

/// Keeps the id of what a call made, so that a repeat of the call can answer with it.
#[use_case]
pub async fn note_made(write: &Write, key: &str, id: &str) -> Result<()> {
    write
        .update::<Entity>()
        .where_eq(Column::FormKey, hash(key))
        .set(Column::MadeId, id)
        .run()
        .await
        .map(drop)
}
