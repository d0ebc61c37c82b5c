//! The whole centre's holdings, kept so that pages need not work them out. They are used only while nothing has
//! changed, which the audit trail tells, so a page is never out of date.

use bursar_domain::Instant;
use bursar_domain::access::Scope;
use bursar_macros::{boxed, use_case};

use super::holdings::{Holding, measure};
use crate::store::entities::{audit_entry, filesystem, storage_summary};
use crate::{Error, Read, Result, Write};

/// Lists the holdings of some accounts at an instant. Those of the whole centre include the directories of no project.
#[boxed]
pub(crate) async fn holdings(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Holding>> {
    /// For more accounts than this, reading the summary is quicker.
    const FEW_ACCOUNTS: usize = 50;
    let is_wide = !matches!(scope, Scope::Accounts(ids) if ids.len() <= FEW_ACCOUNTS);
    let Some(mut all) = (if is_wide && at == read.now { stored(read).await? } else { None }) else {
        return measure(read, scope, at).await;
    };
    if *scope != Scope::WholeCentre {
        all.retain(|own| own.project.as_ref().is_some_and(|(account, _)| scope.contains(*account)));
    }
    Ok(all)
}

async fn stored(read: &Read) -> Result<Option<Vec<Holding>>> {
    // Signing in is the commonest entry, and nothing about a person bears on storage.
    let query = "SELECT content FROM storage_summaries s WHERE centre_id = ? AND starts_at = ? AND NOT EXISTS (
        SELECT 1 FROM audit t WHERE t.centre_id = s.centre_id AND t.id > s.audit_id AND t.subject NOT LIKE 'person %')";
    let content = sql!(query, read.centre.id, read.calendar().start_of(read.today()))
        .first::<Vec<u8>>(read.db())
        .await?;
    Ok(content.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
}

#[boxed]
pub(crate) async fn summary_is_wrong(read: &Read) -> Result<bool> {
    let Some(stored) = stored(read).await? else { return Ok(false) };
    Ok(stored != measure(read, &Scope::WholeCentre, read.now).await?)
}

pub struct Summary(storage_summary::Model);

/// Makes a new summary if one is needed. This is the long part, so it needs no write.
#[use_case]
pub async fn summarise(read: &Read) -> Result<Option<Summary>> {
    read.require_admin()?;
    if !read.select::<filesystem::Entity>().exists().await? || stored(read).await?.is_some() {
        return Ok(None);
    }
    Ok(Some(Summary(storage_summary::Model {
        centre_id: read.centre.id,
        starts_at: read.calendar().start_of(read.today()),
        audit_id: read.select::<audit_entry::Entity>().max(audit_entry::Column::Id).await?.unwrap_or(0),
        content: postcard::to_stdvec(&measure(read, &Scope::WholeCentre, read.now).await?)
            .map_err(Error::internal)?,
    })))
}

#[use_case]
pub async fn save_summary(write: &Write, Summary(row): Summary) -> Result<()> {
    write.require_admin()?;
    write.save(row).await
}
