//! Rounds: the days on which a committee takes requests for one of its pools.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{AccountId, AllocationId, Currency, Instant, Name, Period, RoundId};
use jiff::civil::Date;
use sea_orm::{ColumnTrait, ExprTrait};

use super::round_entity::{Column, Entity, Model};
use crate::accounts::Account;
use crate::table::{Cell, Kind, Link, Table};
use crate::{Change, Error, Read, Result, Write, funding, row};

#[derive(Debug, Clone)]
pub struct Round {
    pub name: String,
    /// While it takes requests.
    pub period: Period,
    pub reviews_due_at: Instant,
    pub currency: Currency,
    pub committee: AccountId,
    pub(crate) id: RoundId,
    pub(crate) pool: AllocationId,
    pool_key: String,
}

/// Of every committee, by deadline.
pub async fn rounds(read: &Read) -> Result<Vec<Round>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Row {
        #[sea_orm(nested)]
        own: Model,
        currency: Currency,
        pool_key: String,
    }
    let query = "SELECT r.*, p.currency, p.name AS pool_key FROM rounds r JOIN allocations p ON p.centre_id = r.centre_id AND p.id = r.pool_id
                 WHERE r.centre_id = ? ORDER BY r.closes_at, r.id";
    let round = |Row { own, currency, pool_key }| Round {
        period: Period { start: own.opens_at, end: own.closes_at },
        name: own.name,
        reviews_due_at: own.reviews_due_at,
        committee: own.committee_account_id,
        id: own.id,
        pool: own.pool_id,
        currency,
        pool_key,
    };
    Ok(sql!(query, read.centre.id).rows(read.db()).await?.into_iter().map(round).collect())
}

pub async fn round(read: &Read, committee: &Account, name: &str) -> Result<Round> {
    let is_meant =
        |round: &Round| round.committee == committee.id && Name::key_of(&round.name) == Name::key_of(name);
    rounds(read).await?.into_iter().find(is_meant).ok_or_else(|| Error::no_such("round", name))
}

pub struct RoundDeclaration {
    pub name: Name,
    /// The key of one of the committee's allocations.
    pub pool: Name,
    pub opens: Date,
    pub deadline: Date,
    pub reviews_due: Date,
}

/// Adds it, or replaces the one of its name.
pub async fn declare_round(write: &Write, committee: &Account, wanted: RoundDeclaration) -> Result<()> {
    write.require(Permission::Decide, Target::Account(committee.id))?;
    let (calendar, RoundDeclaration { name, pool, opens, deadline, reviews_due }) =
        (write.calendar(), wanted);
    let (_, pool) = funding::find(write, pool.as_str()).await.map_err(|error| error.about_field("pool"))?;
    let period =
        calendar.range(Some(opens), Some(deadline)).map_err(|why| Error::in_field("deadline", why))?;
    let stored = write
        .one_where::<Entity>(Column::CommitteeAccountId.eq(committee.id).and(Column::NameKey.eq(name.key())))
        .await?;
    let id = stored.as_ref().map_or(RoundId(write.next_id("rounds").await?), |row| row.id);
    let is_used =
        sql!("SELECT 1 FROM requests WHERE centre_id = ? AND round_id = ? LIMIT 1", write.centre.id, id)
            .exists(write.db())
            .await?;
    if pool.account != committee.id {
        return Err(Error::in_field("pool", format!("{} is not a pool of {}", pool.key, committee.name)));
    } else if pool.period.end <= period.end {
        return Err(Error::in_field(
            "pool",
            format!("{} ends by the deadline, so nothing could be awarded", pool.key),
        ));
    } else if reviews_due < deadline {
        return Err(Error::in_field("reviews_due", "it is before the deadline for requests"));
    } else if is_used && round(write, committee, name.as_str()).await?.currency != pool.currency {
        return Err(Error::in_field("pool", "the round has requests in another currency"));
    }
    let reviews_due_at = calendar.days(reviews_due, reviews_due).end;
    let (centre_id, committee_account_id) = (write.centre.id, committee.id);
    let row = Model {
        centre_id,
        id,
        committee_account_id,
        name: name.to_string(),
        name_key: name.key(),
        pool_id: pool.id,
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
        change.note(format!("from {opens} through {deadline}, reviews by {reviews_due}, for {}", pool.key));
    }
    write.record(change);
    write.save(row).await
}

/// Its requests stay in it. The caller has seen that the new name is free.
pub async fn rename_round(write: &Write, committee: &Account, former: &str, name: &Name) -> Result<()> {
    write.require(Permission::Decide, Target::Account(committee.id))?;
    let round = round(write, committee, former).await?;
    if round.name != name.as_str() {
        let update = "UPDATE rounds SET name = ?, name_key = ? WHERE centre_id = ? AND id = ?";
        sql!(update, name.as_str(), name.key(), write.centre.id, round.id).run(write.db()).await?;
        write.record(Change::event(
            "round",
            format!("{name} of {}", committee.name),
            format!("renamed from {}", round.name),
        ));
    }
    Ok(())
}

/// The latest first.
pub async fn rounds_table(read: &Read, committee: &Account) -> Result<Table> {
    let columns = [
        ("round", "Round", Kind::Text),
        ("opens", "Opens", Kind::Time),
        ("deadline", "Deadline", Kind::Time),
        ("reviews_due", "Reviews due", Kind::Time),
        ("pool", "Pool", Kind::Text),
    ];
    let (mut table, calendar) = (Table::new("Rounds", read.calendar(), columns), read.calendar());
    let may_decide = read.actor().may(Permission::Decide, Target::Account(committee.id));
    for round in rounds(read).await?.into_iter().rev().filter(|round| round.committee == committee.id) {
        let link =
            may_decide.then(|| Link::Round { committee: committee.name.clone(), round: round.name.clone() });
        let due = calendar.day_of(round.reviews_due_at.plus_seconds(-1));
        table.rows.push(row![
            Cell { link, ..round.name.into() },
            calendar.day_of(round.period.start),
            calendar.last_day(round.period),
            due,
            round.pool_key
        ]);
    }
    Ok(table)
}
