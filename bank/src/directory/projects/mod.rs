//! Research groups and classes.

mod brake;
mod caps;
mod members;

use bursar_macros::boxed;

pub use brake::set_brake;
pub(crate) use brake::{STILL_WAITING_SECONDS, lifted, note_braked};
pub(crate) use caps::{
    WantedCap, capped_member, caps_of, caps_of_all, caps_of_people, drop_caps_of, set_caps,
};
pub use caps::{capped_members, has_cap, remove_cap, set_cap};
pub use members::{Member, members};
pub(crate) use members::{Membership, leaders, leaders_of_each, member, merge_members};

use crate::directory::accounts::Account;
use crate::store::entities::project;
use crate::{Error, Read, Result};

#[boxed]
pub(crate) async fn row_of(read: &Read, account: &Account) -> Result<project::Model> {
    let row =
        read.select::<project::Entity>().where_eq(project::Column::Id, account.project_id).one().await?;
    row.ok_or_else(|| Error::no_such("project", &account.name))
}
