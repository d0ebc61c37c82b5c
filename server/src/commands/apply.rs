//! `bursar apply`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bursar_bank::{Bank, Error, Result, centre_file, preview};

use super::{in_file, print_line};
use crate::settings::Settings;
use crate::terminal;

pub async fn apply(bank: &Bank, settings: &Settings, path: &Path, dry_run: bool) -> Result<()> {
    let known: Vec<String> = bank.centres().await?.into_iter().map(|centre| centre.slug).collect();
    let mut bytes = Vec::new();
    let enough_to_refuse = centre_file::MOST_BYTES as u64 + 1;
    File::open(path)
        .and_then(|file| file.take(enough_to_refuse).read_to_end(&mut bytes))
        .map_err(|cause| in_file(path, cause))?;
    let write = centre_file::apply(bank, &bytes).await.map_err(|error| match error {
        Error::Invalid { .. } => in_file(path, format!("{error} (nothing was changed)")),
        other => other,
    })?;
    if let Some(named) = settings.named_centre().filter(|named| *named != write.centre().slug) {
        return Err(in_file(path, format!("it is for the centre {}, not {named}", write.centre().slug)));
    }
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
