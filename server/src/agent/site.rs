//! How the site has set Slurm up: its settings, controllers and partitions.

use bursar_bank::Result;
use bursar_joblog::duration_seconds;

use super::associations::{self, Associations};
use super::gpus::PartitionGpus;
use super::slurm::{self, value_in};

pub struct Site {
    pub settings: Settings,
    pub partitions: Vec<Partition>,
    pub associations: Associations,
    pub gpus: PartitionGpus,
}

impl Site {
    pub async fn read(settings: Settings) -> Result<Self> {
        let listed = slurm::run("scontrol", ["--all", "--oneliner", "show", "partition"]).await?;
        let associations = associations::read(settings.cluster()).await?;
        let has_gpus = settings.lists("GresTypes", "gpu");
        let gpus = if has_gpus { PartitionGpus::read().await? } else { PartitionGpus::default() };
        Ok(Self { settings, partitions: listed.lines().map(Partition::of).collect(), associations, gpus })
    }
}

/// What `scontrol show config` prints.
pub struct Settings(String);

impl Settings {
    pub async fn read() -> Result<Self> {
        slurm::run("scontrol", ["show", "config"]).await.map(Self)
    }

    /// Returns a setting's value, or the first if it has several. One that is not set is empty.
    pub fn get(&self, name: &str) -> &str {
        let mut pairs = self.0.lines().filter_map(|line| line.split_once('='));
        let found = pairs.find(|(own, _)| own.trim().trim_end_matches("[0]") == name);
        found
            .map(|(_, value)| value.trim())
            .filter(|value| !["(null)", "none"].contains(value))
            .unwrap_or_default()
    }

    /// Whether a setting has this among its values.
    pub fn lists(&self, name: &str, value: &str) -> bool {
        self.get(name).split(',').any(|own| own.eq_ignore_ascii_case(value))
    }

    pub fn cluster(&self) -> &str {
        self.get("ClusterName")
    }

    /// Says whether this machine is one of the cluster's controllers while another is in charge. That is the first
    /// one that is up.
    pub fn is_standing_by(&self) -> bool {
        let short = |host: &str| host.trim().split('.').next().unwrap_or_default().to_lowercase();
        let own = short(&std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default());
        let controller = |line: &str| {
            let (host, state) = line.strip_prefix("Slurmctld(")?.split_once(" at ")?.1.split_once(" is ")?;
            Some((short(host), state.starts_with("UP")))
        };
        let controllers = Vec::from_iter(self.0.lines().filter_map(controller));
        let in_charge = controllers.iter().find(|(_, is_up)| *is_up);
        in_charge.is_some_and(|(host, _)| *host != own) && controllers.iter().any(|(host, _)| *host == own)
    }
}

pub struct Partition {
    pub name: String,
    /// A job that names no time limit has this one, because the partition has a `MaxTime` and no `DefaultTime`.
    pub implied_limit_seconds: Option<i64>,
    allowed_qos: String,
    denied_qos: String,
}

impl Partition {
    fn of(line: &str) -> Self {
        Self {
            name: value_in(line, "PartitionName").to_owned(),
            implied_limit_seconds: duration_seconds(value_in(line, "MaxTime"))
                .ok()
                .filter(|_| value_in(line, "DefaultTime") == "NONE"),
            allowed_qos: value_in(line, "AllowQos").to_lowercase(),
            denied_qos: value_in(line, "DenyQos").to_lowercase(),
        }
    }

    pub fn allows(&self, qos: &str) -> bool {
        let has = |list: &str| list.split(',').any(|own| own == qos);
        (["", "all"].contains(&self.allowed_qos.as_str()) || has(&self.allowed_qos)) && !has(&self.denied_qos)
    }
}
