//! Opening databases: released ones are upgraded whole, and those that are not Bursar's are left alone.

use std::fs::File;
use std::path::Path;

use bursar_bank::upkeep::backups;
use bursar_migrations::{MigrationName, MigrationTrait, Migrator, MigratorTrait, SchemaManager, dialect};
use flate2::read::GzDecoder;
use sea_orm::{ConnectionTrait, Database, DatabaseConnection, DbBackend, DbErr, Statement, TransactionTrait};
use serde_json::json;

use crate::alerts::hasty;
use crate::commands::Shell;
use crate::site::{CENTRE, Scratch, Site, job};

pub async fn texts(db: &DatabaseConnection, query: &str) -> Vec<String> {
    let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), query)).await.unwrap();
    rows.iter().map(|row| row.try_get_by_index(0).unwrap()).collect()
}

/// A database as the release left it, of the kind that the tests run on.
pub async fn released_database(release: &Path) -> Scratch {
    let scratch = Scratch::new().await;
    let file = scratch.folder.path().join("test.db");
    let mut packed = GzDecoder::new(File::open(release.join("demo.db.gz")).unwrap());
    std::io::copy(&mut packed, &mut File::create(&file).unwrap()).unwrap();
    if scratch.url.starts_with("sqlite") {
        return scratch;
    }
    let (from, to) =
        (Database::connect(format!("sqlite://{}", file.display())).await.unwrap(), scratch.connect().await);
    let steps = texts(&from, "SELECT version FROM seaql_migrations").await.len();
    Migrator::up(&to, Some(steps.try_into().unwrap())).await.unwrap();
    let to = to.begin().await.unwrap();
    // This turns off the checks of keys, so the tables may come in any order.
    to.execute_unprepared("SET LOCAL session_replication_role = replica").await.unwrap();
    for table in texts(&from, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'seaql%'").await {
        let member = r#"'''' || name || ''', ' || IIF(type = 'BLOB', '''\x'' || hex(' || name || ')', '"' || name || '"')"#;
        let members = texts(&from, &format!("SELECT {member} FROM pragma_table_info('{table}')")).await.join(", ");
        let rows = texts(&from, &format!("SELECT json_group_array(json_object({members})) FROM {table}")).await.remove(0);
        let insert = format!("INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::json)");
        to.execute_raw(Statement::from_sql_and_values(DbBackend::Postgres, insert, [rows.into()])).await.unwrap();
    }
    to.commit().await.unwrap();
    scratch
}

