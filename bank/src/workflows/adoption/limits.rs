//! Making Slurm's limits on minutes into budgets, allocations and caps.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::admission::caps::{self, Per};
use bursar_domain::{Amount, Currency, Name, grouped, quoted};
use jiff::civil::Date;

use super::gpu_price::GpuPrice;
use super::slurm_dump::{Dump, Entry, Limit};
use super::tree::Tree;
use crate::books::allocations;
use crate::books::funding::{Funder, Grant};
use crate::directory::{accounts, projects};
use crate::{Result, Write};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resource {
    Cores,
    Gpus,
}

impl Resource {
    /// Returns Slurm's names for the resource, the better measure first.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Cores => &["billing", "cpu"],
            Self::Gpus => &["gres/gpu"],
        }
    }

    fn key_for(self, account: &Name) -> Result<Name> {
        Ok(format!("{}slurm-{account}", if self == Self::Gpus { "gpu-" } else { "" }).parse()?)
    }
}

/// The hours of each resource that an account or user may spend.
type Hours = BTreeMap<Resource, Amount>;

struct Limits<'a> {
    write: &'a Write,
    dump: &'a Dump,
    tree: &'a Tree<'a>,
    /// The currency of GPU time and the price of an hour, once a limit has needed them.
    gpu_price: Option<GpuPrice>,
    left_out: Vec<String>,
}

/// Returns a sentence for each limit that is not brought over as it was.
pub(super) async fn bring(
    write: &Write,
    funder: &mut Funder<'_>,
    dump: &Dump,
    tree: &Tree<'_>,
    days: [Date; 2],
) -> Result<Vec<String>> {
    let mut limits = Limits { write, dump, tree, gpu_price: None, left_out: Vec::new() };
    let hours = limits.of_accounts();
    for resource in [Resource::Cores, Resource::Gpus] {
        let own = hours.iter().filter_map(|(key, hours)| Some((key.clone(), *hours.get(&resource)?)));
        limits.fund(funder, resource, &own.collect(), days).await?;
    }
    for user in &dump.users {
        limits.cap(user).await?;
    }
    Ok(limits.left_out)
}

