//! The reservations that have been paid for, as pricing and scheduling need them.

use std::collections::HashSet;

use bursar_domain::admission::Prepaid;
use bursar_domain::{ClusterId, Period, ReservationId};
use bursar_macros::boxed;
use sea_orm::{ColumnTrait, ExprTrait};

use crate::directory::accounts;
use crate::store::entities::reservation;
use crate::{Read, ReservationState, Result};

/// Those that have not ended, each with its cores there.
#[boxed]
pub(crate) async fn approved_on(
    read: &Read,
    cluster: ClusterId,
) -> Result<Vec<(ReservationId, Period, i64)>> {
    let mut all = Vec::new();
    for row in read
        .select::<reservation::Entity>()
        .filter(
            reservation::Column::State
                .eq(ReservationState::Approved)
                .and(reservation::Column::EndsAt.gt(read.now)),
        )
        .all()
        .await?
    {
        all.extend(
            row.parts()?
                .iter()
                .filter(|part| part.cluster == cluster)
                .map(|part| (row.id, row.period(), part.cores)),
        );
    }
    Ok(all)
}

/// Of those that jobs name, the ones that are or will be paid for in full.
#[boxed]
pub(crate) async fn prepaid(read: &Read, named: HashSet<ReservationId>) -> Result<Vec<Prepaid>> {
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let mut all = Vec::new();
    for row in
        read.select::<reservation::Entity>()
            .filter(reservation::Column::Id.is_in(named).and(
                reservation::Column::State.is_in([ReservationState::Approved, ReservationState::Charged]),
            ))
            .all()
            .await?
    {
        let siblings = "SELECT id FROM accounts WHERE centre_id = ? AND project_id = ? ORDER BY id";
        let project = accounts::by_id(read, row.account_id).await?.project_id;
        let accounts: Vec<_> = sql!(siblings, read.centre.id, project).values(read.db()).await?;
        all.extend(row.parts()?.iter().map(|part| Prepaid {
            id: row.id,
            cluster: part.cluster,
            cores: part.cores,
            accounts: accounts.clone(),
            period: row.period(),
        }));
    }
    Ok(all)
}
