use bursar_domain::priority::{
    Basis, Contender, Factors, Mark, Scheduling, Score, Weekly, fair_share, order,
};
use bursar_domain::{AccountId, Calendar, Instant, Period};
use proptest::prelude::*;

use crate::seeded;

fn contender() -> impl Strategy<Value = Contender> {
    let marks = prop::sample::select(vec![Mark::High, Mark::Normal, Mark::Low]);
    (0..4_i64, 0..6_i64, 0..3_i64, marks).prop_map(|(account, waiting, submitted, mark)| Contender {
        account: Some(AccountId(account)),
        is_high_priority: account == 0,
        score: Score { waiting, ..Score::default() },
        mark,
        submitted_at: Instant::from_unix(submitted).unwrap(),
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn twice_the_share_with_twice_the_usage_ranks_the_same(share in 0.001..0.5, usage in 0.0..0.5) {
        prop_assert_eq!(fair_share(share, usage), fair_share(2.0 * share, 2.0 * usage));
    }

    #[test]
    fn of_equal_shares_the_lighter_user_ranks_higher(share in 0.1..0.5, usage in 0.0..0.3, more in 0.02..0.5) {
        let score = |usage| Scheduling::default().score(60, Factors { fair_share: fair_share(share, usage), ..Factors::default() }, false).total();
        prop_assert!(score(usage) > score(usage + more));
    }

    #[test]
    fn no_marking_moves_a_projects_jobs_against_anothers(marked in prop::collection::vec(contender(), 0..20)) {
        let plain: Vec<Contender> = marked.iter().map(|each| Contender { mark: Mark::Normal, ..*each }).collect();
        let places = |all: &[Contender]| order(all.to_vec()).into_iter().map(|(index, points)| (all[index].account, points)).collect::<Vec<_>>();
        prop_assert_eq!(places(&marked), places(&plain));
        let ordered: Vec<(Contender, i64)> = order(marked.clone()).into_iter().map(|(index, points)| (marked[index], points)).collect();
        for (place, (one, points)) in ordered.iter().enumerate() {
            for (later, fewer) in &ordered[place + 1..] {
                prop_assert!((one.is_high_priority, points) > (later.is_high_priority, fewer));
                prop_assert!(one.account != later.account || one.mark <= later.mark);
            }
        }
    }
}

#[test]
fn a_score_is_half_waiting_and_half_share() {
    let factors = Factors { fair_share: 0.5, size: 1.0, keeping_to_plan: 1.0 };
    let percent = |policy: &Scheduling, days: i64, has_bonus| {
        Score::as_share(policy.score(days * 86_400, factors, has_bonus).total()).percent(0)
    };
    let (usual, other) = (
        Scheduling::default(),
        Scheduling { basis: Basis::Allocation, plan_weight: 10, ..Scheduling::default() },
    );
    assert_eq!(
        [
            percent(&usual, 0, false),
            percent(&usual, 7, false),
            percent(&usual, 30, true),
            percent(&other, 0, false)
        ],
        ["25", "75", "125", "60"]
    );
}

#[test]
fn weekly_times_follow_the_clock_on_the_wall() {
    let calendar = Calendar::in_zone("America/New_York").unwrap();
    let [start, end] = ["2025-03-09T12:00", "2025-03-12"].map(|time| calendar.parse_instant(time).unwrap());
    let times: Vec<Weekly> =
        ["Tue, Thu 20:00 - 6:00", "fri 18:00-mon 06:00"].map(|text| text.parse().unwrap()).into();
    let found = Weekly::occurrences(&times, Period { start, end }, &calendar);
    let told: Vec<String> = found
        .iter()
        .map(|period| format!("{}: {}", calendar.span_in_words(*period), period.seconds() / 3600))
        .collect();
    assert_eq!(told, ["Fri 7 Mar 18:00 to Mon 10 Mar 06:00: 59", "Tue 11 Mar 20:00 to Wed 12 Mar 06:00: 10"]);
    assert_eq!(times[0].to_string(), "tue,thu 20:00-06:00");
    assert!(Weekly::any_contains(&["daily 00:00-24:00".parse().unwrap()], start, &calendar));
    assert!(
        ["", "20:00", "tue,thu 20:00-fri 06:00", "tue 25:00-06:00", "someday 1:00-2:00"]
            .iter()
            .all(|text| text.parse::<Weekly>().is_err())
    );
}
