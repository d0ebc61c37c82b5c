//! Storage: what projects use, their quotas, and each file system.

use bursar_bank::Result;
use bursar_bank::directory::filesystems::{self, Filesystem};
use bursar_bank::reports::storage::{
    self, DefaultQuotaRow, DirectoryRow, FilesystemRow, FilesystemSettingsRow, QuotaChangeRow, QuotaRow,
    SnapshotRow, StoragePriceRow, StorageQuery, StorageRow, StorageUserRow,
};

use super::{AT, Listing, ListingContext, rows};
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Listing] = &[
    &STORAGE,
    &USERS,
    &QUOTAS,
    &FILESYSTEMS,
    &SETTINGS,
    &PRICES,
    &DEFAULTS,
    &SNAPSHOTS,
    &DIRECTORIES,
    &QUOTAS_TO_SET,
];

const PROJECT: Field = Field::new("project", "Project", Control::Text).menu("Any", Options::Projects);
const FILESYSTEM: Field =
    Field::new("filesystem", "File system", Control::Text).menu("Any", Options::Filesystems);

impl ListingContext<'_> {
    async fn filesystem(&self) -> Result<Filesystem> {
        filesystems::administer(self.read, self.form.text(FILESYSTEM.name)).await
    }
}

pub(crate) static STORAGE: Listing = Listing {
    summary: "What each project uses of its quotas",
    path: "/storage",
    filters: &[PROJECT, FILESYSTEM, AT],
    rows: rows!(StorageRow, cx => {
        let [project, filesystem, at] = [PROJECT, FILESYSTEM, AT].map(|field| cx.text(field.name));
        storage::report(cx.read, &StorageQuery { at, project, filesystem }).await?
    }),
};

pub(crate) static USERS: Listing = Listing {
    summary: "Who uses the most of a project's storage",
    path: "/projects/{name}/storage-users",
    filters: &[],
    rows: rows!(StorageUserRow, cx => storage::users(cx.read, &cx.account().await?).await?),
};

pub(crate) static QUOTAS: Listing = Listing {
    summary: "A project's own quotas",
    path: "/projects/{name}/quotas",
    filters: &[],
    rows: rows!(QuotaRow, cx => storage::quotas(cx.read, &cx.account().await?).await?),
};

pub(crate) static FILESYSTEMS: Listing = Listing {
    summary: "Each file system's capacity, what is promised and what is used",
    path: "/filesystems",
    filters: &[],
    rows: rows!(FilesystemRow, cx => storage::list(cx.read).await?),
};

pub(crate) static SETTINGS: Listing = Listing {
    summary: "A file system's settings",
    path: "/filesystems/{filesystem}",
    filters: &[],
    rows: rows!(FilesystemSettingsRow, cx => storage::settings(cx.read, &cx.filesystem().await?)),
};

pub(crate) static PRICES: Listing = Listing {
    summary: "A file system's prices",
    path: "/filesystems/{filesystem}/prices",
    filters: &[],
    rows: rows!(StoragePriceRow, cx => storage::prices(cx.read, &cx.filesystem().await?)),
};

pub(crate) static DEFAULTS: Listing = Listing {
    summary: "A file system's default quotas",
    path: "/filesystems/{filesystem}/default-quotas",
    filters: &[],
    rows: rows!(DefaultQuotaRow, cx => storage::defaults(cx.read, &cx.filesystem().await?)),
};

pub(crate) static SNAPSHOTS: Listing = Listing {
    summary: "The days on which a file system has snapshots",
    path: "/filesystems/{filesystem}/snapshots",
    filters: &[],
    rows: rows!(SnapshotRow, cx => storage::snapshots(cx.read, &cx.filesystem().await?).await?),
};

pub(crate) static DIRECTORIES: Listing = Listing {
    summary: "The directories that are missing, or belong to no project or to a closed one",
    path: "/filesystems/{filesystem}/directories",
    filters: &[],
    rows: rows!(DirectoryRow, cx => storage::directories(cx.read, &cx.filesystem().await?).await?),
};

pub(crate) static QUOTAS_TO_SET: Listing = Listing {
    summary: "The quotas that differ from the file system's limits",
    path: "/filesystems/{filesystem}/quotas-to-set",
    filters: &[],
    rows: rows!(QuotaChangeRow, cx => storage::quota_changes(cx.read, &cx.filesystem().await?).await?),
};
