//! Taking a person's names out of the reasons that were typed for entries. No figure changes.

use std::collections::BTreeMap;

use bursar_domain::{AccountId, PersonId};

use crate::audit::Scrubber;
use crate::db::Sql;
use crate::{Result, Write};

/// Each reason that was changed, and what it became.
#[derive(Default)]
pub(crate) struct Rewordings(pub BTreeMap<String, String>);

impl Rewordings {
    /// The ledger and the audit trail repeat a reason whole, or after a colon.
    pub fn applied_to(&self, text: &str) -> String {
        let starts = std::iter::once(0).chain(text.match_indices(": ").map(|(at, _)| at + 2));
        let mut reworded =
            starts.filter_map(|at| Some(format!("{}{}", &text[..at], self.0.get(&text[at..])?)));
        reworded.next().unwrap_or_else(|| text.to_owned())
    }
}

/// `accounts` are the person's own.
pub(crate) async fn forget(
    write: &Write,
    person: PersonId,
    accounts: &[AccountId],
    scrubber: &Scrubber,
) -> Result<Rewordings> {
    let (centre, mut rewordings) = (write.centre.id, Rewordings::default());
    let of_own_job = sql!(
        "EXISTS (SELECT 1 FROM runs r WHERE r.centre_id = t.centre_id AND r.id = t.run_id AND r.person_id = ?)",
        person
    );
    let on_own_account = sql!(
        "EXISTS (SELECT 1 FROM allocations a WHERE a.centre_id = t.centre_id AND a.account_id IN ?
         AND (a.id = t.from_allocation_id OR a.id = t.to_allocation_id))",
        Sql::ids(accounts.iter().copied())
    );
    for (table, is_own) in
        [("refunds", of_own_job), ("movements", on_own_account.clone()), ("entries", on_own_account)]
    {
        let query = sql!("SELECT id, reason,")
            .then(is_own)
            .then(sql!(format!("FROM {table} t WHERE centre_id = ?"), centre));
        let mut rows = Vec::new();
        for (id, reason, is_own) in
            query.then(scrubber.mentioned_in("reason")).values::<(i64, String, bool)>(write.db()).await?
        {
            let repeated = if table == "entries" { rewordings.applied_to(&reason) } else { reason.clone() };
            let cleaned = scrubber.clean_as(&repeated, is_own);
            if cleaned != reason {
                rows.push(values![centre, id, cleaned.as_str()]);
                rewordings.0.extend((repeated == reason).then_some((reason, cleaned)));
            }
        }
        let update = format!("UPDATE {table} SET reason = v.column3 FROM (");
        Sql::for_rows(write.db(), &update, rows, ") v WHERE centre_id = v.column1 AND id = v.column2")
            .await?;
    }
    Ok(rewordings)
}
