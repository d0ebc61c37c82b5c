//! Makes Slurm's reservations those that Bursar has ordered. It touches none whose name does not begin with `bursar-`.

use std::collections::{BTreeSet, HashSet};

use bursar_bank::Result;
use bursar_domain::admission::Mode;
use bursar_domain::{Instant, ReservationId};

use super::associations::Associations;
use super::{slurm, squeue};
use crate::http::api::sync::{Orders, Placement, ReservationOrders};

/// A rundown's name begins with this. Only the agent puts jobs in such a reservation.
pub const RUNDOWN: &str = "bursar-rundown";

struct Existing {
    name: String,
    is_begun: bool,
}

impl Existing {
    /// A reservation that has ended can linger under its name, so one that may recur has its time of creation
    /// added to the name.
    fn is(&self, wanted: &ReservationOrders) -> bool {
        self.name == wanted.name || self.name.rsplit_once("-at-").is_some_and(|(name, _)| name == wanted.name)
    }
}

async fn existing(now: Instant) -> Result<Vec<Existing>> {
    let read = |line: &str| {
        let value = |key: &str| line.split(' ').find_map(|pair| pair.strip_prefix(key));
        let [start, end] = ["StartTime=", "EndTime="].map(|key| value(key)?.parse::<i64>().ok());
        let name =
            value("ReservationName=").filter(|name| name.starts_with("bursar-") && slurm::is_plain(name))?;
        (end? > now.unix()).then_some(Existing { name: name.to_owned(), is_begun: start? <= now.unix() })
    };
    Ok(slurm::run("scontrol", ["--oneliner", "show", "reservation"])
        .await?
        .lines()
        .filter_map(read)
        .collect())
}

/// Returns what Bursar is to be told of its projects' reservations. Anything else that fails is a complaint.
pub async fn apply(
    orders: &Orders,
    slurm: &Associations,
    jobs: &[squeue::Job],
    complaints: &mut BTreeSet<String>,
) -> Result<Vec<Placement>> {
    let (now, waiting) = (super::now(), || jobs.iter().filter(|job| job.body.started_at.is_none()));
    let (mut kept, gone): (Vec<Existing>, _) = existing(now)
        .await?
        .into_iter()
        .partition(|own| orders.reservations.iter().any(|wanted| own.is(wanted)));
    for own in gone {
        // A job that waited for a project's reservation would otherwise start at once, at the project's cost.
        let hold = |job: &squeue::Job| {
            ReservationId::named(&own.name).map(|_| format!("uhold {}\n", job.number)).unwrap_or_default()
        };
        let inside = waiting().filter(|job| job.body.reservation.as_ref() == Some(&own.name));
        slurm::scontrol(
            inside.map(|job| format!("{}update JobId={} Reservation=\n", hold(job), job.number)).collect(),
        )
        .await?;
        let name = format!("ReservationName={}", own.name);
        let mut outcome = slurm::run("scontrol", ["delete", &name]).await;
        if outcome.is_err() && own.is_begun {
            outcome = slurm::run("scontrol", ["update", &name, "EndTime=now"]).await;
        }
        tracing::info!("ending the reservation {}", own.name);
        complaints.extend(outcome.err().map(|cause| format!("{} cannot be ended: {cause}", own.name)));
    }

    let mut placements = Vec::new();
    for wanted in orders
        .reservations
        .iter()
        .filter(|_| orders.mode != Mode::Observe)
        .filter(|wanted| slurm::is_plain(&wanted.name) && wanted.ends_at.as_second() > now.unix())
    {
        let mut problem = None;
        if !kept.iter().any(|own| own.is(wanted)) {
            let Some((name, settings)) = settings(wanted, slurm, now) else { continue };
            tracing::info!("scontrol {}", settings.join(" "));
            match slurm::run("scontrol", settings).await.map_err(|cause| cause.to_string()) {
                Ok(_) => kept.push(Existing { name, is_begun: false }),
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

    let rundown = kept.iter().map(|own| &own.name).find(|name| name.starts_with(RUNDOWN));
    let large: HashSet<&String> =
        orders.jobs.iter().filter(|job| job.large).filter_map(|job| job.raw_job_id.as_ref()).collect();
    let moves = waiting().filter_map(|job| {
        let (own, due) =
            (job.body.reservation.as_ref(), rundown.filter(|_| large.contains(&job.number.to_string())));
        (own != due && own.is_none_or(|name| name.starts_with(RUNDOWN)))
            .then(|| format!("update JobId={} Reservation={}\n", job.number, due.map_or("", String::as_str)))
    });
    match moves.collect::<String>() {
        lines if lines.is_empty() => Ok(placements),
        lines => slurm::scontrol(lines).await.map(|()| placements),
    }
}

/// Returns a reservation's name and the arguments that create it, or `None` while Slurm has none of its
/// accounts.
fn settings(wanted: &ReservationOrders, slurm: &Associations, now: Instant) -> Option<(String, Vec<String>)> {
    let accounts = wanted
        .accounts
        .iter()
        .map(|name| name.to_lowercase())
        .filter(|name| slurm::is_plain(name) && slurm.accounts.contains_key(name));
    let (name, whose) = match (wanted.cores, format!("{}-at-{}", wanted.name, now.unix())) {
        (Some(cores), _) => (
            wanted.name.clone(),
            format!(
                "CoreCnt={cores} Accounts={}",
                Some(accounts.collect::<Vec<_>>().join(",")).filter(|names| !names.is_empty())?
            ),
        ),
        // With FLEX a large job may start before it and run on after it.
        (None, name) if name.starts_with(RUNDOWN) => {
            (name, "Nodes=ALL Accounts=root Flags=IGNORE_JOBS,FLEX,NO_HOLD_JOBS_AFTER_END".into())
        }
        (None, name) => (name, "Nodes=ALL Users=root Flags=MAINT,IGNORE_JOBS".into()),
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
    Some((name, line.split(' ').map(str::to_owned).collect()))
}
