use bursar_domain::admission::waiting::{count_tasks, tasks_of};
use bursar_domain::forecast::{Forecast, Outlook, Pending, Record};
use bursar_domain::{Instant, Share};
use proptest::prelude::*;

use crate::pace::standing;
use crate::{at, seeded, su};

/// The days are the first of a hundred, with 1,000 SU.
fn forecast(days: &[i32], pending: Pending) -> Forecast {
    let day =
        |index: usize| at("2025-04-01").plus_seconds(bursar_domain::signed(index) * Instant::DAY_SECONDS);
    let recent = Vec::from_iter(days.iter().enumerate().map(|(index, spent)| (day(index), su(*spent))));
    Forecast::of(&standing(days.iter().sum(), &crate::new_york().iso(day(days.len()))), &recent, pending)
}

#[test]
fn steady_spending_is_carried_forward() {
    let fast = forecast(&[20; 30], Pending::default());
    let [earliest, likely, latest] = fast.range.map(Option::unwrap);
    // What is left, 400 SU, lasts for 20 days.
    assert!(likely.seconds_since(at("2025-05-21")).abs() < 2 * Instant::DAY_SECONDS, "{fast:?}");
    assert!(
        earliest > at("2025-05-17") && latest < at("2025-05-27") && fast.chance > Share::from_percent(95),
        "{fast:?}"
    );
    let slow = forecast(&[5; 30], Pending::default());
    assert!(
        matches!(slow.outlook, Outlook::Lasts { left_over } if (su(490)..su(520)).contains(&left_over)),
        "{slow:?}"
    );
    assert_eq!((slow.range, slow.is_imminent), ([None; 3], false));
    assert!(forecast(&[22; 30], Pending::default()).is_imminent);
    let outlook = |days: &[i32]| forecast(days, Pending::default()).outlook;
    assert_eq!([outlook(&[0; 30]), outlook(&[1200])], [Outlook::Idle, Outlook::UsedUp]);
}

#[test]
fn one_burst_is_less_sure_than_the_same_spent_steadily_and_a_queue_adds_to_it() {
    let mut burst = [0; 30];
    burst[15] = 450;
    let [bursty, steady] = [burst, [15; 30]].map(|days| forecast(&days, Pending::default()));
    assert!(bursty.chance < Share::from_percent(60) && steady.chance > Share::from_percent(90));
    let queued = forecast(&burst, Pending { running: su(0), waiting: su(2000) });
    assert!(queued.chance > bursty.chance && queued.is_imminent && !bursty.is_imminent);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_range_and_the_band_agree_with_the_chance(
        days in prop::collection::vec(prop_oneof![Just(0), 0..40, 0..400], 1..99),
        (running, waiting) in (0..300, prop_oneof![Just(0), 0..5000]),
    ) {
        let own = forecast(&days, Pending { running: su(running), waiting: su(waiting) });
        let reached = Vec::from_iter(own.range.into_iter().flatten());
        prop_assert!(reached.is_sorted() && reached.iter().all(|day| *day < at("2025-07-10")));
        prop_assert_eq!(own.range.map(|day| day.is_some()), [10, 50, 90].map(|percent| own.chance >= Share::from_percent(percent)));
        let [sooner, later] = ["2025-07-09", "2025-07-10"].map(|day| own.spending_until(at(day)));
        prop_assert!(later.iter().rev().is_sorted() && sooner.iter().zip(later).all(|(one, other)| *one <= other));
    }
}

#[test]
fn a_record_counts_a_range_with_no_last_day_as_held_if_the_funds_last() {
    let mut record = Record::default();
    record.add(0.9, [Some(3), Some(5), Some(8)], Some(8));
    record.add(0.9, [Some(3), Some(5), Some(8)], None);
    record.add(0.6, [Some(3), Some(5), None], None);
    record.add(0.2, [Some(3), None, None], Some(1));
    assert_eq!((record.all.ran_out, record.all.named_a_day, record.all.range_held), (2, 3, 2));
    assert_eq!(record.fifths.map(|own| own.forecasts), [0, 1, 0, 1, 2]);
    assert_eq!(format!("{:.2}", record.all.skill().unwrap()), "-0.82");
}

#[test]
fn the_tasks_of_an_array_are_counted() {
    assert_eq!(
        ["0-99", "1-99:2,200%10", "1,3,5", "9-1", "1-9:0", "", "1-4294967295"].map(count_tasks),
        [100, 51, 3, 1, 1, 1, 4_000_001]
    );
    assert_eq!(["4711", "4711_7", "4711_[5-100%2]", "4711_[1-3,7,9..."].map(tasks_of), [1, 1, 96, 5]);
}
