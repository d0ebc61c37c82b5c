//! Declaring people: their names and addresses, and who may say what those are.

mod default_account;
mod identities;
mod removing;

use bursar_domain::{Email, Name, PersonId, ProjectId, Title};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

pub(crate) use default_account::may_replace_default;
pub use default_account::set_default_account;
pub use identities::{admit, disconnect};
pub use removing::set_removed;

use crate::directory::accounts::Account;
use crate::directory::providers::{self, Claims};
use crate::directory::{credentials, people};
use crate::store::entities::{acceptance, member, person};
use crate::tables::{Report, Row};
use crate::workflows::outbox;
use crate::{Change, Error, Person, Result, Write};

/// A field that is `None` stays as it is, and `Some(None)` clears it.
pub struct Declaration {
    pub username: Name,
    pub full_name: Option<Option<Title>>,
    /// Giving an address confirms one that a PI gave.
    pub email: Option<Option<Email>>,
    pub stays_unconfirmed: bool,
}

#[use_case]
pub async fn declare(write: &Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let (row, change) = begin(write, &wanted.username).await?;
    declare_on(write, row, change, wanted).await
}

/// Adds a new person. Only this can reuse the username of a person who has been anonymised.
#[use_case]
pub async fn add(write: &Write, wanted: Declaration) -> Result<()> {
    if people::exists(write, wanted.username.as_str()).await? {
        return Err(Error::in_field(
            "username",
            format!("the username {} is in use already", wanted.username),
        ));
    }
    let row = people::unconfirmed_row(write, &wanted.username).await?;
    declare_on(write, row, Change::to("person", &wanted.username, true), wanted).await
}

/// Adds many people at once. The caller must have found that their usernames are distinct, unused and never erased.
#[boxed]
pub(crate) async fn add_all(write: &Write, all: Vec<Declaration>) -> Result<()> {
    write.require_admin()?;
    let Some(first) = all.first() else { return Ok(()) };
    let (blank, mut rows) = (people::unconfirmed_row(write, &first.username).await?, Vec::new());
    for (id, Declaration { username, full_name, email, stays_unconfirmed }) in
        (blank.id.0..).map(PersonId).zip(all)
    {
        let mut row = person::Model {
            id,
            username: username.to_string(),
            name_key: username.key(),
            needs_review: stays_unconfirmed,
            ..blank.clone()
        };
        let mut change = Change::to("person", &username, true);
        set_details(&mut row, full_name, email, &mut change);
        write.record(change);
        rows.push(row);
    }
    write.insert_all(rows).await
}

fn set_details(
    row: &mut person::Model,
    full_name: Option<Option<Title>>,
    email: Option<Option<Email>>,
    change: &mut Change,
) {
    change.edit(&mut row.full_name, full_name.map(|name| Some(name?.to_string())), "name", String::clone);
    change.edit(&mut row.email, email.map(|email| Some(email?.to_string())), "email", String::clone);
    row.full_name_key = row.full_name.as_deref().map(Name::key_of);
}

async fn declare_on(
    write: &Write,
    mut row: person::Model,
    mut change: Change,
    wanted: Declaration,
) -> Result<()> {
    if row.needs_review && !wanted.stays_unconfirmed && (row.sponsor_id.is_none() || wanted.email.is_some()) {
        row.needs_review = false;
        change.note_if_old("declared");
    }
    let is_corrected =
        wanted.email.as_ref().is_some_and(|email| email.as_ref().map(Email::as_str) != row.email.as_deref());
    if wanted.email.is_some() && !wanted.stays_unconfirmed && row.sponsor_id.take().is_some() {
        change.note("address confirmed");
        if is_corrected {
            revoke_access(write, &mut row).await?;
        }
    }
    save(write, row, wanted.full_name, wanted.email, change).await.map(drop)
}

async fn begin(write: &Write, username: &Name) -> Result<(person::Model, Change)> {
    let stored = people::row_of(write, username.as_str()).await?;
    let is_new = stored.is_none();
    let row = match stored {
        Some(row) => row,
        None => {
            people::refuse_erased(write, vec![username]).await?;
            people::unconfirmed_row(write, username).await?
        }
    };
    let change = Change::to("person", &row.username, is_new);
    Ok((row, change))
}

#[boxed]
async fn save(
    write: &Write,
    mut row: person::Model,
    full_name: Option<Option<Title>>,
    email: Option<Option<Email>>,
    mut change: Change,
) -> Result<Person> {
    let former_email = row.email.clone();
    set_details(&mut row, full_name, email, &mut change);
    if row.email != former_email && former_email.is_some() {
        outbox::retry_failed(write, row.id).await?;
        credentials::revoke_links(write, row.id).await?;
    }
    if !change.is_empty() {
        write.save(row.clone()).await?;
        write.record(change);
    }
    Ok(row.into())
}

/// The address that a PI gave was wrong, so whoever read it must not stay in.
async fn revoke_access(write: &Write, row: &mut person::Model) -> Result<()> {
    row.session_epoch += 1;
    providers::forget(write, row.id).await?;
    if row.email.is_some() {
        // It may have been a stranger who accepted the terms of use.
        write.delete::<acceptance::Entity>().where_eq(acceptance::Column::PersonId, row.id).run().await?;
    }
    credentials::revoke_all(write, row.id).await
}

