//! The books as they stand at any instant, past or to come.

use bursar_domain::Instant;
use bursar_domain::access::Scope;
use bursar_domain::books::Books;

use super::{Marks, rewind};
use crate::{Read, Result, funding, runs, usage};

/// What a run counts for that had started, and not yet ended, at the instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Costing {
    Final,
    SoFar,
}

/// Counts everything dated up to and including `at`. It reads history only back to that day.
pub(crate) async fn books_at(read: &Read, scope: &Scope, at: Instant, costing: Costing) -> Result<Books> {
    let calendar = read.calendar();
    let pots = funding::pots(read, scope).await?;
    let funded = Scope::Accounts(pots.iter().map(|pot| pot.allocation.account).collect());
    let day_start = calendar.start_of_day_at(at);
    let mut charges = runs::charges(read, &funded, day_start, at).await?;
    let mut from = Marks::load(read, &funded).await?.not_after_next_closing(day_start);
    let still_to_come = match costing {
        Costing::SoFar => runs::costs_to_come(read, &funded, at).await?,
        Costing::Final => Vec::new(),
    };
    from = calendar.start_of_day_at(still_to_come.iter().map(|charge| charge.at).fold(from, Instant::min));
    charges.extend(usage::daily_charges(read, &funded, from, day_start).await?);
    for to_come in still_to_come {
        let day = calendar.start_of_day_at(to_come.at);
        if let Some(charge) =
            charges.iter_mut().find(|charge| charge.account == to_come.account && charge.at == day)
        {
            charge.amount = charge.amount.minus(to_come.amount)?;
        }
    }
    let (mut books, _) = rewind(read, pots, from).await?;
    books.replay(&charges, at)?;
    Ok(books)
}
