//! The demo's two file systems, with half a year of snapshots.

use std::io::Cursor;

use bursar_bank::upkeep::centre_file;
use bursar_bank::workflows::storage::Request;
use bursar_bank::{Bank, Caller, Error, Result, Who};
use bursar_domain::{Instant, Month};
use jiff::ToSpan;
use serde_json::json;

const DAYS: i64 = 180;
const GB: i64 = 1_000_000_000;

/// Each directory of `work` has its quota on the file system, its use at first and today, all in GB, and its files today.
const WORK: [(&str, i64, i64, i64, i64); 8] = [
    ("optics", 10_000, 3_100, 9_340, 412_000),
    ("lensing", 1_000, 240, 610, 38_000),
    ("climate", 40_000, 21_000, 33_500, 1_900_000),
    ("fs_genomes", 20_000, 15_800, 20_350, 7_400_000),
    ("vision", 8_000, 900, 4_200, 2_950_000),
    ("turbulence", 5_000, 5_100, 4_700, 96_000),
    ("ecology", 1_000, 300, 720, 51_000),
    ("old-postdoc", 2_000, 1_650, 1_650, 220_000),
];

/// Each user of `scratch` has a project, and their use today in GB.
const SCRATCH: [(&str, &str, i64); 6] = [
    ("optics", "emil", 7_900),
    ("optics", "bo", 2_300),
    ("optics", "dana", 640),
    ("climate", "kofi", 11_200),
    ("climate", "lena", 3_800),
    ("vision", "farah", 5_400),
];

pub async fn load(bank: &Bank, centre: &str) -> Result<()> {
    let caller = Caller::new(centre, Who::Bursar);
    let read = bank.read(&caller).await?;
    let (now, today) = (read.now(), read.today());
    drop(read);
    let [long_ago, raised, soon, later] = [-DAYS, -75, 20, 400].map(|days| today.saturating_add(days.days()));
    let quota = |project: &str, size: &str, from, more: &str| {
        format!(
            "[[storage]]\nkey = '{project}-work'\nproject = '{project}'\nfilesystem = 'work'\nquota = '{size}'\nfrom = {from}\n{more}\n"
        )
    };
    let file = [
        format!("[centre]\nslug = '{centre}'\n"),
        format!(
            "[[filesystems]]\nname = 'work'\ntype = 'gpfs'\ncapacity = '120 TB'\nfrom = {long_ago}\ndefault_quota = '1 TB'\n"
        ),
        format!(
            "[[filesystems]]\nname = 'work'\nfrom = {}\nbilling = 'use'\nfree_tb = 1\ntb_month = 8\ncurrency = 'USD'\n",
            Month::of(today).plus(-3).first_day()
        ),
        format!(
            "[[filesystems]]\nname = 'scratch'\ncapacity = '200 TB'\ntakes_requests = false\nfrom = {long_ago}\ndefault_quota = '20 TB'\n"
        ),
        quota("optics", "8 TB", long_ago, ""),
        quota("optics", "10 TB", raised, &format!("through = {later}")),
        quota("climate", "40 TB", long_ago, ""),
        quota("genomes", "20 TB", long_ago, "name = 'fs_genomes'"),
        quota("vision", "12 TB", long_ago, ""),
        quota("turbulence", "5 TB", long_ago, &format!("through = {soon}")),
    ];
    centre_file::apply(bank, file.concat().as_bytes()).await?.commit().await?;

    for (filesystem, report) in [("work", work(now)), ("scratch", scratch(now))] {
        let mut intake = Request { filesystem: filesystem.into(), ..Request::default() }
            .begin(&bank.read(&caller).await?)
            .await?;
        intake.add(Cursor::new(report)).map_err(Error::internal)?;
        intake.load(bank, &caller).await?;
    }
    Ok(())
}

/// Goes from one figure to another over the days, with a ripple that is gone on the last.
fn on_day(day: i64, first: i64, last: i64) -> i64 {
    first + (last - first) * day / DAYS - (last - first).abs() * ((DAYS - day) * 7 % 11) / 500
}

fn time_of(now: Instant, day: i64) -> Instant {
    now.plus_seconds((day - DAYS) * Instant::DAY_SECONDS)
}

fn work(now: Instant) -> String {
    let row = |day: i64, (name, quota, first, last, files): (&str, i64, i64, i64, i64)| {
        let used = on_day(day, first * GB, last * GB);
        format!("{name},{},{used},{},{}\n", time_of(now, day).unix(), used / GB * files / last, quota * GB)
    };
    let rows: String = (0..=DAYS).flat_map(|day| WORK.map(|own| row(day, own))).collect();
    format!("name,time,used_bytes,files,quota_bytes\n{rows}")
}

fn scratch(now: Instant) -> String {
    let row = |day: i64, (project, user, last): (&str, &str, i64)| {
        let (used, at) = (
            on_day(day, last * GB * 2 / 3, last * GB),
            jiff::Timestamp::from_second(time_of(now, day).unix()).unwrap_or_default(),
        );
        json!({"resource": "scratch", "mountpoint": "/scratch", "user": user, "pi": project, "dt": at.to_string(),
               "file_count": used / 40_000_000, "logical_usage": used})
    };
    serde_json::Value::from_iter((0..=DAYS).flat_map(|day| SCRATCH.map(|own| row(day, own)))).to_string()
}
