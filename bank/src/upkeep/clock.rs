//! Recovering from a clock that ran far ahead.
//!
//! Only what Bursar did by itself as time passed is taken back, and it is done again when that time really comes.
//! What people did keeps its date, except a cut-over that was meant to be at once.

use bursar_domain::access::Scope;
use bursar_domain::admission::brake::ANSWER_DAYS;
use bursar_domain::books::Dated;
use bursar_domain::{DepartmentId, Former, Instant, ReservationId};
use bursar_macros::boxed;
use sea_orm::{ColumnTrait, ExprTrait};

use crate::books::funding::Funder;
use crate::books::{allocations, ledger, locks, runs};
use crate::directory::{accounts, projects};
use crate::store::centres;
use crate::store::db::{InCentre, from_json, to_json};
use crate::store::entities::{
    acceptance, audit_entry, brake, centre, cluster, credential, deferral, department, former_member, import,
    join_request, mail, mailing, person, project, project_detail, publication, pull_back, request, review,
    scheduler_report,
};
use crate::workflows::{alerts, outbox, requests, reservations};
use crate::{
    Centre, Change, CredentialKind, Error, MailPurpose, MailState, PullBackState, Read, Result, Write,
};

/// A clock that is no further than this behind the books is a little slow, and undoes nothing.
const SLOW_SECONDS: i64 = Instant::DAY_SECONDS;
/// The books note the time this often.
const NOTED_SECONDS: i64 = 3600;
/// A centre that was at work on more days than this has really lived through them.
const MAX_MISTAKEN_DAYS: i64 = 30;
const REASON: &str = "the clock had been ahead";

/// Lets a later transaction find out that this one's clock was ahead.
#[boxed]
pub(crate) async fn note_time(write: &Write) -> Result<()> {
    if write.now.seconds_since(write.centre.closed_through) > NOTED_SECONDS {
        centres::note_closed(write).await?;
    }
    Ok(())
}

/// Whether the books are far ahead of the clock, and nothing shows that it is the clock which is wrong now.
#[boxed]
pub(crate) async fn was_ahead(read: &Read) -> Result<bool> {
    if read.centre.closed_through.seconds_since(read.now) <= SLOW_SECONDS
        || locks::locked_until(read).await? > Some(read.now)
    {
        return Ok(false);
    }
    // A clock that jumps ahead leaves a gap behind it. Work on the very next day shows that this time has really passed.
    let (soon, tomorrow) = (read.now.plus_seconds(NOTED_SECONDS), read.now.plus_seconds(SLOW_SECONDS));
    let later = sql!(
        "SELECT COUNT(DISTINCT written_at / 86400), MIN(written_at) FROM entries WHERE centre_id = ? AND written_at > ?",
        read.centre.id,
        soon
    );
    let (days, first) = later.first::<(i64, Option<Instant>)>(read.db()).await?.unwrap_or_default();
    Ok(days <= MAX_MISTAKEN_DAYS && first.is_none_or(|first| first > tomorrow))
}

/// Puts the centre as it would be if no clock had been later than now.
#[boxed]
pub(crate) async fn set_back(mut write: Write) -> Result<()> {
    if !was_ahead(&write).await? {
        return Ok(());
    }
    let reached = bursar_domain::long_day(write.calendar().day_of(write.centre.closed_through));
    tracing::debug!(
        centre = write.centre.slug,
        reached,
        "the clock has gone back, so the books are set back"
    );
    write.set_centre(Centre { closed_through: write.now, ..write.centre.clone() });
    centres::note_closed(&write).await?;
    correct_times(&write).await?;
    ledger::replay_everything(&write, REASON).await?;
    let revived = reservations::revive(&write, REASON).await?;
    set_mail_back(&write, &revived).await?;
    alerts::undo_future_changes(&write).await?;
    let details = format!(
        "the clock has gone back from {reached}, so what was closed or ended after the present time is taken back"
    );
    write.record(Change::event("centre", &write.centre.slug, details));
    write.commit().await
}

