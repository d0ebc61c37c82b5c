//! `bursar import`. One thread reads ahead while chunks are recorded, each in a commit of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use bursar_bank::clusters::{self, Cluster};
use bursar_bank::runs::{self, Source, Tally};
use bursar_bank::{Bank, Caller, Error, Result};
use bursar_domain::{Calendar, Name, Reported, counted, quoted};
use bursar_joblog::{Content, Log, Options, Row};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::mpsc;

use super::{in_file, print_line};
use crate::cli::Import;

const CHUNK_RUNS: usize = 10_000;

pub async fn import(bank: &Bank, caller: &Caller, request: Import) -> Result<()> {
    let mut cluster = clusters::find(&bank.read(caller).await?, &request.cluster).await?;
    if let Some(zone) = &request.time_zone {
        cluster.log_calendar =
            Calendar::in_zone(zone).map_err(|cause| Error::in_field("--time-zone", cause))?;
    }
    let delimiter = request.delimiter.map(|delimiter| delimiter.replace("\\t", "\t"));
    let options = Options { calendar: cluster.log_calendar.clone(), fields: request.fields, delimiter };
    let progress = progress_bar(&request.files);
    let (sender, chunks) = mpsc::channel(1);
    let reader =
        Reader { options, cluster_key: Name::key_of(&cluster.name), progress: progress.clone(), sender };
    let reading = tokio::task::spawn_blocking(move || reader.read(&request.files));
    let mut tally = Tally::default();
    let recorded = record(bank, caller, &cluster, request.replace, chunks, &mut tally).await;
    let read = reading.await.map_err(Error::internal)?;
    progress.finish_and_clear();
    match recorded.and(read) {
        Ok(left_out) => summarise(tally, left_out, &cluster),
        Err(error) if tally == Tally::default() => Err(error),
        Err(error) => {
            let loaded = counted(tally.new + tally.changed + tally.repeated, "run");
            eprintln!("{loaded} were loaded first. Importing again loads the rest and repeats no charge.");
            Err(error)
        }
    }
}

struct Chunk {
    file_name: String,
    reports: Vec<Reported>,
}

async fn record(
    bank: &Bank,
    caller: &Caller,
    cluster: &Cluster,
    replace: bool,
    mut chunks: mpsc::Receiver<Chunk>,
    tally: &mut Tally,
) -> Result<()> {
    while let Some(Chunk { file_name, reports }) = chunks.recv().await {
        if *tally != Tally::default() {
            tokio::time::sleep(bank.pause_between_commits()).await;
        }
        let write = bank.write(caller).await?;
        let (added, _) =
            runs::record(&write, cluster, reports, Source::Log { name: &file_name, replace }).await?;
        write.commit().await?;
        *tally += added;
    }
    Ok(())
}

/// The rows that gave no run.
#[derive(Default)]
struct LeftOut {
    set_aside: i64,
    steps: i64,
    unfinished: i64,
    never_started: i64,
    by_other_cluster: BTreeMap<String, i64>,
}

struct Reader {
    options: Options,
    cluster_key: String,
    progress: ProgressBar,
    sender: mpsc::Sender<Chunk>,
}

impl Reader {
    fn read(self, paths: &[PathBuf]) -> Result<LeftOut> {
        // Every file is looked at before any is loaded. Pipes cannot be opened twice, so they stay open.
        let look = |path: &PathBuf| Ok(Some(self.open(path)?).filter(|_| !path.is_file()));
        let pipes: Vec<Option<Log>> = paths.iter().map(look).collect::<Result<_>>()?;
        self.progress.reset();
        let mut left_out = LeftOut::default();
        for (path, pipe) in paths.iter().zip(pipes) {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            self.progress.set_message(file_name.clone());
            let send = |reports| {
                self.sender
                    .blocking_send(Chunk { file_name: file_name.clone(), reports })
                    .map_err(Error::internal)
            };
            let mut reports = Vec::new();
            for row in pipe.map_or_else(|| self.open(path), Ok)? {
                reports.extend(self.sort(path, row.map_err(|cause| in_file(path, cause))?, &mut left_out));
                if reports.len() == CHUNK_RUNS {
                    send(std::mem::take(&mut reports))?;
                }
            }
            send(reports)?;
        }
        Ok(left_out)
    }

