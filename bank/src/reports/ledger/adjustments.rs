//! Entries that were written into locked books. A statement shows each on the day on which it was written,
//! so that the locked period does not change.

use bursar_domain::books::{Entry, Pot};
use bursar_domain::{AllocationId, Amount, Instant};

use crate::books::locks;
use crate::{Read, Result};

pub(super) struct Adjustment {
    pub entry: Entry,
    pub allocation: AllocationId,
    /// The amount that the allocation gained, which is negative for a loss.
    pub gain: Amount,
    /// The time at which the statement would show the entry if the books were not locked.
    pub at: Instant,
    pub written_at: Instant,
    /// The allocation's end, if that is also locked. The amount kept at the end then offsets the gain.
    pub locked_end: Option<Instant>,
}

pub(super) async fn adjustments(read: &Read, pots: &[Pot]) -> Result<Vec<Adjustment>> {
    let (ids, mut all) = (pots.iter().map(|pot| pot.allocation.id).collect::<Vec<_>>(), Vec::new());
    for late in locks::late_entries(read, &ids).await? {
        let (entry, written_at) = (late.entry, read.calendar().start_of_day_at(late.written_at));
        for (place, gain) in [(entry.from, entry.amount.negated()?), (entry.to, entry.amount)] {
            let Some(Pot { allocation, .. }) =
                pots.iter().find(|pot| Some(pot.allocation.id) == place.allocation())
            else {
                continue;
            };
            let at = entry.effective_at.max(allocation.period.start);
            let locked_end = Some(allocation.period.end)
                .filter(|end| *end < late.locked_until && !allocation.kind.is_recharging());
            all.extend((at < late.locked_until).then_some(Adjustment {
                entry,
                allocation: allocation.id,
                gain,
                at,
                written_at,
                locked_end,
            }));
        }
    }
    Ok(all)
}

/// Returns how much of the true balance at `at` the statement shows only later, as adjustments.
pub(super) fn unshown_at(adjustments: &[Adjustment], at: Instant) -> Result<Amount> {
    let is_unshown = |each: &&Adjustment| {
        each.at <= at && at < each.written_at && each.locked_end.is_none_or(|end| at < end)
    };
    Ok(Amount::sum(adjustments.iter().filter(is_unshown).map(|each| each.gain))?)
}
