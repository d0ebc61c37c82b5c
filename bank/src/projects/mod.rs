//! Research groups and classes.

mod declare;
mod entity;
mod member_entity;
mod overview;
mod portfolio;

use bursar_domain::access::Role;

pub use declare::{Declaration, declare, high_priority_account, set_cap};
pub use overview::{Overview, overview};
pub use portfolio::{Portfolio, Summary, portfolio};

use crate::accounts::Account;
use crate::{Read, Result};

#[derive(Debug, Clone, PartialEq, Eq, sea_orm::FromQueryResult)]
pub struct Member {
    pub username: String,
    pub full_name: Option<String>,
    pub role: Role,
}

impl Member {
    pub fn display_name(&self) -> &str {
        self.full_name.as_deref().unwrap_or(&self.username)
    }
}

/// The PI first, then managers, then the rest.
pub async fn members(read: &Read, account: &Account) -> Result<Vec<Member>> {
    let query = sql!(
        "SELECT p.username, p.full_name, m.role FROM accounts a
         JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id
         JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
         WHERE a.centre_id = ? AND a.id = ?",
        read.centre.id,
        account.id
    );
    let mut members: Vec<Member> = query.within(&read.scope(), "a.id").rows(read.db()).await?;
    members
        .sort_by_cached_key(|member| (std::cmp::Reverse(member.role), member.display_name().to_lowercase()));
    Ok(members)
}
