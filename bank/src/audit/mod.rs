//! The audit trail: who changed what, written in the same commit as the change.

mod forgetting;
mod scrub;

use bursar_domain::Instant;

pub(crate) use forgetting::{Forgotten, forget, recorded_names};
pub(crate) use scrub::Scrubber;

use crate::db::Sql;
use crate::paging::{self, Paged, SortedColumn, Window};
use crate::table::Kind;
use crate::{Change, Read, Result, Write, row};

pub(crate) async fn append(write: &Write, changes: &[Change]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let (written_by, person) = write.who.as_author();
    let rows = (write.next_id("audit").await?..).zip(changes).map(|(id, change)| {
        let (subject, details) = (change.subject(), change.details());
        let search_key = search_key(subject, &details);
        values![write.centre.id, id, write.now, written_by, person, subject, details, search_key]
    });
    let insert = "INSERT INTO audit (centre_id, id, written_at, written_by, written_by_person_id, subject, details, search_key)";
    Sql::for_rows(write.db(), insert, rows.collect(), "").await
}

fn search_key(subject: &str, details: &str) -> String {
    format!("{subject} {details}").to_lowercase()
}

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
pub async fn search(read: &Read, query: &AuditQuery<'_>, window: &Window) -> Result<Paged> {
    const MOST_WORDS: usize = 10;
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
    let from = query.words.split_whitespace().take(MOST_WORDS).map(has_word).fold(all, Sql::then);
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
