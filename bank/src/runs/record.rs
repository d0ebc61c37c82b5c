//! Records reported runs, so that each is charged once however often and in whatever form it comes.

use std::collections::HashMap;

use bursar_domain::{AccountId, Calendar, Name, Reported, RunId};

use super::stored::{self, Stored};
use crate::clusters::{self, Cluster};
use crate::usage::RollUps;
use crate::{Result, Write, accounts, people};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub new: i64,
    /// Known before, and now charged differently.
    pub changed: i64,
    pub repeated: i64,
    pub people_created: i64,
    pub accounts_created: i64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.new += other.new;
        self.changed += other.changed;
        self.repeated += other.repeated;
        self.people_created += other.people_created;
        self.accounts_created += other.accounts_created;
    }
}

/// Prices the runs, stores them and posts their charges. `reason` goes into the ledger.
pub async fn record(write: &Write, cluster: &Cluster, reports: Vec<Reported>, reason: &str) -> Result<Tally> {
    write.require_admin()?;
    let Some(last_end) = reports.iter().map(|report| report.run.ended_at).max() else {
        return Ok(Tally::default());
    };
    reports.iter().try_for_each(|report| report.run.check())?;
    let usernames: Vec<&Name> = reports.iter().map(|report| &report.user).collect();
    let (people, people_created) = people::find_or_create(write, &usernames).await?;
    let named: Vec<&Name> = reports.iter().filter_map(|report| report.account.as_ref()).collect();
    let (accounts, accounts_created) = accounts::find_or_create(write, &named).await?;
    let ids = reports.iter().flat_map(|report| report.run.ids()).collect();
    let mut batch = Batch::new(stored::with_any_id(write, cluster.id, ids).await?, &cluster.log_calendar);
    let mut unassigned = accounts::try_find(write, accounts::UNASSIGNED).await?.map(|account| account.id);
    let mut tally = Tally { people_created, accounts_created, ..Tally::default() };
    let mut next_id = write.next_id("runs").await?;
    for Reported { user, account, run } in reports {
        let person = &people[&user.key()];
        let named_account = account.map(|name| accounts[&name.key()]);
        if let Some(slot) = batch.find(&run)? {
            let changed = batch.update(slot, run, named_account, unassigned)?;
            *(if changed { &mut tally.changed } else { &mut tally.repeated }) += 1;
            continue;
        }
        let account_id = match named_account.or(person.default_account).or(unassigned) {
            Some(account) => account,
            None => {
                let name: Name = accounts::UNASSIGNED.parse()?;
                *unassigned.insert(accounts::find_or_create(write, &[&name]).await?.0[&name.key()])
            }
        };
        let charged = run.usage()?.charged;
        batch.insert(Stored {
            id: RunId(next_id),
            cluster_id: cluster.id,
            account_id,
            person_id: person.id,
            charged,
            run,
        });
        next_id += 1;
        tally.new += 1;
    }
    batch.save(write, reason).await?;
    clusters::note_run_ended(write, cluster.id, last_end).await?;
    Ok(tally)
}

/// The stored runs that the reports may be about, and the new ones, in memory.
struct Batch<'a> {
    slots: Vec<Slot>,
    by_job_id: HashMap<String, Vec<usize>>,
    log_calendar: &'a Calendar,
}

struct Slot {
    before: Option<Stored>,
    /// `None` once it has turned out to be another slot's run.
    after: Option<Stored>,
}

impl<'a> Batch<'a> {
    fn new(known: Vec<Stored>, log_calendar: &'a Calendar) -> Self {
        let mut batch = Self { slots: Vec::new(), by_job_id: HashMap::new(), log_calendar };
        for run in known {
            let slot = batch.insert(run.clone());
            batch.slots[slot].before = Some(run);
        }
        batch
    }

    fn insert(&mut self, run: Stored) -> usize {
        self.slots.push(Slot { before: None, after: Some(run) });
        self.index(self.slots.len() - 1);
        self.slots.len() - 1
    }

    fn index(&mut self, slot: usize) {
        for id in self.slots[slot].after.iter().flat_map(|stored| stored.run.ids()) {
            let slots = self.by_job_id.entry(id.to_owned()).or_default();
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
    }

    /// The slot of the same run. A record with both ids can show that two slots, each known by
    /// one of them, are one run: they are then merged.
    fn find(&mut self, run: &bursar_domain::Run) -> Result<Option<usize>> {
        let mut same: Vec<(usize, &Stored)> = (run.ids().filter_map(|id| self.by_job_id.get(id)).flatten())
            .filter_map(|&slot| Some((slot, self.slots[slot].after.as_ref()?)))
            .filter(|(_, stored)| stored.run.is_same_as(run, self.log_calendar))
            .collect();
        // Of attempts that started in one second, the one that also ended with it is meant.
        same.sort_by_key(|(slot, stored)| (stored.run.ended_at != run.ended_at, *slot));
        let Some(&(slot, kept)) = same.first() else {
            return Ok(None);
        };
        let twin =
            same.iter().find(|(_, other)| !other.run.shares_an_id_with(&kept.run)).map(|(twin, _)| *twin);
        if let Some(twin) = twin.and_then(|twin| self.slots[twin].after.take()) {
            self.update(slot, twin.run, None, None)?;
        }
        Ok(Some(slot))
    }

    /// Returns whether the run is now charged differently.
    fn update(
        &mut self,
        slot: usize,
        run: bursar_domain::Run,
        named_account: Option<AccountId>,
        unassigned: Option<AccountId>,
    ) -> Result<bool> {
        let Some(stored) = &mut self.slots[slot].after else {
            return Ok(false);
        };
        let before = (stored.account_id, stored.usage()?);
        let supersedes = run.supersedes(&stored.run, self.log_calendar);
        if let Some(account) = named_account
            && (supersedes || Some(stored.account_id) == unassigned)
        {
            stored.account_id = account;
        }
        stored.run = if supersedes {
            run.completed_from(&stored.run)
        } else {
            stored.run.clone().completed_from(&run)
        };
        stored.charged = stored.run.usage()?.charged;
        let changed = before != (stored.account_id, stored.usage()?);
        self.index(slot);
        Ok(changed)
    }

    async fn save(self, write: &Write, reason: &str) -> Result<()> {
        let mut roll_ups = RollUps::default();
        let (mut outdated, mut current) = (Vec::new(), Vec::new());
        for Slot { before, after } in self.slots.into_iter().filter(|slot| slot.before != slot.after) {
            if let Some(before) = before {
                roll_ups.remove(write.calendar(), &before)?;
                outdated.push(before.id);
            }
            if let Some(after) = after {
                roll_ups.add(write.calendar(), &after)?;
                current.push(after);
            }
        }
        stored::replace(write, outdated, current).await?;
        roll_ups.post(write, reason).await
    }
}
