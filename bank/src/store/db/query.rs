//! Selects, updates and deletes that cannot forget the centre.
//!
//! Each begins as sea-orm's own query, limited to the transaction's centre, and can only be narrowed further.

use std::marker::PhantomData;

use bursar_domain::access::Scope;
use sea_orm::sea_query::extension::postgres::PgFunc;
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, DeleteMany, ExprTrait, FromQueryResult, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Select, TryGetable, TryGetableMany, UpdateMany, Value,
};

use super::InCentre;
use super::sql::{execute, fetch, json_list};
use crate::{Read, Result, Write};

#[must_use = "a query does nothing until it is run"]
pub(crate) struct Query<'a, E, Q> {
    read: &'a Read,
    query: Q,
    entity: PhantomData<fn() -> E>,
}

impl Read {
    pub(crate) fn select<E: InCentre>(&self) -> Query<'_, E, Select<E>> {
        Query::new(self, E::find())
    }
}

impl Write {
    pub(crate) fn update<E: InCentre>(&self) -> Query<'_, E, UpdateMany<E>> {
        Query::new(self, E::update_many())
    }

    pub(crate) fn delete<E: InCentre>(&self) -> Query<'_, E, DeleteMany<E>> {
        Query::new(self, E::delete_many())
    }
}

impl<'a, E: InCentre, Q: QueryFilter> Query<'a, E, Q> {
    fn new(read: &'a Read, query: Q) -> Self {
        Self { read, query, entity: PhantomData }.where_eq(E::CENTRE, read.centre.id)
    }

    fn map(self, change: impl FnOnce(Q) -> Q) -> Self {
        Self { query: change(self.query), ..self }
    }

    fn backend(&self) -> DbBackend {
        self.read.db().get_database_backend()
    }

    pub(crate) fn filter(self, condition: Expr) -> Self {
        self.map(|query| query.filter(condition))
    }

    pub(crate) fn filter_some(self, condition: Option<Expr>) -> Self {
        condition.into_iter().fold(self, Self::filter)
    }

    /// As in SQL, `None` equals nothing. sea-orm's `Column::eq(None)` would find the rows that have no value.
    pub(crate) fn where_eq(self, column: E::Column, value: impl Into<Value>) -> Self {
        self.filter(column.into_expr().eq(value.into()))
    }

    /// The list may be of any length, as it is bound as one value.
    pub(crate) fn where_in(self, column: E::Column, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        let condition =
            is_in(self.backend(), column.into_expr(), values.into_iter().map(Into::into).collect());
        self.filter(condition)
    }

    pub(crate) fn where_not_in(
        self,
        column: E::Column,
        values: impl IntoIterator<Item: Into<Value>>,
    ) -> Self {
        let condition =
            is_in(self.backend(), column.into_expr(), values.into_iter().map(Into::into).collect());
        self.filter(condition.not())
    }

    /// Keeps the rows whose account, in `column`, is in scope.
    pub(crate) fn within(self, scope: &Scope, column: E::Column) -> Self {
        match scope {
            Scope::WholeCentre => self,
            // Equality lets an index give the order too.
            Scope::Accounts(ids) if ids.len() == 1 => self.where_eq(column, ids.first().copied()),
            Scope::Accounts(ids) => self.where_in(column, ids.iter().copied()),
        }
    }
}

impl<E: InCentre> Query<'_, E, Select<E>> {
    pub(crate) fn order_by(self, column: E::Column) -> Self {
        self.map(|query| query.order_by_asc(column))
    }

    pub(crate) fn order_by_desc(self, column: E::Column) -> Self {
        self.map(|query| query.order_by_desc(column))
    }

    pub(crate) fn limit(self, most: u64) -> Self {
        self.map(|query| query.limit(most))
    }

    pub(crate) fn distinct(self) -> Self {
        self.map(QuerySelect::distinct)
    }

    pub(crate) async fn all(self) -> Result<Vec<E::Model>> {
        let rows = fetch(self.read.db(), self.query.build(self.backend())).await?;
        rows.iter().map(|row| Ok(E::Model::from_query_result(row, "")?)).collect()
    }

    pub(crate) async fn one(self) -> Result<Option<E::Model>> {
        Ok(self.limit(1).all().await?.pop())
    }

    /// Reads only some columns, as a single value or a tuple for each row.
    pub(crate) async fn values<Row: TryGetableMany>(
        self,
        columns: impl IntoIterator<Item = E::Column>,
    ) -> Result<Vec<Row>> {
        self.map(|query| query.select_only().columns(columns)).by_position().await
    }

    /// Reads one column of the first row.
    pub(crate) async fn value<T: TryGetable>(self, column: E::Column) -> Result<Option<T>> {
        Ok(self.limit(1).values([column]).await?.pop())
    }

    pub(crate) async fn exists(self) -> Result<bool> {
        Ok(self.value::<i64>(E::CENTRE).await?.is_some())
    }

    pub(crate) async fn count(self) -> Result<i64> {
        Ok(self.aggregate(Expr::cust("COUNT(*)")).await?.unwrap_or(0))
    }

    pub(crate) async fn max<T: TryGetable>(self, column: E::Column) -> Result<Option<T>> {
        self.aggregate(Func::max(column.into_expr()).into()).await
    }

    async fn aggregate<T: TryGetable>(self, function: Expr) -> Result<Option<T>> {
        Ok(self.map(|query| query.select_only().expr(function)).by_position().await?.pop().flatten())
    }

    async fn by_position<Row: TryGetableMany>(self) -> Result<Vec<Row>> {
        let rows = fetch(self.read.db(), self.query.build(self.backend())).await?;
        rows.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect()
    }
}

impl<E: InCentre> Query<'_, E, UpdateMany<E>> {
    /// `value` is a plain value, or an expression such as `Column::Count.into_expr().add(1)`.
    pub(crate) fn set(self, column: E::Column, value: impl Into<Expr>) -> Self {
        self.map(|query| query.col_expr(column, value.into()))
    }

    /// Returns the number of rows changed.
    pub(crate) async fn run(self) -> Result<u64> {
        execute(self.read.db(), self.query.build(self.backend())).await
    }
}

impl<E: InCentre> Query<'_, E, DeleteMany<E>> {
    /// Returns the number of rows deleted.
    pub(crate) async fn run(self) -> Result<u64> {
        execute(self.read.db(), self.query.build(self.backend())).await
    }
}

fn is_in(backend: DbBackend, column: Expr, values: Vec<Value>) -> Expr {
    match (values.first().map(Value::array_type), backend) {
        (None, _) => Expr::cust("FALSE"),
        (Some(_), DbBackend::Sqlite) => Expr::cust_with_exprs(
            "? IN (SELECT value FROM json_each(?))",
            [column, json_list(values.iter()).into()],
        ),
        (Some(kind), _) => column.eq(PgFunc::any(Value::Array(kind, Some(Box::new(values))))),
    }
}
