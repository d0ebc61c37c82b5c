//! The last error of each background task, stored so that every process can show it.

use bursar_domain::{Calendar, Instant};

use crate::table::{Kind, Table};
use crate::{Bank, Error, Result, row};

/// A part of a tick that can fail by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Task {
    Closing,
    Reservations,
    LostHolds,
    Reminders,
    ReservationMail,
    Statistics,
    Alerts,
    Summaries,
    Mail,
}

impl Task {
    pub fn title(self) -> &'static str {
        match self {
            Self::Closing => "Posting closing entries",
            Self::Reservations => "Charging reservations",
            Self::LostHolds => "Releasing the funds reserved for lost jobs",
            Self::Reminders => "Writing reminders about requests",
            Self::ReservationMail => "Writing emails about reservations",
            Self::Statistics => "Packing statistics",
            Self::Alerts => "Reviewing alerts",
            Self::Summaries => "Writing summaries and saved views",
            Self::Mail => "Sending email",
        }
    }

    /// Keeps the error, or clears the last one. It opens no `Write`, since opening one may be what fails.
    pub async fn note(self, bank: &Bank, centre: &str, error: Option<&Error>) -> Result<()> {
        const MOST_CHARACTERS: usize = 2_000;
        let statement = match error {
            Some(error) => sql!(
                "INSERT INTO task_failures (centre_id, task, first_failed_at, last_failed_at, error)
                 SELECT id, ?, ?, ?, ? FROM centres WHERE slug = ?
                 ON CONFLICT (centre_id, task) DO UPDATE SET last_failed_at = excluded.last_failed_at, error = excluded.error",
                self,
                bank.now(),
                bank.now(),
                error.to_string().chars().filter(|c| *c != '\0').take(MOST_CHARACTERS).collect::<String>(),
                centre
            ),
            None => {
                let own = sql!(
                    "FROM task_failures WHERE task = ? AND centre_id IN (SELECT id FROM centres WHERE slug = ?)",
                    self,
                    centre
                );
                // Most ticks have nothing to clear, and should not wait for the write lock.
                if !sql!("SELECT 1").then(own.clone()).exists(bank.db.lookups()).await? {
                    return Ok(());
                }
                sql!("DELETE").then(own)
            }
        };
        bank.db.commit(centre, [statement]).await.map(drop)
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
pub async fn failures(bank: &Bank) -> Result<Vec<Failure>> {
    let query = "SELECT slug, task, first_failed_at, last_failed_at, error
        FROM task_failures f JOIN centres c ON c.id = f.centre_id WHERE NOT c.is_suspended ORDER BY slug, task";
    sql!(query).rows(bank.db.lookups()).await
}

impl super::Operator {
    /// The failures of one centre, or of all. Times are in UTC.
    pub async fn failing_tasks(&self, bank: &Bank, centre: Option<&str>) -> Result<Table> {
        let columns = [
            ("slug", "Centre", Kind::Text),
            ("task", "Task", Kind::Text),
            ("first_failed_at", "Failing since", Kind::Time),
            ("last_failed_at", "Last tried", Kind::Time),
            ("error", "Last error", Kind::Prose),
        ];
        let mut table = Table::new("Failing tasks, with times in UTC", &Calendar::in_zone("UTC")?, columns);
        for Failure { slug, task, first_failed_at, last_failed_at, error } in failures(bank).await? {
            if centre.is_none_or(|centre| centre == slug) {
                table.rows.push(row![slug, task.title(), first_failed_at, last_failed_at, error]);
            }
        }
        Ok(table)
    }
}
