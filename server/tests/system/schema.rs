//! The migrated database, against the entities and the rules that every table and foreign key must have.

use std::collections::BTreeSet;

use bursar_bank::upkeep::coverage::{RuleFor, coverage};
use bursar_bank::upkeep::schema;
use sea_orm::{ColumnType, DatabaseConnection, DbBackend};

use crate::site::Site;
use crate::upgrades::texts;

/// Each column as `table.column type`, with `null` and `key` where they apply.
async fn columns(db: &DatabaseConnection) -> BTreeSet<String> {
    let query = match db.get_database_backend() {
        DbBackend::Sqlite => {
            "SELECT t.name || '.' || c.name || ' ' || LOWER(c.type) || IIF(c.\"notnull\", '', ' null') || IIF(c.pk, ' key', '')
             FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
        }
        _ => {
            "SELECT t.relname || '.' || c.attname || ' ' || c.atttypid::regtype
                || CASE WHEN c.attnotnull THEN '' ELSE ' null' END || CASE WHEN c.attnum = ANY(k.conkey) THEN ' key' ELSE '' END
             FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
             LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p'
             WHERE t.relkind = 'r' AND t.relnamespace = current_schema()::regnamespace"
        }
    };
    let own = texts(db, query).await.into_iter().filter(|column| !column.starts_with("seaql_migrations."));
    // SQLite has its own names for two of the types.
    own.map(|column| column.replace(" integer", " bigint").replace(" blob", " bytea")).collect()
}

/// The foreign keys to a table, as `table.column`. The centre is a part of every key, and is left out.
async fn references_to(db: &DatabaseConnection, table: &str) -> BTreeSet<String> {
    let query = match db.get_database_backend() {
        DbBackend::Sqlite => format!(
            "SELECT t.name || '.' || k.\"from\" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
             WHERE t.type = 'table' AND k.\"table\" = '{table}'"
        ),
        _ => format!(
            "SELECT k.conrelid::regclass || '.' || c.attname FROM pg_constraint k
             JOIN pg_attribute c ON c.attrelid = k.conrelid AND c.attnum = ANY(k.conkey)
             WHERE k.contype = 'f' AND k.confrelid = '{table}'::regclass"
        ),
    };
    texts(db, &query).await.into_iter().filter(|column| !column.ends_with(".centre_id")).collect()
}

#[tokio::test]
async fn every_table_has_an_entity_with_its_columns_types_and_key() {
    let site = Site::empty("2026-07-01").await;
    let (db, mut described) = (site.scratch.connect().await, BTreeSet::new());
    for table in schema::tables() {
        for column in table.columns {
            let kind = match column.kind {
                ColumnType::BigInteger => "bigint",
                // SQLite keeps flags as numbers.
                ColumnType::Boolean if db.get_database_backend() == DbBackend::Sqlite => "bigint",
                ColumnType::Boolean => "boolean",
                ColumnType::String(_) => "text",
                ColumnType::VarBinary(_) => "bytea",
                other => panic!("{}.{} is a {other:?}", table.name, column.name),
            };
            let (null, key) =
                (if column.is_nullable { " null" } else { "" }, if column.is_in_key { " key" } else { "" });
            described.insert(format!("{}.{} {kind}{null}{key}", table.name, column.name));
        }
    }
    let stored = columns(&db).await;
    assert!(stored.contains("runs.job_name text null"));
    assert_eq!(
        Vec::from_iter(stored.difference(&described)),
        [""; 0],
        "no entity in upkeep::schema has these"
    );
    assert_eq!(Vec::from_iter(described.difference(&stored)), [""; 0], "the database does not have these");
}

#[tokio::test]
async fn every_operation_has_a_rule_for_each_table_and_foreign_key() {
    let site = Site::empty("2026-07-01").await;
    let db = site.scratch.connect().await;
    let tables: BTreeSet<String> =
        columns(&db).await.iter().map(|column| column.split('.').next().unwrap().to_owned()).collect();
    let mut faults = Vec::new();
    for each in coverage() {
        let needed = match each.needs {
            RuleFor::EachTable => tables.clone(),
            RuleFor::EachReferenceTo(table) => references_to(&db, table).await,
        };
        assert!(!needed.is_empty(), "{}", each.operation);
        for name in &needed {
            let count = each.rules.iter().filter(|(own, _)| own == name).count();
            faults.extend(
                (count != 1).then(|| format!("upkeep::{} has {count} rules for {name}", each.operation)),
            );
        }
    }
    assert_eq!(faults, [""; 0]);
}

fn rule_of(operation: &str, name: &str) -> &'static str {
    let own = coverage().into_iter().find(|each| each.operation == operation).unwrap();
    own.rules.into_iter().find(|(own, _)| own == name).unwrap().1
}

/// A new column changes the snapshot. Before accepting that, make anonymising and the export do what its table's rules say.
#[test]
fn each_column_is_listed_with_what_anonymising_and_the_export_do_to_its_table() {
    let describe = |table: &schema::TableSchema| {
        let [anonymise, export] =
            ["anonymise", "centre_file"].map(|operation| rule_of(operation, table.name));
        let columns = Vec::from_iter(table.columns.iter().map(|column| column.name));
        format!("{}: anonymise {anonymise}, export {export}\n  {}\n", table.name, columns.join(" "))
    };
    insta::assert_snapshot!(schema::tables().iter().map(describe).collect::<String>());
}

#[test]
fn what_a_fold_leaves_to_the_removal_of_the_account_is_deleted_by_it() {
    let fold = coverage().into_iter().find(|each| each.operation == "fold").unwrap().rules;
    let left = Vec::from_iter(fold.iter().filter(|(_, rule)| *rule == "GoesWithAccount"));
    assert!(!left.is_empty());
    for (column, _) in left {
        assert!(["Delete", "RefuseWhere"].contains(&rule_of("removal::accounts", column)), "{column}");
    }
}
