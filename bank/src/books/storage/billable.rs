//! The space that each project is billed for, day by day.

use bursar_domain::access::Scope;
use bursar_domain::storage::{Billing, Bytes, Tariff};
use bursar_domain::{AccountId, Currency, Instant, Month, Period};
use bursar_macros::boxed;
use jiff::ToSpan;
use rust_decimal::Decimal;

use super::counting::{Held, series_of, use_on};
use super::estate::{Estate, Occupant};
use crate::{Read, Result};

/// The readings of so many projects are in memory at once.
const OCCUPANTS_AT_ONCE: usize = 500;

/// What one project is billed for on one file system, in one month and at one price.
pub(crate) struct BillableMonth<'a> {
    pub account: AccountId,
    pub filesystem: &'a str,
    pub month: Month,
    pub price: &'a (Decimal, Currency),
    /// The billable bytes of each of the month's days.
    pub days: [Bytes; 31],
}

/// Hands over what is billable in the months that a period touches, up to the end of today.
#[boxed]
pub(crate) async fn billable(
    read: &Read,
    scope: &Scope,
    period: Period,
    take: &mut (dyn FnMut(BillableMonth<'_>) -> Result<()> + Send),
) -> Result<()> {
    let (estate, calendar) = (Estate::load(read, scope).await?, read.calendar());
    let occupants =
        Vec::from_iter(estate.occupants().filter(|own| own.filesystem.terms.bills_from(period.start)));
    let Some(period) = occupants.iter().filter_map(Occupant::billed_from).min().and_then(|start| {
        period.overlap(Period { start, end: calendar.days(read.today(), read.today()).end })
    }) else {
        return Ok(());
    };
    let days_of = |month: Month| {
        let days =
            month.first_day().series(1.day()).take_while(|day| *day <= month.last_day().min(read.today()));
        (month, Vec::from_iter(days.map(|day| calendar.days(day, day))))
    };
    let months = Vec::from_iter(calendar.months(period).map(days_of));
    let whole = months.iter().flat_map(|(_, days)| days).copied().fold(period, Period::hull);
    for some in occupants.chunks(OCCUPANTS_AT_ONCE) {
        let series = series_of(read, some, whole).await?;
        for occupant in some {
            let held = occupant.held(&series);
            for (month, days) in &months {
                occupant.bill(&held, *month, days).into_iter().try_for_each(&mut *take)?;
            }
        }
    }
    Ok(())
}

impl<'a> Occupant<'a> {
    /// Nothing is billed before this, if anything ever is.
    fn billed_from(&self) -> Option<Instant> {
        let quotas = self.allotment.quotas.iter().map(|(_, own)| own.row.starts_at);
        let default = self.filesystem.terms.defaults.first().map(|own| own.from.max(self.began));
        quotas.chain(default).chain(self.first_seen).min()
    }

    fn bill(&self, held: &[Held<'_>], month: Month, days: &[Period]) -> Vec<BillableMonth<'a>> {
        let mut all = Vec::<BillableMonth<'a>>::new();
        // A new project does not pay for the past of a directory that happens to have its name.
        let start = self
            .allotment
            .quotas
            .iter()
            .map(|(_, own)| own.row.starts_at)
            .fold(self.owner.life.start, Instant::min);
        for (index, day) in
            days.iter().enumerate().filter(|(_, day)| day.end > start && !self.owner.is_closed_at(day.start))
        {
            let Some(Tariff { billing, free, price: Some(price), .. }) =
                self.filesystem.terms.tariff_at(day.start)
            else {
                continue;
            };
            let space = match billing {
                Billing::None => continue,
                Billing::Quota => self.quota_at(day.start).map_or(Bytes::ZERO, |size| size.bytes),
                Billing::Use => use_on(held, *day),
            };
            if space > *free {
                let position = all.iter().position(|own| own.price == price).unwrap_or(all.len());
                if position == all.len() {
                    let (account, filesystem) = (self.account, self.filesystem.name.as_str());
                    all.push(BillableMonth { account, filesystem, month, price, days: [Bytes::ZERO; 31] });
                }
                all[position].days[index] = space.beyond(*free);
            }
        }
        all
    }
}
