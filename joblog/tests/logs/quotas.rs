//! The reports of file systems. Every sample here is made up, in the layout that its tool documents.

use std::io::Cursor;

use bursar_domain::storage::{Counted, Place};
use bursar_joblog::quotas::{self, Entry, Target};

use crate::{gzip, options};

const GPFS: &str = "*** Report for USR GRP FILESET quotas on work
mmrepquota::HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit:blockInDoubt:blockGrace:filesUsage:filesQuota:filesLimit:filesInDoubt:filesGrace:remarks:quota:defQuota:fid:filesetname:
mmrepquota::0:1:::work:USR:501:ada:700:0:0:0:none:7:0:0:0:none:e:on:off:1:optics:
mmrepquota::0:1:::work:GRP:90:staff:1000:0:0:0:none:10:0:0:0:none:e:on:off:1:optics:
mmrepquota::HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:filesUsage:filesQuota:filesLimit:blockUsage:blockQuota:blockLimit:
mmrepquota::0:1:::work:FILESET:1:optics:10:50:60:1000:2000:2200:
mmrepquota::0:1:::work:FILESET:2:a%3Ab:1:0:0:4:0:8:
mmrepquota::0:1:::home:FILESET:2:optics:1:0:0:9:0:0:
";
const LUSTRE: &str = "Disk quotas for prj optics (pid 1001):
     Filesystem  kbytes   quota   limit   grace   files   quota   limit   grace
/a/rather/long/mount/work
                  3000*   2000    4000  6d23h      10       0      60       -
Disk quotas for prj 1002 (pid 1002):
     Filesystem    used   quota   limit   grace   files   quota   limit   grace
          /work    1.5G      0k      2T       -       3       0       0       -
pid 1002 is using default file quota setting
";
const ZFS: &str = "tank\t900\t0\ntank/work\t800\t0\ntank/work/optics\t500\t2000\ntank/work/optics/raw\t400\t0\ntank/work/old\t300\t0\n";
const REPQUOTA: &str = "Project,BlockStatus,FileStatus,BlockUsed,BlockSoftLimit,BlockHardLimit,BlockGrace,FileUsed,FileSoftLimit,FileHardLimit,FileGrace
optics,soft,ok,3000,2000,4000,6days,10,0,60,
#1002,ok,ok,4,0,0,,1,0,0,
";
const XDMOD: &str = r#"[
{"resource": "work", "mountpoint": "/work", "user": "ada", "pi": "optics", "dt": "2025-06-01T04:00:00Z", "file_count": 7, "logical_usage": 700, "physical_usage": 1400},
{"resource": "work", "mountpoint": "/work", "user": "bo", "pi": "optics", "dt": "2025-06-01T04:00:09Z", "file_count": 3, "logical_usage": 300},
{"resource": "work", "mountpoint": "/work", "user": "bo", "pi": "optics", "dt": "2025-06-02T04:00:00Z", "file_count": 1, "logical_usage": 50}
]
"#;
const ONDEMAND: &str = r#"{"version": 1, "timestamp": 1748750400, "quotas": [
{"type": "fileset", "path": "/work/optics", "user": "ada", "block_usage": 7, "total_block_usage": 10, "block_limit": 20, "file_usage": 1, "total_file_usage": 3, "file_limit": 9},
{"type": "fileset", "path": "/work/optics", "user": "bo", "block_usage": 3, "total_block_usage": 10, "block_limit": 20, "file_usage": 2, "total_file_usage": 3, "file_limit": 9}
]}
"#;
const TABLE: &str = "Directory,Used (GB),Files,Quota\noptics,\"1,500.5\",10,2 TiB\nold,2 TB,,\n";

fn read_as(name: &str, counts: Option<Counted>, report: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let (place, calendar) = (Place { name, path: None }, options().calendar);
    let target = Target { place, counts, calendar: &calendar, is_known: &|name| name.ends_with("optics") };
    let line = |Entry { name, at, bytes, files, limit, users, .. }: Entry| {
        let limit = limit.map(|own| (own.bytes.map(|bytes| bytes.0), own.files));
        let users = Vec::from_iter(users.iter().map(|own| format!("{}={}", own.username, own.bytes.0)));
        format!("{name} {} {files:?} {limit:?} {:?} {users:?}", bytes.0, at.map(|at| at.unix()))
            .replace("Some", "")
            .replace(['(', ')', '"'], "")
    };
    let report =
        quotas::read(Cursor::new(report.as_ref().to_vec()), &target).map_err(|cause| cause.to_string())?;
    Ok(report.entries.into_iter().map(line).collect())
}

fn read(report: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    read_as("work", None, report)
}