pub async fn first_release() -> Scratch {
    released_database(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases/0.1.0")).await
}

async fn schema(scratch: &Scratch) -> Vec<String> {
    let db = scratch.connect().await;
    let query = match db.get_database_backend() {
        DbBackend::Sqlite => {
            "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%'
             UNION SELECT tbl || ' ' || idx || ' ' || stat FROM sqlite_stat1 ORDER BY 1"
        }
        _ => {
            "SELECT table_name || ' ' || column_name || ' ' || data_type FROM information_schema.columns WHERE table_schema = 'public'
             UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
        }
    };
    texts(&db, query).await
}

#[tokio::test]
async fn an_upgraded_database_has_the_schema_of_a_new_one_and_goes_on_working() {
    let site = Site::on(first_release().await, "demo", "2026-11-18T12:00").await;
    assert_eq!(schema(&site.scratch).await, schema(&Site::empty("2026-11-18").await.scratch).await);
    let mut admin = site.agent_of("olu").await;
    admin.must("POST imported-accounts/visitors/fold", json!({"into": "optics"})).await;
    admin.must("POST projects", json!({"name": "new", "pi": "olu"})).await;
    for change in
        ["UPDATE entries SET amount = 1", "UPDATE movements SET effective_at = 1", "DELETE FROM entries"]
    {
        assert!(
            site.scratch.tamper(change).await.unwrap_err().to_string().contains("append-only"),
            "{change}"
        );
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn stored_names_that_look_the_same_are_told_apart_and_lose_nothing() {
    let scratch = first_release().await;
    for (name, stored) in
        [("optics", "optics\u{200b}"), ("visitors", "optics"), ("physics", "phy\u{301}sics")]
    {
        let rename =
            format!("UPDATE accounts SET name = '{stored}', name_key = '{stored}' WHERE name = '{name}'");
        assert_eq!(scratch.tamper(&rename).await.unwrap(), 1);
    }
    let site = Site::on(scratch, "demo", "2026-11-18T12:00").await;
    let mut admin = site.agent_of("olu").await;
    assert_eq!(admin.rows("imported-accounts", "name").await, ["optics-2"]);
    assert_eq!(admin.rows("audit?search=upgrade", "subject").await, ["account optics-2"]);
    assert_eq!(site.balance("ph\u{fd}sics").await.len(), 1);
    admin.must("POST imported-accounts/optics-2/fold", json!({"into": "optics"})).await;
    site.assert_verifies().await;
}

#[tokio::test]
async fn an_undo_never_charges_the_id_of_an_account_that_was_folded_before_the_upgrade() {
    let site = hasty().await;
    site.import(&[job(9, "bo", "optics", "2025-04-06", 200)]).await;
    site.import(&[job(9, "bo", "optix", "2025-04-06", 100)]).await;
    let mut admin = site.agent_of("root").await;
    // The first release deleted the account, and left its id in the record that lost.
    site.scratch.tamper("DELETE FROM accounts WHERE name = 'optix'").await.unwrap();
    bursar_migrations::folded_accounts::forget(&SchemaManager::new(&site.scratch.connect().await))
        .await
        .unwrap();
    site.scratch.tamper("DELETE FROM last_ids").await.unwrap();
    admin.must("POST projects", json!({"name": "newcomer", "pi": "ada"})).await;
    admin.must("DELETE imports/2", json!({})).await;
    assert_eq!(admin.rows("usage?by=account", "account charged").await, ["optics 500.0", "secret 100.0"]);
}

/// A later migration, which rebuilds tables that many others refer to and then perhaps breaks a key.
struct Later<const BREAKS: bool>;

impl<const BREAKS: bool> MigrationName for Later<BREAKS> {
    fn name(&self) -> &str {
        "m9999_later"
    }
}

#[async_trait::async_trait]
impl<const BREAKS: bool> MigrationTrait for Later<BREAKS> {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for table in ["people", "accounts", "entries"] {
            dialect::alter_table(manager, table, "ADD CHECK (id > 0)", |old| {
                format!("{old}, CHECK (id > 0)")
            })
            .await?;
        }
        let script = "CREATE INDEX people_by_address ON people (\n    centre_id, email\n);
            UPDATE people SET full_name = 'A BIGINT' WHERE name_key IN (\n    'bo'\n);\n";
        dialect::run_script(manager, script).await?;
        match BREAKS {
            true => dialect::run_script(manager, "DELETE FROM people WHERE name_key = 'bo';").await,
            false => Ok(()),
        }
    }
}

impl<const BREAKS: bool> MigratorTrait for Later<BREAKS> {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        let mut all = Migrator::migrations();
        all.push(Box::new(Self));
        all
    }
}

#[tokio::test]
async fn a_later_migration_can_rebuild_tables_and_the_result_restores() {
    let site = hasty().await;
    let (before, balances) = (schema(&site.scratch).await, site.available(None).await);
    bursar_migrations::upgrade::<Later<true>>(&site.scratch.url, "test").await.unwrap_err();
    assert_eq!(schema(&site.scratch).await, before);
    bursar_migrations::upgrade::<Later<false>>(&site.scratch.url, "test").await.unwrap();
    site.scratch.tamper("DELETE FROM seaql_migrations WHERE version = 'm9999_later'").await.unwrap();
    for (change, cause) in [("DELETE FROM entries", "append-only"), ("DELETE FROM people", "foreign key")] {
        assert!(site.scratch.tamper(change).await.unwrap_err().to_string().to_lowercase().contains(cause));
    }
    let (file, restored) = (site.scratch.folder.path().join("backup.db"), Site::empty("2025-04-11").await);
    backups::back_up(&site.bank, None, &file).await.unwrap();
    let copy = restored.scratch.folder.path().join("again.db");
    backups::back_up(&site.bank, Some("example"), &copy).await.unwrap();
    backups::restore(&restored.bank, None, &file).await.unwrap();
    assert_eq!(restored.available(None).await, balances);
    assert_eq!(restored.client_of("root").await.rows("people?search=bo", "full_name").await, ["A BIGINT"]);
    restored.import(&[job(9, "bo", "optics", "2025-04-06", 1)]).await;
    restored.assert_verifies().await;
}

#[tokio::test]
async fn only_commands_that_set_something_up_create_a_database() {
    let shell = Shell(Scratch::new().await);
    shell.save("centre.toml", CENTRE);
    for command in
        ["tick", "doctor", "verify", "balance", "mybalance", "export", "operator-link", "backup copy.db"]
    {
        let ran = shell.run(command, "");
        assert!(ran.code != 0 && (ran.out + &ran.err).contains("there is no Bursar database"), "{command}");
    }
    assert_eq!(shell.run("restore missing.db", "").code, 2);
    assert_eq!(shell.run("apply /dev/stdin", &CENTRE.replace("pi = \"cy\"", "pi = \"nobody\"")).code, 2);
    assert!(shell.out("apply --dry-run centre.toml").contains("new project optics"));
    assert_eq!(std::fs::read_dir(shell.0.folder.path()).unwrap().count(), 1);
    assert_ne!(shell.run("tick", "").code, 0);
    shell.out("apply centre.toml");
    shell.out("tick");
}

#[tokio::test]
async fn another_programs_database_is_left_as_it_is() {
    for table in [
        "notes (body TEXT)",
        "seaql_migrations (version TEXT); INSERT INTO seaql_migrations VALUES ('m1_theirs')",
    ] {
        let shell = Shell(Scratch::new().await);
        shell.save("test.db", "");
        shell.save("centre.toml", CENTRE);
        let db = shell.0.connect().await;
        db.execute_unprepared(&format!("CREATE TABLE {table}")).await.unwrap();
        db.close().await.unwrap();
        let bytes = || std::fs::read(shell.0.folder.path().join("test.db")).unwrap();
        let before = bytes();
        for command in ["apply centre.toml", "tick"] {
            let ran = shell.run(command, "");
            assert!(ran.code != 0 && ran.err.contains("belongs to another program"), "{ran:?}");
        }
        assert!(bytes() == before && shell.0.tamper("SELECT 1 FROM centres").await.is_err());
        assert_eq!(std::fs::read_dir(shell.0.folder.path()).unwrap().count(), 2);
    }
}

#[tokio::test]
async fn an_upgraded_centre_bills_what_it_had_missed_and_nothing_twice() {
    let site = Site::on(first_release().await, "demo", "2026-11-18T12:00").await;
    let mut admin = site.agent_of("olu").await;
    let before = admin.rows("invoices", "invoice").await.len();
    assert_eq!(admin.rows("draft-invoices", "period").await, ["2026-10"]);
    admin.must("POST invoices", json!({"period": "2026-10", "currency": "USD"})).await;
    assert_eq!(admin.rows("invoices?department=physics", "invoice").await.len(), before);
    let reasons = admin.rows(&format!("invoices/{}", before + 1), "month reason").await;
    assert!(reasons.contains(&"2026-09 these charges were on no earlier invoice".into()), "{reasons:?}");
}
