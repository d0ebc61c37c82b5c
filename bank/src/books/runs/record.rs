//! Records reported runs, so that each is charged once however often and in whatever form it comes.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{AccountId, Amount, Currency, ImportId, Name, PersonId, Reported, RunId};
use bursar_joblog::Assignment;
use bursar_macros::{boxed, use_case};
use foldhash::{HashMap, HashSet, HashSetExt};

use super::batch::Batch;
use super::roll_ups::ByAccount;
use super::{Assignments, PieceRecord, Revision, StoredRun, Version, assignments, holds, stored};
use crate::books::ledger;
use crate::books::packs::FreshPacks;
use crate::directory::clusters::{self, Cluster, RunsSeen};
use crate::directory::{accounts, people};
use crate::store::entities::run;
use crate::{Result, Write};

/// Where reports come from.
#[derive(Debug, Clone, Copy)]
pub enum RunOrigin<'a> {
    /// The scheduler's own calls, whose times have their offset.
    Calls,
    Log {
        name: &'a str,
        /// Whether the log's records win, even over those with a later end or more usage.
        replace: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum RecordOutcome {
    New,
    /// The run was known before, and is now charged differently.
    Changed,
    Repeated,
    /// The report differs from the record that is known, and loses to it.
    Outdated,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recorded {
    pub novelty: RecordOutcome,
    pub charged: Vec<(Currency, Amount)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct RecordCounts {
    pub new: i64,
    pub changed: i64,
    /// The repeated reports, including the outdated ones.
    pub repeated: i64,
    pub outdated: i64,
    pub unassigned: i64,
    pub ending_in_the_future: i64,
    pub people_created: i64,
    pub accounts_created: i64,
}

impl std::ops::AddAssign for RecordCounts {
    fn add_assign(&mut self, other: Self) {
        self.new += other.new;
        self.changed += other.changed;
        self.repeated += other.repeated;
        self.outdated += other.outdated;
        self.unassigned += other.unassigned;
        self.ending_in_the_future += other.ending_in_the_future;
        self.people_created += other.people_created;
        self.accounts_created += other.accounts_created;
    }
}

/// What recording some reports did to the stored runs.
#[derive(Debug, Default)]
pub(crate) struct RunChanges {
    pub(crate) reported: Vec<RunId>,
    /// The earlier versions of the runs that the reports changed.
    pub(crate) earlier: Vec<Version>,
    /// The reports that lost to a known record.
    pub(crate) losers: Vec<Version>,
    /// The reports of runs that came in pieces.
    pub(crate) pieces: Vec<PieceRecord>,
}

/// Releases the runs' holds, prices and stores them, and posts their charges. There is one outcome for each report.
#[use_case]
pub async fn record(
    write: &Write,
    cluster: &Cluster,
    reports: Vec<Reported>,
    source: RunOrigin<'_>,
) -> Result<(RecordCounts, Vec<Recorded>)> {
    let mut recorder = Recorder::new(write, cluster, source);
    let (tally, outcomes, _) = recorder.record(reports).await?;
    recorder.post().await.map(|_| (tally, outcomes))
}

/// Takes batch after batch in one write, and then posts them all together.
pub(crate) struct Recorder<'a> {
    write: &'a Write,
    cluster: &'a Cluster,
    source: RunOrigin<'a>,
    /// Each person's id and default account, by the name that was reported.
    people: HashMap<String, (PersonId, Option<AccountId>)>,
    accounts: HashMap<String, AccountId>,
    revision: Revision<'a>,
    released: ledger::Changed,
    packs: Option<&'a mut FreshPacks>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(write: &'a Write, cluster: &'a Cluster, source: RunOrigin<'a>) -> Self {
        let (people, accounts, released) = Default::default();
        Self {
            write,
            cluster,
            source,
            people,
            accounts,
            revision: Revision::new(write),
            released,
            packs: None,
        }
    }

    /// Adds each new run to some packs.
    pub(crate) fn packing_into(self, packs: &'a mut FreshPacks) -> Self {
        Self { packs: Some(packs), ..self }
    }

    /// How many daily and monthly totals are waiting to be posted.
    pub(crate) fn unposted_totals(&self) -> usize {
        self.revision.roll_ups.days.len() + self.revision.roll_ups.months.len()
    }

    /// Stores assignments until their jobs end, and corrects the runs that have ended already.
    #[boxed]
    pub(crate) async fn assign(&mut self, import: ImportId, all: Vec<Assignment>) -> Result<RecordCounts> {
        self.write.require(Permission::Schedule, Target::Cluster(self.cluster.id))?;
        assignments::save(self.write, self.cluster.id, import, &all).await?;
        let mut assignments = Assignments::default();
        assignments.add(all);
        Ok(RecordCounts {
            changed: assignments.apply(&mut self.revision, self.cluster.id).await?,
            ..RecordCounts::default()
        })
    }

    #[boxed]
    pub(crate) async fn record(
        &mut self,
        mut reports: Vec<Reported>,
    ) -> Result<(RecordCounts, Vec<Recorded>, RunChanges)> {
        let (write, cluster) = (self.write, self.cluster);
        write.require(Permission::Schedule, Target::Cluster(cluster.id))?;
        people::Pseudonyms::apply(write, &mut reports).await?;
        let runs = || reports.iter().map(|report| &report.run);
        let Some(seen) = RunsSeen::of(runs()) else { return Ok(Default::default()) };
        runs().try_for_each(|run| run.check())?;
        let mut tally = RecordCounts {
            people_created: self.resolve_people(reports.iter().map(|report| &report.user).collect()).await?,
            accounts_created: self
                .resolve_accounts(reports.iter().filter_map(|report| report.account.as_ref()).collect())
                .await?,
            ..RecordCounts::default()
        };
        let identities: Vec<_> = runs().map(|run| run.identity()).collect();
        let known = stored::with_any_id(
            write,
            cluster.id,
            identities.iter().flat_map(|identity| identity.ids()).collect(),
        )
        .await?;
        let assignments = match self.source {
            RunOrigin::Calls => Assignments::default(),
            RunOrigin::Log { .. } => {
                Assignments::of_jobs(write, cluster.id, runs().map(|run| run.job_id.as_str()).collect())
                    .await?
            }
        };
        let (held_on, released) = holds::release_holds(write, cluster, &identities).await?;
        for (account, day) in released {
            self.released.entry(account).and_modify(|earliest| *earliest = day.min(*earliest)).or_insert(day);
        }
        let (replace, next_id) = (
            matches!(self.source, RunOrigin::Log { replace: true, .. }),
            write.next_id::<run::Entity>().await?,
        );
        let mut batch = Batch::new(known, reports.len(), &cluster.log_calendar, replace, RunId(next_id));
        for (Reported { user, account, mut run }, held_on) in reports.into_iter().zip(held_on) {
            assignments.widen(&mut run);
            let (person_id, default_account) = self.people[user.as_str()];
            let named_account = account.map(|name| self.accounts[name.as_str()]).or(held_on);
            // The run's hold may have given way to that of a later attempt, which has ended too.
            let is_unplaced = named_account.or(default_account).is_none() && !batch.knows(&run);
            let named_account =
                if is_unplaced { batch.account_of_other_attempt(&run) } else { named_account };
            let account_id = match named_account.or(default_account) {
                Some(account) => account,
                // The run is known, and keeps the account that it has.
                None if batch.knows(&run) => AccountId(0),
                None => {
                    tally.unassigned += 1;
                    self.resolve_accounts(vec![&accounts::UNASSIGNED.parse()?]).await?;
                    self.accounts[accounts::UNASSIGNED]
                }
            };
            tally.ending_in_the_future += i64::from(run.ended_at > write.now);
            let is_from_calls = matches!(self.source, RunOrigin::Calls);
            batch.add(StoredRun {
                id: RunId(0),
                cluster_id: cluster.id,
                account_id,
                is_account_named: named_account.is_some(),
                person_id,
                log_offset_seconds: (!is_from_calls)
                    .then(|| cluster.log_calendar.offset_seconds(run.started_at)),
                is_from_calls,
                queue_gpu_type: None,
                gpu_rates: None,
                prices: Vec::new(),
                pieces: Vec::new(),
                run,
            })?;
        }
        clusters::note_runs(write, cluster.id, seen).await?;
        let (outcomes, changes) =
            batch.save(write, &mut self.revision.roll_ups, self.packs.as_deref_mut()).await?;
        self.revision.roll_ups.update_tallies(write).await?;
        // A hook's record may have won, and it knows only what the job asked for.
        assignments.apply(&mut self.revision, cluster.id).await?;
        for outcome in &outcomes {
            match outcome.novelty {
                RecordOutcome::New => tally.new += 1,
                RecordOutcome::Changed => tally.changed += 1,
                RecordOutcome::Repeated | RecordOutcome::Outdated => tally.repeated += 1,
            }
            tally.outdated += i64::from(outcome.novelty == RecordOutcome::Outdated);
        }
        tracing::debug!(
            cluster = cluster.id.0,
            new = tally.new,
            changed = tally.changed,
            repeated = tally.repeated,
            "recorded runs"
        );
        Ok((tally, outcomes, changes))
    }

    /// Returns what the runs have added to each account's usage.
    #[boxed]
    pub(crate) async fn post(self) -> Result<ByAccount> {
        let reason = match self.source {
            RunOrigin::Calls => "jobs ended".into(),
            RunOrigin::Log { name, .. } => format!("import of {name}"),
        };
        let usage = self.revision.roll_ups.by_account()?;
        self.revision.roll_ups.post(self.write, self.released, &reason).await.map(|()| usage)
    }

    /// Finds or creates the people, and returns how many had to be created.
    async fn resolve_people(&mut self, mut names: Vec<&Name>) -> Result<i64> {
        let mut seen = HashSet::new();
        names.retain(|name| !self.people.contains_key(name.as_str()) && seen.insert(name.as_str()));
        if names.is_empty() {
            return Ok(0);
        }
        let (people, created) = people::ids_and_defaults(self.write, &names).await?;
        self.people.extend(names.iter().map(|name| (name.to_string(), people[&name.key()])));
        Ok(created)
    }

    async fn resolve_accounts(&mut self, mut names: Vec<&Name>) -> Result<i64> {
        let mut seen = HashSet::new();
        names.retain(|name| !self.accounts.contains_key(name.as_str()) && seen.insert(name.as_str()));
        if names.is_empty() {
            return Ok(0);
        }
        let (accounts, created) = accounts::find_or_create(self.write, &names).await?;
        self.accounts.extend(names.iter().map(|name| (name.to_string(), accounts[&name.key()])));
        Ok(created)
    }
}
