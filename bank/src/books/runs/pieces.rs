//! A job that logs have cut at their edges, as `sacct --truncate` does. Its pieces share an id and a submit time.

use bursar_domain::{Calendar, Instant, Run};

/// One window may end at 23:59:59 and the next begin at midnight.
const MAX_GAP_SECONDS: i64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Piece {
    pub started_at: Instant,
    ended_at: Instant,
    elapsed_seconds: i64,
}

impl Piece {
    fn of(run: &Run) -> Self {
        Self { started_at: run.started_at, ended_at: run.ended_at, elapsed_seconds: run.elapsed_seconds }
    }

    fn contains(self, other: Self) -> bool {
        self.started_at <= other.started_at && other.ended_at <= self.ended_at
    }

    fn is_over_the_same_time(self, other: Self) -> bool {
        self.contains(other) && other.contains(self)
    }

    /// The seconds between two pieces, which are negative where they overlap.
    fn gap_to(self, other: Self) -> i64 {
        self.started_at.max(other.started_at).seconds_since(self.ended_at.min(other.ended_at))
    }
}

/// Whether the record gives the run an end although it was still going on.
fn is_cut_short(run: &Run) -> bool {
    matches!(run.state.as_deref(), Some("RUNNING" | "SUSPENDED"))
}

/// Whether two records of one run cover different parts of it, and are not rival accounts of the same part.
fn are_pieces(known: &Run, is_in_pieces: bool, report: &Run, calendar: &Calendar) -> bool {
    let could_be_cut = |run: &Run| {
        run.attempt.is_none()
            && run.started_at < run.ended_at
            && run.state.as_deref() != Some(Run::TURNED_BACK)
    };
    let differ = match known.started_at == report.started_at {
        true => known.ended_at != report.ended_at && (is_cut_short(known) || is_cut_short(report)),
        false => !calendar.look_alike(known.started_at, report.started_at),
    };
    could_be_cut(known)
        && could_be_cut(report)
        && known.cores == report.cores
        && known
            .submitted_at
            .zip(report.submitted_at)
            .is_some_and(|(one, other)| calendar.look_alike(one, other))
        && (is_in_pieces || differ)
}

/// Adds a record to a known run, whose `pieces` are none if it came in one. Time that both cover counts once, so a whole
/// record takes the place of its pieces. With `replaces`, the record displaces all that it overlaps.
///
/// Returns whether the record was taken, or `None` with nothing changed if the two are not pieces of one job.
pub(super) fn join(
    known: &mut Run,
    pieces: &mut Vec<Piece>,
    report: &Run,
    replaces: bool,
    calendar: &Calendar,
) -> Option<bool> {
    if !are_pieces(known, !pieces.is_empty(), report, calendar) {
        return None;
    }
    let (new, mut all) =
        (Piece::of(report), if pieces.is_empty() { vec![Piece::of(known)] } else { pieces.clone() });
    if replaces {
        let goes_on = !pieces.is_empty()
            || is_cut_short(if known.started_at < report.started_at { known } else { report })
            || new.gap_to(all[0]) <= MAX_GAP_SECONDS;
        // Unless the job goes on from an older piece, the record corrects the job's times.
        all.retain(|old| goes_on && old.gap_to(new) >= 0);
    }
    let is_better = |old: Piece| {
        (!report.is_elapsed_inferred, new.elapsed_seconds) > (!known.is_elapsed_inferred, old.elapsed_seconds)
    };
    if all.iter().any(|old| old.contains(new) && !(old.is_over_the_same_time(new) && is_better(*old))) {
        *known = known.clone().completed_from(report);
        return Some(false);
    }
    all.retain(|old| !new.contains(*old));
    all.push(new);
    all.sort_by_key(|piece| piece.started_at);
    let (first, last) = (all[0], all[all.len() - 1]);
    let further = |pair: &[Piece]| (pair[1].elapsed_seconds + pair[0].gap_to(pair[1]).min(0)).max(0);
    let (latest, other) = if last == new { (report, &*known) } else { (&*known, report) };
    *known = Run {
        started_at: first.started_at,
        ended_at: last.ended_at,
        elapsed_seconds: first.elapsed_seconds + all.windows(2).map(further).sum::<i64>(),
        is_elapsed_inferred: report.is_elapsed_inferred || (all.len() > 1 && known.is_elapsed_inferred),
        eligible_at: known.eligible_at.into_iter().chain(report.eligible_at).min(),
        // Slurm does not cut the CPU time, so a piece has that of the whole job so far.
        cpu_seconds: known.cpu_seconds.max(report.cpu_seconds),
        memory_used_mib: known.memory_used_mib.max(report.memory_used_mib),
        ..latest.clone().completed_from(other)
    };
    *pieces = if all.len() > 1 { all } else { Vec::new() };
    Some(true)
}
