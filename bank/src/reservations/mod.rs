//! Advance reservations: asked for, held on approval, placed by the scheduler, and charged as one run on each cluster.

mod asking;
mod course;
mod entity;
mod list;
mod reviving;

use std::collections::HashSet;

use bursar_domain::admission::Prepaid;
use bursar_domain::{ClusterId, Period, ProjectId, ReservationId, Run};
use sea_orm::{ColumnTrait, ExprTrait};

pub use asking::{Wish, approve, ask, cancel, decline};
pub use course::{conclude, note_placement, tell};
pub use list::{Reservation, find, table};
pub(crate) use reviving::revive;

use crate::audit::Scrubber;
use crate::db::from_json;
use crate::{Error, Read, Result, Write, accounts};
use entity::{Column, Entity, Model};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum State {
    Asked,
    Approved,
    Charged,
    Declined,
    Cancelled,
    Failed,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Part {
    cluster: ClusterId,
    cores: i64,
    /// The scheduler has it.
    is_placed: bool,
}

impl Model {
    fn period(&self) -> Period {
        Period { start: self.starts_at, end: self.ends_at }
    }

    fn parts(&self) -> Result<Vec<Part>> {
        from_json(&self.parts)
    }

    /// What one part is held and charged as.
    fn run(&self, cores: i64, seconds: i64) -> Run {
        Run {
            submitted_at: Some(self.starts_at),
            is_elapsed_inferred: false,
            state: Some(Run::RESERVED.into()),
            job_name: Some(self.purpose.clone()),
            ..Run::bare(
                format!("reservation-{}", self.id.0),
                self.starts_at,
                self.starts_at.plus_seconds(seconds),
                cores,
            )
        }
    }
}

/// Those that have not ended, each with its cores there.
pub(crate) async fn approved_on(
    read: &Read,
    cluster: ClusterId,
) -> Result<Vec<(ReservationId, Period, i64)>> {
    let mut all = Vec::new();
    for row in
        read.all_where::<Entity>(Column::State.eq(State::Approved).and(Column::EndsAt.gt(read.now))).await?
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
pub(crate) async fn prepaid(read: &Read, named: HashSet<ReservationId>) -> Result<Vec<Prepaid>> {
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let mut all = Vec::new();
    for row in read
        .all_where::<Entity>(
            Column::Id.is_in(named).and(Column::State.is_in([State::Approved, State::Charged])),
        )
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

/// A closed project could run nothing in them, and would pay all the same.
pub(crate) async fn refuse_closing(read: &Read, project: ProjectId) -> Result<()> {
    let query =
        "SELECT r.id FROM reservations r JOIN accounts a ON a.centre_id = r.centre_id AND a.id = r.account_id
        WHERE r.centre_id = ? AND a.project_id = ? AND r.state = ? AND r.starts_at > ?";
    match sql!(query, read.centre.id, project, State::Approved, read.now).first::<i64>(read.db()).await? {
        Some(number) => {
            Err(Error::Conflict(format!("its reservation {number} is to come; cancel that first")))
        }
        None => Ok(()),
    }
}

pub(crate) async fn forget(
    write: &Write,
    person: bursar_domain::PersonId,
    scrubber: &Scrubber,
) -> Result<()> {
    for row in write.select::<Entity>().all(write.db()).await? {
        let clean = |text: &str| scrubber.clean_as(text, row.person_id == person);
        let (purpose, remark) = (clean(&row.purpose), row.remark.as_deref().map(clean));
        if (&purpose, &remark) != (&row.purpose, &row.remark) {
            let update = "UPDATE runs SET job_name = ? WHERE centre_id = ? AND job_id = ? AND job_name = ?";
            sql!(update, &purpose, write.centre.id, row.run(0, 0).job_id, &row.purpose)
                .run(write.db())
                .await?;
            write.save(Model { purpose, remark, ..row }).await?;
        }
    }
    Ok(())
}

/// Whether any reservation, in whatever state, has a part on the cluster.
pub(crate) async fn any_on(read: &Read, cluster: ClusterId) -> Result<bool> {
    for row in read.select::<Entity>().all(read.db()).await? {
        if row.parts()?.iter().any(|part| part.cluster == cluster) {
            return Ok(true);
        }
    }
    Ok(false)
}
