use sea_orm_migration::prelude::*;

use crate::dialect::run_script;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for script in [
            include_str!("m0002_logs.sql"),
            include_str!("m0002_sheets.sql"),
            include_str!("m0002_figures.sql"),
            include_str!("m0002_funds.sql"),
        ] {
            run_script(manager, script).await?;
        }
        Ok(())
    }
}
