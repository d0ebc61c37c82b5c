//! The last error of each background task, stored so that every process can show it.

use bursar_domain::{Calendar, Instant};
use bursar_macros::use_case;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QuerySelect};

use super::keys;
use crate::store::entities::centre;
use crate::store::entities::task_failure::{Column, Entity, Model};
use crate::tables::{Report, Row};
use crate::{Bank, Error, Result};

/// A part of a tick that can fail by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Task {
    Closing,
    LongChanges,
    Reservations,
    LostHolds,
    Reminders,
    ReservationMail,
    Brakes,
    PullBacks,
    Statistics,
    Storage,
    Alerts,
    Summaries,
    Drafts,
    LastDays,
    TermsOfUse,
    Announcements,
    AnnualReviews,
    Crossref,
    Ldap,
    Mail,
}

impl Task {
    pub fn title(self) -> &'static str {
        match self {
            Self::Closing => "Posting closing entries",
            Self::LongChanges => "Finishing a change that was interrupted",
            Self::Reservations => "Charging reservations",
            Self::LostHolds => "Releasing the funds reserved for lost jobs",
            Self::Reminders => "Writing reminders about requests",
            Self::ReservationMail => "Writing emails about reservations",
            Self::Brakes => "Writing emails about weekly limits",
            Self::PullBacks => "Checking the pull-back rules",
            Self::Statistics => "Packing statistics",
            Self::Storage => "Summing up storage",
            Self::Alerts => "Checking for alerts",
            Self::Summaries => "Writing summaries and saved views",
            Self::Drafts => "Writing emails about draft invoices",
            Self::LastDays => "Writing reminders about last days",
            Self::TermsOfUse => "Writing emails about the terms of use",
            Self::Announcements => "Sending announcements",
            Self::AnnualReviews => "Writing reminders about annual reviews",
            Self::Crossref => "Fetching details of publications from Crossref",
            Self::Ldap => "Syncing with the LDAP directory",
            Self::Mail => "Sending email",
        }
    }

    /// Stores the error, or clears the last one. It opens no `Write`, since opening one may be what fails.
    #[use_case]
    pub async fn note(self, bank: &Bank, centre: &str, error: Option<&Error>) -> Result<()> {
        const MAX_CHARACTERS: usize = 2_000;
        let (db, own) = (bank.db.lookups(), centre::Entity::find().filter(centre::Column::Slug.eq(centre)));
        let Some(centre_id) = own.select_only().column(centre::Column::Id).into_tuple().one(db).await? else {
            return Ok(());
        };
        let (task, now) = (self.to_string(), bank.now());
        let statement = match error {
            Some(error) => {
                let error = error.to_string().chars().filter(|c| *c != '\0').take(MAX_CHARACTERS).collect();
                let row = Model { centre_id, task, first_failed_at: now, last_failed_at: now, error };
                let mut again = OnConflict::columns([Column::CentreId, Column::Task]);
                again.update_columns([Column::LastFailedAt, Column::Error]);
                bank.db.build(Entity::insert(row.into_active_model()).on_conflict(again))
            }
            // Most ticks have nothing to clear, and should not wait for the write lock.
            None if Entity::find_by_id((centre_id, task.clone())).one(db).await?.is_none() => return Ok(()),
            None => bank.db.build(
                Entity::delete_many().filter(Column::CentreId.eq(centre_id).and(Column::Task.eq(task))),
            ),
        };
        bank.db.commit(centre, vec![statement]).await.map(drop)
    }
}

#[derive(sea_orm::FromQueryResult)]
pub struct Failure {
    pub slug: String,
    pub task: Task,
    pub first_failed_at: Instant,
    pub last_failed_at: Instant,
    pub error: String,
}

/// The tasks whose last attempt failed, in the centres that are not suspended.
#[use_case]
pub async fn failures(bank: &Bank) -> Result<Vec<Failure>> {
    let query = "SELECT slug, task, first_failed_at, last_failed_at, error
        FROM task_failures f JOIN centres c ON c.id = f.centre_id WHERE NOT c.is_suspended ORDER BY slug, task";
    sql!(query).rows(bank.db.lookups()).await
}

/// A background task whose last attempt failed.
#[derive(Row)]
pub struct FailingTaskRow {
    #[row("Centre")]
    pub slug: String,
    #[row("Task")]
    pub task: &'static str,
    #[row("Failing since")]
    pub first_failed_at: Instant,
    #[row("Last tried")]
    pub last_failed_at: Instant,
    #[row("Last error", prose)]
    pub error: String,
}

impl keys::Operator {
    /// Lists the failing tasks of one centre or of all, with times in UTC.
    #[use_case]
    pub async fn failing_tasks(&self, bank: &Bank, centre: Option<&str>) -> Result<Report<FailingTaskRow>> {
        let mut report = Report::new("Failing tasks, with times in UTC", &Calendar::in_zone("UTC")?);
        for Failure { slug, task, first_failed_at, last_failed_at, error } in failures(bank).await? {
            if centre.is_none_or(|centre| centre == slug) {
                report.rows.push(FailingTaskRow {
                    slug,
                    task: task.title(),
                    first_failed_at,
                    last_failed_at,
                    error,
                });
            }
        }
        Ok(report)
    }
}