impl<'a> Limits<'a> {
    fn leave_out<'b>(&mut self, limits: impl IntoIterator<Item = &'b Limit>, whose: &str, why: &str) {
        for Limit { resource, hours } in limits {
            let minutes = grouped(hours.steps() / (Amount::STEPS_PER_UNIT / 60));
            self.left_out
                .push(format!("The limit of {minutes} minutes of {} on {whose}: {why}.", quoted(resource)));
        }
    }

    /// Of several limits on one resource, the lowest is the one that stops jobs.
    fn choose(&mut self, limits: &[&Limit], whose: &str) -> Hours {
        let lowest = |name: &&str| {
            limits.iter().filter(|limit| limit.resource == *name).min_by_key(|limit| limit.hours)
        };
        let (mut hours, mut rest) = (Hours::new(), limits.to_vec());
        for resource in [Resource::Cores, Resource::Gpus] {
            let Some(chosen) = resource.names().iter().find_map(lowest) else { continue };
            hours.insert(resource, chosen.hours);
            let others: Vec<&Limit> =
                rest.extract_if(.., |limit| resource.names().contains(&&*limit.resource)).collect();
            let others = others.into_iter().filter(|limit| limit.hours != chosen.hours);
            self.leave_out(
                others,
                whose,
                &format!("another limit, of {}, is taken in its place", quoted(&chosen.resource)),
            );
        }
        self.leave_out(rest, whose, "only limits on billing, CPUs and GPUs of any type become funds");
        hours
    }

    /// Returns each account's limits by its key, including those of a QOS that is the account's own.
    fn of_accounts(&mut self) -> HashMap<String, Hours> {
        let (dump, tree, mut of_qos) = (self.dump, self.tree, HashMap::<String, Vec<&Limit>>::new());
        if let Some(cluster) = &dump.cluster {
            self.leave_out(&cluster.limits, "the whole cluster", "only accounts hold funds");
        }
        let holders = self.holders_of_qos();
        for qos in &dump.qos {
            let key = qos.name.key();
            let only = holders.get(&key).filter(|all| all.len() == 1).and_then(|all| *all.values().next()?);
            // A QOS that the account merely may use, such as one for tests, does not bound its other jobs.
            let is_own = |account: &&Entry| {
                key == account.name.key()
                    || account.default_qos.as_ref() == Some(&key)
                    || account.qos == [key.as_str()]
            };
            match only.filter(is_own) {
                Some(account) => of_qos.entry(account.name.key()).or_default().extend(&qos.limits),
                None => self.leave_out(
                    &qos.limits,
                    &format!("the QOS {}", qos.name),
                    "the QOS is not the usual one of a single account",
                ),
            }
        }
        let of_account = |account: &&'a Entry| {
            let key = account.name.key();
            let all: Vec<&Limit> =
                account.limits.iter().chain(of_qos.remove(&key).unwrap_or_default()).collect();
            (key, self.choose(&all, account.name.as_str()))
        };
        tree.accounts.iter().map(of_account).collect()
    }

    /// Returns the accounts that name each QOS, by the keys of both. The cluster and Slurm's root are `None`.
    fn holders_of_qos(&self) -> HashMap<String, HashMap<Option<String>, Option<&'a Entry>>> {
        let (dump, tree, mut holders) = (self.dump, self.tree, HashMap::<_, HashMap<_, _>>::new());
        let accounts = dump.accounts.iter().map(|account| (account, Some(account)));
        let users =
            dump.users.iter().map(|user| (user, user.parent.as_ref().and_then(|name| tree.account(name))));
        for (entry, account) in
            accounts.chain(users).chain(dump.cluster.iter().map(|cluster| (cluster, None)))
        {
            for qos in entry.qos.iter().chain(&entry.default_qos) {
                holders
                    .entry(qos.clone())
                    .or_default()
                    .insert(account.map(|account| account.name.key()), account);
            }
        }
        holders
    }

    /// A department's limit is its budget, and the limits below it are parts of that if they all fit.
    async fn fund(
        &mut self,
        funder: &mut Funder<'_>,
        resource: Resource,
        hours: &HashMap<String, Amount>,
        [from, through]: [Date; 2],
    ) -> Result<()> {
        let (write, tree) = (self.write, self.tree);
        let limit_of = |entry: &Entry| hours.get(&entry.name.key()).copied();
        let budget_of = |entry: &'a Entry| {
            tree.above(entry).find(|above| tree.is_department(&above.name) && limit_of(above).is_some())
        };
        let mut promised = HashMap::<String, Amount>::new();
        for entry in &tree.accounts {
            if let Some((budget, limit)) = budget_of(entry).zip(limit_of(entry)) {
                let sum = promised.entry(budget.name.key()).or_default();
                *sum = sum.plus(limit)?;
            }
        }
        let overdrawn: HashSet<&String> =
            promised.iter().filter(|(key, sum)| **sum > hours[*key]).map(|(key, _)| key).collect();
        for entry in &tree.accounts {
            let (name, budget) = (&entry.name, budget_of(entry));
            let Some(limit) = limit_of(entry) else {
                if let Some(budget) =
                    budget.filter(|_| !tree.is_department(name) && tree.main_of(name).is_none())
                {
                    let (currency, _) = self.priced(resource, Amount::ZERO).await?;
                    self.left_out.push(format!(
                        "{name} shared the limit of {}. Give it an allocation in {currency} from that budget.",
                        budget.name
                    ));
                }
                continue;
            };
            let (key, (currency, amount)) = (resource.key_for(name)?, self.priced(resource, limit).await?);
            if overdrawn.contains(&name.key()) {
                self.left_out.push(format!(
                    "The limits below {name} add up to more than its own. They become one-time allocations, which its budget in {currency} does not bound."
                ));
            } else if tree.has_accounts(name) && !tree.is_department(name) {
                self.left_out.push(format!(
                    "{name} has users, so it becomes a project. Its funds in {currency} do not pay for or bound the accounts below it."
                ));
            }
            let mut budget = budget.filter(|budget| !overdrawn.contains(&budget.name.key()));
            // An allocation cannot move into a budget.
            if allocations::is_key_taken(write, &key).await?
                && allocations::find(write, key.as_str()).await?.1.kind.parent().is_none()
                && let Some(budget) = budget.take()
            {
                self.left_out.push(format!(
                    "{name} has its allocation already, which stays outside the budget of {}.",
                    budget.name
                ));
            }
            let parent = budget.map(|budget| resource.key_for(&budget.name)).transpose()?;
            let grant = Grant { currency, parent, ..Grant::of_su(key, amount, from, through) };
            funder.grant(&accounts::find(write, name.as_str()).await?, grant).await?;
        }
        Ok(())
    }

    async fn cap(&mut self, user: &Entry) -> Result<()> {
        let whose = format!("{} in {}", user.name, user.parent.as_ref().map_or("root", Name::as_str));
        let project = user.parent.as_ref().filter(|name| self.tree.account(name).is_some());
        let why = match (project, &user.partition) {
            (None, _) => "that account is not a project".to_owned(),
            (_, Some(partition)) => {
                format!("it applies only in the partition {partition}, and a cap would apply in all")
            }
            (Some(name), _) if self.tree.main_of(name).is_some() => {
                "a cap would bound both accounts of the project".to_owned()
            }
            (Some(name), _) => {
                for (resource, hours) in self.choose(&user.limits.iter().collect::<Vec<_>>(), &whose) {
                    let (currency, amount) = self.priced(resource, hours).await?;
                    let (account, limit) =
                        (accounts::find(self.write, name.as_str()).await?, caps::Limit::Amount(amount));
                    projects::set_cap(
                        self.write,
                        &account,
                        Some(user.name.as_str()),
                        currency,
                        Some(limit),
                        Per::Allocation,
                    )
                    .await?;
                }
                return Ok(());
            }
        };
        self.leave_out(&user.limits, &whose, &why);
        Ok(())
    }

    async fn priced(&mut self, resource: Resource, hours: Amount) -> Result<(Currency, Amount)> {
        if resource == Resource::Cores {
            return Ok((Currency::su(), hours));
        }
        let price = match self.gpu_price.take() {
            Some(known) => known,
            None => {
                let price =
                    GpuPrice::find(self.write, self.dump.cluster.as_ref().map(|own| &own.name)).await?;
                self.left_out.extend(price.caveat("Limits on GPU-minutes"));
                price
            }
        };
        self.gpu_price.insert(price).of(hours)
    }
}
