//! Moving over from ColdFront 1. A dump is read, planned as Bursar's projects, and compared with the dump before it.

mod accounts;
mod achievements;
mod attributes;
mod centre;
mod dump;
mod funds;
mod memory;
mod outcomes;
mod people;
mod plan;
mod planning;
mod projects;
mod resources;
mod withdrawing;

use std::collections::{BTreeSet, HashMap};

use bursar_domain::{AccountId, Name};
use bursar_macros::use_case;

pub use dump::{Dump, MAX_BYTES};

use super::Summary;
use super::gpu_price::GpuPrice;
use crate::books::funding::Funder;
use crate::books::storage::refuse_shared_directories;
use crate::directory::filesystems::Filesystem;
use crate::directory::outcomes::{CustomField, usual_money};
use crate::store::entities::mail;
use crate::workflows::centres;
use crate::{Error, MailPurpose, MailState, Person, Result, Write};
use memory::{Made, Memory, News};
use plan::Plan;

const PEOPLE: &str = "People";
const PROJECTS: &str = "Projects";
const MEMBERS: &str = "Memberships";
const CLUSTERS: &str = "Clusters";
const QUEUES: &str = "Queues";
const ALLOCATIONS: &str = "Allocations";
const FILESYSTEMS: &str = "File systems";
const QUOTAS: &str = "Quotas";
const UNIX_GROUPS: &str = "Unix groups";
const PUBLICATIONS: &str = "Publications";
const GRANTS: &str = "Research grants";
const FIELDS: &str = "Custom fields";
const VALUES: &str = "Values of custom fields";
const KINDS: [&str; 13] = [
    PEOPLE,
    PROJECTS,
    MEMBERS,
    CLUSTERS,
    QUEUES,
    ALLOCATIONS,
    FILESYSTEMS,
    QUOTAS,
    UNIX_GROUPS,
    PUBLICATIONS,
    GRANTS,
    FIELDS,
    VALUES,
];

struct Adopter<'a> {
    write: &'a Write,
    plan: &'a Plan,
    memory: Memory,
    summary: Summary,
    funder: Funder<'a>,
    gpu_price: Option<GpuPrice>,
    /// The accounts that an earlier dump made and this one lacks, by the number of their project in ColdFront.
    former_accounts: HashMap<i64, BTreeSet<AccountId>>,
    /// The people are by their numbers in ColdFront.
    people: HashMap<i64, Person>,
    /// These three are by the keys that the plan has for them.
    filesystems: HashMap<String, Filesystem>,
    fields: HashMap<String, CustomField>,
    names: HashMap<&'a str, Name>,
}

/// Brings a dump over, and writes no email. The first dump fills in what Bursar lacks, and each later one brings what ColdFront
/// has changed since.
#[use_case]
pub async fn adopt(write: &mut Write, dump: &Dump) -> Result<Summary> {
    write.require_admin()?;
    let (memory, mut summary) = (Memory::load(write).await?, Summary::new(write.calendar(), &KINDS));
    if memory.is_first_dump {
        pause_email(write, &mut summary).await?;
    } else if !dump.has_app("allocation")
        && memory.has_made(|made| matches!(made, Made::Allocation(_) | Made::Quota(..)))
    {
        return Err(Error::invalid(
            "this dump has no allocations, and an earlier one had; make it again, with all the apps that the manual names",
        ));
    }
    let plan = Plan::of(dump, &usual_money(write).await?, &mut summary)?;
    let mut adopter = Adopter {
        write,
        plan: &plan,
        former_accounts: memory.accounts_apart_from(plan.projects.keys()),
        memory,
        summary,
        funder: Funder::new(write),
        gpu_price: None,
        people: HashMap::new(),
        filesystems: HashMap::new(),
        fields: HashMap::new(),
        names: HashMap::new(),
    };
    let inactive = adopter.people().await?;
    adopter.resources().await?;
    adopter.fields().await?;
    // A name that is made of a title must not take one that Slurm uses.
    for is_made_up in [false, true] {
        for project in plan.projects.values().filter(|own| own.is_name_made_up == is_made_up) {
            adopter.project(project).await?;
        }
    }
    adopter.queues().await?;
    adopter.remove(inactive).await?;
    let Adopter { memory, mut summary, mut funder, .. } = adopter;
    withdrawing::withdraw(write, dump, memory, &mut funder, &mut summary).await?;
    refuse_shared_directories(write).await?;
    funder.finish("a dump of ColdFront was brought over").await.map(|()| summary)
}

/// Alerts about the new projects would go out within a minute, from a portal that their PIs have not heard of. A centre that
/// has sent such email already is in use, and is left as it is.
async fn pause_email(write: &mut Write, summary: &mut Summary) -> Result<()> {
    let sent = write.select::<mail::Entity>().where_eq(mail::Column::State, MailState::Sent);
    let is_in_use = sent
        .where_not_in(
            mail::Column::Purpose,
            [MailPurpose::SignIn, MailPurpose::Test, MailPurpose::Invitation],
        )
        .exists()
        .await?;
    let why = match is_in_use && !write.centre.holds_mail {
        true => {
            "This sends none. But the centre is in use, so the new PIs get its usual alerts from now on, unless you pause email under Admin, Settings."
        }
        false => {
            "The centre's email is paused, except for sign-in links. At the cut-over, turn it on under Admin, Settings."
        }
    };
    summary.leave_out("Email to your users", why);
    if is_in_use {
        Ok(())
    } else {
        centres::declare(write, centres::Declaration { holds_mail: Some(true), ..Default::default() }).await
    }
}

impl Adopter<'_> {
    /// Lists a refusal of one thing, so that it does not stop the rest. The refused step must have changed nothing.
    fn tried<T>(
        &mut self,
        (key, news): (&str, News),
        what: impl FnOnce() -> String,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(Error::Invalid { message, .. } | Error::Conflict(message) | Error::NotFound(message)) => {
                self.memory.retry(key, news);
                self.summary.leave_out(what(), format!("It is left out because {message}."));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
