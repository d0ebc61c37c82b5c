//! A foreign key, and what can be done to the rows that have a given value in it.

use bursar_macros::boxed;
use sea_orm::{ColumnTrait, Value};

use crate::store::db::Sql;
use crate::{Read, Result, Write};

/// A column that refers to a row of another table. Its entity is erased, so that one list can name many tables.
#[derive(Debug, Clone)]
pub(crate) struct Reference {
    table: String,
    column: &'static str,
}

/// What removing a row does about the rows that refer to it.
#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
pub(crate) enum OnRemoval {
    /// Any such row prevents it, for this cause.
    Refuse(&'static str),
    /// The rows that meet a condition in SQL prevent it, for this cause. The others are deleted.
    RefuseWhere(&'static str, &'static str),
    Delete,
    /// They are deleted, and the change says how many of this noun went.
    DeleteAndTell(&'static str),
    /// There are none, as only other kinds of row are referred to, or another rule has refused.
    Impossible,
}

impl Reference {
    pub(crate) fn of(column: impl ColumnTrait) -> Self {
        Self { table: column.entity_name().to_string(), column: column.as_str() }
    }

    /// Like `holds.account_id`.
    pub(crate) fn name(&self) -> String {
        format!("{}.{}", self.table, self.column)
    }

    /// Makes the rows that refer to one id refer to another.
    #[boxed]
    pub(crate) async fn repoint(&self, write: &Write, from: i64, to: i64) -> Result<()> {
        let Self { table, column } = self;
        let update = format!("UPDATE {table} SET {column} = ? WHERE centre_id = ? AND {column} = ?");
        sql!(update, to, write.centre.id, from).run(write.db()).await.map(drop)
    }

    /// Deletes the rows of `from` that would have the primary key of a row of `to` if they were repointed.
    #[boxed]
    pub(crate) async fn delete_duplicates(&self, write: &Write, from: i64, to: i64) -> Result<()> {
        let Self { table, column } = self;
        let columns =
            super::tables().into_iter().filter(|each| each.name == table).flat_map(|each| each.columns);
        let rest_of_key = columns.filter(|each| each.is_in_key && each.name != *column);
        let is_same: String =
            rest_of_key.map(|each| format!(" AND o.{0} = {table}.{0}", each.name)).collect();
        let delete = format!(
            "DELETE FROM {table} WHERE centre_id = ? AND {column} = ?
             AND EXISTS (SELECT 1 FROM {table} o WHERE o.{column} = ?{is_same})"
        );
        sql!(delete, write.centre.id, from, to).run(write.db()).await.map(drop)
    }

    /// Deletes the rows that refer to the key, and returns how many there were.
    #[boxed]
    pub(crate) async fn delete(&self, write: &Write, key: Value) -> Result<u64> {
        let Self { table, column } = self;
        sql!(format!("DELETE FROM {table} WHERE centre_id = ? AND {column} = ?"), write.centre.id, key)
            .run(write.db())
            .await
    }

    /// Why the rule forbids removing the row with this key, if it does.
    #[boxed]
    pub(crate) async fn refusal(
        &self,
        read: &Read,
        rule: OnRemoval,
        key: Value,
    ) -> Result<Option<&'static str>> {
        let Some((rows, cause)) = self.refusing_rows(read, rule) else { return Ok(None) };
        let any = sql!("SELECT 1").then(rows).then(sql!(format!("AND {} = ? LIMIT 1", self.column), key));
        Ok(any.exists(read.db()).await?.then_some(cause))
    }

    /// [`Self::refusal`] for many rows at once. Returns the ids of those that must stay, each with the cause.
    #[boxed]
    pub(crate) async fn refusals(
        &self,
        read: &Read,
        rule: OnRemoval,
        ids: &[i64],
    ) -> Result<Vec<(i64, &'static str)>> {
        let Some((rows, cause)) = self.refusing_rows(read, rule) else { return Ok(Vec::new()) };
        let among = sql!(format!("AND {} IN ?", self.column), Sql::ids(ids.iter().copied()));
        let found =
            sql!(format!("SELECT DISTINCT {}", self.column)).then(rows).then(among).values(read.db()).await?;
        Ok(found.into_iter().map(|id| (id, cause)).collect())
    }

    fn refusing_rows(&self, read: &Read, rule: OnRemoval) -> Option<(Sql, &'static str)> {
        let (condition, cause) = match rule {
            OnRemoval::Refuse(cause) => ("TRUE", cause),
            OnRemoval::RefuseWhere(condition, cause) => (condition, cause),
            OnRemoval::Delete | OnRemoval::DeleteAndTell(_) | OnRemoval::Impossible => return None,
        };
        Some((
            sql!(format!("FROM {} WHERE centre_id = ? AND {condition}", self.table), read.centre.id),
            cause,
        ))
    }
}

impl OnRemoval {
    pub(crate) fn deletes(self) -> bool {
        matches!(self, Self::RefuseWhere(..) | Self::Delete | Self::DeleteAndTell(_))
    }
}
