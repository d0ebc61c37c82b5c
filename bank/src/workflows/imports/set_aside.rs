//! The rows of a log that could not be read, kept so that they can be mended and loaded.

use bursar_domain::ImportId;
use bursar_macros::boxed;

use crate::directory::people::Pseudonyms;
use crate::store::entities::set_aside_row;
use crate::{Result, Write};

/// An import keeps this many rows, and only counts any more.
pub(super) const MAX_ROWS: i64 = 10_000;

pub(super) struct SetAside {
    pub file: String,
    pub line: i64,
    pub cause: String,
    pub content: String,
}

#[boxed]
pub(super) async fn keep(write: &Write, import: ImportId, rows: Vec<SetAside>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let pseudonyms = Pseudonyms::load(write).await?;
    let rows = (write.next_id::<set_aside_row::Entity>().await?..).zip(rows).map(
        |(id, SetAside { file, line, cause, content })| {
            let (cause, content) = if pseudonyms.are_named_in(&content) {
                ("(erased)".into(), String::new())
            } else {
                (cause, content)
            };
            set_aside_row::Model {
                centre_id: write.centre.id,
                id,
                import_id: import,
                file,
                line,
                cause: cause.replace('\0', ""),
                content,
            }
        },
    );
    write.insert_all(rows).await
}