/// Records that a provider has vouched for the username. It creates a newcomer, and fills in missing details.
async fn prove(write: &Write, username: &Name, claims: &Claims) -> Result<Person> {
    let (mut row, mut change) = begin(write, username).await?;
    let mut email = claims.verified_email().filter(|_| row.email.is_none()).map(Some);
    if row.sponsor_id.take().is_some() {
        change.note("confirmed by a provider");
        let key = |address: &str| Name::key_of(address);
        // If the PI and the provider agree on an address, it is confirmed even if the provider has not verified it.
        if claims.email.as_ref().map(|email| key(email.as_str())) != row.email.as_deref().map(key) {
            revoke_access(write, &mut row).await?;
            email = Some(claims.verified_email());
        }
    }
    let full_name = claims.full_name.clone().filter(|_| row.full_name.is_none()).map(Some);
    save(write, row, full_name, email, change).await
}

/// A PI may name only someone who has no address and no other project, or whom their own project named. An address
/// signs its reader in, so one from a PI opens that project alone. Returns the person as they now are.
#[boxed]
pub(crate) async fn take_details_from_sponsor(
    write: &Write,
    person: &Person,
    project: ProjectId,
    full_name: Option<Title>,
    email: Option<Email>,
) -> Result<Person> {
    let (mut row, change) = begin(write, &person.username.parse()?).await?;
    let elsewhere = write
        .select::<member::Entity>()
        .where_eq(member::Column::PersonId, row.id)
        .filter(member::Column::ProjectId.ne(project));
    let is_blank = row.needs_review
        && row.email.is_none()
        && !providers::is_known(write, row.id).await?
        && !elsewhere.exists().await?;
    if write.require_admin().is_ok() {
        let (full_name, email) =
            (full_name.filter(|_| row.full_name.is_none()), email.filter(|_| row.email.is_none()));
        row.needs_review &= email.is_none();
        save(write, row, full_name.map(Some), email.map(Some), change).await
    } else if is_blank || row.sponsor_id == Some(project) {
        if email.as_ref().is_some_and(|email| Some(email.as_str()) != row.email.as_deref()) {
            row.sponsor_id = Some(project);
            revoke_access(write, &mut row).await?;
        }
        save(write, row, full_name.map(Some), email.map(Some), change).await
    } else {
        Ok(row.into())
    }
}

/// An email address that a PI gave, and that is now confirmed.
#[derive(Row)]
pub struct AddressRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub name: Option<String>,
    #[row("Email address")]
    pub email: Option<String>,
    #[row("Given by the PI of")]
    pub project: String,
}

/// Confirms the addresses that PIs gave, or those that one project's did, and lists them.
#[use_case]
pub async fn confirm_addresses(write: &Write, account: Option<&Account>) -> Result<Report<AddressRow>> {
    write.require_admin()?;
    let query = sql!(
        "SELECT p.username, p.full_name, p.email, a.name FROM people p
         JOIN accounts a ON a.centre_id = p.centre_id AND a.project_id = p.sponsor_id AND NOT a.is_high_priority
         WHERE p.centre_id = ? AND NOT p.is_removed",
        write.centre.id
    );
    let query = query
        .then_some(account.map(|account| sql!("AND p.sponsor_id = ?", account.project_id)))
        .then(sql!("ORDER BY a.name_key, p.name_key"));
    let mut report = Report::new("Addresses", write.calendar());
    for (username, full_name, email, project) in
        query.values::<(String, Option<String>, Option<String>, String)>(write.db()).await?
    {
        let confirmed = Some(email.as_deref().map(str::parse).transpose()?);
        declare(
            write,
            Declaration {
                username: username.parse()?,
                full_name: None,
                email: confirmed,
                stays_unconfirmed: false,
            },
        )
        .await?;
        report.rows.push(AddressRow { username, name: full_name, email, project });
    }
    Ok(report)
}

/// Adds someone who is known by their address alone. The address is their username, so it can never stand for a
/// user of the cluster.
#[boxed]
pub(crate) async fn add_outsider(write: &Write, email: &Email, full_name: Option<Title>) -> Result<Person> {
    let (mut row, change) = begin(write, &email.as_str().parse()?).await?;
    if people::row_of(write, email.as_str()).await?.is_some() {
        return Err(Error::in_field(
            "email",
            "someone else in the centre has this username, with another email address",
        ));
    }
    row.needs_review = false;
    save(write, row, Some(full_name), Some(Some(email.clone())), change).await
}

/// Marks a person whom an exported centre file has just created as still to be confirmed.
#[boxed]
pub(crate) async fn mark_unconfirmed(write: &Write, username: &str, sponsor: Option<&Account>) -> Result<()> {
    let sponsor_id = sponsor.and_then(|account| account.project_id);
    write
        .save(person::Model {
            needs_review: true,
            sponsor_id,
            ..people::required_row(write, username).await?
        })
        .await
}
