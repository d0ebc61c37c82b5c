//! Research groups and classes.

mod brake;
mod caps;
mod departures;
mod members;
mod membership;
mod term;

use bursar_domain::{Calendar, Instant};
use bursar_macros::boxed;
use jiff::civil::Date;

pub use brake::set_brake;
pub(crate) use brake::{STILL_WAITING_SECONDS, lifted, note_braked};
pub(crate) use caps::{
    WantedCap, capped_member, caps_of, caps_of_all, caps_of_people, drop_caps_of, set_caps,
};
pub use caps::{capped_members, has_cap, remove_cap, set_cap};
pub(crate) use departures::{
    end_due_memberships, has_departure_due, has_expired, leave_all, undo_early_departures,
};
pub use members::{Member, members};
pub(crate) use members::{leaders, leaders_of_each, member};
pub use membership::LastDay;
pub(crate) use membership::{Membership, merge_members};
pub use term::{Term, term};
pub(crate) use term::{catch_up_with_terms, end_of_term, follow_terms};

use crate::directory::accounts::Account;
use crate::store::entities::project;
use crate::{Error, Read, Result};

#[boxed]
pub(crate) async fn row_of(read: &Read, account: &Account) -> Result<project::Model> {
    let row =
        read.select::<project::Entity>().where_eq(project::Column::Id, account.project_id).one().await?;
    row.ok_or_else(|| Error::no_such("project", &account.name))
}

/// The instant at which a last day is over.
pub(crate) fn end_of(calendar: &Calendar, last_day: Date) -> Instant {
    calendar.days(last_day, last_day).end
}
