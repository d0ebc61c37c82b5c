//! Tenants.

mod entity;

use bursar_domain::{Calendar, CentreId, Currency, Instant, Name, Policy, Share, Slug, Title, pace};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder};

use crate::db::{self, INSTALLATION_LOCK, from_json, to_json};
use crate::{Bank, Caller, Change, Error, Read, Result, Who, Write};

#[derive(Debug, Clone)]
pub struct Centre {
    pub id: CentreId,
    pub slug: String,
    pub name: String,
    pub calendar: Calendar,
    pub pace_margin: Share,
    pub policy: Policy,
    pub(crate) closed_through: Instant,
}

impl TryFrom<entity::Model> for Centre {
    type Error = Error;

    fn try_from(row: entity::Model) -> Result<Self> {
        Ok(Self {
            id: row.id,
            slug: row.slug,
            name: row.name,
            calendar: Calendar::in_zone(&row.time_zone).map_err(Error::internal)?,
            pace_margin: row.pace_margin.unwrap_or(pace::DEFAULT_MARGIN),
            policy: from_json(&row.policy)?,
            closed_through: row.closed_through,
        })
    }
}

pub(crate) async fn all(db: &impl ConnectionTrait) -> Result<Vec<Centre>> {
    let rows = entity::Entity::find().order_by_asc(entity::Column::Slug).all(db).await?;
    rows.into_iter().map(Centre::try_from).collect()
}

pub(crate) async fn find(db: &impl ConnectionTrait, slug: &str) -> Result<Option<Centre>> {
    row_of(db, slug).await?.map(Centre::try_from).transpose()
}

async fn row_of(db: &impl ConnectionTrait, slug: &str) -> Result<Option<entity::Model>> {
    Ok(entity::Entity::find().filter(entity::Column::Slug.eq(slug)).one(db).await?)
}

/// What is `None` stays as it is.
pub struct Declaration {
    pub slug: Slug,
    pub name: Option<Title>,
    pub calendar: Option<Calendar>,
    pub pace_margin: Option<Share>,
    pub carry_debt: Option<bool>,
    pub overhead_percent: Option<i32>,
    pub calendar_hours: Option<bool>,
    pub hold_grace_minutes: Option<i32>,
}

/// Begins the operator's write to a centre, which is created in that transaction if it is new.
/// A change of policy holds for all time, so the caller must replay every account after one.
pub(crate) async fn declare(bank: &Bank, wanted: Declaration) -> Result<(Write, Change, bool)> {
    let slug = wanted.slug.as_str();
    let (transaction, turn) = bank.db.begin_write(slug).await?;
    let stored = row_of(&transaction, slug).await?;
    let mut change = Change::to("centre", slug, stored.is_none());
    let mut row = match stored {
        Some(row) => row,
        None => create(&transaction, &wanted).await?,
    };
    let mut write = Write::begin(transaction, turn, &Caller::new(slug, Who::Operator), bank.now()).await?;
    let zone = wanted.calendar.map(|calendar| calendar.zone_name().to_owned());
    if zone.as_ref().is_some_and(|zone| *zone != row.time_zone) && has_dated_records(&write).await? {
        let message = format!("it stays {}, as grants or runs have been dated in it", row.time_zone);
        return Err(Error::in_field("time_zone", message));
    }
    change.set(&mut row.name, wanted.name.map(|name| name.to_string()), |name| format!("name {name}"));
    change.set(&mut row.time_zone, zone, |zone| format!("time zone {zone}"));
    change.fill(&mut row.pace_margin, wanted.pace_margin, |margin| {
        format!("pace margin {}", margin.percent(0))
    });
    let mut policy = write.centre.policy;
    change.set(&mut policy.carry_debt, wanted.carry_debt, |carry| format!("carry debt {carry}"));
    change
        .set(&mut policy.overhead_percent, wanted.overhead_percent, |percent| format!("overhead {percent}%"));
    change.set(&mut policy.calendar_hours, wanted.calendar_hours, |count| format!("calendar hours {count}"));
    change.set(&mut policy.hold_grace_minutes, wanted.hold_grace_minutes, |minutes| {
        format!("hold grace {minutes} minutes")
    });
    let is_new_policy = policy != write.centre.policy;
    let row = entity::Model { policy: to_json(&policy)?, closed_through: write.close_until(), ..row };
    write.save(row.clone()).await?;
    write.set_centre(row.try_into()?);
    Ok((write, change, is_new_policy))
}

async fn create(transaction: &sea_orm::DatabaseTransaction, wanted: &Declaration) -> Result<entity::Model> {
    let needed =
        |field| Error::in_field(field, format!("it is needed, as the centre {} is new", wanted.slug));
    db::lock(transaction, INSTALLATION_LOCK).await?;
    let highest = sql!("SELECT MAX(id) FROM centres").aggregate::<i64>(transaction).await?;
    let row = entity::Model {
        id: CentreId(highest.unwrap_or(0) + 1),
        slug: wanted.slug.to_string(),
        name: wanted.name.as_ref().ok_or_else(|| needed("name"))?.to_string(),
        time_zone: wanted.calendar.as_ref().ok_or_else(|| needed("time_zone"))?.zone_name().to_owned(),
        pace_margin: None,
        policy: to_json(&Policy::default())?,
        closed_through: Instant::EARLIEST,
    };
    entity::Entity::insert(row.clone().into_active_model()).exec_without_returning(transaction).await?;
    sql!("INSERT INTO currencies (centre_id, code) VALUES (?, ?)", row.id, Currency::su())
        .run(transaction)
        .await?;
    Ok(row)
}

async fn has_dated_records(read: &Read) -> Result<bool> {
    let any = sql!(
        "SELECT 1 WHERE EXISTS (SELECT 1 FROM allocations WHERE centre_id = ?)
         OR EXISTS (SELECT 1 FROM runs WHERE centre_id = ?)",
        read.centre.id,
        read.centre.id
    );
    Ok(any.first::<i32>(read.db()).await?.is_some())
}

pub(crate) async fn note_closed(write: &Write) -> Result<()> {
    let update = "UPDATE centres SET closed_through = ? WHERE id = ?";
    sql!(update, write.close_until(), write.centre.id).run(write.db()).await.map(drop)
}

/// SU first.
pub async fn currencies(read: &Read) -> Result<Vec<Currency>> {
    let mut all: Vec<Currency> =
        sql!("SELECT code FROM currencies WHERE centre_id = ?", read.centre.id).values(read.db()).await?;
    all.sort_by_key(|currency| (!currency.is_su(), currency.clone()));
    Ok(all)
}

/// The centre's currency of that code, or SU if none is named.
pub async fn currency(read: &Read, code: Option<&str>) -> Result<Currency> {
    let Some(code) = code else {
        return Ok(Currency::su());
    };
    let all = currencies(read).await?;
    all.iter().find(|known| Name::key_of(known.as_str()) == Name::key_of(code)).cloned().ok_or_else(|| {
        let known = all.iter().map(Currency::as_str).collect::<Vec<_>>().join(", ");
        Error::in_field("currency", format!("{}; the centre has {known}", Error::no_such("currency", code)))
    })
}

pub(crate) async fn find_or_create_currency(write: &Write, wanted: Currency) -> Result<Currency> {
    match currency(write, Some(wanted.as_str())).await {
        Err(Error::Invalid { .. }) => {
            sql!("INSERT INTO currencies (centre_id, code) VALUES (?, ?)", write.centre.id, wanted.clone())
                .run(write.db())
                .await?;
            Ok(wanted)
        }
        found => found,
    }
}
