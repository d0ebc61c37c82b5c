//! Fitting a round's requests to the pool that pays for them.

use rust_decimal::Decimal;

use crate::{Amount, Overflow};

/// Shares out the funds among claims, which each have a score and the amount that they want. Each gets the floor, as a
/// percentage of that amount, and then the rest of it. Both rounds go from the best score down while the funds last, and
/// equal scores share what is left in proportion, in whole units. A claim that cannot have its floor gets nothing.
pub fn fit(funds: Amount, claims: &[(Decimal, Amount)], floor_percent: i32) -> Result<Vec<Amount>, Overflow> {
    let mut order = Vec::from_iter(0..claims.len());
    order.sort_by_key(|index| std::cmp::Reverse(claims[*index].0));
    let (mut left, mut awards) = (funds.or_zero_if_negative(), vec![Amount::ZERO; claims.len()]);
    let mut groups = Vec::from_iter(order.chunk_by(|one, other| claims[*one].0 == claims[*other].0));
    for (is_floor, percent) in [(true, floor_percent), (false, 100)] {
        for (rank, equals) in groups.clone().into_iter().enumerate() {
            let lacking = |index: &usize| {
                let wanted = claims[*index].1;
                wanted.prorated(percent.into(), 100)?.to_places(2)?.min(wanted).minus(awards[*index])
            };
            let mut shares = equals.iter().map(lacking).collect::<Result<Vec<_>, _>>()?;
            let is_last = Amount::sum(shares.iter().copied())? > left;
            if is_last && is_floor {
                groups.truncate(rank);
                break;
            } else if is_last {
                let weights = Vec::from_iter(shares.iter().map(|share| share.steps().unsigned_abs()));
                shares
                    .iter_mut()
                    .zip(left.split(&weights))
                    .for_each(|(share, most)| *share = most.min(*share));
            }
            for (index, share) in equals.iter().zip(shares) {
                (awards[*index], left) = (awards[*index].plus(share)?, left.minus(share)?);
            }
            if is_last {
                return Ok(awards);
            }
        }
    }
    Ok(awards)
}
