//! What anonymising does with each table.

use sea_orm::{EntityName, IdenStatic};

use crate::store::entities;

#[derive(Clone, Copy, strum::IntoStaticStr)]
pub(crate) enum OnAnonymise {
    /// The table holds no text that could name a person.
    NoNames,
    /// The person's names are replaced wherever this column has them.
    Clean(&'static str),
    /// The person's own rows are deleted. The table has a `person_id`.
    DeleteOwn,
    /// [`anonymise`](super::anonymise) has a step for it.
    OwnStep,
    /// Its text stays, even if it names the person.
    Keep,
}

pub(crate) fn rules() -> Vec<(&'static str, OnAnonymise)> {
    use OnAnonymise::{Clean, DeleteOwn, Keep, NoNames, OwnStep};
    vec![
        // A log of one person's jobs is often named after them.
        (entities::import::Entity.table_name(), Clean(entities::import::Column::Name.as_str())),
        (entities::maintenance::Entity.table_name(), Clean(entities::maintenance::Column::Title.as_str())),
        (entities::ldap_state::Entity.table_name(), Clean(entities::ldap_state::Column::Problems.as_str())),
        (
            entities::custom_field::Entity.table_name(),
            Clean(entities::custom_field::Column::Choices.as_str()),
        ),
        (entities::custom_value::Entity.table_name(), Clean(entities::custom_value::Column::Value.as_str())),
        (
            entities::project_detail::Entity.table_name(),
            Clean(entities::project_detail::Column::Description.as_str()),
        ),
        (entities::join_request::Entity.table_name(), DeleteOwn),
        (entities::identity::Entity.table_name(), DeleteOwn),
        (entities::mailing::Entity.table_name(), DeleteOwn),
        (entities::account::Entity.table_name(), OwnStep),
        (entities::account_alias::Entity.table_name(), OwnStep),
        (entities::allocation::Entity.table_name(), OwnStep),
        (entities::attachment::Entity.table_name(), OwnStep),
        (entities::audit_entry::Entity.table_name(), OwnStep),
        (entities::comment::Entity.table_name(), OwnStep),
        (entities::entry::Entity.table_name(), OwnStep),
        (entities::erased_name::Entity.table_name(), OwnStep),
        (entities::mail::Entity.table_name(), OwnStep),
        (entities::movement::Entity.table_name(), OwnStep),
        (entities::person::Entity.table_name(), OwnStep),
        (entities::project::Entity.table_name(), OwnStep),
        (entities::pull_back::Entity.table_name(), OwnStep),
        (entities::quota::Entity.table_name(), OwnStep),
        (entities::storage_directory::Entity.table_name(), OwnStep),
        (entities::storage_summary::Entity.table_name(), OwnStep),
        (entities::refund::Entity.table_name(), OwnStep),
        (entities::request::Entity.table_name(), OwnStep),
        (entities::reservation::Entity.table_name(), OwnStep),
        (entities::review::Entity.table_name(), OwnStep),
        (entities::run::Entity.table_name(), OwnStep),
        (entities::saved_view::Entity.table_name(), OwnStep),
        (entities::scheduler_account::Entity.table_name(), OwnStep),
        (entities::set_aside_row::Entity.table_name(), OwnStep),
        (entities::waived_job::Entity.table_name(), OwnStep),
        // An invoice is a financial record, and stays as it was issued.
        (entities::invoice::Entity.table_name(), Keep),
        (entities::invoiced_charge::Entity.table_name(), Keep),
        // Who wrote a paper or won a grant is on public record. Those of their own accounts are deleted.
        (entities::publication::Entity.table_name(), Keep),
        (entities::research_grant::Entity.table_name(), Keep),
        // These are names that an admin has given to things.
        (entities::outcome_setting::Entity.table_name(), Keep),
        (entities::announcement::Entity.table_name(), Keep),
        (entities::terms_of_use::Entity.table_name(), Keep),
        (entities::unix_group::Entity.table_name(), Keep),
        (entities::centre::Entity.table_name(), Keep),
        (entities::cluster::Entity.table_name(), Keep),
        (entities::currency::Entity.table_name(), Keep),
        (entities::department::Entity.table_name(), Keep),
        (entities::filesystem::Entity.table_name(), Keep),
        (entities::provider::Entity.table_name(), Keep),
        (entities::queue::Entity.table_name(), Keep),
        (entities::rate_card::Entity.table_name(), Keep),
        (entities::round::Entity.table_name(), Keep),
        // Removing the person, which comes first, has ended their tokens. The others are labelled by their own holders.
        (entities::credential::Entity.table_name(), Keep),
        // A scheduler's next report replaces its checks.
        (entities::scheduler_report::Entity.table_name(), Keep),
        // A task's next attempt replaces its error.
        (entities::task_failure::Entity.table_name(), Keep),
        // Nobody is anonymised while these have rows.
        (entities::long_change::Entity.table_name(), Keep),
        (entities::long_change_file::Entity.table_name(), Keep),
        (entities::acceptance::Entity.table_name(), NoNames),
        (entities::adopted_record::Entity.table_name(), NoNames),
        (entities::announcement_reader::Entity.table_name(), NoNames),
        (entities::former_member::Entity.table_name(), NoNames),
        (entities::alert::Entity.table_name(), NoNames),
        (entities::alert_notice::Entity.table_name(), NoNames),
        (entities::assignment::Entity.table_name(), NoNames),
        (entities::brake::Entity.table_name(), NoNames),
        (entities::deferral::Entity.table_name(), NoNames),
        (entities::department_role::Entity.table_name(), NoNames),
        (entities::entry_sum::Entity.table_name(), NoNames),
        (entities::form_key::Entity.table_name(), NoNames),
        (entities::hold::Entity.table_name(), NoNames),
        (entities::hold_sum::Entity.table_name(), NoNames),
        (entities::import_trace::Entity.table_name(), NoNames),
        (entities::last_id::Entity.table_name(), NoNames),
        (entities::lock::Entity.table_name(), NoNames),
        (entities::locked_usage::Entity.table_name(), NoNames),
        (entities::logo::Entity.table_name(), NoNames),
        (entities::member::Entity.table_name(), NoNames),
        (entities::member_cap::Entity.table_name(), NoNames),
        (entities::member_tally::Entity.table_name(), NoNames),
        (entities::operator_key::Entity.table_name(), NoNames),
        (entities::plan::Entity.table_name(), NoNames),
        (entities::planned_burst::Entity.table_name(), NoNames),
        (entities::preference::Entity.table_name(), NoNames),
        (entities::queue_page::Entity.table_name(), NoNames),
        (entities::run_pack::Entity.table_name(), NoNames),
        (entities::run_price::Entity.table_name(), NoNames),
        (entities::run_summary::Entity.table_name(), NoNames),
        (entities::session::Entity.table_name(), NoNames),
        (entities::locked_storage::Entity.table_name(), NoNames),
        (entities::storage_day::Entity.table_name(), NoNames),
        (entities::storage_month::Entity.table_name(), NoNames),
        (entities::survey::Entity.table_name(), NoNames),
        (entities::tally::Entity.table_name(), NoNames),
        (entities::usage_day::Entity.table_name(), NoNames),
        (entities::usage_month::Entity.table_name(), NoNames),
        (entities::waiting_cost::Entity.table_name(), NoNames),
    ]
}
