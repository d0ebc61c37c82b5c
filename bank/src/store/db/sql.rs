//! SQL text, for joins, sums, bulk writes and measured hot paths. Plain reads and writes use `query` and `writing`.
//!
//! Values are always bound, never spliced into the text.

use bursar_domain::access::Scope;
use bursar_macros::boxed;
use futures_util::{Stream, TryStreamExt};
use sea_orm::sea_query::ArrayType;
use sea_orm::{
    ConnectionTrait, DbBackend, FromQueryResult, QueryResult, Statement, StreamTrait, TryGetableMany, Value,
};

use super::Transaction;
use crate::{Read, Result};

/// One row for [`Sql::for_rows`].
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$(sea_orm::Value::from($value)),*] };
}

/// `sql!("… WHERE id = ?", id)`.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::db::Sql::new($text, values![$($value),*])
    };
}

/// A statement with `?` for each value.
#[derive(Debug, Clone)]
pub(crate) struct Sql {
    text: String,
    values: Vec<Value>,
}

impl Sql {
    pub(crate) fn new(text: impl Into<String>, values: Vec<Value>) -> Self {
        Self { text: text.into(), values }
    }

    /// A list of any length as one value, for `IN ?`.
    pub(crate) fn ids<Id: Into<i64>>(ids: impl IntoIterator<Item = Id>) -> Value {
        let ids = ids.into_iter().map(|id| Value::from(id.into()));
        Value::Array(ArrayType::BigInt, Some(Box::new(ids.collect())))
    }

    /// A list of texts of any length as one value, for `IN ?`.
    pub(crate) fn texts<Text: Into<String>>(texts: impl IntoIterator<Item = Text>) -> Value {
        let texts = texts.into_iter().map(|text| Value::from(text.into()));
        Value::Array(ArrayType::String, Some(Box::new(texts.collect())))
    }

    /// The pattern that finds a text with `LIKE ? ESCAPE '!'` in a lower-case column.
    pub(crate) fn containing(text: &str) -> String {
        format!("%{}%", text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_"))
    }

    pub(crate) fn then(mut self, more: Self) -> Self {
        self.text.push(' ');
        self.text.push_str(&more.text);
        self.values.extend(more.values);
        self
    }

    pub(crate) fn then_some(self, more: Option<Self>) -> Self {
        more.into_iter().fold(self, Self::then)
    }

    /// Adds the condition that the account in `column` is in scope.
    pub(crate) fn within(self, scope: &Scope, column: &str) -> Self {
        match scope {
            Scope::WholeCentre => self,
            // Equality lets an index give the order too.
            Scope::Accounts(ids) if ids.len() == 1 => {
                self.then(sql!(format!("AND {column} = ?"), ids.first().copied()))
            }
            Scope::Accounts(ids) => {
                self.then(sql!(format!("AND {column} IN ?"), Self::ids(ids.iter().copied())))
            }
        }
    }

    /// Adds the condition that the actor may see the use of the person in `person` on the account in `account`,
    /// given that they may see the account.
    pub(crate) fn of_visible_users(self, read: &Read, account: &str, person: &str) -> Self {
        let (classes, own) = (read.actor().classes(), read.person().map(|own| own.id));
        let condition = format!("AND ({person} = ? OR NOT ({account} IN ?))");
        self.then_some((!classes.is_empty()).then(|| sql!(condition, own, Self::ids(classes))))
    }

    /// Rows as structs, by column name.
    pub(crate) async fn rows<Row: FromQueryResult>(self, db: &impl ConnectionTrait) -> Result<Vec<Row>> {
        self.fetch(db).await?.iter().map(|row| Ok(Row::from_query_result(row, "")?)).collect()
    }

    /// Rows as single values or tuples, by position.
    pub(crate) async fn values<Row: TryGetableMany>(self, db: &impl ConnectionTrait) -> Result<Vec<Row>> {
        self.fetch(db).await?.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect()
    }

    /// Streams rows that are too many to hold. The transaction can run nothing else until the stream is dropped.
    pub(crate) async fn stream(self, db: &Transaction) -> Result<impl Stream<Item = Result<QueryResult>>> {
        Ok(db.inner.stream_raw(self.statement(db.get_database_backend())).await?.err_into())
    }

    pub(crate) async fn first<Row: TryGetableMany>(self, db: &impl ConnectionTrait) -> Result<Option<Row>> {
        Ok(self.values(db).await?.into_iter().next())
    }

    /// Whether a `SELECT 1` finds any row.
    pub(crate) async fn exists(self, db: &impl ConnectionTrait) -> Result<bool> {
        Ok(!self.fetch(db).await?.is_empty())
    }

    /// The value of a `COUNT`, `MAX` or the like; `None` if it is null.
    pub(crate) async fn aggregate<T: sea_orm::TryGetable>(
        self,
        db: &impl ConnectionTrait,
    ) -> Result<Option<T>> {
        Ok(self.first::<Option<T>>(db).await?.flatten())
    }

    /// Returns the number of rows changed.
    pub(crate) async fn run(self, db: &impl ConnectionTrait) -> Result<u64> {
        execute(db, self.statement(db.get_database_backend())).await
    }

    async fn fetch(self, db: &impl ConnectionTrait) -> Result<Vec<QueryResult>> {
        fetch(db, self.statement(db.get_database_backend())).await
    }

    fn statement(mut self, backend: DbBackend) -> Statement {
        if backend == DbBackend::Sqlite && !self.values.iter().any(|value| matches!(value, Value::Array(..)))
        {
            return Statement::from_sql_and_values(backend, self.text, self.values);
        }
        let mut pieces = self.text.split('?');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for ((number, value), piece) in (1..).zip(&mut self.values).zip(pieces) {
            match (backend, &*value) {
                (DbBackend::Sqlite, Value::Array(_, items)) => {
                    text.push_str("(SELECT value FROM json_each(?))");
                    *value = json_list(items.iter().flat_map(|items| items.iter())).into();
                }
                (DbBackend::Sqlite, _) => text.push('?'),
                (_, Value::Array(..)) => {
                    text.truncate(text.trim_end().trim_end_matches("IN").len());
                    text.push_str(&format!("= ANY(${number})"));
                }
                _ => text.push_str(&format!("${number}")),
            }
            text.push_str(piece);
        }
        Statement::from_sql_and_values(backend, text, self.values)
    }
}

#[boxed]
pub(super) async fn fetch<Db: ConnectionTrait>(db: &Db, statement: Statement) -> Result<Vec<QueryResult>> {
    Ok(db.query_all_raw(statement).await?)
}

#[boxed]
pub(super) async fn execute<Db: ConnectionTrait>(db: &Db, statement: Statement) -> Result<u64> {
    Ok(db.execute_raw(statement).await?.rows_affected())
}

pub(super) fn json_list<'a>(items: impl Iterator<Item = &'a Value>) -> String {
    #[derive(serde::Serialize)]
    #[serde(untagged)]
    enum Item<'a> {
        Number(Option<i64>),
        Text(Option<&'a str>),
    }
    let item = |item: &'a Value| match item {
        Value::String(text) => Item::Text(text.as_deref()),
        Value::BigInt(number) => Item::Number(*number),
        _ => Item::Number(None),
    };
    serde_json::to_string(&items.map(item).collect::<Vec<_>>()).unwrap_or_default()
}
