//! Matches reports with each other and with stored runs, in memory.

use bursar_domain::{AccountId, Calendar, GpuType, Instant, Run, RunId};
use foldhash::{HashMap, HashMapExt};

use super::record::{RecordOutcome, RunChanges};
use super::stored::{self, Price};
use super::{PieceRecord, Pricer, Recorded, RollUps, StoredRun, Version, pieces, traces};
use crate::books::packs::FreshPacks;
use crate::{Result, Write};

pub(super) struct Batch<'a> {
    slots: Vec<Slot>,
    by_job_id: HashMap<String, Vec<usize>>,
    /// The slot of each report, and what the report did there.
    outcomes: Vec<(usize, RecordOutcome)>,
    losers: Vec<Version>,
    /// The records of runs that came in pieces.
    pieces: Vec<PieceRecord>,
    log_calendar: &'a Calendar,
    replace: bool,
    next_id: RunId,
}

struct Slot {
    before: Option<Box<StoredRun>>,
    after: StoredRun,
    /// The slot whose run this one turned out to be.
    merged_into: Option<usize>,
    /// Whether a report of this batch agrees with the run, and is in no list of records.
    is_confirmed: bool,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(
        known: Vec<StoredRun>,
        reports: usize,
        log_calendar: &'a Calendar,
        replace: bool,
        next_id: RunId,
    ) -> Self {
        let mut slots = Vec::with_capacity(known.len() + reports);
        slots.extend(known.into_iter().map(|run| Slot {
            before: Some(run.clone().into()),
            after: run,
            merged_into: None,
            is_confirmed: false,
        }));
        let mut batch = Self {
            slots,
            by_job_id: HashMap::with_capacity(reports),
            outcomes: Vec::new(),
            losers: Vec::new(),
            pieces: Vec::new(),
            log_calendar,
            replace,
            next_id,
        };
        (0..batch.slots.len()).for_each(|slot| batch.index(slot));
        batch
    }

    pub(crate) fn knows(&self, run: &Run) -> bool {
        !self.matches(run).is_empty()
    }

    /// Finds the account that another attempt of the run's job named, or was held on.
    pub(crate) fn account_of_other_attempt(&self, run: &Run) -> Option<AccountId> {
        let is_of_job = |other: &&StoredRun| {
            other.is_account_named
                && other.run.identity().is_of_same_job_as(run.identity(), self.log_calendar)
        };
        let found = self.with_an_id_of(run).map(|slot| &self.slots[slot].after).find(is_of_job);
        found.map(|other| other.account_id)
    }

    /// `jobcomp` gives every size of a resized job the one submit time. In `sacct` each later one has its own start, and so it gets that.
    fn separate_resizes(&mut self, run: &mut Run) {
        let precedes = |one: &Run, next: &Run| {
            one.state.as_deref() == Some("RESIZING")
                && one.started_at < one.ended_at
                && one.ended_at == next.started_at
        };
        for slot in self.with_an_id_of(run).collect::<Vec<_>>() {
            let known = &mut self.slots[slot].after.run;
            if precedes(known, run) {
                run.submitted_at = Some(run.started_at);
            } else if precedes(run, known) {
                known.submitted_at = Some(known.started_at);
            }
        }
    }

    pub(crate) fn add(&mut self, mut report: StoredRun) -> Result<()> {
        self.separate_resizes(&mut report.run);
        let matches = self.matches(&report.run);
        let (slot, novelty) = match (matches.first(), self.misread_before(&report)) {
            (Some(&slot), misread) => {
                // A record with both ids can show that two runs, each known by one of them, are one.
                let kept = self.slots[slot].after.run.identity();
                let twin = matches
                    .iter()
                    .find(|other| !self.slots[**other].after.run.identity().shares_an_id_with(kept))
                    .copied();
                // So can a log that is read again in the right zone, if another source had the run right meanwhile.
                let misread = misread.filter(|other| !matches.contains(other));
                let twin = twin.or(misread);
                twin.map(|twin| self.merge(twin, slot)).transpose()?;
                let novelty = self.match_known(slot, report, self.replace || misread.is_some());
                (slot, if twin.is_some() { RecordOutcome::Changed } else { novelty })
            }
            (None, Some(slot)) => (slot, self.match_known(slot, report, true)),
            (None, None) => {
                self.slots.push(Slot {
                    before: None,
                    after: StoredRun { id: self.next_id, ..report },
                    merged_into: None,
                    is_confirmed: true,
                });
                self.next_id.0 += 1;
                (self.slots.len() - 1, RecordOutcome::New)
            }
        };
        self.index(slot);
        self.outcomes.push((slot, novelty));
        Ok(())
    }