    fn open(&self, path: &Path) -> Result<Log> {
        let log = match path.to_str() {
            Some("-") => Log::open(self.progress.wrap_read(std::io::stdin()), &self.options),
            _ if path.is_dir() => return Err(in_file(path, "it is a folder; name the files in it")),
            _ => Log::open(
                self.progress.wrap_read(File::open(path).map_err(|cause| in_file(path, cause))?),
                &self.options,
            ),
        };
        log.map_err(|cause| in_file(path, cause))
    }

    fn sort(&self, path: &Path, Row { line, content }: Row, left_out: &mut LeftOut) -> Option<Reported> {
        const MOST_CLUSTERS_NAMED: usize = 20;
        let warn =
            |text: String| self.progress.suspend(|| eprintln!("{}: line {line}: {text}", path.display()));
        match content {
            Content::Run { cluster: Some(other), .. } if Name::key_of(&other) != self.cluster_key => {
                let others = &mut left_out.by_other_cluster;
                let is_named = others.len() < MOST_CLUSTERS_NAMED || others.contains_key(&other);
                *others.entry(if is_named { other } else { "…".into() }).or_default() += 1;
            }
            Content::Run { reported, .. } => return Some(*reported),
            Content::Step => left_out.steps += 1,
            Content::Unfinished => left_out.unfinished += 1,
            Content::NeverStarted => left_out.never_started += 1,
            Content::Continuation => warn("taken for the rest of the name in the row above".into()),
            Content::Bad(cause) => {
                left_out.set_aside += 1;
                warn(format!("set aside: {cause}"));
            }
        }
        None
    }
}

/// Drawn only on a terminal.
fn progress_bar(paths: &[PathBuf]) -> ProgressBar {
    let size =
        |path: &PathBuf| path.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len());
    let (bar, template) = match paths.iter().map(size).sum::<Option<u64>>() {
        Some(bytes) => (ProgressBar::new(bytes), "{msg} {wide_bar} {percent}% · {elapsed}"),
        None => (ProgressBar::new_spinner(), "{spinner} {bytes} read"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn summarise(tally: Tally, left_out: LeftOut, cluster: &Cluster) -> Result<()> {
    let Tally { new, changed, repeated, people_created, accounts_created, .. } = tally;
    print_line(format!(
        "Runs: {new} new, {changed} changed, {repeated} repeated, {} set aside",
        left_out.set_aside
    ))?;
    let list = |heading: &str, counts: Vec<(i64, &str, String)>| {
        let counts = counts.iter().filter(|(count, ..)| *count > 0);
        let counts: Vec<String> = counts.map(|(count, noun, rest)| counted(*count, noun) + rest).collect();
        if counts.is_empty() { Ok(()) } else { print_line(format!("{heading}: {}", counts.join(", "))) }
    };
    let mut rows = vec![
        (left_out.steps, "job step", String::new()),
        (left_out.unfinished, "job", " not yet ended".into()),
        (left_out.never_started, "job", " never started".into()),
    ];
    for (other, count) in &left_out.by_other_cluster {
        rows.push((*count, "run", format!(" of the cluster {}", quoted(other))));
    }
    list("Left out", rows)?;
    list(
        "Created, to review",
        vec![(accounts_created, "account", String::new()), (people_created, "user", String::new())],
    )?;
    for (count, warning) in [
        (
            tally.outdated,
            "differed from a known record with a later end or more usage, which was kept; --replace overrules that",
        ),
        (tally.unassigned, "had no account and no default one, and went to the account unassigned"),
        (tally.ending_in_the_future, "ended in the future; is the time zone right?"),
    ] {
        if count > 0 {
            eprintln!("warning: {} {warning}", counted(count, "run"));
        }
    }
    if new + changed + repeated == 0 && !left_out.by_other_cluster.is_empty() {
        eprintln!(
            "warning: no run is of the cluster {}; --cluster must be the name that the log gives",
            cluster.name
        );
    }
    Ok(())
}
