//! Reservations that were ended or charged before their time, by a clock that was ahead.

use bursar_domain::access::Scope;
use bursar_domain::{Amount, ReservationId, Run, RunId};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

use super::lifecycle::{UNDECIDED, UNPLACED, hold};
use super::list::prices;
use super::requesting::validate;
use super::{change_to, clusters_of};
use crate::books::allocations;
use crate::books::runs::Revision;
use crate::store::entities::{refund, reservation, run};
use crate::{Error, ReservationState, Result, Write};

/// Restores the reservations that were ended early, and returns their ids.
#[boxed]
pub(crate) async fn revive(write: &Write, reason: &str) -> Result<Vec<ReservationId>> {
    let mut revived = Vec::new();
    for row in
        write.select::<reservation::Entity>().filter(reservation::Column::EndsAt.gt(write.now)).all().await?
    {
        let was_ended_as = |remark: &str| row.starts_at > write.now && row.remark.as_deref() == Some(remark);
        let former = match row.state {
            ReservationState::Declined if was_ended_as(UNDECIDED) => {
                Some(reservation::Model { state: ReservationState::Asked, remark: None, ..row })
            }
            ReservationState::Failed if was_ended_as(UNPLACED) => approve_again(write, row).await?,
            ReservationState::Charged | ReservationState::Cancelled => {
                take_back_charge(write, row, reason).await?
            }
            ReservationState::Asked
            | ReservationState::Approved
            | ReservationState::Declined
            | ReservationState::Failed => None,
        };
        if let Some(row) = former {
            revived.push(row.id);
            write.record(change_to(&row, format!("{} again, as {reason}", row.state)));
            write.save(row).await?;
        }
    }
    Ok(revived)
}

/// A reservation stays failed if its cores or its funds have gone to others meanwhile.
async fn approve_again(write: &Write, row: reservation::Model) -> Result<Option<reservation::Model>> {
    let parts = clusters_of(write, &row).await?;
    let costs = match validate(write, &row, &parts).await {
        Err(Error::Invalid { .. } | Error::Conflict(_)) => return Ok(None),
        costs => costs?,
    };
    let row = reservation::Model {
        state: ReservationState::Approved,
        owed_seconds: row.period().seconds(),
        remark: None,
        ..row
    };
    hold(write, &row, &parts, costs).await?;
    Ok(Some(row))
}

/// Turns the charge into a hold again. A charge that has been refunded stays, as the refund would go with it.
async fn take_back_charge(
    write: &Write,
    row: reservation::Model,
    reason: &str,
) -> Result<Option<reservation::Model>> {
    let early: Vec<(RunId, i64)> = write
        .select::<run::Entity>()
        .where_eq(run::Column::JobId, row.run(0, 0).job_id)
        .where_eq(run::Column::State, Run::RESERVED)
        .filter(run::Column::EndedAt.gt(write.now))
        .values([run::Column::Id, run::Column::ElapsedSeconds])
        .await?;
    let Some(&(_, owed_seconds)) = early.first() else { return Ok(None) };
    let runs: Vec<RunId> = early.into_iter().map(|(id, _)| id).collect();
    if write.select::<refund::Entity>().where_in(refund::Column::RunId, runs.iter().copied()).exists().await?
    {
        return Ok(None);
    }
    // A revision removes no run that a scheduler vouches for, and none has reported these.
    write
        .update::<run::Entity>()
        .where_in(run::Column::Id, runs.iter().copied())
        .set(run::Column::IsFromCalls, false)
        .run()
        .await?;
    let mut revision = Revision::new(write);
    revision.remove(runs).await?;
    revision.post(reason).await?;
    let last_end = "UPDATE clusters SET last_run_ended_at = (
        SELECT MAX(ended_at) FROM runs r WHERE r.centre_id = clusters.centre_id AND r.cluster_id = clusters.id)
        WHERE centre_id = ? AND last_run_ended_at > ?";
    sql!(last_end, write.centre.id, write.now).run(write.db()).await?;

    // Nobody was notified of the charge, so nobody is notified that it is undone.
    let state = if row.state == ReservationState::Charged { ReservationState::Approved } else { row.state };
    let row = reservation::Model { state, told: Some(state), owed_seconds, ..row };
    let allocations = allocations::allocations(write, &Scope::Accounts([row.account_id].into())).await?;
    let mut costs = prices(write, &row, owed_seconds).await?;
    for cost in &mut costs {
        cost.retain(|(currency, amount)| {
            *amount > Amount::ZERO && allocations.iter().any(|each| each.currency == *currency)
        });
    }
    let parts = clusters_of(write, &row).await?;
    hold(write, &row, &parts, costs).await?;
    Ok(Some(row))
}
