//! What an export does with each table.

use sea_orm::EntityName;

use crate::store::entities;

#[derive(Clone, Copy, strum::IntoStaticStr)]
pub(crate) enum OnExport {
    /// The file has all its rows.
    Exported,
    /// Applying the file, or importing the logs again, makes its rows.
    Derived,
    /// Its rows are working state or history, which a new installation begins afresh.
    NotCarried,
    /// The file lacks its rows, and the export says how many of this noun there are.
    LeftOut(&'static str),
    /// The file lacks the rows that meet a condition in SQL, which are counted like [`Self::LeftOut`]. A `?` is now.
    LeftOutWhere(&'static str, &'static str),
}

/// What is left out is told in this order.
pub(crate) fn rules() -> Vec<(&'static str, OnExport)> {
    use OnExport::{Derived, Exported, LeftOut, LeftOutWhere, NotCarried};
    vec![
        (entities::run::Entity.table_name(), LeftOut("job")),
        (entities::refund::Entity.table_name(), LeftOut("refund")),
        (entities::request::Entity.table_name(), LeftOut("request")),
        (entities::reservation::Entity.table_name(), LeftOut("reservation")),
        (entities::pull_back::Entity.table_name(), LeftOut("pull-back warning")),
        (entities::maintenance::Entity.table_name(), LeftOut("maintenance window")),
        (entities::invoice::Entity.table_name(), LeftOut("invoice")),
        (entities::lock::Entity.table_name(), LeftOut("lock")),
        (entities::storage_day::Entity.table_name(), LeftOut("daily snapshot")),
        (entities::movement::Entity.table_name(), LeftOutWhere("effective_at > ?", "future-dated movement")),
        (
            entities::credential::Entity.table_name(),
            LeftOutWhere("kind IN ('read', 'write', 'scheduler', 'login', 'storage')", "token"),
        ),
        (entities::identity::Entity.table_name(), LeftOut("sign-in connection")),
        (
            entities::provider::Entity.table_name(),
            LeftOutWhere("client_secret IS NOT NULL", "provider secret"),
        ),
        (entities::join_request::Entity.table_name(), LeftOutWhere("state = 'waiting'", "join request")),
        (entities::acceptance::Entity.table_name(), Exported),
        (entities::announcement::Entity.table_name(), Exported),
        (entities::custom_field::Entity.table_name(), Exported),
        (entities::custom_value::Entity.table_name(), Exported),
        (entities::outcome_setting::Entity.table_name(), Exported),
        (entities::project_detail::Entity.table_name(), Exported),
        (entities::publication::Entity.table_name(), Exported),
        (entities::research_grant::Entity.table_name(), Exported),
        (entities::former_member::Entity.table_name(), Exported),
        (entities::terms_of_use::Entity.table_name(), Exported),
        (entities::unix_group::Entity.table_name(), Exported),
        (entities::account::Entity.table_name(), Exported),
        (entities::account_alias::Entity.table_name(), Exported),
        (entities::allocation::Entity.table_name(), Exported),
        (entities::centre::Entity.table_name(), Exported),
        (entities::cluster::Entity.table_name(), Exported),
        (entities::currency::Entity.table_name(), Exported),
        (entities::department::Entity.table_name(), Exported),
        (entities::department_role::Entity.table_name(), Exported),
        (entities::erased_name::Entity.table_name(), Exported),
        (entities::filesystem::Entity.table_name(), Exported),
        (entities::quota::Entity.table_name(), Exported),
        (entities::logo::Entity.table_name(), Exported),
        (entities::member::Entity.table_name(), Exported),
        (entities::member_cap::Entity.table_name(), Exported),
        (entities::person::Entity.table_name(), Exported),
        (entities::plan::Entity.table_name(), Exported),
        (entities::planned_burst::Entity.table_name(), Exported),
        (entities::preference::Entity.table_name(), Exported),
        (entities::project::Entity.table_name(), Exported),
        (entities::queue::Entity.table_name(), Exported),
        (entities::rate_card::Entity.table_name(), Exported),
        (entities::round::Entity.table_name(), Exported),
        (entities::saved_view::Entity.table_name(), Exported),
        (entities::scheduler_account::Entity.table_name(), Exported),
        (entities::assignment::Entity.table_name(), Derived),
        (entities::entry::Entity.table_name(), Derived),
        (entities::entry_sum::Entity.table_name(), Derived),
        (entities::last_id::Entity.table_name(), Derived),
        (entities::member_tally::Entity.table_name(), Derived),
        (entities::run_pack::Entity.table_name(), Derived),
        (entities::run_price::Entity.table_name(), Derived),
        (entities::run_summary::Entity.table_name(), Derived),
        (entities::storage_directory::Entity.table_name(), Derived),
        (entities::storage_month::Entity.table_name(), Derived),
        (entities::storage_summary::Entity.table_name(), Derived),
        (entities::survey::Entity.table_name(), Derived),
        (entities::tally::Entity.table_name(), Derived),
        (entities::usage_day::Entity.table_name(), Derived),
        (entities::usage_month::Entity.table_name(), Derived),
        // These belong to the requests, invoices and locks that are counted above.
        (entities::attachment::Entity.table_name(), NotCarried),
        (entities::comment::Entity.table_name(), NotCarried),
        (entities::review::Entity.table_name(), NotCarried),
        (entities::invoiced_charge::Entity.table_name(), NotCarried),
        (entities::locked_storage::Entity.table_name(), NotCarried),
        (entities::locked_usage::Entity.table_name(), NotCarried),
        // These are the history and the working state of this installation.
        (entities::adopted_record::Entity.table_name(), NotCarried),
        (entities::alert::Entity.table_name(), NotCarried),
        (entities::alert_notice::Entity.table_name(), NotCarried),
        (entities::audit_entry::Entity.table_name(), NotCarried),
        (entities::brake::Entity.table_name(), NotCarried),
        (entities::deferral::Entity.table_name(), NotCarried),
        (entities::form_key::Entity.table_name(), NotCarried),
        (entities::hold::Entity.table_name(), NotCarried),
        (entities::hold_sum::Entity.table_name(), NotCarried),
        (entities::import::Entity.table_name(), NotCarried),
        (entities::import_trace::Entity.table_name(), NotCarried),
        (entities::announcement_reader::Entity.table_name(), NotCarried),
        // Only its switch is in the file.
        (entities::ldap_state::Entity.table_name(), NotCarried),
        (entities::mail::Entity.table_name(), NotCarried),
        (entities::mailing::Entity.table_name(), NotCarried),
        (entities::operator_key::Entity.table_name(), NotCarried),
        (entities::queue_page::Entity.table_name(), NotCarried),
        (entities::scheduler_report::Entity.table_name(), NotCarried),
        (entities::session::Entity.table_name(), NotCarried),
        (entities::set_aside_row::Entity.table_name(), NotCarried),
        (entities::task_failure::Entity.table_name(), NotCarried),
        (entities::long_change::Entity.table_name(), NotCarried),
        (entities::long_change_file::Entity.table_name(), NotCarried),
        (entities::waiting_cost::Entity.table_name(), NotCarried),
        (entities::waived_job::Entity.table_name(), NotCarried),
    ]
}
