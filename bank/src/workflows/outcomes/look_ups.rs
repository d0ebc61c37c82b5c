//! The DOIs whose details are still to be fetched. No transaction is open while Crossref is asked.

use bursar_domain::outcomes::{Doi, Paper};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use super::publications::{filled, paper_of};
use crate::store::entities::publication::{Column, Entity, Model};
use crate::{Read, Result, Write};

/// Lists some of the DOIs that are due, the newest first, as their PI may be waiting.
#[use_case]
pub async fn due(read: &Read, most: u64) -> Result<Vec<Doi>> {
    read.require_admin()?;
    let rows = read
        .select::<Entity>()
        .filter(Column::LookUpAt.lte(read.now))
        .order_by_desc(Column::LookUpAt)
        .limit(most);
    let dois =
        indexmap::IndexSet::<Doi>::from_iter(rows.all().await?.iter().filter_map(|row| paper_of(row).doi));
    Ok(dois.into_iter().collect())
}

pub enum Reply {
    Found(Paper),
    /// The DOI is mistyped, or another agency has registered it.
    Unknown,
    AskAgainIn {
        seconds: i64,
    },
}

/// Fills in what the waiting publications with this DOI lack. What people have typed stays.
#[use_case]
pub async fn note(write: &Write, doi: &Doi, reply: &Reply) -> Result<()> {
    write.require_admin()?;
    let waiting =
        write.select::<Entity>().where_eq(Column::Doi, doi.as_str()).filter(Column::LookUpAt.is_not_null());
    let answered = |row: Model| match reply {
        Reply::Found(found) => {
            Model { look_up_at: None, ..filled(write, &row, paper_of(&row).completed_by(found.clone())) }
        }
        Reply::Unknown => Model { look_up_at: None, ..row },
        Reply::AskAgainIn { seconds } => Model { look_up_at: Some(write.now.plus_seconds(*seconds)), ..row },
    };
    write.save_all(waiting.all().await?.into_iter().map(answered)).await
}
