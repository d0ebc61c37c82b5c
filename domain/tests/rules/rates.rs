use bursar_domain::rates::{Card, Job, Rates, Tariff, Untyped};
use bursar_domain::{Amount, Currency, GpuCounts, Instant, parse_clock_time};
use proptest::prelude::*;
use serde_json::json;

use crate::{at, new_york, seeded};

fn card(rates: serde_json::Value) -> Card {
    Card {
        currency: Currency::su(),
        from: Instant::EARLIEST,
        rates: serde_json::from_value::<Rates>(rates).unwrap(),
    }
}

fn job(start: &str, seconds: i64) -> Job<'static> {
    Job {
        started_at: at(start),
        seconds,
        cores: 10,
        gpus: 2,
        gpu_types: GpuCounts::NONE,
        untyped: Untyped::General,
        nodes: Some(2),
        memory_mib: Some(1536),
        billing: Some(36.into()),
        queue: Some("Batch"),
        qos: Some("normal"),
        is_high_priority: false,
    }
}

fn price(card: &Card, job: &Job<'_>) -> Amount {
    card.quote(job, &new_york()).unwrap().amount
}

fn nights_and_weekends() -> Card {
    card(
        json!({"core_hour": 1, "factors": [{"days": ["sat", "Sunday"], "times": 0.5}, {"hours": "20:00-06:00", "times": 0.75}]}),
    )
}

#[test]
fn each_resource_and_each_matching_factor_counts() {
    for (rates, expected) in [
        (json!({"core_hour": 1, "gpu_hour": 20, "gib_hour": 0.5, "node_hour": 3}), "56.75"),
        (json!({"billing_hour": 1}), "36.00"),
        (
            json!({"core_hour": 1, "factors": [{"queue": "batch", "times": 2}, {"min_cores": 10, "times": 0.9}]}),
            "18.00",
        ),
        (
            json!({"core_hour": 1, "factors": [{"queue": "batch", "qos": "urgent", "times": 2}, {"min_cores": 11, "times": 9}]}),
            "10.00",
        ),
        (
            json!({"core_hour": 1, "factors": [{"priority": "high", "times": 3}, {"priority": "normal", "times": 0.1}]}),
            "1.00",
        ),
    ] {
        assert_eq!(price(&card(rates.clone()), &job("2024-03-05T12:00", 3600)).plain(), expected, "{rates}");
    }
}

#[test]
fn factors_on_time_apply_to_the_seconds_inside_them_by_the_wall_clock() {
    for (start, hours, expected) in [
        ("2024-03-05T19:00", 2, "17.50"),
        ("2024-03-01T23:00", 2, "11.25"),
        // The night is five hours long when the clocks go forward, and seven when they go back.
        ("2024-03-10T00:00", 6, "23.75"),
        ("2024-11-03T00:00", 8, "31.25"),
    ] {
        assert_eq!(price(&nights_and_weekends(), &job(start, hours * 3600)).plain(), expected, "{start}");
    }
}

#[test]
fn a_price_is_rounded_once_and_half_up_and_never_wraps() {
    let one_core_second = Job { cores: 1, ..job("2024-03-05T12:00", 1) };
    assert_eq!(
        [0.0004, 0.0005].map(|rate| price(&card(json!({"core_hour": rate})), &one_core_second).steps()),
        [0, 1]
    );
    let dear = card(json!({"core_hour": 1_000_000, "factors": vec![json!({"times": 1_000_000}); 9]}));
    assert!(dear.quote(&one_core_second, &new_york()).unwrap_err().0.contains("limit"));
}

#[test]
fn a_run_is_priced_by_the_cards_in_force_at_its_start() {
    let from_july = Card { from: at("2024-07-01"), ..card(json!({"core_hour": 1.5})) };
    let dollars =
        Card { currency: "USD".parse().unwrap(), from: at("2024-01-01"), ..card(json!({"core_hour": 0.02})) };
    let tariff = Tariff::new(vec![dollars, from_july]);
    let prices = |start| {
        tariff
            .quotes(&job(start, 7200), &new_york())
            .unwrap()
            .iter()
            .map(|quote| quote.amount.plain())
            .collect::<Vec<_>>()
    };
    assert_eq!(prices("2023-12-31T23:00"), ["20.00"]);
    assert_eq!(prices("2024-06-30T23:00"), ["20.00", "0.40"]);
    assert_eq!(prices("2024-07-01T00:00"), ["30.00", "0.40"]);
}

#[test]
fn time_limits_are_read_with_units_and_as_slurm_reads_them() {
    for (seconds, spellings) in [
        (5_400, "90m|90|1.5h|1:30:00|90:00|1h30m|1 hour 30 minutes|1.5 HRS|0-1:30"),
        (90, "1:30|90s|1.5min"),
        (129_600, "1.5d|36h|36:00:00|1-12|1-12:00|1-12:00:00|1 day 12 hours"),
    ] {
        spellings.split('|').for_each(|text| assert_eq!(parse_clock_time(text), Ok(seconds), "{text}"));
        assert_eq!(parse_clock_time(&bursar_domain::duration_in_words(seconds)), Ok(seconds));
    }
    for text in
        ["", "h", "1.5", "1,5h", "0h", "-1h", "1:60", "1:2:3:4", "1h30", "2 months", "5ms", "9999d", "1e9h"]
    {
        assert!(parse_clock_time(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_run_cut_in_two_costs_the_same(start in 0..400 * 86_400_i64, first in 0..300_000_i64, second in 0..300_000_i64) {
        let begun = job("2024-01-01", 0);
        let part = |offset, seconds| price(&nights_and_weekends(), &Job { started_at: begun.started_at.plus_seconds(offset), seconds, ..begun });
        prop_assert_eq!(part(start, first).plus(part(start + first, second)), Ok(part(start, first + second)));
    }
}

#[test]
fn a_factor_reads_back_as_it_is_typed() {
    let factor: bursar_domain::rates::Factor =
        " times = 0.5 ; days=sat,sun; hours=20:00-06:00".parse().unwrap();
    let from_file = json!({"times": "0.5", "days": ["sat", "sun"], "hours": "20:00-06:00"});
    assert_eq!(factor, serde_json::from_value(from_file).unwrap());
    assert_eq!(factor.as_typed().parse(), Ok(factor));
    for wrong in ["days=sat", "times=half", "times=1; colour=red", "times=1; days=someday"] {
        assert!(wrong.parse::<bursar_domain::rates::Factor>().is_err(), "{wrong}");
    }
}
