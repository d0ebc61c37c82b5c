//! Making projects of all the accounts that imports created. Nobody is guessed to be a PI.

use std::collections::HashMap;

use bursar_domain::access::Role;
use bursar_domain::{Email, Name, Title, quoted};
use bursar_macros::{boxed, use_case};

use super::{Declaration, UnclaimedAccount, declare, unclaimed};
use crate::directory::accounts::{self, Holder, UNASSIGNED};
use crate::directory::{people, projects};
use crate::tables::sheet::{Sheet, SheetRow};
use crate::tables::{OrLabel, Report, Row};
use crate::{Error, Result, Write, workflows};

const FIELD: &str = "pis";

/// One line of the list of PIs.
struct Appointment {
    line: usize,
    account: Name,
    pi: Pi,
}

/// A PI as a sheet names them: by username, by address, or by both.
pub(crate) struct Pi {
    pub username: Option<Name>,
    pub full_name: Option<Title>,
    pub email: Option<Email>,
}

/// A project that is made of an imported account.
#[derive(Row)]
pub struct AdoptedProjectRow {
    #[row("Project")]
    pub name: String,
    #[row("PI")]
    pub pi: OrLabel<String>,
    #[row("Users who become members")]
    pub members: usize,
}

/// `pis` may also name the PIs of projects that still wait for one. Returns what became of each account.
#[use_case]
pub async fn adopt_all(write: &Write, pis: Option<&Sheet>) -> Result<Report<AdoptedProjectRow>> {
    let mut leaders: HashMap<String, Name> = HashMap::new();
    let (mut waiting, mut newcomers) = (Vec::new(), Vec::new());
    let appointments = pis.map(appointments).transpose()?.unwrap_or_default();
    write.require_admin()?;
    for appointment in appointments {
        let on_its_line = |cause| on_line(appointment.line, cause);
        if let Some(username) = &appointment.pi.username
            && !people::exists(write, username.as_str()).await?
        {
            newcomers.push(username.key());
        }
        let (account, pi) = resolve(write, &appointment).await.map_err(on_its_line)?;
        if leaders.get(&Name::key_of(&account.name)).is_some_and(|other| other.key() != pi.key()) {
            return Err(on_its_line(Error::invalid(format!(
                "a line above gives {} another PI",
                account.name
            ))));
        } else if leaders.insert(Name::key_of(&account.name), pi).is_none()
            && account.holder == Holder::Project
        {
            waiting.push(UnclaimedAccount {
                name: account.name,
                usage: Default::default(),
                users: Vec::new(),
            });
        }
    }
    let mut report = Report::new("The projects", write.calendar());
    for UnclaimedAccount { name, users, .. } in
        unclaimed::unclaimed(write, None).await?.into_iter().chain(waiting)
    {
        let (members, pi) = (people::not_removed(write, &users).await?, leaders.remove(&Name::key_of(&name)));
        let is_second = ["-hi", "-condo"].iter().any(|suffix| name.ends_with(suffix));
        if pi.is_some() || !(members.is_empty() || is_second) {
            let leader = pi.as_ref().map(|pi| {
                if newcomers.contains(&pi.key()) {
                    format!("{pi}, who is added to the centre")
                } else {
                    pi.to_string()
                }
            });
            report.rows.push(AdoptedProjectRow {
                name: name.clone(),
                pi: OrLabel(leader, "None yet"),
                members: members.len(),
            });
            declare(write, Declaration { pi, members, may_await_pi: true, ..Declaration::of(name.parse()?) })
                .await?;
        }
    }
    Ok(report)
}

fn on_line(line: usize, error: Error) -> Error {
    match error {
        Error::Invalid { message, .. } | Error::NotFound(message) | Error::Conflict(message) => {
            Error::in_field(FIELD, format!("line {line}: {message}"))
        }
        other => other,
    }
}

/// Returns the account and its PI's username.
async fn resolve(write: &Write, wanted: &Appointment) -> Result<(accounts::Account, Name)> {
    let account = accounts::find(write, wanted.account.as_str()).await?;
    if !matches!(account.holder, Holder::Nobody | Holder::Project)
        || account.is_high_priority
        || account.name == UNASSIGNED
    {
        return Err(Error::invalid(format!("the account {} cannot have a PI of its own", account.name)));
    }
    let pi = find_or_add_pi(write, &wanted.pi).await?;
    let current =
        projects::members(write, &account).await?.into_iter().find(|member| member.role == Role::Pi);
    if let Some(current) = current.filter(|current| Name::key_of(&current.username) != pi.key()) {
        return Err(Error::invalid(format!(
            "the user {} is the PI of {} already; edit the project to change that",
            current.username, account.name
        )));
    }
    Ok((account, pi))
}

