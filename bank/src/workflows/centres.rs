//! Creating a centre, and changing its settings.

use bursar_domain::requests::PURPOSES;
use bursar_domain::{Calendar, CentreId, Currency, Instant, Name, Policy, Share, Slug, Title, pace};
use bursar_macros::{boxed, use_case};
use sea_orm::{EntityTrait, IntoActiveModel};

use super::outbox;
use crate::books::ledger;
use crate::directory::filesystems;
use crate::store::centres;
use crate::store::centres::Branding;
use crate::store::db::{self, INSTALLATION_LOCK, to_json};
use crate::store::entities::{allocation, centre, currency, run};
use crate::{Bank, Caller, Change, Error, Read, Result, Who, Write};

/// A setting that is `None` stays as it is.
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
#[boxed]
pub(crate) async fn open_or_create(
    bank: &Bank,
    slug: &Slug,
    name: Option<&Title>,
    calendar: Option<&Calendar>,
    is_rehearsal: bool,
) -> Result<(Write, bool)> {
    if centres::row_of(bank.db.lookups(), slug.as_str()).await?.is_some() {
        match is_rehearsal {
            // A read takes the lock only if the books are behind.
            true => drop(bank.read(&Caller::new(slug.as_str(), Who::Operator)).await?),
            false => bank.catch_up(slug.as_str()).await?,
        }
    }
    let (transaction, permit) = match is_rehearsal {
        true => bank.db.begin_rehearsal(slug.as_str()).await?,
        false => bank.db.begin_write(slug.as_str()).await?,
    };
    let is_new = centres::row_of(&transaction, slug.as_str()).await?.is_none();
    if is_new {
        create(&transaction, slug, name, calendar).await?;
    }
    let write =
        Write::begin((transaction, permit), &Caller::new(slug.as_str(), Who::Operator), bank.now()).await?;
    while !ledger::post_some_closings(&write).await? {}
    write.record(Change::to("centre", slug, is_new));
    Ok((write, is_new))
}

/// A change of policy holds for all time, so every account is replayed after one.
#[use_case]
pub async fn declare(write: &mut Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let slug = write.centre.slug.clone();
    let mut row = centres::row_of(write.db(), &slug).await?.ok_or_else(|| Error::no_such("centre", &slug))?;
    let mut change = Change::to("centre", &slug, false);
    let zone = wanted.calendar.map(|calendar| calendar.zone_name().to_owned());
    if zone.as_ref().is_some_and(|zone| *zone != row.time_zone) && has_dated_records(write).await? {
        let message = format!(
            "the time zone must stay {}, because allocations, jobs or storage have been dated in it",
            row.time_zone
        );
        return Err(Error::in_field("time_zone", message));
    }
    change.set(&mut row.name, wanted.name.map(|name| name.to_string()), |name| format!("name {name}"));
    change.set(&mut row.time_zone, zone, |zone| format!("time zone {zone}"));
    change.set(&mut row.pace_margin, wanted.pace_margin, |margin| {
        format!("alert threshold {} points", margin.percent(0))
    });
    if row.holds_mail && wanted.holds_mail == Some(false) {
        outbox::withdraw_alerts(write).await?;
    }
    change.switch(&mut row.holds_mail, wanted.holds_mail, "email is paused", "email is sent");
    let mut policy = write.centre.policy;
    change.switch(
        &mut policy.carry_debt,
        wanted.carry_debt,
        "all overspending is carried forward",
        "overspending beyond a credit limit is written off",
    );
    change.set(&mut policy.overhead_percent, wanted.overhead_percent, |percent| {
        format!("overhead on contributed hardware {percent}%")
    });
    change.switch(
        &mut policy.calendar_hours,
        wanted.calendar_hours,
        "each quarter counts its real length",
        "each quarter counts as 2,190 hours",
    );
    change.set(&mut policy.hold_grace_minutes, wanted.hold_grace_minutes, |minutes| {
        format!("funds stay reserved for {minutes} minutes after a time limit")
    });
    let mut purposes = write.centre.purposes.clone();
    change.set(&mut purposes, wanted.purposes.map(own_purposes), |all| {
        format!("purposes [{}]", all.join(", "))
    });
    row.purposes = to_json(&purposes)?;
    let is_new_policy = policy != write.centre.policy;
    // The two settings for cancelling change nothing that is past, so they need no replay.
    change.set(&mut policy.cancel_notice_hours, wanted.cancel_notice_hours, |hours| {
        format!("{hours} hours of notice to cancel a reservation for free")
    });
    change.set(&mut policy.late_cancel_percent, wanted.late_cancel_percent, |percent| {
        format!("cancelling with less notice costs {percent}%")
    });
    let row = centre::Model { policy: to_json(&policy)?, closed_through: write.close_until(), ..row };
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

async fn create(
    transaction: &db::Transaction,
    slug: &Slug,
    name: Option<&Title>,
    calendar: Option<&Calendar>,
) -> Result<()> {
    let needed = |field| Error::in_field(field, format!("this is needed, because the centre {slug} is new"));
    db::lock(transaction, INSTALLATION_LOCK).await?;
    // The centre has no transaction of its own yet, so these statements go to the connection.
    let highest = sql!("SELECT MAX(id) FROM centres").aggregate::<i64>(transaction).await?;
    let row = centre::Model {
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
        branding: to_json(&Branding::default())?,
        awaits_first_admin: false,
        billing: "{}".into(),
        recurring: "[]".into(),
        invoices_from: None,
        next_departure_at: None,
    };
    centre::Entity::insert(row.clone().into_active_model()).exec_without_returning(transaction).await?;
    let su = currency::Model { centre_id: row.id, code: Currency::su() };
    currency::Entity::insert(su.into_active_model()).exec_without_returning(transaction).await?;
    Ok(())
}

async fn has_dated_records(read: &Read) -> Result<bool> {
    Ok(read.select::<allocation::Entity>().exists().await?
        || read.select::<run::Entity>().exists().await?
        || read.centre.next_departure_at.is_some()
        || filesystems::have_dates(read).await?)
}
