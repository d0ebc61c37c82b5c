//! Taking a person's names out of the reasons that were typed for entries. No figure changes.

use std::collections::BTreeMap;

use bursar_domain::{AccountId, AllocationId, PersonId, RunId};
use sea_orm::{ColumnTrait, Value};

use super::scrub::Scrubber;
use crate::store::entities::{allocation, entry, movement, refund, run};
use crate::{Result, Write};

/// Each reason that was changed, and what it became.
#[derive(Default)]
pub(super) struct Rewordings(pub BTreeMap<String, String>);

impl Rewordings {
    /// The ledger and the audit trail repeat a reason whole, or after a colon.
    pub(crate) fn applied_to(&self, text: &str) -> String {
        let starts = std::iter::once(0).chain(text.match_indices(": ").map(|(at, _)| at + 2));
        let mut reworded =
            starts.filter_map(|at| Some(format!("{}{}", &text[..at], self.0.get(&text[at..])?)));
        reworded.next().unwrap_or_else(|| text.to_owned())
    }

    /// Cleans a reason, and notes the change. Returns the value to store, if it differs.
    fn reword(&mut self, scrubber: &Scrubber, reason: String, is_own: bool) -> Option<[Value; 1]> {
        let cleaned = Some(scrubber.clean_as(&reason, is_own)).filter(|cleaned| *cleaned != reason)?;
        self.0.insert(reason, cleaned.clone());
        Some([cleaned.into()])
    }
}

/// `accounts` are the person's own.
pub(super) async fn forget_reasons(
    write: &Write,
    person: PersonId,
    accounts: &[AccountId],
    scrubber: &Scrubber,
) -> Result<Rewordings> {
    let mut rewordings = Rewordings::default();

    let refunds =
        write.select::<refund::Entity>().filter(scrubber.is_mentioned_in(refund::Column::Reason.into_expr()));
    let refunds = refunds.all().await?;
    let own_runs =
        write.select::<run::Entity>().where_in(run::Column::Id, refunds.iter().map(|row| row.run_id));
    let own_runs: Vec<RunId> =
        own_runs.where_eq(run::Column::PersonId, person).values([run::Column::Id]).await?;
    let reword = |row: refund::Model| {
        Some((row.id, rewordings.reword(scrubber, row.reason, own_runs.contains(&row.run_id))?))
    };
    let rows: Vec<_> = refunds.into_iter().filter_map(reword).collect();
    write.update_each::<refund::Entity, _>(refund::Column::Id, [refund::Column::Reason], rows).await?;

    let own = write
        .select::<allocation::Entity>()
        .where_in(allocation::Column::AccountId, accounts.iter().copied());
    let own: Vec<AllocationId> = own.values([allocation::Column::Id]).await?;
    let is_own = |sides: [Option<AllocationId>; 2]| sides.iter().flatten().any(|side| own.contains(side));
    let movements = write
        .select::<movement::Entity>()
        .filter(scrubber.is_mentioned_in(movement::Column::Reason.into_expr()));
    let reword = |row: movement::Model| {
        Some((
            row.id,
            rewordings.reword(
                scrubber,
                row.reason,
                is_own([row.from_allocation_id, row.to_allocation_id]),
            )?,
        ))
    };
    let rows: Vec<_> = movements.all().await?.into_iter().filter_map(reword).collect();
    write.update_each::<movement::Entity, _>(movement::Column::Id, [movement::Column::Reason], rows).await?;

    let entries =
        write.select::<entry::Entity>().filter(scrubber.is_mentioned_in(entry::Column::Reason.into_expr()));
    let reword = |row: entry::Model| {
        let (repeated, is_own) =
            (rewordings.applied_to(&row.reason), is_own([row.from_allocation_id, row.to_allocation_id]));
        // An entry that repeats a reason which has been reworded is no new rewording.
        let reason = match repeated == row.reason {
            true => rewordings.reword(scrubber, row.reason, is_own)?,
            false => [scrubber.clean_as(&repeated, is_own).into()],
        };
        Some((row.id, reason))
    };
    let rows: Vec<_> = entries.all().await?.into_iter().filter_map(reword).collect();
    write.update_each::<entry::Entity, _>(entry::Column::Id, [entry::Column::Reason], rows).await?;
    Ok(rewordings)
}
