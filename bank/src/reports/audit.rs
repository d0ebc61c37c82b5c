//! Searching the audit trail.

use bursar_domain::Instant;
use bursar_macros::use_case;

use crate::store::db::Sql;
use crate::tables::paging::{self, Paged, SortedColumn, Window};
use crate::tables::table::Kind;
use crate::{Read, Result, row};

#[derive(Debug, Clone, Default)]
pub struct AuditQuery<'a> {
    /// Each word must be in the entry, or in its author's username.
    pub words: &'a str,
    pub from: Option<&'a str>,
    pub through: Option<&'a str>,
}

/// Where a table `t` has the two columns of an author, and `p` is that person if it is one.
pub(crate) const AUTHOR: &str = "COALESCE(p.username, '(' || t.written_by || ')')";

const COLUMNS: [SortedColumn; 4] = [
    ("written_at", "When", Kind::Time, "t.written_at"),
    ("by", "Who", Kind::Text, AUTHOR),
    ("subject", "What", Kind::Text, "t.subject"),
    ("details", "Change", Kind::Prose, "t.details"),
];

/// The latest first.
#[use_case]
pub async fn search(read: &Read, query: &AuditQuery<'_>, window: &Window) -> Result<Paged> {
    const MAX_WORDS: usize = 10;
    read.require_admin()?;
    let period = read.days(query.from, query.through)?;
    let all = sql!(
        "FROM audit t LEFT JOIN people p ON p.centre_id = t.centre_id AND p.id = t.written_by_person_id
         WHERE t.centre_id = ? AND t.written_at >= ? AND t.written_at < ?",
        read.centre.id,
        period.start,
        period.end
    );
    let has_word = |word| {
        let condition = "AND COALESCE(p.name_key, t.written_by) || ' ' || t.search_key LIKE ? ESCAPE '!'";
        sql!(condition, Sql::containing(word))
    };
    let from = query.words.split_whitespace().take(MAX_WORDS).map(has_word).fold(all, Sql::then);
    let count = paging::count(read, &from).await?;
    let page = sql!(format!("SELECT t.written_at, {AUTHOR}, t.subject, t.details"))
        .then(from)
        .then(window.clause(&COLUMNS, "t.id", count)?);
    let mut table = paging::empty_table(read, "Changes", &COLUMNS);
    for (at, by, subject, details) in page.values::<(Instant, String, String, String)>(read.db()).await? {
        table.rows.push(row![at, by, subject, details]);
    }
    Ok(Paged { table, count })
}
