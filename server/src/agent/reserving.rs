//! Makes Slurm's reservations those that Bursar has ordered. It touches none whose name does not begin with `bursar-`.

use std::collections::BTreeSet;

use bursar_bank::Result;
use bursar_domain::admission::Mode;
use bursar_domain::{Instant, Name, ReservationId};

use super::associations::Associations;
use super::slurm::{self, value_in};
use super::squeue;
use crate::http::api::sync::{JobOrders, Orders, Placement, ReservationOrders};

/// A rundown's name begins with this. Only the agent puts jobs in such a reservation.
pub const RUNDOWN: &str = "bursar-rundown";

/// Slurm shows only the next occurrence of a reservation with one of these flags.
const RECURRING: [&str; 5] = ["HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"];

#[derive(Clone, Default)]
pub struct Reserved {
    /// The next sync tells Bursar what became of its projects' reservations.
    pub placements: Vec<Placement>,
    pub rundown: Option<String>,
}

struct Existing {
    name: String,
    starts_at: i64,
    ends_at: i64,
    nodes: String,
    flags: String,
}

impl Existing {
    /// A reservation that has ended can linger under its name, so one that may recur has its time of creation
    /// added to the name.
    fn is(&self, wanted: &ReservationOrders) -> bool {
        self.name == wanted.name || self.name.rsplit_once("-at-").is_some_and(|(name, _)| name == wanted.name)
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own == flag)
    }
}

async fn existing(now: Instant) -> Result<Vec<Existing>> {
    let read = |line: &str| {
        let [name, nodes, flags] =
            ["ReservationName", "Nodes", "Flags"].map(|key| value_in(line, key).to_owned());
        let [starts_at, ends_at] =
            ["StartTime", "EndTime"].map(|key| value_in(line, key).parse::<i64>().ok());
        Some(Existing { name, starts_at: starts_at?, ends_at: ends_at?, nodes, flags })
            .filter(|own| own.ends_at > now.unix())
    };
    Ok(slurm::run("scontrol", ["--oneliner", "show", "reservation"])
        .await?
        .lines()
        .filter_map(read)
        .collect())
}

async fn hostnames(lists: impl Iterator<Item = &str>) -> Result<BTreeSet<String>> {
    let list = Vec::from_iter(lists.filter(|list| !["", "(null)"].contains(list))).join(",");
    match list.is_empty() {
        true => Ok(BTreeSet::new()),
        false => Ok(slurm::run("scontrol", ["show", "hostnames", &list])
            .await?
            .lines()
            .map(str::to_owned)
            .collect()),
    }
}

/// Where a rundown goes. With `OVERLAP` it lets the site make reservations inside it, but its jobs may then take the
/// nodes of any reservation. So while there are others, it has no such flag, and leaves their nodes out.
enum Extent {
    Overlapping,
    Only(BTreeSet<String>),
}

impl Extent {
    async fn of(rundown: &ReservationOrders, all: &[Existing]) -> Result<Self> {
        let others = Vec::from_iter(
            all.iter().filter(|other| !other.name.starts_with(RUNDOWN) && !other.has_flag("MAINT")),
        );
        if others.is_empty() {
            return Ok(Self::Overlapping);
        }
        let meets = |other: &&&Existing| {
            other.starts_at < rundown.ends_at.as_second()
                && (other.ends_at > rundown.starts_at.as_second()
                    || RECURRING.iter().any(|flag| other.has_flag(flag)))
        };
        let taken = hostnames(others.iter().filter(meets).map(|other| other.nodes.as_str())).await?;
        let nodes = slurm::run("sinfo", ["--noheader", "--all", "--format=%N"]).await?;
        Ok(Self::Only(&hostnames(nodes.lines()).await? - &taken))
    }

    async fn is_that_of(&self, own: &Existing) -> Result<bool> {
        Ok(match self {
            Self::Overlapping => own.has_flag("OVERLAP"),
            Self::Only(nodes) => {
                !own.has_flag("OVERLAP") && hostnames([own.nodes.as_str()].into_iter()).await? == *nodes
            }
        })
    }
}

