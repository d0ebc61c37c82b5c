use sea_orm_migration::prelude::*;

use crate::dialect::{alter_table, run_script};

const TWO_OWNERS: &str = "CHECK ((person_id IS NULL) <> (cluster_id IS NULL))";
const THREE_OWNERS: &str = "CHECK (CASE WHEN filesystem_id IS NULL THEN (person_id IS NULL) <> (cluster_id IS NULL) \
    ELSE person_id IS NULL AND cluster_id IS NULL END)";
const FILESYSTEM: &str = "FOREIGN KEY (centre_id, filesystem_id) REFERENCES filesystems (centre_id, id)";

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        run_script(manager, include_str!("m0012_storage.sql")).await?;
        let alteration = format!("DROP CONSTRAINT credentials_check, ADD {THREE_OWNERS}, ADD {FILESYSTEM}");
        let edit = |columns: &str| columns.replace(TWO_OWNERS, &format!("{THREE_OWNERS}, {FILESYSTEM}"));
        alter_table(manager, "credentials", &alteration, edit).await
    }
}
