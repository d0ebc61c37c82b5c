//! The queries that someone has saved under a name.

use bursar_domain::{PersonId, Title};
use bursar_macros::{boxed, use_case};

use crate::directory::people::Cadence;
use crate::{Change, Error, Result, Write};

const MAX_VIEWS: i64 = 50;

/// It replaces one of the same name. `query` is that of the stats page's address.
#[use_case]
pub async fn save_view(write: &Write, name: &Title, query: &str, mailed: Cadence) -> Result<()> {
    let person = write.person().ok_or_else(Error::no_such_page)?;
    write.record(Change::event("view", name, "saved").confidential());
    store_view(write, person.id, name, query, mailed).await
}

#[boxed]
pub(crate) async fn store_view(
    write: &Write,
    person: PersonId,
    name: &Title,
    query: &str,
    mailed: Cadence,
) -> Result<()> {
    let others = "SELECT COUNT(*) FROM saved_views WHERE centre_id = ? AND person_id = ? AND name <> ?";
    if sql!(others, write.centre.id, person, name.as_str()).aggregate::<i64>(write.db()).await?
        >= Some(MAX_VIEWS)
    {
        return Err(Error::Conflict(format!(
            "you have the limit of {MAX_VIEWS} saved views; remove one first"
        )));
    }
    let upsert = "INSERT INTO saved_views (centre_id, person_id, name, query, mailed) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (centre_id, person_id, name) DO UPDATE SET query = excluded.query, mailed = excluded.mailed";
    sql!(upsert, write.centre.id, person, name.as_str(), query, mailed).run(write.db()).await.map(drop)
}

#[use_case]
pub async fn forget_view(write: &Write, name: &str) -> Result<()> {
    let delete = "DELETE FROM saved_views WHERE centre_id = ? AND person_id = ? AND name = ?";
    if sql!(delete, write.centre.id, write.person().map(|own| own.id), name).run(write.db()).await? == 0 {
        return Err(Error::no_such("view", name));
    }
    write.record(Change::event("view", name, "removed").confidential());
    Ok(())
}
