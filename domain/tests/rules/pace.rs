use bursar_domain::books::Pot;
use bursar_domain::pace::{Course, DEFAULT_MARGIN, Outlook, Standing, course};
use bursar_domain::{Instant, Share};

use crate::{at, grant, su};

/// Of 1,000 SU over the hundred days from 1 April 2025.
fn standing(spent: i32, day: &str) -> Standing {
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
fn the_outlook_continues_recent_spending() {
    let outlook =
        |spent, recently| standing(spent, "2025-04-11").outlook(su(recently), 10 * Instant::DAY_SECONDS);
    assert_eq!(outlook(400, 400), Outlook::RunsOut { at: at("2025-04-26") });
    assert_eq!(outlook(50, 50), Outlook::Lasts { left_over: su(500) });
    assert_eq!(outlook(50, 0), Outlook::Idle);
    assert_eq!(outlook(1200, 0), Outlook::UsedUp);
}

#[test]
fn an_alert_lingers_at_the_margin_and_returns_only_when_markedly_worse() {
    let course = |lead| course(Share::from_percent(12), Share::from_percent(lead), DEFAULT_MARGIN);
    assert_eq!(
        [5, 6, 31, 32].map(course),
        [Course::Cleared, Course::Unchanged, Course::Unchanged, Course::Worse]
    );
}
