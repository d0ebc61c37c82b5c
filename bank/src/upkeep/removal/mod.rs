//! Removing what much else refers to: a person, an account, a cluster or a currency.

mod accounts;
mod clusters;
mod currencies;

pub(crate) use accounts::account_rules;
pub use accounts::remove_account;
pub(crate) use accounts::{delete_account, remove_emptied_accounts};
pub(crate) use clusters::cluster_rules;
pub use clusters::remove_cluster;
pub(crate) use currencies::currency_rules;
pub use currencies::remove_currency;
