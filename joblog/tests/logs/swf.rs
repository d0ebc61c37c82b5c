use crate::{outline, read, runs};

const LOG: &str = "\
; Version: 2.2
; UnixStartTime: 1000000000
; Queue: 2 long
1 100 20 300 4 -1 -1 4 600 -1 1 12 7 -1 2 -1 -1 -1
2 200 -1 50 1 12.5 -1 1 -1 -1 5 3 -1 -1 -1 -1 -1 -1
3 300 10 -1 4 -1 -1 4 600 -1 5 12 7 -1 2 -1 -1 -1
4 400 10 0 -1 -1 -1 4 600 -1 5 12 7 -1 2 -1 -1 -1
";

#[test]
fn times_count_from_the_start_time_and_numbers_become_names() {
    let runs = runs(read(LOG).unwrap());
    let facts: Vec<_> = (runs.iter())
        .map(|each| {
            (each.user.as_str(), each.account.as_ref().map(|name| name.as_str()), each.run.started_at.unix())
        })
        .collect();
    assert_eq!(facts, [("user12", Some("group7"), 1_000_000_120), ("user3", None, 1_000_000_200)]);
    assert_eq!((runs[0].run.queue.as_deref(), runs[0].run.time_limit_seconds), (Some("long"), Some(600)));
}

#[test]
fn a_bad_row_is_set_aside_with_its_line() {
    let log = format!(
        "{LOG}5 500 0\n6 x 0 1 1 -1 -1 1 1 -1 1 1 1 -1 -1 -1 -1 -1\n7 9223372036854775807 9 1 1 -1 -1 1 1 -1 1 1 1 -1 -1 -1 -1 -1"
    );
    assert_eq!(
        outline(read(log).unwrap())[2..],
        [
            "6: NeverStarted",
            "7: NeverStarted",
            "8: it has 3 fields where the format has 18",
            "9: the submit time \"x\" is neither a whole number nor -1",
            "10: the time is not between the years 1970 and 2199",
        ]
    );
}
