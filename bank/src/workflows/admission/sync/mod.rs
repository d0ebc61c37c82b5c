//! A scheduler reports on itself and its queue, and is told its accounts, their members and their limits.
//!
//! The queue may be left out of a sync. Limits then go by what the last one showed, so they never wait for a long queue.

mod backlog;
mod judging;
mod saving;
mod settings;

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::{Permission, Target};
use bursar_domain::admission::Rules;
use bursar_domain::priority::{Basis, Factors};
use bursar_domain::{AccountId, CentreId, ClusterId, GpuType, Name, ReservationId};
use bursar_macros::use_case;

pub use settings::{AccountSettings, Association};

use super::loading;
use crate::books::prepaid;
use crate::directory::clusters::scheduler_accounts::Inventory;
use crate::directory::clusters::scheduler_reports::{self, Check};
use crate::directory::clusters::{self, Cluster};
use crate::workflows::scheduling::{self, Event, Priority, QueueHistory, Ranking, ReportedQueue};
use crate::{Error, Read, Result};
use backlog::Backlog;
use judging::Demand;

/// What a queue asked for counts for this long. An agent reports even the longest queue more often.
const DEMAND_SECONDS: i64 = 1_800;

/// A part that is `None` was not reported this time.
#[derive(Default)]
pub struct SchedulerReport {
    pub queue: Option<ReportedQueue>,
    /// The names of all the scheduler's accounts.
    pub accounts: Option<Vec<String>>,
    pub checks: Option<Vec<Check>>,
    pub places_reservations: bool,
}

pub struct Synced {
    pub rules: Rules,
    pub orders_jobs: bool,
    pub high_priority_qos: Option<String>,
    /// A current card of the cluster has a price for GPUs.
    pub prices_gpus: bool,
    /// These types have a price of their own now.
    pub priced_gpu_types: BTreeSet<GpuType>,
    pub accounts: Vec<AccountSettings>,
    /// A reservation's event comes with the names of the accounts that may run in it.
    pub events: Vec<(Event, Vec<String>)>,
    centre: CentreId,
    cluster: ClusterId,
    survey: QueueHistory,
    ranking: Option<Ranking>,
    demand: Demand,
    backlog: Backlog,
    inventory: Option<Inventory>,
    checks: Option<Vec<Check>>,
    places_reservations: bool,
}

impl Synced {
    pub fn waiting_jobs(&self) -> usize {
        self.ranking.as_ref().map_or(0, Ranking::waiting_jobs)
    }

    /// Returns the waiting job that has a place in the order, counted from 0.
    pub fn priority_at(&self, place: usize) -> Option<Priority<'_>> {
        Some(self.ranking.as_ref().filter(|ranking| place < ranking.waiting_jobs())?.priority_at(place))
    }
}

/// A sync only reads, so it keeps no job waiting. A job whose user is not a member of its account has a place in
/// the order, but is not stored.
#[use_case]
pub async fn sync(read: &Read, cluster: ClusterId, report: SchedulerReport) -> Result<Synced> {
    read.require(Permission::Schedule, Target::Cluster(cluster))?;
    let (cluster, usernames) = (clusters::by_id(read, cluster).await?, usernames_of_members(read).await?);
    let mut admitter = loading::load_admitter(read, &cluster, &Vec::from_iter(&usernames)).await?;
    let events = scheduling::events(read, &cluster).await?;
    let reservations = events.iter().filter_map(|event| ReservationId::named(&event.name())).collect();
    admitter.prepaid = prepaid::prepaid(read, reservations).await?;

    let (survey, mut given) = (QueueHistory::of(read, cluster.id).await?, HashMap::new());
    for (account, payer) in admitter.payers.iter().filter(|(_, payer)| !payer.is_closed) {
        given.insert(*account, scheduling::shares_given(read, &payer.wallet, None, read.now)?);
    }
    let standings = scheduling::standings(given, &survey.usage);
    let factors = |account: AccountId| Factors {
        keeping_to_plan: survey.keeping_to_plan.get(&account).copied().unwrap_or(0.0),
        ..standings.get(&account).map(|standing| standing.factors).unwrap_or_default()
    };

    let mut inventory = match &report.accounts {
        Some(present) => Some(Inventory::of(read, cluster.id, present).await?),
        None => None,
    };
    let managed = settings::managed_accounts(read, cluster.rules.mode, inventory.as_mut()).await?;
    let (demand, backlog, mut ranking) = match report.queue {
        Some(queue) => {
            let (judged, demand, backlog) = judging::judge(&mut admitter, queue, &managed, factors, read.now);
            let ranking = Ranking::of(read, &cluster, judged, &events);
            (Demand { has_large_job: ranking.has_large_job, ..demand }, backlog, Some(ranking))
        }
        None => (last_demand(read, &cluster).await?, Backlog::default(), None),
    };
    let with_accounts = |event: Event| {
        let own = admitter
            .prepaid
            .iter()
            .filter(|each| each.cluster == cluster.id && each.id.name() == event.name())
            .flat_map(|each| &each.accounts);
        let names = own
            .filter_map(|account| managed.iter().find(|each| each.id == *account))
            .map(|each| each.name.clone());
        let names = names.collect();
        (event, names)
    };
    let events =
        scheduling::due_events(events, demand.has_large_job).into_iter().map(with_accounts).collect();
    let accounts = settings::of(read, &admitter, &usernames, managed, &demand, factors)?;
    if let Some(ranking) = &mut ranking {
        judging::ration_releases(&mut admitter, ranking, read.now);
    }
    let waiting_jobs = ranking.as_ref().map(Ranking::waiting_jobs);
    tracing::debug!(
        cluster = cluster.id.0,
        accounts = accounts.len(),
        waiting_jobs,
        "synced with a scheduler"
    );
    Ok(Synced {
        rules: cluster.rules,
        orders_jobs: cluster.scheduling.basis != Basis::Scheduler,
        high_priority_qos: cluster.scheduling.high_priority_qos,
        prices_gpus: admitter.tariff.prices_gpus(read.now),
        priced_gpu_types: (admitter.tariff.cards_at(read.now))
            .flat_map(|card| card.rates.gpu_types.0.keys().cloned())
            .collect(),
        accounts,
        events,
        centre: read.centre.id,
        cluster: cluster.id,
        survey,
        ranking,
        demand,
        backlog,
        inventory,
        checks: report.checks,
        places_reservations: report.places_reservations,
    })
}

async fn usernames_of_members(read: &Read) -> Result<Vec<Name>> {
    let query = "SELECT n.username FROM people n WHERE n.centre_id = ? AND EXISTS (
        SELECT 1 FROM members m WHERE m.centre_id = n.centre_id AND m.person_id = COALESCE(n.merged_into_id, n.id)) ORDER BY n.name_key";
    let usernames = sql!(query, read.centre.id).values::<String>(read.db()).await?;
    Ok(usernames.iter().filter_map(|name| name.parse().ok()).collect())
}

async fn last_demand(read: &Read, cluster: &Cluster) -> Result<Demand> {
    if cluster.synced_at < Some(read.now.plus_seconds(-DEMAND_SECONDS)) {
        return Ok(Demand::default());
    }
    serde_json::from_slice(&scheduler_reports::last(read, cluster.id).await?.demand).map_err(Error::internal)
}
