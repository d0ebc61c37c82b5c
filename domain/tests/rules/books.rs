use bursar_domain::books::{
    AtEnd, Books, Charge, Contribution, Dated, Entry, EntryKind, Funding, Hold, Kind, Pair, Place, Pot,
    Terms, difference, net_change,
};
use bursar_domain::{
    AccountId, AllocationId, Amount, ClusterId, Currency, Instant, Month, Policy, parse_day,
};
use jiff::ToSpan;
use proptest::prelude::*;

use crate::{at, grant, new_york, seeded, su};

fn charge(day: &str, units: i32) -> Charge {
    Charge { account: AccountId(1), currency: Currency::su(), cluster: None, at: at(day), amount: su(units) }
}

fn plain() -> Funding {
    Funding {
        policy: Policy::default(),
        terms: [].into(),
        movements: Vec::new(),
        holds: [].into(),
        close_until: Instant::LATEST,
    }
}

fn with_terms(terms: Terms) -> Funding {
    Funding { terms: [(AccountId(1), terms)].into(), ..plain() }
}

fn dated(time: &str, units: i32) -> Vec<Dated> {
    vec![Dated { currency: Currency::su(), at: at(time), amount: su(units) }]
}

fn on_account(account: i64, mut pot: Pot) -> Pot {
    pot.allocation.account = AccountId(account);
    pot
}

fn part(parent: &Pot, at_end: AtEnd, mut pot: Pot) -> Pot {
    pot.allocation.kind =
        Kind::Part { parent: parent.allocation.id, leaves_at: parent.allocation.period.start, at_end };
    pot
}

fn replay(funding: &Funding, pots: &[Pot], charges: &[Charge]) -> Vec<Entry> {
    Books::open(&new_york(), Instant::EARLIEST, pots.to_vec(), [])
        .replay(funding, charges, Instant::LATEST)
        .unwrap()
}

#[track_caller]
fn check(pots: &[Pot], charges: &[Charge], expected: &[&str]) {
    check_with(&plain(), pots, charges, expected);
}

