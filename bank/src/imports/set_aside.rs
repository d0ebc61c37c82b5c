//! The rows of a log that could not be read, kept so that they can be mended and loaded.

use bursar_domain::ImportId;

use crate::audit::Scrubber;
use crate::db::Sql;
use crate::people::Pseudonyms;
use crate::table::{Kind, Table};
use crate::{Read, Result, Write, row};

/// For each import. Any more are only counted.
pub(super) const MOST_ROWS: i64 = 10_000;

pub(super) struct SetAside {
    pub file: String,
    pub line: i64,
    pub cause: String,
    pub content: String,
}

pub(super) async fn keep(write: &Write, import: ImportId, rows: Vec<SetAside>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let pseudonyms = Pseudonyms::load(write).await?;
    let rows = (write.next_id("set_aside_rows").await?..).zip(rows).map(
        |(id, SetAside { file, line, cause, content })| {
            let (cause, content) = if pseudonyms.are_named_in(&content) {
                ("(erased)".into(), String::new())
            } else {
                (cause, content)
            };
            values![write.centre.id, id, import, file, line, cause.replace('\0', ""), content]
        },
    );
    Sql::for_rows(
        write.db(),
        "INSERT INTO set_aside_rows (centre_id, id, import_id, file, line, cause, content)",
        rows.collect(),
        "",
    )
    .await
}

pub async fn set_aside_table(read: &Read, number: &str) -> Result<Table> {
    let import = super::find(read, number).await?;
    let columns = [
        ("line", "Line", Kind::Number),
        ("cause", "Cause", Kind::Prose),
        ("file", "File", Kind::Text),
        ("row", "Row", Kind::Prose),
    ];
    let mut table = Table::new("Rows set aside", read.calendar(), columns);
    let query = "SELECT line, cause, file, content FROM set_aside_rows WHERE centre_id = ? AND import_id = ? ORDER BY id";
    let rows =
        sql!(query, read.centre.id, import.id).values::<(i64, String, String, String)>(read.db()).await?;
    table.rows.extend(rows.into_iter().map(|(line, cause, file, content)| row![line, cause, file, content]));
    Ok(table)
}

/// A row that names someone who is anonymised may have their job's name too, so all of it goes.
pub(crate) async fn forget(write: &Write, scrubber: &Scrubber) -> Result<()> {
    let rows = sql!("SELECT id, content FROM set_aside_rows WHERE centre_id = ?", write.centre.id)
        .then(scrubber.mentioned_in("content"));
    let rows = rows.values::<(i64, String)>(write.db()).await?;
    let ids = Sql::ids(
        rows.into_iter()
            .filter(|(_, content)| scrubber.clean_as(content, true) != *content)
            .map(|(id, _)| id),
    );
    let update = "UPDATE set_aside_rows SET cause = '(erased)', content = '' WHERE centre_id = ? AND id IN ?";
    sql!(update, write.centre.id, ids).run(write.db()).await?;
    // A log of one person's jobs is often named after them.
    scrubber.clean_column(write, "imports", "name").await?;
    scrubber.clean_column(write, "set_aside_rows", "file").await
}
