//! Lists and overviews of projects.

mod brake;
mod burn_down;
mod list;
mod members;
mod overview;
mod portfolio;

pub use brake::{BrakeRow, BrakedRow, brake, braked};
pub use burn_down::BurnDownRow;
pub use list::{ProjectRow, list};
pub use members::{
    CapRow, FormerMemberRow, MemberRow, caps, former_members, members, never_ran, own_last_days,
};
pub use overview::{Overview, overview};
pub use portfolio::{Portfolio, Summary, portfolio};
