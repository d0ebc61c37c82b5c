use sea_orm_migration::prelude::*;

use crate::dialect::{protect_only, run_script};
use crate::{folded_accounts, name_keys};

/// The tables whose rows were numbered in each centre when this migration was written.
const NUMBERED: &str = "accounts alerts allocations attachments audit clusters comments departments entries holds \
    import_traces imports invoices maintenance movements outbox people projects refunds requests reservations rounds runs \
    set_aside_rows";

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        run_script(manager, include_str!("m0002_corrections.sql")).await?;
        run_script(manager, include_str!("m0002_corrections_rows.sql")).await?;
        // Anonymising takes a name out of a typed reason. All that a balance rests on stays append-only.
        let figures = "centre_id, id, kind, effective_at, from_allocation_id, to_allocation_id, amount";
        protect_only(manager, "movements", figures).await?;
        let posting =
            format!("{figures}, from_place, to_place, written_at, written_by, written_by_person_id");
        protect_only(manager, "entries", &posting).await?;
        folded_accounts::forget(manager).await?;
        name_keys::renew(manager).await?;
        for table in NUMBERED.split_whitespace() {
            let insert = format!(
                "INSERT INTO last_ids SELECT c.id, '{table}', COALESCE((SELECT MAX(id) FROM {table} WHERE centre_id = c.id), 0)
                 FROM centres c;"
            );
            run_script(manager, &insert).await?;
        }
        Ok(())
    }
}
