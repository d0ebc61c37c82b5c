//! Tenants.

pub(crate) mod clock;
mod currencies;
mod entity;

use bursar_domain::requests::PURPOSES;
use bursar_domain::{Calendar, CentreId, Currency, Instant, Name, Policy, Share, Slug, Title, pace};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder};

pub(crate) use currencies::find_or_create_currency;
pub use currencies::{currencies, currency};

use crate::db::{self, INSTALLATION_LOCK, from_json, to_json};
use crate::table::{Kind, Table};
use crate::{Bank, Caller, Change, Error, Read, Result, Who, Write, ledger, row};

#[derive(Debug, Clone)]
pub struct Centre {
    pub id: CentreId,
    pub slug: String,
    pub name: String,
    pub calendar: Calendar,
    pub pace_margin: Share,
    pub policy: Policy,
    /// Of requests, besides those that every centre has.
    pub(crate) purposes: Vec<String>,
    pub holds_mail: bool,
    pub is_suspended: bool,
    /// The latest time at which it was written to, to within an hour. Boundaries up to it count as passed.
    pub(crate) closed_through: Instant,
    /// The id of the last run that is in a pack.
    pub(crate) packed_through: i64,
    /// How often stored runs have been changed or deleted.
    pub(crate) run_revisions: i64,
}

impl Centre {
    pub fn all_purposes(&self) -> impl Iterator<Item = &str> {
        PURPOSES.into_iter().chain(self.purposes.iter().map(String::as_str))
    }
}

impl TryFrom<entity::Model> for Centre {
    type Error = Error;

