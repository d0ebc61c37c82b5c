//! Taking over from Slurm's own limits, Gold, ColdFront or Open XDMoD.

mod balances;
pub mod coldfront;
mod gold;
mod gpu_price;
mod limits;
mod slurm_dump;
mod summary;
mod tree;
pub mod xdmod;

use bursar_domain::Name;
use bursar_macros::use_case;
use jiff::civil::Date;

pub use gold::Unit;
pub use summary::{AdoptedCountRow, LeftOutRow, Summary};

use crate::books::funding::Funder;
use crate::directory::clusters::{self, Cluster, scheduler_accounts};
use crate::{Error, Result, Write};
use slurm_dump::Dump;
use tree::Tree;

pub struct Adoption<'a> {
    pub dump: Option<&'a [u8]>,
    pub balances: Option<&'a [u8]>,
    /// The unit of the balances. If it is not given, their figures must show it.
    pub unit: Option<Unit>,
    /// This person becomes the PI of each new project that has no coordinator.
    pub pi: Option<Name>,
    /// The allocations made from limits and balances last from `from` through `through`, except that a balance's
    /// begins now.
    pub from: Date,
    pub through: Date,
}

/// Adoption removes nothing, and leaves a project's PI and department as they are. Returns the lines of a report,
/// which says how the balances were read and what is not brought over.
#[use_case]
pub async fn adopt(write: &Write, wanted: Adoption<'_>) -> Result<Vec<String>> {
    write.require_admin()?;
    let text = |bytes| encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    let dump = wanted
        .dump
        .map(|bytes| slurm_dump::read(&text(bytes)))
        .transpose()
        .map_err(|cause| Error::in_field("dump", cause))?;
    let balances = wanted
        .balances
        .map(|bytes| gold::read(&text(bytes), wanted.unit))
        .transpose()
        .map_err(|cause| Error::in_field("balances", cause))?;
    if dump.is_none() && balances.is_none() {
        return Err(Error::in_field("dump", "give a dump from sacctmgr, balances from Gold, or both"));
    }
    let (mut funder, mut report, mut left_out) = (Funder::new(write), Vec::new(), Vec::new());
    if let Some(dump) = &dump {
        let tree = Tree::of(dump);
        tree.declare(write, wanted.pi.as_ref()).await?;
        left_out.extend(limits::bring(write, &mut funder, dump, &tree, [wanted.from, wanted.through]).await?);
        left_out.extend(besides_limits(dump, &tree));
        report.extend(hand_over(write, dump, &tree).await?);
    }
    if let Some(balances) = &balances {
        report.push(format!("The balances are read as CPU-{}.", balances.unit));
        left_out.extend(balances::open(write, &mut funder, balances, wanted.through).await?);
    }
    funder.finish("accounts were brought from the previous system").await?;
    report.extend((!left_out.is_empty()).then(|| "Not brought over:".to_owned()));
    report.extend(left_out.iter().map(|sentence| format!("- {sentence}")));
    Ok(report)
}

/// Lets Bursar manage the dump's accounts in Slurm. Returns a sentence if it is not clear on which cluster.
async fn hand_over(write: &Write, dump: &Dump, tree: &Tree<'_>) -> Result<Option<String>> {
    let all = clusters::all(write).await?;
    let is_named = |cluster: &&Cluster| {
        dump.cluster.as_ref().is_some_and(|own| own.name.key() == Name::key_of(&cluster.name))
    };
    let Some(cluster) = all.iter().find(is_named).or(all.first().filter(|_| all.len() == 1)) else {
        let advice = "No cluster has the name that the dump gives. Once you connect it, adopt its accounts on its Set-up tab.";
        return Ok(Some(advice.into()));
    };
    let names = Vec::from_iter(
        tree.accounts.iter().map(|entry| entry.name.clone()).filter(|name| !tree.is_department(name)),
    );
    scheduler_accounts::adopt(write, cluster, &names).await.map(|()| None)
}

/// Returns sentences about the people and settings of a dump that have no place in Bursar.
fn besides_limits(dump: &Dump, tree: &Tree<'_>) -> Vec<String> {
    let mut sentences = std::collections::BTreeSet::new();
    for user in dump.users.iter().filter(|user| user.name.key() != "root") {
        let name = &user.name;
        if user.parent.as_ref().and_then(|parent| tree.account(parent)).is_none() {
            let parent = user.parent.as_ref().map_or("root", Name::as_str);
            sentences.insert(format!("{name} is in {parent}, which is not one of the dump's projects."));
        }
        for department in user.coordinates.iter().filter(|account| tree.is_department(account)) {
            sentences.insert(format!(
                "{name} coordinates the department {department}. You can appoint them as its budget officer."
            ));
        }
    }
    let mut sentences = Vec::from_iter(sentences);
    if dump.users.iter().any(|user| user.partition.is_some()) {
        sentences
            .push("Users who are listed for single partitions become members of the whole project.".into());
    }
    if !dump.unread.is_empty() {
        let names: Vec<&str> = dump.unread.iter().map(String::as_str).collect();
        sentences.push(format!("Bursar does not copy these settings: {}.", names.join(", ")));
    }
    sentences
}
