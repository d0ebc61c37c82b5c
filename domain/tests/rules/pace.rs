use bursar_domain::alerts::{self, Sign};
use bursar_domain::books::Pot;
use bursar_domain::pace::{DEFAULT_MARGIN, Standing};
use bursar_domain::{Calendar, Share};

use crate::{at, grant, su};

/// Of 1,000 SU over the hundred days from 1 April 2025.
pub fn standing(spent: i32, day: &str) -> Standing {
    let pot =
        Pot { remaining: su(1000 - spent), spent: su(spent), ..grant(1, 1000, "2025-04-01", "2025-07-09") };
    Standing::of(&[pot], at(day)).unwrap().unwrap()
}

#[test]
fn the_margin_must_be_exceeded() {
    assert!(standing(400, "2025-04-11").is_ahead(DEFAULT_MARGIN));
    assert!(standing(201, "2025-04-11").is_ahead(DEFAULT_MARGIN));
    assert!(!standing(200, "2025-04-11").is_ahead(DEFAULT_MARGIN));
}

#[test]
fn overlapping_grants_are_weighted_by_amount() {
    let full = |pot: Pot| Pot { remaining: pot.allocation.amount, ..pot };
    let pots = [
        full(grant(1, 300, "2025-04-01", "2025-04-20")),
        full(grant(2, 100, "2025-04-01", "2025-07-09")),
        full(grant(3, 900, "2025-05-01", "2025-05-31")),
    ];
    let standing = Standing::of(&pots, at("2025-04-11")).unwrap().unwrap();
    assert_eq!((standing.granted, standing.elapsed), (su(400), Share::from_percent(40)));
    assert_eq!(Standing::of(&pots, at("2025-07-10")), Ok(None));
}

#[test]
fn a_plan_replaces_the_straight_line() {
    let elapsed = |plan: &[(&str, i32)]| {
        let mut standing = standing(400, "2025-04-16");
        let plan = plan.iter().map(|(month, amount)| (month.parse().unwrap(), su(*amount))).collect();
        standing.follow_plan(&plan, &Calendar::in_zone("America/New_York").unwrap()).unwrap();
        standing.elapsed.percent(0)
    };
    assert_eq!(elapsed(&[("2024-04", 800)]), "15");
    assert_eq!(elapsed(&[("2025-04", 800)]), "40");
    assert_eq!(elapsed(&[("2025-04", 3000), ("2025-05", 1000)]), "38");
    assert_eq!(elapsed(&[("2025-04", 0)]), "0");
}

#[test]
fn each_sign_lingers_inside_its_limit() {
    let (stands, lingers) = (Some(Sign::Active(0)), Some(Sign::Lingers));
    let pace = |spent| alerts::pace(&standing(spent, "2025-04-11"), DEFAULT_MARGIN);
    assert_eq!([150, 151, 200, 320].map(pace), [None, lingers, lingers, Some(Sign::Active(22))]);
    let scarcity = |available| alerts::scarcity(su(available), su(100));
    assert_eq!(
        [15, 10, 9, 4, 0].map(scarcity),
        [[None, None], [lingers, None], [stands, None], [stands, lingers], [lingers, stands]]
    );
    let member = |(own, all)| alerts::member(su(own), su(all), su(100));
    assert_eq!([(25, 49), (25, 50), (24, 24), (14, 14)].map(member), [stands, lingers, lingers, None]);
    let ending = |day| alerts::ending(standing(0, "2025-04-11").period, at(day));
    assert_eq!(
        ["2025-06-09", "2025-06-10", "2025-07-03"].map(ending),
        [None, Some(Sign::Active(1)), Some(Sign::Active(2))]
    );
}
