//! Who is told about invoices, fund codes and departments' approvals.

use bursar_domain::billing::Proposal;
use bursar_domain::{DepartmentId, PersonId};
use bursar_macros::boxed;

use super::drafts::Draft;
use super::invoices::{Invoice, InvoiceLine};
use crate::directory::accounts::Account;
use crate::directory::departments::Tree;
use crate::directory::people;
use crate::store::db::Sql;
use crate::workflows::outbox::{self, Message};
use crate::{MailPurpose, Person, Read, Result, Write};

pub enum Notice<'a> {
    /// The payer's officers, or the leaders of a project that pays for itself, get the whole invoice or credit note.
    Invoice(&'a Invoice),
    /// The leaders of a project get its own lines of their department's invoice.
    Lines(&'a Invoice, &'a Account, &'a [&'a InvoiceLine]),
    Drafts(&'a [Draft]),
    CodesProposed(&'a Account, &'a Proposal),
    /// The flag says whether they were approved, and the text why not.
    CodesDecided(&'a Account, &'a Proposal, bool, Option<&'a str>),
    /// A new project has named a department, whose account comes second.
    DepartmentProposed(&'a Account, &'a Account),
    DepartmentDecided(&'a Account, &'a Account, bool),
}

pub type Compose<'a> = &'a (dyn Fn(&Person, &Notice<'_>) -> Message + Sync);

#[derive(Clone, Copy)]
pub(crate) enum Audience<'a> {
    /// These are the officers of the department, or of the nearest one above it that has any, or else the admins.
    Officers(Option<DepartmentId>),
    /// These are a project's PI and managers.
    Leaders(&'a Account),
}

#[boxed]
pub(crate) async fn notify(
    write: &Write,
    audience: Audience<'_>,
    notice: &Notice<'_>,
    compose: Compose<'_>,
) -> Result<()> {
    let mut readers = readers(write, audience).await?;
    readers.retain(|person| !person.is_removed && person.email.is_some());
    readers.sort_by_key(|person| person.id);
    let messages = readers.iter().map(|person| (person.id, compose(person, notice))).collect();
    // Someone who leaves the project before the email goes does not get it.
    let scope = match audience {
        Audience::Leaders(main) => Some(outbox::VisibleAccounts::only(main.id)),
        Audience::Officers(_) => None,
    };
    outbox::enqueue_all(write, MailPurpose::Billing, messages, scope.as_ref()).await.map(drop)
}

async fn readers(read: &Read, audience: Audience<'_>) -> Result<Vec<Person>> {
    let ids: Vec<PersonId> = match audience {
        Audience::Leaders(main) => {
            let query = "SELECT person_id FROM members WHERE centre_id = ? AND project_id = ? AND role IN \
                ('pi', 'manager')";
            sql!(query, read.centre.id, main.project_id).values(read.db()).await?
        }
        Audience::Officers(department) => {
            let upwards: Vec<DepartmentId> = Tree::load(read).await?.upwards(department, read.now).collect();
            let query = "SELECT department_id, person_id FROM department_roles WHERE centre_id = ? AND role = \
                'officer' AND department_id IN ?";
            let officers: Vec<(DepartmentId, PersonId)> =
                sql!(query, read.centre.id, Sql::ids(upwards.clone())).values(read.db()).await?;
            let Some(nearest) = upwards.into_iter().find(|id| officers.iter().any(|(own, _)| own == id))
            else {
                return people::admins(read).await;
            };
            officers.into_iter().filter(|(own, _)| *own == nearest).map(|(_, person)| person).collect()
        }
    };
    Ok(people::by_ids(read, ids.into_iter().collect()).await?.into_values().collect())
}
