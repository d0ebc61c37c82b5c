//! Writing whole rows. Each value goes to the column of its field's name, and each row to the transaction's centre.

use bursar_macros::boxed;
use sea_orm::{IdenStatic, Iterable, ModelTrait, PrimaryKeyToColumn, Value};

use super::bulk::Rows;
use super::{InCentre, Sql};
use crate::{Result, Write};

/// What an insert does with a row whose primary key is taken.
#[derive(Clone, Copy)]
enum OnConflict {
    Fail,
    Keep,
    Replace,
    ReplaceIfChanged,
}

impl Write {
    pub(crate) async fn insert<M: ModelTrait<Entity: InCentre> + 'static>(&self, row: M) -> Result<()> {
        self.insert_all([row]).await
    }

    pub(crate) async fn insert_all<M: ModelTrait<Entity: InCentre> + 'static>(
        &self,
        rows: impl IntoIterator<Item = M>,
    ) -> Result<()> {
        Insert::of(self, rows).run(self, OnConflict::Fail).await.map(drop)
    }

    /// Inserts those of the rows whose keys are free, and returns how many those were.
    pub(crate) async fn insert_new<M: ModelTrait<Entity: InCentre> + 'static>(
        &self,
        rows: impl IntoIterator<Item = M>,
    ) -> Result<u64> {
        Insert::of(self, rows).run(self, OnConflict::Keep).await
    }

    /// Inserts the row, or replaces the one with its primary key.
    pub(crate) async fn save<M: ModelTrait<Entity: InCentre> + 'static>(&self, row: M) -> Result<()> {
        self.save_all([row]).await
    }

    /// No two of the rows may have the same primary key.
    pub(crate) async fn save_all<M: ModelTrait<Entity: InCentre> + 'static>(
        &self,
        rows: impl IntoIterator<Item = M>,
    ) -> Result<()> {
        Insert::of(self, rows).run(self, OnConflict::Replace).await.map(drop)
    }

    /// [`Self::save_all`] for large rows that seldom change. One that is as it was is not written again.
    pub(crate) async fn save_changed<M: ModelTrait<Entity: InCentre> + 'static>(
        &self,
        rows: impl IntoIterator<Item = M>,
    ) -> Result<()> {
        Insert::of(self, rows).run(self, OnConflict::ReplaceIfChanged).await.map(drop)
    }

    /// Gives many rows each their own values for some columns. A row is found by its value in `key`.
    pub(crate) async fn update_each<E: InCentre, const N: usize>(
        &self,
        key: E::Column,
        columns: [E::Column; N],
        rows: impl IntoIterator<Item = (impl Into<Value>, [Value; N])>,
    ) -> Result<()> {
        let sets: Vec<String> = (3..)
            .zip(columns)
            .map(|(number, column)| format!("{} = v.column{number}", quoted(column.as_str())))
            .collect();
        let update = format!("UPDATE {} SET {} FROM (", E::default().table_name(), sets.join(", "));
        let condition = format!(
            ") v WHERE {} = v.column1 AND {} = v.column2",
            quoted(E::CENTRE.as_str()),
            quoted(key.as_str())
        );
        let row = |(key, own): (_, [Value; N])| {
            values![self.centre.id, Into::<Value>::into(key)].into_iter().chain(own).collect()
        };
        let rows: Vec<Vec<Value>> = rows.into_iter().map(row).collect();
        Sql::for_rows(self.db(), &update, rows, &condition).await.map(drop)
    }
}

/// Rows with their entity's types erased, so that running an insert is compiled only once.
struct Insert {
    table: &'static str,
    /// Each column's name, and whether it is a part of the primary key.
    columns: Vec<(&'static str, bool)>,
    rows: Rows<'static>,
}

impl Insert {
    fn of<E: InCentre, M: ModelTrait<Entity = E> + 'static>(
        write: &Write,
        rows: impl IntoIterator<Item = M>,
    ) -> Self {
        let centre = E::Column::iter().position(|column| column.as_str() == E::CENTRE.as_str());
        let (centre_id, columns) = (write.centre.id, Vec::from_iter(E::Column::iter()));
        let values = move |row: M| {
            let value = |(position, column): (usize, &E::Column)| {
                if Some(position) == centre { centre_id.into() } else { row.get(*column) }
            };
            columns.iter().enumerate().map(value).collect()
        };
        let column = |column: E::Column| (column.as_str(), E::PrimaryKey::from_column(column).is_some());
        Self {
            table: E::default().table_name(),
            columns: E::Column::iter().map(column).collect(),
            rows: Box::new(Vec::from_iter(rows).into_iter().map(values)),
        }
    }

    #[boxed]
    async fn run(self, write: &Write, on_conflict: OnConflict) -> Result<u64> {
        if self.rows.len() == 0 {
            return Ok(0);
        }
        let names = |keeps: fn(bool) -> bool| {
            self.columns.iter().filter(move |(_, is_key)| keeps(*is_key)).map(|(name, _)| quoted(name))
        };
        let (table, others) = (self.table, || names(|is_key| !is_key));
        let insert = format!("INSERT INTO {table} ({})", Vec::from_iter(names(|_| true)).join(", "));
        let replace = || {
            let sets = Vec::from_iter(others().map(|name| format!("{name} = excluded.{name}")));
            format!(
                "ON CONFLICT ({}) DO UPDATE SET {}",
                Vec::from_iter(names(|is_key| is_key)).join(", "),
                sets.join(", ")
            )
        };
        let conflict = match on_conflict {
            OnConflict::Fail => String::new(),
            OnConflict::Keep => "ON CONFLICT DO NOTHING".into(),
            // A row that is all key has nothing to replace.
            _ if others().next().is_none() => "ON CONFLICT DO NOTHING".into(),
            OnConflict::Replace => replace(),
            OnConflict::ReplaceIfChanged => {
                let differs = others().map(|name| format!("{table}.{name} IS DISTINCT FROM excluded.{name}"));
                format!("{} WHERE {}", replace(), Vec::from_iter(differs).join(" OR "))
            }
        };
        Sql::for_rows(write.db(), &insert, self.rows, &conflict).await
    }
}

fn quoted(column: &str) -> String {
    format!("\"{column}\"")
}
