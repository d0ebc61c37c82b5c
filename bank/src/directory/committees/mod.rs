//! Committees. Each has an account of its name, which holds its pools, and its roles are held on that.

mod rounds;

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::{AccountId, Amount, Name, PersonId, Title};
use bursar_macros::{boxed, use_case};
use serde::{Deserialize, Serialize};

pub(crate) use rounds::Pool;
pub(crate) use rounds::round;
pub use rounds::{Round, rounds};

use crate::directory::accounts::{self, Account, Holder};
use crate::directory::{departments, people};
use crate::store::db::{from_json, to_json};
use crate::store::entities::department;
use crate::{Change, Error, Read, Result, Write};

const MAX_CRITERIA: usize = 10;

#[derive(Debug, Clone)]
pub struct Committee {
    pub account: AccountId,
    pub name: String,
    pub terms: Terms,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub title: Option<String>,
    /// A note that applicants see.
    pub about: Option<String>,
    pub criteria: Vec<String>,
    /// Whether the committee also takes requests while no round is open.
    pub rolling: bool,
    pub reviews_needed: i64,
    /// An award of up to so many SU needs no review.
    pub chair_alone_up_to: Amount,
}

impl Committee {
    pub fn title(&self) -> &str {
        self.terms.title.as_deref().unwrap_or(&self.name)
    }
}

/// Anyone may ask a committee, so anyone may know of them all.
#[use_case]
pub async fn all(read: &Read) -> Result<Vec<Committee>> {
    let query = "SELECT a.id, a.name, d.committee FROM departments d JOIN accounts a ON a.centre_id = d.centre_id AND a.department_id = d.id
                 WHERE d.centre_id = ? AND d.committee IS NOT NULL ORDER BY a.name_key";
    let committee = |(account, name, terms): (AccountId, String, String)| {
        Ok(Committee { account, name, terms: from_json(&terms)? })
    };
    sql!(query, read.centre.id).values(read.db()).await?.into_iter().map(committee).collect()
}

/// Finds a committee with its account, which only its members and admins may see.
#[use_case]
pub async fn open(read: &Read, name: &str) -> Result<(Account, Committee)> {
    let account = accounts::find(read, name).await?;
    let committee = all(read).await?.into_iter().find(|committee| committee.account == account.id);
    Ok((account, committee.ok_or_else(|| Error::no_such("committee", name))?))
}

/// People know a committee by its title, and any other account by its name.
#[boxed]
pub(crate) async fn title_of(read: &Read, account: &Account) -> Result<String> {
    let committees = if account.holder == Holder::Committee { all(read).await? } else { Vec::new() };
    Ok(committees
        .iter()
        .find(|each| each.account == account.id)
        .map_or(account.name.as_str(), Committee::title)
        .to_owned())
}

/// A committee's settings. A field that is `None` stays as it is, and `Some(None)` clears it.
pub struct Declaration {
    pub name: Name,
    pub title: Option<Option<Title>>,
    pub about: Option<Option<Title>>,
    pub criteria: Option<Vec<Title>>,
    pub rolling: Option<bool>,
    pub reviews_needed: Option<i64>,
    pub chair_alone_up_to: Option<Amount>,
}

#[use_case]
pub async fn declare(write: &Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let stored = accounts::named(write, wanted.name.as_str())
        .await?
        .filter(|account| account.holder == Holder::Committee);
    let mut terms = match &stored {
        Some(account) => open(write, &account.name).await?.1.terms,
        None => Terms {
            title: None,
            about: None,
            criteria: vec!["Merit".into()],
            rolling: true,
            reviews_needed: 1,
            chair_alone_up_to: Amount::ZERO,
        },
    };
    let criteria = wanted.criteria.map(|all| all.iter().map(Title::to_string).collect::<Vec<_>>());
    let is_sound = |all: &Vec<String>| {
        (1..=MAX_CRITERIA).contains(&all.len())
            && (1..all.len()).all(|index| !all[..index].contains(&all[index]))
    };
    if !criteria.as_ref().is_none_or(is_sound) {
        return Err(Error::in_field(
            "criteria",
            format!("give 1 to {MAX_CRITERIA} criteria, with none repeated"),
        ));
    }
    let mut change = Change::to("committee", &wanted.name, stored.is_none());
    change.edit(&mut terms.title, wanted.title.map(|title| Some(title?.to_string())), "title", String::clone);
    change.edit(
        &mut terms.about,
        wanted.about.map(|about| Some(about?.to_string())),
        "note to applicants",
        String::clone,
    );
    change.set(&mut terms.criteria, criteria, |all| format!("criteria [{}]", all.join(", ")));
    change.switch(
        &mut terms.rolling,
        wanted.rolling,
        "takes requests at any time",
        "takes requests in rounds only",
    );
    change.set(&mut terms.reviews_needed, wanted.reviews_needed, |count| {
        format!("{} needed", bursar_domain::counted(*count, "review"))
    });
    change.set(&mut terms.chair_alone_up_to, wanted.chair_alone_up_to, |most| {
        format!("the chair decides alone up to {} SU", most.in_units())
    });
    match stored {
        Some(account) => {
            let update =
                write.update::<department::Entity>().where_eq(department::Column::Id, account.department_id);
            update.set(department::Column::Committee, to_json(&terms)?).run().await?;
        }
        None => drop(departments::create(write, &wanted.name, Some(to_json(&terms)?)).await?),
    }
    write.record(change);
    Ok(())
}

/// Gives or takes a role on a committee. A chair appoints reviewers, and only an admin appoints chairs and deputies.
#[use_case]
pub async fn set_role(
    write: &Write,
    name: &str,
    field: &'static str,
    username: &str,
    role: Option<Role>,
) -> Result<()> {
    let (account, _) = open(write, name).await?;
    write.require(Permission::Decide, Target::Account(account.id))?;
    let person = people::by_username(write, username).await?.map(|person| person.id);
    let held = members(write, account.id)
        .await?
        .into_iter()
        .find(|(id, _)| Some(*id) == person)
        .map(|(_, role)| role);
    if !matches!(role, None | Some(Role::Reviewer | Role::Deputy | Role::Chair)) {
        return Err(Error::in_field("role", "the role must be reviewer, deputy or chair"));
    } else if role.max(held) > Some(Role::Reviewer) && write.require_admin().is_err() {
        return Err(Error::Conflict("only an admin can appoint or remove a chair or deputy chair".into()));
    }
    departments::put_role(write, &account, field, username, role).await
}

/// Lists the people who hold a role on the committee or department itself, and not on one above it.
#[boxed]
pub(crate) async fn members(read: &Read, account: AccountId) -> Result<Vec<(PersonId, Role)>> {
    let query = "SELECT r.person_id, r.role FROM accounts a JOIN department_roles r ON r.centre_id = a.centre_id AND r.department_id = a.department_id
                 WHERE a.centre_id = ? AND a.id = ? ORDER BY r.person_id";
    sql!(query, read.centre.id, account).values(read.db()).await
}
