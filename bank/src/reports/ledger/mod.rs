//! Balances, statements and the journal.

mod adjustments;
mod balances;
mod journal;
mod notes;
mod statement;

pub use balances::{BalanceQuery, BalanceRow, accounts_for, balances, funds};
pub use journal::{EntryRow, journal};
pub use statement::{StatementItem, StatementQuery, StatementRow, statement};
