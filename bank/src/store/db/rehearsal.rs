//! Trying changes without the write lock. Before a rehearsal first writes to a table, it copies the table to a temporary one
//! of the same name. Both databases look among temporary tables first, so the use cases need not know.

use std::collections::HashMap;

use async_trait::async_trait;
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, ExecResult, QueryResult, Statement};
use tokio::sync::Mutex;

use crate::{Error, Result};

/// A database transaction, which may be a rehearsal.
pub(crate) struct Transaction {
    pub(super) inner: DatabaseTransaction,
    /// The tables that a rehearsal has copied.
    copies: Option<Mutex<HashMap<String, Growth>>>,
}

/// PostgreSQL never analyses a temporary table by itself, and would go on planning for the size that it began with.
struct Growth {
    rows_analysed: u64,
    rows_written: u64,
}

impl Transaction {
    pub(super) fn real(inner: DatabaseTransaction) -> Self {
        Self { inner, copies: None }
    }

    pub(super) fn rehearsal(inner: DatabaseTransaction) -> Self {
        Self { inner, copies: Some(Mutex::default()) }
    }

    pub(crate) fn is_rehearsal(&self) -> bool {
        self.copies.is_some()
    }

    /// SQLite has one write lock for all centres.
    pub(crate) fn locks_every_centre(&self) -> bool {
        self.inner.get_database_backend() == DbBackend::Sqlite
    }

    pub(crate) async fn commit(self) -> Result<()> {
        if self.is_rehearsal() {
            return Err(Error::internal("a rehearsal cannot be committed"));
        }
        Ok(self.inner.commit().await?)
    }

    /// Copies the table that a statement of a rehearsal writes to, and returns its name.
    async fn prepare(&self, sql: &str) -> Result<Option<String>, DbErr> {
        let Some((copies, table)) = self.copies.as_ref().and_then(|copies| Some((copies, target_of(sql)?)))
        else {
            return Ok(None);
        };
        let mut copies = copies.lock().await;
        if !copies.contains_key(table) {
            let rows_analysed = match self.inner.get_database_backend() {
                DbBackend::Sqlite => self.copy_in_sqlite(table).await?,
                _ => self.copy_in_postgres(table).await?,
            };
            tracing::debug!(table, rows = rows_analysed, "copied a table for a rehearsal");
            copies.insert(table.to_owned(), Growth { rows_analysed, rows_written: 0 });
        }
        Ok(Some(table.to_owned()))
    }

    async fn copy_in_sqlite(&self, table: &str) -> Result<u64, DbErr> {
        let query = "SELECT sql FROM main.sqlite_schema WHERE tbl_name = ? AND type IN ('table', 'index') AND sql IS NOT NULL
            ORDER BY type DESC";
        for row in self
            .inner
            .query_all_raw(Statement::from_sql_and_values(DbBackend::Sqlite, query, [table.into()]))
            .await?
        {
            let definition =
                row.try_get_by_index::<String>(0)?.replacen("CREATE TABLE", "CREATE TEMP TABLE", 1);
            self.inner.execute_unprepared(&definition).await?;
        }
        // With the same indexes on both sides, SQLite copies them as they are.
        let copied = self
            .inner
            .execute_unprepared(&format!("INSERT INTO temp.{table} SELECT * FROM main.{table}"))
            .await?;
        // The copy needs the fixed statistics that the upgrade gave the table. The first line makes room, and the last reads them.
        let statistics = format!(
            "ANALYZE temp.sqlite_schema;
             INSERT INTO temp.sqlite_stat1 SELECT * FROM main.sqlite_stat1 WHERE tbl = '{table}';
             ANALYZE temp.sqlite_schema"
        );
        self.inner.execute_unprepared(&statistics).await.map(|_| copied.rows_affected())
    }

    async fn copy_in_postgres(&self, table: &str) -> Result<u64, DbErr> {
        let copy = format!(
            "CREATE TEMP TABLE copy_of_{table} (LIKE {table} INCLUDING ALL); INSERT INTO copy_of_{table} SELECT * FROM {table}"
        );
        let copied = self.inner.execute_unprepared(&copy).await?;
        // A statement that is prepared already would go on using the real table.
        let rename = format!("ALTER TABLE copy_of_{table} RENAME TO {table}; ANALYZE {table}; DISCARD PLANS");
        self.inner.execute_unprepared(&rename).await.map(|_| copied.rows_affected())
    }

    async fn note_growth(&self, table: &str, rows: u64) -> Result<(), DbErr> {
        const FEW_ROWS: u64 = 200;
        let (Some(copies), DbBackend::Postgres) = (&self.copies, self.inner.get_database_backend()) else {
            return Ok(());
        };
        if let Some(growth) = copies.lock().await.get_mut(table) {
            growth.rows_written += rows;
            if growth.rows_written > growth.rows_analysed + FEW_ROWS {
                growth.rows_analysed += std::mem::take(&mut growth.rows_written);
                self.inner.execute_unprepared(&format!("ANALYZE {table}")).await?;
            }
        }
        Ok(())
    }
}

/// The table that a statement writes to. A statement's text is always our own, as values are bound.
fn target_of(sql: &str) -> Option<&str> {
    let rest = ["INSERT INTO", "UPDATE", "DELETE FROM"]
        .iter()
        .find_map(|verb| sql.trim_start().strip_prefix(verb))?;
    rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').find(|word| !word.is_empty())
}

#[async_trait]
impl ConnectionTrait for Transaction {
    fn get_database_backend(&self) -> DbBackend {
        self.inner.get_database_backend()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        let table = self.prepare(&statement.sql).await?;
        let result = self.inner.execute_raw(statement).await?;
        if let Some(table) = table {
            self.note_growth(&table, result.rows_affected()).await?;
        }
        Ok(result)
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.prepare(sql).await?;
        self.inner.execute_unprepared(sql).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        self.prepare(&statement.sql).await?;
        self.inner.query_one_raw(statement).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.prepare(&statement.sql).await?;
        self.inner.query_all_raw(statement).await
    }
}
