//! Bringing over a project's allocations and quotas.

use bursar_domain::books::Size;
use bursar_domain::{Currency, Name, long_day, storage};
use bursar_macros::boxed;
use jiff::ToSpan;
use jiff::civil::{Date, date};

use super::memory::{Made, News};
use super::plan::{Allocation, Days, Project};
use super::{ALLOCATIONS, Adopter, QUOTAS};
use crate::books::allocations;
use crate::books::funding::Grant;
use crate::books::storage::quotas;
use crate::directory::accounts::{self, Account};
use crate::directory::clusters;
use crate::workflows::adoption::gpu_price::GpuPrice;
use crate::workflows::storage::{Quota, remove_quota, store_quota};
use crate::{Error, Result};

/// An allocation that is current although its last day has passed gets this many days more.
const DAYS_TO_RENEW: i64 = 90;
/// Every allocation has a last day, so this stands for none.
const NO_END: Date = date(2099, 12, 31);

impl Adopter<'_> {
    /// Returns the days on which something holds. One that is current in ColdFront does not end on its last day there.
    fn days(&mut self, days: Days, what: &str) -> (Date, Option<Date>) {
        let (today, Days { from, through, is_current }) = (self.write.today(), days);
        match through {
            Some(last) if self.month_of_grace(days).is_some() => {
                let why = format!(
                    "It is current in ColdFront, although it ended on {}, so it gets up to {DAYS_TO_RENEW} days from today.",
                    long_day(last)
                );
                self.summary.leave_out(format!("The last day of the {what}"), why);
                (from.unwrap_or(last).min(last), Some(today.saturating_add(DAYS_TO_RENEW.days())))
            }
            Some(last) if !is_current => {
                (from.unwrap_or(last), Some(last.min(today.saturating_sub(1.day()))))
            }
            _ => {
                if let Some(first) = from.filter(|first| *first > today) {
                    self.summary.leave_out(
                        format!("That the {what} is already active"),
                        format!("It begins on its first day, {}.", long_day(first)),
                    );
                }
                (from.unwrap_or(today), through)
            }
        }
    }

    /// Returns this month if something is current although it has ended, so that each month's first dump extends it again.
    fn month_of_grace(&self, days: Days) -> Option<Date> {
        let today = self.write.today();
        (days.is_current && days.through.is_some_and(|last| last < today)).then(|| today.first_of_month())
    }

    #[boxed]
    pub(super) async fn allocations(&mut self, own: &Project, account: &Account) -> Result<()> {
        for allocation in &own.allocations {
            let Allocation { source, days, hours, is_for_gpus, clusters, .. } = allocation;
            let (thing, before) = (format!("allocation {source} {is_for_gpus}"), self.write.change_count());
            let terms = (days.from, days.through, days.is_current);
            let (clusters, grace) =
                (Vec::from_iter(clusters.iter().map(Name::key)), self.month_of_grace(*days));
            let (key, news) = self.compare(own, account, &thing, (terms, hours, clusters, grace))?;
            let parts = [
                self.compare(own, account, &format!("days of {thing}"), terms)?,
                self.compare(own, account, &format!("hours of {thing}"), hours)?,
            ];
            let days = self.days(*days, &format!("allocation {source} of {}", account.name));
            if news.is_news() {
                let outcome = self
                    .fund(account, allocation, days, news, parts.each_ref().map(|(_, news)| news.is_news()))
                    .await;
                if outcome.is_err() {
                    parts
                        .iter()
                        .filter(|(_, news)| news.is_news())
                        .for_each(|(key, news)| self.memory.retry(key, *news));
                }
                let Some(made) = self.tried(
                    (&key, news),
                    || format!("The allocation {source} of {}", account.name),
                    outcome,
                )?
                else {
                    continue;
                };
                self.memory.note(&key, made);
            }
            self.summary.count(ALLOCATIONS, self.write.change_count() > before);
        }
        Ok(())
    }

    /// Days or hours that ColdFront has not changed stay as Bursar has them.
    async fn fund(
        &mut self,
        account: &Account,
        own: &Allocation,
        (from, through): (Date, Option<Date>),
        news: News,
        [has_new_days, has_new_hours]: [bool; 2],
    ) -> Result<Made> {
        let write = self.write;
        let (currency, size) = match own.hours {
            Some(hours) if own.is_for_gpus => {
                let price = match self.gpu_price.take() {
                    Some(known) => known,
                    None => {
                        let price = GpuPrice::find(write, own.clusters.first()).await?;
                        price
                            .caveat("They")
                            .into_iter()
                            .for_each(|why| self.summary.leave_out("The limits on accelerator hours", why));
                        price
                    }
                };
                self.gpu_price
                    .insert(price)
                    .of(hours)
                    .map(|(currency, amount)| (currency, Size::Limited(amount)))?
            }
            hours => (Currency::su(), hours.map_or(Size::Unlimited, Size::Limited)),
        };
        let all =
            allocations::allocations(write, &accounts::scope_over(std::slice::from_ref(account))).await?;
        if all
            .iter()
            .any(|other| other.kind.is_recharging() && other.currency == currency && !other.is_cancelled())
        {
            return Err(Error::invalid(
                "the project has a refilling allocation in Bursar, which can have no other beside it",
            ));
        }
        let stored = all
            .iter()
            .find(|other| news.made() == Made::Allocation(other.id))
            .or(all.iter().find(|other| Name::key_of(&other.key) == own.key.key()));
        let key = match stored {
            Some(stored) => stored.key.parse()?,
            None => allocations::unused_key(write, own.key.as_str()).await?,
        };
        let (mut from, mut through, mut size) = (from, through.unwrap_or(NO_END), size);
        if let Some(stored) = stored {
            if !has_new_days {
                let [first, last] =
                    [stored.period.start, stored.period.last_second()].map(|at| write.calendar().day_of(at));
                (from, through) =
                    (first, if self.month_of_grace(own.days).is_some() { last.max(through) } else { last });
            }
            if !has_new_hours {
                size = if stored.is_unlimited { Size::Unlimited } else { Size::Limited(stored.amount) };
            }
        }
        // One that expired before it began gives nothing.
        let (size, through) =
            if through < from { (Size::Limited(Default::default()), from) } else { (size, through) };
        let clusters = Some(clusters::ids_of(write, own.clusters.iter().map(Name::as_str).collect()).await?);
        self.funder
            .grant(account, Grant { currency, clusters, ..Grant::of_size(key.clone(), size, from, through) })
            .await?;
        Ok(allocations::with_key(write, key.as_str())
            .await?
            .map_or(Made::Nothing, |own| Made::Allocation(own.id)))
    }

    #[boxed]
    pub(super) async fn quotas(&mut self, own: &Project, account: &Account) -> Result<()> {
        let write = self.write;
        for quota in &own.quotas {
            let Some(filesystem) = self.filesystems.get(&quota.filesystem.key()).cloned() else { continue };
            let content = (
                quota.days.from,
                quota.days.through,
                self.month_of_grace(quota.days),
                quota.bytes,
                quota.directory.as_ref().map(Name::as_str),
            );
            let (key, news) = self.compare(own, account, &format!("quota {}", quota.key), content)?;
            if !news.is_news() {
                self.summary.count(QUOTAS, false);
                continue;
            }
            let (what, before) =
                (format!("quota of {} on {}", account.name, filesystem.name), write.change_count());
            let (from, through) = self.days(quota.days, &what);
            let stored = quotas::select(
                write,
                sql!(
                    "AND filesystem_id = ? AND (account_id = ? OR name_key = ?)",
                    filesystem.id,
                    account.id,
                    quota.key.key()
                ),
            )
            .await?;
            let is_of_dump = |key: &str| own.quotas.iter().any(|other| other.key.key() == key);
            let outcome = async {
                if self.memory.is_first_dump
                    && stored.iter().any(|other| {
                        !is_of_dump(&other.row.name_key)
                            && !other.row.is_increase
                            && other.quota.period.contains(write.now)
                    })
                {
                    return Err(Error::invalid(
                        "the project has a quota there in Bursar, to which it would be added",
                    ));
                }
                for other in stored.iter().filter(|other| other.row.name_key == quota.key.key()) {
                    let first_day = write.calendar().day_of(other.row.starts_at);
                    if (other.row.account_id, first_day) != (account.id, from) {
                        remove_quota(
                            write,
                            &accounts::by_id(write, other.row.account_id).await?,
                            &other.row.name,
                            first_day,
                        )
                        .await?;
                    }
                }
                let size = storage::Size { bytes: quota.bytes, files: None };
                store_quota(
                    write,
                    account,
                    &filesystem,
                    Quota {
                        key: Some(quota.key.clone()),
                        directory: quota.directory.clone(),
                        size,
                        from,
                        through,
                        is_increase: false,
                    },
                )
                .await
            }
            .await;
            if let Err(cause) = &outcome
                && write.change_count() > before
            {
                // The earlier quota is already removed, so this one cannot just be left out.
                return Err(Error::Conflict(format!("the {what} cannot be changed, because {cause}")));
            }
            if self.tried((&key, news), || format!("The {what}"), outcome)?.is_some() {
                self.memory.note(&key, Made::Quota(account.id, filesystem.id, quota.source));
                self.summary.count(QUOTAS, write.change_count() > before);
            }
        }
        Ok(())
    }
}