/// Returns a PI's username. One who is new to the centre is added, if their address is given.
#[boxed]
pub(crate) async fn find_or_add_pi(write: &Write, wanted: &Pi) -> Result<Name> {
    let named = match &wanted.username {
        Some(username) => people::by_username(write, username.as_str()).await?,
        None => None,
    };
    let address = wanted.email.as_ref().map_or("", Email::as_str);
    let (username, known): (Name, _) = match (&wanted.username, &people::by_email(write, address).await?[..])
    {
        (Some(username), [owner, ..]) if named.is_none() => {
            return Err(Error::invalid(format!(
                "the address {address} belongs to {}, not to {username}",
                owner.username
            )));
        }
        (Some(username), _) => (username.clone(), named),
        (None, [owner]) => (owner.username.parse()?, people::by_username(write, &owner.username).await?),
        (None, _) => {
            return Err(Error::invalid(format!("give the username of {address} beside the address")));
        }
    };
    if known.is_none() && wanted.email.is_none() {
        return Err(Error::invalid(format!(
            "nobody has the username {}; to add a new PI, give their username on the cluster and their email address",
            quoted(username.as_str())
        )));
    }

    // What the centre has on record stays.
    let full_name =
        wanted.full_name.clone().filter(|_| known.as_ref().is_none_or(|known| known.full_name.is_none()));
    let email = wanted.email.clone().filter(|_| known.as_ref().is_none_or(|known| known.email.is_none()));
    if full_name.is_some() || email.is_some() {
        let (username, full_name, email) = (username.clone(), full_name.map(Some), email.map(Some));
        workflows::people::declare(
            write,
            workflows::people::Declaration { username, full_name, email, stays_unconfirmed: false },
        )
        .await?;
    }
    let pi = people::require_confirmed(write, FIELD, username.as_str()).await?;
    Ok(pi.username.parse()?)
}

/// Returns the columns of the account, the username, the name and the address, if the row is a header.
fn header(row: &SheetRow) -> Option<[Option<usize>; 4]> {
    const HEADINGS: [&[&str]; 4] = [
        &["account", "accountname", "slurmaccount", "project", "projectname", "group"],
        &["piusername", "username", "pinetid", "netid", "login", "user", "pi", "principalinvestigator"],
        &["piname", "fullname", "name"],
        &["piemail", "email", "emailaddress", "mail", "mailaddress"],
    ];
    let key_of = |text: &str| text.to_lowercase().replace(|each: char| !each.is_alphabetic(), "");
    let column = |headings: &[&str]| {
        headings
            .iter()
            .find_map(|heading| row.filled().find(|(_, text)| key_of(text) == *heading))
            .map(|cell| cell.0)
    };
    let columns = HEADINGS.map(column);
    (columns[0].is_some() && (columns[1].is_some() || columns[3].is_some())).then_some(columns)
}

/// Without a header, a line is the account, the username, and then an address and a name in any order. One that names
/// nobody is left out.
fn appointments(sheet: &Sheet) -> Result<Vec<Appointment>> {
    let headed = sheet.rows.iter().enumerate().find_map(|(index, row)| Some((index + 1, header(row)?)));
    let mut all = Vec::new();
    for row in &sheet.rows[headed.map_or(0, |(first, _)| first)..] {
        let [account, username, full_name, email] = match headed {
            Some((_, columns)) => {
                columns.map(|column| column.map_or("", |column| row.text(column)).to_owned())
            }
            None => {
                let cells = row.filled().skip(1).map(|(_, text)| text);
                let (addresses, words): (Vec<&str>, Vec<&str>) = cells.partition(|text| text.contains('@'));
                let account = row.filled().next().map_or("", |(_, text)| text);
                let (username, name) = words.split_first().unwrap_or((&"", &[]));
                let address = addresses.first().map_or("", |address| address.trim_matches(['<', '>']));
                [account.to_owned(), (*username).to_owned(), name.join(" "), address.to_owned()]
            }
        };
        // A column headed PI, or the words after the account, may hold only a name.
        let is_capitalised =
            username.starts_with(char::is_uppercase) && username.contains(char::is_lowercase);
        let is_name = username.contains(' ') || (headed.is_none() && is_capitalised && !email.is_empty());
        let (username, full_name) = match is_name {
            true if email.is_empty() => {
                let cause = format!(
                    "{} is not a username; give the PI's username or email address",
                    quoted(&username)
                );
                return Err(on_line(row.line, Error::invalid(cause)));
            }
            true => (String::new(), format!("{username} {full_name}")),
            false => (username, full_name),
        };
        if !username.is_empty() || !email.is_empty() {
            let read = || {
                let (username, full_name, email) = (given(&username)?, given(&full_name)?, given(&email)?);
                Ok(Appointment {
                    line: row.line,
                    account: account.parse()?,
                    pi: Pi { username, full_name, email },
                })
            };
            all.push(read().map_err(|cause| on_line(row.line, cause))?);
        }
    }
    if all.is_empty() {
        return Err(Error::in_field(FIELD, "no line has an account and then the username of its PI"));
    }
    Ok(all)
}

fn given<T: std::str::FromStr<Err = bursar_domain::Invalid>>(text: &str) -> Result<Option<T>> {
    Ok(Some(text).filter(|text| !text.is_empty()).map(str::parse).transpose()?)
}
