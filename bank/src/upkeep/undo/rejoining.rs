//! Undoing an import that has a part in runs that came in pieces. Those are put together again from the other imports' records.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::RunId;

use crate::books::runs::{self, PieceRecord, Trace, Version};
use crate::{Result, Write};

/// Works out what is left of runs in pieces without the traces `own`. It takes them out of every trace's earlier and losing records, so
/// the rest of the undoing passes them by.
pub(super) async fn what_is_left(
    write: &Write,
    own: &mut [Trace],
    others: &mut [Trace],
) -> Result<Vec<Version>> {
    let in_pieces = own.iter().chain(others.iter()).flat_map(|trace| trace.pieces.keys().copied());
    let affected: BTreeSet<RunId> =
        in_pieces.filter(|run| own.iter().any(|trace| trace.runs.contains(*run))).collect();
    if affected.is_empty() {
        return Ok(Vec::new());
    }
    // Going back in time, this is how each run stood after the trace at hand.
    let mut after = runs::versions_from_logs(write, affected).await?;
    let mut all: Vec<&mut Trace> = own.iter_mut().chain(others.iter_mut()).collect();
    all.sort_by_key(|trace| std::cmp::Reverse(trace.id));
    for trace in all {
        let reported: Vec<RunId> = after.keys().copied().filter(|run| trace.runs.contains(*run)).collect();
        if reported.is_empty() {
            continue;
        }
        let mut earlier = trace.earlier(write).await?;
        for run in reported {
            let records = trace.pieces.entry(run).or_default();
            records.extend(trace.losers.remove(&run).map(|version| PieceRecord { version, replaces: false }));
            // A trace that kept no record of the run agreed with how it then stood.
            if records.is_empty() {
                records.push(PieceRecord { version: after[&run].clone(), replaces: true });
            }
            if let Some(before) = earlier.remove(&run) {
                let before = before.under(after.get(&run));
                after.insert(run, before);
            }
        }
        trace.save(write, earlier).await?;
    }
    let mut left = BTreeMap::<RunId, Version>::new();
    let records = others.iter().flat_map(|trace| &trace.pieces).filter(|(run, _)| after.contains_key(run));
    for (run, record) in records.flat_map(|(run, records)| records.iter().map(move |record| (*run, record))) {
        left.entry(run)
            .and_modify(|known| known.take(record, write.calendar()))
            .or_insert_with(|| record.version.clone());
    }
    Ok(left.into_values().collect())
}
