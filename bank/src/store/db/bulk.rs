//! Statements over many rows. While the database runs one, the next is put together.

use bursar_macros::boxed;
use futures_util::future::join;
use sea_orm::{ConnectionTrait, DbBackend, Value};

use super::{Sql, Transaction};
use crate::Result;

/// A statement has a power of two of rows, up to this many. That keeps the statements few, so that they stay prepared.
const MAX_ROWS: usize = 256;
/// Binding is much of the cost, so among this many rows a value that all share is bound once.
const MANY_ROWS: usize = 512;

pub(super) type Rows<'a> = Box<dyn ExactSizeIterator<Item = Vec<Value>> + Send + 'a>;

impl Sql {
    /// Runs `before VALUES (…), (…) after` over all the rows, which are of one width. Returns the number of rows changed.
    pub(crate) fn for_rows<'a>(
        db: &'a Transaction,
        before: &'a str,
        rows: impl IntoIterator<Item = Vec<Value>, IntoIter: ExactSizeIterator + Send + 'a>,
        after: &'a str,
    ) -> impl Future<Output = Result<u64>> + Send + 'a {
        let rows: Rows<'a> = Box::new(rows.into_iter());
        let shares = rows.len() >= MANY_ROWS && db.get_database_backend() == DbBackend::Sqlite;
        Statements { before, rows, after, shared: (!shares).then(Vec::new) }.run(db)
    }

    /// Deletes those of the rows with these values in the columns of `key` that meet a condition.
    #[boxed]
    pub(crate) async fn delete_keys(
        db: &Transaction,
        table: &str,
        key: &str,
        keys: Vec<Vec<Value>>,
        condition: &str,
    ) -> Result<()> {
        // Given the bare list, SQLite would read the whole table.
        let delete = format!("DELETE FROM {table} WHERE {condition} AND ({key}) IN (SELECT * FROM (");
        Self::for_rows(db, &delete, keys, ") v)").await.map(drop)
    }
}

struct Statements<'a> {
    before: &'a str,
    rows: Rows<'a>,
    after: &'a str,
    /// The columns that have had one value in each statement so far. At first, any may.
    shared: Option<Vec<usize>>,
}

impl Statements<'_> {
    #[boxed]
    async fn run(mut self, db: &Transaction) -> Result<u64> {
        let (mut next, mut changed) = (self.next(), 0);
        while let Some(statement) = next {
            let count;
            (count, next) = join(statement.run(db), async { self.next() }).await;
            changed += count?;
        }
        Ok(changed)
    }

    fn next(&mut self) -> Option<Sql> {
        let count = MAX_ROWS.min(1 << self.rows.len().checked_ilog2()?);
        let rows = Vec::from_iter(self.rows.by_ref().take(count));
        let width = rows[0].len();
        // The last column is never shared, as a row cannot be empty.
        let shared = self.shared.get_or_insert_with(|| (0..width - 1).collect());
        shared.retain(|column| rows.iter().all(|row| row[*column] == rows[0][*column]));
        let is_shared = Vec::from_iter((0..width).map(|column| shared.contains(&column)));
        let row_text = format!("({})", vec!["?"; width - shared.len()].join(","));
        let mut source = format!("VALUES {}", vec![row_text.as_str(); count].join(","));
        if !shared.is_empty() {
            source = format!("SELECT {} FROM ({source}) WHERE TRUE", select_list(&is_shared));
        }
        let mut values = Vec::with_capacity(width * count);
        values.extend(shared.iter().map(|column| rows[0][*column].clone()));
        for row in rows {
            values.extend(row.into_iter().zip(&is_shared).filter(|(_, is)| !**is).map(|(value, _)| value));
        }
        Some(Sql::new(format!("{} {source} {}", self.before, self.after), values))
    }
}

/// Puts shared values back among the columns of a `VALUES` that lacks them.
fn select_list(is_shared: &[bool]) -> String {
    let mut own = 0;
    let column = |(number, is_shared): (usize, &bool)| {
        own += usize::from(!is_shared);
        if *is_shared { format!("? AS column{number}") } else { format!("column{own} AS column{number}") }
    };
    (1..).zip(is_shared).map(column).collect::<Vec<_>>().join(", ")
}