    fn try_from(row: entity::Model) -> Result<Self> {
        Ok(Self {
            id: row.id,
            slug: row.slug,
            name: row.name,
            calendar: Calendar::in_zone(&row.time_zone).map_err(Error::internal)?,
            pace_margin: row.pace_margin,
            policy: from_json(&row.policy)?,
            purposes: from_json(&row.purposes)?,
            holds_mail: row.holds_mail,
            is_suspended: row.is_suspended,
            closed_through: row.closed_through,
            packed_through: row.packed_through,
            run_revisions: row.run_revisions,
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
#[derive(Default)]
pub struct Declaration {
    pub name: Option<Title>,
    pub calendar: Option<Calendar>,
    pub pace_margin: Option<Share>,
    pub carry_debt: Option<bool>,
    pub overhead_percent: Option<i32>,
    pub calendar_hours: Option<bool>,
    pub hold_grace_minutes: Option<i32>,
    pub cancel_notice_hours: Option<i32>,
    pub late_cancel_percent: Option<i32>,
    pub purposes: Option<Vec<Name>>,
    pub holds_mail: Option<bool>,
}

/// Begins the operator's write to a centre, and says whether it had to be created in that transaction.
pub(crate) async fn open_or_create(
    bank: &Bank,
    slug: &Slug,
    name: Option<&Title>,
    calendar: Option<&Calendar>,
) -> Result<(Write, bool)> {
    if row_of(bank.db.lookups(), slug.as_str()).await?.is_some() {
        bank.catch_up(slug.as_str()).await?;
    }
    let (transaction, turn) = bank.db.begin_write(slug.as_str()).await?;
    let is_new = row_of(&transaction, slug.as_str()).await?.is_none();
    if is_new {
        create(&transaction, slug, name, calendar).await?;
    }
    let write =
        Write::begin((transaction, turn), &Caller::new(slug.as_str(), Who::Operator), bank.now()).await?;
    while !crate::ledger::post_some_closings(&write).await? {}
    write.record(Change::to("centre", slug, is_new));
    Ok((write, is_new))
}

/// A change of policy holds for all time, so every account is replayed after one.
pub async fn declare(write: &mut Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let slug = write.centre.slug.clone();
    let mut row = row_of(write.db(), &slug).await?.ok_or_else(|| Error::no_such("centre", &slug))?;
    let mut change = Change::to("centre", &slug, false);
    let zone = wanted.calendar.map(|calendar| calendar.zone_name().to_owned());
    if zone.as_ref().is_some_and(|zone| *zone != row.time_zone) && has_dated_records(write).await? {
        let message = format!("it stays {}, as grants or runs have been dated in it", row.time_zone);
        return Err(Error::in_field("time_zone", message));
    }
    change.set(&mut row.name, wanted.name.map(|name| name.to_string()), |name| format!("name {name}"));
    change.set(&mut row.time_zone, zone, |zone| format!("time zone {zone}"));
    change
        .set(&mut row.pace_margin, wanted.pace_margin, |margin| format!("pace margin {}", margin.percent(0)));
    change.switch(&mut row.holds_mail, wanted.holds_mail, "mail is held", "mail is sent");
    let mut policy = write.centre.policy;
    change.set(&mut policy.carry_debt, wanted.carry_debt, |carry| format!("carry debt {carry}"));
    change
        .set(&mut policy.overhead_percent, wanted.overhead_percent, |percent| format!("overhead {percent}%"));
    change.set(&mut policy.calendar_hours, wanted.calendar_hours, |count| format!("calendar hours {count}"));
    change.set(&mut policy.hold_grace_minutes, wanted.hold_grace_minutes, |minutes| {
        format!("hold grace {minutes} minutes")
    });
    let mut purposes = write.centre.purposes.clone();
    change.set(&mut purposes, wanted.purposes.map(own_purposes), |all| {
        format!("purposes [{}]", all.join(", "))
    });
    row.purposes = to_json(&purposes)?;
    let is_new_policy = policy != write.centre.policy;
    // These two change nothing that is past.
    change.set(&mut policy.cancel_notice_hours, wanted.cancel_notice_hours, |hours| {
        format!("notice of cancelling {hours} hours")
    });
    change.set(&mut policy.late_cancel_percent, wanted.late_cancel_percent, |percent| {
        format!("late cancelling costs {percent}%")
    });
    let row = entity::Model { policy: to_json(&policy)?, closed_through: write.close_until(), ..row };
    write.save(row.clone()).await?;
    write.set_centre(row.try_into()?);
    write.record(change);
    if is_new_policy {
        ledger::replay_everything(write, "the centre's policy changed").await?;
    }
    Ok(())
}

fn own_purposes(wanted: Vec<Name>) -> Vec<String> {
    let mut seen: std::collections::HashSet<String> = PURPOSES.map(str::to_owned).into();
    wanted
        .into_iter()
        .filter(|purpose| seen.insert(purpose.key()))
        .map(|purpose| purpose.to_string())
        .collect()
}

/// One row, whose keys are those of a centre file.
pub fn settings(read: &Read) -> Result<Table> {
    read.require_admin()?;
    let Centre { name, calendar, pace_margin, policy, .. } = &read.centre;
    let columns = [
        ("name", "Name"),
        ("time_zone", "Time zone"),
        ("pace_margin", "Pace margin, in points"),
        ("overhead_percent", "Overhead on equipment, in %"),
        ("calendar_hours", "Counts calendar hours"),
        ("carry_debt", "Carries all debt"),
        ("hold_grace_minutes", "Grace of a hold, in minutes"),
        ("cancel_notice_hours", "Notice of cancelling, in hours"),
        ("late_cancel_percent", "Charge for cancelling later, in %"),
        ("purposes", "Further purposes of requests"),
        ("hold_mail", "Holds mail"),
    ];
    let mut table = Table::new("Settings", calendar, columns.map(|(key, title)| (key, title, Kind::Text)));
    let [overhead, grace] = [policy.overhead_percent, policy.hold_grace_minutes].map(i64::from);
    let (name, zone, margin) = (name.as_str(), calendar.zone_name(), pace_margin.whole_percent());
    table.rows.push(row![
        name,
        zone,
        margin,
        overhead,
        policy.calendar_hours,
        policy.carry_debt,
        grace,
        i64::from(policy.cancel_notice_hours),
        i64::from(policy.late_cancel_percent),
        read.centre.purposes.join("\n"),
        read.centre.holds_mail
    ]);
    Ok(table)
}

async fn create(
    transaction: &sea_orm::DatabaseTransaction,
    slug: &Slug,
    name: Option<&Title>,
    calendar: Option<&Calendar>,
) -> Result<()> {
    let needed = |field| Error::in_field(field, format!("it is needed, as the centre {slug} is new"));
    db::lock(transaction, INSTALLATION_LOCK).await?;
    let highest = sql!("SELECT MAX(id) FROM centres").aggregate::<i64>(transaction).await?;
    let row = entity::Model {
        id: CentreId(highest.unwrap_or(0) + 1),
        slug: slug.to_string(),
        name: name.ok_or_else(|| needed("name"))?.to_string(),
        time_zone: calendar.ok_or_else(|| needed("time_zone"))?.zone_name().to_owned(),
        pace_margin: pace::DEFAULT_MARGIN,
        policy: to_json(&Policy::default())?,
        purposes: "[]".into(),
        closed_through: Instant::EARLIEST,
        packed_through: 0,
        run_revisions: 0,
        holds_mail: false,
        is_suspended: false,
        verified_at: None,
        differences: None,
    };
    entity::Entity::insert(row.clone().into_active_model()).exec_without_returning(transaction).await?;
    sql!("INSERT INTO currencies (centre_id, code) VALUES (?, ?)", row.id, Currency::su())
        .run(transaction)
        .await
        .map(drop)
}

async fn has_dated_records(read: &Read) -> Result<bool> {
    let any = sql!(
        "SELECT 1 WHERE EXISTS (SELECT 1 FROM allocations WHERE centre_id = ?)
         OR EXISTS (SELECT 1 FROM runs WHERE centre_id = ?)",
        read.centre.id,
        read.centre.id
    );
    any.exists(read.db()).await
}

pub(crate) async fn note_closed(write: &Write) -> Result<()> {
    let update = "UPDATE centres SET closed_through = ? WHERE id = ?";
    sql!(update, write.close_until(), write.centre.id).run(write.db()).await.map(drop)
}
