//! The account that pays for a person's jobs when they name none.

use bursar_domain::access::{Permission, Target};

use bursar_macros::use_case;

use super::save;
use crate::books::runs;
use crate::directory::accounts::Account;
use crate::directory::{people, projects};

use crate::{Change, Error, Person, Read, Result, Write};

/// Returns whether the actor can replace the default account without taking it from a project that they do not
/// manage.
pub(crate) fn may_replace_default(read: &Read, person: &Person) -> bool {
    person
        .default_account
        .is_none_or(|account| read.actor().may(Permission::Manage, Target::Account(account)))
}

/// People choose among their own accounts, a PI may choose their project for its members, and an admin any. The
/// account is also charged for those of their runs that named none.
#[use_case]
pub async fn set_default_account(write: &Write, username: &str, account: Option<&Account>) -> Result<()> {
    let person = match account {
        Some(account) if write.require_admin().is_err() => {
            let member = projects::member(write, account, username).await?;
            if write.person().map(|own| own.id) != Some(member.id) {
                write.require(Permission::Manage, Target::Account(account.id))?;
                if !may_replace_default(write, &people::require(write, username).await?) {
                    return Err(Error::Conflict(format!(
                        "the user {username} has another default account, which they can change themselves"
                    )));
                }
            }
            member.id
        }
        _ => people::require_self_or_admin(write, username).await?.id,
    };
    if account.is_some_and(|account| account.holder.passes_funds_on()) {
        return Err(Error::in_field(
            "default_account",
            "the account of a department or committee runs no jobs",
        ));
    }
    let mut row = people::required_row(write, username).await?;
    let mut change = Change::to("person", &row.username, false);
    let name = |_: &_| account.map(|account| account.name.clone()).unwrap_or_default();
    change.edit(
        &mut row.default_account_id,
        Some(account.map(|account| account.id)),
        "default account",
        name,
    );
    if let Some(account) = account.filter(|_| !change.is_empty()) {
        let moved = runs::assign_unassigned(write, person, account).await?;
        if moved > 0 {
            change.note(format!("{} moved to it", bursar_domain::counted(moved, "unassigned job")));
        }
    }
    save(write, row, None, None, change).await.map(drop)
}
