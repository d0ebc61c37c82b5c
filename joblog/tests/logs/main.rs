#![allow(clippy::unwrap_used)]

mod formats;
mod gpus;
mod misreadings;
mod quotas;
mod round_trips;
mod sacct;
mod swf;

use std::io::{Cursor, Read, Write};

use bursar_domain::{Calendar, Reported};
use bursar_joblog::{Content, Log, Options, Row};
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn options() -> Options {
    Options { calendar: Calendar::in_zone("America/New_York").unwrap(), fields: None, delimiter: None }
}

fn read_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Row>, String> {
    let log = Log::open(Cursor::new(bytes.as_ref().to_vec()), options);
    log.and_then(Iterator::collect).map_err(|error| error.to_string())
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Row>, String> {
    read_with(bytes, &options())
}

fn runs(rows: Vec<Row>) -> Vec<Reported> {
    let run = |row: Row| match row.content {
        Content::Run { reported, .. } => Some(*reported),
        Content::Bad(cause) => panic!("line {}: {cause}", row.line),
        _ => None,
    };
    rows.into_iter().filter_map(run).collect()
}

/// Each row as "line: what it is".
fn outline(rows: Vec<Row>) -> Vec<String> {
    let what = |content| match content {
        Content::Run { reported, .. } => format!("job {}", reported.run.job_id),
        Content::Bad(cause) => cause.0,
        other => format!("{other:?}"),
    };
    rows.into_iter().map(|row| format!("{}: {}", row.line, what(row.content))).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_file_that_is_no_log_is_refused_with_the_cause() {
    let log = include_bytes!("data/sacct-P-duplicates.txt");
    for (bytes, cause) in [
        (b"".to_vec(), "empty"),
        (b"; Version: 2.2\r; UnixStartTime: 0\r".to_vec(), "carriage return"),
        (b"Dear committee,\nplease find attached".to_vec(), "not a scheduler log"),
        (vec![0, 159, 146, 150, 13, 1, 2], "not a scheduler log"),
        (include_bytes!("data/sacct-default.txt").to_vec(), "lack User, Start, End"),
        (b"JobID|User|Account|Start|End\n".to_vec(), "lack AllocCPUS"),
        (log.splitn(2, |byte| *byte == b'\n').nth(1).unwrap().to_vec(), "no header"),
        (b"; Version: 2.2\n1 0 0 5 1 -1 -1 1 9 -1 1 1 1 -1 -1 -1 -1 -1".to_vec(), "UnixStartTime"),
        ([&[b'x'; 257][..], b"ustar"].concat(), "tar archive"),
        (gzip(log)[..600].to_vec(), "cannot be read to its end"),
    ] {
        let message = read(bytes).unwrap_err();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn an_endless_line_is_refused() {
    let error = Log::open(std::io::repeat(b'x').take(u64::MAX), &options()).err().unwrap();
    assert_eq!(error.to_string(), "line 1 is longer than the limit of 1 MiB");
}

#[test]
fn input_past_a_limit_is_refused() {
    let job = |rest: String| format!("{{\"jobs\": [{{{rest}");
    for (bytes, cause) in [
        (job(format!("\"steps\": {}", "[".repeat(99))).into_bytes(), "nested deeper than the limit of 64"),
        (job(format!("\"time\": {}", "[".repeat(99))).into_bytes(), "nesting depth"),
        (job(format!("\"name\": \"{}", "x".repeat(2 << 20))).into_bytes(), "limit of 1 MiB"),
        (job(format!("\"{}", "x".repeat(2 << 20))).into_bytes(), "limit of 1 MiB"),
        ("\n".repeat(2_000_001).into_bytes(), "blank lines in a row"),
        (b"{\"nodes\": []}".to_vec(), "no list called jobs"),
        (b"sacct: warning\n{\n".to_vec(), "JSON begins on line 2"),
    ] {
        let message = read(bytes).unwrap_err();
        assert!(message.contains(cause), "{cause}: {message}");
    }
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    bomb.write_all(format!("#{}\n", " ".repeat(999_999)).as_bytes()).unwrap();
    let bomb = [gzip(include_bytes!("data/grid-engine.log")), bomb.finish().unwrap().repeat(99)].concat();
    assert!(read(bomb).unwrap_err().contains("300 times its size"));
}
