use bursar_domain::Run;

use crate::{at, new_york};

fn run(job_id: &str, raw_job_id: Option<&str>, submitted: Option<&str>, started: &str) -> Run {
    Run {
        raw_job_id: raw_job_id.map(Into::into),
        submitted_at: submitted.map(at),
        is_elapsed_inferred: false,
        ..Run::bare(job_id.into(), at(started), at(started).plus_seconds(1800), 8)
    }
}

#[test]
fn a_run_is_known_by_an_id_and_a_time() {
    let known =
        Run { attempt: Some(1), ..run("31_1", Some("35"), Some("2024-11-03T05:30:00Z"), "2024-11-03T12:00") };
    for (other, is_same) in [
        (Run { attempt: Some(2), ..known.clone() }, false),
        (run("35", None, Some("2024-11-03T05:30:00Z"), "2024-11-03T12:05"), true),
        (run("31_1", None, None, "2024-11-03T12:00"), true),
        (run("31_1", None, Some("2024-11-03T06:30:00Z"), "2024-11-03T12:00"), true),
        (run("31_1", None, Some("2024-11-03T11:00"), "2024-11-03T12:00"), false),
        (run("31_1", None, None, "2024-11-04T12:00"), false),
        (run("31", None, Some("2024-11-03T05:30:00Z"), "2024-11-03T12:00"), false),
    ] {
        assert_eq!(other.identity().is_same_as(known.identity(), &new_york()), is_same, "{other:?}");
        assert_eq!(known.identity().is_same_as(other.identity(), &new_york()), is_same, "{other:?}");
    }
}

#[test]
fn the_later_end_wins_then_the_larger_usage() {
    let known = run("1", None, None, "2024-05-01T12:00");
    let supersedes = |other: Run| other.supersedes(&known, &new_york());
    assert!(supersedes(Run { ended_at: known.ended_at.plus_seconds(1), cores: 1, ..known.clone() }));
    assert!(supersedes(Run { cores: 9, ..known.clone() }));
    assert!(!supersedes(Run { ended_at: known.ended_at.plus_seconds(-1), cores: 99, ..known.clone() }));
    assert!(!supersedes(Run { elapsed_seconds: 9_000, is_elapsed_inferred: true, ..known.clone() }));
    assert!(!supersedes(known.clone()));
}

#[test]
fn the_impossible_is_refused() {
    let usual = run("1", None, None, "2024-05-01T12:00");
    assert_eq!(usual.check(), Ok(()));
    for impossible in [
        Run { ended_at: at("2024-05-01T11:59"), ..usual.clone() },
        Run { elapsed_seconds: -1, ..usual.clone() },
        Run { elapsed_seconds: 36_000, ..usual.clone() },
        Run { cores: i64::MAX, ..usual.clone() },
        Run { cores: 40_000_000, elapsed_seconds: 100_000_000, ended_at: at("2028-01-01"), ..usual.clone() },
    ] {
        assert!(impossible.check().is_err(), "{impossible:?}");
    }
}
