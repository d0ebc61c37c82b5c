use sea_orm_migration::prelude::*;

use crate::dialect::{alter_table, make_append_only, run_script};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        // A period can be invoiced again once a credit note has cancelled its invoice.
        let alteration = "DROP CONSTRAINT invoices_centre_id_department_account_id_currency_starts_at_key";
        let unique = "UNIQUE (centre_id, department_account_id, currency, starts_at),";
        alter_table(manager, "invoices", alteration, |columns| columns.replace(unique, "")).await?;
        run_script(manager, include_str!("m0005_billing.sql")).await?;
        if manager.get_database_backend() == sea_orm::DbBackend::Postgres {
            run_script(manager, "DROP FUNCTION refuse_to_change_invoiced_usage;").await?;
        }
        make_append_only(manager, "invoiced_charges").await
    }
}