/// Compares all but the grants, each as "day kind from>to units".
#[track_caller]
fn check_with(funding: &Funding, pots: &[Pot], charges: &[Charge], expected: &[&str]) {
    let name = |place: Place| place.allocation().map_or(format!("{place:?}"), |id| id.0.to_string());
    let line = |entry: &Entry| {
        let day = new_york().day_of(entry.effective_at).strftime("%m-%d");
        format!("{day} {} {}>{} {}", entry.kind, name(entry.from), name(entry.to), entry.amount.plain())
    };
    let entries = replay(funding, pots, charges);
    let lines: Vec<String> = entries
        .iter()
        .filter(|entry| !matches!(entry.kind, EntryKind::Grant | EntryKind::Part))
        .map(line)
        .collect();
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
fn debt_within_the_credit_limit_is_carried_and_more_only_if_the_centre_chooses() {
    let pots = [grant(1, 10, "2024-01-01", "2024-01-31"), grant(2, 99, "2024-03-01", "2024-03-31")];
    let (credit, charges) =
        (Terms { credit_limits: dated("2024-01-01", 15), ..Terms::default() }, [charge("2024-01-10", 50)]);
    let spent = "01-10 charge 1>Consumed 50.00";
    check_with(
        &with_terms(credit),
        &pots,
        &charges,
        &[spent, "02-01 write_off WrittenOff>1 25.00", "02-01 carry 2>1 15.00", "04-01 lapse 2>Lapsed 84.00"],
    );
    let carrying = Funding { policy: Policy { carry_debt: true, ..Policy::default() }, ..plain() };
    check_with(&carrying, &pots, &charges, &[spent, "02-01 carry 2>1 40.00", "04-01 lapse 2>Lapsed 59.00"]);
}

#[test]
fn parts_close_deepest_first_and_each_in_its_own_way() {
    let top = on_account(9, grant(9, 1000, "2024-01-01", "2024-06-30"));
    let middle = part(&top, AtEnd::Return, on_account(8, grant(8, 400, "2024-01-01", "2024-06-30")));
    let leaves = [
        part(&middle, AtEnd::RollOver, grant(1, 50, "2024-01-01", "2024-01-31")),
        part(&middle, AtEnd::Lapse, grant(2, 60, "2024-02-01", "2024-02-29")),
        part(&middle, AtEnd::Return, grant(3, 70, "2024-03-01", "2024-03-31")),
        part(&middle, AtEnd::RollOver, grant(4, 80, "2024-06-01", "2024-06-30")),
    ];
    check(
        &[&[top, middle][..], &leaves].concat(),
        &[charge("2024-03-05", 75)],
        &[
            "02-01 roll_over 1>2 50.00",
            "03-01 lapse 2>Lapsed 110.00",
            "03-05 charge 3>Consumed 75.00",
            "04-01 overrun 8>3 5.00",
            "07-01 return 4>8 80.00",
            "07-01 return 8>9 215.00",
            "07-01 lapse 9>Lapsed 815.00",
        ],
    );
}

#[test]
fn a_part_pays_a_debt_beside_it_before_it_returns() {
    let budget = on_account(9, grant(9, 500, "2024-01-01", "2024-12-31"));
    check(
        &[
            grant(1, 100, "2024-01-01", "2024-06-30"),
            part(&budget, AtEnd::Return, grant(2, 500, "2024-03-01", "2024-06-30")),
            budget,
        ],
        &[charge("2024-02-10", 300)],
        &[
            "02-10 charge 1>Consumed 300.00",
            "07-01 cover 2>1 200.00",
            "07-01 return 2>9 300.00",
            "01-01 lapse 9>Lapsed 300.00",
        ],
    );
}

#[test]
fn an_open_hold_counts_as_spent_at_a_boundary() {
    let hold =
        Hold { cluster: ClusterId(1), currency: Currency::su(), day: at("2024-01-31"), amount: su(30) };
    let funding = Funding { holds: [(AccountId(1), vec![hold])].into(), ..plain() };
    let pots = [grant(1, 100, "2024-01-01", "2024-01-31"), grant(2, 40, "2024-02-01", "2024-02-29")];
    check_with(&funding, &pots, &[], &["02-01 lapse 1>Lapsed 70.00", "03-01 lapse 2>Lapsed 40.00"]);
}

#[test]
fn an_allocation_pays_only_on_its_clusters() {
    let mut limited = grant(1, 100, "2024-01-01", "2024-01-31");
    limited.allocation.clusters = vec![ClusterId(2)];
    let on = |cluster, day, units| Charge { cluster: Some(ClusterId(cluster)), ..charge(day, units) };
    check_with(
        &Funding { close_until: at("2024-01-20"), ..plain() },
        &[limited, grant(2, 100, "2024-01-01", "2024-02-29")],
        &[on(1, "2024-01-05T09:00", 5), on(2, "2024-01-05T10:00", 7)],
        &["01-05 charge 2>Consumed 5.00", "01-05 charge 1>Consumed 7.00"],
    );
}

#[test]
fn an_opening_balance_replaces_what_is_in_force() {
    let funding = with_terms(Terms { openings: dated("2024-01-15T14:00", 35), ..Terms::default() });
    check_with(
        &funding,
        &[grant(1, 100, "2024-01-01", "2024-01-31")],
        &[],
        &["01-15 opening 1>Source 65.00", "02-01 lapse 1>Lapsed 35.00"],
    );
}

#[test]
fn equipment_earns_by_the_day() {
    let contribution = |cores, from, through: Option<&str>| Contribution {
        hardware: bursar_domain::books::Hardware { cores, ..Default::default() },
        period: new_york()
            .range(Some(parse_day(from).unwrap()), through.map(|day| parse_day(day).unwrap()))
            .unwrap(),
    };
    let contributions =
        vec![contribution(352, "2010-07-01", None), contribution(91, "2011-06-16", Some("2011-06-30"))];
    let (pair, usual) = (Pair { normal: AccountId(1), high: AccountId(2), contributions }, Policy::default());
    let allotment =
        |quarter: &str, policy| pair.allotment(quarter.parse().unwrap(), &new_york(), &policy).unwrap();
    assert_eq!(
        ["2010-Q2", "2010-Q3", "2011-Q2", "2011-Q3"].map(|quarter| allotment(quarter, usual)),
        [0, 616_704, 616_704 + 26_280, 616_704].map(su)
    );
    assert_eq!(
        allotment("2010-Q3", Policy { calendar_hours: true, overhead_percent: 0, ..usual }),
        su(352 * 92 * 24)
    );
    let share = |day| pair.month_share(Month::of(parse_day(day).unwrap()), &new_york(), &usual).unwrap();
    assert_eq!(["2011-05-01", "2011-06-01"].map(share), [205_568, 205_568 + 26_572].map(su));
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

/// Grants on account 1, some of them parts of a budget that outlasts them all.
fn histories() -> impl Strategy<Value = (Vec<Pot>, Vec<Charge>)> {
    let ends = prop::option::of(prop::sample::select(vec![AtEnd::Return, AtEnd::Lapse, AtEnd::RollOver]));
    let grants = prop::collection::vec((0..500, 0..330_i64, 0..120_i64, ends), 1..6).prop_map(|grants| {
        let budget = on_account(9, grant(99, 2500, &day(0), &day(449)));
        let pot = |(id, (units, from, days, at_end))| {
            let pot = grant(id, units, &day(from), &day(from + days));
            Option::map_or(at_end, pot.clone(), |at_end| part(&budget, at_end, pot))
        };
        (1..).zip(grants).map(pot).chain([budget.clone()]).collect()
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
    fn all_that_is_granted_or_written_off_is_consumed_or_lapses((pots, charges) in histories()) {
        let entries = replay(&plain(), &pots, &charges);
        prop_assert!(net_change(&entries).unwrap().values().all(|net| net.remaining == Amount::ZERO));
        let sum = |wanted: &dyn Fn(&Entry) -> bool| Amount::sum(entries.iter().filter(|entry| wanted(entry)).map(|entry| entry.amount));
        prop_assert_eq!(sum(&|entry| entry.from.allocation().is_none()), sum(&|entry| entry.to.allocation().is_none()));
        let own = || pots.iter().map(|pot| &pot.allocation).filter(|each| each.id != AllocationId(99));
        let funded = charges.iter().filter(|charge| own().any(|each| each.in_force(charge.at)));
        prop_assert_eq!(sum(&|entry| entry.to == Place::Consumed), Amount::sum(funded.map(|charge| charge.amount)));
    }

    #[test]
    fn order_and_pauses_change_nothing((mut pots, mut charges) in histories(), pause in 0..400_i64) {
        let at_once = replay(&plain(), &pots, &charges);
        pots.reverse();
        charges.reverse();
        let mut books = Books::open(&new_york(), Instant::EARLIEST, pots, []);
        let untils = [at(&day(pause)), at(&day(pause)), Instant::EARLIEST, Instant::LATEST];
        let in_steps = untils.map(|until| books.replay(&plain(), &charges, until).unwrap()).concat();
        prop_assert_eq!(difference(&at_once, &in_steps), Ok(vec![]));
    }

    #[test]
    fn the_quick_replay_agrees_with_the_full_one((mut pots, charges) in histories()) {
        let mut full = replay(&plain(), &pots, &charges);
        pots.pop();
        let quick = Books::open(&new_york(), Instant::EARLIEST, pots, []).respend(&full, &charges, Instant::LATEST).unwrap();
        full.retain(|entry| entry.kind == EntryKind::Charge);
        prop_assert_eq!(difference(&full, &quick), Ok(vec![]));
    }

    #[test]
    fn the_months_of_a_grant_add_up_to_it((pots, _) in histories()) {
        let (allocation, calendar) = (&pots[0].allocation, new_york());
        let shares = calendar.months(allocation.period).map(|month| allocation.share_of_month(month, &calendar).unwrap());
        prop_assert_eq!(Amount::sum(shares), Ok(allocation.amount));
    }
}
