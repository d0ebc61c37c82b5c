use bursar_domain::Amount;
use bursar_domain::fitting::fit;
use proptest::prelude::*;

use crate::{seeded, su};

fn awards(funds: i32, claims: &[(i32, i32)], floor_percent: i32) -> Vec<Amount> {
    let claims = Vec::from_iter(claims.iter().map(|(score, wanted)| ((*score).into(), su(*wanted))));
    fit(su(funds), &claims, floor_percent).unwrap()
}

#[test]
fn floors_come_first_and_equal_scores_share() {
    let claims = [(3, 100), (5, 100), (4, 200), (4, 100)];
    assert_eq!(awards(250, &claims, 0), [0, 100, 100, 50].map(su));
    assert_eq!(awards(330, &claims, 50), [50, 100, 120, 60].map(su));
    assert_eq!(awards(110, &claims, 50), [0, 100, 0, 0].map(su));
    assert_eq!(awards(230, &claims, 50), [0, 80, 100, 50].map(su));
    assert_eq!(awards(-5, &claims, 50), [0; 4].map(su));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn awards_never_exceed_the_pool_or_a_claim_and_keep_the_floor(
        funds in 0..3000, claims in prop::collection::vec((1..5, 0..999), 0..8), floor in 0..=100,
    ) {
        let all = awards(funds, &claims, floor);
        let (total, wanted) = (Amount::sum(all.iter().copied()).unwrap(), claims.iter().map(|own| own.1).sum::<i32>());
        prop_assert!(total <= su(funds) && (floor > 0 || total >= su(funds.min(wanted) - 8)));
        prop_assert!(all.iter().zip(&claims).all(|(award, claim)| *award == Amount::ZERO || *award >= su(claim.1 * floor / 100)));
        prop_assert!(all.iter().zip(&claims).all(|(award, claim)| (Amount::ZERO..=su(claim.1)).contains(award)));
    }
}
