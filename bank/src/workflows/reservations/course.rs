//! What becomes of a reservation as the scheduler answers and time passes.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Amount, ClusterId, Currency, PersonId, Reported, ReservationId};
use bursar_macros::use_case;
use sea_orm::{ColumnTrait, ExprTrait};

use super::{Reservation, describe};
use crate::books::ledger;
use crate::books::runs::{self, Source};
use crate::directory::clusters::{self, Cluster};
use crate::directory::{accounts, people};
use crate::store::db::to_json;
use crate::store::entities::reservation;
use crate::workflows::admission;
use crate::workflows::outbox::{self, Message};
use crate::{Error, MailPurpose, Person, ReservationState, Result, Write};

/// How long after its start a scheduler may still place it.
const PLACING_SECONDS: i64 = 300;
/// Stored reservations are known by these two remarks to have been ended by time alone.
pub(super) const UNDECIDED: &str = "Nobody decided before its start.";
pub(super) const UNPLACED: &str = "It costs nothing. No agent created it in time.";

pub(super) async fn hold(
    write: &Write,
    row: &reservation::Model,
    parts: &[(Cluster, i64)],
    costs: Vec<Vec<(Currency, Amount)>>,
) -> Result<()> {
    ledger::touch(write, [row.account_id]).await?;
    for ((cluster, cores), cost) in parts.iter().zip(costs) {
        admission::hold_ahead(
            write,
            cluster,
            (row.account_id, row.person_id),
            &row.run(*cores, row.owed_seconds),
            cost,
        )
        .await?;
    }
    Ok(())
}

/// Returns the currencies that each part was held in.
pub(super) async fn release(write: &Write, row: &reservation::Model) -> Result<Vec<Vec<Currency>>> {
    ledger::touch(write, [row.account_id]).await?;
    let mut all = Vec::new();
    for (cluster, cores) in row.clusters(write).await? {
        let run = row.run(cores, 0);
        let held = sql!(
            "SELECT currency FROM holds WHERE centre_id = ? AND job_id = ? AND cluster_id = ?",
            write.centre.id,
            &run.job_id,
            cluster.id
        );
        all.push(held.values(write.db()).await?);
        let (_, changed) = runs::release_holds(write, &cluster, &[run.identity()]).await?;
        ledger::replay(write, changed, "a reservation was given up").await?;
    }
    Ok(all)
}

/// Ends it at no cost. Any jobs that have run in it then pay for themselves.
pub(super) async fn close(
    write: &Write,
    row: reservation::Model,
    state: ReservationState,
    remark: String,
) -> Result<()> {
    release(write, &row).await?;
    write.record(row.change(format!("{state}. {remark}")));
    let inside = sql!(
        "AND account_id IN (SELECT id FROM accounts WHERE centre_id = ?) AND started_at >= ? AND started_at < ? AND reservation = ?",
        write.centre.id,
        row.starts_at,
        row.ends_at,
        row.id
    );
    write.save(reservation::Model { state, owed_seconds: 0, remark: Some(remark), ..row }).await?;
    runs::reprice(write, inside).await.map(drop)
}

/// The scheduler has it, or says why it will not. One refusal fails it on every cluster.
#[use_case]
pub async fn note_placement(
    write: &Write,
    cluster: ClusterId,
    id: ReservationId,
    problem: Option<&str>,
) -> Result<()> {
    write.require(Permission::Schedule, Target::Cluster(cluster))?;
    let Some(row) = write
        .select::<reservation::Entity>()
        .filter(reservation::Column::Id.eq(id).and(reservation::Column::State.eq(ReservationState::Approved)))
        .one()
        .await?
    else {
        return Ok(());
    };
    let mut parts = row.parts()?;
    match (parts.iter_mut().find(|part| part.cluster == cluster), problem) {
        (Some(part), None) if !part.is_placed => part.is_placed = true,
        (Some(part), Some(problem)) if !part.is_placed || write.now < row.starts_at => {
            let name = clusters::by_id(write, cluster).await?.name;
            return close(
                write,
                row,
                ReservationState::Failed,
                format!("It costs nothing. The scheduler of {name} refused it: {problem}"),
            )
            .await;
        }
        _ => return Ok(()),
    }
    write.save(reservation::Model { parts: to_json(&parts)?, ..row }).await
}

/// Charges those that are over, and ends those whose start has come too soon for them.
#[use_case]
pub async fn conclude(write: &Write) -> Result<()> {
    write.require_admin()?;
    let is_open =
        reservation::Column::State.eq(ReservationState::Asked).or(reservation::Column::OwedSeconds.gt(0));
    for row in write
        .select::<reservation::Entity>()
        .filter(is_open.and(reservation::Column::StartsAt.lte(write.now)))
        .all()
        .await?
    {
        let (since_start, is_placed) =
            (write.now.seconds_since(row.starts_at), row.parts()?.iter().all(|part| part.is_placed));
        if row.state == ReservationState::Asked {
            close(write, row, ReservationState::Declined, UNDECIDED.into()).await?;
        } else if !is_placed && since_start >= Ord::min(PLACING_SECONDS, row.owed_seconds) {
            close(write, row, ReservationState::Failed, UNPLACED.into()).await?;
        } else if is_placed && since_start >= row.owed_seconds {
            let (account, pi) = (
                accounts::by_id(write, row.account_id).await?,
                people::by_id(write, row.person_id).await?.ok_or_else(Error::no_such_page)?,
            );
            for (cluster, cores) in row.clusters(write).await? {
                let report = Reported {
                    user: pi.username.parse()?,
                    account: Some(account.name.parse()?),
                    run: row.run(cores, row.owed_seconds),
                };
                runs::record(write, &cluster, vec![report], Source::Calls).await?;
            }
            let state =
                if row.state == ReservationState::Approved { ReservationState::Charged } else { row.state };
            write.save(reservation::Model { state, owed_seconds: 0, ..row }).await?;
        }
    }
    Ok(())
}

/// Mails the admins of each that waits for them, and the PI of what has become of theirs. Returns the number of mails.
#[use_case]
pub async fn notify(
    write: &Write,
    compose: impl Fn(&Person, &Reservation) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    let is_news =
        reservation::Column::Told.is_null().or(sea_orm::sea_query::Expr::col(reservation::Column::Told)
            .ne(sea_orm::sea_query::Expr::col(reservation::Column::State)));
    let mut written = 0;
    for row in write.select::<reservation::Entity>().filter(is_news).all().await? {
        let readers = match row.state {
            ReservationState::Asked => sql!("SELECT id FROM people WHERE centre_id = ? AND is_admin", write.centre.id),
            _ => sql!(
                "SELECT m.person_id FROM members m JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
                 WHERE a.centre_id = ? AND a.id = ? AND m.role IN ('pi', 'manager')",
                write.centre.id, row.account_id
            ),
        };
        let readers =
            people::by_ids(write, readers.values::<PersonId>(write.db()).await?.into_iter().collect())
                .await?;
        let reservation = describe(write, row.clone()).await?;
        for person in
            readers.values().filter(|person| !person.is_removed && row.state != ReservationState::Charged)
        {
            outbox::enqueue(write, person.id, MailPurpose::Request, compose(person, &reservation)).await?;
            written += 1;
        }
        write.save(reservation::Model { told: Some(row.state), ..row }).await?;
    }
    Ok(written)
}
