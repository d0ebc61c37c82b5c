//! Lists and overviews of projects.

mod burn_down;
mod list;
mod overview;
mod portfolio;

pub use list::{caps, list, members, never_ran};
pub use overview::{Overview, overview};
pub use portfolio::{Portfolio, Summary, portfolio};