/// Anything that fails, other than a project's reservation that Slurm refuses, is a complaint.
pub async fn apply(
    orders: &Orders,
    slurm: &Associations,
    complaints: &mut BTreeSet<String>,
) -> Result<Reserved> {
    let now = super::now();
    let (all, mut kept) = (existing(now).await?, Vec::new());
    let extent = match orders.reservations.iter().find(|wanted| wanted.name.starts_with(RUNDOWN)) {
        Some(rundown) => Extent::of(rundown, &all).await?,
        None => Extent::Overlapping,
    };
    for own in all.iter().filter(|own| own.name.starts_with("bursar-") && Name::is_plain(&own.name)) {
        match orders.reservations.iter().find(|wanted| own.is(wanted)) {
            Some(wanted) if !own.name.starts_with(RUNDOWN) || extent.is_that_of(own).await? => {
                kept.push((wanted, own.name.clone()))
            }
            _ => complaints.extend(
                end(own, now).await.err().map(|cause| format!("{} cannot be ended: {cause}", own.name)),
            ),
        }
    }

    let mut placements = Vec::new();
    let is_due = |wanted: &&ReservationOrders| {
        orders.mode != Mode::Observe
            && Name::is_plain(&wanted.name)
            && wanted.ends_at.as_second() > now.unix()
    };
    for wanted in orders.reservations.iter().filter(is_due) {
        let mut problem = None;
        if !kept.iter().any(|(own, _)| own.name == wanted.name) {
            let Some((name, settings)) = settings(wanted, slurm, &extent, now) else { continue };
            tracing::info!("scontrol {}", settings.join(" "));
            match slurm::run("scontrol", settings).await.map_err(|cause| cause.to_string()) {
                Ok(_) => kept.push((wanted, name)),
                Err(cause) => match cause.split_once("Error creating the reservation:") {
                    Some((_, refusal))
                        if wanted.cores.is_some()
                            && !["contact", "timed out"].iter().any(|sign| refusal.contains(sign)) =>
                    {
                        problem = refusal.split(" Note,").next().map(|refusal| refusal.trim().to_owned());
                    }
                    _ => {
                        complaints.insert(format!("{} cannot be created: {cause}", wanted.name));
                        continue;
                    }
                },
            }
        }
        placements.extend(wanted.cores.map(|_| Placement { name: wanted.name.clone(), problem }));
    }
    Ok(Reserved {
        placements,
        rundown: kept.into_iter().map(|(_, name)| name).find(|name| name.starts_with(RUNDOWN)),
    })
}

async fn end(own: &Existing, now: Instant) -> Result<()> {
    let is_of_project = ReservationId::named(&own.name).is_some();
    let take_out = |job: &squeue::Job| {
        // A job that waited for a project's reservation would otherwise start at once, at the project's cost.
        let hold = if is_of_project { format!("uhold {}\n", job.target()) } else { String::new() };
        format!("{hold}update JobId={} Reservation=\n", job.target())
    };
    let inside = squeue::read(&[format!("--reservation={}", own.name)]).await?;
    slurm::scontrol(inside.iter().filter(|job| job.is_waiting()).map(take_out).collect()).await?.outcome()?;
    tracing::info!("ending the reservation {}", own.name);
    let name = format!("ReservationName={}", own.name);
    match slurm::run("scontrol", ["delete", &name]).await {
        Err(_) if own.starts_at <= now.unix() => {
            slurm::run("scontrol", ["update", &name, "EndTime=now"]).await.map(drop)
        }
        outcome => outcome.map(drop),
    }
}

/// Puts the large jobs into the rundown, and takes any others out.
pub async fn fill_rundown(rundown: Option<&str>, waiting: &[(&JobOrders, &squeue::Job)]) -> Result<()> {
    let moves = waiting.iter().filter_map(|(wanted, job)| {
        let (own, due) = (job.body.reservation.as_deref(), rundown.filter(|_| wanted.large));
        (own != due && own.is_none_or(|name| name.starts_with(RUNDOWN)))
            .then(|| format!("update JobId={} Reservation={}\n", job.target(), due.unwrap_or_default()))
    });
    match moves.collect::<String>() {
        lines if lines.is_empty() => Ok(()),
        lines => slurm::scontrol(lines).await?.outcome(),
    }
}

/// Returns a reservation's name and the arguments that create it, or `None` while Slurm has none of its
/// accounts, or no nodes for it.
fn settings(
    wanted: &ReservationOrders,
    slurm: &Associations,
    extent: &Extent,
    now: Instant,
) -> Option<(String, Vec<String>)> {
    let list = |names: Vec<String>| Some(names.join(",")).filter(|list| !list.is_empty());
    let accounts = wanted.accounts.iter().map(|name| name.to_lowercase());
    let accounts = accounts.filter(|name| Name::is_plain(name) && slurm.accounts.contains_key(name));
    // With FLEX a large job may start before the rundown, and run on after it.
    let for_large_jobs = "Accounts=root Flags=IGNORE_JOBS,FLEX,NO_HOLD_JOBS_AFTER_END";
    let (name, whose) = match (wanted.cores, format!("{}-at-{}", wanted.name, now.unix()), extent) {
        (Some(cores), ..) => {
            (wanted.name.clone(), format!("CoreCnt={cores} Accounts={}", list(accounts.collect())?))
        }
        (None, name, _) if !name.starts_with(RUNDOWN) => {
            (name, "Nodes=ALL Users=root Flags=MAINT,IGNORE_JOBS".into())
        }
        (None, name, Extent::Overlapping) => (name, format!("Nodes=ALL {for_large_jobs},OVERLAP")),
        (None, name, Extent::Only(nodes)) => {
            (name, format!("Nodes={} {for_large_jobs}", list(nodes.iter().cloned().collect())?))
        }
    };
    let start = if wanted.starts_at.as_second() > now.unix() {
        format!("uts{}", wanted.starts_at.as_second())
    } else {
        "now".into()
    };
    let line = format!(
        "create reservation ReservationName={name} StartTime={start} EndTime=uts{} {whose}",
        wanted.ends_at.as_second()
    );
    let partition = wanted.queue.iter().map(|queue| format!("PartitionName={queue}"));
    Some((name, line.split(' ').map(str::to_owned).chain(partition).collect()))
}
