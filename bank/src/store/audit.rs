//! The audit trail: who changed what, written in the same commit as the change.

use bursar_macros::boxed;

use crate::store::entities::audit_entry;
use crate::{Change, Result, Write};

#[boxed]
pub(crate) async fn append(write: &Write, changes: &[Change]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let (written_by, person) = write.who.as_author();
    let entry = |(id, change): (i64, &Change)| audit_entry::Model {
        centre_id: write.centre.id,
        id,
        written_at: write.now,
        written_by: written_by.into(),
        written_by_person_id: person,
        subject: change.subject().into(),
        details: change.details(),
        search_key: search_key(change.subject(), &change.details()),
    };
    write.insert_all((write.next_id::<audit_entry::Entity>().await?..).zip(changes).map(entry)).await
}

pub(crate) fn search_key(subject: &str, details: &str) -> String {
    format!("{subject} {details}").to_lowercase()
}
