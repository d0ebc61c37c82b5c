//! Each table as its entity describes it.

use sea_orm::{ColumnTrait, ColumnType, EntityTrait, IdenStatic, Iterable, PrimaryKeyToColumn};

use crate::store::entities;

#[derive(Debug, Clone)]
pub struct TableSchema {
    pub name: &'static str,
    pub columns: Vec<ColumnSchema>,
}

#[derive(Debug, Clone)]
pub struct ColumnSchema {
    pub name: &'static str,
    pub kind: ColumnType,
    pub is_nullable: bool,
    pub is_in_key: bool,
}

impl TableSchema {
    fn of<E: EntityTrait>(entity: E) -> Self {
        let describe = |column: E::Column| ColumnSchema {
            name: column.as_str(),
            kind: column.def().get_column_type().clone(),
            is_nullable: column.def().is_null(),
            is_in_key: E::PrimaryKey::from_column(column).is_some(),
        };
        Self { name: entity.table_name(), columns: E::Column::iter().map(describe).collect() }
    }
}

pub fn tables() -> Vec<TableSchema> {
    vec![
        TableSchema::of(entities::account::Entity),
        TableSchema::of(entities::account_alias::Entity),
        TableSchema::of(entities::alert::Entity),
        TableSchema::of(entities::alert_notice::Entity),
        TableSchema::of(entities::allocation::Entity),
        TableSchema::of(entities::assignment::Entity),
        TableSchema::of(entities::attachment::Entity),
        TableSchema::of(entities::audit_entry::Entity),
        TableSchema::of(entities::brake::Entity),
        TableSchema::of(entities::centre::Entity),
        TableSchema::of(entities::cluster::Entity),
        TableSchema::of(entities::comment::Entity),
        TableSchema::of(entities::credential::Entity),
        TableSchema::of(entities::currency::Entity),
        TableSchema::of(entities::deferral::Entity),
        TableSchema::of(entities::department::Entity),
        TableSchema::of(entities::department_role::Entity),
        TableSchema::of(entities::entry::Entity),
        TableSchema::of(entities::entry_sum::Entity),
        TableSchema::of(entities::erased_name::Entity),
        TableSchema::of(entities::form_key::Entity),
        TableSchema::of(entities::hold::Entity),
        TableSchema::of(entities::hold_sum::Entity),
        TableSchema::of(entities::identity::Entity),
        TableSchema::of(entities::import::Entity),
        TableSchema::of(entities::import_trace::Entity),
        TableSchema::of(entities::invoice::Entity),
        TableSchema::of(entities::invoiced_charge::Entity),
        TableSchema::of(entities::last_id::Entity),
        TableSchema::of(entities::lock::Entity),
        TableSchema::of(entities::locked_usage::Entity),
        TableSchema::of(entities::logo::Entity),
        TableSchema::of(entities::long_change::Entity),
        TableSchema::of(entities::long_change_file::Entity),
        TableSchema::of(entities::mail::Entity),
        TableSchema::of(entities::mailing::Entity),
        TableSchema::of(entities::maintenance::Entity),
        TableSchema::of(entities::member::Entity),
        TableSchema::of(entities::member_cap::Entity),
        TableSchema::of(entities::member_tally::Entity),
        TableSchema::of(entities::movement::Entity),
        TableSchema::of(entities::operator_key::Entity),
        TableSchema::of(entities::person::Entity),
        TableSchema::of(entities::plan::Entity),
        TableSchema::of(entities::planned_burst::Entity),
        TableSchema::of(entities::preference::Entity),
        TableSchema::of(entities::project::Entity),
        TableSchema::of(entities::provider::Entity),
        TableSchema::of(entities::pull_back::Entity),
        TableSchema::of(entities::queue::Entity),
        TableSchema::of(entities::queue_page::Entity),
        TableSchema::of(entities::scheduler_account::Entity),
        TableSchema::of(entities::scheduler_report::Entity),
        TableSchema::of(entities::rate_card::Entity),
        TableSchema::of(entities::refund::Entity),
        TableSchema::of(entities::request::Entity),
        TableSchema::of(entities::reservation::Entity),
        TableSchema::of(entities::review::Entity),
        TableSchema::of(entities::round::Entity),
        TableSchema::of(entities::run::Entity),
        TableSchema::of(entities::run_pack::Entity),
        TableSchema::of(entities::run_price::Entity),
        TableSchema::of(entities::run_summary::Entity),
        TableSchema::of(entities::saved_view::Entity),
        TableSchema::of(entities::session::Entity),
        TableSchema::of(entities::set_aside_row::Entity),
        TableSchema::of(entities::filesystem::Entity),
        TableSchema::of(entities::locked_storage::Entity),
        TableSchema::of(entities::quota::Entity),
        TableSchema::of(entities::storage_day::Entity),
        TableSchema::of(entities::storage_directory::Entity),
        TableSchema::of(entities::storage_month::Entity),
        TableSchema::of(entities::storage_summary::Entity),
        TableSchema::of(entities::survey::Entity),
        TableSchema::of(entities::tally::Entity),
        TableSchema::of(entities::task_failure::Entity),
        TableSchema::of(entities::usage_day::Entity),
        TableSchema::of(entities::usage_month::Entity),
        TableSchema::of(entities::waiting_cost::Entity),
        TableSchema::of(entities::waived_job::Entity),
        TableSchema::of(entities::former_member::Entity),
        TableSchema::of(entities::join_request::Entity),
        TableSchema::of(entities::terms_of_use::Entity),
        TableSchema::of(entities::acceptance::Entity),
        TableSchema::of(entities::announcement::Entity),
        TableSchema::of(entities::announcement_reader::Entity),
        TableSchema::of(entities::unix_group::Entity),
        TableSchema::of(entities::ldap_state::Entity),
        TableSchema::of(entities::outcome_setting::Entity),
        TableSchema::of(entities::project_detail::Entity),
        TableSchema::of(entities::custom_field::Entity),
        TableSchema::of(entities::custom_value::Entity),
        TableSchema::of(entities::publication::Entity),
        TableSchema::of(entities::research_grant::Entity),
        TableSchema::of(entities::adopted_record::Entity),
    ]
}
