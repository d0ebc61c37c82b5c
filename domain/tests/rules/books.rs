use bursar_domain::books::{Books, Charge, Entry, EntryKind, Place, Pot, difference, net_change};
use bursar_domain::{AccountId, Amount, Currency, Instant, Month, parse_day};
use jiff::ToSpan;
use proptest::prelude::*;

use crate::{at, grant, new_york, seeded, su};

pub fn charge(day: &str, units: i32) -> Charge {
    Charge { account: AccountId(1), currency: Currency::su(), at: at(day), amount: su(units) }
}

fn replay(pots: &[Pot], charges: &[Charge]) -> Vec<Entry> {
    Books::open(Instant::EARLIEST, pots.to_vec()).replay(charges, Instant::LATEST).unwrap()
}

/// Compares all but the grants, each as "day kind from>to units".
#[track_caller]
fn check(pots: &[Pot], charges: &[Charge], expected: &[&str]) {
    let name = |place: Place| place.allocation().map_or(format!("{place:?}"), |id| id.0.to_string());
    let line = |entry: &Entry| {
        let day = new_york().day_of(entry.effective_at).strftime("%m-%d");
        format!("{day} {} {}>{} {}", entry.kind, name(entry.from), name(entry.to), entry.amount.plain())
    };
    let entries = replay(pots, charges);
    let lines: Vec<String> =
        entries.iter().filter(|entry| entry.kind != EntryKind::Grant).map(line).collect();
    assert_eq!(lines, expected);
}

#[test]
fn what_is_left_lapses_and_runs_outside_the_period_are_unfunded() {
    check(
        &[grant(1, 100, "2024-02-01", "2024-02-29")],
        &[
            charge("2024-01-31", 7),
            charge("2024-02-01", 10),
            charge("2024-02-29", 20),
            charge("2024-03-01", 9),
        ],
        &["02-01 charge 1>Consumed 10.00", "02-29 charge 1>Consumed 20.00", "03-01 lapse 1>Lapsed 70.00"],
    );
}

#[test]
fn the_earliest_end_pays_first_and_the_last_takes_the_overrun() {
    check(
        &[grant(1, 50, "2024-01-01", "2024-06-30"), grant(2, 30, "2024-01-01", "2024-03-31")],
        &[charge("2024-01-10", 100)],
        &[
            "01-10 charge 2>Consumed 30.00",
            "01-10 charge 1>Consumed 70.00",
            "07-01 write_off WrittenOff>1 20.00",
        ],
    );
}

#[test]
fn a_debt_is_paid_by_a_grant_beside_it_but_not_by_the_next() {
    check(
        &[
            grant(1, 10, "2024-01-01", "2024-03-31"),
            grant(2, 25, "2024-03-01", "2024-04-30"),
            grant(3, 99, "2024-04-01", "2024-05-31"),
        ],
        &[charge("2024-01-10", 50)],
        &[
            "01-10 charge 1>Consumed 50.00",
            "04-01 cover 2>1 25.00",
            "04-01 write_off WrittenOff>1 15.00",
            "06-01 lapse 3>Lapsed 99.00",
        ],
    );
}

#[test]
fn a_cancelled_grant_pays_for_nothing() {
    check(&[grant(1, 0, "2024-01-01", "2024-03-31")], &[charge("2024-01-10", 5)], &[]);
}

#[test]
fn whole_months_get_equal_shares() {
    let share =
        |pot: &Pot, day| pot.allocation.share_of_month(Month::of(parse_day(day).unwrap()), &new_york());
    let quarter = grant(1, 616_704, "2010-07-01", "2010-09-30");
    assert_eq!(
        ["2010-07-01", "2010-09-01", "2010-10-01"].map(|day| share(&quarter, day).unwrap()),
        [205_568, 205_568, 0].map(su)
    );
    let from_mid_april = grant(1, 300, "2024-04-16", "2024-05-31");
    assert_eq!(
        ["2024-04-01", "2024-05-01"].map(|day| share(&from_mid_april, day).unwrap()),
        [100, 200].map(su)
    );
}

fn day(number: i64) -> String {
    (parse_day("2024-01-01").unwrap() + number.days()).to_string()
}

fn histories() -> impl Strategy<Value = (Vec<Pot>, Vec<Charge>)> {
    let grants = prop::collection::vec((0..500, 0..330_i64, 0..120_i64), 1..6).prop_map(|grants| {
        (1..)
            .zip(grants)
            .map(|(id, (units, from, days))| grant(id, units, &day(from), &day(from + days)))
            .collect()
    });
    (
        grants,
        prop::collection::vec(
            (0..400_i64, 0..200).prop_map(|(number, units)| charge(&day(number), units)),
            0..30,
        ),
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_allocation_ends_empty_and_every_funded_run_is_paid((pots, charges) in histories()) {
        let entries = replay(&pots, &charges);
        prop_assert!(net_change(&entries).unwrap().values().all(|sum| *sum == Amount::ZERO));
        let consumed = entries.iter().filter(|entry| entry.to == Place::Consumed).map(|entry| entry.amount);
        let funded = charges.iter().filter(|charge| pots.iter().any(|pot| pot.allocation.in_force(charge.at)));
        prop_assert_eq!(Amount::sum(consumed), Amount::sum(funded.map(|charge| charge.amount)));
    }

    #[test]
    fn order_and_pauses_change_nothing((mut pots, mut charges) in histories(), pause in 0..400_i64) {
        let at_once = replay(&pots, &charges);
        pots.reverse();
        charges.reverse();
        let mut books = Books::open(Instant::EARLIEST, pots);
        let untils = [at(&day(pause)), at(&day(pause)), Instant::EARLIEST, Instant::LATEST];
        let in_steps = untils.map(|until| books.replay(&charges, until).unwrap()).concat();
        prop_assert_eq!(difference(&at_once, &in_steps), Ok(vec![]));
    }

    #[test]
    fn the_months_of_a_grant_add_up_to_it((pots, _) in histories()) {
        let (allocation, calendar) = (&pots[0].allocation, new_york());
        let shares = calendar.months(allocation.period).map(|month| allocation.share_of_month(month, &calendar).unwrap());
        prop_assert_eq!(Amount::sum(shares), Ok(allocation.amount));
    }
}
