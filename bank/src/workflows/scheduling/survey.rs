//! What scoring a queue needs from history. That is costly to read, so it is kept for a few minutes.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, ClusterId, Currency, Instant, Name, Period, Run};
use bursar_macros::boxed;

use super::shares;
use crate::books::allocations;
use crate::directory::accounts;
use crate::store::db::{from_json, to_json};
use crate::store::entities::survey;
use crate::workflows::plans;
use crate::{Read, Result, Write};

const FRESH_SECONDS: i64 = 300;
const LATELY_SECONDS: i64 = 14 * Instant::DAY_SECONDS;
const MAX_RUNS: i64 = 50_000;
/// The median of fewer jobs says little, and could reveal one person's.
const FEWEST_SIMILAR: usize = 5;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct QueueHistory {
    at: Instant,
    pub usage: BTreeMap<AccountId, f64>,
    pub keeping_to_plan: BTreeMap<AccountId, f64>,
    /// The median wait in seconds for each [`kind_of`] job.
    waits: BTreeMap<String, i64>,
}

/// Jobs are similar if they have one queue, and cores within the same power of four.
fn kind_of(queue: Option<&str>, cores: i64) -> String {
    format!("{} {}", cores.max(1).ilog(4), Name::key_of(queue.unwrap_or_default()))
}

impl QueueHistory {
    #[boxed]
    pub(crate) async fn of(read: &Read, cluster: ClusterId) -> Result<Self> {
        let kept = read
            .select::<survey::Entity>()
            .where_eq(survey::Column::ClusterId, cluster)
            .value::<String>(survey::Column::Content)
            .await?;
        match kept.and_then(|content| from_json::<Self>(&content).ok()) {
            Some(kept) if (0..FRESH_SECONDS).contains(&read.now.seconds_since(kept.at)) => Ok(kept),
            _ => Ok(Self {
                at: read.now,
                usage: shares::recent_usage(read, read.now).await?,
                keeping_to_plan: keeping_to_plan(read).await?,
                waits: waits(read, cluster).await?,
            }),
        }
    }

    pub(crate) fn usual_wait_seconds(&self, queue: Option<&str>, cores: i64) -> Option<i64> {
        self.waits.get(&kind_of(queue, cores)).copied()
    }

    #[boxed]
    pub(crate) async fn save(&self, write: &Write, cluster: ClusterId) -> Result<()> {
        write
            .save_changed([survey::Model {
                centre_id: write.centre.id,
                cluster_id: cluster,
                content: to_json(self)?,
            }])
            .await
    }
}

async fn waits(read: &Read, cluster: ClusterId) -> Result<BTreeMap<String, i64>> {
    // The bound on ids keeps the query to the newest runs, however many there are.
    let query = "SELECT queue, cores, started_at - COALESCE(eligible_at, submitted_at) FROM runs
        WHERE centre_id = ? AND id > (SELECT MAX(id) FROM runs WHERE centre_id = ?) - ? AND cluster_id = ? AND started_at >= ?
        AND submitted_at IS NOT NULL AND reservation IS NULL AND COALESCE(state, '') NOT IN (?, ?)";
    let (centre, since, mut all) =
        (read.centre.id, read.now.plus_seconds(-LATELY_SECONDS), BTreeMap::<String, Vec<i64>>::new());
    for (queue, cores, seconds) in
        sql!(query, centre, centre, MAX_RUNS, cluster, since, Run::RESERVED, Run::TURNED_BACK)
            .values::<(Option<String>, i64, i64)>(read.db())
            .await?
    {
        all.entry(kind_of(queue.as_deref(), cores)).or_default().push(seconds.max(0));
    }
    let median = |(kind, mut waits): (String, Vec<i64>)| {
        waits.sort_unstable();
        (waits.len() >= FEWEST_SIMILAR).then(|| (kind, waits[waits.len() / 2]))
    };
    Ok(all.into_iter().filter_map(median).collect())
}

/// Returns what each project has planned this month through today, over what it has used. Both its accounts get the
/// factor.
async fn keeping_to_plan(read: &Read) -> Result<BTreeMap<AccountId, f64>> {
    let (calendar, mut factors) = (read.calendar(), BTreeMap::new());
    let (month, today) = (calendar.month_of(read.now), calendar.days(read.today(), read.today()));
    let plans = plans::all(read, &Scope::WholeCentre).await?;
    let mut allocations =
        allocations::allocations(read, &Scope::Accounts(plans.keys().copied().collect())).await?;
    allocations.retain(|each| each.currency.is_su() && each.in_force(read.now));
    let query = "SELECT account_id, CAST(SUM(charged) AS BIGINT) FROM usage_months WHERE centre_id = ? AND starts_at = ? AND currency = ? GROUP BY 1";
    let used = sql!(query, read.centre.id, read.calendar().month(month).start, Currency::su());
    let used: BTreeMap<AccountId, Amount> = used.values(read.db()).await?.into_iter().collect();
    let mut accounts = accounts::within(read, &Scope::WholeCentre).await?;
    accounts.sort_by_key(|account| (account.project_id, account.is_high_priority));
    for project in accounts.chunk_by(|one, next| one.project_id == next.project_id) {
        if let Some(planned) = plans.get(&project[0].id).and_then(|plan| plan.get(&month)) {
            let own = allocations.iter().filter(|each| each.account == project[0].id);
            let funded =
                own.filter_map(|each| each.period.overlap(calendar.month(month))).reduce(Period::hull);
            let days = funded.unwrap_or(calendar.month(month));
            let days_so_far = calendar.day_count(Period { end: today.end, ..days });
            let planned = planned.prorated(days_so_far, calendar.day_count(days))?;
            let used = Amount::sum(project.iter().filter_map(|account| used.get(&account.id).copied()))?;
            let factor =
                if used > planned { planned.approximate_units() / used.approximate_units() } else { 1.0 };
            factors.extend(project.iter().map(|account| (account.id, factor)));
        }
    }
    Ok(factors)
}
