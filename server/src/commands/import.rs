//! `bursar import`, for a cluster's logs.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bursar_app::ui::table::one_line;
use bursar_bank::workflows::imports::{Load, NO_HEADER, Plan, Request, Watcher};
use bursar_bank::{Bank, Caller, Error, Result};
use bursar_domain::{Calendar, counted};
use bursar_joblog::Log;
use indicatif::{ProgressBar, ProgressStyle};
use walkdir::{DirEntry, WalkDir};

use super::{in_file, print_line};
use crate::cli::Import;
use crate::terminal;

pub async fn import(bank: &Bank, caller: &Caller, request: Import) -> Result<()> {
    let Import { cluster, fields, delimiter, time_zone, replace, dry_run, files: named, .. } = request;
    let cluster = cluster.unwrap_or_default();
    let files = named.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat();
    let time_zone = time_zone
        .as_deref()
        .map(Calendar::in_zone)
        .transpose()
        .map_err(|cause| Error::in_field("--time-zone", cause))?;
    let request = Request { cluster: Some(cluster.clone()), fields, delimiter, time_zone, replace, dry_run };
    let plan = request.check(&bank.read(caller).await?).await?;
    let terminal = Arc::new(Terminal { progress: progress_bar(&files), plan: plan.clone() });

    // Every file is looked at before any is loaded. Pipes cannot be opened twice, so they stay open.
    let look = |path: &PathBuf| Ok(Some(terminal.open(path)?).filter(|_| !path.is_file()));
    let pipes: Vec<Option<Log>> = files.iter().map(look).collect::<Result<_>>()?;
    terminal.progress.reset();
    let load = Load::begin(bank, caller, plan, &name_of(&named), false).await?;
    let number = load.id().0;
    let opener = terminal.clone();
    let logs = files.into_iter().zip(pipes).map(move |(path, pipe)| {
        opener.progress.set_message(one_line(&path.file_name().unwrap_or_default().to_string_lossy()));
        Ok((one_line(&path.to_string_lossy()), pipe.map_or_else(|| opener.open(&path), Ok)?))
    });
    let (summary, outcome) = load.run(logs, terminal.clone()).await;
    terminal.progress.finish_and_clear();
    if outcome.is_err() && summary.runs() > 0 && !dry_run {
        terminal::remark(format!(
            "{} were loaded first. Importing again loads the rest and repeats no charge.",
            counted(summary.runs(), "job")
        ));
    }
    outcome?;
    summary.results().iter().try_for_each(print_line)?;
    summary.warnings(&cluster).iter().for_each(|warning| terminal::remark(format!("warning: {warning}")));
    if dry_run {
        let charges = summary.charges.report(bank.read(caller).await?.calendar()).table();
        return print_line(format!(
            "\n{}\nThis was a dry run: nothing was changed.",
            bursar_app::ui::table::text(&charges)
        ));
    }
    print_line(format!("Import number: {number}"))
}

/// Lists a folder's files at any depth, in order of name. Hidden and empty files are left out, because a
/// quiet day leaves an empty file.
pub(super) fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries =
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    let mut files: Vec<PathBuf> = entries
        .map(|entry| entry.map(DirEntry::into_path))
        .collect::<Result<_, _>>()
        .map_err(|cause| in_file(path, cause))?;
    files.retain(|path| path.is_file() && !File::open(path).is_ok_and(Log::is_empty));
    if files.is_empty() { Err(in_file(path, "the folder has no files")) } else { Ok(files) }
}

fn name_of(files: &[PathBuf]) -> String {
    let first =
        one_line(&files.first().and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy());
    match (first.as_str(), files.len()) {
        ("-", 1) => "standard input".into(),
        (name, 1) => name.into(),
        (name, count) => format!("{name} and {} more", count - 1),
    }
}

struct Terminal {
    progress: ProgressBar,
    plan: Plan,
}

impl Terminal {
    fn open(&self, path: &Path) -> Result<Log> {
        let log = match path.to_str() {
            Some("-") => self.plan.open(self.progress.wrap_read(std::io::stdin())),
            _ => self
                .plan
                .open(self.progress.wrap_read(File::open(path).map_err(|cause| in_file(path, cause))?)),
        };
        log.map_err(|cause| match cause.to_string() {
            cause if cause.ends_with(NO_HEADER) => in_file(path, format!("{cause}; name them with --fields")),
            cause => in_file(path, cause),
        })
    }
}

impl Watcher for Terminal {
    fn percent(&self) -> i64 {
        let share =
            self.progress.length().and_then(|bytes| (self.progress.position() * 100).checked_div(bytes));
        share.and_then(|percent| percent.try_into().ok()).unwrap_or(0)
    }

    fn warn(&self, warning: &str) {
        self.progress.suspend(|| terminal::remark(warning));
    }
}

/// Makes a progress bar, which is drawn only on a terminal.
fn progress_bar(paths: &[PathBuf]) -> ProgressBar {
    let size =
        |path: &PathBuf| path.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len());
    let (bar, template) = match paths.iter().map(size).sum::<Option<u64>>() {
        Some(bytes) => (ProgressBar::new(bytes), "{msg} {wide_bar} {percent}% · {elapsed}"),
        None => (ProgressBar::new_spinner(), "{spinner} {bytes} read"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}
