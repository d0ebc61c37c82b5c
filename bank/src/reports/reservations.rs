//! The list of reservations.

use bursar_domain::{Amount, Currency};
use bursar_macros::use_case;

use crate::directory::accounts;
use crate::store::entities::reservation;
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::workflows::reservations::{self, Reservation};
use crate::{Read, ReservationState, Result, row};

const MAX_LISTED: usize = 200;

/// The latest that the actor may see, of one project or of all. Those that wait for a decision come first.
#[use_case]
pub async fn list(read: &Read, project: Option<&str>) -> Result<Table> {
    let columns = [
        ("reservation", "Number", Kind::Number),
        ("state", "State", Kind::Text),
        ("account", "Account", Kind::Text),
        ("starts_at", "From", Kind::Time),
        ("ends_at", "Until", Kind::Time),
        ("what", "Of", Kind::Text),
        ("cores", "Cores", Kind::Number),
        ("cost", "Price", Kind::Text),
        ("price", "Price in SU", Kind::Number),
        ("purpose", "Purpose", Kind::Prose),
        ("remark", "Note", Kind::Prose),
        ("about", "About", Kind::Prose),
        ("is_placed", "Scheduler has it", Kind::Text),
        ("may_cancel", "Can be cancelled", Kind::Text),
    ];
    let (mut table, scope) = (
        Table::new("Reservations", read.calendar(), columns),
        accounts::scope_of_project(read, project).await?,
    );
    let mut rows = read.select::<reservation::Entity>().all().await?;
    rows.retain(|row| scope.contains(row.account_id));
    rows.sort_by_key(|row| (row.state != ReservationState::Asked, std::cmp::Reverse(row.id)));
    for row in rows.into_iter().take(MAX_LISTED) {
        let is_free = row.owed_seconds == 0
            && [ReservationState::Declined, ReservationState::Cancelled, ReservationState::Failed]
                .contains(&row.state);
        let all_cores: i64 = row.parts()?.iter().map(|part| part.cores).sum();
        let Reservation {
            id,
            account,
            purpose,
            period,
            state,
            is_placed,
            cores,
            price,
            price_in_su,
            remark,
            may_cancel,
        } = reservations::describe(read, row).await?;
        let (label, remark) = match state {
            ReservationState::Asked => ("Asked", remark),
            ReservationState::Approved if is_placed => {
                ("Approved", Some(format!("Submit with --reservation={}", id.name())))
            }
            ReservationState::Approved => ("Approved", Some("The scheduler has not got it yet.".into())),
            ReservationState::Charged => ("Charged", remark),
            ReservationState::Declined => ("Declined", remark),
            ReservationState::Cancelled => ("Cancelled", remark),
            ReservationState::Failed => ("Failed", remark),
        };
        let about =
            [purpose.as_str(), &cores].into_iter().chain(remark.as_deref()).collect::<Vec<_>>().join("\n");
        let state = Value::Term(Some(state.to_string()), label);
        table.rows.push(row![
            id.0,
            state,
            Cell::project(&account),
            period.start,
            period.end,
            cores,
            all_cores,
            Some(price).filter(|_| !is_free),
            Value::Exact(if is_free { Amount::ZERO } else { price_in_su }, Currency::su()),
            purpose,
            remark,
            about,
            is_placed,
            may_cancel
        ]);
    }
    Ok(table)
}