#[test]
fn each_report_is_read_in_its_own_units_and_counts_no_byte_twice() {
    let cases: [(&str, &[&str]); 7] = [
        (GPFS, &["a:b 4096 1 8192, None None []", "optics 1024000 10 2048000, 50 None [ada=716800]"]),
        (LUSTRE, &["optics 3072000 10 2048000, 60 None []", "1002 1610612736 3 2199023255552, None None []"]),
        (ZFS, &["tank/work/optics 500 None 2000, None None []", "tank/work/old 300 None None, None None []"]),
        (REPQUOTA, &["optics 3072000 10 2048000, 60 None []", "1002 4096 1 None, None None []"]),
        (XDMOD, &["optics 1000 10 None 1748750409 [ada=700, bo=300]", "optics 50 1 None 1748836800 [bo=50]"]),
        (ONDEMAND, &["/work/optics 10240 3 20480, 9 1748750400 [ada=7168, bo=3072]"]),
        (
            TABLE,
            &[
                "optics 1500500000000 10 2199023255552, None None []",
                "old 2000000000000 None None, None None []",
            ],
        ),
    ];
    for (report, entries) in cases {
        assert_eq!(read(report).unwrap(), entries);
        assert_eq!(read(format!("\u{feff}{}\r\n", report.replace('\n', "\r\n"))).unwrap(), entries);
        assert_eq!(read(gzip(report.as_bytes())).unwrap(), entries);
    }
    assert_eq!(read_as("work", Some(Counted::Group), GPFS).unwrap(), ["staff 1024000 10 None, None None []"]);
}

#[test]
fn a_table_may_have_its_unit_in_its_header_and_its_time_in_any_usual_way() {
    for time in ["1748750400", "2025-06-01T00:00:00", "2025-06-01T04:00:00Z"] {
        assert_eq!(
            read(format!("name\ttime\tused_bytes\noptics\t{time}\t5\n")).unwrap(),
            ["optics 5 None None 1748750400 []"]
        );
    }
}

#[test]
fn a_workbook_gives_the_same_as_its_table_in_text() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet =
        workbook.add_worksheet().write_row(0, 0, ["Directory", "Used (GB)", "Files", "Quota"]).unwrap();
    sheet
        .write(1, 0, "optics")
        .unwrap()
        .write_row(1, 1, [1500.5, 10.0])
        .unwrap()
        .write(1, 3, "2 TiB")
        .unwrap();
    sheet.write_row(2, 0, ["old", "2 TB"]).unwrap();
    assert_eq!(read(workbook.save_to_buffer().unwrap()).unwrap(), read(TABLE).unwrap());
}

#[test]
fn a_report_that_is_over_the_limit_is_refused() {
    let report = "optics,1 TB\n".repeat(usize::try_from(quotas::MAX_BYTES).unwrap() / 12 + 1);
    assert!(read(format!("directory,used\n{report}")).unwrap_err().contains("over the limit of 256 MiB"));
}

#[test]
fn a_table_sums_its_users_and_takes_use_before_size() {
    let table = "directory,user,size_kb,used_kb\noptics,ada,100,2\noptics,bo,100,3\noptics,bo,100,3\n";
    assert_eq!(read(table).unwrap(), ["optics 5000 None None None [bo=3000, ada=2000]"]);
}

#[test]
fn a_report_that_is_cut_off_never_gives_a_wrong_figure() {
    for report in [GPFS, LUSTRE, ZFS, REPQUOTA, XDMOD, ONDEMAND, TABLE] {
        let whole = read(report).unwrap();
        for end in (0..report.len()).filter(|end| !report[..*end].ends_with('\n')) {
            // What is cut at the end of a row looks whole, so the later directories count as missing.
            let is_row_end = report[end..].starts_with('\n');
            let own = read(&report[..end]).unwrap_or_default();
            let figure = |line: &String| Vec::from_iter(line.split(' ').take(2)).join(" ");
            assert!(
                is_row_end || own.iter().all(|line| whole.iter().any(|known| figure(known) == figure(line))),
                "{}: {own:?}",
                &report[..end]
            );
        }
    }
}

#[test]
fn a_report_for_another_file_system_or_in_an_unknown_unit_is_refused_with_the_cause() {
    for report in [GPFS, LUSTRE, XDMOD] {
        let cause = read_as("vault", None, report).unwrap_err();
        assert!(cause.contains("and not for the file system vault"), "{cause}");
    }
    let cases = [
        (LUSTRE.replace("1.5G", "1.5X"), "line 7: the size \"1.5X\" is in an unknown unit"),
        (LUSTRE.replace("3000*", "[3000]"), "its figures are inaccurate"),
        ("directory,used\noptics,5\n".into(), "not a size with a known unit"),
        ("directory,used_blocks\noptics,5\n".into(), "with a known unit"),
        (XDMOD.replace("700", "\"7 TB\""), "logical_usage must be a number of bytes"),
        (XDMOD[..200].into(), "it has been cut off"),
        (REPQUOTA.repeat(2), "a second file system"),
        ("directory,used_bytes,files\noptics,2.5E+12,7.0\n".into(), "has an exponent"),
        ("optics\t3000000000\n".into(), "with a known unit"),
        ("directory;used_tb\noptics;1,500\n".into(), "decimals or thousands"),
        ("directory,used_tb\noptics,4\noptics,3\n".into(), "two different figures"),
        (Vec::from_iter(GPFS.lines().take(3)).join("\n"), "only rows for users"),
        (String::new(), "empty"),
    ];
    for (report, cause) in cases {
        let found = read(report).unwrap_err();
        assert!(found.contains(cause), "{found}");
    }
}
