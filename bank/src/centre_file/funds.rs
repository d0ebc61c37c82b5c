//! The parts of a centre file that fund accounts.

use std::collections::{HashMap, HashSet};

use bursar_domain::admission::caps::Limit;
use bursar_domain::books::{Contribution, Dated};
use bursar_domain::{Instant, Name, Period, Policy};
use toml::{Spanned, Value};

use super::Applier;
use super::syntax::{Allocation, Cap, Project};
use super::values::{Day, given};
use crate::accounts::{self, Account};
use crate::funding::{Funder, Grant};
use crate::{Change, Error, Result, centres, clusters, projects};

const USUAL_HALF_LIFE_DAYS: f64 = 7.0;

impl Applier<'_> {
    pub(super) async fn funds(&mut self, funder: &mut Funder<'_>) -> Result<()> {
        let (write, source, file) = (self.write, self.source, self.file);
        for project in &file.projects {
            let main = accounts::find(write, project.get_ref().name.0.as_str()).await?;
            let changes = self.fund_project(funder, &main, project.get_ref()).await;
            self.changes.extend(changes.map_err(source.blame(project))?);
            let mut capped = HashSet::new();
            for cap in &project.get_ref().caps {
                let limit = self.limit(cap)?;
                let Cap { member, currency, per, .. } = cap.get_ref();
                let currency =
                    centres::currency(write, currency.as_deref()).await.map_err(source.blame(cap))?;
                let member = given(member);
                let outcome = match capped.insert((member.as_ref().map(Name::key), currency.clone())) {
                    true => projects::set_cap(write, &main, member.as_ref(), currency, limit, *per).await,
                    false => {
                        Err(Error::invalid("a member has one cap in each currency, and there is one above"))
                    }
                };
                self.note(cap, outcome)?;
            }
        }
        for allocation in parents_first(&file.allocations) {
            let wanted = allocation.get_ref();
            let (account, amount) = (self.account(&wanted.account).await?, source.number(&wanted.amount)?);
            let grant = self.grant(wanted, amount).await.map_err(source.blame(allocation))?;
            self.note(allocation, funder.grant(&account, grant).await)?;
        }
        for limit in &file.credit_limits {
            let wanted = limit.get_ref();
            let (account, amount) = (self.account(&wanted.account).await?, source.number(&wanted.amount)?);
            let currency =
                centres::currency(write, wanted.currency.as_deref()).await.map_err(source.blame(limit))?;
            let at = wanted.from.as_ref().map_or(Instant::EARLIEST, |day| write.calendar().start_of(day.0));
            self.note(limit, funder.set_credit_limit(&account, Dated { currency, at, amount }).await)?;
        }
        for opening in &file.opening_balances {
            let wanted = opening.get_ref();
            let (account, amount) = (self.account(&wanted.account).await?, source.number(&wanted.amount)?);
            let currency =
                centres::currency(write, wanted.currency.as_deref()).await.map_err(source.blame(opening))?;
            let at = match wanted.at.get_ref() {
                Value::String(text) => text.clone(),
                Value::Datetime(time) => time.to_string(),
                other => other.to_string(),
            };
            let at = write
                .calendar()
                .parse_instant(&at)
                .map_err(|cause| source.blame(&wanted.at)(cause.into()))?;
            let through = wanted.through.as_ref().map(|day| day.0);
            self.note(
                opening,
                funder.set_opening_balance(&account, Dated { currency, at, amount }, through).await,
            )?;
        }
        Ok(())
    }

    async fn fund_project(
        &self,
        funder: &mut Funder<'_>,
        main: &Account,
        wanted: &Project,
    ) -> Result<Vec<Change>> {
        let (write, mut changes) = (self.write, Vec::new());
        let second = async |suffix: &str| accounts::find(write, &format!("{}-{suffix}", main.name)).await;
        if let Some(paid) = &wanted.paid {
            let contribution = |each: &super::syntax::Equipment| {
                Ok(Contribution {
                    cores: each.cores.0.into(),
                    period: self.period("paid", &each.from, &each.through)?,
                })
            };
            let contributions = paid.0.iter().map(contribution).collect::<Result<_>>()?;
            changes.push(funder.contribute(main, &second("hi").await?, contributions).await?);
        }
        let half_life_days =
            wanted.recharge.as_ref().and_then(|share| share.half_life_days).unwrap_or(USUAL_HALF_LIFE_DAYS);
        if !(0.01..=366.0).contains(&half_life_days) {
            return Err(Error::in_field("recharge", "half_life_days must be from 0.01 to 366"));
        }
        let half_life_seconds = (half_life_days * Instant::DAY_SECONDS as f64).round() as i64;
        if let Some(share) = &wanted.recharge {
            let set_point = self
                .source
                .digits(&share.set_point)
                .parse()
                .map_err(|cause| Error::in_field("recharge", cause))?;
            let mut change = funder
                .recharge(
                    main,
                    set_point,
                    half_life_seconds,
                    self.period("recharge", &share.from, &share.through)?,
                )
                .await?;
            if !change.is_empty() {
                let times =
                    Policy::USUAL_QUARTER_HOURS as f64 / 24.0 * std::f64::consts::LN_2 / half_life_days;
                change.note(format!(
                    "a group that always spends all it has can use about {times:.0} times that in a quarter"
                ));
            }
            changes.push(change);
        }
        if let Some(condo) = &wanted.condo {
            let set_point =
                write.centre.policy.allotment(condo.cores.0.into(), Policy::USUAL_QUARTER_HOURS)?;
            let period = self.period("condo", &condo.from, &condo.through)?;
            changes
                .push(funder.recharge(&second("condo").await?, set_point, half_life_seconds, period).await?);
        }
        if let Some(codes) = &wanted.requires {
            let mut currencies = Vec::new();
            for code in codes {
                currencies.push(centres::currency(write, Some(code)).await?);
            }
            for account in accounts::with_siblings(write, main).await? {
                changes.push(funder.require_currencies(&account, currencies.clone()).await?);
            }
        }
        Ok(changes)
    }

    fn period(&self, field: &'static str, from: &Day, through: &Option<Day>) -> Result<Period> {
        self.write
            .calendar()
            .range(Some(from.0), through.as_ref().map(|day| day.0))
            .map_err(|cause| Error::in_field(field, cause))
    }

    fn limit(&self, cap: &Spanned<Cap>) -> Result<Option<Limit>> {
        Ok(match (&cap.get_ref().amount, cap.get_ref().percent) {
            (Some(_), Some(_)) => {
                return Err(self.source.blame(cap)(Error::invalid(
                    "a cap has an amount or a percent, not both",
                )));
            }
            (Some(amount), None) => Some(Limit::Amount(self.source.number(amount)?)),
            (None, percent) => percent.map(|percent| Limit::Percent(percent.0)),
        })
    }

    async fn grant(&self, wanted: &Allocation, amount: bursar_domain::Amount) -> Result<Grant> {
        let mut clusters = Vec::new();
        for name in wanted.clusters.iter().flatten() {
            clusters.push(clusters::find(self.write, name).await?.id);
        }
        clusters.sort();
        Ok(Grant {
            currency: centres::currency(self.write, wanted.currency.as_deref()).await?,
            clusters: wanted.clusters.is_some().then_some(clusters),
            parent: given(&wanted.parent),
            made: wanted.made.as_ref().map(|day| day.0),
            at_end: wanted.at_end,
            ..Grant::of_su(wanted.key.0.clone(), amount, wanted.from.0, wanted.through.0)
        })
    }
}

/// In the file's order, but each budget before its parts.
fn parents_first(allocations: &[Spanned<Allocation>]) -> Vec<&Spanned<Allocation>> {
    let by_key: HashMap<String, &Allocation> =
        allocations.iter().map(Spanned::get_ref).map(|each| (each.key.0.key(), each)).collect();
    let parent = |child: &&Allocation| by_key.get(&child.parent.as_ref()?.0.key()).copied();
    let mut ordered: Vec<_> = allocations.iter().collect();
    ordered.sort_by_cached_key(|each| {
        std::iter::successors(Some(each.get_ref()), parent).take(allocations.len()).count()
    });
    ordered
}
