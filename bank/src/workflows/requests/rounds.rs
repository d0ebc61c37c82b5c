//! Opening and changing a committee's rounds.

use bursar_domain::access::{Permission, Target};
use bursar_domain::books::Allocation;
use bursar_domain::{Name, Period, RoundId};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::allocations;
use crate::directory::accounts::Account;
use crate::directory::committees::{self, Pool};
use crate::store::db::to_json;
use crate::store::entities::round;
use crate::{Change, Error, Read, Result, Write};

pub struct RoundDeclaration {
    pub name: Name,
    /// The key of one of the committee's allocations.
    pub pool: Name,
    /// The keys of its pools in other currencies. With `None`, they stay as they are.
    pub other_pools: Option<Vec<Name>>,
    pub opens: Date,
    pub deadline: Date,
    pub reviews_due: Date,
}

/// Adds a round, or replaces the one with its name.
#[use_case]
pub async fn declare_round(write: &Write, committee: &Account, wanted: RoundDeclaration) -> Result<()> {
    write.require(Permission::Decide, Target::Account(committee.id))?;
    let (calendar, RoundDeclaration { name, pool, other_pools, opens, deadline, reviews_due }) =
        (write.calendar(), wanted);
    let period =
        calendar.range(Some(opens), Some(deadline)).map_err(|why| Error::in_field("deadline", why))?;
    let stored = write
        .select::<round::Entity>()
        .where_eq(round::Column::CommitteeAccountId, committee.id)
        .where_eq(round::Column::NameKey, name.key())
        .one()
        .await?;
    let id = stored.as_ref().map_or(RoundId(write.next_id::<round::Entity>().await?), |row| row.id);
    let former = committees::rounds(write).await?.into_iter().find(|round| round.id == id);
    let former = former.map(|round| round.pools).unwrap_or_default();
    let mut pools = vec![pool_of(write, committee, "pool", pool.as_str(), period).await?];
    let others = match other_pools {
        Some(keys) => keys.iter().map(Name::to_string).collect(),
        None => Vec::from_iter(former.iter().skip(1).map(|own| own.key.clone())),
    };
    for key in others {
        let other = pool_of(write, committee, "other_pools", &key, period).await?;
        match pools.iter().find(|own| own.currency == other.currency) {
            Some(same) if same.id == other.id => {}
            Some(_) => {
                return Err(Error::in_field(
                    "other_pools",
                    format!("a round can have only one pool in {}", other.currency),
                ));
            }
            None => pools.push(other),
        }
    }
    let requests = super::load(write, sql!("AND round_id = ?", id)).await?;
    let is_dropped = |own: &&Pool| {
        pools.iter().all(|new| new.currency != own.currency)
            && requests.iter().any(|each| each.proposal.is_in(&own.currency))
    };
    if let Some(dropped) = former.iter().find(is_dropped) {
        return Err(Error::in_field(
            "pool",
            format!("the round has requests in {}, so it needs a pool in that currency", dropped.currency),
        ));
    } else if reviews_due < deadline {
        return Err(Error::in_field(
            "reviews_due",
            "the last day for reviews cannot be before the last day for requests",
        ));
    }
    let reviews_due_at = calendar.days(reviews_due, reviews_due).end;
    let (centre_id, committee_account_id) = (write.centre.id, committee.id);
    let row = round::Model {
        centre_id,
        id,
        committee_account_id,
        name: name.to_string(),
        name_key: name.key(),
        pool_id: pools[0].id,
        other_pool_ids: to_json(&Vec::from_iter(pools[1..].iter().map(|pool| pool.id)))?,
        opens_at: period.start,
        closes_at: period.end,
        reviews_due_at,
    };
    if let Some(stored) = stored.as_ref().filter(|stored| stored.reviews_due_at != reviews_due_at) {
        let update = "UPDATE reviews SET due_at = ?, is_reminded = FALSE WHERE centre_id = ? AND due_at = ?
                      AND request_id IN (SELECT id FROM requests WHERE centre_id = ? AND round_id = ?)";
        sql!(update, reviews_due_at, centre_id, stored.reviews_due_at, centre_id, id).run(write.db()).await?;
    }
    let mut change = Change::to("round", format!("{name} of {}", committee.name), stored.is_none());
    if stored.as_ref() != Some(&row) {
        let keys = Vec::from_iter(pools.iter().map(|pool| pool.key.as_str())).join(" and ");
        change.note(format!("from {opens} through {deadline}, reviews by {reviews_due}, for {keys}"));
    }
    write.record(change);
    write.save(row).await
}

async fn pool_of(
    read: &Read,
    committee: &Account,
    field: &'static str,
    key: &str,
    round: Period,
) -> Result<Allocation> {
    let (_, pool) = allocations::find(read, key).await.map_err(|error| error.about_field(field))?;
    if pool.account != committee.id {
        Err(Error::in_field(
            field,
            format!("the allocation {} is not a pool of {}", pool.key, committee.name),
        ))
    } else if pool.period.end <= round.end {
        Err(Error::in_field(
            field,
            format!("the pool {} ends by the deadline, so nothing could be awarded from it", pool.key),
        ))
    } else {
        Ok(pool)
    }
}

/// Renames a round, which keeps its requests. The caller has checked that the new name is free.
#[use_case]
pub async fn rename_round(write: &Write, committee: &Account, former: &str, name: &Name) -> Result<()> {
    write.require(Permission::Decide, Target::Account(committee.id))?;
    let round = committees::round(write, committee, former).await?;
    if round.name != name.as_str() {
        write
            .update::<round::Entity>()
            .where_eq(round::Column::Id, round.id)
            .set(round::Column::Name, name.as_str())
            .set(round::Column::NameKey, name.key())
            .run()
            .await?;
        write.record(Change::event(
            "round",
            format!("{name} of {}", committee.name),
            format!("renamed from {}", round.name),
        ));
    }
    Ok(())
}
