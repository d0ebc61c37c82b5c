//! What became of a log's rows, in figures and in words.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::MAX_GPU_TYPES;
use bursar_domain::{Calendar, ClusterId, GpuType, Instant, Name, Reported, counted, quoted};
use bursar_joblog::{Content, Row};
use serde::{Deserialize, Serialize};

use crate::books::rates;
use crate::books::runs::{ChargeChanges, RecordCounts};
use crate::{Read, Result};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub tally: RecordCounts,
    pub charges: ChargeChanges,
    pub is_dry_run: bool,
    /// The time zone in which the log's times were read.
    pub(super) zone: String,
    pub(crate) reading: LogFindings,
    /// How many jobs had each type of GPU that their rate card does not price.
    pub(super) unpriced: BTreeMap<GpuType, i64>,
}

/// What was found in the logs, and the rows that gave no run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LogFindings {
    pub formats: BTreeSet<String>,
    /// The earliest and the latest start of a run.
    starts: Option<[Instant; 2]>,
    doubts: BTreeMap<String, i64>,
    pub set_aside: i64,
    steps: i64,
    unfinished: i64,
    never_started: i64,
    by_other_cluster: BTreeMap<String, i64>,
    continuations: i64,
}

impl LogFindings {
    /// Returns the row's run, or counts why it has none.
    pub(super) fn classify(
        &mut self,
        Row { line, content, .. }: Row,
        cluster_key: &str,
        on_warning: impl Fn(&str),
    ) -> Option<Reported> {
        const MAX_CLUSTERS_NAMED: usize = 20;
        let warn = |text: &str| on_warning(&format!("line {line}: {text}"));
        // Fixed-width output cuts a name short with a +, and people type a full stop after one.
        let is_named = |key: &str| {
            [key, key.trim_end_matches('.')].contains(&cluster_key)
                || key.strip_suffix('+').is_some_and(|start| cluster_key.starts_with(start))
        };
        match content {
            Content::Run { cluster: Some(other), .. } if !is_named(&Name::key_of(&other)) => {
                let others = &mut self.by_other_cluster;
                let is_named = others.len() < MAX_CLUSTERS_NAMED || others.contains_key(&other);
                *others.entry(if is_named { other } else { "…".into() }).or_default() += 1;
            }
            Content::Run { reported, doubt, .. } => {
                let start = reported.run.started_at;
                self.starts =
                    Some(self.starts.map_or([start; 2], |[first, last]| [first.min(start), last.max(start)]));
                doubt.inspect(|doubt| *self.doubts.entry((*doubt).to_owned()).or_default() += 1);
                return Some(*reported);
            }
            Content::Assigned(_) => {}
            Content::Step | Content::MeasuredStep(_) => self.steps += 1,
            Content::Unfinished => self.unfinished += 1,
            Content::NeverStarted => self.never_started += 1,
            Content::Continuation => {
                warn("taken for the rest of the name in the row above");
                self.continuations += 1;
            }
            Content::Bad(cause) => {
                warn(&format!("set aside: {cause}"));
                self.set_aside += 1;
            }
        }
        None
    }
}

impl Summary {
    pub(super) async fn note_unpriced(
        &mut self,
        read: &Read,
        cluster: ClusterId,
        reports: &[Reported],
    ) -> Result<()> {
        if reports.iter().all(|report| report.run.gpu_types.is_empty()) {
            return Ok(());
        }
        let tariff = rates::tariff(read, cluster).await?;
        for Reported { run, .. } in reports {
            for name in run.gpu_types.types().filter(|name| tariff.lacks_price_for(name, run.started_at)) {
                if self.unpriced.len() < MAX_GPU_TYPES || self.unpriced.contains_key(name) {
                    *self.unpriced.entry(name.clone()).or_default() += 1;
                }
            }
        }
        Ok(())
    }

    pub fn runs(&self) -> i64 {
        self.tally.new + self.tally.changed + self.tally.repeated
    }

    pub fn results(&self) -> Vec<String> {
        let (RecordCounts { new, changed, repeated, people_created, accounts_created, .. }, reading) =
            (self.tally, &self.reading);
        let list = |heading: &str, counts: Vec<(i64, &str, String)>| {
            let counts = counts.iter().filter(|(count, ..)| *count > 0);
            let counts: Vec<String> =
                counts.map(|(count, noun, rest)| counted(*count, noun) + rest).collect();
            (!counts.is_empty()).then(|| format!("{heading}: {}", counts.join(", ")))
        };
        let mut rows = vec![
            (reading.steps, "job step", String::new()),
            (reading.continuations, "line", " taken for the rest of a name".into()),
            (reading.unfinished, "job", " not yet ended".into()),
            (reading.never_started, "job", " never started".into()),
        ];
        for (other, count) in &reading.by_other_cluster {
            rows.push((*count, "job", format!(" of the cluster {}", quoted(other))));
        }
        let runs = format!(
            "Jobs: {new} new, {changed} changed, {repeated} repeated, {} set aside",
            reading.set_aside
        );
        let created =
            vec![(accounts_created, "account", String::new()), (people_created, "user", String::new())];
        let formats = reading.formats.iter().cloned().collect::<Vec<_>>().join(", ");
        let starts = reading.starts.zip(Calendar::in_zone(&self.zone).ok()).map(|(starts, calendar)| {
            let [first, last] = starts.map(|start| calendar.local(start).strftime("%F %R"));
            format!("Started: {first} to {last}, {}", self.zone)
        });
        let [charged, creating] =
            if self.is_dry_run { ["Would charge", "Would create"] } else { ["Charged", "Created"] };
        let charges = format!("{charged}: {}", self.charges.totals().unwrap_or("nothing".into()));
        [
            Some(format!("Read as: {formats}")),
            Some(runs),
            starts,
            list("Left out", rows),
            list(creating, created),
            Some(charges),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Returns the warnings that are about the import as a whole.
    pub fn warnings(&self, cluster: &str) -> Vec<String> {
        let RecordCounts { outdated, unassigned, ending_in_the_future, .. } = self.tally;
        let counts = [
            (
                outdated,
                "differed in user, account or usage from a job that Bursar already has, which was \
                    kept; import with the replace option to use this log's figures",
            ),
            (
                unassigned,
                "had no account, and their user has no default account, so they went to the account \
                unassigned",
            ),
            (ending_in_the_future, "ended in the future; is the time zone right?"),
        ];
        let doubts = self.reading.doubts.iter().map(|(doubt, count)| (*count, doubt.as_str()));
        let counts = counts.into_iter().chain(doubts).filter(|(count, _)| *count > 0);
        let is_misnamed = self.runs() == 0 && !self.reading.by_other_cluster.is_empty();
        let misnamed = format!(
            "the log has no job of the cluster {cluster}; the cluster must have the name that the log \
                gives"
        );
        counts
            .map(|(count, warning)| format!("{} {warning}", counted(count, "job")))
            .chain(self.unpriced.iter().map(|(name, count)| {
                let jobs = counted(*count, "job");
                format!("{jobs} had {name} GPUs, which have no price of their own, so the general rate for GPUs applies")
            }))
            .chain(is_misnamed.then_some(misnamed))
            .collect()
    }
}
