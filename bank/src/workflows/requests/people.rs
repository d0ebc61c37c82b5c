//! What becomes of requests when a person is removed.

use bursar_domain::PersonId;
use bursar_macros::boxed;

use crate::{Result, Write};

/// They owe no review any more.
#[boxed]
pub(crate) async fn release_reviewer(write: &Write, person: PersonId) -> Result<()> {
    let delete =
        "DELETE FROM reviews WHERE centre_id = ? AND person_id = ? AND opinion IS NULL AND NOT is_conflict";
    sql!(delete, write.centre.id, person).run(write.db()).await?;
    let written = "UPDATE reviews SET due_at = NULL WHERE centre_id = ? AND person_id = ?";
    sql!(written, write.centre.id, person).run(write.db()).await.map(drop)
}
