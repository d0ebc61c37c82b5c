//! Letting a committee award more than a pool has, because awards are seldom used in full.

use bursar_domain::Amount;
use bursar_domain::access::{Permission, Target};
use bursar_domain::books::{Allocation, titles};
use bursar_macros::{boxed, use_case};
use rust_decimal::Decimal;

use super::{Funder, parts};
use crate::directory::accounts::{self, Holder};
use crate::{Change, Error, Read, Result};

const MAX_FACTOR: u8 = 3;

/// What may be awarded from a pool beyond what it has.
#[boxed]
pub(crate) async fn overbooked(read: &Read, pool: &Allocation) -> Result<Amount> {
    Ok(accounts::by_id(read, pool.account).await?.terms.overbooked(pool)?)
}

impl Funder<'_> {
    /// A factor of 1 is no overbooking. A lower factor than before must still cover the awards that were made.
    #[use_case]
    pub async fn overbook(&mut self, pool: &Allocation, factor: Decimal) -> Result<()> {
        let (write, factor) = (self.write, factor.normalize());
        write.require(Permission::Decide, Target::Account(pool.account))?;
        let account = accounts::by_id(write, pool.account).await?;
        let former = account.terms.overbooking_of(pool.id).unwrap_or(Decimal::ONE);
        let refuse = |message: String| Err(Error::in_field("overbooking", message));
        if factor == former {
            return Ok(());
        } else if account.holder != Holder::Committee {
            return refuse("only a committee's pool can be overbooked".into());
        } else if pool.kind.parent().is_some() {
            return refuse("this pool comes from a budget, which would have to pay the excess, so it cannot be overbooked".into());
        } else if !(Decimal::ONE..=MAX_FACTOR.into()).contains(&factor) || factor.scale() > 2 {
            return refuse(format!(
                "{factor} is not a factor from 1 to {MAX_FACTOR} with at most two decimal places, like 1.25"
            ));
        }
        let mut terms = account.terms.clone();
        terms.overbooking.retain(|(own, _)| *own != pool.id);
        terms.overbooking.extend((factor > Decimal::ONE).then_some((pool.id, factor)));
        if factor < former {
            // The awards are checked as if they were made again, so that an export of them can still be applied.
            let awards = parts::parts_of(write, pool.id).await?;
            self.created.extend(awards.iter().map(|award| award.allocation.id));
            self.overdraft_checks.extend(parts::checks_of_all(pool, &awards));
        }
        let details = match factor > Decimal::ONE {
            true => format!("may be overbooked by a factor of {factor}"),
            false => "is not overbooked".into(),
        };
        write.record(Change::event("allocation", &pool.key, details).headed(titles::noun_phrase(&pool.key)));
        self.save_terms(&account, &terms).await
    }
}
