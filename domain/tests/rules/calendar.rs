use bursar_domain::{Calendar, Quarter, parse_day};

use crate::{at, new_york};

#[test]
fn a_day_is_as_long_as_the_clocks_make_it() {
    let hours = |day| new_york().days(parse_day(day).unwrap(), parse_day(day).unwrap()).seconds() / 3600;
    assert_eq!([hours("2024-03-10"), hours("2024-02-29"), hours("2024-11-03")], [23, 24, 25]);
}

#[test]
fn quarters_are_cut_in_the_centres_zone() {
    assert_eq!(new_york().quarter_of(at("2024-04-01T02:00:00Z")).to_string(), "2024-Q1");
    assert_eq!(new_york().quarter_of(at("2024-04-01T00:00:00")).to_string(), "2024-Q2");
    let quarter: Quarter = "2024q4".parse().unwrap();
    assert_eq!(quarter.next().to_string(), "2025-Q1");
    assert_eq!(quarter.label(), "October to December 2024");
}

#[test]
fn the_repeated_hour_has_two_readings() {
    let readings = |text| new_york().readings(text).unwrap();
    assert_eq!(readings("2024-11-03T01:30:00"), [at("2024-11-03T05:30:00Z"), at("2024-11-03T06:30:00Z")]);
    assert_eq!(readings("2024-11-03T01:30:00-05:00"), [at("2024-11-03T06:30:00Z"); 2]);
    assert_eq!(readings("2024-11-03T01:30-05"), [at("2024-11-03T06:30:00Z"); 2]);
}

#[test]
fn refuses_what_is_no_date() {
    for text in ["2024-Q5", "24-Q1", "Q1", ""] {
        assert!(text.parse::<Quarter>().is_err(), "{text}");
    }
    for text in ["2023-02-29", "01/02/2024", "24-01-02", "9999-01-01", "2024-01-01T12:00"] {
        assert!(parse_day(text).is_err(), "{text}");
    }
    assert!(new_york().parse_instant("9999-01-01T00:00:00").is_err());
    assert!(Calendar::in_zone("Mars/Olympus").is_err());
}
