//! `bursar apply`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bursar_bank::upkeep::centre_file;
use bursar_bank::workflows::preview;
use bursar_bank::{Bank, Error, Result, Throwaway, Write};

use super::{in_file, print_line};
use crate::settings::{Settings, wall_clock};
use crate::terminal;

pub async fn apply(bank: &Bank, settings: &Settings, path: &Path, dry_run: bool) -> Result<()> {
    apply_bytes(bank, settings, path, &read(path)?, dry_run).await
}

/// The file is tried on a throwaway database first, so that neither a dry run nor a refusal leaves a new one behind.
pub async fn apply_to_new_database(settings: &Settings, path: &Path, dry_run: bool) -> Result<()> {
    let (bytes, trial) = (read(path)?, Throwaway::new(wall_clock()).await?);
    if dry_run {
        terminal::remark("note: the database does not exist yet; without --dry-run it would be created");
        return apply_bytes(trial.bank(), settings, path, &bytes, true).await;
    }
    drop(prepare(trial.bank(), settings, path, &bytes).await?);
    let bank = settings.open_or_create_bank().await?;
    let outcome = apply_bytes(&bank, settings, path, &bytes, false).await;
    outcome.and(bank.close().await)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, enough_to_refuse) = (Vec::new(), centre_file::MAX_BYTES as u64 + 1);
    let outcome = File::open(path).and_then(|file| file.take(enough_to_refuse).read_to_end(&mut bytes));
    outcome.map(|_| bytes).map_err(|cause| in_file(path, cause))
}

async fn prepare(bank: &Bank, settings: &Settings, path: &Path, bytes: &[u8]) -> Result<Write> {
    let write = centre_file::apply(bank, bytes).await.map_err(|error| match error {
        Error::Invalid { .. } => in_file(path, format!("{error} (nothing was changed)")),
        other => other,
    })?;
    if let Some(named) = settings.named_centre().filter(|named| *named != write.centre().slug) {
        return Err(in_file(path, format!("it is for the centre {}, not {named}", write.centre().slug)));
    }
    Ok(write)
}

async fn apply_bytes(
    bank: &Bank,
    settings: &Settings,
    path: &Path,
    bytes: &[u8],
    dry_run: bool,
) -> Result<()> {
    let known: Vec<String> = bank.centres().await?.into_iter().map(|centre| centre.slug).collect();
    let write = prepare(bank, settings, path, bytes).await?;
    let (slug, changes) = (write.centre().slug.clone(), write.changes());
    let balances = preview::effects(&write).await?;
    if !dry_run {
        write.commit().await?;
    }
    changes.iter().try_for_each(print_line)?;
    balances.iter().try_for_each(print_line)?;
    if !known.is_empty() && !known.contains(&slug) {
        terminal::remark(format!(
            "note: {slug} is a new centre, beside {}; commands will need --centre",
            known.join(", ")
        ));
    }
    match (changes.is_empty(), dry_run) {
        (true, _) => print_line("no changes"),
        (false, true) => print_line("This was a dry run: nothing was changed."),
        (false, false) => Ok(()),
    }
}
