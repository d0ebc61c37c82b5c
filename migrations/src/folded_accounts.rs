//! Takes accounts that were folded away out of what imports keep for their undoing.
//!
//! The id of such an account could be given out again, and an undo would then charge a stranger. Without it, an undo
//! leaves the run on the account that it is on.

use std::collections::HashSet;

use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::Statement;
use serde_json::{Map, Value};

pub async fn forget(manager: &SchemaManager<'_>) -> Result<(), DbErr> {
    let db = manager.get_connection();
    let query = |text: String| db.query_all_raw(Statement::from_string(manager.get_database_backend(), text));
    let accounts = query("SELECT centre_id, id FROM accounts".into()).await?;
    let accounts: HashSet<(i64, i64)> =
        accounts.iter().map(|row| row.try_get_many_by_index()).collect::<Result<_, _>>()?;
    for column in ["earlier", "losers"] {
        for row in query(format!("SELECT centre_id, id FROM import_traces WHERE {column} <> '{{}}'")).await? {
            let (centre, id): (i64, i64) = row.try_get_many_by_index()?;
            // A trace can be large, so they are read one at a time.
            let trace =
                query(format!("SELECT {column} FROM import_traces WHERE centre_id = {centre} AND id = {id}"))
                    .await?;
            let mut versions: Map<String, Value> =
                serde_json::from_str(&trace[0].try_get_by_index::<String>(0)?)
                    .map_err(|cause| DbErr::Migration(cause.to_string()))?;
            let is_gone = |version: &&mut Value| {
                version["account"][0].as_i64().is_some_and(|own| !accounts.contains(&(centre, own)))
            };
            if versions.values_mut().filter(is_gone).map(|version| version["account"].take()).count() > 0 {
                let mut update = Query::update();
                update.table("import_traces").value(column, Value::Object(versions).to_string());
                db.execute(
                    update.and_where(Expr::col("centre_id").eq(centre)).and_where(Expr::col("id").eq(id)),
                )
                .await?;
            }
        }
    }
    Ok(())
}
