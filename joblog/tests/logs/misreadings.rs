//! Records whose plainest reading gives the wrong bill.

use crate::formats::bills;
use crate::{read, runs};

#[test]
fn a_job_that_grid_engines_master_ended_ran_from_its_start_to_its_end() {
    let log = include_str!("data/grid-engine.log").replace(":0:0:2400:", ":37:0:0.000:");
    assert_eq!(bills(log)[1], "1 tides 4 0 2400 TIMEOUT");
}

#[test]
fn grid_engines_json_lines_are_read_alone_and_after_older_lines() {
    let line = |more: &str| {
        format!(
            r#"{{"job_number":3,"start_time":1748772000000000,"end_time":1748773805000000,"owner":"ada","account":"sge",{more}"project":"optics","slots":4,"failed":0,"exit_status":0,"usage":{{"rusage":{{"ru_wallclock":1800}}}}}}"#
        ) + "\n"
    };
    let log = [line(""), line(r#""task_number":2,"#), line(r#""pe_taskid":"1.n2","#), line("")[..40].into()]
        .concat();
    let read = bills(&log);
    assert_eq!(read[..3], ["3 optics 4 0 1800 COMPLETED", "3.2 optics 4 0 1800 COMPLETED", "Step"]);
    assert!(read[3].contains("its JSON cannot be read"));
    assert_eq!(bills(format!("{}{log}", include_str!("data/grid-engine.log")))[5..], read);
}

/// A PBS job of ten hours from its start to its end.
fn pbs(more: &str) -> String {
    format!("06/01/2025 20:00:00;E;5;user=ada start=1748772000 end=1748808000 {more}\n")
}

#[test]
fn cpu_time_that_cannot_fit_shows_that_pbs_has_reset_the_walltime() {
    for (walltime, cpu_hours, seconds) in
        [(0, 79, 36_000), (2, 79, 36_000), (0, 500, 36_000), (2, 15, 7_200), (2, 500, 7_200), (0, 0, 0)]
    {
        let used = format!("resources_used.walltime={walltime}:00:00 resources_used.cput={cpu_hours}:00:00");
        assert_eq!(
            bills(pbs(&format!("exec_host=n/0*8 {used}"))),
            [format!("5 - 8 0 {seconds} -")],
            "{used}"
        );
    }
}

#[test]
fn a_cray_job_is_charged_its_width_and_not_its_launching_node() {
    let cray = "exec_host=nid7/24 Resource_List.ncpus=1 resources_used.walltime=60 Resource_List.mppwidth=64";
    assert_eq!(bills(pbs(cray)), ["5 - 64 0 60 -"]);
    let threaded = pbs(&format!("{cray} Resource_List.mppdepth=4 Resource_List.mppnppn=6"));
    let run = runs(read(threaded).unwrap()).remove(0).run;
    assert_eq!((run.cores, run.nodes), (256, Some(11)));
}

#[test]
fn lsf_does_not_charge_suspension() {
    let head = include_str!("data/lsb.acct").lines().nth(3).unwrap().strip_suffix(r#" "" """#).unwrap();
    let fixed = r#""" "" "" "" 0 "" 0 "" -1 "/ada" "" "" "" -1 "" "" 5136"#;
    for (rest, seconds) in [
        (
            r#""" 1714567800 "" "" 1 1032 "0" 0 -1 0 1024 "select[type == any] " "" -1 "" -1 0 "" 0 0 "" 450 "/ada" 0"#,
            450,
        ),
        (
            r#""" 1714567800 "" "" 0 2 n1 9 0 5 1 0 n2 9 0 5 1 0 7200 0 64 "span[ptile=16] " "" -1 "" -1 0 "" 0 0 "" 451 "" 0"#,
            451,
        ),
        (r#" "" 0 0 -1 64 2048 "select[type == local] " "" -1 "" -1 0 "" "" 452 "/ada" 0 1 "n1""#, 452),
        (r#""" 1714567800 "" "" 0 0"#, 600),
    ] {
        assert_eq!(bills(format!("{head} {fixed} {rest}\n")), [format!("2[7] - 32 0 {seconds} FAILED")]);
    }
}

/// Each row is an id, a start and cores.
fn table(rows: &[[&str; 3]]) -> Vec<String> {
    let rows = rows.iter().map(|[id, start, cores]| format!("{id};ada;{start};3600;{cores}\n"));
    bills(format!("job_id;user;start;elapsed_seconds;cores\n{}", rows.collect::<String>()))
}

#[test]
fn a_count_that_may_be_thousands_is_not_guessed() {
    let bill = |cores| table(&[["1", "2024-05-01 09:00", cores]]).remove(0);
    for cores in ["2.000", "2,000"] {
        assert!(bill(cores).contains("could be 2000 or a decimal"), "{}", bill(cores));
    }
    for (cores, count) in
        [("2.0", 2), ("2,00", 2), ("2\u{a0}000", 2_000), ("1.024.000", 1_024_000), ("2000.000", 2_000)]
    {
        assert_eq!(bill(cores), format!("1 - {count} 0 3600 -"));
    }
    assert!(bill("2.5").contains("not a whole number"));
}

#[test]
fn steps_in_a_table_are_left_out_and_other_ids_with_a_dot_are_jobs() {
    let ids =
        ["102.0", "101", "101.batch", "101.0", "101.extern", "102", "103.1", "103.2", "104.head", "105.0"];
    let mut jobs = table(&ids.map(|id| [id, "2024-05-01 09:00", "4"]));
    jobs.retain(|bill| bill != "Step");
    jobs.sort();
    assert_eq!(
        jobs,
        ["101", "102", "103.1", "103.2", "104.head", "105"].map(|id| format!("{id} - 4 0 3600 -"))
    );
}

#[test]
fn a_data_frame_with_slurms_headings_keeps_its_jobs() {
    let rows =
        ["9.0", "10", "10.0"].map(|id| format!("{id},ada,2024-05-01 09:00,2024-05-01 10:00,8.0\n")).concat();
    let jobs = runs(read(format!("JobID,User,Start,End,NCPUS\n{rows}")).unwrap());
    assert_eq!(jobs.iter().map(|job| job.run.job_id.as_str()).collect::<Vec<_>>(), ["10", "9"]);
}

#[test]
fn a_job_whose_id_became_a_decimal_is_not_left_out_as_a_step() {
    let json = r#"{"jobs": [{"job_id": 9.0, "user": "ada", "time": {"start": 1714554000, "end": 1714557600},
        "tres": {"allocated": [{"type": "cpu", "count": 8}]}}]}"#;
    let delimited = "JobID|User|Start|End|NCPUS\n9.0|ada|2024-05-01T09:00:00|2024-05-01T10:00:00|8\n";
    for log in [json, delimited] {
        let content = read(log).unwrap().remove(0).content;
        assert!(
            matches!(&content, bursar_joblog::Content::Bad(cause) if cause.to_string().contains("if it is a job, write 9")),
            "{content:?}"
        );
    }
}

#[test]
fn a_row_of_totals_is_not_a_job_that_is_still_running() {
    let rows =
        read("job_id,user,start,end,cores\n1,ada,2024-05-01 09:00,2024-05-01 10:00,8\nTotal,,,,8\n").unwrap();
    assert!(
        matches!(&rows[1].content, bursar_joblog::Content::Bad(cause) if cause.to_string().contains("if it is a total"))
    );
}

#[test]
fn times_are_read_as_spreadsheets_show_them() {
    let start = |text: &str| {
        let log = format!("job_id,user,start,elapsed,cores\n1,ada,{text},9:00:00,4\n");
        let run = runs(read(log).unwrap()).remove(0).run;
        (run.started_at.unix(), run.ended_at.seconds_since(run.started_at))
    };
    for text in [
        "2024-05-01 9:00:00",
        "2024/5/1 9:00",
        "2024-05-01 9:00:00 am",
        "2024-05-01 1:00:00Z",
        "1714568400.0",
    ] {
        let hours_earlier = if text.ends_with('Z') { 12 } else { 0 };
        assert_eq!(start(text), (1_714_568_400 - hours_earlier * 3600, 32_400), "{text}");
    }
    assert_eq!(start("2024-05-01 09:00:00 PM").0, 1_714_568_400 + 12 * 3600);
    assert_eq!(start("2024-05-01 12:00 AM").0, 1_714_568_400 - 9 * 3600);
    assert!(table(&[["1", "5/1/2024 9:00", "4"]])[0].contains("is not a time"));
}
