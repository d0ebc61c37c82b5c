//! Numbering rows. Ids count from 1 in each centre, and none is given out twice, even after its row is deleted.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bursar_macros::boxed;

use super::{InCentre, Sql};
use crate::{Result, Write};

/// The tables in which a write has numbered rows.
#[derive(Default)]
pub(crate) struct NumberedTables(Mutex<BTreeSet<&'static str>>);

impl NumberedTables {
    fn tables(&self) -> MutexGuard<'_, BTreeSet<&'static str>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write {
    /// This id and all above it are new to the centre. Its write lock keeps them free.
    pub(crate) async fn next_id<E: InCentre>(&self) -> Result<i64> {
        self.next_id_in(E::default().table_name()).await
    }

    #[boxed]
    async fn next_id_in(&self, table: &'static str) -> Result<i64> {
        self.numbered.tables().insert(table);
        let highest = format!(
            "SELECT MAX(id) FROM (SELECT MAX(id) AS id FROM {table} WHERE centre_id = ?
             UNION ALL SELECT last_id FROM last_ids WHERE centre_id = ? AND table_name = '{table}') ids"
        );
        Ok(sql!(highest, self.centre.id, self.centre.id).aggregate::<i64>(self.db()).await?.unwrap_or(0) + 1)
    }

    /// A commit remembers the highest ids, so that whoever deletes rows need not.
    pub(crate) async fn remember_ids(&self) -> Result<()> {
        let row = |table: &&str| {
            let row =
                format!("(?, '{table}', (SELECT COALESCE(MAX(id), 0) FROM {table} WHERE centre_id = ?))");
            sql!(row, self.centre.id, self.centre.id)
        };
        let rows =
            self.numbered.tables().iter().map(row).reduce(|all, row| Sql::then(all, sql!(",")).then(row));
        let Some(rows) = rows else { return Ok(()) };
        let raise = "ON CONFLICT (centre_id, table_name) DO UPDATE SET last_id = excluded.last_id
            WHERE excluded.last_id > l.last_id";
        let insert = sql!("INSERT INTO last_ids AS l (centre_id, table_name, last_id) VALUES");
        insert.then(rows).then(sql!(raise)).run(self.db()).await.map(drop)
    }
}