/// Balances that were adopted as of a wrong clock's time would leave every job until then uncharged. A cut-over that
/// was chosen for a later day is not at the very second at which it was entered.
///
/// It has a transaction of its own, so that an opening balance which does not fit today's funding stops nothing else.
#[boxed]
pub(crate) async fn redate_openings(write: Write) -> Result<()> {
    match open_now(&write).await {
        Ok(()) => write.commit().await,
        Err(Error::Invalid { .. } | Error::Conflict(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn open_now(write: &Write) -> Result<()> {
    let later = write.select::<audit_entry::Entity>().filter(audit_entry::Column::WrittenAt.gt(write.now));
    let times: Vec<Instant> = later.distinct().values([audit_entry::Column::WrittenAt]).await?;
    let mut funder = Funder::new(write);
    for account in accounts::within(write, &Scope::WholeCentre).await? {
        for opening in account.terms.openings.iter().filter(|opening| times.contains(&opening.at)) {
            let key = allocations::opening_key(&account, &opening.currency);
            let through = allocations::find(write, &key)
                .await
                .ok()
                .map(|(_, own)| write.calendar().last_day(own.period));
            funder.set_opening_balance(&account, Dated { at: write.now, ..opening.clone() }, through).await?;
        }
    }
    funder.finish(REASON).await
}

/// Brings back the times that Bursar itself noted, and what it did because of them.
async fn correct_times(write: &Write) -> Result<()> {
    let (now, soon) = (write.now, write.now.plus_seconds(requests::REMINDER_SECONDS));
    runs::revive_unexpired_holds(write).await?;
    let reviews = write.update::<review::Entity>().filter(review::Column::DueAt.gt(soon));
    reviews.set(review::Column::IsReminded, false).run().await?;
    let requests = write.update::<request::Entity>().filter(request::Column::RemindedDeadlineAt.gt(soon));
    requests.set(request::Column::RemindedDeadlineAt, None::<i64>).run().await?;
    // A mailing that has lost its email is not sent again when that email is withdrawn.
    let mailings = write.update::<mailing::Entity>().filter(mailing::Column::DueAt.gt(now));
    mailings.set(mailing::Column::DueAt, now).set(mailing::Column::MailId, None::<i64>).run().await?;
    // Members are asked about again if their jobs still wait, and PIs are warned again when the day really comes.
    let week_ahead = now.plus_seconds(ANSWER_DAYS * Instant::DAY_SECONDS);
    write.delete::<brake::Entity>().filter(brake::Column::EndsAt.gt(week_ahead)).run().await?;
    let warnings = write.delete::<pull_back::Entity>().filter(pull_back::Column::WarnedAt.gt(now));
    warnings.filter(pull_back::Column::State.ne(PullBackState::PulledBack)).run().await?;
    let announced = write.update::<pull_back::Entity>().filter(pull_back::Column::AnnouncedAt.gt(now));
    announced.set(pull_back::Column::AnnouncedAt, None::<i64>).run().await?;
    for row in write.select::<pull_back::Entity>().filter(pull_back::Column::EndedAt.gt(now)).all().await? {
        let state = if row.reason.is_some() { PullBackState::ExemptionAsked } else { PullBackState::Warned };
        write.save(pull_back::Model { state, told: Some(state), ended_at: None, ..row }).await?;
    }
    // A sign-in link lasts only as long as it was meant to.
    let links =
        write.update::<credential::Entity>().where_in(credential::Column::Kind, CredentialKind::LINKS);
    let lifetime = credential::Column::ExpiresAt.into_expr().sub(credential::Column::CreatedAt.into_expr());
    let links = links.filter(credential::Column::CreatedAt.gt(now));
    links.set(credential::Column::ExpiresAt, lifetime.add(now)).run().await?;

    cap_at_now::<centre::Entity>(write, &[centre::Column::VerifiedAt]).await?;
    let reported = [scheduler_report::Column::ReportedAt, scheduler_report::Column::CheckedAt];
    cap_at_now::<scheduler_report::Entity>(write, &reported).await?;
    cap_at_now::<cluster::Entity>(write, &[cluster::Column::HeardAt, cluster::Column::SyncedAt]).await?;
    cap_at_now::<credential::Entity>(write, &[credential::Column::CreatedAt]).await?;
    cap_at_now::<deferral::Entity>(write, &[deferral::Column::DeferredAt]).await?;
    cap_at_now::<project::Entity>(write, &[project::Column::CreatedAt, project::Column::ClosedAt]).await?;
    cap_at_now::<person::Entity>(write, &[person::Column::KnownSince]).await?;
    cap_at_now::<join_request::Entity>(
        write,
        &[join_request::Column::AskedAt, join_request::Column::AnsweredAt],
    )
    .await?;
    cap_at_now::<acceptance::Entity>(write, &[acceptance::Column::AcceptedAt]).await?;
    cap_at_now::<publication::Entity>(write, &[publication::Column::LookUpAt]).await?;
    cap_at_now::<project_detail::Entity>(
        write,
        &[project_detail::Column::ReviewedAt, project_detail::Column::RemindedAt],
    )
    .await?;
    projects::undo_early_departures(write).await?;
    cap_at_now::<former_member::Entity>(write, &[former_member::Column::EndedAt]).await?;
    redate_moves(write).await?;
    cap_at_now::<import::Entity>(write, &[import::Column::UpdatedAt]).await
}

/// A move cannot be entered ahead, so one that is in the future was made today.
async fn redate_moves(write: &Write) -> Result<()> {
    let redated = |text: &str| {
        let mut former: Former<Option<DepartmentId>> = from_json(text)?;
        former.end_by(write.calendar().start_of(write.today()));
        to_json(&former)
    };
    for row in
        write.select::<project::Entity>().filter(project::Column::FormerDepartments.ne("[]")).all().await?
    {
        write.save(project::Model { former_departments: redated(&row.former_departments)?, ..row }).await?;
    }
    for row in
        write.select::<department::Entity>().filter(department::Column::FormerParents.ne("[]")).all().await?
    {
        write.save(department::Model { former_parents: redated(&row.former_parents)?, ..row }).await?;
    }
    for row in write
        .select::<project_detail::Entity>()
        .filter(project_detail::Column::FormerSciences.ne("[]"))
        .all()
        .await?
    {
        let mut former: Former<Option<String>> = from_json(&row.former_sciences)?;
        former.end_by(write.calendar().start_of(write.today()));
        write.save(project_detail::Model { former_sciences: to_json(&former)?, ..row }).await?;
    }
    Ok(())
}

async fn cap_at_now<E: InCentre>(write: &Write, columns: &[E::Column]) -> Result<()> {
    for &column in columns {
        write.update::<E>().filter(column.gt(write.now)).set(column, write.now).run().await?;
    }
    Ok(())
}

/// Withdraws the waiting emails that only a clock that was ahead has caused. The other emails go now.
async fn set_mail_back(write: &Write, revived: &[ReservationId]) -> Result<()> {
    let now = write.now;
    let waiting =
        write.select::<mail::Entity>().where_eq(mail::Column::State, MailState::Waiting).all().await?;
    let is_of_time = |row: &mail::Model| matches!(row.purpose, MailPurpose::Brake | MailPurpose::Notice);
    let is_false = |row: &&mail::Model| {
        let is_about = |id: &ReservationId| row.subject.starts_with(&format!("Reservation {} ", id.0));
        row.written_at > now && (row.purpose.is_optional() || is_of_time(row) || revived.iter().any(is_about))
    };
    outbox::withdraw(write, &waiting.iter().filter(is_false).map(|row| row.id).collect::<Vec<_>>()).await?;
    use mail::Column::{LeasedUntil, NextAttemptAt, SentAt, WrittenAt};
    cap_at_now::<mail::Entity>(write, &[WrittenAt, SentAt, NextAttemptAt, LeasedUntil]).await
}
