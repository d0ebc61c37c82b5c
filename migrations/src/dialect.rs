//! Tables are declared once, in the SQL that both databases share. This covers the rest.

use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::{DbBackend, Statement};

/// Runs statements that each end in a semicolon at the end of a line.
pub async fn run_script(manager: &SchemaManager<'_>, script: &str) -> Result<(), DbErr> {
    let script = match manager.get_database_backend() {
        DbBackend::Sqlite => script.split_inclusive(";\n").map(for_sqlite).collect::<Result<_, _>>()?,
        _ => script.to_owned(),
    };
    manager.get_connection().execute_unprepared(&script).await.map(drop)
}

/// Only statements that declare columns differ.
fn for_sqlite(statement: &str) -> Result<String, DbErr> {
    let mut lines = statement.lines().map(str::trim);
    let opening = lines.find(|line| !line.is_empty() && !line.starts_with("--")).unwrap_or_default();
    let typed =
        statement.replace(" BIGINT", " INTEGER").replace(" BOOLEAN", " INTEGER").replace(" BYTEA", " BLOB");
    if opening.starts_with("ALTER TABLE") {
        return Ok(typed);
    } else if !opening.starts_with("CREATE TABLE") {
        return Ok(statement.to_owned());
    }
    let columns = typed.trim_end().strip_suffix(");");
    let columns = columns.ok_or_else(|| DbErr::Migration(format!("{opening} must end with );")))?;
    // STRICT makes an overflowing sum an error where it would turn into a float. Without a rowid, every search
    // would read the blobs that it passes.
    let options = if statement.contains(" BYTEA") { "STRICT" } else { "STRICT, WITHOUT ROWID" };
    Ok(format!("{columns}) {options};\n"))
}

/// Changes a table in a way that SQLite's `ALTER TABLE` cannot, such as a constraint. PostgreSQL runs `alteration`. SQLite
/// rebuilds the table, with the same columns, from what `edit` makes of the text between its outer brackets.
pub async fn alter_table(
    manager: &SchemaManager<'_>,
    table: &str,
    alteration: &str,
    edit: impl FnOnce(&str) -> String + Send,
) -> Result<(), DbErr> {
    let db = manager.get_connection();
    if manager.get_database_backend() != DbBackend::Sqlite {
        return db.execute_unprepared(&format!("ALTER TABLE {table} {alteration}")).await.map(drop);
    }
    let query = format!(
        "SELECT sql FROM sqlite_schema WHERE tbl_name = '{table}' AND sql IS NOT NULL ORDER BY type <> 'table'"
    );
    let definitions = texts(db, &query).await?;
    let missing = || DbErr::Migration(format!("there is no table {table}"));
    let (definition, indexes_and_triggers) = definitions.split_first().ok_or_else(missing)?;
    let (columns, options) =
        definition.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')')).ok_or_else(missing)?;
    // Renaming the old table would take the keys that refer to it along, so the new one is renamed.
    let script = format!(
        "CREATE TABLE rebuilt ({}){options};
         INSERT INTO rebuilt SELECT * FROM {table};
         DROP TABLE {table};
         ALTER TABLE rebuilt RENAME TO {table};
         {}",
        edit(columns),
        indexes_and_triggers.join(";\n")
    );
    db.execute_unprepared(script.trim_end()).await.map(drop)
}

/// The first column of each row.
pub(crate) async fn texts(db: &impl ConnectionTrait, query: &str) -> Result<Vec<String>, DbErr> {
    let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), query)).await?;
    rows.iter().map(|row| row.try_get_by_index(0)).collect()
}

/// Makes the database itself refuse to change or delete the table's rows.
pub async fn make_append_only(manager: &SchemaManager<'_>, table: &str) -> Result<(), DbErr> {
    let script = match manager.get_database_backend() {
        DbBackend::Sqlite => ["UPDATE", "DELETE"]
            .map(|verb| {
                format!(
                    "CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table}
                     BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END;"
                )
            })
            .concat(),
        _ => format!(
            "CREATE FUNCTION refuse_to_change_{table}() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN RAISE EXCEPTION '{table} is append-only'; END $$;
             CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}
             EXECUTE FUNCTION refuse_to_change_{table}();"
        ),
    };
    manager.get_connection().execute_unprepared(&script).await.map(drop)
}

/// Lets the rows of an append-only table be updated in all but these columns.
pub async fn protect_only(manager: &SchemaManager<'_>, table: &str, columns: &str) -> Result<(), DbErr> {
    let script = match manager.get_database_backend() {
        DbBackend::Sqlite => format!(
            "DROP TRIGGER {table}_no_UPDATE;
             CREATE TRIGGER {table}_no_UPDATE BEFORE UPDATE OF {columns} ON {table}
             BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END;"
        ),
        _ => format!(
            "DROP TRIGGER {table}_append_only ON {table};
             CREATE TRIGGER {table}_append_only BEFORE UPDATE OF {columns} OR DELETE OR TRUNCATE ON {table}
             EXECUTE FUNCTION refuse_to_change_{table}();"
        ),
    };
    manager.get_connection().execute_unprepared(&script).await.map(drop)
}
