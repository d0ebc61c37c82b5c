//! Research groups and classes.

mod adopting;
mod caps;
mod declare;
mod divide;
mod entity;
mod list;
mod member_entity;
mod members;
mod overview;
mod portfolio;
mod roster;

pub use adopting::adopt_all;
pub(crate) use caps::drop_caps_of;
pub use caps::{caps_table, has_cap, remove_cap, set_cap};
pub use declare::{Declaration, declare, high_priority_account};
pub use divide::{Division, divide};
pub use list::{list, members_table, never_ran};
pub use members::{Enrolment, Member, enrol, members, remove_member, set_role};
pub(crate) use members::{member, merge_members};
pub use overview::{Overview, overview};
pub use portfolio::{Portfolio, Summary, portfolio};
pub use roster::{NO_COLUMN, Roster, Wishes};

use sea_orm::ColumnTrait;

use crate::accounts::Account;
use crate::{Error, Read, Result};

async fn row_of(read: &Read, account: &Account) -> Result<entity::Model> {
    let row = read.one_where::<entity::Entity>(entity::Column::Id.eq(account.project_id)).await?;
    row.ok_or_else(|| Error::no_such("project", &account.name))
}