    /// Updates a known run, and keeps what undoing the import will need of the report.
    fn match_known(&mut self, slot: usize, report: StoredRun, replaces: bool) -> RecordOutcome {
        let known = Version::of(&self.slots[slot].after);
        let version = Version { id: known.id, ..Version::of(&report) };
        let (novelty, is_piece) = self.update(slot, report, replaces);
        let slot = &mut self.slots[slot];
        if (is_piece || !known.pieces.is_empty()) && !slot.after.is_from_calls {
            if std::mem::take(&mut slot.is_confirmed) {
                self.pieces.push(PieceRecord { version: known, replaces: true });
            }
            self.pieces.push(PieceRecord { version, replaces });
        } else if novelty == RecordOutcome::Outdated {
            self.losers.push(version);
        } else {
            slot.is_confirmed = true;
        }
        novelty
    }

    fn index(&mut self, slot: usize) {
        for id in self.slots[slot].after.run.identity().ids() {
            let slots = self.by_job_id.entry(id.to_owned()).or_default();
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
    }

    fn with_an_id_of(&self, run: &Run) -> impl Iterator<Item = usize> {
        let slots = run.identity().ids().filter_map(|id| self.by_job_id.get(id)).flatten().copied();
        slots.filter(|slot| self.slots[*slot].merged_into.is_none())
    }

    /// Finds the slots that hold the run, the best first. Of attempts that started in one second, the best
    /// also ended with it.
    fn matches(&self, run: &Run) -> Vec<usize> {
        let is_same = |slot: &usize| {
            self.slots[*slot].after.run.identity().is_same_as(run.identity(), self.log_calendar)
        };
        let mut matches: Vec<usize> = self.with_an_id_of(run).filter(is_same).collect();
        matches.sort_by_key(|slot| (self.slots[*slot].after.run.ended_at != run.ended_at, *slot));
        matches
    }

    /// Finds the slot of the same row of a log, if that was read before in another time zone.
    fn misread_before(&self, report: &StoredRun) -> Option<usize> {
        let as_printed = |stored: &StoredRun, start: Instant| {
            Some((stored.person_id, start.plus_seconds(stored.log_offset_seconds?)))
        };
        let is_same_row = |slot: &usize| {
            let known = &self.slots[*slot].after;
            let mut starts = known.pieces.iter().map(|piece| piece.started_at).chain([known.run.started_at]);
            known.log_offset_seconds != report.log_offset_seconds
                && as_printed(report, report.run.started_at)
                    .is_some_and(|row| starts.any(|start| as_printed(known, start) == Some(row)))
        };
        self.with_an_id_of(&report.run).find(is_same_row)
    }

    fn merge(&mut self, twin: usize, slot: usize) -> Result<()> {
        self.slots[twin].merged_into = Some(slot);
        let twin = self.slots[twin].after.clone();
        let prices = &mut self.slots[slot].after.prices;
        for Price { currency, price, refunded, .. } in twin.prices.clone() {
            match prices.iter_mut().find(|own| own.currency == currency) {
                Some(own) => own.refunded = own.refunded.plus(refunded)?,
                None => prices.push(Price::new(currency, price, refunded)?),
            }
        }
        self.update(slot, twin, false);
        Ok(())
    }

    /// Applies a report to a known run. It also returns whether the report is one of several pieces of the run.
    fn update(&mut self, slot: usize, report: StoredRun, must_win: bool) -> (RecordOutcome, bool) {
        let known = &mut self.slots[slot].after;
        let bill = |stored: &StoredRun| {
            (
                stored.account_id,
                stored.person_id,
                stored.run.elapsed_seconds,
                stored.run.cores,
                stored.run.gpus,
                stored.run.gpu_types.clone(),
            )
        };
        let (before, started_before) = (bill(known), known.run.started_at);
        known.is_from_calls |= report.is_from_calls;
        // The scheduler's own calls are about whole runs.
        let joined = (!known.is_from_calls && report.pieces.is_empty())
            .then(|| {
                pieces::join(&mut known.run, &mut known.pieces, &report.run, must_win, self.log_calendar)
            })
            .flatten();
        let wins = joined.unwrap_or_else(|| must_win || report.run.supersedes(&known.run, self.log_calendar));
        let disagrees = report.person_id != known.person_id
            || (report.is_account_named && report.account_id != known.account_id)
            || (!report.run.gpu_types.is_empty() && report.run.gpu_types != known.run.gpu_types)
            || (joined.is_none()
                && (report.run.elapsed_seconds, report.run.cores)
                    != (known.run.elapsed_seconds, known.run.cores));
        if report.is_account_named && (wins || !known.is_account_named) {
            (known.account_id, known.is_account_named) = (report.account_id, true);
        }
        if wins {
            (known.person_id, known.log_offset_seconds) = (report.person_id, report.log_offset_seconds);
        }
        match (joined, wins) {
            (Some(_), _) => {}
            (None, true) => {
                (known.run, known.pieces) = (report.run.completed_from(&known.run), report.pieces)
            }
            (None, false) => known.run = known.run.clone().completed_from(&report.run),
        }
        let novelty = match (bill(known), known.run.started_at) == (before, started_before) {
            false => RecordOutcome::Changed,
            true if disagrees => RecordOutcome::Outdated,
            true => RecordOutcome::Repeated,
        };
        (novelty, joined.is_some())
    }

    pub(crate) async fn save(
        mut self,
        write: &Write,
        roll_ups: &mut RollUps,
        packs: Option<&mut FreshPacks>,
    ) -> Result<(Vec<Recorded>, RunChanges)> {
        let pricer = Pricer::for_runs(write, self.slots.iter().map(|slot| &slot.after)).await?;
        let is_touched =
            |slot: &&mut Slot| slot.merged_into.is_none() && slot.before.as_deref() != Some(&slot.after);
        for Slot { after, .. } in self.slots.iter_mut().filter(is_touched) {
            pricer.price(after)?;
            if after.queue_gpu_type.as_ref().is_some_and(GpuType::is_slice) {
                after.run.doubt_idleness();
            }
        }
        let outcome = |&(slot, novelty): &(usize, RecordOutcome)| {
            let charged = |stored: &StoredRun| {
                stored.prices.iter().map(|each| (each.currency.clone(), each.charged)).collect::<Vec<_>>()
            };
            let Slot { before, after, .. } = &self.slots[self.slots[slot].merged_into.unwrap_or(slot)];
            // A field that was missing before, such as the queue, can change the price alone.
            let is_repriced = novelty == RecordOutcome::Repeated
                && before.as_ref().is_some_and(|before| before.prices != after.prices);
            Recorded {
                novelty: if is_repriced { RecordOutcome::Changed } else { novelty },
                charged: charged(after),
            }
        };
        let outcomes = self.outcomes.iter().map(outcome).collect();
        let reported = self
            .outcomes
            .iter()
            .map(|(slot, _)| self.slots[self.slots[*slot].merged_into.unwrap_or(*slot)].after.id)
            .collect();
        let kept = self.slots.iter().filter(|slot| slot.merged_into.is_none());
        let earlier = kept.filter_map(|slot| Version::before(slot.before.as_ref()?, &slot.after)).collect();
        let merges: Vec<(RunId, RunId)> = (self.slots.iter().filter(|slot| slot.before.is_some()))
            .filter_map(|slot| Some((slot.after.id, self.slots[slot.merged_into?].after.id)))
            .collect();
        let (mut new, mut changed) = (Vec::with_capacity(self.slots.len()), Vec::new());
        for Slot { before, after, merged_into, .. } in self.slots {
            if merged_into.is_some() || before.as_deref() != Some(&after) {
                before.as_ref().map(|before| roll_ups.remove(write.calendar(), before)).transpose()?;
                if merged_into.is_none() {
                    roll_ups.add(write.calendar(), &after)?;
                    if before.is_some() { &mut changed } else { &mut new }.push(after);
                }
            }
        }
        if let Some(packs) = packs {
            new.iter().try_for_each(|run| packs.add(write, run.account_id, run.figures()))?;
        }
        stored::save(write, new, changed).await?;
        for (twin, kept) in &merges {
            stored::merge_into(write, *twin, *kept).await?;
        }
        traces::note_merges(write, merges.into_iter().collect()).await?;
        Ok((outcomes, RunChanges { reported, earlier, losers: self.losers, pieces: self.pieces }))
    }
}
