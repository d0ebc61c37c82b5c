//! Balances, statements and the journal.

mod adjustments;
mod balances;
mod journal;
mod statement;

pub use balances::{BalanceQuery, accounts_for, balances, funds};
pub use journal::journal;
pub use statement::{StatementQuery, statement};
