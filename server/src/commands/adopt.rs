//! `bursar adopt`.

use std::io::Read as _;
use std::path::Path;

use bursar_app::ui::table;
use bursar_bank::books::ledger;
use bursar_bank::workflows::adoption::coldfront::{self, Dump};
use bursar_bank::workflows::adoption::{self, Adoption, Summary, xdmod};
use bursar_bank::{Bank, Caller, Result, Write};

use super::{conclude, in_file, print_line};
use crate::cli::Adopt;

const MAX_BYTES: usize = 64 << 20;

fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| in_file(path, cause))?;
    if size > limit {
        Err(in_file(path, format!("it is over the limit of {} MiB", limit >> 20)))
    } else {
        Ok(bytes)
    }
}

fn text(path: &Path) -> Result<String> {
    let mut source = bursar_joblog::text_of(std::io::Cursor::new(read(path, MAX_BYTES)?))
        .map_err(|cause| in_file(path, cause))?;
    std::io::read_to_string(&mut source).map_err(|cause| in_file(path, cause))
}

/// The files are read before the write lock is taken.
pub async fn adopt(bank: &Bank, caller: &Caller, wanted: Adopt) -> Result<()> {
    let Adopt { unit, pi, from, dry_run, .. } = wanted;
    let begin = async || if dry_run { bank.rehearse(caller).await } else { bank.write(caller).await };
    if let Some(path) = &wanted.coldfront {
        let dump = Dump::read(read(path, coldfront::MAX_BYTES)?)
            .map_err(|cause| in_file(path, format!("{cause} (nothing was changed)")))?;
        let mut write = begin().await?;
        let summary = coldfront::adopt(&mut write, &dump).await?;
        return report(write, dry_run, summary).await;
    }
    let Some(through) = wanted.through else {
        let [hierarchy, groups, names] = [&wanted.xdmod_hierarchy, &wanted.xdmod_groups, &wanted.xdmod_names]
            .map(|path| path.as_deref().map(text).transpose());
        let (hierarchy, groups, names, write) = (hierarchy?, groups?, names?, begin().await?);
        let summary = xdmod::adopt(
            &write,
            xdmod::Files {
                hierarchy: hierarchy.as_deref(),
                groups: groups.as_deref(),
                names: names.as_deref(),
            },
        )
        .await?;
        return report(write, dry_run, summary).await;
    };
    let [dump, balances] = [&wanted.dump, &wanted.balances]
        .map(|path| path.as_deref().map(|path| read(path, MAX_BYTES)).transpose());
    let (dump, balances, write) = (dump?, balances?, begin().await?);
    ledger::watch(&write).await?;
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

/// The counts and what is left out come last, where they are seen.
async fn report(write: Write, dry_run: bool, Summary { counts, left_out }: Summary) -> Result<()> {
    conclude(write, dry_run).await?;
    print_line("")?;
    table::text(&counts.table()).lines().try_for_each(print_line)?;
    if !left_out.rows.is_empty() {
        print_line("")?;
        print_line(format!("{}:", left_out.caption))?;
    }
    left_out.rows.iter().try_for_each(|row| print_line(format!("- {}. {}", row.what, row.why)))
}
