//! `bursar ldap-sync`, and the sync that `bursar tick` makes.

use bursar_bank::upkeep::operator::Task;
use bursar_bank::workflows::ldap;
use bursar_bank::{Bank, Caller, Result, Who};
use bursar_ldap::Directory;

use super::print_table;
use crate::background::TaskRunner;
use crate::cli::Format;
use crate::settings::Settings;
use crate::terminal;

pub(super) async fn sync(bank: &Bank, settings: &Settings, dry_run: bool, format: Format) -> Result<()> {
    let (caller, directories) = (settings.operator(bank).await?, settings.directories()?);
    let (directory, wanted) =
        (directories.require(&caller.centre)?, ldap::wanted(&bank.read(&caller).await?).await?);
    let steps =
        if dry_run { directory.dry_run(bank, &caller).await? } else { directory.sync(bank, &caller).await? };
    if dry_run {
        terminal::remark("This is a dry run: nothing is changed.");
    }
    if directory.takes_groups() && !wanted.keeps_groups {
        terminal::remark(
            "note: no Unix group is changed until you turn that on under Admin, LDAP directory, or with keep_unix_groups in a centre file",
        );
    }
    if steps.rows.is_empty() && format == Format::Table {
        terminal::remark("There is nothing to change.");
        return Ok(());
    }
    print_table(&steps.table(), format)
}

pub(super) async fn tick(bank: &Bank, directory: &Directory) -> Result<()> {
    let (caller, mut runner) =
        (Caller::new(directory.centre(), Who::Bursar), TaskRunner::new(bank, directory.centre()));
    if !bank.read(&caller).await?.centre().is_suspended {
        runner.run(Task::Ldap, async { directory.sync(bank, &caller).await.map(drop) }).await;
    }
    runner.outcome()
}
