//! Who is told about invoices, fund codes and departments' approvals.

use std::collections::HashMap;

use bursar_domain::billing::Proposal;
use bursar_domain::{DepartmentId, PersonId, ProjectId};
use bursar_macros::boxed;

use super::drafts::Draft;
use super::invoices::{Invoice, InvoiceLine};
use crate::directory::accounts::Account;
use crate::directory::departments::Tree;
use crate::directory::people;
use crate::store::db::Sql;
use crate::workflows::outbox::{self, Message, VisibleAccounts};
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
    match audience {
        Audience::Leaders(main) => notify_leaders(write, &[(main, notice)], compose).await,
        Audience::Officers(department) => {
            let mut officers = officers(write, department).await?;
            officers.retain(can_be_emailed);
            officers.sort_by_key(|person| person.id);
            let messages = officers.iter().map(|person| (person.id, compose(person, notice), None)).collect();
            outbox::enqueue_all(write, MailPurpose::Billing, messages).await.map(drop)
        }
    }
}

/// Tells the PI and managers of each project. Someone who leaves it before the email goes does not get it.
#[boxed]
pub(super) async fn notify_leaders(
    write: &Write,
    notices: &[(&Account, &Notice<'_>)],
    compose: Compose<'_>,
) -> Result<()> {
    let query = sql!(
        "SELECT project_id, person_id FROM members WHERE centre_id = ? AND project_id IN ? AND role IN ('pi', 'manager') ORDER BY 1, 2",
        write.centre.id,
        Sql::ids(notices.iter().filter_map(|(account, _)| account.project_id))
    );
    let mut leaders = HashMap::<_, Vec<PersonId>>::new();
    for (project, person) in query.values::<(ProjectId, PersonId)>(write.db()).await? {
        leaders.entry(Some(project)).or_default().push(person);
    }
    let people = people::by_ids(write, leaders.values().flatten().copied().collect()).await?;
    let scopes = Vec::from_iter(notices.iter().map(|(account, _)| VisibleAccounts::only(account.id)));
    let mut messages = Vec::new();
    for ((account, notice), scope) in notices.iter().zip(&scopes) {
        let own = leaders.get(&account.project_id).into_iter().flatten().map(|id| &people[id]);
        messages.extend(
            own.filter(|person| can_be_emailed(person))
                .map(|person| (person.id, compose(person, notice), Some(scope))),
        );
    }
    outbox::enqueue_all(write, MailPurpose::Billing, messages).await.map(drop)
}

fn can_be_emailed(person: &Person) -> bool {
    !person.is_removed && person.email.is_some()
}

async fn officers(read: &Read, department: Option<DepartmentId>) -> Result<Vec<Person>> {
    let upwards: Vec<DepartmentId> = Tree::load(read).await?.upwards(department, read.now).collect();
    let query = "SELECT department_id, person_id FROM department_roles WHERE centre_id = ? AND role = \
        'officer' AND department_id IN ?";
    let officers: Vec<(DepartmentId, PersonId)> =
        sql!(query, read.centre.id, Sql::ids(upwards.clone())).values(read.db()).await?;
    let Some(nearest) = upwards.into_iter().find(|id| officers.iter().any(|(own, _)| own == id)) else {
        return people::admins(read).await;
    };
    let ids = officers.into_iter().filter(|(own, _)| *own == nearest).map(|(_, person)| person);
    Ok(people::by_ids(read, ids.collect()).await?.into_values().collect())
}
