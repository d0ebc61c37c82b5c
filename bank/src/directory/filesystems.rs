//! The file systems on which projects have storage.

use bursar_domain::storage::{Place, Terms};
use bursar_domain::{FilesystemId, Name};
use bursar_macros::{boxed, use_case};

use crate::store::db::{from_json, to_json};
use crate::store::entities::{filesystem, quota, storage_directory};
use crate::{Error, Read, Result, Write};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filesystem {
    pub id: FilesystemId,
    pub name: String,
    pub terms: Terms,
}

impl Filesystem {
    pub(crate) fn place(&self) -> Place<'_> {
        Place { name: &self.name, path: self.terms.path.as_deref() }
    }

    #[boxed]
    pub(crate) async fn save(&self, write: &Write) -> Result<()> {
        let (centre_id, terms) = (write.centre.id, to_json(&self.terms)?);
        write.save(filesystem::Model { centre_id, id: self.id, name: self.name.clone(), terms }).await
    }
}

/// Lists them in the order in which they were added.
#[use_case]
pub async fn all(read: &Read) -> Result<Vec<Filesystem>> {
    let rows = read.select::<filesystem::Entity>().order_by(filesystem::Column::Id).all().await?;
    rows.into_iter()
        .map(|row| Ok(Filesystem { id: row.id, name: row.name, terms: from_json(&row.terms)? }))
        .collect()
}

#[use_case]
pub async fn find(read: &Read, name: &str) -> Result<Filesystem> {
    let found = all(read).await?.into_iter().find(|own| Name::key_of(&own.name) == Name::key_of(name));
    found.ok_or_else(|| Error::no_such("file system", name))
}

/// [`find`] for what only admins may see or change.
#[use_case]
pub async fn administer(read: &Read, name: &str) -> Result<Filesystem> {
    read.require_admin()?;
    find(read, name).await
}

/// Whether any price, quota or snapshot has been dated in the centre's time zone.
#[boxed]
pub(crate) async fn have_dates(read: &Read) -> Result<bool> {
    let is_dated = |Filesystem { terms, .. }: &Filesystem| {
        !terms.defaults.is_empty()
            || terms.tariffs.iter().any(|own| own.from > bursar_domain::Instant::EARLIEST)
    };
    Ok(all(read).await?.iter().any(is_dated)
        || read.select::<quota::Entity>().exists().await?
        || read.select::<storage_directory::Entity>().exists().await?)
}
