//! `bursar storage`, and `bursar import` for a file system's reports.

use std::fs::File;

use bursar_bank::directory::filesystems;
use bursar_bank::reports::storage::{self, StorageQuery};
use bursar_bank::workflows::storage::{Intake, Request};
use bursar_bank::{Bank, Caller, Read, Result};

use super::import::files_in;
use super::{in_file, print, print_line, print_table};
use crate::cli::{Import, Storage};
use crate::terminal;

pub async fn import(
    bank: &Bank,
    caller: &Caller,
    filesystem: String,
    Import { at, replace, dry_run, files, .. }: Import,
) -> Result<()> {
    let mut intake = Request { filesystem, at, replace, dry_run }.begin(&bank.read(caller).await?).await?;
    for path in files.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat() {
        let outcome = match path.to_str() {
            Some("-") => intake.add(std::io::stdin()),
            _ => intake.add(File::open(&path).map_err(|cause| in_file(&path, cause))?),
        };
        outcome.map_err(|cause| match cause.to_string() {
            cause if cause.ends_with(Intake::NO_TIME) => {
                in_file(&path, format!("{cause}; add --at now, or --at with its time"))
            }
            cause => in_file(&path, cause),
        })?;
    }
    let loaded = intake.load(bank, caller).await?;
    loaded.warnings.iter().for_each(|warning| terminal::remark(format!("warning: {warning}")));
    print_line(loaded.result)
}

pub async fn show(
    read: &Read,
    Storage { project, filesystem, to_set, commands, moment, output }: Storage,
) -> Result<()> {
    match filesystem.as_deref().filter(|_| to_set || commands) {
        Some(name) if commands => {
            print(&storage::quota_script(read, &filesystems::administer(read, name).await?).await?)
        }
        Some(name) => print_table(
            &storage::quota_changes(read, &filesystems::administer(read, name).await?).await?.table(),
            output.format,
        ),
        None => print_table(
            &storage::report(read, &StorageQuery { at: moment.at, project, filesystem }).await?.table(),
            output.format,
        ),
    }
}
