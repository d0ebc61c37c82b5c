//! The emails that follow each change of a reservation's state.

use bursar_macros::use_case;
use sea_orm::{ColumnTrait, ExprTrait};

use super::{Reservation, describe};
use crate::directory::{people, projects};
use crate::store::entities::{person, reservation};
use crate::workflows::outbox::{self, Message};
use crate::{MailPurpose, Person, Read, ReservationState, Result, Write};

/// Emails the admins about each new request, and a project's PI and managers about each outcome. Returns the number
/// of emails.
#[use_case]
pub async fn notify(
    write: &Write,
    compose: impl Fn(&Person, &Reservation) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    let notified_state = reservation::Column::Told;
    let has_changed =
        notified_state.is_null().or(notified_state.into_expr().ne(reservation::Column::State.into_expr()));
    let mut rows = write.select::<reservation::Entity>().filter(has_changed).all().await?;
    rows.sort_by_key(|row| row.id);
    let mut written = 0;
    for row in rows {
        let reservation = describe(write, row.clone()).await?;
        for person in recipients(write, &row).await? {
            outbox::enqueue(write, person.id, MailPurpose::Request, compose(&person, &reservation)).await?;
            written += 1;
        }
        write.save(reservation::Model { told: Some(row.state), ..row }).await?;
    }
    Ok(written)
}

async fn recipients(read: &Read, row: &reservation::Model) -> Result<Vec<Person>> {
    match row.state {
        ReservationState::Charged => Ok(Vec::new()),
        ReservationState::Asked => {
            let admins = read.select::<person::Entity>().where_eq(person::Column::IsAdmin, true);
            people::present(read, admins.values([person::Column::Id]).await?).await
        }
        _ => projects::leaders(read, row.account_id).await,
    }
}
