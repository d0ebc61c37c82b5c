//! `bursar adopt`.

use std::io::Read as _;
use std::path::PathBuf;

use bursar_bank::workflows::adoption::{self, Adoption};
use bursar_bank::{Result, Write};

use super::{conclude, in_file};
use crate::cli::Adopt;

const MAX_BYTES: u64 = 64 << 20;

fn read(path: &PathBuf) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| in_file(path, cause))?;
    if size as u64 > MAX_BYTES { Err(in_file(path, "it is over the limit of 64 MiB")) } else { Ok(bytes) }
}

pub async fn adopt(
    write: Write,
    Adopt { dump, balances, unit, pi, from, through, dry_run }: Adopt,
) -> Result<()> {
    let (dump, balances) = (dump.as_ref().map(read).transpose()?, balances.as_ref().map(read).transpose()?);
    let from = from.unwrap_or(write.today());
    let report = adoption::adopt(
        &write,
        Adoption { dump: dump.as_deref(), balances: balances.as_deref(), unit, pi, from, through },
    )
    .await?;
    conclude(write, dry_run).await?;
    report.iter().for_each(crate::terminal::remark);
    Ok(())
}
