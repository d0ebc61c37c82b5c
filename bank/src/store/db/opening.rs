//! What is checked before a database is opened, so that a slip in its address creates and changes nothing.

use std::path::{Path, PathBuf};

use bursar_migrations::Schema;
use sea_orm::DbErr;
use sea_orm::sqlx::sqlite::SqliteConnectOptions;

use crate::{Error, Result};

/// What to do about a database that is not there, or has no tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfAbsent {
    Create,
    Refuse,
}

/// The file of a SQLite database, or `None` for PostgreSQL.
pub(super) fn file_of(url: &str) -> Result<Option<PathBuf>> {
    match url.split_once(':') {
        Some(("sqlite", path)) if !path.contains(":memory:") => {
            Ok(Some(url.parse::<SqliteConnectOptions>().map_err(Error::invalid)?.get_filename().to_owned()))
        }
        Some(("postgres" | "postgresql", _)) => Ok(None),
        _ => Err(Error::invalid("the database must be sqlite:///path/file.db or postgres://…")),
    }
}

/// Refuses a database that this program must not use. Looking first also spares every command the write lock.
pub(super) async fn needs_upgrade(url: &str, if_absent: IfAbsent) -> Result<bool> {
    let file = file_of(url)?;
    let schema = match file.as_deref().is_some_and(is_blank) {
        true => Schema::Empty,
        false => bursar_migrations::inspect(url).await.map_err(|cause| cannot_open(url, &cause))?,
    };
    let place = file.map_or("at this address".into(), |file| format!("at {}", file.display()));
    match schema {
        Schema::Empty if if_absent == IfAbsent::Refuse => Err(Error::NotFound(format!(
            "there is no Bursar database {place}; check the address, or create one with bursar serve or bursar apply FILE"
        ))),
        Schema::Foreign(table) => Err(Error::Conflict(format!(
            "the database {place} belongs to another program (it has a table {table}); name Bursar's own, or a new one"
        ))),
        Schema::Newer(migration) => Err(Error::Conflict(format!(
            "a newer Bursar has upgraded this database (with {migration}); use that version, or restore a backup from before"
        ))),
        Schema::Empty | Schema::Outdated => Ok(true),
        Schema::Current => Ok(false),
    }
}

/// Whether the file is missing or empty. One that cannot be looked at is neither, and opening it says why.
pub(super) fn is_blank(file: &Path) -> bool {
    file.metadata().map_or_else(|cause| cause.kind() == std::io::ErrorKind::NotFound, |file| file.len() == 0)
}

/// SQLite would let everyone read a new file. If this fails, the file is there, or opening it says why not.
pub(super) fn create_private(file: &Path) {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(file).ok();
}

/// The message leaves out the address, which may hold a password.
pub(super) fn cannot_open(url: &str, cause: &DbErr) -> Error {
    Error::internal(format!("cannot open the database: {cause}").replace(url, "its address"))
}
