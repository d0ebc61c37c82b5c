//! Brings stored names into line with the way in which names are compared now.
//!
//! Two names that were told apart may have become one. No row is merged for that: one keeps the name, the other gets a
//! number, and the audit trail says so.

use std::collections::BTreeMap;

use bursar_domain::Name;
use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::{DbBackend, Statement};

struct Named {
    table: &'static str,
    /// What the audit trail calls a row.
    noun: &'static str,
    /// A former name is stored only as its key.
    name_column: &'static str,
    /// Names are unique among the rows of a centre that agree in this column.
    within: &'static str,
    /// Of the rows that come to share a name, the lowest keeps it.
    rank: &'static str,
}

const fn named(table: &'static str, noun: &'static str) -> Named {
    Named { table, noun, name_column: "name", within: "centre_id", rank: "0" }
}

const DECLARED_FIRST: &str = "CASE WHEN needs_review THEN 1 ELSE 0 END";

/// The tables of each list share their names.
const NAMESPACES: [&[Named]; 6] = [
    &[
        Named { rank: DECLARED_FIRST, ..named("accounts", "account") },
        Named { name_column: "name_key", rank: "2", ..named("account_aliases", "former account name") },
    ],
    &[Named { name_column: "username", rank: DECLARED_FIRST, ..named("people", "person") }],
    &[named("clusters", "cluster")],
    &[Named { within: "cluster_id", ..named("queues", "queue") }],
    &[named("allocations", "allocation")],
    &[Named { within: "committee_account_id", ..named("rounds", "round") }],
];

struct Row {
    of: &'static Named,
    centre: i64,
    within: i64,
    rank: i64,
    key: String,
    name: String,
}

pub async fn renew(manager: &SchemaManager<'_>) -> Result<(), DbErr> {
    for namespace in NAMESPACES {
        let mut groups: BTreeMap<(i64, i64, String), Vec<Row>> = BTreeMap::new();
        for named in namespace {
            for row in rows_of(manager, named).await? {
                groups.entry((row.centre, row.within, Name::key_of(&tidy(&row.name)))).or_default().push(row);
            }
        }
        let mut taken: std::collections::BTreeSet<_> = groups.keys().cloned().collect();
        for ((centre, within, key), mut rows) in groups {
            rows.sort_by_key(|row| (row.rank, row.key != key, row.key.clone()));
            for row in &rows[1..] {
                let mut names = (2..).map(|number| numbered(&tidy(&row.name), number));
                let name =
                    names.find(|name| taken.insert((centre, within, Name::key_of(name)))).unwrap_or_default();
                rename(manager, row, &name).await?;
                note_in_audit_trail(manager, row, &name).await?;
            }
            let (row, name) = (&rows[0], tidy(&rows[0].name));
            if row.key != key || row.name != name {
                rename(manager, row, &name).await?;
            }
        }
    }
    Ok(())
}

async fn rows_of(manager: &SchemaManager<'_>, of: &'static Named) -> Result<Vec<Row>, DbErr> {
    let Named { table, name_column, within, rank, .. } = of;
    let query =
        format!("SELECT centre_id, {within}, CAST({rank} AS BIGINT), name_key, {name_column} FROM {table}");
    let query = Statement::from_string(manager.get_database_backend(), query);
    let rows = manager.get_connection().query_all_raw(query).await?;
    rows.iter()
        .map(|row| {
            let (centre, within, rank, key, name) = row.try_get_many_by_index()?;
            Ok(Row { of, centre, within, rank, key, name })
        })
        .collect()
}

fn tidy(name: &str) -> String {
    Some(Name::as_seen(name).into_owned()).filter(|name| !name.is_empty()).unwrap_or("unnamed".into())
}

/// The number goes before an ending that Bursar reads, as in `lab-2-hi` and `lab-2/2026-Q1`.
fn numbered(name: &str, number: i64) -> String {
    let stem = name.rsplit_once('/').map(|(stem, _)| stem);
    let stem = stem.or(name.strip_suffix("-hi")).or(name.strip_suffix("-condo")).unwrap_or(name);
    format!("{stem}-{number}{}", &name[stem.len()..])
}

async fn rename(manager: &SchemaManager<'_>, row: &Row, name: &str) -> Result<(), DbErr> {
    let mut update = Query::update();
    update.table(row.of.table).value("name_key", Name::key_of(name));
    if row.of.name_column != "name_key" {
        update.value(row.of.name_column, name);
    }
    update
        .and_where(Expr::col("centre_id").eq(row.centre))
        .and_where(Expr::col(row.of.within).eq(row.within))
        .and_where(Expr::col("name_key").eq(row.key.as_str()));
    manager.get_connection().execute(&update).await.map(drop)
}

async fn note_in_audit_trail(manager: &SchemaManager<'_>, row: &Row, name: &str) -> Result<(), DbErr> {
    let backend = manager.get_database_backend();
    let now = if backend == DbBackend::Sqlite { "unixepoch()" } else { "EXTRACT(EPOCH FROM now())::bigint" };
    let insert = format!(
        "INSERT INTO audit (centre_id, id, written_at, written_by, subject, details, search_key)
         SELECT $1, COALESCE(MAX(id), 0) + 1, {now}, 'bursar', $2, $3, $4 FROM audit WHERE centre_id = $1"
    );
    let subject = format!("{} {name}", row.of.noun);
    let details =
        format!("renamed in an upgrade, because another name looks the same as {}", tidy(&row.name));
    let search_key = format!("{subject} {details}").to_lowercase();
    let values = [row.centre.into(), subject.into(), details.into(), search_key.into()];
    manager
        .get_connection()
        .execute_raw(Statement::from_sql_and_values(backend, insert, values))
        .await
        .map(drop)
}
