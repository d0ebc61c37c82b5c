//! Slurm's accounts and members on one cluster, as they stand. Every name is in lower case, as Slurm keeps it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_bank::Result;
use bursar_domain::admission::Minutes;

use super::slurm;

#[derive(Default)]
pub struct Association {
    pub limit: Minutes,
    pub has_cpu_limit: bool,
    /// Slurm has counted these billing-minutes and GPU-minutes, with those that it has set aside for running jobs.
    pub counted: [i64; 2],
    pub shares: String,
    pub default_qos: String,
    pub is_blocked: bool,
}

#[derive(Default)]
pub struct Account {
    pub own: Association,
    pub parent: String,
    pub users: BTreeMap<String, Association>,
}

#[derive(Default)]
pub struct Associations {
    pub accounts: BTreeMap<String, Account>,
    /// This maps each user to their default account.
    pub defaults: HashMap<String, String>,
    /// This maps each QOS to its priority.
    pub qos: BTreeMap<String, i64>,
    /// These accounts have users who are listed for single partitions.
    pub by_partition: BTreeSet<String>,
    /// Some association or QOS limits how long a job may be, so Slurm may give a job a time limit by itself.
    pub has_time_limits: bool,
}

impl Associations {
    /// Returns the accounts above this one, with the nearest first.
    pub fn above(&self, name: &str) -> impl Iterator<Item = (&String, &Account)> {
        let parent_of = |name: &str| self.accounts.get_key_value(&self.accounts.get(name)?.parent);
        std::iter::successors(parent_of(name), move |(name, _)| parent_of(name)).take(self.accounts.len())
    }
}

fn minutes(tres: &str) -> Minutes {
    let of = |name: &str| tres.split(',').find_map(|pair| pair.strip_prefix(name)?.parse().ok());
    Minutes { billing: of("billing="), gpu: of("gres/gpu=") }
}

async fn rows(program: &str, arguments: &[&str]) -> Result<Vec<Vec<String>>> {
    let text = slurm::run(program, ["--noheader", "--parsable2"].iter().chain(arguments)).await?;
    Ok(text
        .to_lowercase()
        .lines()
        .map(|line| line.split('|').map(|cell| cell.trim().to_owned()).collect())
        .collect())
}

pub async fn read(cluster: &str) -> Result<Associations> {
    let (mut all, cluster) = (Associations::default(), format!("cluster={cluster}"));
    for row in rows(
        "sacctmgr",
        &[
            "list",
            "associations",
            &cluster,
            "woplimits",
            "format=Account,User,GrpTRESMins,Share,DefaultQOS,MaxSubmitJobs,ParentName,Partition,MaxWall,MaxTRESMins",
        ],
    )
    .await?
    {
        let Ok([account, user, limits, shares, default_qos, most_jobs, parent, partition, most_time, most_minutes]) =
            <[String; 10]>::try_from(row)
        else {
            continue;
        };
        all.has_time_limits |= !(most_time.is_empty() && most_minutes.is_empty());
        all.by_partition.extend((!partition.is_empty()).then(|| account.clone()));
        let association = Association {
            limit: minutes(&limits),
            has_cpu_limit: limits.split(',').any(|pair| pair.starts_with("cpu=")),
            counted: [0; 2],
            shares,
            default_qos,
            is_blocked: most_jobs == "0",
        };
        let account = all.accounts.entry(account).or_default();
        match user.is_empty() {
            true => (account.own, account.parent) = (association, parent),
            false => drop(account.users.entry(user).or_insert(association)),
        }
    }
    for row in
        rows("sacctmgr", &["list", "associations", &cluster, "onlydefaults", "format=User,Account"]).await?
    {
        all.defaults.extend(<[String; 2]>::try_from(row).map(<(String, String)>::from));
    }
    for row in
        rows("sacctmgr", &["list", "qos", "format=Name,Priority,MaxWall,GrpWall,MaxTRESMins,GrpTRESMins"])
            .await?
    {
        let [name, priority, limits @ ..] = &row[..] else { continue };
        all.qos.insert(name.clone(), priority.parse().unwrap_or(0));
        all.has_time_limits |= limits.iter().any(|limit| !limit.is_empty());
    }
    for row in rows("sshare", &["--all", "--format=Account,User,GrpTRESRaw,TRESRunMins"]).await? {
        let [account, user, used, running] = &row[..] else { continue };
        let account = all.accounts.get_mut(account);
        if let Some(association) = account.and_then(|account| {
            if user.is_empty() { Some(&mut account.own) } else { account.users.get_mut(user) }
        }) {
            let (used, running) = (minutes(used), minutes(running));
            let both = [(used.billing, running.billing), (used.gpu, running.gpu)];
            for (counted, (used, running)) in association.counted.iter_mut().zip(both) {
                *counted = used.unwrap_or(0).saturating_add(running.unwrap_or(0)).max(*counted);
            }
        }
    }
    Ok(all)
}
